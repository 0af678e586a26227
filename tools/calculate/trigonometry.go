package calculate

import (
	"errors"
	"math"
	"math/big"
)

// Trigonometry is done here because apd has none, and float64 has too few
// digits to tell sin(pi) from a small number.

func (a *arithmetic) pi() *big.Rat {
	a.rounded = true
	pi := constant("3.14159265358979323846264338327950288419716939937510582097494459230781640628620899862803482534211706798214808651")
	return toRat(toDecimal(pi, a.precision))
}

func (a *arithmetic) radians(degrees *big.Rat) (*big.Rat, error) {
	return a.divide(new(big.Rat).Mul(degrees, a.pi()), big.NewRat(180, 1))
}

// sinCos sums the Taylor series of both functions at once.
func (a *arithmetic) sinCos(x *big.Rat) (sin, cos *big.Rat, err error) {
	if !negligible(x, one, -15) {
		return nil, nil, errors.New("the angle must be within 1e15")
	}
	circle := new(big.Rat).Add(a.pi(), a.pi())
	turns, _ := new(big.Rat).Quo(x, circle).Float64()
	circle.Mul(circle, big.NewRat(int64(turns), 1))

	float := func() *big.Float { return new(big.Float).SetPrec(uint(a.precision) * 4) }
	angle, term := float().SetRat(circle.Sub(x, circle)), float().SetInt64(1)
	sums := [2]*big.Float{float(), float()}
	for n := range int64(a.precision) * 2 {
		if n%4 < 2 {
			sums[n%2].Add(sums[n%2], term)
		} else {
			sums[n%2].Sub(sums[n%2], term)
		}
		term.Quo(term.Mul(term, angle), float().SetInt64(n+1))
		if n > 0 && term.MantExp(nil) < angle.MantExp(nil)-int(term.Prec()) {
			break
		}
	}
	cos, _ = sums[0].Rat(nil)
	sin, _ = sums[1].Rat(nil)
	return sin, cos, nil
}

func (a *arithmetic) sin(x *big.Rat) (*big.Rat, error) {
	sin, _, err := a.sinCos(x)
	return sin, err
}

func (a *arithmetic) cos(x *big.Rat) (*big.Rat, error) {
	_, cos, err := a.sinCos(x)
	return cos, err
}

func (a *arithmetic) tan(x *big.Rat) (*big.Rat, error) {
	sin, cos, err := a.sinCos(x)
	if err != nil {
		return nil, err
	}
	return a.divide(sin, cos)
}

// angleOf refines float64's angle of the point (x, y). Each step of Newton's
// method triples the digits that are right.
func (a *arithmetic) angleOf(y, x *big.Rat) (*big.Rat, error) {
	roughY, _ := y.Float64()
	roughX, _ := x.Float64()
	angle := new(big.Rat).SetFloat64(math.Atan2(roughY, roughX))
	product := func(p, q *big.Rat) *big.Rat { return new(big.Rat).Mul(p, q) }
	for range 2 {
		sin, cos, err := a.sinCos(angle)
		if err != nil {
			return nil, err
		}
		across := new(big.Rat).Sub(product(y, cos), product(x, sin))
		along := new(big.Rat).Add(product(x, cos), product(y, sin))
		angle = toRat(toDecimal(angle.Add(angle, across.Quo(across, along)), a.precision))
	}
	return angle, nil
}

func (a *arithmetic) atan(x *big.Rat) (*big.Rat, error) { return a.angleOf(x, one) }

func (a *arithmetic) asin(x *big.Rat) (*big.Rat, error) {
	other, err := a.otherSide(x)
	if err != nil {
		return nil, err
	}
	return a.angleOf(x, other)
}

func (a *arithmetic) acos(x *big.Rat) (*big.Rat, error) {
	other, err := a.otherSide(x)
	if err != nil {
		return nil, err
	}
	return a.angleOf(other, x)
}

// otherSide completes a right triangle whose hypotenuse is 1.
func (a *arithmetic) otherSide(side *big.Rat) (*big.Rat, error) {
	side = a.settled(side)
	square := new(big.Rat).Mul(side, side)
	if square.Cmp(one) > 0 {
		return nil, errors.New("the argument must be from -1 to 1")
	}
	return a.power(square.Sub(one, square), half)
}
