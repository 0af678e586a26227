package fakeslack

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// scanMarkdown notes whom standard Markdown notifies. Slack turns code into
// preformatted text, where a mention is only characters. It does not say what
// becomes of a bare @here, so that counts.
func (c *content) scanMarkdown(markdown string) {
	if !strings.Contains(markdown, "@") && !strings.Contains(markdown, "<!") {
		c.scan(markdown, false)
		return
	}
	source := []byte(markdown)
	prose := bytes.Clone(source)
	blank := func(segment text.Segment) {
		copy(prose[segment.Start:segment.Stop], bytes.Repeat([]byte(" "), segment.Stop-segment.Start))
	}
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(n ast.Node, _ bool) (ast.WalkStatus, error) {
		if code, ok := n.(*ast.Text); ok && n.Parent().Kind() == ast.KindCodeSpan {
			blank(code.Segment)
		}
		if n.Kind() == ast.KindFencedCodeBlock {
			for i := range n.Lines().Len() {
				blank(n.Lines().At(i))
			}
		}
		return ast.WalkContinue, nil
	})
	c.scan(string(prose), true)
}
