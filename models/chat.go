package models

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"
	"github.com/tmc/langchaingo/llms/openai"
)

// chat speaks Chat Completions. Langchaingo's client writes the request, and Do
// mends it on its way out. Do also reads the stream, in which that client would
// mix up calls and miss errors, so each chunk is parsed just once.
type chat struct {
	at        address
	client    *openai.LLM
	transport *transport
}

// exchange carries one request's state through langchaingo's client to Do.
type exchange struct {
	prompt *prompt
	reply  *reply
}

type exchangeKey struct{}

// chatState is what Gemini, OpenRouter and some reasoning models want back.
type chatState struct {
	Reasoning string            `json:"reasoning_content,omitempty"`
	Details   []json.RawMessage `json:"reasoning_details,omitempty"`
	// Extras holds each call's "extra_content", by the call's position.
	Extras map[int]json.RawMessage `json:"extra_content,omitempty"`
}

// Google documents this signature for calls that its models did not make.
const foreignSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func newChat(at address, transport *transport) (*chat, error) {
	c := &chat{at: at, transport: transport}
	var err error
	// Every option is given, because the client would take the rest from the
	// environment. It insists on a key, which the transport then removes.
	c.client, err = openai.New(openai.WithModel(at.model), openai.WithBaseURL(at.BaseURL),
		openai.WithToken(cmp.Or(at.Key, "none")), openai.WithOrganization(""), openai.WithHTTPClient(c))
	return c, err
}

func (c *chat) stream(ctx context.Context, p *prompt, r *reply) error {
	tools := make([]llms.Tool, len(p.tools))
	for i, tool := range p.tools {
		tools[i] = llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters}}
	}
	ctx = context.WithValue(ctx, exchangeKey{}, exchange{p, r})
	_, err := c.client.GenerateContent(ctx, chatMessages(p), llms.WithTools(tools))
	return cmp.Or(r.err, err)
}

func chatMessages(p *prompt) []llms.MessageContent {
	contents := make([]llms.MessageContent, 0, 2*len(p.messages))
	if p.system != "" {
		contents = append(contents, llms.TextParts(llms.ChatMessageTypeSystem, p.system))
	}
	for _, m := range p.messages {
		content := llms.MessageContent{Role: llms.ChatMessageTypeHuman}
		if m.role == assistant {
			content.Role = llms.ChatMessageTypeAI
		}
		if m.text != "" {
			content.Parts = append(content.Parts, llms.TextPart(m.text))
		}
		for _, image := range m.images {
			content.Parts = append(content.Parts, llms.ImageURLPart(image.String()))
		}
		for _, call := range m.calls {
			content.Parts = append(content.Parts, llms.ToolCall{ID: call.id, Type: "function", FunctionCall: &llms.FunctionCall{Name: call.name, Arguments: call.arguments}})
		}
		contents = append(contents, content)
		for _, call := range m.calls {
			result := llms.ToolCallResponse{ToolCallID: call.id, Content: call.result}
			contents = append(contents, llms.MessageContent{Role: llms.ChatMessageTypeTool, Parts: []llms.ContentPart{result}})
		}
	}
	return contents
}

// Do sends the mended request and feeds the reply. What it hands back to
// langchaingo is an empty answer, which nobody reads.
func (c *chat) Do(request *http.Request) (*http.Response, error) {
	current := request.Context().Value(exchangeKey{}).(exchange)
	fields := c.fields(current.prompt)
	body := make([]byte, request.ContentLength, int(request.ContentLength)+len(fields))
	if _, err := io.ReadFull(request.Body, body); err != nil {
		return nil, err
	}
	if c.at.signsCalls || current.prompt.hasState() {
		body = c.restoreState(body, current.prompt.messages)
	}
	// The client always ends with a temperature, wanted or not.
	body = bytes.TrimSuffix(body[:len(body)-1], []byte(`,"temperature":0`))
	body = append(body, fields...)
	request.ContentLength = int64(len(body))
	request.Body = io.NopCloser(bytes.NewReader(body))
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }

	response, err := c.transport.Do(request)
	if err == nil {
		defer response.Body.Close()
		err = readChat(response.Body, current.reply)
	}
	if err != nil {
		current.reply.err = err // langchaingo would replace some errors with its own
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"choices":[{}]}`))}, nil
}

// fields returns the end of the request: what langchaingo's client cannot say.
func (c *chat) fields(p *prompt) []byte {
	fields := []byte(`,"stream":true,"stream_options":{"include_usage":true}`)
	if p.temperature != nil {
		fields = fmt.Appendf(fields, `,"temperature":%g`, *p.temperature)
	}
	if p.effort != "" {
		fields = fmt.Appendf(fields, `,"reasoning_effort":%q`, p.effort)
	}
	if p.maxTokens > 0 {
		name := "max_completion_tokens"
		if c.at.legacyLimit {
			name = "max_tokens"
		}
		fields = fmt.Appendf(fields, `,%q:%d`, name, p.maxTokens)
	}
	switch p.choice {
	case "":
	case choiceNone, choiceRequired:
		fields = fmt.Appendf(fields, `,"tool_choice":%q`, p.choice)
	default:
		fields = fmt.Appendf(fields, `,"tool_choice":{"type":"function","function":{"name":%s}}`, quote(p.choice))
	}
	if p.serial && len(p.tools) > 0 {
		fields = append(fields, `,"parallel_tool_calls":false`...)
	}
	if c.at.cachesOnRequest {
		fields = append(fields, `,"cache_control":{"type":"ephemeral"}`...)
	}
	return append(fields, '}')
}

// restoreState adds signatures and reasoning to the messages that made calls, in
// one pass over the encoded request.
func (c *chat) restoreState(body []byte, messages []message) []byte {
	var states []chatState
	for _, m := range messages {
		if len(m.calls) > 0 {
			states = append(states, c.stateOf(m))
		}
	}
	mended := make([]byte, 0, len(body)+len(body)/4)
	copied := 0
	// addField puts a field before the closing brace of an object in the body.
	addField := func(object gjson.Result, name string, value json.RawMessage) {
		brace := object.Index + len(object.Raw) - 1
		mended = fmt.Appendf(append(mended, body[copied:brace]...), ",%q:%s", name, value)
		copied = brace
	}
	for _, encoded := range gjson.GetBytes(body, "messages").ForEach {
		calls := encoded.Get("tool_calls")
		if !calls.Exists() {
			continue
		}
		state := states[0]
		states = states[1:]
		for position, call := range calls.ForEach {
			if extra := state.Extras[int(position.Num)]; extra != nil {
				addField(call, "extra_content", extra)
			}
		}
		if state.Reasoning != "" {
			addField(encoded, "reasoning_content", encode(state.Reasoning))
		}
		if state.Details != nil {
			addField(encoded, "reasoning_details", encode(state.Details))
		}
	}
	return append(mended, body[copied:]...)
}

func (c *chat) stateOf(m message) chatState {
	var state chatState
	if m.state != nil && json.Unmarshal(m.state, &state) != nil {
		state = chatState{} // from another wire format, before a change of settings
	}
	if c.at.signsCalls && len(state.Extras) == 0 {
		state.Extras = map[int]json.RawMessage{0: json.RawMessage(foreignSignature)}
	}
	return state
}
