package markdown

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// softHyphen is invisible, and is reported to keep Slack from acting on the mark
// beside it. mrkdwn has no escape for those marks.
const softHyphen = "\u00ad"

var (
	slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// linkTarget admits nothing that Slack could read as a person, a channel or a command.
	linkTarget = regexp.MustCompile(`^(?i:https?://|mailto:|tel:)\S`)
)

// Mrkdwn converts the result of ForSlack, or a part of it, to Slack's older
// markup, for a text object with verbatim set. The only angle brackets in it are
// those of links and quotes, so it mentions nobody. It can be several times as
// long as the text: a caller with a limit measures the result.
func Mrkdwn(text string) string {
	source := []byte(text)
	if tangled(source) {
		return mrkdwnLiteral(unescape(source))
	}
	w := mrkdwnWriter{source: source}
	w.blocks(parse(source))
	return strings.TrimSuffix(w.out.String(), "\n")
}

type mrkdwnWriter struct {
	source []byte
	out    strings.Builder
	// margin stands before the next line, and indent before those after it.
	margin, indent string
	depth          int
}

func (w *mrkdwnWriter) write(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		w.out.WriteString(strings.TrimRight(w.margin+line, " ") + "\n")
		w.margin = w.indent
	}
}

func (w *mrkdwnWriter) blocks(parent ast.Node) {
	if !parent.HasChildren() {
		w.write("") // an empty item still has its number
	}
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if node != parent.FirstChild() && parent.Kind() != ast.KindListItem {
			w.write("")
		}
		w.block(node)
	}
}

func (w *mrkdwnWriter) block(node ast.Node) {
	switch node := node.(type) {
	case *ast.Heading:
		w.write(styled("*", w.inline(node, "*")))
	case *ast.ThematicBreak:
		w.write(rule)
	case *ast.Blockquote:
		mark := "> "
		if w.depth > 0 {
			mark = "&gt; " // Slack quotes only from the start of a line
		}
		w.nested(node, mark, mark)
	case *ast.List:
		number := node.Start
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			mark := "• "
			if node.IsOrdered() {
				mark, number = strconv.Itoa(number)+". ", number+1
			}
			w.nested(item, mark, "    ")
		}
	case *ast.FencedCodeBlock:
		code := string(node.Lines().Value(w.source))
		if node.Info != nil && !language.Match(node.Info.Value(w.source)) {
			code = string(node.Info.Value(w.source)) + "\n" + code
		}
		w.code(code)
	case *ast.CodeBlock:
		w.code(string(node.Lines().Value(w.source)))
	case *gfm.Table:
		w.table(node)
	default:
		w.write(w.inline(node, ""))
	}
}

func (w *mrkdwnWriter) nested(container ast.Node, mark, indent string) {
	outer := w.indent
	w.margin += mark
	if w.depth++; w.depth <= deepestIndent {
		w.indent += indent
	}
	w.blocks(container)
	w.depth--
	w.margin, w.indent = outer, outer
}

// code stands outside any list or quote, whose margin Slack would show as code.
func (w *mrkdwnWriter) code(code string) {
	if w.margin != w.indent {
		w.write("")
	}
	w.out.WriteString("```\n" + slackEntities.Replace(keepFenceOpen.Replace(strings.TrimSuffix(code, "\n"))) + "\n```\n")
}

func (w *mrkdwnWriter) table(table *gfm.Table) {
	if drawn, ok := narrowGrid(table, w.source); ok {
		w.code(drawn)
		return
	}
	names := tableRow(table.FirstChild(), w.source, func(cell ast.Node) string { return w.inline(cell, "*") }, mrkdwnSource)
	rows := tableBody(table, w.source, func(cell ast.Node) string { return w.inline(cell, "") }, mrkdwnSource)
	w.write(strings.Join(rowList(names, rows, listStyle{bullet: "• ", bold: "*"}), "\n"))
}

// inline renders the children of a node that stands inside the marks in open.
func (w *mrkdwnWriter) inline(parent ast.Node, open string) string {
	var out strings.Builder
	afterMark := false
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		var piece string
		marked := false
		switch current := node.(type) {
		case *ast.Text:
			piece, node = w.words(current)
		case *ast.Emphasis:
			piece, marked = w.emphasis(node, "_*"[current.Level-1:current.Level], open), true
		case *gfm.Strikethrough:
			piece, marked = w.emphasis(node, "~", open), true
		case *ast.CodeSpan:
			piece, marked = mrkdwnCode(plainInline(node, w.source)), true
		case *ast.AutoLink:
			piece = w.autoLink(current)
		case *ast.Link:
			piece = w.link(node, current.Destination, current.Title)
		case *ast.Image:
			piece = w.link(node, current.Destination, current.Title)
		case *gfm.TaskCheckBox:
			piece = checkBox(current) + " "
		}
		// Slack ignores a mark that touches a word.
		last, _ := utf8.DecodeLastRuneInString(out.String())
		first, _ := utf8.DecodeRuneInString(piece)
		if marked && (afterMark || isLetterOrDigit(last)) || afterMark && isLetterOrDigit(first) {
			out.WriteString(zeroWidth)
		}
		out.WriteString(piece)
		afterMark = marked
	}
	return out.String()
}

func isLetterOrDigit(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// words joins a run of text nodes, since goldmark cuts text at each mark that it
// considers. It also returns the last of them.
func (w *mrkdwnWriter) words(node *ast.Text) (string, ast.Node) {
	var run strings.Builder
	for {
		run.WriteString(plainText(node, w.source))
		next, ok := node.NextSibling().(*ast.Text)
		if !ok {
			return mrkdwnLiteral(run.String()), node
		}
		node = next
	}
}

func (w *mrkdwnWriter) emphasis(node ast.Node, mark, open string) string {
	if strings.Contains(open, mark) {
		return w.inline(node, open)
	}
	return styled(mark, w.inline(node, open+mark))
}

// styled marks each line by itself, since Slack's styles end with the line.
func styled(mark, text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if words := strings.TrimSpace(line); words != "" {
			lines[i] = strings.Replace(line, words, mark+words+mark, 1)
		}
	}
	return strings.Join(lines, "\n")
}

func (w *mrkdwnWriter) autoLink(link *ast.AutoLink) string {
	address := unescape(link.Label(w.source))
	if link.AutoLinkType == ast.AutoLinkEmail {
		return mrkdwnLink(address, "mailto:"+address)
	}
	return mrkdwnLink(address, address)
}

func (w *mrkdwnWriter) link(node ast.Node, destination, title []byte) string {
	link := mrkdwnLink(plainInline(node, w.source), unescape(destination))
	if len(title) > 0 {
		link += " (" + mrkdwnSource(string(title)) + ")"
	}
	return link
}

func mrkdwnLink(label, target string) string {
	if !linkTarget.MatchString(target) {
		return mrkdwnLiteral(plainLink(label, target))
	}
	shown := slackEntities.Replace(strings.ReplaceAll(target, "\n", " "))
	if label != target {
		shown = cmp.Or(mrkdwnLiteral(strings.ReplaceAll(label, "\n", " ")), shown)
	}
	return "<" + slackEntities.Replace(escapeURL(target)) + "|" + shown + ">"
}

func mrkdwnCode(code string) string {
	code = strings.ReplaceAll(code, "\n", " ")
	if strings.Contains(code, "`") {
		return mrkdwnLiteral(code) // Slack's code spans cannot hold one
	}
	return "`" + slackEntities.Replace(code) + "`"
}

// mrkdwnSource shows a stretch of Markdown that was not parsed.
func mrkdwnSource(md string) string { return mrkdwnLiteral(unescape([]byte(md))) }

// mrkdwnLiteral makes text show as it is. A mark inside a word, or between two
// spaces, means nothing to Slack and is left alone.
func mrkdwnLiteral(text string) string {
	var out strings.Builder
	for i := range len(text) {
		mark, inert := strings.IndexByte("*_~`", text[i]) >= 0, false
		if mark && text[i] != '`' && i > 0 && i < len(text)-1 {
			before, after := rune(text[i-1]), rune(text[i+1])
			inert = before == ' ' && after == ' ' || isAlphanumeric(before) && isAlphanumeric(after)
		}
		if mark && !inert {
			out.WriteString(softHyphen + text[i:i+1] + softHyphen)
		} else {
			out.WriteByte(text[i])
		}
	}
	return slackEntities.Replace(out.String())
}
