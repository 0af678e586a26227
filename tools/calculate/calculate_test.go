package calculate_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/calculate"
)

var tool = calculate.New()

// answer returns the first line of the result, after the expression.
func answer(t *testing.T, expression string) string {
	t.Helper()
	_, text, _ := strings.Cut(tooltest.Answers(t, tool, tooltest.Arguments{"expression": expression}).Text, "` ")
	text, _, _ = strings.Cut(text, "\n")
	return text
}

var exact = map[string]string{
	"(44232 + 13312 / (232 - 32)) * 5": "221492.8",
	"0.1 + 0.2":                        "0.3",
	"2^100":                            "1267650600228229401496703205376",
	"25!":                              "15511210043330985984000000",
	"1/3 * 3 =":                        "1",
	"-2^2":                             "-4",
	"2^3^2":                            "512",
	"2 ** -2":                          "0.25",
	"(-1)^(10^30 + 1)":                 "-1",
	"10^5000":                          "1e+5000",
	"1.5e3 + .5 + 010":                 "1510.5",
	"6 × 7 ÷ 2 − 1":                    "20",
	"3 x 4":                            "12",
	"15% of 80":                        "12",
	"200 + 10%":                        "220",
	"200 - 10% - 10%":                  "162",
	"10% + 5%":                         "0.15",
	"80 * 15%":                         "12",
	"200 + 10% of 50":                  "205",
	"10 % 3":                           "1",
	"-7 mod 3":                         "2",
	"$1,234,567.50 * 2":                "2469135",
	"sqrt(1,000,000)":                  "1000",
	"max((1,200), 900)":                "1200",
	"gcd(48,180)":                      "12",
	"sum(100,200,300)":                 "600",
	"sum([100,200,300])":               "600",
	"median([1, 2, 9])":                "2",
	"2 * ([1 + 2] * [3 + 4])":          "42",
	"lcm(4, 6)":                        "12",
	"√6.25":                            "2.5",
	"cbrt(-27)":                        "-3",
	"8^(2/3)":                          "4",
	"round(2.675, 2)":                  "2.68",
	"round(-2.5)":                      "-3",
	"round(1250, -2)":                  "1300",
	"floor(-1.5) + ceil(1.2)":          "0",
	"median(9, 1, 4, 2)":               "3",
	"AVG(1,2,6)":                       "3",
	"min(3, abs(-2))":                  "2",
	"comb(52, 5)":                      "2598960",
}

func TestExact(t *testing.T) {
	for expression, want := range exact {
		if got := answer(t, expression); got != "= "+want {
			t.Errorf("%s %s, want %s", expression, got, want)
		}
	}
}

func TestRoundedResultsSaySo(t *testing.T) {
	for expression, want := range map[string]string{
		"2/3":                "0.66666666666666666667 (rounded; exactly 2/3)",
		"sqrt(2)":            "1.4142135623730950488 (rounded",
		"e":                  "2.7182818284590452354 (rounded",
		"4 * atan(1)":        "3.1415926535897932385 (rounded",
		"acos(-1) - π":       "0 (rounded",
		"sin(pi)":            "0 (rounded",
		"cos(90°)":           "0 (rounded",
		"sin(30 deg)":        "0.5 (rounded",
		"sqrt(2)^2 - 2":      "0 (rounded",
		"floor(log10(1000))": "3 (rounded",
		"floor(sqrt(3)^2)":   "3 (rounded",
		"sin(1e-80)":         "1e-80 (rounded",
		"2^10000":            "1.9950631168807583849e+3010 (rounded",
		"(1 + 1e-200)^1e200": "2.7182818284590452354 (rounded",
		"1.0001^100000":      "22015.456048552198646 (rounded",
	} {
		if got := answer(t, expression); !strings.HasPrefix(got, "≈ "+want) {
			t.Errorf("%s %s, want %s", expression, got, want)
		}
	}
}

func TestReadingsAreStated(t *testing.T) {
	text := tooltest.Answers(t, tool, tooltest.Arguments{"expression": "log(100) + 50%"}).Text
	tooltest.Contains(t, text, "≈ 3 ", "base 10", "amount before it")
}

var refused = map[string]string{
	"":                "expression ends",
	"1 / (2 - 2)":     "division by zero",
	"5 mod 0":         "division by zero",
	"0^-1":            "division by zero",
	"9^9^9":           "too large",
	"0.5^1e9":         "too small",
	"1e999999999999":  "too large",
	"1000000!":        "too large",
	"exp(1e9)":        "too large",
	"10^9999 * 1e999": "too large",
	"2.5!":            "whole number",
	"5!!":             "double factorial",
	"sqrt(-1)":        "not a real number",
	"ln(0)":           "above zero",
	"asin(2)":         "from -1 to 1",
	"tan(pi/2)":       "undefined",
	"1,5 + 2":         "with a point",
	"0,125":           "with a point",
	"1,2345":          "with a point",
	"1.234,56":        "with a point",
	"max(1,200, 900)": "one number or several",
	"10 % -3":         "percentage or a remainder",
	"1/2(3)":          "expected an operator",
	"0x10":            "only decimal",
	"(1 + 2":          `")"`,
	"price * 2":       "unknown name",
	"pow(2)":          "pow(x, y)",
}

func TestRefusals(t *testing.T) {
	for expression, want := range refused {
		tooltest.Refuses(t, tool, tooltest.Arguments{"expression": expression}, want)
	}
	for _, repeated := range []string{"(", "-", "2^", "abs("} {
		tooltest.Refuses(t, tool, tooltest.Arguments{"expression": strings.Repeat(repeated, 500) + "1"}, "nested")
	}
	tooltest.Refuses(t, tool, tooltest.Arguments{"expression": strings.Repeat("1+", 6000) + "1"}, "split it")
	tooltest.Refuses(t, tool, tooltest.Arguments{"expression": strings.Repeat("2^.3+", 201) + "1"}, "too many roots")
}

// randomTree writes an expression with only the brackets that it needs, and
// returns its value and the precedence of its outermost operator.
func randomTree(random *rand.Rand, depth int) (text string, value *big.Rat, precedence int) {
	if depth == 0 || random.IntN(5) == 0 {
		value = big.NewRat(random.Int64N(20_000)-10_000, 100)
		return value.FloatString(2), value, 2
	}
	left, x, leftPrecedence := randomTree(random, depth-1)
	right, y, rightPrecedence := randomTree(random, depth-1)
	choice := random.IntN(4)
	if y.Sign() == 0 {
		choice = 0
	}
	precedence = choice / 2
	if leftPrecedence < precedence {
		left = "(" + left + ")"
	}
	if rightPrecedence <= precedence {
		right = "(" + right + ")"
	}
	operations := []func(z, x, y *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo}
	return fmt.Sprintf("%s %c %s", left, "+-*/"[choice], right), operations[choice](new(big.Rat), x, y), precedence
}

func TestRandomArithmeticIsExactOrSaysThatItIsNot(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		expression, want, _ := randomTree(random, 4)
		words := strings.Fields(answer(t, expression))
		got, _ := new(big.Rat).SetString(words[1])
		miss, _ := new(big.Rat).Sub(got, want).Float64()
		size, _ := want.Float64()
		if (words[0] == "=") != (got.Cmp(want) == 0) || math.Abs(miss) > math.Abs(size)*1e-19 {
			t.Fatalf("%s %v, want %s", expression, words, want)
		}
	}
}

func TestFunctionsAgreeWithFloat64(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, f := range map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"exp": math.Exp, "ln": math.Log, "log2": math.Log2, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
	} {
		for range 30 {
			x := random.NormFloat64() * math.Pow10(random.IntN(5)-2)
			want := f(x)
			if math.IsNaN(want) {
				tooltest.Refuses(t, tool, tooltest.Arguments{"expression": fmt.Sprintf("%s(%g)", name, x)}, name)
				continue
			}
			got, _ := strconv.ParseFloat(strings.Fields(answer(t, fmt.Sprintf("%s(%g)", name, x)))[1], 64)
			if math.Abs(got-want) > math.Abs(want)*1e-9 {
				t.Errorf("%s(%g) = %g, want %g", name, x, got, want)
			}
		}
	}
}

// FuzzCalculate checks that any input ends in an error, or in a number that reads back as itself.
func FuzzCalculate(f *testing.F) {
	for _, cases := range []map[string]string{exact, refused} {
		for expression := range cases {
			f.Add(expression)
		}
	}
	f.Add("atan(1e900) + asin(0.3) * log(7, 2)^1.5")
	f.Fuzz(func(t *testing.T, expression string) {
		result, err := tooltest.Thread{}.Run(t.Context(), tool, tooltest.Arguments{"expression": expression})
		if err != nil {
			return
		}
		_, text, _ := strings.Cut(result.Text, "` ")
		number := strings.Fields(text)[1]
		if len(number) > 1000 {
			t.Fatalf("%q gave %d characters", expression, len(number))
		}
		if strings.Contains(number, "e") {
			return // the edge of the range may not read back
		}
		if again := answer(t, number); again != "= "+number {
			t.Fatalf("%q gave %s, which reads back %s", expression, number, again)
		}
	})
}

func TestAListIsNeverOneNumber(t *testing.T) {
	tooltest.Refuses(t, tool, tooltest.Arguments{"expression": "max([100,200], 5)"}, "one number or several")
}
