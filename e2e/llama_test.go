package e2e

import (
	"testing"

	"github.com/errandbot/errand/testkit/tinyllama"
)

func TestToolLoopOnARealLlamaServer(t *testing.T) {
	origin := tinyllama.Start(t)
	for name, wire := range map[string]struct{ model, settings string }{
		"chat":        {"openai/tiny", "{api: chat}"},
		"responses":   {"openai/tiny", "{api: responses}"},
		"anthropic":   {"anthropic/tiny", "{}"},
		"prompt mode": {"openai/tiny", "{tool_mode: prompt}"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, "BOT_MODEL="+wire.model, "OPENAI_BASE_URL="+origin+"/v1", "ANTHROPIC_BASE_URL="+origin)
			w.configure("model: %s", wire.settings)

			answer := w.run("ask", "What is the weather in Paris and in Oslo?")
			w.wantIn(answer, tinyllama.Answer)
			w.wantNotIn(answer, "tool_call")
			w.wantAudit("get_weather ok", "get_weather ok")
			w.wantIn(w.run("audit", "list", "--json"), "Paris", "Oslo", wire.model)
		})
	}
}
