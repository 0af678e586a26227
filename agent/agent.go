// Package agent is the one tool-calling loop. It knows no platform and no SQL:
// whoever runs it is a Host, which records, gates and shows what it does.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools"
)

// ErrNoModel says that a task needs a model and has none.
var ErrNoModel = errors.New("no model is connected")

// Host is what the loop needs from whoever runs it.
type Host interface {
	Meter
	// Show reports the text so far, which may be shorter after a retry.
	Show(text string)
	// Checkpoint reports the rounds so far, before any call of the last one
	// that is not Safe is made.
	Checkpoint(rounds []Round)
	// Safe reports whether a call only reads and needs no approval, so that it
	// may start early and beside others.
	Safe(call Call) bool
	// Call runs a call, or returns the outcome that its Key already has. Mistakes
	// that the model can mend are outcomes; an error ends the run. It is called
	// concurrently.
	Call(ctx context.Context, call Call) (Outcome, error)
}

// Meter is told of each request to a provider, and may forbid it.
type Meter interface {
	BeforeModel(ctx context.Context) error
	AfterModel(request models.Request)
}

// Task is one question, with all that the model may see.
type Task struct {
	// Model may be nil for a Plan that ends with an answer.
	Model  llms.Model
	Prompt Prompt
	Tools  []*tools.Tool
	Limits Limits
	// Resume holds the rounds of an earlier attempt. They are not asked again.
	Resume []Round
	// Plan, if set, supplies rounds in the model's place until it returns
	// false. The model then answers from their results.
	Plan func(done []Round) (Round, bool)
}

// Result is what a run produced, whole or not.
type Result struct {
	Rounds []Round
	// Limit, if not empty, says why the model had to stop using tools.
	Limit string
}

// Text is everything that the model said, in order.
func (r Result) Text() string { return spoken(r.Rounds, "") }

type run struct {
	Task
	Result
	host      Host
	start     time.Time
	tokens    int
	modelName string
}

// Run asks the model, makes its calls and asks again, until it answers. On an
// error, the result holds the rounds that were reached.
func Run(ctx context.Context, task Task, host Host) (Result, error) {
	r := &run{Task: task, host: host, start: time.Now()}
	for {
		calls := newCallGroup(ctx, host)
		round, err := r.nextRound(ctx, calls)
		if err != nil {
			calls.abandon()
			return r.Result, err
		}
		r.Rounds = append(r.Rounds, round)
		host.Checkpoint(r.Rounds)
		if err := calls.finish(round.Calls); err != nil {
			return r.Result, err
		}
		if len(round.Calls) == 0 || round.Last {
			return r.Result, nil
		}
		r.Limit = r.limitReached()
	}
}

func (r *run) nextRound(ctx context.Context, calls *callGroup) (Round, error) {
	if n := len(r.Rounds); n < len(r.Resume) {
		return r.Resume[n], nil
	}
	if r.Plan != nil {
		if round, ok := r.Plan(r.Rounds); ok {
			return round, nil
		}
	}
	if r.Model == nil {
		return Round{}, ErrNoModel
	}
	for {
		round, err := r.ask(ctx, calls)
		if !models.IsOverflow(err) || !r.Prompt.shrink(r.Rounds) {
			return round, err
		}
		calls.abandon()
	}
}

// ask streams one response, and starts each safe call as soon as it is whole.
func (r *run) ask(ctx context.Context, calls *callGroup) (Round, error) {
	round := Round{Last: r.Limit != "" || r.Plan != nil}
	var text strings.Builder
	attempt := newAttempt()
	early := map[string]Call{}
	admit := func(call llms.ToolCall) Call {
		admitted := Call{
			ID:        call.ID,
			Key:       fmt.Sprintf("%s-%d", attempt, len(early)),
			Model:     r.modelName,
			Name:      call.FunctionCall.Name,
			Arguments: call.FunctionCall.Arguments,
			Refusal:   refusal(round.Last, len(early)),
		}
		early[call.ID] = admitted
		return admitted
	}

	hooked := models.WithHooks(ctx, models.Hooks{
		Before: func(model string) error {
			r.modelName = model
			return r.host.BeforeModel(ctx)
		},
		CallReady: func(call llms.ToolCall) { calls.startIfSafe(admit(call)) },
		Discard: func() {
			calls.abandon()
			text.Reset()
			clear(early)
			attempt = newAttempt()
			r.host.Show(spoken(r.Rounds, ""))
		},
		After: func(request models.Request) {
			r.tokens += request.Usage.Input + request.Usage.Output
			r.host.AfterModel(request)
		},
	})
	options := append(toolOptions(r.Tools, round.Last), llms.WithStreamingFunc(func(_ context.Context, chunk []byte) error {
		text.Write(chunk)
		r.host.Show(spoken(r.Rounds, text.String()))
		return nil
	}))
	response, err := r.Model.GenerateContent(hooked, r.Prompt.messages(r.Rounds, r.Limit), options...)
	if err != nil {
		return Round{}, err
	}

	choice := response.Choices[0]
	round.Text, round.Stop, round.State = choice.Content, choice.StopReason, models.StateOf(choice)
	for _, call := range choice.ToolCalls {
		admitted, ok := early[call.ID]
		if !ok {
			admitted = admit(call)
		}
		round.Calls = append(round.Calls, admitted)
	}
	return round, nil
}

func toolOptions(offered []*tools.Tool, last bool) []llms.CallOption {
	if len(offered) == 0 {
		return nil
	}
	definitions := make([]llms.Tool, len(offered))
	for i, tool := range offered {
		definitions[i] = llms.Tool{Type: "function", Function: &llms.FunctionDefinition{
			Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters,
		}}
	}
	options := []llms.CallOption{llms.WithTools(definitions)}
	if last {
		// The tools stay listed: providers refuse a history of calls without them.
		options = append(options, llms.WithToolChoice("none"))
	}
	return options
}

// newAttempt names one response, so that the calls of a cut one are never taken
// for those of the next.
func newAttempt() string { return rand.Text()[:10] }

// spoken joins the text of the rounds with that of a response still streaming.
func spoken(rounds []Round, streaming string) string {
	var parts []string
	for _, round := range rounds {
		if text := strings.TrimSpace(round.Text); text != "" {
			parts = append(parts, text)
		}
	}
	if text := strings.TrimSpace(streaming); text != "" {
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}
