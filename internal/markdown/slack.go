package markdown

import (
	"regexp"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var (
	// slackSuspect also matches URLs and addresses, in order to step over them.
	slackSuspect = regexp.MustCompile(`(?i)\\*<[!@]|https?://[^\s<>()\[\]*` + "`" + `]+|[a-z0-9]@|@(?:here|channel|everyone|group)`)
	// slackPing tells a real ping from code such as <!DOCTYPE html>.
	slackPing = regexp.MustCompile(`^<(?:@|!(?i:here|channel|everyone|group|subteam))`)
)

// ForSlack returns Markdown for a markdown block or markdown_text that notifies
// nobody and embeds no image. URLs are untouched. So is code, except that a
// literal ping such as <!here> gets a zero-width space: Slack does not say
// whether code protects it. LaTeX, citation markers and reference links become
// ordinary Markdown.
func ForSlack(md string) string {
	md = readable(md) // first, since dropping a marker could join the halves of a ping
	if !strings.Contains(md, "@") && !strings.Contains(md, "<!") && !strings.Contains(md, "![") {
		return md
	}
	e := editor{source: []byte(md)}
	var code []text.Segment
	visit(parse(e.source), func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Image:
			e.imageAsLink(node)
		case *ast.FencedCodeBlock:
			code = append(code, segments(node)...)
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				code = append(code, node.Segment)
			}
		}
		return true
	})
	// Pings are sought in the source, not the tree, in case Slack parses it differently.
	for _, match := range slackSuspect.FindAllStringIndex(md, -1) {
		start, stop := match[0], match[1]
		next := sort.Search(len(code), func(i int) bool { return code[i].Stop > start })
		inCode := next < len(code) && code[next].Start <= start
		switch bracket := stop - len("<!"); {
		case md[start] == '@':
			if !inCode && (stop == len(md) || !isAlphanumeric(rune(md[stop]))) {
				e.replace(start, start+1, "@"+zeroWidth)
			}
		case md[bracket] != '<':
		case !inCode:
			escaped := (bracket - start) % 2 // a backslash would escape the entity
			e.replace(bracket-escaped, bracket+1, "&lt;")
			if md[stop-1] == '@' {
				e.replace(stop-1, stop, "@"+zeroWidth)
			}
		case slackPing.MatchString(md[bracket:]):
			e.replace(bracket, bracket+1, "<"+zeroWidth)
		}
	}
	return e.apply(0, len(md))
}
