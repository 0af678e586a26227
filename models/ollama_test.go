package models

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/tinyllama"
)

func afterALongMessage(size int) []llms.MessageContent {
	return []llms.MessageContent{said("The word is kiwi. " + strings.Repeat("x", size)), assistantSaid(llms.TextPart("Noted.")), said("Which word?")}
}

func TestOllamaGetsAllOfAPromptOrSaysThatItCannot(t *testing.T) {
	r := ollama.start(t, fine)
	r.answer(afterALongMessage(40_000))
	equal(t, "the start reached the model", r.last().Contains("kiwi"), true)
	equal(t, "fields", gjson.GetBytes(r.last().Raw, "[truncate,shift,options.num_ctx]").Raw, "[false,false,32768]")

	err := ollama.startWith(t, func(o *Options) { o.OllamaContext = 8192 }, fine).ask(afterALongMessage(40_000)).err
	equal(t, "an overflow", IsOverflow(err), true)
	contains(t, "explanation", Explain(err), "raise OLLAMA_CONTEXT_LENGTH")

	o := ollama.start(t, fakemodel.Response{Status: 500, ErrorMessage: "model requires more system memory (9 GiB) than is available (8 GiB)"}).ask(question())
	contains(t, "with too little memory", o.summary(), "1× The model ollama/qwen:8b does not fit")
}

func TestOllamaGetsAnEffortThatItKnows(t *testing.T) {
	for effort, want := range map[string]string{"": "", "none": "false", "minimal": `"low"`, "medium": `"medium"`, "xhigh": `"high"`} {
		r := ollama.startWith(t, func(o *Options) { o.Settings.ReasoningEffort = effort }, fine)
		r.answer(question())
		equal(t, effort, gjson.GetBytes(r.last().Raw, "think").Raw, want)
	}
}

func TestRealOllama(t *testing.T) {
	origin := tinyllama.StartOllama(t)
	start := func(window int) *rig {
		return ollama.serving(tinyllama.OllamaModel).startWith(t, func(o *Options) {
			*o = Options{Ollama: Endpoint{BaseURL: origin}, OllamaContext: window, Settings: Settings{ReasoningEffort: "low"}}
		}, fine)
	}
	r := start(0)
	history := append(messyHistory(), assistantSaid(llms.TextPart("Done.")), said("Weather in Paris and Oslo?"))
	first := r.answer(history)
	equal(t, "calls", describe(first.ready), bothCalls)
	equal(t, "answer", r.answer(first.next(t, history)).Content, tinyllama.Answer)

	// Each byte is a token of this model's.
	if read := r.answer(afterALongMessage(6000)).requests[0].Usage.Input; read < 6000 {
		t.Errorf("the model read only %d tokens", read)
	}
	if err := start(4096).ask(afterALongMessage(6000)).err; !IsOverflow(err) {
		t.Errorf("for a prompt that exceeds the window, the error is %v", err)
	}

	look := said("Look")
	look.Parts = append(look.Parts, llms.BinaryPart("image/png", []byte("broken")))
	r.answer([]llms.MessageContent{look, assistantSaid(llms.TextPart("I cannot.")), said("Never mind")})
}
