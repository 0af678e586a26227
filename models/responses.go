package models

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// The Responses API refuses a lower output limit.
const minResponsesTokens = 16

// responsesAPI speaks OpenAI's Responses API.
type responsesAPI struct {
	at        address
	transport *transport
}

type responsesRequest struct {
	Model             string            `json:"model"`
	Stream            bool              `json:"stream"`
	Instructions      string            `json:"instructions,omitempty"`
	Input             []json.RawMessage `json:"input"`
	Tools             []responsesTool   `json:"tools,omitempty"`
	ToolChoice        json.RawMessage   `json:"tool_choice,omitempty"`
	ParallelToolCalls *bool             `json:"parallel_tool_calls,omitempty"`
	Temperature       *float64          `json:"temperature,omitempty"`
	MaxOutputTokens   int               `json:"max_output_tokens,omitempty"`
	Include           []string          `json:"include,omitempty"`
	PromptCacheKey    string            `json:"prompt_cache_key"`
	// Store is sent as false, since by default OpenAI keeps the conversation.
	Store     bool `json:"store"`
	Reasoning struct {
		Effort string `json:"effort"`
	} `json:"reasoning,omitzero"`
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	// Strict is sent as false, since strict mode would make every optional argument required.
	Strict bool `json:"strict"`
}

// responsesItem is a message, a call or a result, each of which has only some of the fields.
type responsesItem struct {
	Type      string          `json:"type,omitempty"`
	Role      string          `json:"role,omitempty"`
	Content   json.RawMessage `json:"content,omitempty"`
	CallID    string          `json:"call_id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Arguments string          `json:"arguments,omitempty"`
	Output    *string         `json:"output,omitempty"`
}

type responsesPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

func (a *responsesAPI) stream(ctx context.Context, p *prompt, r *reply) error {
	body, err := a.transport.post(ctx, a.at.BaseURL+"/responses", a.request(p))
	if err != nil {
		return err
	}
	defer body.Close()
	reader := responsesReader{reply: r, calls: map[string]*call{}}
	return readEvents(body, r, reader.event)
}

func (a *responsesAPI) request(p *prompt) *responsesRequest {
	// Requests with the same key go to the same cache: here, those of one thread.
	thread := sha256.Sum256([]byte(p.system + p.messages[0].text))
	request := &responsesRequest{
		Model: a.at.model, Stream: true, Instructions: p.system, Temperature: p.temperature, PromptCacheKey: hex.EncodeToString(thread[:16]),
	}
	request.Reasoning.Effort = p.effort
	for _, m := range p.messages {
		request.Input = append(request.Input, responsesItems(m)...)
		for _, call := range m.calls {
			request.Input = append(request.Input, encode(responsesItem{Type: "function_call_output", CallID: call.id, Output: &call.result}))
		}
	}
	if !p.quirks.has(noEncryptedReasoning) {
		request.Include = []string{"reasoning.encrypted_content"}
	}
	if p.maxTokens > 0 {
		request.MaxOutputTokens = max(p.maxTokens, minResponsesTokens)
	}
	for _, offered := range p.tools {
		request.Tools = append(request.Tools, responsesTool{Type: "function", Name: offered.Name, Description: offered.Description, Parameters: offered.Parameters})
	}
	switch p.choice {
	case "":
	case choiceNone, choiceRequired:
		request.ToolChoice = encode(p.choice)
	default:
		request.ToolChoice = encode(responsesItem{Type: "function", Name: p.choice})
	}
	if p.serial && len(p.tools) > 0 {
		request.ParallelToolCalls = new(false)
	}
	return request
}

func responsesItems(m message) (items []json.RawMessage) {
	if kept := m.items(); len(kept) > 0 {
		return kept
	}
	if m.role == human {
		var content []responsesPart
		if m.text != "" {
			content = append(content, responsesPart{Type: "input_text", Text: m.text})
		}
		for _, image := range m.images {
			content = append(content, responsesPart{Type: "input_image", ImageURL: image.String(), Detail: "auto"})
		}
		return append(items, encode(responsesItem{Role: "user", Content: encode(content)}))
	}
	if m.text != "" {
		items = append(items, encode(responsesItem{Type: "message", Role: "assistant", Content: encode(m.text)})) // llama.cpp needs the type
	}
	for _, call := range m.calls {
		items = append(items, encode(responsesItem{Type: "function_call", CallID: call.id, Name: call.name, Arguments: call.arguments}))
	}
	return items
}

type responsesReader struct {
	reply *reply
	// calls are found by item ID, since llama.cpp sends no output index.
	calls  map[string]*call
	latest *call
	items  []json.RawMessage
	// opaque: the items hold more than the text and calls can say.
	opaque  bool
	refused bool
	// spoke: a message has begun, so that another starts a new paragraph.
	spoke bool
}

func (s *responsesReader) event(event gjson.Result) {
	r := s.reply
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta":
		r.text(event.Get("delta").Str)
	case "response.refusal.delta":
		s.refused = true
		r.text(event.Get("delta").Str)
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		r.reasoning(event.Get("delta").Str)
	case "response.output_item.added":
		s.itemAdded(event.Get("item"))
	case "response.function_call_arguments.delta":
		if c := cmp.Or(s.calls[event.Get("item_id").Str], s.latest); c != nil {
			r.addArguments(c, event.Get("delta").Str)
		}
	case "response.output_item.done":
		s.itemDone(event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		s.end(kind, event.Get("response"))
	}
}

func (s *responsesReader) itemAdded(item gjson.Result) {
	switch item.Get("type").Str {
	case "function_call":
		s.callOf(item)
	case "message":
		if s.spoke {
			s.reply.text("\n\n")
		}
		s.spoke = true
	}
}

func (s *responsesReader) callOf(item gjson.Result) *call {
	id, callID := item.Get("id").Str, item.Get("call_id").Str
	c := cmp.Or(s.calls[id], s.calls["call "+callID])
	if c == nil {
		c = s.reply.beginCall(callID, item.Get("name").Str)
		s.latest = c
		if id != "" {
			s.calls[id] = c
		} else {
			s.calls["call "+callID] = c
		}
	}
	return c
}

func (s *responsesReader) itemDone(item gjson.Result) {
	raw := json.RawMessage(item.Raw)
	switch item.Get("type").Str {
	case "function_call":
		c := s.callOf(item)
		if c.arguments.Len() == 0 {
			s.reply.addArguments(c, item.Get("arguments").Str)
		}
		raw = withStrings(item.Raw, "arguments", objectOf(c.arguments.String()), "")
	case "reasoning":
		// With nothing stored, an item that lacks its content would be refused.
		if encrypted := item.Get("encrypted_content").Str; encrypted == "" && item.Get("content.#").Int() == 0 || !s.reply.accept(len(encrypted)) {
			return
		}
		s.opaque = true
	case "message":
		s.opaque = s.opaque || item.Get("phase").Str != ""
	}
	s.items = append(s.items, raw)
}

func (s *responsesReader) end(event string, response gjson.Result) {
	r, usage := s.reply, response.Get("usage")
	r.usage = Usage{
		Input:      int(usage.Get("input_tokens").Int()),
		Cached:     int(usage.Get("input_tokens_details.cached_tokens").Int()),
		CacheWrite: int(usage.Get("input_tokens_details.cache_write_tokens").Int()),
		Output:     int(usage.Get("output_tokens").Int()),
	}
	switch {
	case event == "response.failed":
		r.err = classify(0, response.Get("error").Raw)
	case s.refused || response.Get("incomplete_details.reason").Str == "content_filter":
		r.stop = StopRefusal
	case event == "response.incomplete" || response.Get("status").Str == "incomplete":
		r.stop = StopLength
	default:
		r.stop = StopEnd
	}
	if s.opaque {
		r.keepItems(s.items)
	}
}
