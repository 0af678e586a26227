package models

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/testkit/fakemodel"
)

// offering gives every tool one string argument.
func offering(argument string, names ...string) llms.CallOption {
	var tools []llms.Tool
	for _, name := range names {
		schema := json.RawMessage(`{"type":"object","properties":{` + quote(argument) + `:{"type":"string"}}}`)
		tools = append(tools, llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: name, Parameters: schema}})
	}
	return llms.WithTools(tools)
}

func refusedNames(m *Model) string {
	var names []string
	for _, tool := range m.RefusedTools() {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestRefusedToolsAreLeftOut(t *testing.T) {
	for vendor, c := range map[string]struct {
		provider provider
		status   int
		words    string
	}{
		"OpenAI":    {openAI, 400, "Invalid schema for function 'bad_image': In context=('properties', 'temperature'), the pattern is not a regex."},
		"Anthropic": {claude, 400, "tools.1.custom.input_schema: JSON schema is invalid."},
		"Gemini":    {gemini, 400, "Invalid JSON payload received. Unknown name at 'tools[0].function_declarations[1].parameters'."},
		"llama.cpp": {compatible, 500, "JSON schema conversion failed: Pattern must start with '^' and end with '$'"},
		"Ollama":    {ollama, 400, "json: cannot unmarshal number into Go struct field .tools.function.parameters.properties"},
	} {
		t.Run(vendor, func(t *testing.T) {
			r := c.provider.startWith(t, func(o *Options) { o.Settings.Temperature = new(0.5) }, fine)
			r.server.SetScript(func(request fakemodel.Request) fakemodel.Response {
				if request.Offers("bad_image") || request.Offers("bad_too") {
					return fakemodel.Response{Status: c.status, ErrorMessage: c.words}
				}
				return fine
			})
			tools := offering("x", "a", "bad_image", "b", "c", "bad_too")
			var turns sync.WaitGroup
			for range 4 {
				turns.Go(func() { equal(t, "all that is shown", r.ask(question(), tools).ever, fine.Text) })
			}
			turns.Wait()
			equal(t, "left out", refusedNames(r.model), "bad_image bad_too")
			equal(t, "reason", r.model.RefusedTools()[0].Reason, c.words)

			equal(t, "requests of a later turn", len(r.answer(question(), tools).requests), 1)
			equal(t, "its tools", strings.Join(r.last().Tools, " "), "a b c")
			contains(t, "its settings", string(r.last().Raw), `"temperature":0.5`)
		})
	}
}

func TestACorrectedToolComesBack(t *testing.T) {
	r := claude.start(t, fine)
	r.answer(question(), offering("filter[name]", "find"))
	equal(t, "tools", len(r.last().Tools), 0)
	r.answer(question(), offering("name", "find"))
	equal(t, "tools, once corrected", len(r.last().Tools), 1)
}

func TestNoToolIsLeftOutOnSuspicion(t *testing.T) {
	blamed := fakemodel.Response{Status: 400, ErrorMessage: "Invalid schema"}
	for want, trial := range map[string]fakemodel.Response{"description of my tools": fine, "overloaded": {Status: 503}} {
		r := compatible.start(t, blamed, trial)
		o := r.ask(question())
		contains(t, "explanation", Explain(o.err), want)
		equal(t, "left out", refusedNames(r.model), "")
		equal(t, "metered requests", len(o.requests), len(r.server.Requests()))
	}
}
