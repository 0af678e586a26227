package passage

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	codeOrComment = regexp.MustCompile("``[^\n]*?``|`[^`\n]*`|<!--")
	codeFence     = regexp.MustCompile("^\\s*(```+|~~~+)[^`]*$")
)

// IsMarkdown goes by a file's name.
func IsMarkdown(name string) bool {
	return slices.Contains(markdownFormats, strings.ToLower(path.Ext(name)))
}

// WithoutComments takes out of Markdown the comments that its readers do not see. Those in code stay.
func WithoutComments(text string) string {
	var kept strings.Builder
	fence, lastEnd := "", strings.LastIndex(text, "-->")
	for at := 0; at < len(text); {
		line := text[at:]
		if end := strings.IndexByte(line, '\n'); end >= 0 {
			line = line[:end+1]
		}
		switch marks := codeFence.FindStringSubmatch(line); {
		case fence != "":
			if marks != nil && strings.HasPrefix(marks[1], fence) && strings.TrimSpace(line) == marks[1] {
				fence = ""
			}
		case marks != nil:
			fence = marks[1]
		default:
			at = appendUncommented(&kept, text, at, at+len(line), lastEnd)
			continue
		}
		kept.WriteString(line)
		at += len(line)
	}
	return kept.String()
}

// appendUncommented copies the line between two offsets, and returns where to go on: past its end, if a comment runs over that.
func appendUncommented(kept *strings.Builder, text string, at, end, lastEnd int) int {
	for at < end {
		found := codeOrComment.FindStringIndex(text[at:end])
		if found == nil {
			kept.WriteString(text[at:end])
			return end
		}
		start, next := at+found[0], at+found[1]
		if text[start] == '<' && next <= lastEnd {
			kept.WriteString(text[at:start])
			next += strings.Index(text[next:], "-->") + len("-->")
		} else {
			kept.WriteString(text[at:next])
		}
		at = next
	}
	return at
}
