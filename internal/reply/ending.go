package reply

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools"
)

// Ending is how a turn is to end or, given an Approval, to park.
type Ending struct {
	chat.Answer
	Outcome store.Outcome
	// Rounds are what the thread remembers; with none, it forgets the question too.
	Rounds []agent.Round
	// SignIn names the server to which a parked turn's asker needs a link.
	SignIn string
	// Hidden says that nothing is to be shown.
	Hidden bool
	// Cites says that the answer has sources, and Acted that a call may have changed something.
	Cites, Acted bool
}

// Say is a plain answer.
func Say(text string) Ending { return Ending{Answer: chat.Answer{Text: text}, Outcome: store.Answered} }

// Failure is an answer that reports a failure.
func Failure(text string) Ending {
	return Ending{Answer: chat.Answer{Text: text, Failed: true}, Outcome: store.Failed}
}

// Fail is the ending for an error, which it logs if an admin should see it.
func (r *Reply) Fail(err error) Ending {
	if refusal, ok := errors.AsType[Refusal](err); ok {
		return Ending{Answer: chat.Answer{Text: refusal.textFor(r.delivery.Kind), Failed: true, RetryAfter: refusal.RetryAfter}, Outcome: store.Limited}
	}
	if errors.Is(err, ErrStopped) {
		r.mu.Lock()
		defer r.mu.Unlock()
		return Ending{Answer: chat.Answer{Text: paragraphs(markdown.Stable(r.text), "Stopped."), Failed: true}, Outcome: store.Stopped}
	}
	text, log := explain(err)
	if log && r.ctx.Err() == nil {
		r.logger.Error("a turn failed", "error", err)
	}
	return Failure(text)
}

// Run is a run of the agent, whole or not.
type Run struct {
	agent.Result
	Err error
	// Notices go under the answer.
	Notices []string
	// Planned says that a command made the first call, and Verbatim that the answer is that call's result.
	Planned, Verbatim bool
}

// Conclude turns a run into what the thread sees and remembers.
func (r *Reply) Conclude(run Run, g *gate.Gate) Ending {
	if wait, ok := errors.AsType[*gate.Waiting](run.Err); ok {
		return request(wait, r.delivery)
	}
	var end Ending
	rounds := g.Recall(run.Rounds)
	if run.Err == nil {
		end = answer(&run, g, r.delivery.Question.Text)
	} else {
		end = r.Fail(run.Err)
		for i := range rounds {
			rounds[i].Text = "" // the room was not left with it
		}
	}
	if run.Err != nil || run.Text() == "" {
		rounds = append(rounds, agent.Round{Text: "(No answer was completed. The person saw: " + end.Text + ")"})
	}
	for _, call := range agent.Calls(rounds) {
		record := g.Record(call.Key)
		end.Acted = end.Acted || record.Row.Effect != "" && tools.Effect(record.Row.Effect) != tools.Read
		notices := []string{callNotice(record.Row, end.Failed)}
		if record.Row.Status == store.CallOK && !run.Verbatim {
			notices = append(notices, record.Result.Notice)
		}
		for _, notice := range notices {
			if notice != "" && !slices.Contains(run.Notices, notice) {
				run.Notices = append(run.Notices, notice)
			}
		}
	}
	end.Notices = strings.Join(run.Notices, "\n")
	end.Text, end.Rounds = paragraphs(end.Text, end.Notices), agent.ForMemory(rounds)
	return end
}

// answer is the model's text, with what code vouches for underneath. It adds to the run's notices.
func answer(run *Run, g *gate.Gate, question string) Ending {
	calls, text := agent.Calls(run.Rounds), run.Text()
	end := Say(text)
	switch last := run.Rounds[len(run.Rounds)-1]; {
	case run.Planned && !slices.ContainsFunc(calls, func(call agent.Call) bool { return !call.Failed }):
		end = Failure(text)
	case last.Stop == models.StopLength:
		run.Notices = append(run.Notices, "The answer is cut off: the model reached its output limit.")
	case last.Stop == models.StopRefusal && last.Text == "":
		end = Failure(paragraphs(text, "The model declined to answer this."))
	case last.Stop == models.StopRefusal:
		run.Notices = append(run.Notices, "The model or its provider stopped this answer, so it may be incomplete.")
	case last.Text == "":
		end = Failure(paragraphs(text, "I could not complete an answer."))
	}
	if run.Limit != "" {
		run.Notices = append(run.Notices, "I stopped using tools because "+markdown.Escape(run.Limit)+".")
	}
	if run.Shrunk {
		run.Notices = append(run.Notices, "Not everything fit in the model's context window, so I left out older messages or shortened results.")
	}

	files, gone, err := g.Files(calls)
	if end.Files = files; err != nil {
		end.Files, run.Notices = nil, append(run.Notices, "I could not load the files that I made; please ask again.")
	} else if len(gone) > 0 {
		run.Notices = append(run.Notices, markdown.Escape(strings.Join(gone, ", "))+": not posted, because a message that I used was changed or deleted. Please ask again.")
	}

	var sources []tools.Source
	var credits []string
	for _, call := range calls {
		result := g.Record(call.Key).Result
		switch {
		case run.Verbatim:
		case result.Address != "": // the model chose to open it
			sources = append(sources, result.Sources...)
		case len(result.Sources) > 0:
			sources = append(sources, used(result.Sources, g.Record(call.Key).Row.Result, question, text)...)
		}
		if result.Cut != "" && !run.Verbatim {
			run.Notices = append(run.Notices, markdown.Escape(cmp.Or(result.Address, call.Name)+": "+result.Cut))
		}
		if result.Credit != "" && !slices.Contains(credits, result.Credit) {
			credits = append(credits, result.Credit)
		}
	}
	end.Text, end.Cites = paragraphs(end.Text, sourceList(sources, text), strings.Join(credits, "\n")), len(sources) > 0
	return end
}
