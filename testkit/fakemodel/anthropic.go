package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

type anthropicFormat struct{}

func (anthropicFormat) parse(body gjson.Result, request *Request) error {
	fields := body.Map()
	if !fields["stream"].Bool() || fields["max_tokens"].Int() < 1 {
		return errors.New("max_tokens is required, and this server only streams")
	}
	request.Model = fields["model"].Str
	var system Message
	if err := system.addContent(fields["system"], "text", "no image", ""); err != nil {
		return err
	}
	request.System = system.Text
	request.tools, request.schemaPath = fields["tools"], "input_schema"
	for _, tool := range fields["tools"].Array() {
		if tool.Get("input_schema.type").Str != "object" {
			return errors.New(`tools: input_schema.type must be "object"`)
		}
		request.Tools = append(request.Tools, tool.Get("name").Str)
	}
	choice := fields["tool_choice"]
	request.ToolChoice = cmp.Or(choice.Get("name").Str, strings.Replace(choice.Get("type").Str, "any", "required", 1))
	for i, item := range fields["messages"].Array() {
		if err := parseBlocks(item, request); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return checkAnthropic(request)
}

func parseBlocks(item gjson.Result, request *Request) error {
	message := Message{Role: item.Get("role").Str}
	if message.Role != Human && message.Role != Assistant {
		return fmt.Errorf("unexpected role %q", message.Role)
	}
	blocks, results := item.Get("content").Array(), 0
	for i, block := range blocks {
		if block.Get("type").Str != "tool_result" {
			if err := message.addBlock(block); err != nil {
				return err
			}
			continue
		}
		if n := len(request.Messages); i != results || i == 0 && n > 0 && request.Messages[n-1].Role != Assistant {
			return errors.New("tool_result blocks must all come first in the message after their tool_use")
		}
		result := Message{Role: Tool, Answers: Call{ID: block.Get("tool_use_id").Str}}
		for _, part := range block.Get("content").Array() {
			if err := result.addBlock(part); err != nil {
				return err
			}
		}
		request.Messages = append(request.Messages, result)
		results++
	}
	if results == 0 || results < len(blocks) {
		request.Messages = append(request.Messages, message)
	}
	return nil
}

func (m *Message) addBlock(block gjson.Result) error {
	switch kind := block.Get("type").Str; {
	case kind == "text" || block.Type == gjson.String:
		text := cmp.Or(block.Str, block.Get("text").Str)
		if strings.TrimSpace(text) == "" {
			return errors.New("text content blocks must contain non-whitespace text")
		}
		m.addText(text)
	case kind == "image":
		return m.addImage(block.Get("source.media_type").Str, block.Get("source.data").Str)
	case kind == "tool_use":
		m.Calls = append(m.Calls, Call{block.Get("id").Str, block.Get("name").Str, block.Get("input").Raw})
	case kind == "thinking":
		if block.Get("signature").Str != sign(block.Get("thinking").Str) {
			return errors.New("invalid signature in thinking block")
		}
		m.signed = len(m.Calls) == 0
	case kind != "redacted_thinking":
		return fmt.Errorf("a block of type %q is not supported", kind)
	}
	return nil
}

func checkAnthropic(request *Request) error {
	if n := len(request.Messages); n > 0 && (request.Messages[0].Role != Human || request.Messages[n-1].Role == Assistant) {
		return errors.New("the conversation must start and end with a user message")
	}
	seen := map[string]bool{}
	for _, message := range request.Messages {
		for _, call := range message.Calls {
			if seen[call.ID] || !isName(call.ID, 64) {
				return fmt.Errorf("tool_use id %q must be unique and match ^[a-zA-Z0-9_-]+$", call.ID)
			}
			seen[call.ID] = true
		}
	}
	if len(seen) > 0 && len(request.Tools) == 0 {
		return errors.New("requests with tool_use blocks must define tools")
	}
	return nil
}

func (anthropicFormat) errorBody(status int, code, message string) string {
	kinds := map[int]string{
		http.StatusBadRequest:      "invalid_request_error",
		http.StatusUnauthorized:    "authentication_error",
		http.StatusForbidden:       "permission_error",
		http.StatusNotFound:        "not_found_error",
		http.StatusTooManyRequests: "rate_limit_error",
		529:                        "overloaded_error",
	}
	return fmt.Sprintf(`{"type":"error","error":{"type":%s,"message":%s}}`, quote(cmp.Or(code, kinds[status], "api_error")), quote(message))
}

func (anthropicFormat) overflow() (code, message string) {
	return "", "prompt is too long: 1000412 tokens > 1000000 maximum"
}

func (anthropicFormat) encoder(out *stream) encoder { return &anthropicEncoder{stream: out} }

type anthropicEncoder struct {
	*stream
	index int
	open  bool
}

func (e *anthropicEncoder) start(block string) {
	e.stop()
	e.open = true
	e.typed("content_block_start", `"index":%d,"content_block":%s`, e.index, block)
}

func (e *anthropicEncoder) delta(kind, field, text string) {
	e.typed("content_block_delta", `"index":%d,"delta":{"type":%q,%q:%s}`, e.index, kind, field, quote(text))
}

func (e *anthropicEncoder) stop() {
	if e.open {
		e.typed("content_block_stop", `"index":%d`, e.index)
		e.open = false
		e.index++
	}
}

func (e *anthropicEncoder) begin() {
	usage := e.response.Usage
	e.typed("message_start", `"message":{"id":"msg_fake","type":"message","role":"assistant","model":%s,"content":[],"stop_reason":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,"cache_read_input_tokens":%d,"output_tokens":1}}`,
		quote(e.request.Model), usage.Input-usage.Cached, usage.Cached)
	e.event("ping", `{"type":"ping"}`)
	if reasoning := e.response.Reasoning; reasoning != "" {
		e.start(`{"type":"thinking","thinking":"","signature":""}`)
		e.delta("thinking_delta", "thinking", reasoning)
		e.delta("signature_delta", "signature", sign(reasoning))
		e.stop()
	}
}

func (e *anthropicEncoder) text(chunk string) {
	if !e.open {
		e.start(`{"type":"text","text":""}`)
	}
	e.delta("text_delta", "text", chunk)
}

func (e *anthropicEncoder) beginCall(index int, arguments string) {
	call := e.response.Calls[index]
	e.start(fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.ID), quote(call.Name)))
	e.delta("input_json_delta", "partial_json", arguments)
}

func (e *anthropicEncoder) endCall(_ int, arguments string) {
	e.delta("input_json_delta", "partial_json", arguments)
	e.stop()
}

func (e *anthropicEncoder) overloaded() {
	e.typed("error", `"error":{"type":"overloaded_error","message":"Overloaded"}`)
}

func (e *anthropicEncoder) finish() {
	e.stop()
	reason := "end_turn"
	switch {
	case e.response.Stop == Length:
		reason = "max_tokens"
	case e.response.Stop == Refusal:
		reason = "refusal"
	case len(e.response.Calls) > 0:
		reason = "tool_use"
	}
	e.typed("message_delta", `"delta":{"stop_reason":%q,"stop_sequence":null},"usage":{"output_tokens":%d}`, reason, e.response.Usage.Output)
	e.event("message_stop", `{"type":"message_stop"}`)
}
