package calculate

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"
)

const (
	maxBits = maxDigits * 3322 / 1000 // log2(10) bits to a digit
	// guardDigits are the last digits of a rounded number, which are not trusted.
	guardDigits = 10
)

var (
	errSize         = fmt.Errorf("a number is too large or too small: the limit is %d digits", maxDigits)
	errDivideByZero = errors.New("division by zero")

	one  = big.NewRat(1, 1)
	half = big.NewRat(1, 2)
)

// arithmetic is exact where it can be, and otherwise rounds to precision digits.
// Its methods never change their arguments.
type arithmetic struct {
	precision uint32
	// rounded says that some step was not exact.
	rounded bool
	// slowSteps counts the logarithms and exponentials so far.
	slowSteps int
}

// bounded refuses a number out of range, and rounds a fraction that has grown too long.
func (a *arithmetic) bounded(x *big.Rat) (*big.Rat, error) {
	above, below := x.Num().BitLen(), x.Denom().BitLen()
	if above-below > maxBits || below-above > maxBits {
		return nil, errSize
	}
	if max(above, below) > maxBits {
		a.rounded = true
		return toRat(toDecimal(x, a.precision)), nil
	}
	return x, nil
}

func (a *arithmetic) divide(x, y *big.Rat) (*big.Rat, error) {
	if y.Sign() == 0 {
		return nil, errDivideByZero
	}
	return a.bounded(new(big.Rat).Quo(x, y))
}

// settled drops the noise of earlier rounding before a step that jumps at whole
// numbers, so that floor(log10(1000)) is not 2.
func (a *arithmetic) settled(x *big.Rat) *big.Rat {
	if !a.rounded || x.IsInt() {
		return x
	}
	return toRat(toDecimal(x, a.precision-guardDigits))
}

func (a *arithmetic) floor(x *big.Rat) *big.Rat {
	x = a.settled(x)
	return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom()))
}

// modulo has the sign of y, as in a spreadsheet.
func (a *arithmetic) modulo(x, y *big.Rat) (*big.Rat, error) {
	if y.Sign() == 0 {
		return nil, errDivideByZero
	}
	whole := a.floor(new(big.Rat).Quo(x, y))
	return a.bounded(whole.Sub(x, whole.Mul(whole, y)))
}

// round takes halves away from zero.
func (a *arithmetic) round(x, places *big.Rat) (*big.Rat, error) {
	n, ok := a.smallInteger(places)
	if !ok || n > maxShownDecimals || n < -maxShownDecimals {
		return nil, fmt.Errorf("places must be a whole number from -%d to %[1]d", maxShownDecimals)
	}
	scale := powerOfTen(int(n))
	scaled := new(big.Rat).Abs(x)
	scaled = a.floor(scaled.Add(scaled.Mul(scaled, scale), half))
	if x.Sign() < 0 {
		scaled.Neg(scaled)
	}
	return scaled.Quo(scaled, scale), nil
}

func (a *arithmetic) smallInteger(x *big.Rat) (int64, bool) {
	x = a.settled(x)
	return x.Num().Int64(), x.IsInt() && x.Num().BitLen() < 40
}

func (a *arithmetic) factorial(x *big.Rat) (*big.Rat, error) {
	n, ok := a.smallInteger(x)
	switch {
	case x.Cmp(big.NewRat(maxDigits, 1)) > 0:
		return nil, errSize
	case !ok || n < 0:
		return nil, errors.New("a factorial needs a whole number that is not negative")
	}
	return a.bounded(new(big.Rat).SetInt(new(big.Int).MulRange(1, n)))
}

func (a *arithmetic) power(base, exponent *big.Rat) (*big.Rat, error) {
	switch {
	case base.Sign() == 0 && exponent.Sign() < 0:
		return nil, errDivideByZero
	case base.Sign() == 0 && exponent.Sign() > 0:
		return base, nil
	case base.Sign() < 0:
		return a.powerOfNegative(base, a.settled(exponent))
	case base.Cmp(one) == 0, exponent.Sign() == 0:
		return one, nil
	}
	if result, ok := exactPower(base, exponent); ok {
		return a.bounded(result)
	}
	logarithm, err := a.ln(base)
	if err != nil {
		return nil, err
	}
	return a.exp(new(big.Rat).Mul(logarithm, exponent))
}

func (a *arithmetic) powerOfNegative(base, exponent *big.Rat) (*big.Rat, error) {
	if exponent.Denom().Bit(0) == 0 {
		return nil, errors.New("this root or power of a negative number is not a real number")
	}
	result, err := a.power(new(big.Rat).Neg(base), exponent)
	if err == nil && exponent.Num().Bit(0) == 1 {
		result = new(big.Rat).Neg(result)
	}
	return result, err
}

// exactPower succeeds if a positive base's power is a fraction of moderate length.
func exactPower(base, exponent *big.Rat) (*big.Rat, bool) {
	if exponent.Num().BitLen() > 20 || exponent.Denom().BitLen() > 7 {
		return nil, false
	}
	times := new(big.Int).Abs(exponent.Num())
	parts := []*big.Int{base.Num(), base.Denom()}
	for i, part := range parts {
		root, exact := integerRoot(part, exponent.Denom())
		if !exact || int64(root.BitLen()-1)*times.Int64() > maxBits {
			return nil, false
		}
		parts[i] = new(big.Int).Exp(root, times, nil)
	}
	if exponent.Sign() < 0 {
		return new(big.Rat).SetFrac(parts[1], parts[0]), true
	}
	return new(big.Rat).SetFrac(parts[0], parts[1]), true
}

// integerRoot is Newton's method from above.
func integerRoot(x, degree *big.Int) (root *big.Int, exact bool) {
	lower := big.NewInt(degree.Int64() - 1)
	root = new(big.Int).Lsh(big.NewInt(1), uint(int64(x.BitLen())/degree.Int64()+1))
	for {
		next := new(big.Int).Quo(x, new(big.Int).Exp(root, lower, nil))
		next.Quo(next.Add(next, new(big.Int).Mul(root, lower)), degree)
		if next.Cmp(root) >= 0 {
			return root, new(big.Int).Exp(root, degree, nil).Cmp(x) == 0
		}
		root = next
	}
}

func (a *arithmetic) exp(x *big.Rat) (*big.Rat, error) {
	size, _ := x.Float64()
	if math.Abs(size) > maxDigits*math.Ln10 {
		return nil, errSize
	}
	// apd is slow for large arguments, so whole powers of ten are taken out first.
	tens := int(size / math.Ln10)
	rest := new(big.Rat).Mul(big.NewRat(int64(tens), 1), ln10())
	result, err := a.approximate((*apd.Context).Exp, rest.Sub(x, rest))
	if err != nil {
		return nil, err
	}
	return result.Mul(result, powerOfTen(tens)), nil
}

func (a *arithmetic) ln(x *big.Rat) (*big.Rat, error) {
	if x.Sign() <= 0 {
		return nil, errors.New("a logarithm needs a number above zero")
	}
	// Next to 1, rounding x would lose all that matters, and ln(x) is x-1.
	if excess := new(big.Rat).Sub(x, one); negligible(excess, one, int(a.precision)/2) {
		a.rounded = true
		return excess, nil
	}
	return a.approximate((*apd.Context).Ln, x)
}

func (a *arithmetic) log(x, base *big.Rat) (*big.Rat, error) {
	above, err := a.ln(x)
	if err != nil {
		return nil, err
	}
	below, err := a.ln(base)
	if err != nil {
		return nil, err
	}
	return a.divide(above, below)
}

func (a *arithmetic) approximate(f func(c *apd.Context, result, x *apd.Decimal) (apd.Condition, error), x *big.Rat) (*big.Rat, error) {
	if a.slowSteps++; a.slowSteps > maxSlowSteps {
		return nil, errors.New("the expression has too many roots, logarithms and fractional powers; split it, or use run_code")
	}
	a.rounded = true
	var result apd.Decimal
	if _, err := f(apd.BaseContext.WithPrecision(a.precision), &result, toDecimal(x, a.precision)); err != nil {
		return nil, errSize
	}
	return toRat(&result), nil
}

func ln10() *big.Rat {
	return constant("2.30258509299404568401799145468436420760110148862877297603332790096757260967735248023599720508959829834196778404")
}

func constant(digits string) *big.Rat {
	value, _ := new(big.Rat).SetString(digits)
	return value
}

func powerOfTen(n int) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil))
	if n < 0 {
		power.Inv(power)
	}
	return power
}

func toDecimal(x *big.Rat, digits uint32) *apd.Decimal {
	whole := func(n *big.Int) *apd.Decimal { return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(n), 0) }
	var result apd.Decimal
	// The denominator is not zero, and apd's range is ten times ours.
	_, _ = apd.BaseContext.WithPrecision(digits).Quo(&result, whole(x.Num()), whole(x.Denom()))
	return &result
}

func toRat(x *apd.Decimal) *big.Rat {
	result := new(big.Rat).SetInt(x.Coeff.MathBigInt())
	if x.Negative {
		result.Neg(result)
	}
	return result.Mul(result, powerOfTen(int(x.Exponent)))
}
