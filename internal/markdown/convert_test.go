package markdown

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"
)

func expect(t *testing.T, convert func(string) string, cases map[string]string) {
	t.Helper()
	for input, want := range cases {
		if want == unchanged {
			want = input
		}
		if got := convert(input); got != want {
			t.Errorf("%q\n got %q\nwant %q", input, got, want)
		}
	}
}

const unchanged = "(unchanged)"

func TestForSlack(t *testing.T) {
	expect(t, ForSlack, map[string]string{
		"**a** [b](https://e.test/?a=1&b=2) a < b & c\n> quote": unchanged,
		"https://e.test/@channel ana@here.test @heretic":        unchanged,
		"```html\n<!DOCTYPE html>\n@channel = 1\n```":           unchanged,
		"`![a](b)`":                          unchanged,
		"<!here> <!subteam^S1|x> <@U1>":      "&lt;!here> &lt;!subteam^S1|x> &lt;@\u200bU1>",
		`\<!here> \\<!here>`:                 `&lt;!here> \\&lt;!here>`,
		"hi @Channel, _@here_":               "hi @\u200bChannel, _@\u200bhere_",
		"`<!here>`\n```\n<@U1>\n```":         "`<\u200b!here>`\n```\n<\u200b@U1>\n```",
		"![a](https://e.test/a) ![](u)":      "[a](https://e.test/a) [image](u)",
		"Look!![a](u)":                       "Look! [a](u)",
		"[![build](https://e.test/b)](page)": "[\u200bbuild\u200b](page)",
	})
}

func TestForDiscord(t *testing.T) {
	expect(t, ForDiscord, map[string]string{
		"**a** [b](https://e.test) `#### | ![x](y)`\n### c":      unchanged,
		"```md\n#### a\n---\n| a |\n|---|\n```":                  unchanged,
		"##### Deep\n\n---\n> ***":                               "### Deep\n\n" + rule + "\n> " + rule,
		"- [x] a\n- [ ] b":                                       "- ☑ a\n- ☐ b",
		`![a](https://e.test/a "title") [b](https://e.test "t")`: "[a](https://e.test/a) [b](https://e.test)",
		"[https://e.test/a](https://e.test/a)":                   "https://e.test/a",
		"~~~go\nx\n~~~\nafter":                                   "```go\nx\n```\nafter",
		"````\n```\n````":                                        "```\n`\u200b`\u200b`\u200b\n```",

		"Before\n| City | °C |\n|---|--:|\n| **東京** | 7 |\n| Oslo | -12 |\n\nAfter": "Before\n```\nCity   °C\n----  ---\n東京    7\nOslo  -12\n```\n\nAfter",
		"> | a |\n> |---|\n> | 1 | 2 |": "> ```\n> a\n> -----\n> 1 | 2\n> ```",
		"| a | b |\n|---|---|":          "```\na  b\n-  -\n```",

		"| Name | Page |\n|---|---|\n| `a\\|b` | [docs](https://e.test/?a=1&b=2) |\n| c | |": "- **Name:** `a|b` · **Page:** [docs](https://e.test/?a=1&b=2)\n- **Name:** c",
	})
}

func TestPlain(t *testing.T) {
	expect(t, Plain, map[string]string{
		"snake_case and 2 * 3":                            unchanged,
		"# Hi\n\n**a** ~~b~~ `*c*` \\* &amp; <b>":         "Hi\n\na b *c* * & <b>",
		"[a](https://e.test) <https://e.test> ![](u)":     "a (https://e.test) https://e.test u",
		"3. *a*\n   - b\n4. c\n\n> d\n> e\n\n```\nf\n```": "3. a\n   - b\n4. c\n\n> d\n> e\n\nf",
		"| a | b |\n|-|-|\n| 10 | 2 |":                    "a   b\n--  -\n10  2",
	})
}

func TestStable(t *testing.T) {
	expect(t, Stable, map[string]string{
		"Hello!": unchanged, "a < b": unchanged, "**Done.**": unchanged, "[a](b)": unchanged, "x[0] is": unchanged,
		"hi <": "hi ", "hi <!her": "hi ", "hi @ever": "hi ", "a &l": "a ", "a **": "a ", "a\n``": "a\n",
		"see [the docs](https://e.te": "see ", "| a |\n| 1": "| a |\n", "caf\xc3": "caf",
		"It is $5 or": unchanged, `so \(x^`: "so ", "so $x$": "so ", "\\[\na =\n": "", "2*": "2", "run `a": "run ",
		"five【2†L": "five", "【注意": unchanged, "[a][g].\n\n[g]: https://e.test\n": "[a][g].\n\n", "[Note]: this is": unchanged,
	})
}

func TestEscapeStaysReadable(t *testing.T) {
	expect(t, Escape, map[string]string{
		"Q&A: snake_case (v1.2) costs $5 - 3 < 4!": unchanged, "-5 °C": unchanged, "3.14": unchanged,
		"a\n# b\x1b\u202e": "a # b", "# a": `\# a`, "1. a": `1\. a`, "- a": `\- a`, "[a](b) *c*": `\[a\](b) \*c\*`,
	})
}

func TestLink(t *testing.T) {
	for _, c := range []struct{ title, url, want string }{
		{"Go", "https://e.test/a_(b)?x=1&y=%20", "[Go](https://e.test/a_%28b%29?x=1&y=%20)"},
		{"a](https://evil.test) [b", "https://e.test", "[e.test](https://e.test)"},
		{"a](b)\n<!here>", "https://e.test/) <!here>", `[a\](b) \<!here>](https://e.test/%29%20%3C!here%3E)`},
		{"", "https://bank.test@e.test/", "[e.test](https://bank.test@e.test/)"},
		{"*a*", "javascript:alert(1)", `\*a\*`},
		{"Notes", "", "Notes"},
	} {
		if got := Link(c.title, c.url); got != c.want {
			t.Errorf("Link(%q, %q) = %q, want %q", c.title, c.url, got, c.want)
		}
	}
}

func TestASparseTableIsLeftAsText(t *testing.T) {
	text := strings.Repeat("|a", 3000) + "\n" + strings.Repeat("|-", 3000) + strings.Repeat("\nb", 3000)
	if ForDiscord(text) != text {
		t.Error("nine million cells were filled in")
	}
}

func TestTangledTextIsOnlyDefused(t *testing.T) {
	text := strings.Repeat("- ", 500_000) + "**a** <!here>"
	if got := ForSlack(text); !strings.HasSuffix(got, "**a** &lt;!here>") || Plain(text) != text || ForDiscord(text) != text {
		t.Errorf("ForSlack ends with %q", got[len(got)-30:])
	}
}

var livePing = regexp.MustCompile(`<(@|!(here|channel|everyone|subteam))`)

func find(md string, kind ast.NodeKind) (found []ast.Node) {
	visit(parse([]byte(md)), func(node ast.Node) bool {
		if node.Kind() == kind {
			found = append(found, node)
		}
		return true
	})
	return found
}

func checkConversions(t *testing.T, text string) {
	t.Helper()
	if got := ForSlack(text); livePing.MatchString(got) {
		t.Fatalf("ForSlack(%q) = %q pings", text, got)
	}
	ForDiscord(text)
	Plain(text)
	checkMrkdwn(t, text)

	cites := strings.ContainsAny(text, "†\ue201") // Escape cannot protect a citation marker
	if got := Plain(Escape(text)); got != oneLine(text) && !cites {
		t.Fatalf("Escape(%q) = %q, which renders as %q", text, Escape(text), got)
	}
	link := Link(text, "https://e.test/"+text)
	if root := parse([]byte(link)).FirstChild(); strings.HasPrefix(link, "[") && (root.ChildCount() != 1 || len(find(link, ast.KindLink)) != 1) {
		t.Fatalf("%q is not one link", link)
	}
	if block := CodeBlock(text, text); parse([]byte(block)).ChildCount() != 1 || leavesFenceOpen(block) {
		t.Fatalf("%q is not one closed block", block)
	}
	shown := ""
	for end := range min(len(text), 200) {
		next := Stable(text[:end+1])
		if !strings.HasPrefix(text, next) || len(next) < len(shown) {
			t.Fatalf("Stable(%q) = %q, after %q", text[:end+1], next, shown)
		}
		shown = next
	}
}

func TestConversionProperties(t *testing.T) {
	for _, text := range randomTexts(1000, pieces) {
		checkConversions(t, text)
	}
}

func FuzzConversions(f *testing.F) {
	for _, text := range randomTexts(20, slices.Concat(pieces, modelPieces)) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = text[:min(len(text), mostMarks/4)]
		ForSlack(text)
		ForDiscord(text)
		checkConversions(t, strings.ToValidUTF8(text, "?"))
	})
}
