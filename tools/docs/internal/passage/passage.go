// Package passage cuts a document into the pieces that a search finds and cites.
package passage

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	maxLabelBytes = 200
	// Separator stands between the headings of a passage's context.
	Separator = " › "
)

// Split returns a document's passages. None crosses a section, so each has one place to
// be cited by. name shows the format, and page is the HTML that it was read from, if any.
func Split(name string, doc document.Document, page []byte) []store.Passage {
	format := strings.ToLower(path.Ext(name))
	title, sections := outline(doc, format)
	anchorOf := anchors(format, page)

	var passages []store.Passage
	var above []section
	for i, s := range sections {
		for len(above) > 0 && above[len(above)-1].level >= s.level {
			above = above[:len(above)-1]
		}
		p := store.Passage{Context: contextOf(title, above, s), Label: s.label(), Anchor: anchorOf(s)}
		if s.level > 0 {
			above = append(above, s)
		}
		// A heading with nothing under it is found through the sections below it, if there are any.
		alone := s.body == "" && s.level > 0 && !s.hadContents && (i+1 == len(sections) || sections[i+1].level <= s.level)
		if alone || len(plainHeading(s.heading)) > maxLabelBytes {
			s.body = strings.TrimSpace(s.heading + "\n\n" + s.body)
		}
		parts := cut
		if slices.Contains(rowFormats, format) {
			parts = func(text string) []string { return cutRows(text, doc.Tables) }
		}
		for _, p.Text = range parts(s.body) {
			passages = append(passages, p)
		}
	}
	return passages
}

func (s section) label() string { return textutil.Shorten(plainHeading(s.heading), maxLabelBytes) }

func contextOf(title string, above []section, s section) string {
	var labels []string
	for _, outer := range above {
		labels = append(labels, outer.label())
	}
	if title = textutil.Shorten(title, maxLabelBytes); title != s.label() && (labels == nil || labels[0] != title) {
		labels = append([]string{title}, labels...)
	}
	return textutil.JoinFilled(labels, Separator)
}

var (
	linkTarget = regexp.MustCompile(`\]\([^()\s]*(?:\([^()\s]*\)[^()\s]*)*(?: "[^"]*")?\)`)
	tag        = regexp.MustCompile(`</?(?:a|b|br|code|em|i|img|small|span|strong|sup)(?: [^<>]*)?/?>`)
	// permalink is the mark beside a heading that links to it, and explicitID is Markdown's way to name one.
	permalink  = regexp.MustCompile(`\[[^\pL\pN\]]*\]\([^)]*\)`)
	explicitID = regexp.MustCompile(`\s*\{ ?#([^\s{}]+) ?\}$`)
	markup     = strings.NewReplacer("**", "", "`", "", `\`, "", "[", "", "]", "")
)

func plainHeading(heading string) string {
	heading = permalink.ReplaceAllString(explicitID.ReplaceAllString(heading, ""), "")
	return strings.TrimSpace(markup.Replace(tag.ReplaceAllString(linkTarget.ReplaceAllString(heading, "]"), "")))
}

// Searchable returns what a search sees of a passage: where it stands, and its text without the addresses behind links.
func Searchable(name string, p store.Passage) (title, text string) {
	if _, address, ok := strings.Cut(name, "://"); ok {
		_, name, _ = strings.Cut(address, "/")
	}
	title = textutil.JoinFilled([]string{strings.TrimSuffix(name, path.Ext(name)), p.Context, p.Label}, Separator)
	return title, linkTarget.ReplaceAllString(p.Text, "]")
}

// rowFormats are read as CSV.
var rowFormats = []string{".csv", ".tsv", ".xlsx"}

// InTable reports whether a passage of a document has rows of a table.
func InTable(name, text string) bool {
	return slices.Contains(rowFormats, strings.ToLower(path.Ext(name))) || strings.HasPrefix(text, "|") || strings.Contains(text, "\n|")
}
