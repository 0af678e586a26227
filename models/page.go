package models

// codeIndent is the indent at which Markdown takes a line for code.
const codeIndent = 4

// page follows just enough Markdown, a byte at a time, to know whether the next
// byte is in code.
type page struct {
	indent  int
	midLine bool

	// A run of backticks or tildes that has not ended yet.
	run run
	// The runs that opened the current code block and code span.
	fence, span run
	// onFenceLine: still on the line that opened the block.
	onFenceLine bool
}

type run struct {
	char      byte
	length    int
	lineStart bool
}

func (p *page) inCode() bool { return p.fence.length > 0 || p.span.length > 0 }

// settle acts on the run before the next byte, unless that byte extends it.
func (p *page) settle(next byte) {
	ended := p.run
	if ended.length == 0 || next == ended.char {
		return
	}
	p.run = run{}
	switch {
	case p.fence.length > 0:
		if ended.char == p.fence.char && ended.length >= p.fence.length && (ended.lineStart || p.onFenceLine) {
			p.fence = run{}
		}
	case p.span.length > 0:
		if ended.char == '`' && ended.length == p.span.length {
			p.span = run{}
		}
	case ended.length >= 3 && ended.lineStart:
		p.fence, p.onFenceLine = ended, true
	case ended.char == '`':
		p.span = ended
	}
}

func (p *page) add(c byte) {
	switch {
	case c == '\n':
		// A span ends with its line, so that one stray backtick cannot let markup
		// through for the rest of the answer. Three are a fence after a list marker.
		if p.span.length >= 3 {
			p.fence = p.span
		}
		p.indent, p.midLine, p.span, p.onFenceLine = 0, false, run{}, false
	case c == ' ' && !p.midLine:
		p.indent++
	case c == '\t' && !p.midLine:
		p.indent += codeIndent
	case c == '`' || c == '~':
		if p.run.length == 0 {
			p.run = run{char: c, lineStart: !p.midLine}
		}
		p.run.length++
		p.midLine = true
	default:
		p.midLine = true
	}
}
