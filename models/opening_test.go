package models

import (
	"strings"
	"testing"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

var untagged = fakemodel.Response{Chunks: []string{"The user wants", " weather.\n</th", "ink>\n\nSunny", " today."}}

// startUnknown starts a model that nobody has vouched for, as by default.
func (p provider) startUnknown(t *testing.T, responses ...fakemodel.Response) *rig {
	return p.startWith(t, func(o *Options) { o.StreamFirstResponse = false }, responses...)
}

func TestUntaggedReasoningIsNeverShown(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		r := p.startUnknown(t, untagged, fine, untagged)
		first := r.answer(question())
		equal(t, "all that the first response shows", first.ever, "Sunny today.")
		equal(t, "what follows the tag streams", strings.Join(first.chunks, "|"), "Sunny| today.")
		equal(t, "requests", len(first.requests), 1)
		equal(t, "an answer with no reasoning", r.answer(question()).Content, fine.Text)
		equal(t, "all that is shown after that", r.answer(question()).ever, "Sunny today.")
	})
}

func TestAFirstResponseOfAnyKindKeepsItsReasoningBack(t *testing.T) {
	for name, c := range map[string]struct {
		response     fakemodel.Response
		shown, calls string
	}{
		"cut off while reasoning":      {fakemodel.Response{Text: "The user wants", Stop: fakemodel.Length}, "", ""},
		"the tag ends a sentence":      {fakemodel.Response{Text: "I see.</think> Sunny."}, "Sunny.", ""},
		"before a call":                {fakemodel.Response{Text: "I need a tool.</think>", Calls: []fakemodel.Call{paris}}, "", "get_weather " + paris.Arguments},
		"a call is only thought about": {fakemodel.Response{Text: "Perhaps\n<tool_call>" + parisJSON + "</tool_call>\nNo.</think>Sunny."}, "Sunny.", ""},
		"an answer about the tag":      {fakemodel.Response{Text: "It ends with `</think>`."}, "It ends with `</think>`.", ""},
	} {
		o := compatible.startUnknown(t, c.response).answer(question())
		equal(t, name+": shown", o.ever, c.shown)
		equal(t, name+": calls", describe(o.ToolCalls), c.calls)
	}
}

func TestAModelStreamsOnceItsReasoningIsKnownToGoElsewhere(t *testing.T) {
	for name, c := range map[string]struct {
		response    fakemodel.Response
		firstChunks int
	}{
		"nowhere":  {fine, 1},
		"a field":  {fakemodel.Response{Reasoning: "hm", Text: fine.Text}, 2},
		"its tags": {fakemodel.Response{Text: "<think>hm</think>" + fine.Text}, 2},
		"a call":   {fakemodel.Response{Calls: []fakemodel.Call{paris}}, 0},
	} {
		r := compatible.startUnknown(t, c.response, fine)
		equal(t, name+": chunks of the first response", len(r.answer(question()).chunks), c.firstChunks)
		equal(t, name+": chunks of the second", len(r.answer(question()).chunks), 2)
	}
}

func TestAResponseWithNoChanceToReasonProvesNothing(t *testing.T) {
	r := compatible.startUnknown(t, fine, fakemodel.Response{Calls: []fakemodel.Call{paris}}, untagged)
	r.answer(append(question(), assistantSaid(called("a", paris.Name, paris.Arguments)), result("a", "sunny")))
	r.answer(question(), llms.WithToolChoice(choiceRequired))
	equal(t, "all that is shown", r.answer(question()).ever, "Sunny today.")
}

func TestReasoningIsWithdrawnIfTheAdminWasWrong(t *testing.T) {
	r := compatible.start(t, untagged)
	equal(t, "first answer", r.answer(question()).Content, "Sunny today.")
	equal(t, "all that is shown from then on", r.answer(question()).ever, "Sunny today.")
}

func TestOnlyAModelsOwnMakerIsTrustedFromTheStart(t *testing.T) {
	key := Endpoint{Key: "k"}
	for name, c := range map[string]struct {
		options Options
		held    bool
	}{
		"openai/gpt":       {Options{OpenAI: key}, false},
		"anthropic/claude": {Options{Anthropic: key}, false},
		"gemini/flash":     {Options{Gemini: key}, false},
		"openai/local":     {Options{OpenAI: Endpoint{BaseURL: "http://llama.example/v1"}}, true},
		"anthropic/local":  {Options{Anthropic: Endpoint{BaseURL: "http://llama.example"}}, true},
		"ollama/local":     {Options{}, true},
	} {
		made, err := newTarget(name, c.options)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name+" is held", made.quirks().has(mayStartThinking), c.held)
	}
}
