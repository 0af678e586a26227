package document

import (
	"context"
	"mime"
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	heading    = regexp.MustCompile(`^#{1,6}[ \t]+(.*?)(?:[ \t]+#+)?\s*$`)
	lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// ReadText returns text as it is, whatever it looks like: CSV is not made a
// table, and HTML source is not taken for a sign-in page.
func ReadText(ctx context.Context, data []byte, mediaType string) (Document, error) {
	if len(data) > MaxBytes {
		return Document{}, tooLarge("file", len(data), MaxBytes)
	}
	doc, err := readText(ctx, "", "", mediaType, data)
	if err == nil && len(doc.Sections) == 0 {
		return Document{}, errNoText
	}
	return doc, err
}

func readText(ctx context.Context, name, format, mediaType string, data []byte) (Document, error) {
	_, parameters, _ := mime.ParseMediaType(mediaType)
	declared, err := htmlindex.Get(parameters["charset"])
	if err != nil { // none, or no standard name: servers write "utf-8-sig" and the like
		declared = unicode.UTF8
	}
	text := decode(data, declared)
	if strings.ContainsRune(text, 0) {
		if format == ".txt" || format == ".csv" || format == ".tsv" {
			return Document{}, problem("The file is not plain text in an encoding that can be read. Save it as UTF-8.")
		}
		return Document{}, errUnsupported
	}
	var doc Document
	doc.noteLostCharacters(text)
	switch {
	case strings.TrimSpace(text) == "":
	case format == ".csv", format == ".tsv":
		if err := doc.addCSV(ctx, name, text, format == ".tsv"); err != nil {
			return Document{}, err
		}
	case format == ".md", format == ".markdown", format == ".mdx":
		doc.Sections = byHeading(text)
	default:
		doc.Sections = []Section{{Text: text}}
	}
	return doc, nil
}

func (d *Document) noteLostCharacters(text string) {
	if lost := strings.IndexRune(text, '\uFFFD'); lost >= 0 {
		d.leaveOut("Some characters, the first on line %d, are not UTF-8 and were read as \uFFFD. To keep them, save the file as UTF-8 (in Excel, \"CSV UTF-8\").", 1+strings.Count(text[:lost], "\n"))
	}
}

// decode obeys a byte order mark before the declared encoding. It cannot fail:
// these decoders replace what is invalid.
func decode(data []byte, declared encoding.Encoding) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(declared.NewDecoder()), data)
	return lineBreaks.Replace(string(text))
}

// byHeading cuts Markdown before each heading that is not in a code block.
func byHeading(md string) []Section {
	var sections []Section
	var label, fence string
	start, end := 0, 0
	finish := func() {
		if text := strings.Trim(md[start:end], "\n"); strings.TrimSpace(text) != "" {
			sections = append(sections, Section{Label: label, Text: text})
		}
	}
	for line := range strings.Lines(md) {
		trimmed := strings.TrimSpace(line)
		switch next := headingOf(line); {
		case fence != "":
			if strings.HasPrefix(trimmed, fence) && strings.Trim(trimmed, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
			if info := strings.TrimLeft(trimmed, trimmed[:1]); !strings.Contains(info, "`") {
				fence = strings.TrimSuffix(trimmed, info)
			}
		case next != "":
			finish()
			start, label = end, next
		}
		end += len(line)
	}
	finish()
	return sections
}

func headingOf(line string) string {
	if strings.HasPrefix(line, "#") {
		if match := heading.FindStringSubmatch(line); match != nil {
			return match[1]
		}
	}
	return ""
}
