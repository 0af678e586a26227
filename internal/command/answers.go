package command

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/spend"
	"github.com/errandbot/errand/internal/store"
)

// stop is reached when the inbox found nothing to stop and, in private, once it has stopped what it found.
func stop(_ context.Context, _ Commands, r Request) (Result, error) {
	if r.Private {
		return say("None of your private questions here is running now.")
	}
	return say("Nothing of yours is running in this thread.")
}

// reset in private never touches what others share.
func reset(_ context.Context, _ Commands, r Request) (Result, error) {
	if r.Private && !r.Channel.Direct {
		text := "I have set your private questions here aside. Each thread is its own conversation: to reset one, mention me in it with `/reset`."
		return Result{Ending: reply.Say(text)}, r.Journal.Flush(store.Reset(r.PrivateThread(), r.Turn.Seq-1))
	}
	resets := []store.Statement{store.Reset(r.Thread, r.Turn.Seq-1)}
	if r.Channel.Direct {
		resets = append(resets, store.Reset(r.PrivateThread(), math.MaxInt32))
	}
	return Result{Ending: reply.Say("I have set this conversation aside, and will start afresh. Notes stay; see `/memory`.")}, r.Journal.Flush(resets...)
}

func memory(_ context.Context, _ Commands, r Request) (Result, error) {
	if r.argument != "" {
		verb, number := cutWord(strings.ToLower(r.argument))
		id, err := strconv.ParseInt(strings.TrimPrefix(number, "#"), 10, 64)
		if err != nil || verb != "forget" && verb != "delete" {
			return fail("To delete a note, give its number, such as `/memory forget 12`.")
		}
		return runTool("forget", fmt.Sprintf(`{"id":%d}`, id))
	}
	if len(r.Turn.Notes) == 0 {
		return say("I have no notes here. Ask me to remember something.")
	}
	var text strings.Builder
	text.WriteString("What I was asked to remember here:\n")
	for _, note := range r.Turn.Notes {
		fmt.Fprintf(&text, "\n- **%d**: %s (%s)", note.ID, markdown.Escape(note.Text), markdown.Escape(note.UserName))
	}
	return say(text.String() + "\n\n`/memory forget ID` deletes one.")
}

func usage(ctx context.Context, c Commands, r Request) (Result, error) {
	var text strings.Builder
	text.WriteString("Your use of the model (UTC days):\n")
	for _, period := range []policy.Period{policy.Day, policy.Month} {
		spent, err := spend.Spent(ctx, c.Store, r.Message, policy.Person, period)
		if err != nil {
			return Result{}, err
		}
		cost := fmt.Sprintf("cost %.4f", spent.Cost)
		switch {
		case spent.Unpriced > 0 && spent.Unpriced == spent.Tokens:
			cost = "cost unknown"
		case spent.Unpriced > 0:
			cost = fmt.Sprintf("cost at least %.4f", spent.Cost)
		}
		fmt.Fprintf(&text, "\n- This %s: %d tokens, %s", period, spent.Tokens, cost)
		for _, limit := range c.Policy.Caps(r.Message) {
			if limit.Scope != policy.Person || limit.Period != period {
				continue
			}
			if limit.Tokens > 0 {
				fmt.Fprintf(&text, "; your cap is %d tokens", limit.Tokens)
			}
			if limit.Cost > 0 {
				fmt.Fprintf(&text, "; your cap on cost is %.2f", limit.Cost)
			}
		}
	}
	return say(text.String())
}

// signIn whispers the link, so that it is in no thread and in no stored answer.
func signIn(ctx context.Context, c Commands, r Request) (Result, error) {
	if !r.Traits.Hosted || c.SignInLink == nil {
		return say("Run `bot serve`, open the address that it prints, and sign in with the admin token.")
	}
	link, err := c.SignInLink(ctx, r.Thread.Room, r.Author)
	if errors.Is(err, policy.ErrNotAdmin) {
		return Result{}, reply.Refusal{Text: "Only the admins named in bot.yaml can sign in to the console."}
	}
	if err != nil {
		return Result{}, err
	}
	if err := r.Adapter.Whisper(ctx, r.Message, markdown.Link("Sign in to the console", link)+". The link works once, for a few minutes."); err != nil {
		return fail("I could not send you a private message (" + markdown.Escape(err.Error()) + "). Try `/errand admin`.")
	}
	return say("I have sent you a sign-in link, privately.")
}
