package markdown

import (
	"bytes"
	"html"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

// deepestIndent is the nesting past which Plain stops indenting.
const deepestIndent = 16

var escapeOrEntity = regexp.MustCompile(`\\[[:punct:]]|` + entity)

// Plain returns the text without its markup; a link becomes "label (url)". The
// result is not safe to send anywhere unescaped.
func Plain(md string) string {
	md = readable(md)
	source := []byte(md)
	if !strings.ContainsAny(md, "|[#`~*_<&\\") || tangled(source) {
		return strings.TrimSpace(md)
	}
	return plainBlocks(parse(source), source, 0)
}

func plainBlocks(parent ast.Node, source []byte, depth int) string {
	separator := "\n\n"
	if parent.Kind() == ast.KindList || parent.Kind() == ast.KindListItem {
		separator = "\n"
	}
	var blocks []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		block := plainBlock(node, source, depth)
		if list, ok := parent.(*ast.List); ok {
			marker := "- "
			if list.IsOrdered() {
				marker = strconv.Itoa(list.Start+len(blocks)) + ". "
			}
			block = indent(block, marker, depth)
		}
		blocks = append(blocks, block)
	}
	return strings.Join(blocks, separator)
}

func plainBlock(node ast.Node, source []byte, depth int) string {
	switch node := node.(type) {
	case *ast.List, *ast.ListItem:
		return plainBlocks(node, source, depth+1)
	case *ast.Blockquote:
		return indent(plainBlocks(node, source, depth+1), "> ", depth)
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		return strings.TrimRight(string(node.Lines().Value(source)), "\n")
	case *ast.ThematicBreak:
		return "---"
	case *gfm.Table:
		return grid(plainCells(node, source), node.Alignments)
	}
	return plainInline(node, source)
}

func indent(block, marker string, depth int) string {
	if depth > deepestIndent {
		return block
	}
	return marker + strings.ReplaceAll(block, "\n", "\n"+continuation(marker))
}

func plainInline(parent ast.Node, source []byte) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			out.WriteString(plainText(node, source))
		case *ast.AutoLink:
			out.WriteString(unescape(node.Label(source)))
		case *ast.Link:
			out.WriteString(plainLink(plainInline(node, source), unescape(node.Destination)))
		case *ast.Image:
			out.WriteString(plainLink(plainInline(node, source), unescape(node.Destination)))
		case *gfm.TaskCheckBox:
			out.WriteString(checkBox(node) + " ")
		default:
			out.WriteString(plainInline(node, source))
		}
	}
	return out.String()
}

func plainText(node *ast.Text, source []byte) string {
	text := string(node.Value(source))
	if !node.IsRaw() {
		text = unescape(node.Value(source))
	}
	if node.SoftLineBreak() || node.HardLineBreak() {
		text += "\n"
	}
	return text
}

func plainLink(label, url string) string {
	switch {
	case url == "":
		return label
	case label == "" || label == url:
		return url
	}
	return label + " (" + url + ")"
}

func checkBox(box *gfm.TaskCheckBox) string {
	if box.IsChecked {
		return "☑"
	}
	return "☐"
}

func unescape(text []byte) string {
	if !bytes.ContainsAny(text, `\&`) {
		return string(text)
	}
	return escapeOrEntity.ReplaceAllStringFunc(string(text), func(match string) string {
		if match[0] == '\\' {
			return match[1:]
		}
		return decodeEntity(match)
	})
}

// decodeEntity leaves an unknown name alone, where a browser would read the
// start of "&notes;" as "¬".
func decodeEntity(entity string) string {
	decoded := html.UnescapeString(entity)
	if len(decoded) > 1 && strings.HasSuffix(decoded, ";") {
		return entity
	}
	return decoded
}
