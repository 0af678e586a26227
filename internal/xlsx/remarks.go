package xlsx

import (
	"cmp"
	"context"
	"strings"
)

// RemarkKind is a word for a reader.
type RemarkKind string

// The kinds of remarks.
const (
	Note RemarkKind = "note"
	Link RemarkKind = "link"
)

// Remark is what is attached to a cell.
type Remark struct {
	Kind RemarkKind
	Text string
	// Cell is the cell's name, such as "B2".
	Cell string
	// Row and Column index the sheet's cells. They are -1 if the whole row or column is empty.
	Row, Column int
}

// FigureKind is a sort of thing that lies on a sheet.
type FigureKind int

// The kinds of figures. An Object is any other, such as SmartArt or an embedded file.
const (
	Picture FigureKind = iota
	Chart
	Object
)

// Figure is something on a sheet whose content is not read.
type Figure struct {
	Kind        FigureKind
	Description string
	// Width and Height are in EMU, and zero if the file does not say.
	Width, Height int
}

type placedRemark struct {
	area Range
	kind RemarkKind
	text string
}

func (r *sheetReader) addRemark(ref string, kind RemarkKind, text string) {
	if area, ok := parseRange(ref); ok && strings.TrimSpace(text) != "" && r.hasRoom() {
		r.remarks = append(r.remarks, placedRemark{area, kind, strings.TrimSpace(text)})
	}
}

// hasRoom bounds the lists that are kept beside the cells.
func (r *sheetReader) hasRoom() bool {
	const most = 500_000
	room := len(r.remarks)+len(r.merges)+len(r.filters)+len(r.figures) < most
	r.full = r.full || !room
	return room
}

// readRemarks reads the parts beside a sheet: its comments, notes, text boxes and figures.
func (r *sheetReader) readRemarks(ctx context.Context) error {
	// A threaded comment is saved as a note too, behind a long notice for old versions of Excel.
	threaded := map[string]bool{}
	var ref string
	var anchor Figure // has the size, which some programs give only there
	for _, related := range r.related {
		if related.kind == "oleObject" || related.kind == "package" {
			r.addFigure(Figure{Kind: Object})
		}
	}
	for _, kind := range []string{"threadedComment", "comments", "drawing"} {
		err := r.book.parts.scanOnce(ctx, r.related.first(kind, ""), func(s *scanner, e element) error {
			switch name := e.Name.Local; {
			case name == "threadedComment", name == "comment":
				ref = e.attr("ref")
			case name == "text" && kind == "threadedComment":
				threaded[ref] = true
				r.addRemark(ref, Note, s.text(e))
			case name == "text" && !threaded[ref]:
				r.addRemark(ref, Note, r.book.inCell(r.book.readRichText(s, e), Font{}))
			case name == "Fallback":
				s.text(e)
			case name == "txBody":
				r.readTextBox(s, e)
			case strings.HasSuffix(name, "Anchor"):
				anchor = Figure{}
			case name == "ext":
				anchor.takeSize(e)
			case name == "pic", name == "graphicFrame":
				r.readFigure(s, e, anchor)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *sheetReader) readTextBox(s *scanner, box element) {
	var all strings.Builder
	for e, ok := s.next(box.depth); ok; e, ok = s.next(box.depth) {
		switch e.Name.Local {
		case "p", "br":
			all.WriteByte('\n')
		case "t":
			all.WriteString(s.text(e))
		}
	}
	if text := strings.TrimSpace(all.String()); text != "" && r.spend(0, len(text)) {
		r.textBoxes = append(r.textBoxes, text)
	}
}

func (r *sheetReader) readFigure(s *scanner, parent element, figure Figure) {
	if parent.Name.Local != "pic" {
		figure.Kind = Object
	}
	for e, ok := s.next(parent.depth); ok; e, ok = s.next(parent.depth) {
		switch e.Name.Local {
		case "cNvPr":
			figure.Description = cmp.Or(e.attr("descr"), e.attr("title"))
		case "ext":
			figure.takeSize(e)
		case "chart":
			figure.Kind = Chart
		}
	}
	r.addFigure(figure)
}

// takeSize passes over extensions, whose elements have the same name as an extent.
func (f *Figure) takeSize(extent element) {
	if extent.number("cx") > 0 {
		f.Width, f.Height = extent.number("cx"), extent.number("cy")
	}
}

func (r *sheetReader) addFigure(figure Figure) {
	if r.hasRoom() && r.spend(1, len(figure.Description)) {
		r.figures = append(r.figures, figure)
	}
}
