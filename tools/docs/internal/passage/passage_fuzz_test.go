package passage_test

import (
	"testing"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

func FuzzSections(f *testing.F) {
	f.Add("---\ntitle: Å\n---\n# [A](x) {#a}\n\nB\n===\n\n<!-- c -->\n|a|b|\n|-|-|\n|1|2|\n\n```\n# d\n```\n\n== E\n\n.. _f:\n", uint8(0))
	names := []string{"a.md", "a.rst", "a.adoc", "a.txt", "a.html"}
	f.Fuzz(func(t *testing.T, text string, format uint8) {
		name := names[int(format)%len(names)]
		doc, err := document.Read(t.Context(), name, "", []byte(text))
		if err != nil {
			return
		}
		for _, p := range passage.Split(name, doc, []byte(doc.Markup)) {
			if !utf8.ValidString(p.Context + " " + p.Label + " " + p.Anchor + " " + p.Text) { // Postgres would refuse it
				t.Errorf("got %+q", p)
			}
		}
	})
}
