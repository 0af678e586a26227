// Package markdown makes untrusted Markdown fit a chat service: it converts what
// a service cannot render, defuses pings, and splits long text. It rewrites only
// what it must, so that a growing draft converts to growing text.
package markdown

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// zeroWidth breaks up markup without changing how the text looks.
const zeroWidth = "\u200b"

// chatParser leaves out what chat services do not agree on (HTML, underlined
// headings, reference links), so that it stays the text that it is.
var chatParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(extension.NewTaskCheckBoxParser(), 0),
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(measuredLinks{parser.NewLinkParser().(linkParser)}, 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(bareAddresses{}, 400),
			util.Prioritized(parser.NewEmphasisParser(), 500),
			util.Prioritized(doubleTildes{extension.NewStrikethroughParser()}, 500),
		),
		parser.WithParagraphTransformers(util.Prioritized(denseTables{}, 200)),
	)
})

type linkParser interface {
	parser.InlineParser
	parser.CloseBlocker
}

// measuredLinks notes where the "](url)" of each link and image lies, which
// goldmark does not keep.
type measuredLinks struct{ linkParser }

const tailAttribute = "tail"

func (p measuredLinks) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	_, before := block.Position()
	node := p.linkParser.Parse(parent, block, context)
	if node != nil && (node.Kind() == ast.KindLink || node.Kind() == ast.KindImage) {
		_, after := block.Position()
		node.SetAttributeString(tailAttribute, text.NewSegment(before.Start, after.Start))
	}
	return node
}

func tailOf(link ast.Node) text.Segment {
	tail, _ := link.AttributeString(tailAttribute)
	return tail.(text.Segment)
}

// doubleTildes strikes out only what both services do, so that "5~10 or 20~30"
// keeps its tildes.
type doubleTildes struct{ parser.InlineParser }

func (p doubleTildes) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	if line, _ := block.PeekLine(); !bytes.HasPrefix(line, []byte("~~")) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, context)
}

// denseTables refuses a table with more cells than bytes. goldmark pads every
// row to the header's width, so a few kilobytes could ask for gigabytes.
type denseTables struct{}

func (denseTables) Transform(paragraph *ast.Paragraph, reader text.Reader, context parser.Context) {
	lines := segments(paragraph)
	size, columns := 0, 0
	for _, line := range lines {
		size += line.Len()
		columns = max(columns, bytes.Count(line.Value(reader.Source()), []byte("|")))
	}
	if columns > 0 && columns*len(lines) <= size {
		extension.NewTableParagraphTransformer().Transform(paragraph, reader, context)
	}
}

func segments(block ast.Node) []text.Segment {
	return block.Lines().Sliced(0, block.Lines().Len())
}

// parse gives an empty document for text that is too tangled, which is then
// passed on as it is, less its pings.
func parse(source []byte) ast.Node {
	if tangled(source) {
		return ast.NewDocument()
	}
	return chatParser().Parse(text.NewReader(source))
}

// mostMarks is the most markup that one paragraph, item or row may hold.
// goldmark's time grows with its square: 64 KB of "- " takes five seconds.
const mostMarks = 2000

func tangled(source []byte) bool {
	marks := 0
	for line := range bytes.Lines(source) {
		if util.IsBlank(line) || line[0] == '|' || bytes.HasPrefix(line, []byte("- ")) {
			marks = 0
		}
		for i, b := range line {
			switch b {
			case '*', '_', '~', '[', '>':
				marks++
			case ' ', '\t':
				if i > 0 && strings.IndexByte("-+.)", line[i-1]) >= 0 {
					marks++ // perhaps a list in a list
				}
			}
		}
		if marks > mostMarks {
			return true
		}
	}
	return false
}

// visit calls enter for each node in order, and for its children if it returns true.
func visit(node ast.Node, enter func(ast.Node) bool) {
	if !enter(node) {
		return
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		visit(child, enter)
	}
}

// editor collects replacements of parts of a source.
type editor struct {
	source []byte
	edits  []edit
}

type edit struct {
	start, stop int
	text        string
}

func (e *editor) replace(start, stop int, text string) {
	e.edits = append(e.edits, edit{start, stop, text})
}

// apply returns a stretch of the source with the edits made. Of two edits that
// overlap, the one that starts first wins.
func (e *editor) apply(start, stop int) string {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	for _, edit := range e.edits {
		if edit.start >= start && edit.stop <= stop {
			out.Write(e.source[start:edit.start])
			out.WriteString(edit.text)
			start = edit.stop
		}
	}
	out.Write(e.source[start:stop])
	return out.String()
}

// imageAsLink keeps a service from fetching a URL that the model wrote.
func (e *editor) imageAsLink(image *ast.Image) {
	start, tail := image.Pos(), tailOf(image)
	label := ""
	if !image.HasChildren() {
		label = "image"
	}
	switch {
	case insideLink(image): // links do not nest, so a badge leaves only its label
		e.replace(start, start+len("!["), zeroWidth+label)
		e.replace(tail.Start, tail.Stop, zeroWidth)
	case start > 0 && e.source[start-1] == '!':
		e.replace(start, start+len("!["), " ["+label)
	default:
		e.replace(start, start+len("!["), "["+label)
	}
}

func insideLink(node ast.Node) bool {
	for node = node.Parent(); node != nil; node = node.Parent() {
		if node.Kind() == ast.KindLink || node.Kind() == ast.KindImage {
			return true
		}
	}
	return false
}

// lineEnd is the offset of the line break at or after an offset, or of the end.
func lineEnd(source []byte, offset int) int {
	if i := bytes.IndexByte(source[offset:], '\n'); i >= 0 {
		return offset + i
	}
	return len(source)
}

// continuation turns what stands before a block on its first line, such as
// "> 1. ", into what must stand before its other lines.
func continuation(prefix string) string {
	return strings.Map(func(r rune) rune {
		if r == '>' || r == '\t' {
			return r
		}
		return ' '
	}, prefix)
}
