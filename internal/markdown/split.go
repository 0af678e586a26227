package markdown

import (
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	longestMarker = 8
	longestPrefix = 16
	// closerRoom is kept free in a part that may need a fence closed.
	closerRoom = len("\n") + longestPrefix + longestMarker
	// leastForFences is the smallest limit that leaves room to reopen and close one.
	leastForFences = 64
	blank          = " \t\r\n"
)

var fenceOpener = regexp.MustCompile("^([ \t>]*(?:(?:[-*+]|\\d{1,3}[.)]) +)?)(?:(`{3,})([^`]*)|(~{3,})((?s).*))$")

// Split cuts Markdown into parts of at most limit UTF-16 units, at a paragraph,
// a line, a word or, failing those, between two characters as a reader sees
// them. A code block that is cut, or never closed, is closed in its part and
// reopened in the next. No part is blank, so blank text has none. Appending to
// the text changes only the last part, and adds others.
func Split(text string, limit int) []string {
	var parts []string
	var open fence
	for text != "" {
		room := limit - len(open.opener())
		window := take(text, room)
		fenced := limit >= leastForFences && (open.isOpen() || hasMarker(window))
		if fenced {
			window = take(text, room-closerRoom)
		}
		part := window
		if len(window) < len(text) {
			part = text[:breakPoint(text, len(window))]
		}
		used := len(part)
		if fenced {
			part, used, open = frame(open, part, used < len(text))
		}
		if text = text[used:]; text != "" {
			part = strings.TrimRight(part, blank)
		}
		if strings.TrimSpace(part) != "" {
			parts = append(parts, strings.TrimLeft(part, "\r\n"))
		}
	}
	return parts
}

// take returns as much of text as fits in some UTF-16 units, and at least one rune.
func take(text string, units int) string {
	if len(text) <= units {
		return text
	}
	for i, r := range text {
		if units -= utf16.RuneLen(r); units < 0 && i > 0 {
			return text[:i]
		}
	}
	return text
}

// breakPoint finds the best place to cut in the first size bytes of text. It
// looks only one rune further, which is why later text cannot move it.
func breakPoint(text string, size int) int {
	window := text[:size]
	if i := strings.LastIndex(window, "\n\n"); i > size/2 {
		return i + len("\n\n")
	}
	if i := strings.LastIndexByte(window, '\n'); i > size/4 {
		return i + 1
	}
	if i := lastWordBreak(window); i > size/4 {
		return i
	}
	_, next := utf8.DecodeRuneInString(text[size:])
	end, rest, state := 0, text[:size+next], -1
	for {
		var cluster string
		cluster, rest, _, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if end+len(cluster) > size {
			break
		}
		end += len(cluster)
	}
	if end == 0 {
		return size
	}
	return end
}

// lastWordBreak avoids the inside of a link's label or a code span, and a word
// that would be a fence at the start of a line.
func lastWordBreak(window string) int {
	anywhere, best := 0, 0
	inLabel, inCode := false, false
	for i := range len(window) - 1 {
		switch window[i] {
		case '[', ']':
			inLabel = window[i] == '['
		case '`':
			inCode = !inCode
		case '\n':
			inLabel, inCode = false, false
		case ' ':
			if strings.IndexByte("`~ ", window[i+1]) < 0 {
				anywhere = i + 1
				if !inLabel && !inCode {
					best = anywhere
				}
			}
		}
	}
	if best > len(window)/2 {
		return best
	}
	return anywhere
}

// frame balances the fences of one part, which starts inside carried if that is
// open. It returns how much of body it used, and the fence that is left open.
func frame(carried fence, body string, more bool) (part string, used int, open fence) {
	var out strings.Builder
	out.WriteString(carried.opener())
	open = carried
	// The list or quote around a carried block is in an earlier message.
	outdent := carried.isOpen()
	for line := range strings.Lines(body) {
		first := used == 0
		used += len(line)
		if open.isOpen() {
			code, inside := open.content(line)
			closes := inside && open.closedBy(code)
			if outdent && first && (closes || !inside) {
				out.Reset() // the block ended with the previous part
			} else if outdent && (closes || !inside) {
				out.WriteString(open.marker + "\n")
			}
			if inside {
				if !outdent {
					out.WriteString(line)
				} else if !closes {
					out.WriteString(code)
				}
				if closes {
					open, outdent = fence{}, false
				}
				continue
			}
			outdent = false
		}
		size := len(line)
		open, line = opens(line)
		if open.isOpen() && more && !first && used == len(body) {
			return out.String(), used - size, fence{} // the block starts in the next part
		}
		out.WriteString(line)
	}
	if open.isOpen() {
		if !strings.HasSuffix(out.String(), "\n") {
			out.WriteByte('\n')
		}
		if !outdent {
			out.WriteString(open.prefix)
		}
		out.WriteString(open.marker)
		open.midLine = !strings.HasSuffix(body, "\n")
	}
	return out.String(), used, open
}

func hasMarker(text string) bool {
	return strings.Contains(text, "```") || strings.Contains(text, "~~~")
}

// fence is an open code block. The zero value is prose.
type fence struct {
	// prefix is the indentation and the quote marks before each of its lines.
	prefix, marker, language string
	// midLine says that the next text continues a line, and so has no prefix.
	midLine bool
}

// opens returns the fence that a line of prose opens, and the line with a
// marker short enough to repeat.
func opens(line string) (fence, string) {
	if !hasMarker(line) {
		return fence{}, line
	}
	match := fenceOpener.FindStringSubmatch(line)
	if match == nil || len(match[1]) > longestPrefix {
		return fence{}, line
	}
	prefix, marker, info := match[1], match[2]+match[4], match[3]+match[5]
	opened := fence{prefix: continuation(prefix), marker: marker[:min(len(marker), longestMarker)]}
	if word, _, _ := strings.Cut(strings.TrimSpace(info), " "); language.MatchString(word) {
		opened.language = word
	}
	return opened, prefix + opened.marker + info
}

func (f *fence) isOpen() bool { return f.marker != "" }

func (f *fence) opener() string {
	if !f.isOpen() {
		return ""
	}
	return f.marker + f.language + "\n"
}

// content strips the prefix from the block's next line. A line that leaves the
// quote around the block is not inside it.
func (f *fence) content(line string) (code string, inside bool) {
	if f.midLine {
		f.midLine = false
		return line, true
	}
	shared := 0
	for shared < min(len(line), len(f.prefix)) && line[shared] == f.prefix[shared] {
		shared++
	}
	return line[shared:], !strings.Contains(f.prefix[shared:], ">")
}

func (f *fence) closedBy(code string) bool {
	marks := strings.TrimLeft(code, " ")
	return len(code)-len(marks) < 4 && strings.HasPrefix(marks, f.marker) &&
		strings.Trim(strings.TrimLeft(marks, f.marker[:1]), blank) == ""
}
