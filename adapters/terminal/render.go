package terminal

import (
	"strings"

	"github.com/errandbot/errand/internal/markdown"
)

// rendered shows Markdown as a terminal can. It is cleaned afterwards too, because "&#27;" becomes an escape.
func rendered(md string) string {
	styled := markdown.Styled(printable(md))
	return unprintable.ReplaceAllStringFunc(styled, func(sequence string) string {
		if markdown.IsStyle(sequence) {
			return sequence
		}
		return ""
	})
}

// withoutOpenTable holds back a table that ends a draft. Any new row can change
// the width of its columns, and rows that have scrolled away cannot be redrawn.
func withoutOpenTable(md string) string {
	for {
		start := strings.LastIndexByte(strings.TrimSuffix(md, "\n"), '\n') + 1
		if !strings.HasPrefix(strings.TrimSpace(md[start:]), "|") {
			return md
		}
		md = md[:start]
	}
}
