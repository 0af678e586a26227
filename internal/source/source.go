// Package source shows a text that is too big for a prompt: as an outline, by the page, or where it has some words.
// A place in a text is a byte offset, which each of those gives.
package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/textutil"
)

const (
	// Small is the most bytes that stay in the prompt from turn to turn.
	Small = 8000
	// PageBytes is the most that the model is given of one source at once.
	PageBytes = 80_000
	// MaxBytes is the most that is kept of one.
	MaxBytes = 20 << 20
)

// Source is a file, a page, a tool's result or a long message, whole.
type Source struct {
	Name   string
	Text   string
	Tables []Table
	// HasPictures marks an image, which has no text, or a scan.
	HasPictures bool
	// IsPage marks a fetched page or an attached file, which the model had no hand in.
	IsPage bool
	// Document is set for one of the team's documents.
	Document *Document
}

// Page returns at most limit bytes from a place, and says how to go on if there is more.
func (s Source) Page(from, limit int) string {
	from, end := boundary(s.Text, from), boundary(s.Text, from+limit)
	if end == len(s.Text) {
		return s.Text[from:]
	}
	if line := strings.LastIndexByte(s.Text[from:end], '\n') + 1; line > limit/2 {
		end = from + line
	}
	return s.Text[from:end] + GoOn(s.Name, end, len(s.Text))
}

// GoOn follows a part of a source that stops short of its end.
func GoOn(name string, from, size int) string {
	return fmt.Sprintf("\n(This goes on to byte %d. For more, use read with source %q and from %d, or with find.)", size, name, from)
}

// boundary is the start of the character at an offset, within the text.
func boundary(text string, offset int) int {
	offset = min(max(offset, 0), len(text))
	for offset > 0 && offset < len(text) && !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

// Introduce goes before an outline.
func Introduce(name string, size int) string {
	return fmt.Sprintf("Only an outline of its %d bytes follows. The tools read and run_code have all of it, as %q.", size, name)
}

// Outline says in about a kilobyte what a source holds: its tables, or its headings and its two ends.
func (s Source) Outline() string {
	const endBytes = 450
	if len(s.Tables) > 0 {
		return strings.TrimSpace(outlineTables(s.Tables) + "\n" + s.Notes())
	}
	start := textutil.Shorten(s.Text, endBytes)
	tailBytes, headings := endBytes, outlineHeadings(s.Text)
	if headings != "" { // they may only be a log's comments
		tailBytes, headings = endBytes/2, "\n\nHeadings, at byte:\n"+headings
	}
	tail := boundary(s.Text, max(len(s.Text)-tailBytes, len(start)))
	return fmt.Sprintf("%s%s\n\nIts end, from byte %d:\n%s", start, headings, tail, s.Text[tail:])
}

// headingOf returns the start of a Markdown heading, such as a page's number or a sheet's name, or "" for any other line.
func headingOf(line string) string {
	if title, ok := strings.CutPrefix(strings.TrimLeft(line, "#"), " "); ok && line[0] == '#' {
		return textutil.Excerpt(title, 40)
	}
	return ""
}

// outlineHeadings spreads those that it lists over the whole text.
func outlineHeadings(text string) string {
	const most = 16
	var all []string
	offset := 0
	for line := range strings.Lines(text) {
		if title := headingOf(line); title != "" {
			all = append(all, fmt.Sprint(offset, " ", title))
		}
		offset += len(line)
	}
	if len(all) <= most {
		return strings.Join(all, "\n")
	}
	var listed []string
	for i := range most {
		listed = append(listed, all[i*(len(all)-1)/(most-1)])
	}
	return fmt.Sprintf("%s\n(These are %d of %d.)", strings.Join(listed, "\n"), most, len(all))
}
