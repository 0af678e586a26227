package reply

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools"
)

// Reasons for a turn to end early.
var (
	ErrStopped = errors.New("stopped")
	ErrGaveUp  = errors.New("the turn keeps crashing")
	ErrTooSlow = errors.New("the turn ran out of time")
)

// Refusal is an error that a rule or a limit causes. Its text is for the person.
type Refusal struct {
	Text string
	// RetryAfter is zero unless waiting will help.
	RetryAfter time.Duration
	// ownCap is Text without its owner, if the asker's own cap is the cause.
	ownCap string
}

func (r Refusal) Error() string { return r.Text }

// The refusals that are always the same.
var (
	NotAdmitted = Refusal{Text: "You are not on the list of people who may use me. An admin can add you."}
	Unconfirmed = Refusal{Text: "I could not confirm your rights after the wait, so I have stopped. Please ask again."}
)

// RateLimited refuses a question that came too soon.
func RateLimited(limit int, wait time.Duration) Refusal {
	return Refusal{Text: fmt.Sprintf("You have reached the limit of %d messages a minute. Please ask again shortly.", limit), RetryAfter: wait}
}

// textFor words a refusal for whoever will read it, who is not the asker if nobody asked.
func (r Refusal) textFor(kind chat.Kind) string {
	switch {
	case r.ownCap != "" && kind == chat.Triggered:
		return "This trigger's " + r.ownCap
	case r.ownCap != "" && kind == chat.Volunteered:
		return "Its author's " + r.ownCap
	}
	return r.Text
}

// CapReached refuses a request to a model. The amount is what the cap allows, in words.
func CapReached(limit policy.Cap, amount string) Refusal {
	whose := map[policy.Scope]string{policy.Person: "Your ", policy.InChannel: "This channel's ", policy.Installation: "This installation's "}
	reached := fmt.Sprintf("cap of %s a %s has been reached. It starts again with the next %[2]s (UTC), or an admin can raise it.", amount, limit.Period)
	_, end := limit.Period.Around(time.Now())
	refusal := Refusal{Text: whose[limit.Scope] + reached, RetryAfter: time.Until(end)}
	if limit.Scope == policy.Person {
		refusal.ownCap = reached
	}
	return refusal
}

// These go under an answer that lacks its thread's context.
const (
	EarlierUnread = "I could not read the earlier messages in this thread."
	EarlierCut    = "This thread is too long for me: I read its first message and its newest replies, but not those between."
)

// SchedulePaused tells a schedule's maker, in private, why it has stopped and what they can do.
func SchedulePaused(id int64, q chat.Question) string {
	return fmt.Sprintf("I have paused schedule %d, which you made in %s. I can no longer see or post there, or confirm that you may use me there. It was due now:\n\n%s\n\n"+
		"To go on, ask me in that channel to resume schedule %[1]d, or make a new one. To drop it, ask me here to cancel it.",
		id, markdown.Escape(cmp.Or(q.Channel.Name, "a direct message")), markdown.CodeBlock("", textutil.Shorten(q.Text, 1400)))
}

func undelivered(cause string) string {
	return "I could not post my answer where you asked. Please ask elsewhere, or show an admin this: " + markdown.Escape(cause)
}

// explain is the one plain message for an error, and says whether its cause belongs in the log.
func explain(err error) (text string, log bool) {
	switch {
	case errors.Is(err, agent.ErrNoModel):
		return "No language model is connected yet, so I cannot answer questions. " +
			"Run `bot setup`, or set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or BOT_MODEL=ollama/MODEL, and restart me. " +
			"Meanwhile /weather, /search and /calc work.", false
	case errors.Is(err, gate.ErrUnrecorded):
		return "I could not write to the audit log, and I run no tool without a record. An admin should check the database.", true
	case errors.Is(err, ErrGaveUp):
		return "I was interrupted several times while working on this, and have given up.", true
	case errors.Is(err, ErrTooSlow):
		return "This took too long, so I gave up. Please ask again, perhaps for less at once.", true
	case models.IsFailure(err):
		return models.Explain(err), true
	}
	return "Something went wrong on my side. Please ask again; the details are in my log.", true
}

// callNotice reports a decision or an unknown outcome, which must not depend on the model's
// telling. After a failure it also names what did take effect, so that nobody asks for it again.
func callNotice(row store.Call, failed bool) string {
	tool, decider := markdown.Escape(row.Tool), markdown.Escape(row.DeciderName)
	switch {
	case row.Status == store.CallUnknown:
		return "I do not know whether " + tool + " took effect, and I did not repeat it. Please check before asking again."
	case row.Status == store.CallExpired && row.Result == store.SignInExpired:
		return tool + " did not run: the account was not connected in time."
	case row.Status == store.CallExpired:
		return tool + " did not run: nobody approved it in time."
	case row.Status == store.CallWithdrawn, row.Status == store.CallWaiting:
		return tool + " did not run: the request was withdrawn."
	case row.Status == store.CallDenied:
		return tool + " did not run: " + decider + " did not approve it."
	case row.Status == store.CallOK && failed && tools.Effect(row.Effect) != tools.Read:
		return tool + " did run, so do not ask for that part again."
	case row.Decider != "" && (row.Status == store.CallOK || row.Status == store.CallError):
		return decider + " approved " + tool + "."
	case row.Decider != "":
		return tool + " did not run."
	}
	return ""
}
