package agent_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/calculate"
)

// host notes the order of what the loop asks of it. Only the tool "read" is safe.
type host struct {
	mu     sync.Mutex
	events []string
}

func (h *host) note(event string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.events = append(h.events, event)
}

func (*host) BeforeModel(context.Context) error { return nil }
func (*host) AfterModel(models.Request)         {}
func (*host) Show(string)                       {}
func (h *host) Checkpoint([]agent.Round)        { h.note("checkpoint") }
func (*host) Safe(call agent.Call) bool         { return call.Name == "read" && call.Refusal == "" }

func (h *host) Call(_ context.Context, call agent.Call) (agent.Outcome, error) {
	if call.Refusal != "" {
		h.note("refused")
		return agent.Outcome{Result: call.Refusal, Failed: true}, nil
	}
	h.note(call.Name)
	return agent.Outcome{Result: "result of " + call.Name}, nil
}

func scripted(t *testing.T, responses ...fakemodel.Response) (llms.Model, *fakemodel.Server) {
	server := fakemodel.New(fakemodel.Sequence(responses...))
	t.Cleanup(server.Close)
	model, err := models.New(fakemodel.Model, models.Options{OpenAI: models.Endpoint{BaseURL: server.URL() + "/v1"}}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return model, server
}

func taskFor(model llms.Model) agent.Task {
	return agent.Task{
		Model: model, Tools: []*tools.Tool{calculate.New()},
		Prompt: agent.Prompt{Question: agent.Said{Speaker: "Ana", Text: "Go"}},
		Limits: agent.Limits{Rounds: 5, Repeats: 3, Tokens: 100_000, Time: time.Hour},
	}
}

func calling(names ...string) fakemodel.Response {
	var response fakemodel.Response
	for _, name := range names {
		response.Calls = append(response.Calls, fakemodel.Call{Name: name, Arguments: "{}"})
	}
	return response
}

func TestUnsafeCallsFollowTheCheckpointAndTheReadsInOrder(t *testing.T) {
	model, _ := scripted(t, calling("first", "read", "second"), fakemodel.Response{Text: "Done."})
	h := &host{}
	result, err := agent.Run(t.Context(), taskFor(model), h)
	if err != nil || result.Text() != "Done." {
		t.Fatal(result, err)
	}
	slices.Sort(h.events[:2]) // the read may start before the response ends
	if want := []string{"checkpoint", "read", "first", "second", "checkpoint"}; !slices.Equal(h.events, want) {
		t.Errorf("got %q, want %q", h.events, want)
	}
}

func TestResumedRoundsAreNotAskedAgain(t *testing.T) {
	model, server := scripted(t, fakemodel.Response{Text: "Done."})
	task := taskFor(model)
	task.Resume = []agent.Round{{Text: "Looking.", Calls: []agent.Call{{ID: "a", Key: "k", Name: "read", Arguments: "{}"}}}}
	result, err := agent.Run(t.Context(), task, &host{})
	if requests := server.Requests(); err != nil || result.Text() != "Looking.\n\nDone." || len(requests) != 1 || !requests[0].Contains("result of read") {
		t.Errorf("got %q and %v after %d requests", result.Text(), err, len(requests))
	}
}

func TestPastTheTimeLimitNoToolRuns(t *testing.T) {
	model, server := scripted(t, calling("read"))
	task, h := taskFor(model), &host{}
	task.Limits.Time = time.Nanosecond
	result, err := agent.Run(t.Context(), task, h)
	if err != nil || !strings.Contains(result.Limit, "time limit") || server.Requests()[1].ToolChoice != "none" || h.events[len(h.events)-1] != "refused" {
		t.Errorf("got %+v and %v after %q", result, err, h.events)
	}
}

func TestOneResponseCannotSetOffAnyNumberOfCalls(t *testing.T) {
	model, _ := scripted(t, calling(slices.Repeat([]string{"read"}, 25)...), fakemodel.Response{Text: "Done."})
	h := &host{}
	if _, err := agent.Run(t.Context(), taskFor(model), h); err != nil {
		t.Fatal(err)
	}
	if events := strings.Join(h.events, " "); strings.Count(events, "read") != 20 || strings.Count(events, "refused") != 5 {
		t.Errorf("got %s", events)
	}
}

func TestCompact(t *testing.T) {
	history := func(resultBytes, textBytes int) []agent.Exchange {
		var history []agent.Exchange
		for i := range 10 {
			history = append(history, agent.Exchange{
				Seq: i, Said: agent.Said{Speaker: "Ana", Text: fmt.Sprint("question ", i, strings.Repeat(".", textBytes))},
				Rounds: []agent.Round{{Calls: []agent.Call{{Name: "search", Outcome: agent.Outcome{Result: strings.Repeat("x", resultBytes), Outside: i == 0}}}}},
			})
		}
		return history
	}
	model, server := scripted(t, fakemodel.Response{Text: "In short."})

	got, err := agent.Compact(t.Context(), model, &host{}, agent.Summary{}, history(2000, 0), 4000)
	if err != nil || len(got.Shortened) != 8 || got.Summarised != 0 || len(server.Requests()) > 0 {
		t.Errorf("where shorter results are enough: shortened %d, summarised %d, %v", len(got.Shortened), got.Summarised, err)
	}

	got, err = agent.Compact(t.Context(), model, &host{}, agent.Summary{Text: "Before."}, history(10, 2000), 4000)
	if err != nil || got.Summarised != 8 || got.Summary != (agent.Summary{Text: "In short.", Outside: true}) || !server.Requests()[0].Contains("Before.") {
		t.Errorf("where they are not: summarised %d as %+v, %v", got.Summarised, got.Summary, err)
	}
}
