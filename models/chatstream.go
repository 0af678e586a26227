package models

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// chatReader reads a Chat Completions stream, as the many servers that claim the
// format really send it. Fields change their type from server to server, which is
// why chunks are walked with gjson and not decoded into structs.
type chatReader struct {
	reply     *reply
	calls     []chatCall
	reasoning strings.Builder
	details   []*reasoningDetail
	extras    map[int]json.RawMessage
	refused   bool
}

// chatCall is a call with the server's own labels, which may be absent or repeated.
type chatCall struct {
	*call
	wireID, wireIndex string
}

func scanLines(body io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 1024), 2*maxReplyBytes) // most chunks are small, and thousands of turns may wait
	return lines
}

func readChat(body io.Reader, r *reply, maxTokens int) error {
	c := &chatReader{reply: r}
	lines := scanLines(body)
	for r.err == nil && lines.Scan() {
		line := lines.Bytes()
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		data = bytes.TrimSpace(data)
		switch {
		case bytes.HasPrefix(line, []byte("error:")), bytes.HasPrefix(line, []byte(`{"error"`)):
			return classify(0, strings.TrimPrefix(string(line), "error:"))
		case !isData || len(data) == 0:
		case string(data) == "[DONE]":
			r.stop = cmp.Or(r.stop, c.impliedStop(maxTokens))
			return c.end(nil)
		case !gjson.ValidBytes(data):
			// A read error hands over the line that it interrupted.
			return cmp.Or(lines.Err(), errors.New("a chunk is not JSON"))
		default:
			c.chunk(string(data))
		}
	}
	return c.end(lines.Err())
}

// impliedStop is for servers that never give a finish reason, such as Snowflake.
// "[DONE]" alone proves nothing, since gateways add it to a stream that broke;
// but a model's output is counted only once it has finished.
func (c *chatReader) impliedStop(maxTokens int) string {
	switch output := c.reply.usage.Output; {
	case maxTokens > 0 && output >= maxTokens:
		return StopLength
	case output == 0, slices.ContainsFunc(c.calls, func(call chatCall) bool { return call.scanner.depth > 0 }):
		return ""
	}
	return StopEnd
}

func (c *chatReader) end(readErr error) error {
	r := c.reply
	if errors.Is(readErr, bufio.ErrTooLong) {
		r.fail(tooLarge, "a chunk passed its size limit")
	}
	// After the finish reason, a broken connection can cost only the usage.
	if r.err != nil || r.stop == "" {
		return cmp.Or(r.err, readErr)
	}
	if c.refused {
		r.stop = StopRefusal
	}
	state := chatState{Reasoning: c.reasoning.String(), Extras: c.extras}
	for _, detail := range c.details {
		state.Details = append(state.Details, detail.whole())
	}
	if state.Reasoning != "" || state.Details != nil || state.Extras != nil {
		r.state = encode(state)
	}
	return nil
}

func (c *chatReader) chunk(data string) {
	for key, value := range gjson.Parse(data).ForEach {
		switch {
		case value.Type == gjson.Null:
		case key.Str == "error", key.Str == "object" && value.Str == "error":
			c.reply.err = classify(0, data)
			return
		case key.Str == "usage":
			input := int(value.Get("prompt_tokens").Int())
			c.reply.usage = Usage{
				Input:      input,
				Cached:     int(value.Get("prompt_tokens_details.cached_tokens").Int()),
				CacheWrite: int(value.Get("prompt_tokens_details.cache_write_tokens").Int()),
				// Gemini counts reasoning in the total only.
				Output: max(int(value.Get("completion_tokens").Int()), int(value.Get("total_tokens").Int())-input),
			}
		case key.Str == "choices":
			for field, value := range value.Get("0").ForEach {
				if field.Str == "delta" {
					c.delta(value)
				} else if field.Str == "finish_reason" && value.Str != "" {
					c.finishReason(value.Str)
				}
			}
		}
	}
}

func (c *chatReader) finishReason(reason string) {
	switch {
	case reason == "length", reason == "model_length", reason == "max_tokens":
		c.reply.stop = StopLength
	case containsAny(strings.ToLower(reason), "error", "abort", "insufficient_system_resource", "malformed"):
		c.reply.fail(overloaded, "the stream finished with the reason "+reason)
	case strings.HasPrefix(reason, "content_filter"):
		c.reply.stop = StopRefusal
	default:
		c.reply.stop = StopEnd
	}
}

func (c *chatReader) delta(delta gjson.Result) {
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			c.reply.text(value.Str)
			if value.IsArray() { // Mistral's parts, of which some are thinking
				for _, part := range value.ForEach {
					c.reply.text(part.Get("text").Str)
				}
			}
		case "refusal":
			c.refused = c.refused || value.Str != ""
			c.reply.text(value.Str)
		case "reasoning_content":
			c.reasoning.WriteString(value.Str)
			c.reply.reasoning(value.Str)
		case "reasoning":
			c.reply.reasoning(value.Str)
		case "reasoning_details":
			for _, detail := range value.Array() {
				c.reasoningDetail(detail)
			}
		case "tool_calls":
			for _, fragment := range value.Array() {
				c.callFragment(fragment)
			}
		}
	}
}

func (c *chatReader) callFragment(fragment gjson.Result) {
	id, index, name := fragment.Get("id").Str, fragment.Get("index").String(), fragment.Get("function.name").Str
	arguments := fragment.Get("function.arguments").String() // some servers send an object
	if c.reply.err != nil {
		return
	}
	at := c.callFor(id, index, name, arguments)
	if at < 0 {
		if name == "" && id == "" && arguments == "" {
			return
		}
		if len(c.calls) == maxCalls {
			c.reply.fail(tooLarge, "the response holds too many tool calls")
			return
		}
		at = len(c.calls)
		c.calls = append(c.calls, chatCall{c.reply.beginCall(id, name), id, index})
		if arguments == "{}" {
			arguments = "" // gateways to Claude send this before the real arguments
		}
	}
	call := c.calls[at]
	call.name = cmp.Or(call.name, name)
	if extra := fragment.Get("extra_content"); extra.IsObject() && c.reply.accept(len(extra.Raw)) {
		if c.extras == nil {
			c.extras = map[int]json.RawMessage{}
		}
		c.extras[at] = json.RawMessage(extra.Raw)
	}
	c.reply.addArguments(call.call, arguments)
}

// callFor returns the position of the call that a fragment continues, or -1.
func (c *chatReader) callFor(id, index, name, arguments string) int {
	latest := -1
	for i, call := range slices.Backward(c.calls) {
		if index != "" && call.wireIndex != index {
			continue
		}
		if id != "" && call.wireID == id {
			latest = i
			break
		}
		latest = max(latest, i)
	}
	if latest < 0 || name == "" {
		return latest
	}
	// A fragment with a name may start a call under labels that are in use.
	call := c.calls[latest]
	switch {
	case call.name != "" && call.name != name, id != "" && call.wireID != "" && call.wireID != id:
		return -1
	case call.whole && (id == "" && index == "" || arguments != "" && (id == "" || arguments != call.arguments.String())):
		return -1
	}
	return latest
}

// reasoningDetail is one of OpenRouter's reasoning blocks. Its text comes in
// pieces, but the signature is for the whole.
type reasoningDetail struct {
	first     gjson.Result
	field     string
	text      strings.Builder
	signature string
}

func (c *chatReader) reasoningDetail(piece gjson.Result) {
	kind := piece.Get("type").Str
	field := strings.TrimPrefix(kind, "reasoning.")
	var detail *reasoningDetail
	if n := len(c.details); n > 0 && (field == "text" || field == "summary") {
		if last := c.details[n-1]; last.field == field && last.signature == "" && last.first.Get("index").Raw == piece.Get("index").Raw {
			detail = last
		}
	}
	if detail == nil {
		c.reply.accept(len(piece.Raw))
		detail = &reasoningDetail{first: piece, field: field}
		c.details = append(c.details, detail)
	}
	text := cmp.Or(piece.Get("text").Str, piece.Get("summary").Str)
	c.reply.reasoning(text)
	detail.text.WriteString(text)
	detail.signature = piece.Get("signature").Str
}

func (d *reasoningDetail) whole() json.RawMessage {
	return withStrings(d.first.Raw, d.field, d.text.String(), d.signature)
}

// withStrings completes a streamed block with its text and its signature.
func withStrings(block, field, text, signature string) json.RawMessage {
	// Set fails only for a malformed path, and then returns the block as it was.
	if text != "" {
		block, _ = sjson.Set(block, field, text)
	}
	if signature != "" {
		block, _ = sjson.Set(block, "signature", signature)
	}
	return json.RawMessage(block)
}
