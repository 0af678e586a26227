package passage_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

func split(t *testing.T, name, text string) []store.Passage {
	t.Helper()
	if passage.IsMarkdown(name) {
		text = passage.WithoutComments(text)
	}
	doc, err := document.Read(t.Context(), name, "", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var page []byte
	if strings.HasSuffix(name, ".html") {
		page = []byte(text)
	}
	return passage.Split(name, doc, page)
}

func TestSections(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"contents.md": {
			"# Guide\n\n**Table of Contents**\n<!-- toc -->\n- [Set-up](#set-up)\n  1. [Linux](#linux)\n\n## Set-up\n\n### Linux\n\nUse apt.\n\n## Use\n\n### Linux\n\nRun it.",
			"Guide › Set-up|Linux|linux|Use apt.; Guide › Use|Linux|linux-1|Run it."},
		"front.md":      {"---\ntitle: Leave\nweight: 3\n---\nAsk early.\n\n## [Sick](x.md) `days`! {#ill}\nCall.", "Leave|||Ask early.; Leave|Sick days!|ill|Call."},
		"underlined.md": {"Pay\n===\n\nMonthly.\n\nTax & fees\n---\nWithheld.\n- item\n---", "|Pay|pay|Monthly.; Pay|Tax & fees|tax--fees|Withheld.\n- item\n---"},
		"code.md":       {"# A\n```\nx\n\ny\n===\n<!-- kept -->\n- [b](#b)\n```", "|A|a|```\nx\n\ny\n===\n<!-- kept -->\n- [b](#b)\n```"},
		"comment.md":    {"# A\n<!-- a\ndraft --> Final.", "|A|a|Final."},
		"headings.md":   {"# Wifi\n## The password is swordfish", "Wifi|The password is swordfish|the-password-is-swordfish|The password is swordfish"},
		"guide.rst":     {"=====\nGuide\n=====\n\nSteps\n=====\n\nBuild.", "Guide|Steps|steps|Build."},
		"guide.adoc":    {"= Guide\n\n== Steps\n----\n= no\n----", "Guide|Steps||----\n= no\n----"},
		"book.txt":      {"Contents\nLeave .......... 3\nWelcome.", "|||Contents\nWelcome."},
		"prices.txt":    {"Coffee .......... 3", "|||Coffee .......... 3"},
		"page.html": {
			`<title>Help</title><h1 id="top">Leave</h1><section id="s1"><h2>Sick days<a href="#s1">¶</a></h2><p>Call.</p></section><h2><a name="p"></a>Parents</h2>Apply.`,
			"Help › Leave|Sick days|s1|Call.; Help › Leave|Parents|p|Apply."},
	} {
		var got []string
		for _, p := range split(t, name, c.text) {
			got = append(got, strings.Join([]string{p.Context, p.Label, p.Anchor, p.Text}, "|"))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s:\n got %q\nwant %q", name, got, c.want)
		}
	}
}

func TestEachPartOfATableHasItsHeader(t *testing.T) {
	const header = "| Name | Desk |\n|---|---|\n"
	passages := split(t, "desks.md", header+strings.Repeat("| Ana. B | 12 |\n", 300)+"\n"+strings.Repeat("Prose. ", 300))
	rows := 0
	for _, p := range passages {
		if rows += strings.Count(p.Text, "| Ana. B | 12 |"); strings.Contains(p.Text, "Ana") != strings.HasPrefix(p.Text, header+"| Ana") {
			t.Errorf("got %q", p.Text)
		}
	}
	if rows != 300 {
		t.Errorf("%d of 300 rows are whole", rows)
	}
}

func TestNoWordIsLostAndNoPassageIsLong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	glue := []string{" ", " ", "\n", "\r\n", "\n\n", "\n# ", "\n### ", "\n===\n", "\n\n=====\n", "\n---------\n", "\n```\n", "\n== ", "\n- ", " " + strings.Repeat("语", 700) + " "}
	for i := range 100 {
		text, count := "Start ", random.IntN(60)
		for word := range count {
			text += fmt.Sprintf("w%dx%s", word, glue[random.IntN(len(glue))])
		}
		name, all := []string{"a.md", "a.rst", "a.txt", "a.adoc"}[i%4], ""
		for _, p := range split(t, name, text) {
			if all += p.Context + p.Label + p.Text; p.Text == "" || utf8.RuneCountInString(p.Text) > 1200 {
				t.Fatalf("%s has the passage %q", name, p.Text)
			}
		}
		for word := range count {
			if !strings.Contains(all, fmt.Sprintf("w%dx", word)) {
				t.Fatalf("%s lost word %d of %q", name, word, strings.ReplaceAll(text, "语", ""))
			}
		}
	}
}
