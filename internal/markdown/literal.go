package markdown

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
)

const entity = `&#?[0-9A-Za-z]{1,32};`

var (
	leadingEntity = regexp.MustCompile(`^` + entity)
	anyEntity     = regexp.MustCompile(entity)
	// blockStart ends with the character that would make a line a block.
	blockStart = regexp.MustCompile(`^(?:[#>=]|(\d{1,9}[.)]|\+)(?: |$)|(-)(?:[ #-]|$))`)
	language   = regexp.MustCompile(`^[\w+#.-]{1,20}$`)
)

// Escape turns untrusted text into one line of Markdown that renders as that
// text. It escapes as little as it can, since models and terminals read it unrendered.
func Escape(text string) string {
	line := oneLine(text)
	marker := -1
	if match := blockStart.FindStringSubmatchIndex(line); match != nil {
		marker = max(match[3], match[5], 1) - 1
	}
	firstDollar, padded := strings.IndexByte(line, '$'), strings.Contains(line, "[ ")
	var out strings.Builder
	for i := range len(line) {
		// These would make a formula of "$x$" and of "[ x = 1 ]".
		closesFormula := line[i] == '$' && i > firstDollar && line[i-1] != ' ' && (i == len(line)-1 || !isDigit(line[i+1]))
		isSign := padded && (line[i] == '=' || line[i] == '^')
		if i == marker || closesFormula || isSign || isMarkup(line, i) {
			out.WriteByte('\\')
		}
		out.WriteByte(line[i])
	}
	return out.String()
}

func isMarkup(line string, i int) bool {
	switch line[i] {
	case '\\', '`', '*', '[', ']', '|', '~':
		return true
	case '_':
		return i == 0 || i == len(line)-1 || !isAlphanumeric(rune(line[i-1])) || !isAlphanumeric(rune(line[i+1]))
	case '<':
		return !strings.HasPrefix(line[i:], "< ")
	case '&':
		return leadingEntity.MatchString(line[i:])
	}
	return false
}

func isAlphanumeric(r rune) bool {
	return r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// oneLine also removes the controls that reorder the text around them.
func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsControl(r):
			return ' '
		case unicode.Is(unicode.Bidi_Control, r):
			return -1
		}
		return r
	}, text)), " ")
}

// CodeBlock puts text in a fence that it cannot close. It must start a line.
func CodeBlock(lang, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if !language.MatchString(lang) {
		lang = ""
	}
	marker := strings.Repeat("`", longest+1)
	return marker + lang + "\n" + strings.TrimSuffix(text, "\n") + "\n" + marker
}

// Link makes a link of an untrusted title and URL. Anything but a web address
// leaves only the title. A title that is missing, or poses as an address, gives
// way to the real host.
func Link(title, address string) string {
	target := escapeURL(strings.TrimSpace(address))
	parsed, err := url.Parse(target)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return cmp.Or(Escape(title), Escape(address))
	}
	label := Escape(title)
	if lower := strings.ToLower(label); label == "" || strings.Contains(lower, "http://") || strings.Contains(lower, "https://") {
		label = Escape(parsed.Host)
	}
	return "[" + label + "](" + target + ")"
}

// escapeURL percent-encodes what would end or change a link's destination.
func escapeURL(address string) string {
	var out strings.Builder
	for _, r := range address {
		if unicode.IsGraphic(r) && !unicode.IsSpace(r) && !strings.ContainsRune("()<>\\`|\"", r) {
			out.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", b)
		}
	}
	return anyEntity.ReplaceAllStringFunc(out.String(), func(match string) string {
		return strings.TrimSuffix(match, ";") + "%3B"
	})
}
