package markdown

import (
	"regexp"
	"strings"
	"unicode/utf8"
)

// longestHeld is how much Stable holds back at most, so that a stray bracket
// does not stall a draft.
const longestHeld = 400

var (
	// unfinished matches the start of a tag, a mention, an entity, an escape, a link or a citation marker.
	unfinished = regexp.MustCompile(`(?:<[^\s<>]*|<br /?|@\w*|&#?\w*|\\|\[[^\[\]]*(?:\](?:\([^\s)]*)?)?|【[\w:]*(?:†[^【】]*)?|\x{e200}[^\x{e201}]*)+$`)
	// definitionStart matches a line that may yet become the definition of a reference.
	definitionStart = regexp.MustCompile(`^ {0,3}\[(?:` + referenceLabel + `(?:\](?::[ \t]*(?:\S*|<?http.*))?)?)?$`)
)

// Stable returns a draft without the unfinished markup at its end, whose meaning
// the next words may change. The result is a prefix of the draft, and does not
// shrink as the draft grows.
func Stable(draft string) string {
	draft = wholeRunes(draft)
	return draft[:min(beforeMarkup(draft), beforeOpenSpan(draft), beforeDefinitions(draft))]
}

func beforeMarkup(draft string) int {
	lineStart := strings.LastIndexByte(draft, '\n') + 1
	from := max(lineStart, len(draft)-longestHeld)
	tail := draft[from:]
	if from == lineStart && strings.HasPrefix(tail, "|") {
		return from // half a table row
	}
	end := len(draft)
	if opening := strings.TrimRight(draft, "*_~`"); opening == "" || strings.HasSuffix(opening, " ") || strings.HasSuffix(opening, "\n") {
		end = max(len(opening), from)
	}
	if factor := strings.TrimRight(tail, "*"); factor != "" {
		if last, stars := factor[len(factor)-1], len(tail)-len(factor); stars == 1 && endsFactor(last) || stars == 2 && isDigit(last) {
			end -= stars // perhaps a product
		}
	}
	if first := strings.IndexAny(tail, "<@&\\[【\ue200"); first >= 0 {
		if match := unfinished.FindStringIndex(tail[first:]); match != nil {
			end = min(end, from+first+match[0])
		}
	}
	return end
}

// beforeOpenSpan holds back a formula or a code span until it is closed, since
// that decides how its inside is rewritten.
func beforeOpenSpan(draft string) int {
	for i := strings.LastIndex(draft, "\n\n") + 1; i < len(draft); i++ {
		switch draft[i] {
		case '`':
			size, open := codeSpan(draft[i:])
			if open {
				return i
			}
			i += size - 1
		case '\\', '$':
			switch found := formulaAt(draft, i); {
			case found.undecided:
				return i
			case found.size > 0:
				i += found.size - 1
			case draft[i] == '\\':
				i++
			}
		}
	}
	return len(draft)
}

// codeSpan measures the span that starts text or, if there is none, its backticks.
func codeSpan(text string) (size int, open bool) {
	ticks := len(text) - len(strings.TrimLeft(text, "`"))
	if ticks >= len("```") {
		return ticks, false
	}
	line, _, ended := strings.Cut(text[ticks:min(len(text), longestHeld)], "\n")
	if i := strings.Index(line, text[:ticks]); i >= 0 {
		return ticks + i + ticks, false
	}
	return ticks, !ended && len(text) < longestHeld
}

// beforeDefinitions holds back the definitions of references that end a draft.
// They change the links above them, so they wait for the answer or for more words.
func beforeDefinitions(draft string) int {
	end := len(draft)
	for stop, pattern := len(draft), definitionStart; stop >= 0; pattern = definition {
		line := lineBefore(draft, stop)
		if words := strings.TrimLeft(line, blank); words != "" {
			if words[0] != '[' || !pattern.MatchString(line) {
				break
			}
			end = stop - len(words)
		}
		stop -= len(line) + 1
	}
	return end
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
