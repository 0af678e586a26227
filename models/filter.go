package models

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tmc/langchaingo/llms"
)

// sink receives what a filter makes of a model's content.
type sink interface {
	show(text string)
	wroteCall(call llms.FunctionCall)
	// wasThinking says that what was shown so far was reasoning after all.
	wasThinking()
}

// filter takes reasoning and tool-call markup out of streamed content. How the
// content is cut into chunks makes no difference to the result, and ordinary text
// waits only while its last characters could be the start of a marker.
//
// A marker in a code span or block is text. So is one that reads as a word of a
// sentence: in the middle of a line, with a space or punctuation after it.
type filter struct {
	sink  sink
	known []string

	pending string // input that needs more input to be understood
	out     []byte // text to show when the chunk is done
	thought bool   // a block of reasoning has ended
	shown   bool   // more than white space has been shown
	page    page
	block   *block
	// mentioned holds markers that turned out to be text: they are not waited on again.
	mentioned []*marker

	// holding: the text so far may yet turn out to be reasoning, so it stays in out.
	holding bool
	opening opening
	last    byte // of the text
	called  bool // a call has gone to the sink
}

// opening is what a response shows about where its model's reasoning goes.
type opening int

const (
	unclear opening = iota
	// noThought: a whole response had none.
	noThought
	// markedThought: it came first, in tags or in a field of its own.
	markedThought
	// untaggedThought: it came first, with only a closing tag.
	untaggedThought
)

// block is the inside of a marker.
type block struct {
	*marker
	body []byte
	// doubtful: if it is never closed, it was text.
	doubtful bool
	// implied: the marker itself was not in the content.
	implied bool

	// A call that starts as JSON is scanned, so that it ends at its last brace
	// and not at a closing tag inside one of its strings.
	started, isJSON bool
	scanner         valueScanner
}

func newFilter(to sink, reading reading) *filter {
	f := &filter{sink: to, known: reading.callable}
	if reading.startsThinking {
		f.block = &block{marker: think, doubtful: true, implied: true}
	} else {
		f.holding = reading.mayStartThinking
	}
	return f
}

func (f *filter) write(chunk string) {
	f.consume(f.pending+chunk, false)
	f.flush()
}

// thoughtElsewhere says that the server parses reasoning out by itself.
func (f *filter) thoughtElsewhere() {
	if b := f.block; b != nil && b.implied {
		f.block = nil
		f.write(string(b.body))
	}
	f.stopHolding(markedThought)
	f.flush()
}

func (f *filter) stopHolding(began opening) {
	if f.holding {
		f.holding, f.opening = false, began
	}
}

// close ends the content. If it was truncated, neither an open block nor held text proves anything.
func (f *filter) close(truncated bool) {
	f.consume(f.pending, true)
	for f.block != nil && !truncated {
		f.consume(f.endUnclosed(), true)
	}
	if !truncated {
		f.stopHolding(noThought)
	}
	f.flush()
}

func (f *filter) consume(input string, final bool) {
	for input != "" {
		if f.block != nil {
			input = f.readBlock(input)
			continue
		}
		f.page.settle(input[0])
		if strings.IndexByte(markerStarts, input[0]) >= 0 && !f.page.inCode() {
			used, wait := f.readMarker(input, final)
			if wait {
				break
			}
			if input = input[used:]; used > 0 {
				continue
			}
		}
		f.emit(input[0])
		input = input[1:]
	}
	f.pending = input
}

// emit drops the white space before the answer, except for a code block's indent.
func (f *filter) emit(c byte) {
	if !f.shown && !isSpace(c) {
		f.shown = true
		if f.page.indent >= codeIndent {
			f.out = append(f.out, strings.Repeat(" ", f.page.indent)...)
		}
	}
	if f.shown {
		f.out = append(f.out, c)
	}
	f.page.add(c)
	f.last = c
}

func (f *filter) flush() {
	if len(f.out) > 0 && !f.holding {
		f.sink.show(string(f.out))
		f.out = f.out[:0]
	}
}

// readMarker acts on a marker at the start of the input and returns its length,
// or 0 if there is none, or asks for more input.
func (f *filter) readMarker(input string, final bool) (used int, wait bool) {
	for _, m := range markers {
		if m.kind == bareCall && (f.shown || len(f.known) == 0) {
			continue
		}
		after, found := strings.CutPrefix(input, m.open)
		// The marker is judged by the two characters after it.
		if !final && (strings.HasPrefix(m.open, input) || found && after == " ") {
			return 0, true
		}
		if found && f.enter(m, after) {
			return len(m.open), false
		}
	}
	return 0, false
}

// enter decides whether a marker is markup, and if so acts on it.
func (f *filter) enter(m *marker, after string) bool {
	next := byte('\n')
	if after != "" {
		next = after[0]
	}
	lineStart := !f.page.midLine
	asWord := next != '\n' && next != '\r' && next < utf8.RuneSelf && !isNameRune(rune(next))
	structured := m.kind == toolCall && (next == '<' || isJSONStart(strings.TrimPrefix(after, " ")))
	mentioned := slices.Contains(f.mentioned, m)

	switch {
	case f.shown && f.page.indent >= codeIndent:
		return false
	case m.kind == noise:
		f.page = page{}
	case m.kind == strayClose:
		endsSentence := strings.IndexByte(".!?", f.last) >= 0
		if f.shown && (slices.Contains(f.mentioned, think) || !lineStart && asWord && !endsSentence) {
			return false
		}
		f.endUntagged()
	case m.kind == bareCall:
		if mentioned {
			return false
		}
		f.block = &block{marker: m, doubtful: true}
		f.readBlock(m.open)
	case structured || lineStart && !asWord:
		f.block = &block{marker: m}
	case mentioned:
		return false
	case !lineStart && asWord:
		f.mentioned = append(f.mentioned, m)
		return false
	default:
		f.block = &block{marker: m, doubtful: true}
	}
	return true
}

// endUntagged acts on a closing tag that nothing opened.
func (f *filter) endUntagged() {
	switch {
	case !f.shown:
		f.stopHolding(unclear)
	case f.thought:
	case f.holding && !f.called:
		f.out, f.page, f.mentioned, f.shown, f.thought = f.out[:0], page{}, nil, false, true
		f.stopHolding(untaggedThought)
	default:
		f.out = f.out[:0]
		f.sink.wasThinking()
	}
}

// readBlock adds input to the open block, and returns what follows the block.
func (f *filter) readBlock(input string) (rest string) {
	b := f.block
	if content := strings.TrimLeft(input, spaces); !b.started && content != "" {
		b.started, b.isJSON = true, (b.kind == toolCall || b.kind == bareCall) && isJSONStart(content)
	}
	// Stop at each place where the block can end, so that a chunk with many
	// blocks in it is not copied once for each.
	stops := "}]"
	if b.close != "" {
		stops += b.close[len(b.close)-1:]
	}
	piece := input
	for i := range len(input) {
		if strings.IndexByte(stops, input[i]) >= 0 {
			piece, rest = input[:i+1], input[i+1:]
			break
		}
	}
	b.body = append(b.body, piece...)
	if b.isJSON {
		if _, closed := b.scanner.scan(piece); closed {
			return f.endJSON() + rest
		}
	}
	if b.close != "" && !b.scanner.inString && bytes.HasSuffix(b.body, []byte(b.close)) {
		f.endBlock(string(b.body[:len(b.body)-len(b.close)]))
	}
	return rest
}

// endJSON reports a call as soon as its JSON is whole, and goes on to look for
// another or the closing tag. It returns input to read again.
func (f *filter) endJSON() string {
	b, body := f.block, string(f.block.body)
	if b.kind == bareCall && !isBareCall(body, f.known) {
		return f.release()
	}
	f.endBlock(body)
	if b.kind == toolCall {
		f.block = &block{marker: b.marker}
	}
	return ""
}

func (f *filter) endBlock(body string) {
	kind := f.block.kind
	f.block, f.thought = nil, f.thought || kind == thought
	if !f.shown {
		f.page = page{}
	}
	if kind == thought && !f.shown {
		f.stopHolding(markedThought)
	}
	// Without a letter, it is a stray brace or comma after a call's JSON.
	if (kind == toolCall || kind == bareCall) && len(f.known) > 0 && strings.ContainsFunc(body, isNameRune) {
		f.flush()
		for _, call := range parseCalls(body, f.known) {
			f.sink.wroteCall(call)
			f.called = true
		}
	}
}

// endUnclosed settles the block that is open at the end of the content, and
// returns input to read again.
func (f *filter) endUnclosed() string {
	b, body := f.block, string(f.block.body)
	// Some formats have no closing tag; they start with a tool's name.
	callsTool := b.kind == toolCall && (b.isJSON || slices.ContainsFunc(f.known, func(name string) bool {
		return strings.HasPrefix(strings.TrimPrefix(body, "functions."), name)
	}))
	if b.doubtful && !callsTool {
		return f.release()
	}
	if b.close != "" {
		body, _, _ = strings.Cut(body, b.close) // an unbalanced quote hid it
	}
	f.endBlock(body)
	return ""
}

// release takes the open block for text, and returns it to be read again.
func (f *filter) release() string {
	b := f.block
	f.block = nil
	if b.implied {
		return string(b.body)
	}
	f.mentioned = append(f.mentioned, b.marker)
	if b.kind == bareCall {
		return string(b.body)
	}
	return b.open + string(b.body)
}

const spaces = " \t\r\n"

func isSpace(c byte) bool { return strings.IndexByte(spaces, c) >= 0 }
