package models

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/tmc/langchaingo/llms"
)

const (
	// maxReplyBytes bounds the text, reasoning and arguments of one response.
	maxReplyBytes = 4 << 20
	maxCalls      = 128
)

// reply collects one response, whatever its wire format, and passes on what can
// be used before it ends. A backend stops reading once err is set.
type reply struct {
	// Set by the backend.
	stop  string
	usage Usage
	state json.RawMessage

	ctx     context.Context
	onText  func(context.Context, []byte) error
	onCall  func(llms.ToolCall)
	reading reading
	filter  *filter
	content strings.Builder
	calls   []*call
	// written holds calls found in the text; they count if no native ones come.
	written []llms.FunctionCall
	// edited: the calls are no longer what the provider's own form says.
	edited bool
	size   int

	err, callerErr error
}

// call is a tool call as it arrives.
type call struct {
	id, name  string
	arguments strings.Builder
	scanner   valueScanner
	whole     bool
	reported  bool
}

func newReply(ctx context.Context, onText func(context.Context, []byte) error, onCall func(llms.ToolCall), p *prompt) *reply {
	r := &reply{ctx: ctx, onText: onText, onCall: onCall, reading: p.reading}
	r.filter = newFilter(r, p.reading)
	return r
}

func (r *reply) fail(kind *kind, detail string) {
	if r.err == nil {
		r.err = &failure{kind: kind, detail: detail}
	}
}

// accept counts bytes against the limit, and reports whether to go on.
func (r *reply) accept(size int) bool {
	if r.size += size; r.size > maxReplyBytes {
		r.fail(tooLarge, "the response passed its size limit")
	}
	return r.err == nil
}

func (r *reply) text(delta string) {
	if delta != "" && r.accept(len(delta)) {
		r.filter.write(delta)
	}
}

// reasoning notes reasoning that came in a field of its own.
func (r *reply) reasoning(delta string) {
	if delta != "" && r.accept(len(delta)) {
		r.filter.thoughtElsewhere()
	}
}

func (r *reply) show(text string) {
	if r.err != nil {
		return
	}
	r.content.WriteString(text)
	if r.onText != nil {
		r.callerErr = r.onText(r.ctx, []byte(text))
		r.err = r.callerErr
	}
}

func (r *reply) wroteCall(function llms.FunctionCall) {
	if r.reading.textCalls {
		r.addWritten(function)
	} else {
		r.written = append(r.written, function)
	}
}

func (r *reply) wasThinking() {
	r.fail(leaked, "the content closed a reasoning tag that it never opened")
}

func (r *reply) addWritten(function llms.FunctionCall) {
	r.addArguments(r.beginCall("", function.Name), function.Arguments)
}

func (r *reply) beginCall(id, name string) *call {
	if id == "" || slices.ContainsFunc(r.calls, func(c *call) bool { return c.id == id }) {
		id, r.edited = rand.Text()[:shortID], true
	}
	c := &call{id: id, name: name}
	switch {
	case len(r.calls) == maxCalls:
		r.fail(tooLarge, "the response holds too many tool calls")
	case r.reading.oneCall && len(r.calls) > 0:
		c.reported, r.edited = true, true // collected, and then lost
	default:
		r.calls = append(r.calls, c)
	}
	return c
}

// addArguments ignores what follows a whole value: the call may already run.
func (r *reply) addArguments(c *call, fragment string) {
	if !c.whole && r.accept(len(fragment)) {
		used, closed := c.scanner.scan(fragment)
		c.arguments.WriteString(fragment[:used])
		if c.whole = closed && json.Valid([]byte(c.arguments.String())); !c.whole {
			c.arguments.WriteString(fragment[used:])
		}
	}
	if c.whole && c.name != "" {
		r.report(c)
	}
}

func (r *reply) report(c *call) {
	if r.onCall != nil && !c.reported && r.err == nil {
		c.reported = true
		r.onCall(c.toolCall())
	}
}

func (c *call) toolCall() llms.ToolCall {
	arguments := strings.TrimSpace(c.arguments.String())
	if noArguments(arguments) {
		arguments = "{}"
	}
	return llms.ToolCall{ID: c.id, Type: "function", FunctionCall: &llms.FunctionCall{Name: cmp.Or(c.name, unknownTool), Arguments: arguments}}
}

// salvage turns into a response those errors that tell what the model did, and returns any other.
func (r *reply) salvage(err error) error {
	failed, ok := errors.AsType[*failure](err)
	switch {
	case !ok:
		return err
	case failed.kind == filtered:
		r.stop = StopRefusal
	case failed.kind == badCall && strings.IndexAny(failed.generation, "{[<") == 0:
		// Groq checks a call against its schema. Our own check tells the model what to correct.
		calls := parseCalls(failed.generation, r.reading.callable)
		if len(r.reading.callable) == 0 || calls[0].Name == unknownTool {
			return err
		}
		r.stop, r.written = StopEnd, calls
	default:
		return err
	}
	r.err = nil
	return nil
}

// finish is called when the stream has ended without an error.
func (r *reply) finish(model string) (*llms.ContentChoice, error) {
	if r.stop == "" {
		r.fail(cut, "the stream ended without a stop reason")
		return nil, r.err
	}
	truncated := r.stop == StopLength || r.stop == StopRefusal
	r.filter.close(truncated)
	choice := &llms.ContentChoice{Content: r.content.String(), StopReason: r.stop, GenerationInfo: map[string]any{usageKey: r.usage}}
	if !truncated {
		choice.ToolCalls = r.finishCalls()
	}
	// The calls decide, since some servers finish them with "stop".
	switch {
	case len(choice.ToolCalls) > 0:
		choice.StopReason = StopTools
		if r.state != nil {
			choice.GenerationInfo[stateKey] = &State{Model: model, Raw: r.state}
		}
	case choice.Content == "" && !truncated:
		r.fail(empty, "the response had no text and no calls")
	}
	if r.err != nil {
		return nil, r.err
	}
	return choice, nil
}

func (r *reply) finishCalls() []llms.ToolCall {
	if len(r.calls) == 0 {
		for _, function := range r.written {
			r.addWritten(function)
		}
	}
	var calls []llms.ToolCall
	for _, c := range r.calls {
		toolCall := c.toolCall()
		if c.whole || json.Valid([]byte(toolCall.FunctionCall.Arguments)) {
			r.report(c)
		}
		calls = append(calls, toolCall)
	}
	return calls
}

// keepItems saves a response that is to be replayed whole, if it still can be.
func (r *reply) keepItems(items []json.RawMessage) {
	if !r.edited && !r.reading.stateless && len(r.calls) > 0 {
		r.state = encode(items)
	}
}

// items returns what keepItems saved, or nothing.
func (m message) items() []json.RawMessage {
	var items []json.RawMessage
	if m.state == nil || json.Unmarshal(m.state, &items) != nil {
		return nil
	}
	return items
}

// valueScanner finds where a JSON object or array ends, a fragment at a time,
// without reading anything twice. It does not check the syntax.
type valueScanner struct {
	depth                     int
	inString, escaped, closed bool
}

// scan returns how much of the fragment belongs to the value, and whether the
// value ended in it. Only the first value ends.
func (s *valueScanner) scan(fragment string) (used int, closed bool) {
	for i := 0; i < len(fragment) && !s.closed; i++ {
		switch c := fragment[i]; {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.escaped, s.inString = c == '\\', c != '"'
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			s.depth++
		case c == '}' || c == ']':
			if s.depth--; s.depth == 0 {
				s.closed = true
				return i + 1, true
			}
		}
	}
	return len(fragment), false
}
