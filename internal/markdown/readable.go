package markdown

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var (
	// citation matches the markers that some models write for their vendor's own
	// app. They name a search result or file that no reader of ours can open.
	citation = regexp.MustCompile(`^(?:\x{e200}(?:file)?cite\x{e202}[^\x{e200}\x{e201}\n]{0,300}\x{e201}|【[\w:]{1,20}†([^【】\n]{0,300})】)`)
	breakTag = regexp.MustCompile(`^<br ?/?>`)
)

// readable rewrites, as ordinary Markdown, what models write but the services
// would show raw or lose.
func readable(md string) string {
	return inlineReferences(rewriteInline(escapeStrayPipes(md)))
}

// proseEditor edits text outside code and addresses. It parses the text only
// once there is something to edit, which most drafts lack.
type proseEditor struct {
	md string
	editor
	// literal lists, in order, the stretches that are not prose.
	literal []text.Segment
}

func (e *proseEditor) isProse(offset int) bool {
	if e.source == nil {
		e.source = []byte(e.md)
		e.literal = literalStretches(e.source)
	}
	next := sort.Search(len(e.literal), func(i int) bool { return e.literal[i].Stop > offset })
	return next == len(e.literal) || e.literal[next].Start > offset
}

func (e *proseEditor) result() string {
	if len(e.edits) == 0 {
		return e.md
	}
	return e.apply(0, len(e.md))
}

func literalStretches(source []byte) []text.Segment {
	if tangled(source) {
		return []text.Segment{text.NewSegment(0, len(source))} // any of it may be code
	}
	var stretches []text.Segment
	visit(parse(source), func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			stretches = append(stretches, segments(node)...)
		case *ast.Text:
			if node.IsRaw() {
				stretches = append(stretches, node.Segment)
			}
		case *ast.AutoLink:
			stretches = append(stretches, addressOf(node, source))
		case *ast.Link, *ast.Image:
			stretches = append(stretches, tailOf(node))
		}
		return true
	})
	slices.SortFunc(stretches, func(a, b text.Segment) int { return cmp.Compare(a.Start, b.Start) })
	return stretches
}

func rewriteInline(md string) string {
	e := proseEditor{md: md}
	lineStart := 0
	for i := 0; i < len(md); i++ {
		size, replacement := 0, ""
		switch md[i] {
		case '\n':
			lineStart = i + 1
		case '\\', '$':
			size, replacement = rewriteFormula(md, i, md[lineStart:i])
		case '*':
			size, replacement = rewriteProduct(md, i)
		case '<':
			size, replacement = rewriteBreak(md[lineStart:i], md[i:])
		case "【"[0], "\ue200"[0]:
			size, replacement = rewriteCitation(md, i)
		}
		if size > 0 && e.isProse(i) {
			e.replace(i, i+size, replacement)
			i += size - 1
		} else if md[i] == '\\' && !strings.HasPrefix(md[i+1:], "\n") {
			i++ // the next character is escaped
		}
	}
	return e.result()
}

// rewriteProduct escapes the sign in "2*3" and "2**3". A second one on the line
// would make emphasis of what stands between, and both would vanish.
func rewriteProduct(md string, at int) (size int, replacement string) {
	switch after := md[at+1:]; {
	case at == 0 || after == "":
	case endsFactor(md[at-1]) && (isAlphanumeric(rune(after[0])) || after[0] == '('):
		return 1, `\*`
	case isDigit(md[at-1]) && len(after) > 1 && after[0] == '*' && isDigit(after[1]):
		return 2, `\*\*`
	}
	return 0, ""
}

func endsFactor(b byte) bool { return isAlphanumeric(rune(b)) || b == ')' }

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// rewriteBreak turns <br> into a new line or, since a table's cell cannot have
// one, a space. In prose, one that follows a space is being talked about.
func rewriteBreak(before, rest string) (size int, replacement string) {
	if !strings.HasPrefix(rest, "<br") {
		return 0, ""
	}
	size = len(breakTag.FindString(rest))
	after, _, _ := strings.Cut(rest[size:], "\n")
	switch margin := marginOf(before); {
	case strings.Contains(before, "|") || strings.Contains(after, "|"):
		return size, " "
	case before != margin && strings.HasSuffix(before, " "):
		return 0, ""
	case strings.TrimSpace(after) == "":
		return size, ""
	default:
		return size, "\n" + margin
	}
}

// rewriteCitation drops a marker, but not an address in it.
func rewriteCitation(md string, at int) (size int, replacement string) {
	if !strings.HasPrefix(md[at:], "【") && !strings.HasPrefix(md[at:], "\ue200") {
		return 0, ""
	}
	match := citation.FindStringSubmatch(md[at:])
	if match == nil {
		return 0, ""
	}
	size = len(match[0])
	if strings.Contains(match[1], "://") {
		return size, " (" + match[1] + ")"
	}
	if strings.HasSuffix(md[:at], " ") && strings.HasPrefix(md[at+size:], " ") {
		size++
	}
	return size, ""
}

// lineBefore is the part of its line that precedes an offset.
func lineBefore(md string, offset int) string {
	return md[strings.LastIndexByte(md[:offset], '\n')+1 : offset]
}

// marginOf is the indentation and the quote marks that start a line.
func marginOf(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " \t>"))]
}
