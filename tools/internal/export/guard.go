package export

import (
	"encoding/csv"
	"regexp"
	"strings"
)

// active matches what makes a cell with a sign more than a phone number, an amount or an item of a list.
var active = regexp.MustCompile(strings.Join([]string{
	`^[=＝]`,
	`\pL[\w.]*[(（]`, // a call
	`(?:^.|[-+*/^&=<>,;(@])\s*\pL[\pL\w.]*\s+\(`, // a call with a space
	`[|!]\s*[\w'"$]`, // a link to a program or a sheet
	`(?:^.|[-+*/(])\s*\$?[A-Za-z]{1,3}\$?\d+\b`, // a cell's address
	`[\d")]\s*[+*^&=<>]\s*[\w"($]`,              // arithmetic, but for the dashes and slashes of phone numbers
}, "|"))

// GuardCSV puts an apostrophe before each cell that could act as a formula, in a CSV file
// that someone else's code wrote. That code may read it again, so no other byte changes.
//
// Without a byte order mark, programs differ on the encoding, so the file is guarded in each that it may have.
func GuardCSV(file File) File {
	var apostrophe []byte // as the likeliest encoding has it, which keeps the units after it in step
	for _, e := range encodings {
		if !e.fits(file.Data) {
			continue
		}
		if apostrophe == nil {
			apostrophe = e.apostrophe()
		}
		if starts := formulaStarts(e.text(file.Data)); len(starts) > 0 {
			file.Data, file.Escaped = e.insert(file.Data, starts, apostrophe), file.Escaped+len(starts)
		}
		if e.width == 2 && e.isMarked(file.Data) {
			break
		}
	}
	return file
}

// formulaStarts returns the offset of each cell that needs an apostrophe, after its opening quote.
func formulaStarts(whole string) (starts []int) {
	text := strings.TrimPrefix(whole, byteOrderMark)
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord, reader.LazyQuotes = rune(separatorOf(text)), -1, true, true

	line, lineStart := 1, len(whole)-len(text)
	for record, err := reader.Read(); err == nil; record, err = reader.Read() {
		for i, cell := range record {
			if !isFormula(cell) || !active.MatchString(visible(cell)) {
				continue
			}
			cellLine, column := reader.FieldPos(i)
			for ; line < cellLine; line++ {
				lineStart += strings.IndexByte(whole[lineStart:], '\n') + 1
			}
			start := lineStart + column - 1
			if whole[start] == '"' {
				start++
			}
			starts = append(starts, start)
		}
	}
	return starts
}
