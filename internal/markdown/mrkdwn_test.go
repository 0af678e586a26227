package markdown

import (
	"fmt"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMrkdwn(t *testing.T) {
	expect(t, func(md string) string { return Mrkdwn(ForSlack(md)) }, map[string]string{
		"":                                        "",
		"snake_case, 2 * 3 and 5~10 or 20~30":     unchanged,
		"a < b && c > d, R&amp;D, &notes;":        "a &lt; b &amp;&amp; c &gt; d, R&amp;D, &amp;notes;",
		"**a** *b* ~~c~~ ***d*** `e<f> &amp;`":    "*a* _b_ ~c~ _*d*_ `e&lt;f&gt; &amp;amp;`",
		"**one\ntwo** un**believ**able":           "*one*\n*two* un\u200b*believ*\u200bable",
		`\*a\* ` + "``b`c``":                      "\u00ad*\u00ada\u00ad*\u00ad b\u00ad`\u00adc",
		"# A **b**\ntext\n\n---":                  "*A b*\n\ntext\n\n" + rule,
		"3. a\n   - b\n     c\n4. d\n\n- [x] e":   "3. a\n    • b\n        c\n4. d\n\n• ☑ e",
		"> a\n>\n> > b":                           "> a\n>\n> &gt; b",
		"1. a\n   ```go\n   x := <-c\n   ```":     "1. a\n```\nx := &lt;-c\n```",
		"````two words\n```\n````":                "```\ntwo words\n`\u200b`\u200b`\u200b\n```",
		"| a | b |\n|---|--:|\n| x<y | 1 |":       "```\na    b\n---  -\nx&lt;y  1\n```",
		"| a | b |\n|-|-|\n| 1 | http://e.test |": "• *a:* 1 · *b:* <http://e.test|http://e.test>",

		`[**a** > b](https://e.test/?a=1&b=2|3 "t")`:        "<https://e.test/?a=1&amp;b=2%7C3|a &gt; b> (t)",
		"<https://e.test> <ana@e.test>":                     "<https://e.test|https://e.test> <mailto:ana@e.test|ana@e.test>",
		"(见http://10.0.0.1:80/__init__.py).":                "(见<http://10.0.0.1:80/__init__.py|http://10.0.0.1:80/__init__.py>).",
		"**https://e.test/a_(b)**, `https://e.test`":        "*<https://e.test/a_%28b%29|https://e.test/a_(b)>*, `https://e.test`",
		"![chart](https://e.test/c.png) [](https://e.test)": "<https://e.test/c.png|chart> <https://e.test|https://e.test>",

		"<!here> &lt;#C1&gt;":                   "&lt;!here&gt; &lt;#C1&gt;",
		"[a](!here) [b](@U1) [c](#C1)":          "a (!here) b (@U1) c (#C1)",
		"[a](https://e.test/&gt;&lt;!here&gt;)": "<https://e.test/%3E%3C!here%3E|a>",
	})
}

var (
	mrkdwnLinks  = regexp.MustCompile(`<(?i:https?://|mailto:|tel:)[^\s<>|]+\|[^<>\n]+>`)
	mrkdwnQuotes = regexp.MustCompile(`(?m)^>`)
	slackEntity  = regexp.MustCompile(`&(?:amp|lt|gt);`)
)

// checkMrkdwn checks that only links and quotes use Slack's control characters.
func checkMrkdwn(t *testing.T, text string) string {
	t.Helper()
	got := Mrkdwn(text)
	bare := mrkdwnLinks.ReplaceAllString(mrkdwnQuotes.ReplaceAllString(got, ""), "")
	if strings.ContainsAny(bare, "<>") || strings.Contains(slackEntity.ReplaceAllString(got, ""), "&") {
		t.Fatalf("Mrkdwn(%q) = %q has a stray control character", text, got)
	}
	return got
}

func TestMrkdwnMentionsNobody(t *testing.T) {
	tricks := []string{"](", "](<", "!here", "@U1", "#C1", "&lt;", "&gt;", "&#60;", "&#10;", "https://e.test/", "<mailto:", ` "`, `")`}
	for i, text := range randomTexts(3000, slices.Concat(pieces, tricks)) {
		checkMrkdwn(t, text)
		for _, part := range Split(ForSlack(text), 70+i%200) {
			checkMrkdwn(t, part)
		}
	}
	checkMrkdwn(t, strings.Repeat("- ", mostMarks)+"* <!here>")
}

// Each word is unique, and holds the characters that must be escaped just once.
func TestMrkdwnKeepsEveryWord(t *testing.T) {
	shapes := []string{
		"%s ", "%s\n", "\n\n%s ", "**%s** ", "*%s* ", "~~%s~~ ", "`%s` ", "[%s](https://e.test) ", "[%s](/a) ", `[a](/b "%s") `,
		"\n# %s\n", "\n- %s", "\n  1. %s", "\n> %s", "\n\n    %s\n", "\n```\n%s\n```\n", "\n``` %s\n```\n",
		"\n\n| %s | b |\n|---|---|\n", "| %s |\n", "| 1 | 2 | %s |\n", "| https://e.test | %s |\n",
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		var text strings.Builder
		words := make([]string, 1+random.IntN(20))
		for i := range words {
			words[i] = fmt.Sprintf("w%d&é<%d>x", i, i)
			fmt.Fprintf(&text, shapes[random.IntN(len(shapes))], words[i])
		}
		shown := html.UnescapeString(checkMrkdwn(t, ForSlack(text.String())))
		for _, word := range words {
			if !strings.Contains(shown, word) {
				t.Fatalf("%q shows as %q, without %q", text.String(), shown, word)
			}
		}
	}
}
