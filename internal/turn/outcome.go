package turn

import (
	"context"
	"errors"
	"fmt"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// report turns what a tool returned into a status and a text that is safe to keep.
func (g *gate) report(ctx context.Context, ruling ruling, result tools.Result, err error) (store.CallStatus, string) {
	_, timedOut := errors.AsType[timeoutError](err)
	status, text := store.CallError, result.Text
	switch {
	case err == nil:
		status = store.CallOK
	case errors.Is(err, tools.ErrOutcomeUnknown) && ruling.Effect == tools.Write:
		status, text = store.CallUnknown, err.Error()
	case (timedOut || ctx.Err() != nil || errors.Is(err, errCrashed)) && ruling.Effect == tools.Write:
		status, text = store.CallUnknown, fmt.Sprintf("%v: %v", err, tools.ErrOutcomeUnknown)
	case ctx.Err() != nil:
		status, text = store.CallInterrupted, "The call was interrupted, and had no effect."
	default:
		text = err.Error()
	}
	if text = g.attempt.Redactor.String(text); len(text) > tools.MaxResultBytes {
		text = textutil.Shorten(text, tools.MaxResultBytes) + fmt.Sprintf("\n(Cut: the result was %d bytes long.)", len(text))
	}
	if text == "" {
		text = "(no output)"
	}
	return status, text
}

func (g *gate) redacted(result tools.Result) tools.Result {
	clean := g.attempt.Redactor.String
	sources := make([]tools.Source, len(result.Sources))
	for i, source := range result.Sources {
		sources[i] = tools.Source{Title: clean(source.Title), URL: clean(source.URL)}
	}
	result.Sources = sources
	return result
}

// outcome is a finished row as the model is told of it.
func (g *gate) outcome(call agent.Call, row store.Call) agent.Outcome {
	outcome := agent.Outcome{Result: row.Result, Failed: row.Status != store.CallOK}
	if row.Status == store.CallOK || row.Status == store.CallError || row.Status == store.CallUnknown {
		tool := tools.Find(g.tools, call.Name)
		outcome.Outside = tool == nil || tool.Outside
	}
	for _, source := range g.attempt.checkpoint.extras(call.Key).Sources {
		if source.URL != "" {
			outcome.Links = append(outcome.Links, source.URL)
		}
	}
	return outcome
}

// recall fills in the outcomes that the audit log has, and runs nothing.
func (g *gate) recall(rounds []agent.Round) []agent.Round {
	rounds = agent.WithoutOutcomes(rounds)
	for _, round := range rounds {
		for i, call := range round.Calls {
			row, _ := g.latest(call.Key)
			round.Calls[i].Outcome = g.outcome(call, row)
		}
	}
	return rounds
}
