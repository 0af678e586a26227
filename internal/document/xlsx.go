package document

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

var (
	// oneNumber matches a number with what a format puts around it, such as "$" or "%".
	oneNumber  = regexp.MustCompile(`^([^\d.]*)(\d[\d,]*(?:\.\d*)?|\.\d+)(\D*)$`)
	scientific = regexp.MustCompile(`^-?[\d.]+E[+-]?\d+$`)
	hourOfDay  = regexp.MustCompile(`[AP]M`)

	// formatLiteral matches the parts of a number format that are not codes.
	formatLiteral = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)
	dateCodes     = regexp.MustCompile(`(?i)y|mmm|ddd|d[^h]*m|m[^h]*d`)
	// builtInDates are the IDs of Excel's own date formats, with the East Asian ones.
	builtInDates = []int{14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58}

	errFull = errors.New("the workbook is past a limit")
)

// workbook counts what has been read against the limits.
type workbook struct {
	file         *excelize.File
	cells, bytes int
}

// readXlsx gives each sheet as CSV text and as a table with the same cells.
func readXlsx(ctx context.Context, data []byte) (Document, error) {
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{
		UnzipSizeLimit:    maxUnpackedBytes,
		UnzipXMLSizeLimit: maxUnpackedBytes, // or large sheets are written to disk
		ShortDatePattern:  "yyyy-mm-dd hh:mm:ss",
	})
	if err != nil {
		return Document{}, errDamaged
	}
	defer file.Close()
	unifyDates(file)

	var doc Document
	book := workbook{file: file}
	for _, sheet := range file.GetSheetList() {
		rows, err := book.rows(ctx, sheet)
		if err != nil && !errors.Is(err, errFull) {
			return Document{}, err
		}
		var text strings.Builder
		_ = csv.NewWriter(&text).WriteAll(rows) // a Builder does not fail
		if table, ok := tableOf(sheet, rows); ok {
			label := "Sheet " + sheet
			if visible, _ := file.GetSheetVisible(sheet); !visible {
				label += " (hidden)"
			}
			doc.Sections = append(doc.Sections, Section{Label: label, Text: strings.Trim(text.String(), "\n")})
			doc.Tables = append(doc.Tables, table)
		}
		if err != nil {
			doc.leaveOut("Reading stopped after row %d of sheet %q, because the limit is %d cells and %d MB of text. Split the workbook to have the rest read.", len(rows), sheet, maxCells, MaxBytes>>20)
			break
		}
	}
	if hasUncalculated(file) {
		doc.leaveOut("Some formulas have no saved result, so their cells are empty. Open the workbook in a spreadsheet program and save it.")
	}
	return doc, nil
}

// unifyDates gives every date the short date format. A date's own format may hide
// its time, day or year, and leave open which number is the month.
func unifyDates(file *excelize.File) {
	const shortDate = 14
	if file.Styles == nil || file.Styles.CellXfs == nil {
		return
	}
	custom := map[int]bool{}
	if file.Styles.NumFmts != nil {
		for _, format := range file.Styles.NumFmts.NumFmt {
			codes := formatLiteral.ReplaceAllString(format.FormatCode, "")
			custom[format.NumFmtID] = dateCodes.MatchString(codes) && !strings.ContainsAny(codes, "0#?")
		}
	}
	for _, style := range file.Styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil && (custom[*id] || slices.Contains(builtInDates, *id)) {
			*id = shortDate
		}
	}
}

// rows reads a sheet twice in step: as it is shown, and as it is stored.
func (w *workbook) rows(ctx context.Context, sheet string) ([][]string, error) {
	shown, err := w.file.Rows(sheet)
	if err != nil {
		return nil, errDamaged
	}
	defer shown.Close()
	stored, err := w.file.Rows(sheet)
	if err != nil {
		return nil, errDamaged
	}
	defer stored.Close()

	var rows [][]string
	for shown.Next() && stored.Next() {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		looks, err := shown.Columns()
		row, rawErr := stored.Columns(excelize.Options{RawCellValue: true})
		if err != nil || rawErr != nil {
			return nil, errDamaged
		}
		for i := range min(len(row), len(looks)) {
			row[i] = cellText(looks[i], row[i])
			w.bytes += len(row[i])
		}
		if w.cells += len(row); w.cells > maxCells || w.bytes > MaxBytes {
			return rows, errFull
		}
		rows = append(rows, row)
	}
	if shown.Error() != nil {
		return nil, errDamaged
	}
	return rows, nil
}

// cellText is a cell as it is shown, with the digits that its format hides put
// back, and without the thousands separators that code would trip over.
func cellText(shown, stored string) string {
	if shown == stored || shown == "" {
		return stored
	}
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil {
		return shown
	}
	if scientific.MatchString(shown) {
		if !strings.ContainsAny(stored, ".eE") {
			return stored // a long ID
		}
		return exact(value)
	}
	match := oneNumber.FindStringSubmatch(strings.TrimSpace(shown))
	if match == nil || hourOfDay.MatchString(shown) {
		return strings.TrimSuffix(shown, " 00:00:00") // a date, a time, a phone number
	}
	before, digits, after := match[1], strings.ReplaceAll(match[2], ",", ""), match[3]
	size := math.Abs(value)
	if strings.Contains(before+after, "%") {
		size *= 100
	}
	rounded, _ := strconv.ParseFloat(digits, 64)
	_, decimals, _ := strings.Cut(digits, ".")
	roundsTo := func(x float64) bool { return math.Abs(x-rounded) < math.Pow10(-len(decimals)) }
	switch {
	case value < 0 && !strings.ContainsAny(before+after, "-(") && roundsTo(size):
		return "-" + before + exact(size) + after // only its colour said that it is negative
	case exact(rounded) == exact(size):
		return before + digits + after
	case roundsTo(size):
		return before + exact(size) + after
	case roundsTo(size / 1e3), roundsTo(size / 1e6), roundsTo(size / 1e9):
		return exact(value) // shown in thousands or millions
	}
	return shown
}

// exact writes the 15 digits that spreadsheets keep, without binary noise.
func exact(value float64) string {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 15, 64), 64)
	if size := math.Abs(value); size != 0 && (size < 1e-20 || size > 1e20) {
		return strconv.FormatFloat(value, 'g', -1, 64)
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// hasUncalculated looks for the formulas without results that scripts write.
// excelize gives those as empty cells, like any other.
func hasUncalculated(file *excelize.File) (found bool) {
	file.Pkg.Range(func(name, content any) bool {
		sheet, _ := content.([]byte)
		if path, _ := name.(string); !strings.HasPrefix(path, "xl/worksheets/") {
			return true
		}
		for !found {
			before, after, ok := bytes.Cut(sheet, []byte("</f>"))
			if !ok {
				break
			}
			cell := before[max(bytes.LastIndex(before, []byte("<c ")), 0):]
			emptyValue := bytes.HasPrefix(after, []byte("<v></v>")) || bytes.HasPrefix(after, []byte("<v/>")) || bytes.HasPrefix(after, []byte("<v />"))
			found = bytes.HasPrefix(after, []byte("</c>")) || emptyValue && !bytes.Contains(cell, []byte(`t="str"`))
			sheet = after
		}
		return !found
	})
	return found
}
