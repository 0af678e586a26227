package models

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

const testKey = "sk-test-0123456789"

// provider is one way to configure a model, pointed at a fake server.
type provider struct {
	label, model string
	api          fakemodel.API
	options      func(url string) Options
}

func openAIOver(api string) func(string) Options {
	return func(url string) Options {
		return Options{OpenAI: Endpoint{testKey, url + "/v1"}, Settings: Settings{API: api}}
	}
}

var (
	compatible = provider{"compatible", "openai/vendor/fake", fakemodel.Chat, openAIOver("")}
	openAI     = provider{"openai", "openai/gpt-fake", fakemodel.Responses, openAIOver(apiResponses)}
	claude     = provider{"anthropic", "anthropic/claude-fake", fakemodel.Anthropic, func(url string) Options { return Options{Anthropic: Endpoint{testKey, url}} }}
	gemini     = provider{"gemini", "gemini/gemini-fake", fakemodel.Chat, func(url string) Options { return Options{Gemini: Endpoint{testKey, url + "/v1/"}} }}
	azure      = provider{"azure", "azure/deployment", fakemodel.Responses, func(url string) Options { return Options{Azure: Endpoint{testKey, url}} }}
	ollama     = provider{"ollama", "ollama/qwen:8b", fakemodel.Ollama, func(url string) Options {
		return Options{Ollama: Endpoint{testKey, strings.TrimPrefix(url, "http://")}}
	}}
	everyProvider = []provider{compatible, openAI, claude, gemini, azure, ollama}
)

// serving is the provider with another model, whose name may bring a vendor's ways.
func (p provider) serving(model string) provider {
	p.model = model
	return p
}

func forEachProvider(t *testing.T, test func(t *testing.T, p provider)) {
	t.Parallel()
	for _, p := range everyProvider {
		t.Run(p.label, func(t *testing.T) {
			t.Parallel()
			test(t, p)
		})
	}
}

// rig is a model with its server. Its waits between attempts take no time.
type rig struct {
	t      testing.TB
	server *fakemodel.Server
	model  *Model
	waits  []time.Duration
}

func (p provider) start(t testing.TB, responses ...fakemodel.Response) *rig {
	return p.startWith(t, func(*Options) {}, responses...)
}

func (p provider) startWith(t testing.TB, change func(*Options), responses ...fakemodel.Response) *rig {
	t.Helper()
	r := &rig{t: t, server: fakemodel.New(fakemodel.Sequence(responses...))}
	t.Cleanup(func() {
		r.server.Close()
		if refusals := r.server.Refusals(); len(refusals) > 0 {
			t.Errorf("the server refused requests: %q", refusals)
		}
	})
	options := p.options(r.server.URL())
	options.StreamFirstResponse = true
	change(&options)
	made, err := New(p.model, options, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	r.model = made
	r.model.sleep = func(_ context.Context, wait time.Duration) error {
		r.waits = append(r.waits, wait)
		return nil
	}
	return r
}

// outcome is all that the agent would have seen of one Generate.
type outcome struct {
	*llms.ContentChoice
	err      error
	chunks   []string // since the last Discard
	ever     string   // all text, discarded or not
	ready    []llms.ToolCall
	requests []Request
	events   []string
}

var testTools = llms.WithTools([]llms.Tool{
	{Type: "function", Function: &llms.FunctionDefinition{Name: "get_weather", Description: "The weather in a place.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"location":{"type":"string"}},"required":["location"]}`)}},
	{Type: "function", Function: &llms.FunctionDefinition{Name: "run_code", Description: "Runs code.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"code":{"type":"string"}}}`)}},
})

var (
	paris = fakemodel.Call{Name: "get_weather", Arguments: `{"location":"Paris"}`}
	oslo  = fakemodel.Call{Name: "get_weather", Arguments: `{"location":"Oslo"}`}
	fine  = fakemodel.Response{Text: "All fine."}
)

func question() []llms.MessageContent {
	return []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeSystem, "Be brief."), said("Weather in Paris and Oslo?")}
}

func said(text string) llms.MessageContent { return llms.TextParts(llms.ChatMessageTypeHuman, text) }

func called(id, name, arguments string) llms.ToolCall {
	return llms.ToolCall{ID: id, Type: "function", FunctionCall: &llms.FunctionCall{Name: name, Arguments: arguments}}
}

func assistantSaid(parts ...llms.ContentPart) llms.MessageContent {
	return llms.MessageContent{Role: llms.ChatMessageTypeAI, Parts: parts}
}

func result(id, content string) llms.MessageContent {
	return llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{llms.ToolCallResponse{ToolCallID: id, Content: content}}}
}

// ask offers the test tools, unless an option says otherwise.
func (r *rig) ask(messages []llms.MessageContent, options ...llms.CallOption) *outcome {
	return r.watch(r.t.Context(), func(string) {}, messages, options...)
}

type testMeter struct {
	allow  func() error
	record func(Request)
}

func (m testMeter) Allow(context.Context, string) error { return m.allow() }
func (m testMeter) Record(request Request)              { m.record(request) }

// watch also reports each event as it happens.
func (r *rig) watch(ctx context.Context, notify func(event string), messages []llms.MessageContent, options ...llms.CallOption) *outcome {
	o := &outcome{}
	note := func(event string) {
		o.events = append(o.events, event)
		notify(event)
	}
	meter := testMeter{
		allow:  func() error { note("before"); return nil },
		record: func(request Request) { o.requests = append(o.requests, request); note("after") },
	}
	o.ContentChoice, o.err = r.model.Generate(ctx, meter, Hooks{
		Text:      func(chunk string) { o.chunks, o.ever = append(o.chunks, chunk), o.ever+chunk; note("text") },
		CallReady: func(call llms.ToolCall) { o.ready = append(o.ready, call); note("call") },
		Discard:   func() { o.chunks, o.ready = nil, nil; note("discard") },
	}, messages, append([]llms.CallOption{testTools}, options...)...)
	return o
}

// answer is ask for a call that must succeed.
func (r *rig) answer(messages []llms.MessageContent, options ...llms.CallOption) *outcome {
	r.t.Helper()
	return r.succeeded(r.ask(messages, options...))
}

func (r *rig) succeeded(o *outcome) *outcome {
	r.t.Helper()
	if o.err != nil {
		r.t.Fatalf("GenerateContent: %v", o.err)
	}
	equal(r.t, "streamed text", strings.Join(o.chunks, ""), o.Content)
	return o
}

func (r *rig) last() fakemodel.Request {
	requests := r.server.Requests()
	return requests[len(requests)-1]
}

// next continues a turn as the agent does, with the state stored and read back.
func (o *outcome) next(t testing.TB, messages []llms.MessageContent) []llms.MessageContent {
	t.Helper()
	reply := assistantSaid(llms.TextPart(o.Content))
	var results []llms.MessageContent
	for _, call := range o.ToolCalls {
		reply.Parts = append(reply.Parts, call)
		results = append(results, result(call.ID, "sunny for "+call.FunctionCall.Arguments))
	}
	if state := StateOf(o.ContentChoice); state != nil {
		var stored State
		if err := json.Unmarshal(encode(state), &stored); err != nil {
			t.Fatal(err)
		}
		reply.Parts = append(reply.Parts, stored)
	}
	return slices.Concat(messages, []llms.MessageContent{reply}, results)
}

// describe lists calls as "name arguments", joined by "; ".
func describe(calls []llms.ToolCall) string {
	var lines []string
	for _, call := range calls {
		lines = append(lines, call.FunctionCall.Name+" "+call.FunctionCall.Arguments)
	}
	return strings.Join(lines, "; ")
}

const bothCalls = `get_weather {"location":"Paris"}; get_weather {"location":"Oslo"}`

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func contains(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%s = %q, want %q in it", what, text, part)
	}
}
