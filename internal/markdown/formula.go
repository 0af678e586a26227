package markdown

import (
	"regexp"
	"strings"
)

// delimiters are one way to mark a formula in LaTeX.
type delimiters struct {
	open, close string
	// display allows several lines.
	display bool
	longest int
}

var formulaDelimiters = []delimiters{
	{`\(`, `\)`, false, longestHeld},
	{`\[`, `\]`, true, 2000},
	{"$$", "$$", true, 2000},
	{"$", "$", false, 200},
}

var (
	// sentence matches words that come before any sign of mathematics, as after a price.
	sentence     = regexp.MustCompile(`^[^\\^_=]*[\pL\pN.,:;)*] \pL\pL`)
	latexCommand = regexp.MustCompile(`^(?:[^\\]|\\[^a-zA-Z])*\\[a-zA-Z]`)
	mathSign     = regexp.MustCompile(`^(?s:[^\\]|\\.)*[=^]`)
)

// formula is what was found at one place in a text.
type formula struct {
	body string
	// size includes the delimiters, and is zero where there is no formula.
	size int
	// undecided says that more text could change the finding.
	undecided bool
}

func formulaAt(md string, at int) formula {
	for _, d := range formulaDelimiters {
		if !strings.HasPrefix(md[at:], d.open) {
			continue
		}
		rest := md[at+len(d.open):]
		if md[at] == '$' && at > 0 && (isAlphanumeric(rune(md[at-1])) || md[at-1] == '$') || d.open == "$" && strings.HasPrefix(rest, " ") {
			return formula{}
		}
		if md[at] == '\\' && at > 1 && md[at-1] == ':' && isAlphanumeric(rune(md[at-2])) { // a Windows path
			return formula{}
		}
		body, closed, ok := d.body(rest)
		if !ok || sentence.MatchString(body) || strings.Contains(body, "://") {
			return formula{}
		}
		if !closed {
			return formula{undecided: true}
		}
		after := rest[len(body)+len(d.close):]
		if !d.encloseMath(body, after) {
			return formula{}
		}
		return formula{body: body, size: len(d.open) + len(body) + len(d.close), undecided: md[at] == '$' && after == ""}
	}
	return formula{}
}

// body reads up to the closing delimiter or, failing that, the end of the text.
// It is not ok if something comes first that no formula holds.
func (d delimiters) body(rest string) (body string, closed, ok bool) {
	for i := 0; i < len(rest); i++ {
		switch here := rest[i:]; {
		case i > d.longest:
			return "", false, false
		case strings.HasPrefix(here, d.close):
			return rest[:i], true, true
		case strings.HasPrefix(here, d.open), here[0] == '`', strings.HasPrefix(here, "\n\n"), here[0] == '\n' && !d.display:
			return "", false, false
		case here[0] == '\\':
			i++
		}
	}
	return rest, false, true
}

// encloseMath tells a formula from prices, shell variables and escaped brackets.
func (d delimiters) encloseMath(body, after string) bool {
	if d.close[0] == '$' && after != "" && (isAlphanumeric(rune(after[0])) || strings.IndexByte("$({", after[0]) >= 0) {
		return false
	}
	switch {
	case strings.TrimSpace(body) == "", d.open == "$" && strings.HasSuffix(body, " "):
		return false
	case d.open == `\(`, latexCommand.MatchString(body):
		return true
	case d.open == `\[`:
		return strings.IndexByte(blank, body[0]) >= 0 && mathSign.MatchString(body)
	case d.open == "$$":
		return mathSign.MatchString(body)
	case isDigit(body[0]) && strings.Contains(body, " ") && !strings.ContainsAny(body, "=^+<>"):
		return false
	}
	return strings.IndexByte("-+/,*|", body[len(body)-1]) < 0 && strings.Count(body, "(") == strings.Count(body, ")")
}

// rewriteFormula gives each row of a formula its own line, unless words stand
// before it on its first.
func rewriteFormula(md string, at int, before string) (size int, replacement string) {
	found := formulaAt(md, at)
	if found.size == 0 {
		return 0, ""
	}
	margin := marginOf(before)
	rows := fromLaTeX(strings.ReplaceAll(found.body, "\n"+margin, "\n"))
	if len(rows) == 0 {
		return 0, ""
	}
	for i, row := range rows {
		rows[i] = Escape(row)
	}
	if before == margin {
		return found.size, strings.Join(rows, "\n"+margin)
	}
	return found.size, strings.Join(rows, "; ")
}
