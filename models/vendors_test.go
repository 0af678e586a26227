package models

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

func TestAnthropicWorkspace(t *testing.T) {
	ask := func(key, workspace string) *outcome {
		return claude.startWith(t, func(o *Options) { o.Anthropic.Key, o.AnthropicWorkspace = key, workspace }, fine).ask(question())
	}
	equal(t, "with the workspace", ask(fakemodel.OrganisationKey, fakemodel.Workspace).err, nil)
	contains(t, "with none", Explain(ask(fakemodel.OrganisationKey, "").err), "ANTHROPIC_WORKSPACE_ID")
	contains(t, "with a wrong one", Explain(ask(fakemodel.OrganisationKey, "Default").err), "ANTHROPIC_WORKSPACE_ID")
}

func TestVendorsRefusalsAreAdaptedTo(t *testing.T) {
	// The call is a command's, or another model's, so it has no reasoning.
	planned := append(question(), assistantSaid(called("planned12", paris.Name, paris.Arguments)), result("planned12", "sunny"))
	for _, c := range []struct {
		provider           provider
		effort, path, want string
	}{
		{openAI.serving("openai/gpt-4o"), "", "[include,store]", "[false]"},
		{azure.serving("azure/gpt-4.1"), "", "[include,store]", "[false]"},
		{gemini, "minimal", "reasoning_effort", `"low"`},
		{gemini, "none", "reasoning_effort", `"low"`},
		{compatible.serving("openai/deepseek-v4"), "", "messages.#.reasoning_content", `[""]`},
		{compatible.serving("openai/mistral-large"), "", "[stream_options,stream]", "[true]"},
	} {
		t.Run(c.provider.model, func(t *testing.T) {
			r := c.provider.startWith(t, func(o *Options) { o.Settings.ReasoningEffort = c.effort }, fine)
			for _, requests := range []int{2, 1} {
				equal(t, "requests", len(r.answer(planned).requests), requests)
				equal(t, c.path, gjson.GetBytes(r.last().Raw, c.path).Raw, c.want)
			}
		})
	}
}

func TestDeepSeekKeepsItsOwnReasoningBesideACallThatHasNone(t *testing.T) {
	r := compatible.serving("openai/deepseek-v4").start(t, fakemodel.Response{Reasoning: "mine", Calls: []fakemodel.Call{paris}}, fine)
	messages := r.answer(question()).next(t, question())
	r.answer(append(messages, assistantSaid(called("other", oslo.Name, oslo.Arguments)), result("other", "rain")))
	equal(t, "reasoning", gjson.GetBytes(r.last().Raw, "messages.#.reasoning_content").Raw, `["mine",""]`)
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func failedCall(generation string) string {
	return `{"error":{"message":"The call did not match the schema.","type":"invalid_request_error","code":"tool_use_failed","failed_generation":` + quote(generation) + `}}`
}

// summary is what came of a request, in a line.
func (o *outcome) summary() string {
	if o.err != nil {
		return fmt.Sprintf("%d× %s %v", len(o.requests), Explain(o.err), o.err)
	}
	return fmt.Sprintf("%d× %s: %s%s", len(o.requests), o.StopReason, o.Content, describe(o.ToolCalls))
}

func TestOddResponsesAreUnderstood(t *testing.T) {
	const usage, wrongCall = `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":50}}`, `{"name":"get_weather","arguments":{"city":"Oslo"}}`
	hello := deltaChunk(`"content":"Hello"`)
	upstream := func(raw string) string {
		return `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":` + quote(raw) + `}}}`
	}
	for name, c := range map[string]struct {
		status     int
		body, want string
	}{
		"a key refused with 400":     {400, `{"error":"Incorrect API key provided."}`, "OPENAI_API_KEY"},
		"a model refused with 400":   {400, `{"error":"Model not found: x"}`, "BOT_MODEL"},
		"a list of the right models": {400, `{"error":{"message":"The supported API model names are a or b."}}`, "BOT_MODEL"},
		"too long, by its type":      {400, `{"error":{"message":"No.","type":"too_many_prompt_tokens"}}`, "too long"},
		"an unreadable image":        {400, `{"error":{"message":"Failed to load image"}}`, "could not take that image"},
		"an upstream's words":        {400, upstream("Out of cheese"), "Out of cheese"},
		"an upstream's body":         {400, upstream(`{"error":{"message":"No.","code":"context_length_exceeded"}}`), "too long"},
		"null for no arguments":      {200, events(fragment(`"id":"a",`, "run_code", "null"), stopChunk), "1× tools: run_code {}"},
		"a wrong call, as a status":  {400, failedCall(wrongCall), `1× tools: get_weather {"city":"Oslo"}`},
		"a wrong call, in a stream":  {200, events(failedCall(`<function=get_weather{"city":"Oslo"}</function>`)), `1× tools: get_weather {"city":"Oslo"}`},
		"an unreadable call":         {400, failedCall("I would use get_weather."), "3× The model openai/vendor/fake kept writing tool calls"},
		"no finish reason":           {200, events(hello, usage, "[DONE]"), "1× end: Hello"},
		"none, in a cut stream":      {200, events(hello, usage), "breaking off"},
		"none, in a cut call":        {200, events(fragment(`"id":"a",`, "run_code", `{"co`), usage, "[DONE]"), "breaking off"},
		"none, at the output limit":  {200, events(hello, strings.Replace(usage, "50", "100", 1), "[DONE]"), "1× length: Hello"},
	} {
		o := compatible.start(t, fakemodel.Response{Status: c.status, Body: c.body}).ask(question(), llms.WithMaxTokens(100))
		contains(t, name, o.summary(), c.want)
	}
}

func TestTwoMessagesAreTwoParagraphs(t *testing.T) {
	message := func(text string) []string {
		return []string{`{"type":"response.output_item.added","item":{"type":"message"}}`, `{"type":"response.output_text.delta","delta":` + quote(text) + `}`}
	}
	stream := append(append(message("I will look."), message("# Sunny")...), `{"type":"response.completed","response":{}}`)
	equal(t, "text", openAI.start(t, fakemodel.Response{Events: stream}).answer(question()).Content, "I will look.\n\n# Sunny")
}

func TestOneSkippedCallDoesNotEndForcedChoice(t *testing.T) {
	skipped := fakemodel.Response{Status: 400, ErrorCode: "tool_use_failed", ErrorMessage: "Tool choice is required, but no tool was called"}
	r := compatible.startWith(t, func(o *Options) { o.Settings.ToolChoice = choiceRequired }, skipped, fine)
	r.answer(question())
	contains(t, "the second request", r.last().LastHuman(), "Call at least one tool")
	r.answer(question())
	equal(t, "the next turn's choice", r.last().ToolChoice, choiceRequired)
}

// TestRecordedResponses plays what real providers sent. The recordings are
// other projects', so they are not in this repository.
func TestRecordedResponses(t *testing.T) {
	folder := os.Getenv("ERRAND_VENDOR")
	if folder == "" {
		t.Skip("set ERRAND_VENDOR to the folder of vendors' data to run this test")
	}
	for name, want := range map[string]string{
		"deepseek-unknown-model":     "does not know the model",
		"groq-null-arguments":        "1× tools: lookup_harbor_label {}; lookup_orchard_label {}",
		"groq-tool-use-failed-1":     "1× tools: get_something_by_name {\n  \"invalid_param\"",
		"groq-tool-use-failed-2":     "2× end: " + fine.Text,
		"groq-tool-use-failed-3":     "1× tools: get_something_by_name {\n  \"foo\"",
		"llamacpp-bad-image":         "could not take that image",
		"openai-two-messages":        "Got it\n\nHere are",
		"openrouter-upstream-error":  "temporarily rate-limited upstream",
		"perplexity-too-long":        "conversation is too long",
		"snowflake-no-finish-reason": "1× end: 4",
		"xai-bad-key":                "OPENAI_API_KEY",
		"xai-unknown-model":          "does not know the model",
	} {
		t.Run(name, func(t *testing.T) {
			var recording struct {
				Wire, Body string
				Status     int
			}
			data, err := os.ReadFile(filepath.Join(folder, "models", name+".json"))
			if err == nil {
				err = json.Unmarshal(data, &recording)
			}
			if err != nil {
				t.Fatal(err)
			}
			responses := []fakemodel.Response{{Status: recording.Status, Body: recording.Body}}
			if strings.HasSuffix(want, fine.Text) {
				responses = append(responses, fine)
			}
			p := map[string]provider{apiChat: compatible, apiResponses: openAI}[recording.Wire]
			contains(t, "outcome", p.start(t, responses...).ask(question()).summary(), want)
		})
	}
}
