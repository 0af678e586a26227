package passage

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/source"
)

const (
	// maxCharacters is about 300 tokens of English, which embedding models take whole.
	maxCharacters = 1200
	// overlapCharacters are repeated where a cut falls inside a paragraph.
	overlapCharacters = 150
	// maxHeaderBytes of a table's header are repeated with each further part of the table.
	maxHeaderBytes = 400
)

// breaks are the places to cut at, the best first. Each is given the character before a place, and the one after.
var breaks = []func(before, after rune) bool{
	func(before, after rune) bool { return before == '\n' && (after == '\n' || after == '\r') },
	func(before, after rune) bool { return before == '\n' && after == '|' },
	func(before, after rune) bool {
		return unicode.Is(unicode.Sentence_Terminal, before) && (unicode.IsSpace(after) || before > unicode.MaxLatin1)
	},
	func(before, _ rune) bool { return before == '\n' },
	func(before, _ rune) bool { return unicode.IsSpace(before) },
	func(_, after rune) bool { return !unicode.IsMark(after) },
}

// wholeBreaks are the first so many, which leave nothing for an overlap to join.
const wholeBreaks = 2

// cut divides a text into parts of about the same length.
func cut(text string) (parts []string) {
	rest, header := []rune(text), ""
	for len(rest) > 0 {
		end, next := len(rest), len(rest)
		if len(rest) > maxCharacters {
			even := len(rest) / (len(rest)/(maxCharacters-overlapCharacters) + 1)
			end, next = firstCut(rest, min(even+even/3, maxCharacters))
		}
		if part := strings.TrimSpace(string(rest[:end])); part != "" {
			if part[0] == '|' && !startsWithHeader(part) {
				part = header + part
			}
			parts, header = append(parts, part), lastHeader(part)
		}
		rest = rest[next:]
	}
	return parts
}

// cutRows divides CSV between its lines. If the first names the columns of one of the tables, each part starts with it.
func cutRows(text string, tables []source.Table) (parts []string) {
	header, rows, _ := strings.Cut(text, "\n")
	isNamed := func(table source.Table) bool {
		return strings.Join(table.Header, "") != "" && !slices.ContainsFunc(table.Header, func(name string) bool { return !strings.Contains(header, name) })
	}
	if header += "\n"; rows == "" || len(header) > maxHeaderBytes || !slices.ContainsFunc(tables, isNamed) {
		header, rows = "", text
	}
	start, end, length := 0, 0, 0
	finish := func() {
		for _, part := range cut(rows[start:end]) { // one row may be too long
			parts = append(parts, header+part)
		}
		start, length = end, 0
	}
	for row := range strings.Lines(rows) {
		if length+utf8.RuneCountInString(header+row) > maxCharacters {
			finish()
		}
		end, length = end+len(row), length+utf8.RuneCountInString(row)
	}
	finish()
	return parts
}

// firstCut returns where the first part ends, between half of limit and limit, and where the next begins.
func firstCut(text []rune, limit int) (end, next int) {
	for rank, isBreak := range breaks {
		for end = limit; end > limit/2; end-- {
			switch {
			case !isBreak(text[end-1], text[end]):
			case rank < wholeBreaks:
				return end, end
			default:
				next = end - overlapCharacters
				return end, next + slices.IndexFunc(text[next:end], unicode.IsSpace) + 1
			}
		}
	}
	return limit, limit
}

var tableHeader = regexp.MustCompile(`(?m)^\|.*\n\|[-:| ]+\r?\n`)

func startsWithHeader(text string) bool {
	first := tableHeader.FindStringIndex(text)
	return first != nil && first[0] == 0
}

// lastHeader returns the header of the Markdown table that a text ends in, or "".
func lastHeader(text string) string {
	if !strings.Contains(text, "\n|") { // far quicker than the pattern, and true of most text
		return ""
	}
	all := tableHeader.FindAllStringIndex(text, -1)
	if all == nil {
		return ""
	}
	start, end := all[len(all)-1][0], all[len(all)-1][1]
	if end-start > maxHeaderBytes || strings.Contains(text[end:], "\n\n") {
		return ""
	}
	return text[start:end]
}
