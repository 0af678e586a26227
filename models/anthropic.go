package models

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
)

const anthropicVersion = "2026-10-21"

// Anthropic requires an output limit, and counts thinking against it.
const defaultAnthropicTokens = 16_000

// anthropicAPI speaks Anthropic's Messages API. The vendor's SDK would be a fifth of the program's build time.
type anthropicAPI struct {
	at        address
	workspace string
	transport *transport
}

type anthropicRequest struct {
	Model        string             `json:"model"`
	MaxTokens    int                `json:"max_tokens"`
	Stream       bool               `json:"stream"`
	System       []anthropicContent `json:"system,omitempty"`
	Messages     []anthropicMessage `json:"messages"`
	Tools        []anthropicTool    `json:"tools,omitempty"`
	ToolChoice   anthropicChoice    `json:"tool_choice,omitzero"`
	Temperature  *float64           `json:"temperature,omitempty"`
	CacheControl anthropicCache     `json:"cache_control"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

type anthropicMessage struct {
	Role    string            `json:"role"`
	Content []json.RawMessage `json:"content"`
}

// anthropicContent is a block of any type, each of which has only some of the fields.
type anthropicContent struct {
	Type         string             `json:"type"`
	Text         *string            `json:"text,omitempty"`
	Source       anthropicImage     `json:"source,omitzero"`
	ID           string             `json:"id,omitempty"`
	Name         string             `json:"name,omitempty"`
	Input        json.RawMessage    `json:"input,omitempty"`
	ToolUseID    string             `json:"tool_use_id,omitempty"`
	Content      []anthropicContent `json:"content,omitempty"`
	IsError      *bool              `json:"is_error,omitempty"`
	CacheControl anthropicCache     `json:"cache_control,omitzero"`
}

type anthropicImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type anthropicCache struct {
	Type string `json:"type"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type anthropicChoice struct {
	Type   string `json:"type"`
	Name   string `json:"name,omitempty"`
	Serial bool   `json:"disable_parallel_tool_use,omitempty"`
}

func (a *anthropicAPI) stream(ctx context.Context, p *prompt, r *reply) error {
	header := http.Header{"Anthropic-Version": {anthropicVersion}}
	if a.workspace != "" {
		header.Set("Anthropic-Workspace-Id", a.workspace)
	}
	body, err := a.transport.postWith(ctx, a.at.BaseURL+"/v1/messages", header, a.request(p))
	if err != nil {
		return err
	}
	defer body.Close()
	reader := anthropicReader{reply: r, byIndex: map[int64]*anthropicBlock{}}
	return readEvents(body, r, reader.event)
}

// request marks three places for the cache: the system text with the tools,
// which all threads share; the past exchanges, for the thread's next turn; and
// the end, for this turn's next round.
func (a *anthropicAPI) request(p *prompt) *anthropicRequest {
	cache := anthropicCache{"ephemeral"}
	request := &anthropicRequest{
		Model: a.at.model, MaxTokens: cmp.Or(p.maxTokens, defaultAnthropicTokens), Stream: true,
		CacheControl: cache, ToolChoice: anthropicChoiceOf(p), Temperature: p.temperature,
	}
	if p.system != "" {
		request.System = []anthropicContent{{Type: "text", Text: &p.system, CacheControl: cache}}
	}
	lastAnswer := -1
	for i, m := range p.messages {
		if m.role != human && len(m.calls) == 0 {
			lastAnswer = i
		}
	}
	for i, m := range p.messages {
		sent := anthropicMessage{"assistant", anthropicBlocks(m)}
		if m.role == human {
			sent.Role = "user"
		} else if i == lastAnswer && len(m.items()) == 0 {
			sent.Content[0] = encode(anthropicContent{Type: "text", Text: &m.text, CacheControl: cache})
		}
		request.Messages = append(request.Messages, sent)
		var results []json.RawMessage
		for _, call := range m.calls {
			text := []anthropicContent{{Type: "text", Text: &call.result}}
			results = append(results, encode(anthropicContent{Type: "tool_result", ToolUseID: call.id, Content: text, IsError: new(false)}))
		}
		if results != nil {
			request.Messages = append(request.Messages, anthropicMessage{"user", results})
		}
	}
	for _, offered := range p.tools {
		request.Tools = append(request.Tools, anthropicTool{offered.Name, offered.Description, offered.Parameters})
	}
	if request.OutputConfig.Effort = p.effort; belowLow(p.effort) {
		request.OutputConfig.Effort = "low"
	}
	return request
}

func anthropicChoiceOf(p *prompt) anthropicChoice {
	switch p.choice {
	case "":
		if p.serial && len(p.tools) > 0 {
			return anthropicChoice{Type: "auto", Serial: true}
		}
		return anthropicChoice{}
	case choiceNone:
		return anthropicChoice{Type: "none"}
	case choiceRequired:
		return anthropicChoice{Type: "any", Serial: p.serial}
	}
	return anthropicChoice{Type: "tool", Name: p.choice, Serial: p.serial}
}

func anthropicBlocks(m message) (blocks []json.RawMessage) {
	if items := m.items(); len(items) > 0 {
		return items
	}
	for _, image := range m.images {
		blocks = append(blocks, encode(anthropicContent{Type: "image", Source: anthropicImage{"base64", image.MIMEType, image.Data}}))
	}
	if m.text != "" {
		blocks = append(blocks, encode(anthropicContent{Type: "text", Text: &m.text}))
	}
	for _, call := range m.calls {
		blocks = append(blocks, anthropicToolUse(call.id, call.name, call.arguments))
	}
	return blocks
}

func anthropicToolUse(id, name, arguments string) json.RawMessage {
	return encode(anthropicContent{Type: "tool_use", ID: id, Name: name, Input: json.RawMessage(arguments)})
}
