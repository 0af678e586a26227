package document

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// deepestWordXML is far past what tables in text boxes in tables need.
const deepestWordXML = 200

var (
	headingStyle = regexp.MustCompile(`(?i)^(?:heading ?([1-9])|title)$`)
	cellBreaks   = strings.NewReplacer("\n\n", " ", "\n", " ", "|", `\|`)

	// wordParts are the parts with text, each but the body under a heading.
	wordParts = []struct{ pattern, heading string }{
		{"word/document.xml", ""},
		{"word/footnotes.xml", "Footnotes"},
		{"word/endnotes.xml", "Endnotes"},
		{"word/comments.xml", "Comments"},
		{"word/header*.xml", "Page header"},
		{"word/footer*.xml", "Page footer"},
	}
)

// readDocx writes a Word document as Markdown, with its tracked changes accepted.
func readDocx(ctx context.Context, archive fs.FS) (Document, error) {
	var doc Document
	var md strings.Builder
	reader := wordReader{headings: headingLevels(archive)}
	for _, part := range wordParts {
		names, _ := fs.Glob(archive, part.pattern)
		for _, name := range names {
			text, err := reader.part(ctx, archive, name)
			if err != nil {
				return Document{}, cmp.Or[error](ctx.Err(), errDamaged)
			}
			if part.heading != "" && strings.TrimSpace(text) != "" {
				md.WriteString("# " + part.heading + "\n\n")
			}
			md.WriteString(text)
		}
	}
	text := md.String()
	if len(text) > MaxBytes {
		text = strings.ToValidUTF8(text[:MaxBytes], "")
		doc.leaveOut("Only the first %d MB of text were read. Split the document to have the rest read.", MaxBytes>>20)
	}
	doc.Sections = byHeading(text)
	return doc, nil
}

// headingLevels maps style IDs, which Word translates, by their names, which it does not.
func headingLevels(archive fs.FS) map[string]int {
	var styles struct {
		All []struct {
			ID   string `xml:"styleId,attr"`
			Name struct {
				Value string `xml:"val,attr"`
			} `xml:"name"`
		} `xml:"style"`
	}
	decodeOptional(archive, "word/styles.xml", &styles)
	levels := map[string]int{}
	for _, style := range styles.All {
		if match := headingStyle.FindStringSubmatch(style.Name.Value); match != nil {
			level, _ := strconv.Atoi(match[1])
			levels[style.ID] = min(max(level, 1), 6)
		}
	}
	return levels
}

func linkTargets(archive fs.FS, part string) map[string]string {
	var relationships struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	decodeOptional(archive, "word/_rels/"+strings.TrimPrefix(part, "word/")+".rels", &relationships)
	targets := map[string]string{}
	for _, relationship := range relationships.All {
		targets[relationship.ID] = relationship.Target
	}
	return targets
}

// decodeOptional reads a part without which the text is only plainer.
func decodeOptional(archive fs.FS, name string, into any) {
	if file, err := archive.Open(name); err == nil {
		defer file.Close()
		_ = xml.NewDecoder(file).Decode(into)
	}
}

type wordReader struct {
	headings map[string]int
	links    map[string]string
	decoder  *xml.Decoder
	// marker is what the current paragraph starts with, such as "## " or "- ".
	marker string
	// linked counts the bytes of URLs written, since one can be used many times.
	linked int
}

func (r *wordReader) part(ctx context.Context, archive fs.FS, name string) (string, error) {
	file, err := archive.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	r.decoder, r.links = xml.NewDecoder(file), linkTargets(archive, name)
	text, _, err := r.children(ctx, "", 0)
	return text, err
}

// children reads to the end of the current element, and counts the table cells
// in it or, for a table, in its first row.
func (r *wordReader) children(ctx context.Context, parent string, depth int) (text string, cells int, err error) {
	if depth > deepestWordXML {
		return "", 0, errDamaged
	}
	var out strings.Builder
	for rows := 0; ; {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return out.String(), cells, nil
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return "", 0, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			return out.String(), cells, nil
		case xml.CharData:
			if parent == "t" {
				out.Write(token)
			}
		case xml.StartElement:
			outer := r.marker
			if token.Name.Local == "p" {
				r.marker = ""
			}
			inner, columns, err := r.children(ctx, token.Name.Local, depth+1)
			if err != nil {
				return "", 0, err
			}
			out.WriteString(r.render(token, inner))
			switch token.Name.Local {
			case "p":
				r.marker = outer // a text box is a paragraph inside another
			case "tc":
				cells++
			case "tr":
				if rows++; rows == 1 {
					out.WriteString(strings.Repeat("| --- ", columns) + "|\n")
				}
			}
		}
	}
}

// render gives the Markdown for an element, from that of its children.
func (r *wordReader) render(element xml.StartElement, inner string) string {
	switch element.Name.Local {
	case "del", "moveFrom", "Fallback", "tabs", "pPr":
		return "" // deleted text, a second copy of a text box, formatting
	case "pStyle":
		if level := r.headings[attribute(element, "val")]; level > 0 {
			r.marker = strings.Repeat("#", level) + " "
		}
	case "numPr":
		r.marker = cmp.Or(r.marker, "- ")
	case "p":
		if strings.TrimSpace(inner) == "" {
			return ""
		}
		return r.marker + inner + "\n\n"
	case "tab":
		return "\t"
	case "br", "cr":
		return "\n"
	case "noBreakHyphen":
		return "-"
	case "hyperlink":
		if target := r.links[attribute(element, "id")]; target != "" && target != inner && r.linked < MaxBytes {
			r.linked += len(target)
			return "[" + inner + "](" + target + ")"
		}
	case "footnoteReference", "endnoteReference":
		return "[^" + attribute(element, "id") + "]"
	case "footnote", "endnote":
		if inner != "" {
			return "[^" + attribute(element, "id") + "]: " + strings.TrimLeft(inner, " ")
		}
	case "comment":
		return attribute(element, "author") + ": " + inner
	case "tc":
		return "| " + cellBreaks.Replace(strings.TrimSpace(inner)) + " "
	case "tr":
		return inner + "|\n"
	case "tbl":
		return inner + "\n"
	}
	return inner
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}
