package encoder

import (
	"math"
	"slices"
)

// block holds each feature of width tokens. A text is a slice of blocks.
type block []lanes

func newBlocks(count, features int) []block {
	return slices.Collect(slices.Chunk(make(block, count*features), features))
}

// rowsAtOnce is how many rows of weights are widened at a time: few enough to
// stay in the processor's cache while every block passes by.
const rowsAtOnce = 32

type linear struct {
	weight bfloats
	bias   []float32
}

// apply fills each block of out from that of in. Scratch holds rowsAtOnce rows.
func (l linear) apply(out, in []block, scratch []float32) {
	inputs := len(in[0])
	scratch = scratch[:rowsAtOnce*inputs]
	for row := 0; row < len(l.bias); row += rowsAtOnce {
		l.weight[2*row*inputs:].widen(scratch)
		for b := range out {
			rows := out[b][row : row+rowsAtOnce]
			multiply(rows, scratch, in[b])
			for i, bias := range l.bias[row : row+rowsAtOnce] {
				for lane, sum := range &rows[i] {
					rows[i][lane] = sum + bias
				}
			}
		}
	}
}

// norm is layer normalisation.
type norm struct{ weight, bias []float32 }

// addAndApply sets x to the normalised sum of x and y.
func (n norm) addAndApply(x, y []block) {
	const epsilon = 1e-12
	for b, features := range x {
		var mean, scale lanes
		for i := range features {
			sum := &features[i]
			for lane, value := range &y[b][i] {
				sum[lane] += value
				mean[lane] += sum[lane]
			}
		}
		for lane := range mean {
			mean[lane] /= float32(len(features))
		}
		for i := range features {
			for lane, value := range &features[i] {
				scale[lane] += (value - mean[lane]) * (value - mean[lane])
			}
		}
		for lane, squares := range scale {
			scale[lane] = float32(1 / math.Sqrt(float64(squares)/float64(len(features))+epsilon))
		}
		for i := range features {
			feature, weight, bias := &features[i], n.weight[i], n.bias[i]
			for lane, value := range feature {
				feature[lane] = (value-mean[lane])*scale[lane]*weight + bias
			}
		}
	}
}

const (
	curveSteps = 4096
	curveEnd   = 16
)

// curve is a table of a function that falls to nothing between 0 and curveEnd.
// Package math would take longer over GELU and softmax than all the rest takes.
type curve [curveSteps + 1]struct{ value, rise float32 }

func newCurve(f func(float64) float64) *curve {
	const step = float64(curveEnd) / curveSteps
	var c curve
	for i := range curveSteps {
		x := float64(i) * step
		c[i].value, c[i].rise = float32(f(x)), float32(f(x+step)-f(x))
	}
	return &c
}

// at takes an x that is not negative.
func (c *curve) at(x float32) float32 {
	x *= curveSteps / curveEnd
	step := int(x)
	point := &c[min(uint(step), curveSteps)]
	return point.value + point.rise*(x-float32(step))
}

// decay is exp(-x).
func decay(x float64) float64 { return math.Exp(-x) }

// geluDip is how far GELU lies below max(x, 0), which is the same for x and -x.
func geluDip(x float64) float64 { return x * math.Erfc(x/math.Sqrt2) / 2 }

func gelu(x []block, dip *curve) {
	for _, features := range x {
		for i := range features {
			feature := &features[i]
			for lane, value := range feature {
				size := math.Float32frombits(math.Float32bits(value) &^ (1 << 31))
				feature[lane] = (value+size)/2 - dip.at(size)
			}
		}
	}
}

// attend replaces each query with the mean of the values of all the tokens,
// weighted by how well their keys match it.
func attend(queries, keys, values []block, tokens, heads int, decay *curve) {
	size, padded := len(keys[0])/heads, len(keys)*width
	scale := float32(1 / math.Sqrt(float64(size)))
	keyRows, valueRows, scores := make([]float32, padded*size), make([]float32, size*tokens), make([]lanes, padded)
	for first := 0; first < heads*size; first += size {
		for token := range tokens {
			b, lane := token/width, token%width
			for i := range size {
				keyRows[token*size+i] = keys[b][first+i][lane] * scale
				valueRows[i*tokens+token] = values[b][first+i][lane]
			}
		}
		for _, features := range queries {
			head := features[first : first+size]
			multiply(scores, keyRows, head)
			totals := exponentiate(scores[:tokens], decay)
			multiply(head, valueRows, scores[:tokens])
			for i := range head {
				for lane, total := range &totals {
					head[i][lane] /= total
				}
			}
		}
	}
}

// exponentiate is softmax, except that it leaves dividing by the totals to its
// caller, who has fewer numbers to divide.
func exponentiate(scores []lanes, decay *curve) (totals lanes) {
	highest := scores[0]
	for i := range scores {
		for lane, score := range &scores[i] {
			if score > highest[lane] {
				highest[lane] = score
			}
		}
	}
	for i := range scores {
		row := &scores[i]
		for lane, score := range row {
			weight := decay.at(highest[lane] - score)
			row[lane] = weight
			totals[lane] += weight
		}
	}
	return totals
}
