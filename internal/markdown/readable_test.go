package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// expectOnBoth is for what needs no further change on either service.
func expectOnBoth(t *testing.T, cases map[string]string) {
	t.Helper()
	expect(t, ForSlack, cases)
	expect(t, ForDiscord, cases)
}

func TestFormulasBecomeText(t *testing.T) {
	expectOnBoth(t, map[string]string{
		`Plan $\rightarrow$ do. It is \(\pi r^2\).`:          "Plan → do. It is πr².",
		`\[ A = \frac{22}{7} \times 3^2 \approx 28.3 \]`:     "A = 22/7 × 3² ≈ 28.3",
		"$$\nx = \\frac{-b \\pm \\sqrt{b^2-4ac}}{2a}\n$$":    "x = (-b ± √(b²-4ac))/(2a)",
		`$2\frac{1}{2}$, $\frac12 mv^2$, $\sqrt[3]{x}$`:      "2(1/2), (1/2) mv², ³√x",
		`$x$, $E = mc^2$, $90^\circ$, $e^{i\pi}$, $x_{i+1}$`: "x, E = mc², 90°, e^(iπ), xᵢ₊₁",
		`\(5\,\text{km} \le 10\%\)`:                          "5 km ≤ 10%",
		`\(\left( a * b \right) \in \mathbb{R}\)`:            `(a \* b) ∈ ℝ`,
		`\(\unknown{a}{b} + c}\)`:                            `\\unknown{a}{b} + c}`,

		`\(\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}\)`:                    "(1, 2; 3, 4)",
		"> \\[\n> \\begin{aligned} a &= b \\\\\n> &= c \\end{aligned}\n> \\]": "> a = b\n> \\= c",
	})
}

func TestWhatOnlyLooksLikeAFormulaStays(t *testing.T) {
	expectOnBoth(t, map[string]string{
		"It costs $5 or $10, $5-$10, 5$ or US$6, $7 (in US$).": unchanged,
		"Rated $$ or $$$, and $$ | $$":                         unchanged,
		"$HOME/$USER ${a}_${b} $(a)$(b)":                       unchanged,
		`\[draft\] \[x=1\] \(see above\)`:                      unchanged,
		`C:\(x86\)\new`:                                        unchanged,
		"`$x^2$` https://e.test/$x$/ [a](/$x$)":                unchanged,
		"```tex\n\\[ x^2 \\] 2*3<br>【1†a】\n```":                unchanged,
	})
}

func TestCitationMarkersGo(t *testing.T) {
	expectOnBoth(t, map[string]string{
		"At nine. \ue200cite\ue202turn0search2\ue202turn0news1\ue201 Or five【2†L4-L6】【4:0†source】.": "At nine. Or five.",
		"See【1†https://e.test/a】.": "See (https://e.test/a).",
		"【注意】これ †":                 unchanged,
	})
	if got := ForSlack("<【1†a】!here>"); livePing.MatchString(got) {
		t.Errorf("%q pings", got)
	}
}

func TestProductsKeepTheirSigns(t *testing.T) {
	expectOnBoth(t, map[string]string{
		"2*3*4, a*(b+c)*d, 2**3**2":         `2\*3\*4, a\*(b+c)\*d, 2\*\*3\*\*2`,
		"2 * 3, *a* **b**s `2*3` これは*大事*です": unchanged,
	})
	const table = "| Sum |\n|---|\n| 2*3*4 |"
	for _, got := range []string{Plain(table), ForDiscord(table), Mrkdwn(ForSlack(table))} {
		if !strings.Contains(got, "\n2*3*4") {
			t.Errorf("got %q", got)
		}
	}
}

func TestBreakTags(t *testing.T) {
	expectOnBoth(t, map[string]string{
		"a<br>b<br />\nc": "a\nb\nc",
		"> a<br/>b":       "> a\n> b",
		"the <br> tag":    unchanged,
	})
	expect(t, ForSlack, map[string]string{"| a |\n|-|\n| b<br>c |": "| a |\n|-|\n| b c |"})
}

func TestReferenceLinksBecomeInline(t *testing.T) {
	expectOnBoth(t, map[string]string{
		"[The guide][G], [g][] or [g].\n\n[g]: https://e.test/g": "[The guide](https://e.test/g), [g](https://e.test/g) or [g](https://e.test/g).\n\n",
		"So[1][2].\n[1]: https://a.test\n[2]: <https://b.test>":  "So[[1]](https://a.test)[[2]](https://b.test).\n",
		"![a][i]\n\n[i]: https://e.test/i.png":                   "[a](https://e.test/i.png)\n\n",
		"`[g]` [g](u) m[i][j]\n\n[g]: https://e.test":            "`[g]` [g](u) m[i][j]\n\n\\[g]: https://e.test",
		"[g]\n\n[g]: https://e.test \"Title\"":                   "[g](https://e.test)\n\n\\[g]: https://e.test \"Title\"",
		"[g]\n```\n[g]: https://e.test\n```":                     unchanged,
	})
	text := strings.Repeat("[g] ", 1000) + "\n\n[g]: https://e.test/" + strings.Repeat("a", 1000)
	if got := ForDiscord(text); len(got) > 6*len(text) || !strings.Contains(got, `\[g]: https://e.test/`) {
		t.Errorf("%d bytes became %d", len(text), len(got))
	}
}

func TestDiscordDecodesEntities(t *testing.T) {
	expect(t, ForDiscord, map[string]string{
		"R&amp;D&nbsp;&#8212; &lt;b&gt; &#42;a&#42; &amp;lt;":          "R&D\u00a0— " + `\<b\> \*a\* &lt;`,
		"[a](https://e.test/?a&amp;b) https://e.test/?a&amp;b":         "[a](https://e.test/?a&b) https://e.test/?a&b",
		"`&amp;` \\&amp; &notes; Q&A https://e.test/?a=1&copy=2&#10;x": "`&amp;` \\&amp; &notes; Q&A https://e.test/?a=1&copy=2&#10;x",
	})
}

func TestARowKeepsItsExtraPipes(t *testing.T) {
	const table = "| a | b |\n|---|---|\n| `x || y` | or |\n| 1 | 2 | 3 |\n| ` | ` |"
	expect(t, ForSlack, map[string]string{
		table:                     "| a | b |\n|---|---|\n| `x \\|\\| y` | or |\n| 1 | 2 \\| 3 |\n| ` | ` |",
		"```\n" + table + "\n```": unchanged,
	})
	expect(t, ForDiscord, map[string]string{table: "```\na       b\n------  -----\nx || y  or\n1       2 | 3\n`       `\n```"})
}

func TestAWideTableStaysInProportion(t *testing.T) {
	const columns, rows = 30, 100
	var words []string
	var table strings.Builder
	row := func(cell func(column int) string) {
		for column := range columns {
			table.WriteString("| " + cell(column) + " ")
		}
		table.WriteString("|\n")
	}
	word := func(text string) string {
		words = append(words, text)
		return text
	}
	row(func(column int) string { return word(fmt.Sprintf("%s%d", strings.Repeat("heading ", 12), column)) })
	row(func(int) string { return "-" })
	for i := range rows {
		row(func(column int) string { return word(fmt.Sprintf("r%dc%d", i, column)) })
	}
	for _, got := range []string{ForDiscord(table.String()), Mrkdwn(ForSlack(table.String()))} {
		if parts := len(Split(got, 2000)); parts > 2*table.Len()/2000 {
			t.Errorf("%d bytes take %d messages", table.Len(), parts)
		}
		for _, word := range words {
			var found bool
			if _, got, found = strings.Cut(got, word); !found {
				t.Fatalf("%q is lost or out of order", word)
			}
		}
	}
	expect(t, ForDiscord, map[string]string{
		"| a | b |\n|-|-|\n| https://e.test | |": "**a** · **b**\n- https://e.test · –",
	})
}

// A Slack stream can only be appended to.
func TestConvertedDraftsOnlyGrow(t *testing.T) {
	phrases := []string{
		"word ", "\n", "\n\n", "**bold** ", "*it* ", "2*3*4 ", "2**3 ", "`a*b $x$` ", "$5 or $10. ", `$\to$ `, "$x$ ", `\(\pi r^2\) `,
		"\n\\[\nA = \\frac{1}{2}\n\\]\n", "\n$$ a^2 $$\n", "five【2†L4-L6】. ", "\ue200cite\ue202turn0search2\ue201 ", "a<br />b ", "R&amp;D ",
		"[a](https://e.test) ", "\n\n| a | b |\n|-|-|\n| `x||y` | 2*3 |\n\n", "\n```sh\necho $x$ 2*3\n```\n", "[guide][g] ",
	}
	for _, text := range randomTexts(40, phrases) {
		text += "\n\n[g]: https://e.test/g\n[h]: https://e.test/h\n"
		shown := ""
		for end := range len(text) + 1 {
			next := ForSlack(Stable(text[:end]))
			if !strings.HasPrefix(next, shown) {
				t.Fatalf("the draft %q shows as %q, after %q", text[:end], next, shown)
			}
			shown = next
		}
	}
}

// modelPieces add what readable rewrites to the pieces of random Markdown.
var modelPieces = []string{
	"$", "$$", `\(`, `\)`, `\[`, `\]`, "[ ", `\frac`, `\sqrt[`, `\begin{array}`, `\pi`, "{", "}", "^", "=", "2", "*", "<br>", "<br ",
	"【1", "†", "】", "\ue200cite\ue202", "\ue201", "[g]", ":", "\n[g]: https://e.test\n", " https://e.test",
}

func TestRewritingProperties(t *testing.T) {
	for _, text := range randomTexts(1500, slices.Concat(pieces, modelPieces, modelPieces)) {
		checkConversions(t, text)
	}
}

func BenchmarkDraft(b *testing.B) {
	for name, paragraph := range map[string]string{
		"prose":    "It is **4 °C** in Oslo, and [the forecast](https://e.test/oslo) says rain. A ticket is $5 or so.\n\n",
		"formulas": "The area is \\(\\pi r^2\\), or 3*4*5 in all【1†L2】, and [the guide](https://e.test/a) says why.\n\n",
	} {
		draft := strings.Repeat(paragraph, 40) + "And"
		for service, convert := range map[string]func(string) string{"slack": ForSlack, "discord": ForDiscord} {
			b.Run(name+"/"+service, func(b *testing.B) {
				for b.Loop() {
					convert(Stable(draft))
				}
			})
		}
	}
}
