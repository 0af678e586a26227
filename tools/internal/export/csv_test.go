package export_test

import (
	"encoding/csv"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/errandbot/errand/tools/internal/export"
)

func TestAnyCellComesBackAndIsNoFormula(t *testing.T) {
	pieces := []string{"=", "+", "@", "-A", "A1", ",", ";", "\t", "\n", `"`, " ", "é", "(", "7"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := [][]export.Cell{{{Text: "a"}, {Text: "b"}}, {{}, {}}, {{}, {}}}
		for i := range 4 {
			for range random.IntN(5) {
				rows[1+i/2][i%2].Text += pieces[random.IntN(len(pieces))]
			}
		}
		writer, _ := export.NewWriter("a.csv")
		if err := writer.Write("", rows); err != nil {
			t.Fatal(err)
		}
		file, _ := writer.File()
		records, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(string(file.Data), "\ufeff"))).ReadAll()
		if err != nil || len(records) != len(rows) {
			t.Fatalf("seed %d: %q: %v", seed, file.Data, err)
		}
		for i := range 4 {
			got, want := records[1+i/2][i%2], rows[1+i/2][i%2].Text
			bare := strings.TrimSpace(got)
			_, notNumber := strconv.ParseFloat(strings.ReplaceAll(bare, ",", ""), 64)
			if strings.TrimPrefix(got, "'") != want || strings.IndexAny(bare, "=+-@") == 0 && notNumber != nil {
				t.Errorf("seed %d: %q became %q", seed, want, got)
			}
		}
		if again, err := export.RewriteCSV("a.csv", string(file.Data)); err != nil || string(again.Data) != string(file.Data) {
			t.Errorf("seed %d: %q was rewritten as %q, %v", seed, file.Data, again.Data, err)
		}
	}
}

func TestGuardChangesOnlyWhatCouldRun(t *testing.T) {
	// Each ¤ is where an apostrophe belongs.
	for _, marked := range []string{
		"name,tel,sum\r\nÅse,+47 22 33 44 55,-5 kr\r\n@ann,+1 (555) 123-4567,- buy milk!\r\n",
		"\ufeff¤=1;å\r\n\r\n\"x\r\ny\";\"¤=A1&\"\"b\"\"\"\r\n-5 kr;¤ @SUM(1)",
		"a,b\n5\" pipe,¤-2+3\n¤+cmd|' /C calc'!A0,¤-A1\n¤+HYPERLINK (B2),¤-1-SUM (2)\nZo\xeb,¤\t=1\n",
	} {
		got := export.GuardCSV(export.Bytes("a.csv", []byte(strings.ReplaceAll(marked, "¤", ""))))
		if want := strings.ReplaceAll(marked, "¤", "'"); string(got.Data) != want || got.Escaped != strings.Count(marked, "¤") {
			t.Errorf("got %q, want %q", got.Data, want)
		}
	}
}

func TestGuardReadsWideTextAndLooksPastNULs(t *testing.T) {
	const marked = "navn\t値😀\r\n¤=1+1\t\"¤@SUM(A1)\"\r\n-5 kr\t上\r\n"
	cases := map[string]encoding.Encoding{
		"ab\x00,b\n¤=1,\x00\"¤=2\"\n¤+SUM\x00(A1),c\n": encoding.Nop,
		"\ufeff" + marked:       unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\ufeff¤=1\t" + marked:  unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		marked:                  unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"\ufeff" + marked + "末": utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
	}
	for marked, as := range cases {
		written, err := as.NewEncoder().String(strings.ReplaceAll(marked, "¤", ""))
		want, wantErr := as.NewEncoder().String(strings.ReplaceAll(marked, "¤", "'"))
		if err != nil || wantErr != nil {
			t.Fatal(err, wantErr)
		}
		if got := export.GuardCSV(export.Bytes("a.csv", []byte(written))); string(got.Data) != want || got.Escaped != strings.Count(marked, "¤") {
			t.Errorf("got %q, want %q", got.Data, want)
		}
	}
}
