package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

type responsesFormat struct{ openAIErrors }

func (responsesFormat) parse(body gjson.Result, request *Request) error {
	fields := body.Map()
	if !fields["stream"].Bool() {
		return errors.New("this server only streams")
	}
	if limit := fields["max_output_tokens"]; limit.Exists() && limit.Int() < 16 {
		return errors.New("max_output_tokens must be at least 16")
	}
	request.Model, request.System = fields["model"].Str, fields["instructions"].Str
	request.ToolChoice = cmp.Or(fields["tool_choice"].Str, fields["tool_choice"].Get("name").Str)
	request.tools, request.schemaPath = fields["tools"], "parameters"
	for _, tool := range fields["tools"].Array() {
		request.Tools = append(request.Tools, tool.Get("name").Str)
	}
	for i, item := range fields["input"].Array() {
		if err := parseItem(item, request); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func parseItem(item gjson.Result, request *Request) error {
	// One response's reasoning, text and calls are items in a row.
	assistant := func() *Message {
		if n := len(request.Messages); n == 0 || request.Messages[n-1].Role != Assistant {
			request.Messages = append(request.Messages, Message{Role: Assistant})
		}
		return &request.Messages[len(request.Messages)-1]
	}
	switch kind := cmp.Or(item.Get("type").Str, "message") + " " + item.Get("role").Str; kind {
	case "message user":
		request.Messages = append(request.Messages, Message{Role: Human})
		return request.Messages[len(request.Messages)-1].addContent(item.Get("content"), "input_text", "input_image", "image_url")
	case "message assistant":
		return assistant().addContent(item.Get("content"), "output_text", "no image", "")
	case "reasoning ":
		if item.Get("encrypted_content").Str != sign(item.Get("id").Str) {
			return errors.New("the encrypted content of a reasoning item could not be verified")
		}
		assistant().signed = true
	case "function_call ":
		message := assistant()
		message.Calls = append(message.Calls, Call{item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str})
	case "function_call_output ":
		request.Messages = append(request.Messages, Message{Role: Tool, Text: item.Get("output").Str, Answers: Call{ID: item.Get("call_id").Str}})
	default:
		return fmt.Errorf("an item of kind %q is not supported", kind)
	}
	return nil
}

func (responsesFormat) encoder(out *stream) encoder { return &responsesEncoder{stream: out} }

type responsesEncoder struct {
	*stream
	output []string
	inText bool
}

func (e *responsesEncoder) added(item string) {
	e.typed("response.output_item.added", `"output_index":%d,"item":%s`, len(e.output), item)
}

func (e *responsesEncoder) done(item string) {
	e.typed("response.output_item.done", `"output_index":%d,"item":%s`, len(e.output), item)
	e.output = append(e.output, item)
}

func (e *responsesEncoder) begin() {
	e.typed("response.created", `"response":{"id":"resp_fake","status":"in_progress","error":null,"output":[]}`)
	if e.response.Reasoning == "" {
		return
	}
	encrypted := ""
	if strings.Contains(e.body.Get("include").Raw, "reasoning.encrypted_content") {
		encrypted = `,"encrypted_content":"` + sign("rs_fake") + `"`
	}
	e.added(`{"type":"reasoning","id":"rs_fake","summary":[]}`)
	e.typed("response.reasoning_summary_text.delta", `"item_id":"rs_fake","delta":%s`, quote(e.response.Reasoning))
	e.done(`{"type":"reasoning","id":"rs_fake","summary":[{"type":"summary_text","text":` + quote(e.response.Reasoning) + `}]` + encrypted + `}`)
}

func (e *responsesEncoder) text(chunk string) {
	if !e.inText {
		e.inText = true
		e.added(`{"type":"message","id":"msg_fake","role":"assistant","status":"in_progress","content":[]}`)
	}
	e.typed("response.output_text.delta", `"item_id":"msg_fake","output_index":%d,"content_index":0,"delta":%s`, len(e.output), quote(chunk))
}

func (e *responsesEncoder) endText() {
	if e.inText {
		e.inText = false
		e.done(`{"type":"message","id":"msg_fake","role":"assistant","status":"completed","content":[{"type":"output_text","annotations":[],"text":` + quote(e.response.Text) + `}]}`)
	}
}

func (e *responsesEncoder) callItem(index int, arguments string) string {
	call := e.response.Calls[index]
	return fmt.Sprintf(`{"type":"function_call","id":"fc_%d","call_id":%s,"name":%s,"arguments":%s}`, index, quote(call.ID), quote(call.Name), quote(arguments))
}

func (e *responsesEncoder) arguments(index int, fragment string) {
	e.typed("response.function_call_arguments.delta", `"item_id":"fc_%d","output_index":%d,"delta":%s`, index, len(e.output), quote(fragment))
}

func (e *responsesEncoder) beginCall(index int, arguments string) {
	e.endText()
	e.added(e.callItem(index, ""))
	e.arguments(index, arguments)
}

func (e *responsesEncoder) endCall(index int, arguments string) {
	e.arguments(index, arguments)
	e.done(e.callItem(index, e.response.Calls[index].Arguments))
}

func (e *responsesEncoder) overloaded() {
	e.typed("response.failed", `"response":{"id":"resp_fake","status":"failed","error":{"code":"server_error","message":"The server is overloaded."}}`)
}

func (e *responsesEncoder) finish() {
	e.endText()
	status, details := "incomplete", `{"reason":"max_output_tokens"}`
	switch e.response.Stop {
	case Finished:
		status, details = "completed", "null"
	case Refusal:
		details = `{"reason":"content_filter"}`
	}
	usage := e.response.Usage
	e.typed("response."+status, `"response":{"id":"resp_fake","status":%q,"error":null,"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d}}`,
		status, details, strings.Join(e.output, ","), usage.Input, usage.Cached, usage.Output)
}
