package markdown

import (
	"testing"
	"unicode/utf8"
)

// FuzzReadable starts from what models write beside Markdown: LaTeX, citations, references and loose tables.
func FuzzReadable(f *testing.F) {
	f.Add(`\[ \frac{a^{2}}{\sqrt[3]{b_i}} \left( \text{x} \right) \begin{cases} 1 & 2 \\ 3 \end{cases} \] and $5 or $x^2$`)
	f.Add("See [a][1] and[^n] 【3†x】\n\n[1]: https://e.test \"t\"\n[^n]: note\n\na | `b|c`\n-|-\n1 | 2")
	f.Fuzz(func(t *testing.T, md string) {
		if got := readable(md); utf8.ValidString(md) && !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	})
}
