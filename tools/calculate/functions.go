package calculate

import (
	"errors"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
)

type function struct {
	least, most int
	usage       string
	apply       func(a *arithmetic, arguments []*big.Rat) (*big.Rat, error)
}

var functions = map[string]function{
	"abs":   unary(func(_ *arithmetic, x *big.Rat) (*big.Rat, error) { return new(big.Rat).Abs(x), nil }),
	"floor": unary(func(a *arithmetic, x *big.Rat) (*big.Rat, error) { return a.floor(x), nil }),
	"ceil": unary(func(a *arithmetic, x *big.Rat) (*big.Rat, error) {
		return new(big.Rat).Neg(a.floor(new(big.Rat).Neg(x))), nil
	}),
	"round": optional("x, places", 0, (*arithmetic).round),
	"mod":   binary("x, y", (*arithmetic).modulo),

	"pow":   binary("x, y", (*arithmetic).power),
	"sqrt":  fixed(half, (*arithmetic).power),
	"cbrt":  fixed(big.NewRat(1, 3), (*arithmetic).power),
	"exp":   unary((*arithmetic).exp),
	"ln":    unary((*arithmetic).ln),
	"log":   optional("x, base", 10, (*arithmetic).log),
	"log2":  fixed(big.NewRat(2, 1), (*arithmetic).log),
	"log10": fixed(big.NewRat(10, 1), (*arithmetic).log),

	"sin":  unary((*arithmetic).sin),
	"cos":  unary((*arithmetic).cos),
	"tan":  unary((*arithmetic).tan),
	"asin": unary((*arithmetic).asin),
	"acos": unary((*arithmetic).acos),
	"atan": unary((*arithmetic).atan),

	"factorial": unary((*arithmetic).factorial),
	"comb":      binary("n, k", (*arithmetic).combinations),
	"gcd":       binary("a, b", (*arithmetic).gcd),
	"lcm":       binary("a, b", (*arithmetic).lcm),

	"min":    variadic(func(_ *arithmetic, xs []*big.Rat) (*big.Rat, error) { return slices.MinFunc(xs, (*big.Rat).Cmp), nil }),
	"max":    variadic(func(_ *arithmetic, xs []*big.Rat) (*big.Rat, error) { return slices.MaxFunc(xs, (*big.Rat).Cmp), nil }),
	"sum":    variadic((*arithmetic).total),
	"avg":    variadic((*arithmetic).mean),
	"median": variadic((*arithmetic).median),
}

func functionNames() string { return strings.Join(slices.Sorted(maps.Keys(functions)), ", ") }

type operation func(a *arithmetic, x, y *big.Rat) (*big.Rat, error)

func unary(f func(*arithmetic, *big.Rat) (*big.Rat, error)) function {
	return function{1, 1, "x", func(a *arithmetic, xs []*big.Rat) (*big.Rat, error) { return f(a, xs[0]) }}
}

func binary(usage string, f operation) function {
	return function{2, 2, usage, func(a *arithmetic, xs []*big.Rat) (*big.Rat, error) { return f(a, xs[0], xs[1]) }}
}

// fixed supplies the second argument.
func fixed(y *big.Rat, f operation) function {
	return unary(func(a *arithmetic, x *big.Rat) (*big.Rat, error) { return f(a, x, y) })
}

// optional supplies the second argument if it is left out.
func optional(usage string, y int64, f operation) function {
	return function{1, 2, usage, func(a *arithmetic, xs []*big.Rat) (*big.Rat, error) {
		xs = append(xs, big.NewRat(y, 1))
		return f(a, xs[0], xs[1])
	}}
}

func variadic(f func(*arithmetic, []*big.Rat) (*big.Rat, error)) function {
	return function{1, math.MaxInt, "a, b, …", f}
}

func (a *arithmetic) total(xs []*big.Rat) (sum *big.Rat, err error) {
	sum = new(big.Rat)
	for _, x := range xs {
		if sum, err = a.bounded(sum.Add(sum, x)); err != nil {
			return nil, err
		}
	}
	return sum, nil
}

func (a *arithmetic) mean(xs []*big.Rat) (*big.Rat, error) {
	sum, err := a.total(xs)
	if err != nil {
		return nil, err
	}
	return a.divide(sum, big.NewRat(int64(len(xs)), 1))
}

func (a *arithmetic) median(xs []*big.Rat) (*big.Rat, error) {
	sorted := slices.SortedFunc(slices.Values(xs), (*big.Rat).Cmp)
	return a.mean(sorted[(len(xs)-1)/2 : len(xs)/2+1])
}

func (a *arithmetic) combinations(x, y *big.Rat) (*big.Rat, error) {
	n, wholeN := a.smallInteger(x)
	k, wholeK := a.smallInteger(y)
	switch {
	case !wholeN || !wholeK || n < 0 || k < 0:
		return nil, errors.New("n and k must be whole numbers from 0 to 500 billion")
	case min(k, n-k) > maxDigits:
		return nil, errSize
	}
	return new(big.Rat).SetInt(new(big.Int).Binomial(n, k)), nil
}

func (a *arithmetic) gcd(x, y *big.Rat) (*big.Rat, error) {
	if x, y = a.settled(x), a.settled(y); !x.IsInt() || !y.IsInt() {
		return nil, errors.New("both arguments must be whole numbers")
	}
	return new(big.Rat).SetInt(new(big.Int).GCD(nil, nil, x.Num(), y.Num())), nil
}

func (a *arithmetic) lcm(x, y *big.Rat) (*big.Rat, error) {
	divisor, err := a.gcd(x, y)
	if err != nil || divisor.Sign() == 0 {
		return divisor, err
	}
	product := new(big.Rat).Mul(x, y)
	return a.divide(product.Abs(product), divisor)
}
