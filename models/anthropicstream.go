package models

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// anthropicReader collects a response's blocks, which may start out of order.
type anthropicReader struct {
	reply   *reply
	blocks  []*anthropicBlock
	byIndex map[int64]*anthropicBlock
	// uncached is the input that the cache had no part in.
	uncached int
}

type anthropicBlock struct {
	kind, start string
	text        strings.Builder
	signature   string
	call        *call
	// input is the arguments, if a gateway sent them whole with the start.
	input string
}

func (s *anthropicReader) event(event gjson.Result) {
	r, index, delta := s.reply, event.Get("index").Int(), event.Get("delta")
	switch event.Get("type").Str {
	case "message_start":
		s.count(event.Get("message.usage"))
	case "content_block_start":
		s.start(index, event.Get("content_block"))
	case "content_block_delta":
		block := s.byIndex[index]
		if block == nil {
			r.fail(cut, "a delta came for a block that never started")
			return
		}
		text, thinking := delta.Get("text").Str, delta.Get("thinking").Str
		block.text.WriteString(text + thinking)
		block.signature = cmp.Or(delta.Get("signature").Str, block.signature)
		r.text(text)
		r.reasoning(thinking)
		if block.call != nil {
			r.addArguments(block.call, delta.Get("partial_json").Str)
		}
	case "message_delta":
		s.count(event.Get("usage"))
		if reason := delta.Get("stop_reason").Str; reason != "" {
			s.end(reason)
		}
	}
}

func (s *anthropicReader) start(index int64, start gjson.Result) {
	block := &anthropicBlock{kind: start.Get("type").Str, start: start.Raw}
	s.reply.accept(len(block.start))
	s.blocks, s.byIndex[index] = append(s.blocks, block), block
	block.text.WriteString(start.Get("text").Str + start.Get("thinking").Str)
	s.reply.text(start.Get("text").Str)
	if block.kind == "tool_use" {
		block.call, block.input = s.reply.beginCall(start.Get("id").Str, start.Get("name").Str), start.Get("input").Raw
	}
}

// count takes running totals, of which each event has only some.
func (s *anthropicReader) count(totals gjson.Result) {
	usage := &s.reply.usage
	s.uncached = cmp.Or(int(totals.Get("input_tokens").Int()), s.uncached)
	usage.Cached = cmp.Or(int(totals.Get("cache_read_input_tokens").Int()), usage.Cached)
	usage.CacheWrite = cmp.Or(int(totals.Get("cache_creation_input_tokens").Int()), usage.CacheWrite)
	usage.Output = cmp.Or(int(totals.Get("output_tokens").Int()), usage.Output)
	usage.Input = s.uncached + usage.Cached + usage.CacheWrite
}

func (s *anthropicReader) end(reason string) {
	r := s.reply
	switch reason {
	case "max_tokens", "model_context_window_exceeded", "pause_turn":
		r.stop = StopLength
		return
	case "refusal":
		r.stop = StopRefusal
		return
	}
	r.stop = StopEnd
	var items []json.RawMessage
	for _, block := range s.blocks {
		text := block.text.String()
		switch c := block.call; {
		case c != nil:
			if c.arguments.Len() == 0 {
				r.addArguments(c, block.input)
			}
			items = append(items, anthropicToolUse(c.id, c.name, objectOf(c.arguments.String())))
		case block.kind != "text" || strings.TrimSpace(text) != "": // a blank block would be refused
			items = append(items, withStrings(block.start, block.kind, text, block.signature))
		}
	}
	if slices.ContainsFunc(s.blocks, func(block *anthropicBlock) bool { return strings.HasSuffix(block.kind, "thinking") }) {
		r.keepItems(items)
	}
}
