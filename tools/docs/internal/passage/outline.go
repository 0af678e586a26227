package passage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/errandbot/errand/internal/document"
)

// section is a heading with what stands under it, up to the next. A page, a sheet or a slide has level 0.
type section struct {
	level         int
	heading, body string
	// hadContents says that a table of contents was taken out of it.
	hadContents bool
}

var (
	markdownFormats = []string{".md", ".markdown", ".mdx"}
	// underlinedFormats may mark a heading with a line under it, and asciiDocFormats with equals signs before it.
	underlinedFormats = append([]string{".rst", ".txt", ""}, markdownFormats...)
	asciiDocFormats   = []string{".adoc", ".asciidoc"}

	frontMatter     = regexp.MustCompile(`(?s)^---\r?\n(.*?)\n---\s*(?:\n|$)`)
	asciiDocHeading = regexp.MustCompile(`^(={1,6}) +(\S.*)`)
	// A line of a table of contents is an item that only links within the page, or has dots that lead to a page number.
	contentsLine = regexp.MustCompile(`^\s*(?:[-*+]|[\d.]+)\s+[\d.* ]*\[.*\]\(#[^)]*\)\**\s*$`)
	dottedLine   = regexp.MustCompile(`(?:\. ?){6,}\s*\d{1,4}\s*$`)
	contentsName = regexp.MustCompile(`(?i)^\W*(?:table of )?contents\W*$`)
)

// outline returns a document's own title, if it has one, and its sections.
func outline(doc document.Document, format string) (title string, sections []section) {
	reader := sectionReader{format: format}
	title = doc.Title
	for i, s := range doc.Sections {
		first, rest, _ := strings.Cut(s.Text, "\n")
		next := section{heading: s.Label}
		if marks := len(first) - len(strings.TrimLeft(first, "#")); marks > 0 && s.Label != "" && strings.Contains(first, s.Label) {
			next.level, s.Text = marks, rest
		} else if i == 0 && slices.Contains(markdownFormats, format) {
			title, s.Text = withoutFrontMatter(s.Text)
		}
		reader.read(next, s.Text)
	}
	return title, reader.sections
}

// withoutFrontMatter keeps of a site generator's settings only the title and the description.
func withoutFrontMatter(text string) (title, rest string) {
	var page struct{ Title, Description string }
	match := frontMatter.FindStringSubmatch(text)
	if match == nil || yaml.Unmarshal([]byte(match[1]), &page) != nil || page.Title == "" {
		return "", text
	}
	return page.Title, page.Description + "\n\n" + text[len(match[0]):]
}

// sectionReader finds the headings that internal/document does not cut at, and leaves out what answers nothing.
type sectionReader struct {
	format   string
	sections []section
	// underlines are the ways that headings have been underlined so far. The first has level 1.
	underlines []string
	// inContents says that a table of contents with page numbers has begun, and not yet ended.
	inContents bool
}

func (r *sectionReader) read(current section, text string) {
	var body []string
	finish := func(next section) {
		if current.body = strings.TrimSpace(strings.Join(body, "\n")); current.hadContents && contentsName.MatchString(current.body) {
			current.body = ""
		}
		r.sections, current, body = append(r.sections, current), next, nil
	}
	isMarkdown, inCode := slices.Contains(markdownFormats, r.format), false
	hadDots := false
	r.inContents = r.inContents || contentsName.MatchString(current.heading)
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		trimmed := strings.TrimSpace(line)
		r.inContents = r.inContents || len(trimmed) < 30 && contentsName.MatchString(trimmed)
		switch level := r.underlineLevel(body, line, inCode); {
		case level > 0:
			heading := strings.TrimSpace(body[len(body)-1])
			if body = body[:len(body)-1]; len(body) > 0 && body[len(body)-1] == line {
				body = body[:len(body)-1]
			}
			finish(section{level: level, heading: heading})
		case strings.HasPrefix(trimmed, "```"), isMarkdown && strings.HasPrefix(trimmed, "~~~"), r.isASCIIDoc() && line == "----":
			body, inCode = append(body, line), !inCode
		case inCode:
			body = append(body, line)
		case r.isASCIIDoc() && asciiDocHeading.MatchString(line):
			match := asciiDocHeading.FindStringSubmatch(line)
			finish(section{level: len(match[1]), heading: match[2]})
		case strings.Contains(line, "](#") && contentsLine.MatchString(line):
			current.hadContents = true
		case r.inContents && dottedLine.MatchString(line): // elsewhere, such lines may be a price list
			current.hadContents, hadDots = true, true
		default:
			body = append(body, line)
		}
	}
	r.inContents = hadDots
	finish(section{})
}

func (r *sectionReader) isASCIIDoc() bool { return slices.Contains(asciiDocFormats, r.format) }

// underlineLevel returns the level of the heading that a line underlines, or 0 if it does not.
func (r *sectionReader) underlineLevel(before []string, line string, isQuoted bool) int {
	isMarkdown := slices.Contains(markdownFormats, r.format)
	line = strings.TrimRight(line, " ")
	if isQuoted || len(line) < 3 || len(before) == 0 || !slices.Contains(underlinedFormats, r.format) ||
		!strings.ContainsAny(line[:1], `=-~^*"#`) || strings.Trim(line, line[:1]) != "" {
		return 0
	}
	heading, above := before[len(before)-1], ""
	if len(before) > 1 {
		above = strings.TrimSpace(before[len(before)-2])
	}
	switch {
	case above != "" && above != line, !strings.ContainsFunc(heading, unicode.IsLetter):
		return 0
	case isMarkdown && (above != "" || strings.ContainsAny(heading[:1], "-*+>| ")):
		return 0
	case isMarkdown:
		return strings.Index("=-", line[:1]) + 1
	case len(line) < utf8.RuneCountInString(heading):
		return 0
	}
	style := line[:1] + cmp.Or(above, " ")[:1]
	if !slices.Contains(r.underlines, style) {
		r.underlines = append(r.underlines, style)
	}
	return slices.Index(r.underlines, style) + 1
}
