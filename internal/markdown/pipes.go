package markdown

import (
	"slices"
	"strings"
)

// escapeStrayPipes mends the rows of a table that have more cells than its
// header, which a renderer would cut off. Pipes in code are taken for text
// first, and then the last ones.
func escapeStrayPipes(md string) string {
	if !strings.Contains(md, "|") {
		return md
	}
	e := proseEditor{md: md}
	columns, offset := 0, 0 // no columns outside a table
	for line := range strings.Lines(md) {
		start := offset + len(marginOf(line))
		offset += len(line)
		row := strings.TrimRight(md[start:offset], blank)
		switch {
		case columns == 0 && isDelimiterRow(row):
			columns = len(innerPipes(row)) + 1
		case !strings.HasPrefix(row, "|"):
			columns = 0
		case columns > 0:
			for _, pipe := range strayPipes(row, columns) {
				if e.isProse(start) {
					e.replace(start+pipe, start+pipe+1, `\|`)
				}
			}
		}
	}
	return e.result()
}

func isDelimiterRow(row string) bool {
	return strings.TrimLeft(row, "|-: \t") == "" && strings.Contains(row, "|") && strings.Contains(row, "-")
}

// innerPipes finds the pipes that separate cells.
func innerPipes(row string) []int {
	var pipes []int
	for i := 1; i < len(row)-1; i++ {
		if row[i] == '|' && row[i-1] != '\\' {
			pipes = append(pipes, i)
		}
	}
	return pipes
}

func strayPipes(row string, columns int) []int {
	if strings.Count(row, "|") <= columns {
		return nil
	}
	pipes := innerPipes(row)
	if len(pipes) < columns {
		return nil
	}
	var inCode, separators []int
	ticks, counted, lastTick := 0, 0, strings.LastIndexByte(row, '`')
	for _, pipe := range pipes {
		ticks, counted = ticks+strings.Count(row[counted:pipe], "`"), pipe
		if ticks%2 == 1 && pipe < lastTick {
			inCode = append(inCode, pipe)
		} else {
			separators = append(separators, pipe)
		}
	}
	return slices.Concat(inCode, separators[min(columns-1, len(separators)):])
}
