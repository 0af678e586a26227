package models

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/tinyllama"
)

func TestRealLlamaServer(t *testing.T) {
	origin := tinyllama.Start(t)
	t.Run("a refused tool", func(t *testing.T) {
		r := compatible.startWith(t, func(o *Options) { *o = compatible.options(origin) }, fine)
		odd := llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: "odd", Parameters: json.RawMessage(`{"type":"object","properties":{"a":true}}`)}}
		weather := callOptions([]llms.CallOption{testTools}).Tools[0]
		equal(t, "calls", len(r.answer(question(), llms.WithTools([]llms.Tool{odd, weather})).ToolCalls), 2)
		equal(t, "left out", refusedNames(r.model), "odd")
	})
	for _, p := range []provider{compatible, openAI, claude} {
		for _, mode := range []string{modeNative, modePrompt} {
			t.Run(string(p.api)+"/"+mode, func(t *testing.T) {
				r := p.startWith(t, func(o *Options) {
					*o = p.options(origin)
					o.Settings.ToolMode = mode
				}, fine)
				history := append(messyHistory(), assistantSaid(llms.TextPart("Done.")), said("Weather in Paris and Oslo?"))
				first := r.answer(history)
				equal(t, "text", strings.TrimSpace(first.Content), "Let me check.")
				equal(t, "calls", strings.ReplaceAll(describe(first.ready), `": "`, `":"`), bothCalls)

				second := r.answer(first.next(t, history))
				equal(t, "answer", second.Content, tinyllama.Answer)
				for _, request := range append(first.requests, second.requests...) {
					equal(t, "a request's error", fmt.Sprint(request.Err), "<nil>")
				}
				if usage := second.requests[0].Usage; usage.Cached == 0 || usage.Cached > usage.Input || usage.Output == 0 {
					t.Errorf("usage = %+v", usage)
				}

				err := r.ask([]llms.MessageContent{said(strings.Repeat("x", 40_000))}).err
				if !IsOverflow(err) {
					t.Errorf("for a long prompt, the error is %v", err)
				}
			})
		}
	}
}
