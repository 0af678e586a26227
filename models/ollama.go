package models

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// DefaultOllamaContext holds the default history, the tools and a few long results.
// Ollama's own default, on most machines, is 4,096 tokens.
const DefaultOllamaContext = 32_768

// ollamaAPI speaks Ollama's own format. Over its Chat Completions the context
// window cannot be set, and a prompt that exceeds it is cut without a word.
type ollamaAPI struct {
	at        address
	window    int
	transport *transport
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Tools    []chatTool      `json:"tools,omitempty"`
	Think    json.RawMessage `json:"think,omitempty"`
	Options  ollamaOptions   `json:"options"`
	// Unless these are false, Ollama drops the start of a prompt that does not
	// fit: before the answer (Truncate), or during it (Shift).
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
}

type ollamaOptions struct {
	Window      int      `json:"num_ctx"`
	MaxTokens   int      `json:"num_predict,omitempty"`
	Temperature *float64 `json:"temperature,omitempty"`
}

type ollamaMessage struct {
	Role       string       `json:"role"`
	Content    string       `json:"content"`
	Thinking   string       `json:"thinking,omitempty"`
	Images     [][]byte     `json:"images,omitempty"`
	ToolCalls  []ollamaCall `json:"tool_calls,omitempty"`
	ToolName   string       `json:"tool_name,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string         `json:"id"`
	Function ollamaFunction `json:"function"`
}

type ollamaFunction struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// ollamaChunk is one line of a response.
type ollamaChunk struct {
	Message      ollamaMessage   `json:"message"`
	Done         bool            `json:"done"`
	DoneReason   string          `json:"done_reason"`
	InputTokens  int             `json:"prompt_eval_count"`
	OutputTokens int             `json:"eval_count"`
	Error        json.RawMessage `json:"error"`
}

func (o *ollamaAPI) stream(ctx context.Context, p *prompt, r *reply) error {
	body, err := o.transport.post(ctx, trimPath(o.at.BaseURL, "/v1")+"/api/chat", o.request(p))
	if err == nil {
		defer body.Close()
		err = readOllama(body, r)
	}
	if failed, ok := errors.AsType[*failure](err); ok && failed.kind == overflow {
		failed.kind = smallWindow
	}
	return err
}

func (o *ollamaAPI) request(p *prompt) *ollamaRequest {
	request := &ollamaRequest{
		Model: o.at.model, Messages: ollamaMessages(p), Think: ollamaThink(p.effort),
		Options: ollamaOptions{Window: o.window, MaxTokens: p.maxTokens, Temperature: p.temperature},
	}
	for _, tool := range p.tools {
		request.Tools = append(request.Tools, chatTool{Type: "function", Function: tool})
	}
	return request
}

// ollamaThink returns the nearest level that Ollama knows.
func ollamaThink(effort string) json.RawMessage {
	switch effort {
	case "":
		return nil
	case "none":
		return encode(false)
	case "minimal":
		return encode("low")
	case "xhigh":
		return encode("high")
	}
	return encode(effort)
}

func ollamaMessages(p *prompt) []ollamaMessage {
	var messages []ollamaMessage
	if p.system != "" {
		messages = append(messages, ollamaMessage{Role: "system", Content: p.system})
	}
	for _, m := range p.messages {
		said := ollamaMessage{Role: "user", Content: m.text, Thinking: m.chatState().Reasoning}
		if m.role == assistant {
			said.Role = "assistant"
		}
		for _, image := range m.images {
			said.Images = append(said.Images, image.Data)
		}
		var results []ollamaMessage
		for _, call := range m.calls {
			said.ToolCalls = append(said.ToolCalls, ollamaCall{call.id, ollamaFunction{call.name, json.RawMessage(call.arguments)}})
			results = append(results, ollamaMessage{Role: "tool", Content: call.result, ToolName: call.name, ToolCallID: call.id})
		}
		messages = append(append(messages, said), results...)
	}
	return messages
}

func readOllama(body io.Reader, r *reply) error {
	var thinking strings.Builder
	lines := scanLines(body)
	for r.err == nil && r.stop == "" && lines.Scan() {
		var chunk ollamaChunk
		if json.Unmarshal(lines.Bytes(), &chunk) != nil {
			// A read error hands over the line that it interrupted.
			return cmp.Or(lines.Err(), errors.New("a chunk is not JSON"))
		}
		if chunk.Error != nil {
			return classify(0, lines.Text())
		}
		thinking.WriteString(chunk.Message.Thinking)
		r.reasoning(chunk.Message.Thinking)
		r.text(chunk.Message.Content)
		for _, call := range chunk.Message.ToolCalls {
			r.addArguments(r.beginCall(call.ID, call.Function.Name), string(call.Function.Arguments))
		}
		if chunk.Done {
			r.stop, r.usage = StopEnd, Usage{Input: chunk.InputTokens, Output: chunk.OutputTokens}
		}
		if chunk.DoneReason == "length" {
			r.stop = StopLength
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		r.fail(tooLarge, "a chunk passed its size limit")
	}
	if thinking.Len() > 0 {
		r.state = encode(chatState{Reasoning: thinking.String()})
	}
	return cmp.Or(r.err, lines.Err())
}
