package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// ansiStyle is a pair of escape sequences. None is a colour, so they suit any background.
type ansiStyle struct{ on, off string }

var (
	ansiBold      = ansiStyle{"\x1b[1m", "\x1b[22m"}
	ansiItalic    = ansiStyle{"\x1b[3m", "\x1b[23m"}
	ansiUnderline = ansiStyle{"\x1b[4m", "\x1b[24m"}
	ansiStruck    = ansiStyle{"\x1b[9m", "\x1b[29m"}
)

// IsStyle reports whether Styled uses an escape sequence.
func IsStyle(sequence string) bool {
	return slices.ContainsFunc([]ansiStyle{ansiBold, ansiItalic, ansiUnderline, ansiStruck}, func(s ansiStyle) bool {
		return sequence == s.on || sequence == s.off
	})
}

// Styled is Plain for a terminal, with emphasis as escape sequences. It passes on any that the text itself holds.
func Styled(md string) string {
	source := []byte(readable(md))
	if tangled(source) {
		return strings.TrimSpace(md)
	}
	document := parse(source)
	// A node's text is a stretch of the source, so each sequence is added to its end.
	sequence := func(code string) ast.Node {
		source = append(source, code...)
		return ast.NewRawTextSegment(text.NewSegment(len(source)-len(code), len(source)))
	}
	source = append(source, '\n')
	visit(document, func(node ast.Node) bool {
		if style, ok := styleOf(node); ok && node.HasChildren() {
			node.InsertBefore(node, node.FirstChild(), sequence(style.on))
			node.AppendChild(node, sequence(style.off))
		}
		return node.Kind() != gfm.KindTable // a grid would count the sequences as width
	})
	return plainBlocks(document, source, 0)
}

func styleOf(node ast.Node) (ansiStyle, bool) {
	switch node := node.(type) {
	case *ast.Heading:
		return ansiBold, true
	case *ast.Emphasis:
		if node.Level == 1 {
			return ansiItalic, true
		}
		return ansiBold, true
	case *ast.CodeSpan:
		return ansiUnderline, true
	case *gfm.Strikethrough:
		return ansiStruck, true
	}
	return ansiStyle{}, false
}
