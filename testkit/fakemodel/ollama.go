package fakemodel

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"
)

// ollamaWindow is Ollama's context window, in tokens, unless a request sets another.
const ollamaWindow = 4096

type ollamaFormat struct{}

func (ollamaFormat) parse(body gjson.Result, request *Request) error {
	request.Model = body.Get("model").Str
	request.tools, request.schemaPath = body.Get("tools"), "function.parameters"
	for _, tool := range request.tools.Array() {
		request.Tools = append(request.Tools, tool.Get("function.name").Str)
	}
	for i, item := range body.Get("messages").Array() {
		message, err := parseOllamaMessage(item)
		switch {
		case err != nil:
			return fmt.Errorf("messages[%d]: %w", i, err)
		case message.Role == "system":
			request.System += message.Text
		default:
			request.Messages = append(request.Messages, message)
		}
	}
	// Unless told not to, Ollama drops the oldest messages that do not fit, and answers as if nothing had happened.
	for body.Get("truncate").Type != gjson.False && exceedsWindow(*request, body) && request.turnStart() > 1 {
		request.Messages = request.Messages[1:]
	}
	return nil
}

func parseOllamaMessage(item gjson.Result) (Message, error) {
	message := Message{Role: item.Get("role").Str, Text: item.Get("content").Str, Answers: Call{ID: item.Get("tool_call_id").Str}}
	for _, image := range item.Get("images").Array() {
		data, _ := base64.StdEncoding.DecodeString(image.Str) // addImage refuses what does not decode
		mimeType := "image/png"
		if detected := http.DetectContentType(data); detected != "application/octet-stream" {
			mimeType = detected
		}
		if err := message.addImage(mimeType, image.Str); err != nil {
			return message, err
		}
	}
	for _, call := range item.Get("tool_calls").Array() {
		message.Calls = append(message.Calls, Call{call.Get("id").Str, call.Get("function.name").Str, call.Get("function.arguments").Raw})
	}
	return message, nil
}

// exceedsWindow counts four bytes as a token.
func exceedsWindow(request Request, body gjson.Result) bool {
	size := len(request.System) + len(request.tools.Raw)
	for _, message := range request.Messages {
		size += len(message.Text)
	}
	return size/4 > cmp.Or(int(body.Get("options.num_ctx").Int()), ollamaWindow)
}

func (ollamaFormat) errorBody(_ int, _, message string) string {
	return `{"error":` + quote(message) + `}`
}

func (ollamaFormat) overflow() (code, message string) {
	return "", "the input length exceeds the context length"
}

func (ollamaFormat) encoder(out *stream) encoder { return ollamaEncoder{out} }

// ollamaEncoder writes a line of JSON for each chunk.
type ollamaEncoder struct{ *stream }

func (e ollamaEncoder) chunk(fields string) {
	fmt.Fprintf(e.w, `{"model":%s,"message":{"role":"assistant",%s},"done":false}`+"\n", quote(e.request.Model), fields)
}

func (e ollamaEncoder) begin() {
	e.w.Header().Set("Content-Type", "application/x-ndjson")
	if e.response.Reasoning != "" {
		e.chunk(`"content":"","thinking":` + quote(e.response.Reasoning))
	}
}

func (e ollamaEncoder) text(chunk string) { e.chunk(`"content":` + quote(chunk)) }

func (ollamaEncoder) beginCall(int, string) {}

// endCall sends a call whole. Ollama parses the arguments, so it never sends malformed ones.
func (e ollamaEncoder) endCall(index int, _ string) {
	call := e.response.Calls[index]
	if arguments := cmp.Or(call.Arguments, "{}"); gjson.Valid(arguments) {
		e.chunk(fmt.Sprintf(`"content":"","tool_calls":[{"id":%s,"function":{"index":%d,"name":%s,"arguments":%s}}]`,
			quote(call.ID), index, quote(call.Name), gjson.Get(arguments, "@ugly").Raw))
	}
}

func (e ollamaEncoder) overloaded() {
	fmt.Fprintln(e.w, `{"error":"an error was encountered while running the model"}`)
}

func (e ollamaEncoder) finish() {
	reason := "stop"
	if e.response.Stop == Length {
		reason = "length"
	}
	fmt.Fprintf(e.w, `{"model":%s,"message":{"role":"assistant","content":""},"done":true,"done_reason":%q,"prompt_eval_count":%d,"eval_count":%d}`+"\n",
		quote(e.request.Model), reason, e.response.Usage.Input, e.response.Usage.Output)
}
