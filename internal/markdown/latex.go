package markdown

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	commandName = regexp.MustCompile(`^(?s:[a-zA-Z]+|.?)`)
	// singleTerm is a number or a symbol, with any raised or lowered characters.
	singleTerm = regexp.MustCompile(`^√?(?:[\d.,]+|[^\s])[\p{No}\p{Lm}\pM!]*$`)
)

// fromLaTeX writes a formula as rows of plain text. A command that it does not
// know stays as it was written.
func fromLaTeX(formula string) []string {
	r := latexReader{rest: formula}
	pieces := []string{r.sequence()}
	for r.skip("}") { // one that closes nothing
		pieces = append(pieces, r.sequence())
	}
	var rows []string
	for row := range strings.SplitSeq(strings.Join(pieces, "}"), "\n") {
		if row = tightened.Replace(oneLine(row)); row != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

var tightened = strings.NewReplacer(" ,", ",", " ;", ";", "[ ", "[", " ]", "]", "( ", "(", " )", ")")

type latexReader struct {
	rest string
	// grids counts the matrices that are open.
	grids int
}

func (r *latexReader) skip(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// sequence reads to the end of the group.
func (r *latexReader) sequence() string {
	var out strings.Builder
	for r.rest != "" && r.rest[0] != '}' {
		if r.skip(`\frac`) || r.skip(`\dfrac`) || r.skip(`\tfrac`) {
			out.WriteString(r.fraction(out.String()))
		} else {
			out.WriteString(r.atom())
		}
	}
	return out.String()
}

// fraction puts brackets around one that touches another term, since "1/2x" and
// "21/2" would be read as other values.
func (r *latexReader) fraction(before string) string {
	fraction := bracketed(r.argument()) + "/" + bracketed(r.argument())
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(before, " "))
	next := strings.TrimLeft(r.rest, blank)
	first, _ := utf8.DecodeRuneInString(next)
	if name, ok := strings.CutPrefix(next, `\`); ok {
		if name = commandName.FindString(name); operators[name] == "" && !endsTerm[name] {
			first = 'x'
		}
	}
	if isLetterOrDigit(last) || strings.ContainsRune("/÷", last) || isLetterOrDigit(first) || strings.ContainsRune("(^", first) {
		return "(" + fraction + ")"
	}
	return fraction
}

func bracketed(term string) string {
	if singleTerm.MatchString(term) {
		return term
	}
	return "(" + term + ")"
}

func (r *latexReader) argument() string {
	if r.rest = strings.TrimLeft(r.rest, blank); r.rest == "" || r.rest[0] == '}' {
		return ""
	}
	return strings.TrimSpace(r.atom())
}

// atom reads one character, group or command.
func (r *latexReader) atom() string {
	_, size := utf8.DecodeRuneInString(r.rest)
	character := r.rest[:size]
	r.rest = r.rest[size:]
	switch character {
	case "{":
		group := r.sequence()
		r.skip("}")
		return group
	case "^":
		return superscripts.write(r.argument())
	case "_":
		return subscripts.write(r.argument())
	case "&":
		if r.grids > 0 {
			return ", "
		}
		return " "
	case "~", "\n":
		return " "
	case `\`:
		name := commandName.FindString(r.rest)
		r.rest = r.rest[len(name):]
		return r.command(name)
	}
	return character
}

func (r *latexReader) command(name string) string {
	if operator, ok := operators[name]; ok {
		return " " + operator + " "
	}
	if letter, ok := greekLetters[name]; ok {
		if len(r.rest) > 1 && r.rest[0] == ' ' && isAlphanumeric(rune(r.rest[1])) {
			r.skip(" ") // it only ends the command's name
		}
		return letter
	}
	if symbol, ok := symbols[name]; ok {
		return symbol
	}
	if accent, ok := accents[name]; ok {
		return strings.Join(strings.Split(r.argument(), ""), accent) + accent
	}
	switch name {
	case "text", "textrm", "textbf", "textit", "texttt", "mathrm", "mathbf", "mathit", "mathsf", "mathtt", "mathcal", "boldsymbol", "operatorname", "boxed":
		return "" // its group is read as any other
	case "sin", "cos", "tan", "cot", "sec", "csc", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "log", "ln", "exp", "lim", "min", "max", "det", "gcd":
		return " " + name
	case "left", "right":
		r.skip(".") // stands for no bracket
		return ""
	case "mathbb":
		letters := r.argument()
		return cmp.Or(numberSets[letters], letters)
	case "sqrt":
		return r.root()
	case "binom":
		return "C(" + r.argument() + ", " + r.argument() + ")"
	case "pmod":
		return " (mod " + r.argument() + ")"
	case "begin", "end":
		return r.environment(name, r.argument())
	case `\`:
		if r.grids > 0 {
			return "; "
		}
		return "\n"
	}
	var unknown strings.Builder
	unknown.WriteString(`\` + name)
	for r.skip("{") {
		unknown.WriteString("{" + r.sequence() + "}")
		r.skip("}")
	}
	return unknown.String()
}

func (r *latexReader) root() string {
	degree := ""
	if inside, after, closed := strings.Cut(r.rest, "]"); closed && strings.HasPrefix(inside, "[") {
		degree, r.rest = superscripts.write(inside[1:]), after
	}
	return degree + "√" + bracketed(r.argument())
}

// environment opens or closes a matrix. Any other kind only lines up its rows.
func (r *latexReader) environment(command, name string) string {
	brackets, isGrid := gridBrackets[name]
	switch {
	case isGrid && command == "begin":
		if name == "array" {
			r.argument() // the alignment of its columns
		}
		r.grids++
		return brackets[:1]
	case isGrid && r.grids > 0:
		r.grids--
		return brackets[1:]
	}
	return ""
}

// script is raised or lowered writing.
type script struct{ sign, plain, moved string }

var (
	superscripts = script{"^", "0123456789+-=()abcdefghijklmnoprstuvwxyzT∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᵀ°′"}
	subscripts   = script{"_", "0123456789+-=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"}
)

// write falls back on the sign unless Unicode has every character.
func (s script) write(text string) string {
	plain, moved := []rune(s.plain), []rune(s.moved)
	var out strings.Builder
	for _, r := range text {
		if i := slices.Index(plain, r); i >= 0 {
			out.WriteRune(moved[i])
		} else if !unicode.IsSpace(r) {
			return s.sign + bracketed(text)
		}
	}
	return cmp.Or(out.String(), s.sign)
}
