package source

import (
	"testing"
	"unicode/utf8"
)

func FuzzNoCharacterIsCut(f *testing.F) {
	f.Add("# Blåbær\n\nİstanbul and 東京都 cost 1,200.50\n", `"blåbær" 東京 1200`, uint16(3))
	f.Fuzz(func(t *testing.T, text, query string, from uint16) {
		if !utf8.ValidString(text) || !utf8.ValidString(query) || int(from) > len(text) {
			t.Skip()
		}
		s := Source{Name: "a", Text: text}
		for _, shown := range []string{s.Outline(), s.Page(int(from), 16), s.Find(ParseQuery(query), int(from))} {
			if !utf8.ValidString(shown) {
				t.Errorf("got %q", shown)
			}
		}
	})
}
