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

const (
	// deepestWordXML is far past what tables in text boxes in tables need.
	deepestWordXML = 200
	// widestWordTable is Word's own limit.
	widestWordTable = 63
)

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
	reader := wordReader{styles: readStyles(archive), numbering: readNumbering(archive)}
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

// wordStyle is what a style says about its paragraphs.
type wordStyle struct {
	ID      string    `xml:"styleId,attr"`
	Name    wordValue `xml:"name"`
	BasedOn wordValue `xml:"basedOn"`
	Place   listPlace `xml:"pPr>numPr"`
}

func readStyles(archive fs.FS) map[string]wordStyle {
	var part struct {
		All []wordStyle `xml:"style"`
	}
	decodeOptional(archive, "word/styles.xml", &part)
	styles := map[string]wordStyle{}
	for _, style := range part.All {
		styles[style.ID] = style
	}
	return styles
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
	styles    map[string]wordStyle
	numbering numbering
	links     map[string]string
	decoder   *xml.Decoder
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

// children reads to the end of the current element, and counts the table columns
// that it takes.
func (r *wordReader) children(ctx context.Context, parent string, depth int) (text string, columns int, err error) {
	if depth > deepestWordXML {
		return "", 0, errDamaged
	}
	var out strings.Builder
	var marker string
	for rows := 0; ; {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return out.String(), columns, nil
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return "", 0, err
		}
		switch token := token.(type) {
		case xml.EndElement:
			if parent == "p" && strings.TrimSpace(strings.TrimPrefix(out.String(), marker)) == "" {
				return "", 0, nil // a marker alone
			}
			return out.String(), columns, nil
		case xml.CharData:
			if parent == "t" {
				out.Write(token)
			}
		case xml.StartElement:
			inner, width, err := r.element(ctx, token, depth)
			if err != nil {
				return "", 0, err
			}
			out.WriteString(inner)
			switch token.Name.Local {
			case "pPr":
				marker = inner
			case "tc", "tcPr":
				columns += width
			case "tr":
				if rows++; rows == 1 {
					out.WriteString(strings.Repeat("| --- ", width) + "|\n")
				}
			}
		}
	}
}

// element reads one element as Markdown.
func (r *wordReader) element(ctx context.Context, start xml.StartElement, depth int) (text string, columns int, err error) {
	switch start.Name.Local {
	case "del", "moveFrom", "Fallback": // deleted text, a second copy of a text box
		return "", 0, r.decoder.Skip()
	case "pPr":
		text, err = r.marker(start)
		return text, 0, err
	case "tcPr":
		var cell struct {
			Span wordValue `xml:"gridSpan"`
		}
		err = r.decoder.DecodeElement(&cell, &start)
		columns, _ = strconv.Atoi(cell.Span.Value)
		return "", min(columns, widestWordTable), err
	}
	text, columns, err = r.children(ctx, start.Name.Local, depth+1)
	text = r.render(start, text)
	if start.Name.Local == "tc" {
		// A merged cell must not shift the next ones under other headers.
		columns = max(columns, 1)
		text += strings.Repeat("| ", columns-1)
	}
	return text, columns, err
}

// marker reads a paragraph's properties, and gives what it starts with, such as "## " or "1. ".
func (r *wordReader) marker(start xml.StartElement) (string, error) {
	var paragraph struct {
		Style   wordValue  `xml:"pStyle"`
		Place   listPlace  `xml:"numPr"`
		Deleted *wordValue `xml:"rPr>del"`
		Moved   *wordValue `xml:"rPr>moveFrom"`
	}
	if err := r.decoder.DecodeElement(&paragraph, &start); err != nil || paragraph.Deleted != nil || paragraph.Moved != nil {
		return "", err
	}
	style := r.styles[paragraph.Style.Value]
	depth, label := r.numbering.next(paragraph.Place.or(style.Place).or(r.styles[style.BasedOn.Value].Place))
	// Word translates the IDs of styles, but not their names.
	if match := headingStyle.FindStringSubmatch(style.Name.Value); match != nil {
		level, _ := strconv.Atoi(match[1])
		return strings.Repeat("#", min(max(level, 1), 6)) + " " + label, nil
	}
	return strings.Repeat("  ", depth) + label, nil
}

// render gives the Markdown for an element, from that of its children.
func (r *wordReader) render(element xml.StartElement, inner string) string {
	switch element.Name.Local {
	case "p":
		if inner != "" {
			return inner + "\n\n"
		}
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
