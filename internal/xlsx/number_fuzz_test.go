package xlsx

import (
	"math"
	"strconv"
	"testing"
)

func FuzzNumberFormat(f *testing.F) {
	for _, code := range []string{`#,##0.00;[Red](#,##0.00)`, `d mmm yyyy h:mm AM/PM`, `[h]:mm:ss.0`, `0.0,," M"`, `# ?/?`, `0.00E+00`, `[>9]General" kg";0%`} {
		f.Add(code, 45421.625)
	}
	f.Fuzz(func(t *testing.T, code string, value float64) {
		if math.IsNaN(value) || math.IsInf(value, 0) {
			t.Skip()
		}
		if new(formatter).newFormat(code).text(strconv.FormatFloat(value, 'g', -1, 64)) == "" {
			t.Error("the value is lost")
		}
	})
}
