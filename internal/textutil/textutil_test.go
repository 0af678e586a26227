package textutil

import (
	"strings"
	"testing"
)

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "Tromsø, 12°C", "東京の天気", "\x1b]0;x\a\u009b\u202e\U000e0041\r\n", "\xff e\u0301"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Excerpt(text, 10)
		if strings.ContainsFunc(Printable(text)+line, steers) || strings.ContainsAny(line, "\n\t") || len([]rune(line)) > 10 {
			t.Errorf("%q became %q and %q", text, Printable(text), line)
		}
	})
}
