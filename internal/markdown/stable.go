package markdown

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// longestHeld is how much Stable holds back at most, so that a stray bracket
// does not stall a draft.
const longestHeld = 400

// unfinished matches the start of a tag, a mention, an entity, an escape or a link.
var unfinished = regexp.MustCompile(`(?:<[^\s<>]*|@\w*|&#?\w*|\\|\[[^\[\]]*(?:\](?:\([^\s)]*)?)?)+$`)

// Stable returns a draft without the unfinished markup at its end, whose meaning
// the next words may change. The result is a prefix of the draft, and does not
// shrink as the draft grows.
func Stable(draft string) string {
	draft = wholeRunes(draft)
	lineStart := strings.LastIndexByte(draft, '\n') + 1
	from := max(lineStart, len(draft)-longestHeld)
	tail := draft[from:]
	if from == lineStart && strings.HasPrefix(tail, "|") {
		return draft[:from] // half a table row
	}
	end := len(draft)
	if opening := strings.TrimRight(draft, "*_~`"); opening == "" || strings.HasSuffix(opening, " ") || strings.HasSuffix(opening, "\n") {
		end = max(len(opening), from)
	}
	if first := strings.IndexAny(tail, `<@&\[`); first >= 0 {
		if match := unfinished.FindStringIndex(tail[first:]); match != nil {
			end = min(end, from+first+match[0])
		}
	}
	return draft[:end]
}

// wholeRunes drops a character whose last bytes have yet to arrive.
func wholeRunes(text string) string {
	for i := len(text) - 1; i >= max(len(text)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRuneInString(text[i:]) {
				return text[:i]
			}
			break
		}
	}
	return text
}
