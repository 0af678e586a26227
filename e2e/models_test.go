package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeweather"
)

func TestACutResponseIsRetriedAndItsCallsAreNotReplayed(t *testing.T) {
	onBoth(t, func(w *world) {
		cut := w.newBarrier()
		w.model.SetScript(fakemodel.Sequence(
			fakemodel.Response{
				Chunks: []string{"A false start. "},
				Calls: []fakemodel.Call{
					{Name: "calculate", Arguments: `{"expression":"1111*3"}`},
					{Name: "get_weather", Arguments: `{"location":"Oslo"}`},
				},
				Hold: cut.held, HoldAt: 3, Fault: fakemodel.Cut, FaultAt: 4,
			},
			fakemodel.Response{Text: "The real answer."},
		))
		w.serve()
		thread := w.mention(w.ana, w.channel, "Go").Thread()
		w.waitFor(thread, saying("A false start"))
		w.untilSQL("EXISTS (SELECT FROM tool_calls WHERE status = 'ok')")
		cut.release()

		w.wantNotIn(w.answer(thread, 1).Text, "false start")
		w.wantReplies(thread, "The real answer.")
		w.wantAudit("calculate ok")
		w.ask(w.ana, thread, "Next")
		w.wantNotIn(w.lastPrompt(), "3333", "false start")
	})
}

func TestAFailingModelGivesOneMessageAndTheThreadGoesOn(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Status: http.StatusUnauthorized, ErrorMessage: "Incorrect API key provided"}))
		thread := w.ask(w.ana, w.channel, "One").Place
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Fault: fakemodel.Empty}))
		w.ask(w.ana, thread, "Two")
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "Half an", Stop: fakemodel.Length}))
		w.ask(w.ana, thread, "Three")
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "The steps are", Stop: fakemodel.Refusal}))
		w.ask(w.ana, thread, "Four")
		w.model.SetScript(obliging)
		w.ask(w.ana, thread, "Five")
		w.wantReplies(thread, "key", "empty", "output limit", "may be incomplete", "Re: Five")
	})
}

func TestReasoningIsNeverShown(t *testing.T) {
	onBoth(t, func(w *world) {
		rest := w.newBarrier()
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{
			Reasoning: "private one", Chunks: []string{"<thi", "nk>private two</think>", "Public words ", "follow."}, Hold: rest.held, HoldAt: 3,
		}))
		w.serve()
		thread := w.mention(w.ana, w.channel, "Think").Thread()
		w.wantNotIn(w.waitFor(thread, saying("Public")).Text, "private", "thi")
		rest.release()
		w.wantNotIn(w.answer(thread, 1).Text, "private", "thi")
	})
}

func TestAThreadContinuesOnAnotherModel(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "ANTHROPIC_API_KEY=sk-ant-test-key", "ANTHROPIC_BASE_URL="+w.model.URL())
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		response := obliging(request)
		response.Reasoning = "Hmm."
		return response
	})
	for i, step := range []struct {
		model, settings string
		api             fakemodel.API
	}{
		{fakemodel.Model, "", fakemodel.Chat},
		{"anthropic/claude-sonnet-5-5", "", fakemodel.Anthropic},
		{fakemodel.Model, "model: {api: responses}", fakemodel.Responses},
		{"openai/gemini-flash-latest", "", fakemodel.Chat},
	} {
		w.env = append(w.env, "BOT_MODEL="+step.model)
		w.configure("%s", step.settings)
		w.wantIn(w.run("ask", "--thread", "trip", fmt.Sprintf("Leg %d\n%s", i, callWeather)), fakeweather.Temperature("Oslo"))
		requests := w.model.Requests()
		if last := requests[len(requests)-1]; last.API != step.api || !last.Contains("Leg 0") {
			t.Errorf("step %d used %s, or forgot the thread:\n%s", i, last.API, promptText(last))
		}
	}
}

func TestUsageAndCostAreStored(t *testing.T) {
	w := newWorld(t)
	w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "Yes.", Usage: fakemodel.Usage{Input: 3000, Cached: 1000, Output: 500}}))
	w.run("ask", "Unpriced")
	w.wantIn(w.run("ask", "/usage"), "3500 tokens, cost unknown")
	w.configure("model: {prices: {fake-model: {input: 2, cached: 1, output: 10}}}")
	w.run("ask", "Priced")
	got := w.sql(`SELECT string_agg(format('%s %s %s %s', input_tokens, cached_tokens, output_tokens, coalesce(round(cost::numeric, 4)::text, 'unknown')), '; ' ORDER BY started_at) FROM model_calls`)
	if want := "3000 1000 500 unknown; 3000 1000 500 0.0100"; got != want {
		t.Errorf("model calls are %q, want %q", got, want)
	}
	w.wantIn(w.run("ask", "/usage"), "7000 tokens, cost at least 0.0100")
}

// summarising is obliging, and writes summaries that keep only the words "fact-…".
func summarising(request fakemodel.Request) fakemodel.Response {
	if len(request.Tools) > 0 {
		return obliging(request)
	}
	summary := "SUMMARY"
	for word := range strings.FieldsSeq(untrustedMarks.Replace(request.LastHuman())) {
		if strings.HasPrefix(word, "fact-") && !strings.Contains(summary, word) {
			summary += " " + word
		}
	}
	return fakemodel.Response{Text: summary}
}

func TestALongThreadIsSummarisedAndEditsReachTheSummary(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.configure("limits: {history_tokens: 1000}")
		w.model.SetScript(summarising)
		w.serve("BOT_RATE_LIMIT=0")
		dm := w.DM(w.ana)
		edited := w.say(w.ana, dm, "Note\nfact-old")
		deleted := w.say(w.ana, dm, "Note\nfact-doomed")
		w.answer(dm, 2)
		chatUntilSummarised := func() string {
			w.until("there is a summary", func() bool {
				w.ask(w.ana, dm, "Filler\n"+callWeather)
				return strings.Contains(w.lastPrompt(), "SUMMARY")
			})
			return w.lastPrompt()
		}
		prompt := chatUntilSummarised()
		w.wantIn(prompt, "SUMMARY fact-old fact-doomed")
		if len(prompt) > 7000 {
			w.Errorf("the prompt has grown to %d bytes", len(prompt))
		}

		w.Edit(edited, "Note\nfact-new")
		w.Delete(deleted)
		w.until("the old words are gone", func() bool { return w.holdsAnywhere("fact-old")+w.holdsAnywhere("fact-doomed") == "" })
		prompt = chatUntilSummarised()
		w.wantIn(prompt, "fact-new")
		w.wantNotIn(prompt, "fact-old", "fact-doomed")
	})
}

func TestAnOverflowShrinksTheHistory(t *testing.T) {
	w := newWorld(t)
	for i := range 6 {
		w.run("ask", "--thread", "long", fmt.Sprintf("Part %d\n%s", i, callWeather))
	}
	var refused atomic.Int32
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		if len(request.Messages) > 10 {
			refused.Add(1)
			return fakemodel.Response{Fault: fakemodel.Overflow}
		}
		return obliging(request)
	})
	w.wantIn(w.run("ask", "--thread", "long", "Last"), "Re: Last")
	w.wantIn(w.lastPrompt(), "Part 5")
	if refused.Load() == 0 {
		t.Error("the prompt never overflowed")
	}
}

func TestTheStartOfThePromptIsStable(t *testing.T) {
	w := newWorld(t)
	w.run("ask", "--thread", "same", "One\n"+callWeather)
	before := w.lastPrompt()
	w.run("ask", "--thread", "same", "Two")
	if after := w.lastPrompt(); !strings.HasPrefix(after, before) {
		t.Errorf("the prompt went from\n%s\nto\n%s", before, after)
	}
}
