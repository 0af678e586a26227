package chart

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func parseLabel(label string) float64 {
	value, _ := strconv.ParseFloat(strings.NewReplacer(",", "", "M", "e6", "B", "e9", "T", "e12").Replace(label), 64)
	return value
}

func TestScalesCoverTheDataAndLabelItTruly(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		low := random.NormFloat64() * math.Pow10(random.IntN(24)-8)
		high := low + math.Abs(low)*random.Float64()*math.Pow10(random.IntN(10)-8)
		s := newScale(low, high)
		if s.low > low || s.high < high || s.ticks() < 2 || s.ticks() > 8 {
			t.Fatalf("%g to %g: %+v", low, high, s)
		}
		for i := range s.ticks() {
			if tick := s.low + float64(i)*s.step; math.Abs(parseLabel(s.label(tick))-tick) > s.step/100 {
				t.Fatalf("%+v labels %g as %s", s, tick, s.label(tick))
			}
		}
		if math.Abs(parseLabel(brief(low))-low) > math.Abs(low)/1000 {
			t.Fatalf("%g is written %s", low, brief(low))
		}
	}
}
