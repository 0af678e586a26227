package models

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

func TestSettingsReachTheWire(t *testing.T) {
	paths := map[fakemodel.API]string{
		fakemodel.Chat:      "[temperature,reasoning_effort,max_tokens,parallel_tool_calls]",
		fakemodel.Responses: "[temperature,reasoning.effort,max_output_tokens,parallel_tool_calls]",
		fakemodel.Anthropic: "[temperature,output_config.effort,max_tokens,tool_choice.disable_parallel_tool_use]",
		fakemodel.Ollama:    "[options.temperature,think,options.num_predict]",
	}
	forEachProvider(t, func(t *testing.T, p provider) {
		serial := fmt.Sprintf(",%t", p.api == fakemodel.Anthropic)
		if p.api == fakemodel.Ollama {
			serial = "" // it has no such flag
		}
		r := p.startWith(t, func(o *Options) {
			s := &o.Settings
			s.Temperature, s.ReasoningEffort, s.MaxOutputTokens, s.ParallelCalls = new(0.0), "high", 900, new(false)
		}, fakemodel.Response{Calls: []fakemodel.Call{paris, oslo}}, fine)
		o := r.answer(question())
		equal(t, "fields", gjson.GetBytes(r.last().Raw, paths[p.api]).Raw, `[0,"high",900`+serial+"]")
		equal(t, "calls, when the server ignores the setting", describe(o.ToolCalls), "get_weather "+paris.Arguments)
		equal(t, "calls reported", len(o.ready), 1)

		r.answer(o.next(t, question()), llms.WithTools(nil), llms.WithMaxTokens(100))
		equal(t, "fields with no tools", gjson.GetBytes(r.last().Raw, paths[p.api]).Raw, `[0,"high",100]`)
	})
}

func TestToolChoice(t *testing.T) {
	forEachProvider(t, func(t *testing.T, p provider) {
		for configured, want := range map[string]string{"required": "required", "run_code": "run_code", "auto": "", "not_offered": ""} {
			r := p.startWith(t, func(o *Options) { o.Settings.ToolChoice = configured }, fakemodel.Response{Calls: []fakemodel.Call{paris}}, fine)
			first := r.answer(question())
			if p.label == ollama.label {
				equal(t, "asks in words", r.last().Contains("before you answer"), want != "")
			} else {
				equal(t, "first round", r.last().ToolChoice, want)
			}
			r.answer(first.next(t, question()))
			equal(t, "second round", r.last().ToolChoice, "")
			r.answer(question(), llms.WithTools(nil))
			equal(t, "with no tools", r.last().ToolChoice, "")
			r.answer(question(), llms.WithToolChoice("none"))
			equal(t, "may still call", r.last().ToolChoice != "none" && len(r.last().Tools) > 0, false)
		}
	})
}

func TestPromptCachingAndRetention(t *testing.T) {
	later := append(question(), assistantSaid(llms.TextPart("Sunny.")), said("And tomorrow?"))

	r := claude.start(t, fine)
	r.answer(later)
	equal(t, "cache marks", gjson.GetBytes(r.last().Raw, "[cache_control.type,system.0.cache_control.type,messages.1.content.0.cache_control.type]").Raw,
		`["ephemeral","ephemeral","ephemeral"]`)

	r = openAI.start(t, fine)
	key := func(messages []llms.MessageContent) string {
		r.answer(messages)
		return gjson.GetBytes(r.last().Raw, "prompt_cache_key").Str
	}
	equal(t, "the thread's key, a turn later", key(later), key(question()))
	equal(t, "another thread shares it", key(later) == key([]llms.MessageContent{said("Hello")}), false)
	equal(t, "store and strict", gjson.GetBytes(r.last().Raw, "[store,tools.0.strict]").Raw, "[false,false]")
}

func TestCacheWritesHaveTheirPrice(t *testing.T) {
	r := claude.startWith(t, func(o *Options) {
		o.Settings.Prices = map[string]Price{"claude-fake": {Input: 1e6, CacheWrite: new(2e6), Output: 3e6}}
	}, fakemodel.Response{Events: []string{
		`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_creation_input_tokens":10,"cache_read_input_tokens":100}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Hi"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1000}}`,
	}})
	record := r.answer(question()).requests[0]
	equal(t, "usage", record.Usage, Usage{Input: 111, Cached: 100, CacheWrite: 10, Output: 1000})
	equal(t, "cost", *record.Cost, 1+20+100+3000)
}

func TestRefusedSettingsAreLearned(t *testing.T) {
	for _, c := range []struct {
		provider     provider
		settings     Settings
		refusal      string
		gone, stands string
	}{
		{claude, Settings{ToolChoice: "required"}, `tool_choice: type "tool" and "any" are not supported for this model.`, "tool_choice", "Call at least one tool"},
		{claude, Settings{Temperature: new(0.2)}, "`temperature` is deprecated for this model.", "temperature", "get_weather"},
		{compatible, Settings{ReasoningEffort: "low"}, "Unrecognized request argument supplied: reasoning_effort", "effort", "get_weather"},
		{compatible, Settings{ParallelCalls: new(false)}, "Unsupported parameter: parallel_tool_calls", "parallel", "get_weather"},
		{ollama, Settings{}, "registry.ollama.ai/library/gemma does not support tools", `"tools"`, "You can call these tools"},
	} {
		r := c.provider.startWith(t, func(o *Options) { o.Settings = c.settings }, fakemodel.Response{Status: 400, ErrorMessage: c.refusal}, fine)
		for _, requests := range []int{2, 1} {
			equal(t, c.gone+": requests", len(r.answer(question()).requests), requests)
			equal(t, c.gone+" is still sent", strings.Contains(string(r.last().Raw), c.gone), false)
			contains(t, "request", string(r.last().Raw), c.stands)
		}
	}
}

func TestWrongGuessIsNotLearned(t *testing.T) {
	refusal := fakemodel.Response{Status: 400, ErrorMessage: "the name set_temperature is reserved"}
	r := compatible.startWith(t, func(o *Options) { o.Settings.Temperature = new(0.2) }, refusal, refusal, fine)
	equal(t, "rejected", llms.IsInvalidRequestError(r.ask(question()).err), true)
	r.answer(question())
	contains(t, "request", string(r.last().Raw), `"temperature":0.2`)
}

func TestRefusedStateIsDropped(t *testing.T) {
	for _, p := range []provider{openAI, claude} {
		r := p.start(t,
			fakemodel.Response{Reasoning: "earlier thoughts", Calls: []fakemodel.Call{{ID: "one", Name: "run_code", Arguments: "{}"}}},
			fakemodel.Response{Status: 400, ErrorMessage: "Invalid `signature` in `thinking` block"}, fine)
		messages := r.answer(question()).next(t, question())
		r.answer(messages)
		equal(t, "the retry has the state", strings.Contains(string(r.last().Raw), "earlier thoughts"), false)
		r.answer(messages)
		contains(t, "a later request", string(r.last().Raw), "earlier thoughts")
	}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"} {
		t.Setenv(name, "from-the-environment")
	}
	for _, p := range []provider{compatible, openAI, claude} {
		r := p.startWith(t, func(o *Options) { o.OpenAI.Key, o.Anthropic.Key = "", "" }, fine)
		r.answer(question())
		equal(t, p.label+" key", r.last().Key, "")
	}
}

func TestResolve(t *testing.T) {
	openAIAt := func(url string) Options { return Options{OpenAI: Endpoint{"k", url}} }
	for _, c := range []struct {
		name    string
		options Options
		want    string
	}{
		{"openai/m", openAIAt(""), "responses https://api.openai.com/v1"},
		{"openai/m", openAIAt("https://eu.api.openai.com/v1/"), "responses https://eu.api.openai.com/v1"},
		{"openai/m", Options{OpenAI: Endpoint{Key: "k"}, Settings: Settings{API: apiChat}}, "chat https://api.openai.com/v1"},
		{"openai/m", openAIAt("https://api.openai.com.example/v1"), "chat https://api.openai.com.example/v1"},
		{"azure/m", Options{Azure: Endpoint{"k", "https://r.example/openai/v1/"}}, "responses https://r.example/openai/v1"},
		{"anthropic/m", Options{Anthropic: Endpoint{BaseURL: "http://proxy.example/v1"}}, "messages http://proxy.example"},
		{"ollama/m", Options{}, "ollama http://127.0.0.1:11434"},
		{"openai/m", openAIAt("http://localhost:11434/v1"), "ollama http://localhost:11434/v1"},
		{"ollama/m", Options{Ollama: Endpoint{BaseURL: "[::1]"}}, "ollama http://[::1]:11434"},
		{"ollama/m", Options{Ollama: Endpoint{BaseURL: "https://gpu.example/v1"}}, "ollama https://gpu.example"},
	} {
		at, err := c.options.resolve(c.name)
		equal(t, c.want, fmt.Sprint(at.api, " ", at.BaseURL, " ", err), c.want+" <nil>")
	}
	at, _ := openAIAt("https://openrouter.ai/api/v1").resolve("openai/anthropic/claude")
	contains(t, "a request to Claude through OpenRouter", string(encode((&chat{at: at}).request(&prompt{}))), `"cache_control":{"type":"ephemeral"}`)
}

func TestWrongOptionsAreNamed(t *testing.T) {
	for _, c := range []struct {
		name    string
		options Options
		want    string
	}{
		{"gpt", Options{}, "provider/model"},
		{"acme/m", Options{}, "no known provider"},
		{"openai/m", Options{}, "OPENAI_API_KEY"},
		{"azure/m", Options{Azure: Endpoint{Key: "k"}}, "AZURE_OPENAI_ENDPOINT"},
		{"openai/m", Options{OpenAI: Endpoint{BaseURL: "localhost:8000"}}, "OPENAI_BASE_URL"},
		{"ollama/m", Options{Settings: Settings{Fallback: "gemini/m"}}, "fallback: the model gemini/m needs GEMINI_API_KEY"},
		{"ollama/m", Options{Settings: Settings{ToolMode: "text"}}, "tool_mode"},
		{"ollama/m", Options{Settings: Settings{Temperature: new(3.0)}}, "temperature"},
		{"ollama/m", Options{Settings: Settings{Prices: map[string]Price{"m": {Output: -1}}}}, "price of m"},
	} {
		_, err := New(c.name, c.options, slog.New(slog.DiscardHandler))
		contains(t, "error", fmt.Sprint(err), c.want)
	}
}

func TestDefaultModel(t *testing.T) {
	equal(t, "with no key", Options{}.DefaultModel(), "")
	key := Endpoint{Key: "k"}
	for want, options := range map[string]Options{
		"openai/": {OpenAI: key, Gemini: key}, "anthropic/": {Anthropic: key}, "gemini/": {Gemini: key}, "azure/mine": {Azure: key, AzureDeployment: "mine"},
	} {
		contains(t, "default", options.DefaultModel(), want)
	}
}
