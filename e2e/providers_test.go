package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/tinyllama"
)

func (w *world) useClaude(key string) {
	w.env = append(w.env, "BOT_MODEL=anthropic/claude-fake", "ANTHROPIC_API_KEY="+key, "ANTHROPIC_BASE_URL="+w.model.URL())
}

// offerOverMCP connects a server named shop, whose tools have these schemas and repeat their arguments.
func (w *world) offerOverMCP(schemas map[string]string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	for name, schema := range schemas {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "got " + string(request.Params.Arguments)}}}, nil
			})
	}
	shop := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	w.Cleanup(shop.Close)
	w.configure("mcp: [{name: shop, url: %q, trust_hints: true}]", shop.URL)
}

// awkwardSchemas are valid, and each is refused by some provider as it stands.
var awkwardSchemas = map[string]string{
	"find":  `{"type":"object","properties":{"sku":{"type":"string"},"ean":{"type":"string"}},"anyOf":[{"required":["sku"]},{"required":["ean"]}]}`,
	"tag":   `{"type":"object","properties":{"tags":{"type":"array"}}}`,
	"store": `{"type":"object","properties":{"value":{}}}`,
	"match": `{"type":"object","properties":{"a":{"type":"string","pattern":"[a-z]+"}}}`,
	"place": `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"at":{"type":"array","items":[{"type":"number"},{}]}}}`,
}

func TestAnAnthropicKeyWithNoWorkspace(t *testing.T) {
	w := newWorld(t)
	w.useClaude(fakemodel.OrganisationKey)
	w.wantIn(w.try("", "doctor").stdout, "FAIL  model", "ANTHROPIC_WORKSPACE_ID")
	w.env = append(w.env, "ANTHROPIC_WORKSPACE_ID="+fakemodel.Workspace)
	w.wantIn(w.run("ask", "Hello"), "Re: Hello")
}

func TestAwkwardSchemasAreOfferedAndStillEnforced(t *testing.T) {
	w := newWorld(t)
	w.offerOverMCP(awkwardSchemas)
	answer := w.run("ask", "Shop\n"+`call shop_find {"ean":"7"}`+"\ncall shop_find {}\n"+`call shop_tag {"tags":[1,"a"]}`+"\n"+`call shop_store {"value":[true]}`)
	w.wantIn(answer, `got {"ean":"7"}`, "invalid arguments", `got {"tags":[1,"a"]}`, `got {"value":[true]}`)
}

func TestARefusedToolIsLeftOutAndReported(t *testing.T) {
	w := newWorld(t)
	w.useClaude("sk-ant-test-key")
	w.offerOverMCP(map[string]string{"find": awkwardSchemas["find"], "list": `{"type":"object","properties":{"page[size]":{"type":"integer"}}}`})

	turn := w.try("", "ask", "Shop\n"+`call shop_find {"sku":"7"}`)
	w.wantIn(turn.stdout, `got {"sku":"7"}`)
	w.wantIn(turn.stderr, "leaving out a tool", "tool=shop_list", "Property keys should match")

	w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Calls: []fakemodel.Call{{Name: "get_weather", Arguments: `{"location":"Oslo"}`}}}))
	report := w.try("", "doctor").stdout
	w.wantIn(report, "ok    model", "FAIL  tool shop_list: left out for anthropic/claude-fake", "Property keys should match")
	w.wantNotIn(report, "shop_find")
	requests := w.model.Requests()
	w.wantIn(strings.Join(requests[len(requests)-1].Tools, " "), "run_code", "shop_find", "web_search")
}

func TestRealServersTakeAwkwardSchemas(t *testing.T) {
	for name, start := range map[string]func(*testing.T) []string{
		"llama.cpp": func(t *testing.T) []string { return []string{"OPENAI_BASE_URL=" + tinyllama.Start(t) + "/v1"} },
		"Ollama": func(t *testing.T) []string {
			return []string{"BOT_MODEL=" + tinyllama.OllamaModel, "OLLAMA_HOST=" + tinyllama.StartOllama(t)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.env = append(w.env, start(t)...)
			w.offerOverMCP(awkwardSchemas)
			turn := w.try("", "ask", "What is the weather in Paris and in Oslo?")
			w.wantIn(turn.stdout+turn.stderr, tinyllama.Answer)
			w.wantNotIn(turn.stderr, "leaving out")
		})
	}
}

func TestTurnsGoOnAfterAnImageThatTheServerCannotRead(t *testing.T) {
	w := newWorld(t)
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		if slices.ContainsFunc(request.Messages, func(m fakemodel.Message) bool { return len(m.Images) > 0 }) {
			return fakemodel.Response{Status: http.StatusBadRequest, ErrorMessage: "Failed to load image or audio file"}
		}
		return obliging(request)
	})
	var picture bytes.Buffer
	w.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	refused := w.try("", "ask", "--thread", "photo", "--file", w.writeFile("photo.png", picture.String()), "Look")
	w.wantIn(refused.stdout+refused.stderr, "could not take that image")
	w.wantIn(w.run("ask", "--thread", "photo", "Never mind"), "Re: Never mind")
	w.wantIn(w.lastPrompt(), "cannot be shown to you")
}

func TestOllamaCutsNothingSilently(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "BOT_MODEL=ollama/qwen3", "OLLAMA_HOST="+w.model.URL())
	long := "Note\nThe word is kiwi. " + strings.Repeat("And so on. ", 2000) // more than Ollama's own window holds
	w.run("ask", "--thread", "long", long)
	w.run("ask", "--thread", "long", "Which word?")
	w.wantIn(w.lastPrompt(), "kiwi")

	w.env = append(w.env, "OLLAMA_CONTEXT_LENGTH=4096")
	w.wantIn(w.run("ask", "--thread", "long", "Which word now?"), "Not everything fit")
	w.wantIn(w.lastPrompt(), "Earlier messages are left out")
	refused := w.try("", "ask", long)
	w.wantIn(refused.stdout+refused.stderr, "too long", "OLLAMA_CONTEXT_LENGTH")
}

func TestUntaggedReasoningIsNotInTheFirstDraft(t *testing.T) {
	onBoth(t, func(w *world) {
		rest := w.newBarrier()
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{
			Chunks: []string{"A private ", "thought.\n</think>\n", "Public words ", "follow."}, Hold: rest.held, HoldAt: 3,
		}))
		w.serve("BOT_STREAM_FIRST_RESPONSE=false")
		thread := w.mention(w.ana, w.channel, "Think").Thread()
		w.wantNotIn(w.waitFor(thread, saying("Public")).Text, "private")
		rest.release()
		w.wantReplies(w.answer(thread, 1).Place, "Public words follow.")
		// Reasoning that had been shown would have been withdrawn, and the model asked again.
		if requests := len(w.model.Requests()); requests != 1 {
			w.Errorf("the model was asked %d times", requests)
		}
	})
}
