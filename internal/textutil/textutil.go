// Package textutil shortens text, and makes it ready to print or to index.
package textutil

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Shorten cuts text to at most limit bytes, between characters, and marks the
// cut with an ellipsis.
func Shorten(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	end := max(limit-len(mark), 0)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Printable spells out, as JSON would, the characters that steer a terminal,
// reorder the text around them or hide a message. Tabs and line feeds stay.
func Printable(text string) string {
	if !strings.ContainsFunc(text, steers) {
		return text
	}
	return SpellOut(strings.ReplaceAll(text, "\r\n", "\n"), steers)
}

// SpellOut writes the chosen characters as JSON's escapes.
func SpellOut(text string, chosen func(rune) bool) string {
	var safe strings.Builder
	for _, r := range text {
		if !chosen(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	return safe.String()
}

func steers(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	const firstTag, lastTag = 0xE0000, 0xE007F // Invisible copies of ASCII.
	return unicode.Is(unicode.Bidi_Control, r) || firstTag <= r && r <= lastTag
}

// Excerpt is the start of a text as one printable line of at most width characters.
func Excerpt(text string, width int) string {
	head := text[:min(len(text), 8*width)]
	line := []rune(Printable(strings.Join(strings.Fields(strings.ToValidUTF8(head, "")), " ")))
	if len(line) <= width && len(head) == len(text) {
		return string(line)
	}
	return string(line[:min(len(line), width-1)]) + "…"
}

// Words leaves only lower-case words and spaces, for Postgres to index. Left to
// itself, it takes "pay/leave" for one word and drops <this>, and under the C locale it
// neither lowers Ä nor knows a curly quote from a letter. Each character of the unspaced scripts is a word.
func Words(text string, unspaced ...*unicode.RangeTable) string {
	var words strings.Builder
	words.Grow(len(text))
	for _, r := range norm.NFKC.String(text) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unspaced...):
			words.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r), unicode.IsDigit(r), unicode.IsMark(r):
			words.WriteRune(unicode.ToLower(r))
		default:
			words.WriteByte(' ')
		}
	}
	return words.String()
}

// JoinFilled joins those of the texts that are not blank.
func JoinFilled(texts []string, separator string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.TrimSpace(text) == "" }), separator)
}
