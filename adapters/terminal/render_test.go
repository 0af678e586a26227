package terminal

import (
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/markdown"
)

func TestMarkdownIsRendered(t *testing.T) {
	for md, want := range map[string]string{
		"## Oslo\n\nIt is **cold**, *very* ~~hot~~ `-3`":     "\x1b[1mOslo\x1b[22m\n\nIt is \x1b[1mcold\x1b[22m, \x1b[3mvery\x1b[23m \x1b[9mhot\x1b[29m \x1b[4m-3\x1b[24m",
		"* See [yr](https://yr.no)\n* 2 * 3 * 4":             "- See yr (https://yr.no)\n- 2 * 3 * 4",
		"```py\nif a:\n    b = c**2 * __d__\n```":            "if a:\n    b = c**2 * __d__",
		"|City|°C|\n|-|-:|\n|**Oslo**|3|\n|Lillehammer|-12|": "City          °C\n-----------  ---\nOslo           3\nLillehammer  -12",
		"a&#27;[2Jb&#x202e;c\x1b[1md":                        "abcd",
	} {
		if got := rendered(md); got != want {
			t.Errorf("%q:\n got %q\nwant %q", md, got, want)
		}
	}
}

func TestADraftHoldsBackOnlyATableThatMayGrow(t *testing.T) {
	const table = "Here:\n|a|b|\n|-|-|\n|1|2|\n"
	for md, want := range map[string]string{table: "Here:\n", table + "|3": "Here:\n", table + "\nSo": table + "\nSo", "": ""} {
		if got := withoutOpenTable(md); got != want {
			t.Errorf("%q: got %q", md, got)
		}
	}
}

func FuzzRenderedHasNoEscapesButStyles(f *testing.F) {
	f.Add("# a **b *c*** &#27;]0;x&#7; [l](<u&#27;[2J>)\n\n|a|\n|-|\n|`b`|\n\n- [x] $x^2$")
	f.Fuzz(func(t *testing.T, md string) {
		shown := rendered(withoutOpenTable(md))
		for _, sequence := range unprintable.FindAllString(shown, -1) {
			if !markdown.IsStyle(sequence) {
				t.Errorf("%q has %q", strings.ToValidUTF8(shown, "?"), sequence)
			}
		}
	})
}
