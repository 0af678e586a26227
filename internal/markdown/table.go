package markdown

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

const (
	columnGap = "  "
	// widestColumn keeps one long cell from padding every other row.
	widestColumn = 80
	// widestGrid is about where the services wrap a code block.
	widestGrid = 72
	fieldGap   = " · "
	emptyField = "–"
)

var cellMarkup = strings.NewReplacer(`\|`, "|", "<br>", " ", "<br/>", " ", "<br />", " ")

// tableRow renders a row's cells. What it holds beyond the header's columns,
// which GitHub would drop, goes through renderRest and joins the last cell.
func tableRow(row ast.Node, source []byte, render func(cell ast.Node) string, renderRest func(md string) string) []string {
	cells := make([]string, 0, row.ChildCount())
	for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
		content := ""
		if cell.Lines().Len() > 0 {
			content = render(cell)
			if stop := cell.Lines().At(0).Stop; cell == row.LastChild() {
				content += renderRest(strings.TrimRight(string(source[stop:lineEnd(source, stop)]), "| \t\r"))
			}
		}
		cells = append(cells, cellMarkup.Replace(content))
	}
	return cells
}

// tableBody renders the rows below the header.
func tableBody(table *gfm.Table, source []byte, render func(cell ast.Node) string, renderRest func(md string) string) [][]string {
	var rows [][]string
	for row := table.FirstChild().NextSibling(); row != nil; row = row.NextSibling() {
		rows = append(rows, tableRow(row, source, render, renderRest))
	}
	return rows
}

func asWritten(md string) string { return md }

// plainCells is the text of every row, the header first.
func plainCells(table *gfm.Table, source []byte) [][]string {
	render := func(cell ast.Node) string { return plainInline(cell, source) }
	return slices.Insert(tableBody(table, source, render, asWritten), 0, tableRow(table.FirstChild(), source, render, asWritten))
}

// affordable reports whether a layout of some size is in proportion to the cells
// that it shows. Padding and repeated names can turn one message into hundreds.
func affordable(size int, rows ...[]string) bool {
	const growth, alwaysAffordable = 3, 1000
	content := 0
	for _, row := range rows {
		for _, cell := range row {
			content += len(cell) + len(" | ")
		}
	}
	return size <= max(growth*content, alwaysAffordable)
}

// narrowGrid draws a table for a code block, unless it would wrap there, or has
// links, which would not open.
func narrowGrid(table *gfm.Table, source []byte) (drawn string, ok bool) {
	linked := false
	visit(table, func(node ast.Node) bool {
		linked = linked || node.Kind() == ast.KindLink || node.Kind() == ast.KindAutoLink || node.Kind() == ast.KindImage
		return !linked
	})
	if linked {
		return "", false
	}
	rows := plainCells(table, source)
	if gridWidth(rows) > widestGrid {
		return "", false
	}
	drawn = grid(rows, table.Alignments)
	return drawn, affordable(len(drawn), rows...)
}

// listStyle is a service's markup for a table that is shown as a list.
type listStyle struct{ bullet, bold string }

// rowList writes each row as one item. It names each cell by its column if it
// can, and otherwise gives the names once, above the items.
func rowList(names []string, rows [][]string, style listStyle) []string {
	if items, ok := namedItems(names, rows, style); ok {
		return items
	}
	fields := func(cells []string, mark string) string {
		shown := make([]string, len(cells))
		for i, cell := range cells {
			shown[i] = mark + cmp.Or(cell, emptyField) + mark
		}
		return strings.Join(shown, fieldGap)
	}
	lines := []string{fields(names, style.bold)}
	for _, row := range rows {
		lines = append(lines, style.bullet+fields(row, ""))
	}
	return lines
}

// namedItems fails if the names would swamp the cells, or one would never be shown.
func namedItems(names []string, rows [][]string, style listStyle) (items []string, ok bool) {
	size := 0
	for column, name := range names {
		uses := 0
		for _, row := range rows {
			if row[column] != "" {
				uses++
				size += len(name) + len(row[column]) + len(fieldGap)
			}
		}
		if uses == 0 && name != "" {
			return nil, false
		}
	}
	if !affordable(size, slices.Concat(rows, [][]string{names})...) {
		return nil, false
	}
	for _, row := range rows {
		var fields []string
		for column, cell := range row {
			if name := names[column]; cell != "" && name != "" {
				fields = append(fields, style.bold+name+":"+style.bold+" "+cell)
			} else if cell != "" {
				fields = append(fields, cell)
			}
		}
		items = append(items, style.bullet+strings.Join(fields, fieldGap))
	}
	return items, true
}

func columnWidths(rows [][]string) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(uniseg.StringWidth(cell), widestColumn))
		}
	}
	return widths
}

func gridWidth(rows [][]string) int {
	total := -len(columnGap)
	for _, width := range columnWidths(rows) {
		total += width + len(columnGap)
	}
	return total
}

// grid lines a table up for a fixed-width font.
func grid(rows [][]string, alignments []gfm.Alignment) string {
	widths := columnWidths(rows)
	line := func(cells []string) string {
		padded := make([]string, len(cells))
		for i, cell := range cells {
			padding := strings.Repeat(" ", max(widths[i]-uniseg.StringWidth(cell), 0))
			if alignments[i] == gfm.AlignRight {
				padded[i] = padding + cell
			} else {
				padded[i] = cell + padding
			}
		}
		return strings.TrimRight(strings.Join(padded, columnGap), " ")
	}
	underline := make([]string, len(widths))
	for i, width := range widths {
		underline[i] = strings.Repeat("-", width)
	}
	lines := []string{line(rows[0]), line(underline)}
	for _, row := range rows[1:] {
		lines = append(lines, line(row))
	}
	return strings.Join(lines, "\n")
}
