package markdown

import (
	"bytes"
	"regexp"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// addressRest is a web address from its colon on.
var addressRest = regexp.MustCompile(`^://[\pL\pN](?:[\pL\pN\pM!#$%&'()+,./:;=?@_~-]|\\[_~&$=])*`)

// bareAddresses makes a link of a web address in running text, so that nothing
// in it is taken for markup. goldmark's own extension wants a space before the
// address, and misses ports, IP addresses and letters outside ASCII.
type bareAddresses struct{}

func (bareAddresses) Trigger() []byte { return []byte{':'} }

func (bareAddresses) Parse(parent ast.Node, block text.Reader, _ parser.Context) ast.Node {
	line, at := block.PeekLine()
	before, ok := parent.LastChild().(*ast.Text)
	if !ok || before.Segment.Stop != at.Start {
		return nil
	}
	for _, scheme := range []string{"https", "http"} {
		if !bytes.HasSuffix(before.Value(block.Source()), []byte(scheme)) {
			continue
		}
		rest := trimAddress(addressRest.Find(line))
		if len(rest) == 0 {
			return nil
		}
		before.Segment.Stop -= len(scheme)
		block.Advance(len(rest))
		link := ast.NewAutoLink(ast.AutoLinkURL, ast.NewTextSegment(text.NewSegment(before.Segment.Stop, at.Start+len(rest))))
		link.SetPos(before.Segment.Stop)
		return link
	}
	return nil
}

// trimAddress leaves out the punctuation of the sentence around an address.
func trimAddress(address []byte) []byte {
	address, _, _ = bytes.Cut(address, []byte("&lt;"))
	address, _, _ = bytes.Cut(address, []byte("&gt;"))
	unopened := bytes.Count(address, []byte(")")) - bytes.Count(address, []byte("("))
	for {
		address = bytes.TrimRight(address, `!&',.:;?_~\`)
		if unopened <= 0 || !bytes.HasSuffix(address, []byte(")")) {
			return address
		}
		address, unopened = address[:len(address)-1], unopened-1
	}
}

// addressOf is where an autolink's address lies, with or without angle brackets.
func addressOf(link *ast.AutoLink, source []byte) text.Segment {
	start := link.Pos()
	if source[start] == '<' {
		start++
	}
	return text.NewSegment(start, min(start+len(link.Label(source)), len(source)))
}
