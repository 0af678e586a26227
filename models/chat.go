package models

import (
	"context"
	"encoding/json"
)

// chat speaks Chat Completions. It does not use langchaingo's client, which mixes
// up streamed calls, misses errors, always sends a temperature, cannot echo
// signatures, and spends milliseconds encoding a long history three times.
type chat struct {
	at        address
	transport *transport
}

type chatRequest struct {
	Model         string        `json:"model"`
	Messages      []chatMessage `json:"messages"`
	Tools         []chatTool    `json:"tools,omitempty"`
	Stream        bool          `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	Temperature         *float64        `json:"temperature,omitempty"`
	ReasoningEffort     string          `json:"reasoning_effort,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	ToolChoice          json.RawMessage `json:"tool_choice,omitempty"`
	ParallelToolCalls   *bool           `json:"parallel_tool_calls,omitempty"`
	CacheControl        json.RawMessage `json:"cache_control,omitempty"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function tool   `json:"function"`
}

type chatMessage struct {
	Role string `json:"role"`
	// Content is a string or, with images, a []chatPart.
	Content    any               `json:"content"`
	ToolCalls  []chatPastCall    `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
	Reasoning  *string           `json:"reasoning_content,omitempty"`
	Details    []json.RawMessage `json:"reasoning_details,omitempty"`
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

type chatPastCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content,omitempty"`
}

// chatState is what Gemini, OpenRouter and some reasoning models want back.
type chatState struct {
	Reasoning string            `json:"reasoning_content,omitempty"`
	Details   []json.RawMessage `json:"reasoning_details,omitempty"`
	// Extras holds each call's "extra_content", by the call's position.
	Extras map[int]json.RawMessage `json:"extra_content,omitempty"`
}

// Google documents this signature for calls that its models did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (c *chat) stream(ctx context.Context, p *prompt, r *reply) error {
	body, err := c.transport.post(ctx, c.at.BaseURL+"/chat/completions", c.request(p))
	if err != nil {
		return err
	}
	defer body.Close()
	return readChat(body, r, p.maxTokens)
}

func (c *chat) request(p *prompt) *chatRequest {
	request := &chatRequest{Model: c.at.model, Messages: c.messages(p), Stream: true, Temperature: p.temperature, ReasoningEffort: p.effort}
	request.StreamOptions.IncludeUsage = !p.quirks.has(noStreamOptions)
	for _, tool := range p.tools {
		request.Tools = append(request.Tools, chatTool{Type: "function", Function: tool})
	}
	if c.at.legacyLimit {
		request.MaxTokens = p.maxTokens
	} else {
		request.MaxCompletionTokens = p.maxTokens
	}
	switch p.choice {
	case "":
	case choiceNone, choiceRequired:
		request.ToolChoice = encode(p.choice)
	default:
		request.ToolChoice = json.RawMessage(`{"type":"function","function":{"name":` + quote(p.choice) + `}}`)
	}
	if p.serial && len(p.tools) > 0 {
		request.ParallelToolCalls = new(false)
	}
	if c.at.cachesOnRequest {
		request.CacheControl = json.RawMessage(`{"type":"ephemeral"}`)
	}
	return request
}

func (c *chat) messages(p *prompt) []chatMessage {
	messages := make([]chatMessage, 0, 2*len(p.messages))
	if p.system != "" {
		messages = append(messages, chatMessage{Role: "system", Content: p.system})
	}
	for _, m := range p.messages {
		if m.role == human {
			messages = append(messages, chatMessage{Role: "user", Content: chatContent(m)})
			continue
		}
		said := c.assistantMessage(m)
		if said.Reasoning == nil && p.quirks.has(needsReasoningField) {
			said.Reasoning = new("")
		}
		messages = append(messages, said)
		for _, call := range m.calls {
			messages = append(messages, chatMessage{Role: "tool", ToolCallID: call.id, Content: call.result})
		}
	}
	return messages
}

func chatContent(m message) any {
	if len(m.images) == 0 {
		return m.text
	}
	var parts []chatPart
	if m.text != "" {
		parts = append(parts, chatPart{Type: "text", Text: m.text})
	}
	for _, image := range m.images {
		part := chatPart{Type: "image_url"}
		part.Image.URL = image.String()
		parts = append(parts, part)
	}
	return parts
}

func (c *chat) assistantMessage(m message) chatMessage {
	said := chatMessage{Role: "assistant", Content: m.text}
	if len(m.calls) == 0 {
		return said
	}
	state := c.stateOf(m)
	said.Details = state.Details
	if state.Reasoning != "" {
		said.Reasoning = &state.Reasoning
	}
	said.ToolCalls = make([]chatPastCall, len(m.calls))
	for i, call := range m.calls {
		said.ToolCalls[i] = chatPastCall{ID: call.id, Type: "function", Extra: state.Extras[i]}
		said.ToolCalls[i].Function.Name, said.ToolCalls[i].Function.Arguments = call.name, call.arguments
	}
	return said
}

func (c *chat) stateOf(m message) chatState {
	state := m.chatState()
	if c.at.signsCalls && len(state.Extras) == 0 {
		state.Extras = map[int]json.RawMessage{0: json.RawMessage(foreignSignature)}
	}
	return state
}

func (m message) chatState() (state chatState) {
	if m.state != nil && json.Unmarshal(m.state, &state) != nil {
		return chatState{} // from another wire format, before a change of settings
	}
	return state
}
