package markdown

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

const (
	deepestHeading = 3
	rule           = "──────────"
)

var (
	closingFence = regexp.MustCompile("^[ \t>]*(`{3,}|~{3,})[ \t\r]*(?:\n|$)")
	// Discord and mrkdwn end a code block at any three backticks.
	keepFenceOpen = strings.NewReplacer("```", "`"+zeroWidth+"`"+zeroWidth+"`"+zeroWidth)
)

// ForDiscord rewrites what Discord does not render: tables, images, rules, task
// lists, deep headings, link titles, reference links, entities, LaTeX, citation
// markers and fences other than three backticks. It leaves mentions alone, since
// allowed_mentions is what silences them.
func ForDiscord(md string) string {
	md = readable(md)
	if !strings.ContainsAny(md, "|[#`~*_&") && !strings.Contains(md, "--") && !strings.Contains(md, "- -") {
		return md
	}
	e := discordEditor{editor{source: []byte(md)}}
	visit(parse(e.source), e.convert)
	return e.apply(0, len(md))
}

type discordEditor struct{ editor }

func (e *discordEditor) convert(node ast.Node) bool {
	start := node.Pos()
	switch node := node.(type) {
	case *ast.Text:
		if !node.IsRaw() {
			e.decodeEntities(node.Segment)
		}
	case *ast.AutoLink:
		e.decodeAmpersands(addressOf(node, e.source))
	case *ast.Heading:
		if marks := bytes.IndexByte(e.source[start:], '#'); marks >= 0 && node.Level > deepestHeading {
			e.replace(start+marks, start+marks+node.Level-deepestHeading, "")
		}
	case *ast.ThematicBreak:
		e.replace(start, lineEnd(e.source, start), rule)
	case *gfm.TaskCheckBox:
		e.replace(start, start+len("[x]"), checkBox(node))
	case *ast.Image:
		e.imageAsLink(node)
		if !insideLink(node) {
			e.plainTarget(node, node.Destination, node.Title)
		}
	case *ast.Link:
		tail := tailOf(node)
		if bytes.Equal(e.source[start+1:tail.Start], node.Destination) {
			// Discord refuses to mask a link whose label is a URL.
			e.replace(start, tail.Stop, unescape(node.Destination))
			return false
		}
		e.plainTarget(node, node.Destination, node.Title)
	case *ast.FencedCodeBlock:
		e.plainFence(node)
	case *gfm.Table:
		e.table(node)
		return false
	}
	return true
}

// plainTarget leaves a link with no title, and no entities in its address.
func (e *discordEditor) plainTarget(link ast.Node, destination, title []byte) {
	if tail := tailOf(link); len(title) > 0 {
		e.replace(tail.Start, tail.Stop, "]("+escapeURL(unescape(destination))+")")
	} else {
		e.decodeAmpersands(tail)
	}
}

func (e *discordEditor) decodeAmpersands(address text.Segment) {
	if written := string(address.Value(e.source)); strings.Contains(written, "&amp;") {
		e.replace(address.Start, address.Stop, strings.ReplaceAll(written, "&amp;", "&"))
	}
}

func (e *discordEditor) decodeEntities(words text.Segment) {
	written := e.source[words.Start:words.Stop]
	if !bytes.Contains(written, []byte("&")) {
		return
	}
	for _, match := range escapeOrEntity.FindAllIndex(written, -1) {
		entity := string(written[match[0]:match[1]])
		decoded := decodeEntity(entity)
		switch {
		case decoded == entity:
			continue
		case strings.ContainsFunc(decoded, unicode.IsControl):
			decoded = " "
		case strings.ContainsAny(decoded, "\\`*_~|[]<>#-"):
			decoded = `\` + decoded
		}
		e.replace(words.Start+match[0], words.Start+match[1], decoded)
	}
}

func (e *discordEditor) plainFence(block *ast.FencedCodeBlock) {
	start := min(block.Pos(), len(e.source))
	start += max(bytes.IndexAny(e.source[start:], "`~"), 0)
	next := min(lineEnd(e.source, start)+1, len(e.source))
	opener := e.source[start:next]
	e.replace(start, next-len(bytes.TrimLeft(opener, string(opener[:min(1, len(opener))]))), "```")
	for _, line := range segments(block) {
		if code := e.source[line.Start:line.Stop]; bytes.Contains(code, []byte("```")) {
			e.replace(line.Start, line.Stop, keepFenceOpen.Replace(string(code)))
		}
		next = line.Stop
	}
	if closer := closingFence.FindSubmatchIndex(e.source[next:]); closer != nil {
		e.replace(next+closer[2], next+closer[3], "```")
	}
}

// table draws a narrow table as a grid in a code block. A wide one would wrap,
// and links would not open there, so those become a list.
func (e *discordEditor) table(table *gfm.Table) {
	start := table.FirstChild().Pos()
	stop := lineEnd(e.source, table.LastChild().Pos())
	if table.ChildCount() == 1 {
		stop = lineEnd(e.source, min(stop+1, len(e.source))) // the delimiter row
	}
	var lines []string
	if drawn, ok := narrowGrid(table, e.source); ok {
		lines = strings.Split("```\n"+keepFenceOpen.Replace(drawn)+"\n```", "\n")
	} else {
		names := tableRow(table.FirstChild(), e.source, func(cell ast.Node) string { return Escape(plainInline(cell, e.source)) }, asWritten)
		lines = rowList(names, tableBody(table, e.source, e.cell, asWritten), listStyle{bullet: "- ", bold: "**"})
	}
	prefix := continuation(string(e.source[bytes.LastIndexByte(e.source[:start], '\n')+1 : start]))
	e.replace(start, stop, strings.Join(lines, "\n"+prefix))
}

func (e *discordEditor) cell(cell ast.Node) string {
	inner := discordEditor{editor{source: e.source}}
	visit(cell, inner.convert)
	return inner.apply(cell.Lines().At(0).Start, cell.Lines().At(0).Stop)
}
