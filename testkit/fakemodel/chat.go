package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// Google documents this in place of a signature, for another model's calls.
const foreignSignature = "skip_thought_signature_validator"

type chatFormat struct{ openAIErrors }

func (chatFormat) parse(body gjson.Result, request *Request) error {
	fields := body.Map()
	request.Model = fields["model"].Str
	request.ToolChoice = cmp.Or(fields["tool_choice"].Str, fields["tool_choice"].Get("function.name").Str)
	request.tools, request.schemaPath = fields["tools"], "function.parameters"
	for _, tool := range fields["tools"].Array() {
		request.Tools = append(request.Tools, tool.Get("function.name").Str)
	}
	switch {
	case len(request.Tools) == 0 && (fields["tools"].IsArray() || fields["parallel_tool_calls"].Exists()):
		return errors.New("tools must not be empty, nor missing beside options for them")
	case fields["stream_options"].IsObject() && !fields["stream"].Bool():
		return errors.New("stream_options is only allowed when stream is enabled")
	case fields["max_tokens"].Exists() && fields["max_completion_tokens"].Exists():
		return errors.New("max_tokens and max_completion_tokens exclude each other")
	}
	for i, item := range fields["messages"].Array() {
		message, err := parseChatMessage(item)
		switch {
		case err != nil:
			return fmt.Errorf("messages[%d]: %w", i, err)
		case message.Role == "system" || message.Role == "developer":
			request.System += message.Text
		case message.Role == Human || message.Role == Assistant || message.Role == Tool:
			request.Messages = append(request.Messages, message)
		default:
			return fmt.Errorf("messages[%d]: unknown role %q", i, message.Role)
		}
	}
	return nil
}

func parseChatMessage(item gjson.Result) (message Message, err error) {
	for key, value := range item.ForEach {
		switch key.Str {
		case "role":
			message.Role = value.Str
		case "tool_call_id":
			message.Answers.ID = value.Str
		case "content":
			if err := message.addContent(value, "text", "image_url", "image_url.url"); err != nil {
				return message, err
			}
		case "tool_calls":
			for _, call := range value.Array() {
				function := call.Get("function")
				if call.Get("type").Str != "function" {
					return message, errors.New(`a tool call's type must be "function"`)
				}
				message.Calls = append(message.Calls, Call{call.Get("id").Str, function.Get("name").Str, function.Get("arguments").Str})
			}
			if len(message.Calls) > 0 {
				signature := value.Get("0.extra_content.google.thought_signature").Str
				message.signed = signature == sign(message.Calls[0].Name) || signature == foreignSignature
			}
		}
	}
	return message, nil
}

type openAIErrors struct{}

func (openAIErrors) errorBody(status int, code, message string) string {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`, quote(message), kind, quote(code))
}

func (openAIErrors) overflow() (code, message string) {
	return "context_length_exceeded", "Your input exceeds the context window of this model."
}

func (chatFormat) encoder(out *stream) encoder {
	if !out.body.Get("stream").Bool() {
		return chatDocument{out}
	}
	return chatEncoder{out, `{"id":"` + completionID() + `","object":"chat.completion.chunk","created":1798848000,"model":` + quote(out.request.Model)}
}

// completionID is new each time: some clients merge messages that share an ID.
func completionID() string { return "chatcmpl-" + strconv.FormatUint(rand.Uint64(), 36) }

type chatEncoder struct {
	*stream
	head string
}

func (e chatEncoder) delta(fields ...string) {
	e.event("", `%s,"choices":[{"index":0,"delta":{%s},"finish_reason":null}]}`, e.head, strings.Join(fields, ""))
}

func (e chatEncoder) begin() {
	e.delta(`"role":"assistant","content":""`)
	if e.response.Reasoning != "" {
		e.delta(`"reasoning_content":`, quote(e.response.Reasoning))
	}
}

func (e chatEncoder) text(chunk string) { e.delta(`"content":`, quote(chunk)) }

func (e chatEncoder) beginCall(index int, arguments string) {
	if !isGemini(&e.request) {
		call := e.response.Calls[index]
		call.Arguments = arguments
		e.delta(fmt.Sprintf(`"tool_calls":[{"index":%d,%s}]`, index, chatCall(call)))
	}
}

func (e chatEncoder) endCall(index int, arguments string) {
	if !isGemini(&e.request) {
		e.delta(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, index, quote(arguments)))
		return
	}
	// Gemini sends each call whole, with no index, and signs the first.
	call, signature := e.response.Calls[index], ""
	if index == 0 {
		signature = `,"extra_content":{"google":{"thought_signature":"` + sign(call.Name) + `"}}`
	}
	e.delta(`"tool_calls":[{`, chatCall(call), signature, `}]`)
}

func (e chatEncoder) overloaded() {
	e.event("", `{"error":{"message":"The server is overloaded.","type":"server_error","code":503}}`)
}

func (e chatEncoder) finish() {
	e.event("", `%s,"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, e.head, e.finishReason())
	if e.body.Get("stream_options.include_usage").Bool() {
		e.event("", `%s,"choices":[],"usage":%s}`, e.head, chatUsage(e.response.Usage))
	}
	e.event("", "[DONE]")
}

// chatDocument answers a request that did not ask for a stream.
type chatDocument struct{ *stream }

func (d chatDocument) begin()              { d.w.Header().Set("Content-Type", "application/json") }
func (chatDocument) text(string)           {}
func (chatDocument) beginCall(int, string) {}
func (chatDocument) endCall(int, string)   {}
func (chatDocument) overloaded()           {}

func (d chatDocument) finish() {
	message := `"role":"assistant","content":` + quote(d.response.Text)
	var calls []string
	for _, call := range d.response.Calls {
		calls = append(calls, "{"+chatCall(call)+"}")
	}
	if calls != nil {
		message += `,"tool_calls":[` + strings.Join(calls, ",") + "]"
	}
	fmt.Fprintf(d.w, `{"id":%q,"object":"chat.completion","created":1798848000,"model":%s,"choices":[{"index":0,"message":{%s},"finish_reason":%q}],"usage":%s}`,
		completionID(), quote(d.request.Model), message, d.finishReason(), chatUsage(d.response.Usage))
}

func (s *stream) finishReason() string {
	switch {
	case s.response.Stop == Length:
		return "length"
	case s.response.Stop == Refusal:
		return "content_filter"
	case len(s.response.Calls) > 0 && !isGemini(&s.request):
		return "tool_calls"
	}
	return "stop"
}

func chatCall(call Call) string {
	return fmt.Sprintf(`"id":%s,"type":"function","function":{"name":%s,"arguments":%s}`, quote(call.ID), quote(call.Name), quote(call.Arguments))
}

func chatUsage(usage Usage) string {
	return fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}`,
		usage.Input, usage.Output, usage.Input+usage.Output, usage.Cached)
}
