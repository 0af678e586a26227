package markdown

import (
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
)

const (
	columnGap = "  "
	// widestColumn keeps one long cell from padding every other row.
	widestColumn = 80
)

var cellMarkup = strings.NewReplacer(`\|`, "|", "<br>", " ", "<br/>", " ", "<br />", " ")

// tableCells renders every cell, the header's first. What a row holds beyond
// the header's columns joins its last cell, where GitHub would drop it.
func tableCells(table *gfm.Table, source []byte, render func(cell ast.Node) string) [][]string {
	var rows [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		cells := make([]string, 0, row.ChildCount())
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			content := ""
			if cell.Lines().Len() > 0 {
				content = render(cell)
				if stop := cell.Lines().At(0).Stop; cell == row.LastChild() {
					content += strings.TrimRight(string(source[stop:lineEnd(source, stop)]), "| \t\r")
				}
			}
			cells = append(cells, cellMarkup.Replace(content))
		}
		rows = append(rows, cells)
	}
	return rows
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
