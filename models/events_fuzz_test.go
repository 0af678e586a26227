package models

import (
	"context"
	"strings"
	"testing"

	"github.com/tmc/langchaingo/llms"
)

func FuzzStreams(f *testing.F) {
	f.Add("event: content_block_start\ndata: {\"type\":\"content_block_start\",\"content_block\":{\"type\":\"tool_use\",\"id\":\"a\",\"name\":\"b\"}}\n\n" +
		"data: {\"type\":\"content_block_delta\",\"delta\":{\"partial_json\":\"{}\"}}\n\ndata: {\"type\":\"message_delta\",\"delta\":{\"stop_reason\":\"tool_use\"}}\n\n")
	f.Add("data: {\"type\":\"response.output_item.done\",\"item\":{\"type\":\"function_call\",\"arguments\":\"{\"}}\r\n\r\ndata: {\"type\":\"response.completed\"}\n\n")
	f.Add(`{"message":{"content":"a","tool_calls":[{"function":{"name":"b","arguments":{}}}]},"done":true}`)
	f.Fuzz(func(t *testing.T, stream string) {
		fresh := func() *reply {
			return newReply(t.Context(), func(context.Context, []byte) error { return nil }, func(llms.ToolCall) {}, &prompt{})
		}
		messages := anthropicReader{reply: fresh(), byIndex: map[int64]*anthropicBlock{}}
		_ = readEvents(strings.NewReader(stream), messages.reply, messages.event)
		responses := responsesReader{reply: fresh(), calls: map[string]*call{}}
		_ = readEvents(strings.NewReader(stream), responses.reply, responses.event)
		_ = readOllama(strings.NewReader(stream), fresh())
	})
}
