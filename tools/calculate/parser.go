package calculate

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/textutil"
)

// parser evaluates as it reads, by this grammar:
//
//	sum     = product {("+" | "-") product}
//	product = signed {("*" | "/" | "mod" | "of") signed}
//	signed  = ("+" | "-" | "√") signed | postfix ["^" signed]
//	postfix = primary {"!" | "%" | "°"}
//	primary = number | constant | function "(" sum {"," sum} ")" | "(" sum ")" | "[" sum "]"
type parser struct {
	arithmetic
	ctx   context.Context
	rest  string
	depth int
	// inList is set where a comma could separate arguments.
	inList bool
	// notes tell how something with two readings was read.
	notes []string
}

// operand remembers a percent sign, since "200 + 10%" is 220.
type operand struct {
	value   *big.Rat
	percent bool
}

var symbols = strings.NewReplacer(
	"×", "*", "·", "*", "÷", "/", "−", "-", "–", "-", "**", "^", "π", "pi",
	"$", "", "€", "", "£", "", "¥", "")

// bracketedList is how programs pass a list, as in sum([100,200]).
var bracketedList = regexp.MustCompile(`\( *\[([^\[\]]*)\] *\)`)

func newParser(ctx context.Context, expression string, precision uint32) *parser {
	text := bracketedList.ReplaceAllString(symbols.Replace(strings.ToLower(expression)), "($1)")
	return &parser{arithmetic: arithmetic{precision: precision}, ctx: ctx, rest: text}
}

func (p *parser) evaluate() (*big.Rat, error) {
	result, err := p.sum()
	if err == nil && strings.TrimSpace(p.rest) != "" {
		err = p.expected("an operator")
	}
	return result.value, err
}

func (p *parser) sum() (operand, error) {
	left, err := p.product()
	for err == nil {
		sign := p.take("+", "-")
		if sign == "" {
			break
		}
		var right operand
		if right, err = p.product(); err != nil {
			break
		}
		term := new(big.Rat).Set(right.value)
		if right.percent && !left.percent {
			term.Mul(term, left.value)
			p.note("A percentage that is added or subtracted is taken of the amount before it.")
		}
		if sign == "-" {
			term.Neg(term)
		}
		left.percent = left.percent && right.percent
		left.value, err = p.bounded(term.Add(left.value, term))
	}
	return left, err
}

func (p *parser) product() (operand, error) {
	left, err := p.signed()
	for err == nil {
		operator := p.take("*", "/", "%", "mod", "of", "x")
		if operator == "" {
			break
		}
		var right operand
		if right, err = p.signed(); err != nil {
			break
		}
		left.percent = false
		switch operator {
		case "/":
			left.value, err = p.divide(left.value, right.value)
		case "%", "mod":
			left.value, err = p.modulo(left.value, right.value)
		default:
			left.value, err = p.bounded(new(big.Rat).Mul(left.value, right.value))
		}
	}
	return left, err
}

func (p *parser) signed() (operand, error) {
	if p.depth++; p.depth > maxDepth {
		return operand{}, fmt.Errorf("the expression is nested more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	if err := p.ctx.Err(); err != nil {
		return operand{}, err
	}

	if sign := p.take("+", "-", "√"); sign != "" {
		inner, err := p.signed()
		if err == nil && sign == "-" {
			inner.value = new(big.Rat).Neg(inner.value)
		} else if err == nil && sign == "√" {
			inner.value, err = p.power(inner.value, half)
		}
		return inner, err
	}
	base, err := p.postfix()
	if err != nil || p.take("^") == "" {
		return base, err
	}
	exponent, err := p.signed()
	if err != nil {
		return operand{}, err
	}
	value, err := p.power(base.value, exponent.value)
	return operand{value: value}, err
}

var (
	// A percent sign before an operand is the remainder, as in most languages.
	remainderSign = regexp.MustCompile(`^ *% *[\d.(]`)
	unclearSign   = regexp.MustCompile(`^ +% *-[\d.(]`)
)

func (p *parser) postfix() (operand, error) {
	result, err := p.primary()
	for err == nil && !remainderSign.MatchString(p.rest) {
		if unclearSign.MatchString(p.rest) {
			return operand{}, errors.New(`"% -" could be a percentage or a remainder; write 10% - 3 or 10 mod -3`)
		}
		switch p.take("!!", "!", "%", "°", "degrees", "deg") {
		case "!!":
			err = errors.New("double factorials are not supported; write (n!)! for a factorial of a factorial")
		case "!":
			result.value, err = p.factorial(result.value)
		case "%":
			result.percent = true
			result.value, err = p.divide(result.value, big.NewRat(100, 1))
		case "°", "degrees", "deg":
			result.value, err = p.radians(result.value)
		default:
			return result, nil
		}
	}
	return result, err
}

var (
	name          = regexp.MustCompile(`^[a-z][a-z0-9]*`)
	plainNumber   = regexp.MustCompile(`^(?:\d+\.?\d*|\.\d+)(?:e([+-]?\d+))?`)
	groupedNumber = regexp.MustCompile(`^[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?\b`)
	// In "gcd(48,180)" the commas must be separators, or one argument would be left.
	tightList = regexp.MustCompile(`^[1-9]\d{0,2}(?:,[1-9]\d\d)+\)`)
)

func (p *parser) primary() (operand, error) {
	if opening := p.take("(", "["); opening != "" {
		defer func(was bool) { p.inList = was }(p.inList)
		closing := ")"
		if p.inList = opening == "["; p.inList {
			closing = "]"
		}
		inner, err := p.sum()
		if err == nil && p.take(closing) == "" {
			err = p.expected("an operator or " + strconv.Quote(closing))
		}
		return inner, err
	}
	var result operand
	var err error
	if word := name.FindString(p.rest); word != "" {
		p.rest = p.rest[len(word):]
		result.value, err = p.named(word)
	} else {
		result.value, err = p.number()
	}
	return result, err
}

func (p *parser) number() (*big.Rat, error) {
	match := plainNumber.FindStringSubmatch(p.rest)
	if match == nil {
		return nil, p.expected("a number")
	}
	if exponent, _ := strconv.ParseFloat(match[1], 64); exponent > maxDigits || exponent < -maxDigits {
		return nil, errSize
	}
	literal := match[0]
	if grouped := groupedNumber.FindString(p.rest); grouped != "" {
		if p.inList {
			return nil, fmt.Errorf("%s could be one number or several; leave out thousands separators, and put a space after each comma", grouped)
		}
		literal = grouped
	}
	if strings.HasPrefix(p.rest, "0x") {
		return nil, errors.New("only decimal numbers are supported")
	}
	p.rest = p.rest[len(literal):]
	value, _ := new(big.Rat).SetString(strings.ReplaceAll(literal, ",", "")) // the patterns admit only what it reads
	return p.bounded(value)
}

func (p *parser) named(word string) (*big.Rat, error) {
	switch word {
	case "pi":
		return p.pi(), nil
	case "e":
		return p.exp(one)
	}
	f, known := functions[word]
	if !known {
		return nil, fmt.Errorf("unknown name %q; there are no variables or units, only pi, e and %s", textutil.Shorten(word, 30), functionNames())
	}
	if p.take("(") == "" {
		return nil, p.expected(`"(" after ` + word)
	}
	arguments, err := p.arguments(f)
	if err != nil {
		return nil, err
	}
	if len(arguments) < f.least || len(arguments) > f.most {
		return nil, fmt.Errorf("wrong number of arguments; write %s(%s)", word, f.usage)
	}
	if word == "log" && len(arguments) == 1 {
		p.note("log is to base 10; ln is the natural logarithm.")
	}
	value, err := f.apply(&p.arithmetic, arguments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", word, err)
	}
	return p.bounded(value)
}

func (p *parser) arguments(f function) ([]*big.Rat, error) {
	if list := tightList.FindString(p.rest); list != "" && (f.least > 1 || f.most > 2) {
		p.rest = strings.ReplaceAll(list, ",", ", ") + p.rest[len(list):]
	}
	defer func(was bool) { p.inList = was }(p.inList)
	p.inList = f.most > 1

	var arguments []*big.Rat
	for {
		argument, err := p.sum()
		if err != nil {
			return nil, err
		}
		arguments = append(arguments, argument.value)
		switch p.take(",", ")") {
		case ")":
			return arguments, nil
		case "":
			return nil, p.expected(`an operator, "," or ")"`)
		}
	}
}

// take consumes and returns the first of tokens that comes next, or "".
func (p *parser) take(tokens ...string) string {
	p.rest = strings.TrimLeft(p.rest, " ")
	for _, token := range tokens {
		if rest, found := strings.CutPrefix(p.rest, token); found {
			p.rest = rest
			return token
		}
	}
	return ""
}

func (p *parser) note(text string) {
	if !slices.Contains(p.notes, text) {
		p.notes = append(p.notes, text)
	}
}

func (p *parser) expected(what string) error {
	switch {
	case p.rest == "":
		return fmt.Errorf("expected %s, but the expression ends", what)
	case p.rest[0] == ',':
		return fmt.Errorf("unexpected comma at %q; write decimals with a point, as in 1,234.5", textutil.Shorten(p.rest, 20))
	}
	return fmt.Errorf("expected %s at %q", what, textutil.Shorten(p.rest, 20))
}
