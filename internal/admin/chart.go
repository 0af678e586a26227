package admin

import (
	"math"
	"strconv"
)

// chart is a column chart. Lengths are percentages, so that its SVG fits any width and its text keeps its size.
type chart struct {
	Name    string
	Columns []column
	// Top and Middle label the grid lines; First, Centre and Last the columns.
	Top, Middle         string
	First, Centre, Last string
}

type column struct {
	// behind is a second, greater value, drawn paler.
	value, behind float64
	Label, Note   string

	X, Width         float64
	Height, Backdrop float64
}

func newChart[Span any](name string, labels []string, spans []Span, axis func(float64) string, measure func(Span) column) chart {
	c := chart{Name: name, First: labels[0], Centre: labels[len(labels)/2], Last: labels[len(labels)-1]}
	var highest float64
	for _, s := range spans {
		col := measure(s)
		highest = max(highest, col.value, col.behind)
		c.Columns = append(c.Columns, col)
	}
	top := 1.0
	if highest > 0 {
		top = roundUp(highest)
		c.Top, c.Middle = axis(top), axis(top/2)
	}
	const gap = 0.24
	slot := 100 / float64(len(spans))
	for i := range c.Columns {
		col := &c.Columns[i]
		col.Label, col.X, col.Width = labels[i], slot*(float64(i)+gap/2), slot*(1-gap)
		col.Height, col.Backdrop = 100*col.value/top, 100*col.behind/top
	}
	return c
}

// roundUp returns a round number whose half is round too.
func roundUp(n float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(n)))
	for _, factor := range []float64{1, 2, 3, 4, 6, 8} {
		if n <= factor*unit {
			return factor * unit
		}
	}
	return 10 * unit
}

func axisCount(n float64) string {
	switch {
	case n != math.Trunc(n):
		return ""
	case n >= 1e6:
		return short(n/1e6) + "M"
	case n >= 1000:
		return short(n/1000) + "k"
	}
	return count(int64(n))
}

func axisPrice(n float64) string {
	if n >= 0.1 && n != math.Trunc(n) {
		return price(n)
	}
	return strconv.FormatFloat(n, 'f', -1, 32)
}
