package xlsx

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// linkFormula matches a link whose target is written out.
var linkFormula = regexp.MustCompile(`^(?i)HYPERLINK\(\s*"([^"]+)"\s*[,)]`)

// filledRow holds the filled cells of a row, and the number of each one's column.
type filledRow struct {
	number  int
	hidden  bool
	columns []uint16
	cells   []string
}

// zeroResult is a formula whose saved result is 0.
type zeroResult struct {
	row, cell int
	formula   string
}

// sheetReader collects a sheet as it is stored. Its rows and columns count from 1.
type sheetReader struct {
	book    *Workbook
	related relationships

	rows []filledRow
	// row is the one being read.
	row           filledRow
	hiddenColumns []Range
	merges        []Range
	filters       []Range
	remarks       []placedRemark
	textBoxes     []string
	figures       []Figure

	picturesInCells int

	uncalculated bool
	hasResults   bool
	zeros        []zeroResult
	// full stops the reading of cells. What follows them is still read.
	full bool
}

func (r *sheetReader) visit(s *scanner, e element) error {
	switch e.Name.Local {
	case "row":
		if e.depth == 3 { // a drawing's anchor has rows too
			return r.readRow(s, e)
		}
	case "col":
		if isTrue(e.attr("hidden")) && len(r.hiddenColumns) < excelize.MaxColumns {
			r.hiddenColumns = append(r.hiddenColumns, Range{Left: e.number("min"), Right: e.number("max")})
		}
	case "mergeCell":
		if area, ok := parseRange(e.attr("ref")); ok && r.hasRoom() {
			r.merges = append(r.merges, area)
		}
	case "autoFilter":
		if area, ok := parseRange(e.attr("ref")); ok && r.hasRoom() {
			r.filters = append(r.filters, area)
		}
	case "tablePart":
		return r.book.parts.scanOnce(s.ctx, r.related[e.attr("id")].target, func(_ *scanner, table element) error {
			if area, ok := parseRange(table.attr("ref")); ok && table.Name.Local == "table" && table.attr("headerRowCount") != "0" {
				r.filters = append(r.filters, area)
			}
			return nil
		})
	case "hyperlink":
		target := r.related[e.attr("id")].target
		if location := e.attr("location"); location != "" {
			target += "#" + location
		}
		r.addRemark(e.attr("ref"), Link, target)
	}
	return nil
}

func (r *sheetReader) readRow(s *scanner, parent element) error {
	row := &r.row
	row.number, row.hidden, row.columns, row.cells = row.number+1, isTrue(parent.attr("hidden")), row.columns[:0], row.cells[:0]
	if number := parent.number("r"); number > 0 {
		row.number = number
	}
	column, bytes := 0, 0
	for e, ok := s.next(parent.depth); ok; e, ok = s.next(parent.depth) {
		if e.Name.Local != "c" || r.full {
			continue
		}
		column++
		if letters := strings.TrimRight(e.attr("r"), "0123456789"); letters != "" {
			column, _ = excelize.ColumnNameToNumber(letters)
		}
		if column < 1 || column > excelize.MaxColumns {
			return errors.New("a cell is outside the sheet")
		}
		text, err := r.readCell(s, e, column)
		if err != nil {
			return err
		}
		if strings.TrimSpace(text) != "" {
			row.columns, row.cells = append(row.columns, uint16(column)), append(row.cells, text)
			bytes += len(text) + 1
			r.full = r.full || bytes > r.book.budget.Bytes || len(row.cells) > r.book.budget.Cells
		}
	}
	if len(row.cells) > 0 && !r.full {
		r.book.budget.Spend(len(row.cells), bytes)
		r.keepRow()
	}
	return nil
}

func (r *sheetReader) keepRow() {
	row := r.row
	row.cells = slices.Clone(row.cells)
	if last := len(r.rows) - 1; last >= 0 && slices.Equal(r.rows[last].columns, row.columns) {
		row.columns = r.rows[last].columns
	} else {
		row.columns = slices.Clone(row.columns)
	}
	r.rows = append(r.rows, row)
}

func (r *sheetReader) readCell(s *scanner, cell element, column int) (string, error) {
	var value, formula string
	var inline richText
	hasFormula, hasValue := false, false
	for e, ok := s.next(cell.depth); ok; e, ok = s.next(cell.depth) {
		switch e.Name.Local {
		case "v":
			value, hasValue = s.text(e), true
		case "f":
			formula, hasFormula = s.text(e), true
		case "is":
			inline = r.book.readRichText(s, e)
		}
	}
	kind, style := cell.attr("t"), r.book.styles.at(cell.number("s"))
	// A picture that is placed in a cell is saved as this error, with metadata.
	if kind == "e" && value == "#VALUE!" && cell.attr("vm") != "" && r.book.parts.has("xl/richData/richValueRel.xml") {
		r.picturesInCells++
		return "[Picture, not read]", nil
	}
	if hasFormula {
		if link := linkFormula.FindStringSubmatch(formula); link != nil {
			r.remarks = append(r.remarks, placedRemark{Range{r.row.number, column, r.row.number, column}, Link, link[1]})
		}
		switch {
		case value == "" && inline == richText{} && (kind != "str" || !hasValue):
			r.uncalculated = true
			return notCalculated(formula), nil
		case value == "0" && r.book.recalculates && !r.hasResults:
			r.zeros = append(r.zeros, zeroResult{len(r.rows), len(r.row.cells), formula})
		default:
			r.hasResults = true
		}
	}
	if kind != "str" && kind != "inlineStr" {
		value = strings.TrimSpace(value)
	}
	switch {
	case value == "":
		return r.book.inCell(inline, style.font), nil
	case kind == "s":
		index, err := strconv.Atoi(value)
		if index >= maxStrings && len(r.book.strings) == maxStrings {
			r.full = true
			return "", nil
		}
		if err != nil || index < 0 || index >= len(r.book.strings) {
			return "", errors.New("a cell names a string that is missing")
		}
		return r.book.inCell(r.book.strings[index], style.font), nil
	case kind == "b":
		value = strings.ToUpper(strconv.FormatBool(isTrue(value)))
	case kind == "d":
		if moment, err := time.Parse("2006-01-02T15:04:05", strings.TrimSuffix(value, "Z")); err == nil {
			value = strings.TrimSuffix(moment.Format(time.DateTime), " 00:00:00")
		}
	case kind == "n", kind == "":
		value = style.format.text(value)
	default:
		value = unescape(value)
	}
	return r.book.render(value, style.font), nil
}

// replaceZeros undoes the 0 that some libraries save as the result of every formula.
func (r *sheetReader) replaceZeros() {
	if r.hasResults {
		return
	}
	for _, zero := range r.zeros {
		if zero.row < len(r.rows) && zero.cell < len(r.rows[zero.row].cells) {
			text := notCalculated(zero.formula)
			if !r.book.budget.Spend(0, len(text)) {
				text = notCalculated("")
			}
			r.rows[zero.row].cells[zero.cell], r.uncalculated = text, true
		}
	}
}

func notCalculated(formula string) string {
	if formula == "" { // it is shared with an earlier cell
		return "[not calculated]"
	}
	return "[not calculated: =" + strings.TrimPrefix(formula, "=") + "]"
}

func parseRange(ref string) (area Range, ok bool) {
	first, last, isRange := strings.Cut(ref, ":")
	if !isRange {
		last = first
	}
	left, top, firstErr := excelize.CellNameToCoordinates(first)
	right, bottom, lastErr := excelize.CellNameToCoordinates(last)
	return Range{top, left, bottom, right}, firstErr == nil && lastErr == nil && top <= bottom && left <= right
}
