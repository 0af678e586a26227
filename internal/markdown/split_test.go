package markdown

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
)

// pieces are what random Markdown is made of.
var pieces = []string{
	"word ", "a longer phrase ", "x", "\n", "\n", "\n\n", " ", "\t", "\r\n", "é", "👩‍👩‍👧", "🇳🇴", "語",
	"\n```\n", "\n```go\n", "\n~~~\n", "\n````\n", "`", "```", "\n> ", "\n- ", "\n1. ", "\n  ", "\n#### ", "\n---\n",
	"**", "_", "~", "\\", "!", "<", ">", "@", "&", "amp;", "[", "]", "(", ")", "|", "[ ] ",
	"<!here>", "<@U1>", "<!subteam^S1|ops>", "@everyone", "here", "[a](https://e.test/?a=1&b=2)", "![b](https://e.test/i.png)",
	"\n| a | b |\n|---|--:|\n", "| 1 | `2` |\n",
}

func randomTexts(n int, from []string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, n)
	for i := range texts {
		var text strings.Builder
		for range random.IntN(80) {
			text.WriteString(from[random.IntN(len(from))])
		}
		texts[i] = text.String()
	}
	return texts
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }

// leavesFenceOpen asks goldmark whether a paragraph after the text would be code.
func leavesFenceOpen(text string) bool {
	return parse([]byte(text+"\n\nend")).LastChild().Kind() == ast.KindFencedCodeBlock
}

// checkSplit checks what holds for any text at all.
func checkSplit(t *testing.T, text string, limit int) []string {
	t.Helper()
	parts := Split(text, limit)
	for _, part := range parts {
		if units(part) > limit || strings.TrimSpace(part) == "" || utf8.ValidString(text) && !utf8.ValidString(part) {
			t.Fatalf("Split(%q, %d) has the part %q", text, limit, part)
		}
	}
	rest := strings.Join(parts, "\n")
	for _, r := range strings.ToValidUTF8(text, "") {
		if unicode.IsSpace(r) || strings.ContainsRune("`~>", r) {
			continue // fences and the quotes around them are rewritten
		}
		var found bool
		if _, rest, found = strings.Cut(rest, string(r)); !found {
			t.Fatalf("Split(%q, %d) = %q loses %q", text, limit, parts, r)
		}
	}
	for end := range text {
		if end%(len(text)/8+1) != 0 {
			continue
		}
		if early := Split(text[:end], limit); len(early) > 1 && !slices.Equal(early[:len(early)-1], parts[:min(len(early)-1, len(parts))]) {
			t.Fatalf("limit %d: %q splits as %q, but with %q appended as %q", limit, text[:end], early, text[end:], parts)
		}
	}
	return parts
}

func TestSplitPrefersParagraphsThenLinesThenWords(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                 nil,
		" \n":                              nil,
		"short ":                           {"short "},
		"one two three\n\nfour\nfive six":  {"one two three", "four\nfive six"},
		"one two\nthree four five six":     {"one two", "three four five six"},
		"one two three four five six":      {"one two three four", "five six"},
		"see this one [a b c](u) and more": {"see this one", "[a b c](u) and more"},
		"aaaaaaaaaaaaaaaaaa👩‍👩‍👧b":         {"aaaaaaaaaaaaaaaaaa", "👩‍👩‍👧b"},
		"aaaaaaaaaaaaaaaaaa🇳🇴":             {"aaaaaaaaaaaaaaaaaa", "🇳🇴"},
	} {
		if got := Split(text, 20); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestSplitReopensCode(t *testing.T) {
	code := strings.Repeat("if x {\n\treturn `y`\n}\n", 250)
	nested := func(prefix string) string {
		return prefix + strings.ReplaceAll("```go\n"+code+"```", "\n", "\n"+continuation(prefix))
	}
	for name, text := range map[string]string{
		"plain":     "Here:\n\n```go\n" + code + "```\n\nDone.",
		"unclosed":  "```go\n" + code,
		"tildes":    "~~~go\n" + code + "~~~",
		"long info": "```go " + strings.Repeat("i", 1900) + "\n" + code + "```",
		"in a list": nested("10. ") + "\n11. Done.",
		"quoted":    nested("> ") + "\n\nDone.",
	} {
		var got strings.Builder
		for _, part := range checkSplit(t, text, 2000) {
			if leavesFenceOpen(part) {
				t.Errorf("%s: a fence is left open in %q", name, part)
			}
			visit(parse([]byte(part)), func(node ast.Node) bool {
				if block, ok := node.(*ast.FencedCodeBlock); ok && string(block.Language([]byte(part))) == "go" {
					got.Write(block.Lines().Value([]byte(part)))
				}
				return true
			})
		}
		if got.String() != code {
			t.Errorf("%s: the code became %q", name, got.String())
		}
	}
}

func TestSplitBalancesHostileFences(t *testing.T) {
	for _, text := range []string{
		"```\n" + strings.Repeat("x", 5000) + "\n```",
		"```" + strings.Repeat("i", 5000) + "\ncode\n```",
		CodeBlock("", strings.Repeat("`", 1500)+strings.Repeat("\ncode", 1000)),
	} {
		for _, part := range checkSplit(t, text, 2000) {
			if leavesFenceOpen(part) {
				t.Errorf("a fence is left open in %q", part)
			}
		}
	}
}

func TestSplitProperties(t *testing.T) {
	for i, text := range randomTexts(1500, pieces) {
		checkSplit(t, text, 2+i%150)
	}
	topLevel := []string{"word ", "some more words ", "xxxxxxxxxxxxxxxxxxxx", "\n", "\n\n", "😀", "`a` ", "\n```\n", "\n```go\n", "\n~~~\n", "\n````\n"}
	for i, text := range randomTexts(1500, topLevel) {
		for _, part := range checkSplit(t, text, leastForFences+i%100) {
			if leavesFenceOpen(part) {
				t.Fatalf("splitting %q leaves a fence open in %q", text, part)
			}
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, text := range randomTexts(20, pieces) {
		f.Add(text, uint8(70))
	}
	f.Fuzz(func(t *testing.T, text string, limit uint8) {
		checkSplit(t, strings.ToValidUTF8(text, "?"), 2+int(limit))
		Split(text, int(limit))
	})
}
