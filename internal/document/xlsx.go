package document

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/xlsx"
)

// readXlsx gives each sheet as CSV text and as a table.
func readXlsx(ctx context.Context, data []byte) (Document, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Document{}, errDamaged
	}
	budget := &xlsx.Budget{Cells: maxCells, Gaps: maxCells, Bytes: MaxBytes}
	book, err := xlsx.Open(ctx, archive, budget, renderFont)
	if err != nil {
		return Document{}, cmp.Or(ctx.Err(), error(errDamaged))
	}
	var doc Document
	var unread unreadItems
	uncalculated := false
	for _, tab := range book.Tabs {
		content, err := book.Read(ctx, tab)
		if err != nil && !errors.Is(err, xlsx.ErrFull) {
			return Document{}, cmp.Or(ctx.Err(), error(errDamaged))
		}
		uncalculated = uncalculated || content.Uncalculated
		doc.addSheet(tab, content, budget, &unread)
		if err != nil {
			last := 0
			if len(content.Rows) > 0 {
				last = content.Rows[len(content.Rows)-1].Number
			}
			doc.leaveOut("Reading stopped after row %d of sheet %q, because the limit is %d cells and %d MB of text. Split the workbook to have the rest read.", last, tab.Name, maxCells, MaxBytes>>20)
			break
		}
	}
	if uncalculated {
		doc.leaveOut("Some formulas have no saved result, so their cells say [not calculated]. Open the workbook in a spreadsheet program, recalculate it and save it.")
	}
	unread.report(&doc)
	return doc, nil
}

func (d *Document) addSheet(tab xlsx.Tab, content *xlsx.Sheet, budget *xlsx.Budget, unread *unreadItems) {
	s := newSheet(tab, content)
	if !s.fillMerges(budget) {
		d.leaveOut("Some merged cells of sheet %q have their value only in their first row, because the workbook is at the limit of its size.", tab.Name)
	}
	label := "Sheet " + tab.Name
	if tab.Hidden {
		label += " (hidden)"
	}
	if text := textutil.JoinFilled([]string{s.text(), nameFigures(content, unread)}, "\n\n"); text != "" {
		d.Sections = append(d.Sections, Section{Label: label, Text: text})
	}
	if len(content.Cells) > 0 {
		d.Tables = append(d.Tables, s.tables(budget)...)
	}
}

func nameFigures(content *xlsx.Sheet, unread *unreadItems) string {
	unread.pictures += content.PicturesInCells
	var names []string
	for _, figure := range content.Figures {
		switch figure.Kind {
		case xlsx.Picture:
			names = append(names, unread.picture(figure.Description, figure.Width == 0 || float64(figure.Width)*float64(figure.Height) >= largeArea))
		case xlsx.Chart:
			names = append(names, unread.chart(figure.Description))
		case xlsx.Object:
			names = append(names, unread.object(figure.Description))
		}
	}
	return strings.Join(names, "\n")
}
