package xlsx

import (
	"cmp"
	"slices"

	"github.com/xuri/excelize/v2"
)

// Sheet is a sheet without its empty rows and columns.
type Sheet struct {
	// Cells holds the rows, each as far as its last filled cell.
	Cells   [][]string
	Rows    []Line
	Columns []Line
	// Merges index Cells. The value of each is in its first cell.
	Merges []Range
	// FilterRow indexes the header of a filter or a formatted table that holds most of the cells. It is zero without one.
	FilterRow int
	Remarks   []Remark
	TextBoxes []string
	Figures   []Figure
	// PicturesInCells counts the cells that hold a picture. They say so.
	PicturesInCells int
	// Uncalculated says that some formulas have no saved result. Their cells say so.
	Uncalculated bool
}

// Line is a row or a column.
type Line struct {
	// Number is its place in the sheet, from 1.
	Number int
	Hidden bool
}

// Range is a rectangle of cells, with its edges.
type Range struct{ Top, Left, Bottom, Right int }

func (r *sheetReader) spend(cells, bytes int) bool {
	enough := r.book.budget.Spend(cells, bytes)
	r.full = r.full || !enough
	return enough
}

func (r *sheetReader) sheet() *Sheet {
	r.replaceZeros()
	slices.SortStableFunc(r.rows, func(a, b filledRow) int { return cmp.Compare(a.number, b.number) })
	sheet := &Sheet{
		Cells: make([][]string, 0, len(r.rows)), Rows: make([]Line, 0, len(r.rows)), Columns: r.filledColumns(),
		TextBoxes: r.textBoxes, Figures: r.figures, PicturesInCells: r.picturesInCells, Uncalculated: r.uncalculated,
	}
	for i, row := range r.rows {
		width := indexOf(sheet.Columns, int(slices.Max(row.columns))) + 1
		if width != len(row.cells) || !slices.IsSorted(row.columns) {
			if r.book.budget.Gaps -= width - len(row.cells); r.book.budget.Gaps < 0 {
				r.full = true
				break
			}
			row.cells = make([]string, width)
			for n, column := range row.columns {
				at := indexOf(sheet.Columns, int(column))
				row.cells[at] = r.rows[i].cells[n]
			}
			r.rows[i].cells = nil
		}
		sheet.Cells, sheet.Rows = append(sheet.Cells, row.cells), append(sheet.Rows, Line{row.number, row.hidden})
	}
	unmerged := len(sheet.Rows) * len(sheet.Columns)
	for _, merge := range r.merges {
		area := sheet.within(merge)
		startsFilled := area.size() > 0 && sheet.Rows[area.Top].Number == merge.Top && sheet.Columns[area.Left].Number == merge.Left
		if startsFilled && area.size() > 1 && area.Left < len(sheet.Cells[area.Top]) {
			// Merged cells do not overlap, so only a damaged file has more than the sheet does.
			if unmerged -= area.size(); unmerged >= 0 {
				sheet.Merges = append(sheet.Merges, area)
			}
		}
	}
	for _, filter := range r.filters {
		if area := sheet.within(filter); 2*area.size() > len(sheet.Rows)*len(sheet.Columns) && sheet.Rows[area.Top].Number == filter.Top {
			sheet.FilterRow = area.Top
		}
	}
	for _, remark := range r.remarks {
		r.place(remark, sheet)
	}
	return sheet
}

func (r *sheetReader) filledColumns() []Line {
	filled := map[uint16]bool{}
	var previous []uint16
	for _, row := range r.rows {
		if !slices.Equal(row.columns, previous) {
			for _, column := range row.columns {
				filled[column] = true
			}
		}
		previous = row.columns
	}
	var columns []Line
	for column := range filled {
		number := int(column)
		hidden := slices.ContainsFunc(r.hiddenColumns, func(span Range) bool { return span.Left <= number && number <= span.Right })
		columns = append(columns, Line{number, hidden})
	}
	slices.SortFunc(columns, func(a, b Line) int { return a.Number - b.Number })
	return columns
}

// place gives a remark to each cell that it covers.
func (r *sheetReader) place(remark placedRemark, sheet *Sheet) {
	area := sheet.within(remark.area)
	if area.size() == 0 {
		area = Range{-1, -1, -1, -1}
	}
	name, _ := excelize.CoordinatesToCellName(remark.area.Left, remark.area.Top) // parseRange has checked them
	for row := area.Top; row <= area.Bottom; row++ {
		for column := area.Left; column <= area.Right; column++ {
			if !r.spend(1, len(remark.text)+len(" [note: ]")) {
				return
			}
			sheet.Remarks = append(sheet.Remarks, Remark{remark.kind, remark.text, name, row, column})
		}
	}
}

// within turns the numbers of rows and columns into indexes.
func (s *Sheet) within(area Range) Range {
	top := indexOf(s.Rows, area.Top)
	left := indexOf(s.Columns, area.Left)
	below := indexOf(s.Rows, area.Bottom+1)
	after := indexOf(s.Columns, area.Right+1)
	return Range{top, left, below - 1, after - 1}
}

func (r Range) size() int { return (r.Bottom - r.Top + 1) * (r.Right - r.Left + 1) }

// indexOf finds the first line with a number, or a higher one.
func indexOf(lines []Line, number int) int {
	index, _ := slices.BinarySearchFunc(lines, number, func(line Line, number int) int { return cmp.Compare(line.Number, number) })
	return index
}
