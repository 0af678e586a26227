package index

import (
	"math"
	"slices"
)

// Pack stores a vector's direction, at a byte to a dimension.
func Pack(vector []float32) []byte {
	largest := math.SmallestNonzeroFloat32
	for _, value := range vector {
		largest = max(largest, math.Abs(float64(value)))
	}
	packed := make([]byte, len(vector))
	for i, value := range vector {
		packed[i] = byte(int8(math.Round(float64(value) / largest * math.MaxInt8)))
	}
	return packed
}

// Unpack returns a vector of length one.
func Unpack(packed []byte) []float32 {
	vector := make([]float32, len(packed))
	for i, value := range packed {
		vector[i] = float32(int8(value))
	}
	length := max(float32(math.Sqrt(float64(Dot(vector, vector)))), 1)
	for i := range vector {
		vector[i] /= length
	}
	return vector
}

// Dot is the cosine of two vectors of length one.
func Dot(a, b []float32) (sum float32) {
	for i, value := range a {
		sum += value * b[i]
	}
	return sum
}

// Sketches have a bit for each dimension of each vector, which says on which side of
// their mean it lies. Signs alone would do badly, since many models' vectors all lean one way.
type Sketches struct {
	// Passages are the numbers of those that have a vector.
	Passages []uint32
	Bits     []byte
	// Leans are their products with Mean, which are too large a part of a cosine to be estimated.
	Leans []float32
	// Mean and Spread have an item for each dimension. Spread is the mean distance from Mean.
	Mean, Spread []float32
}

func sketch(passages []Passage) (s Sketches) {
	var vectors [][]float32
	for i, p := range passages {
		if len(p.Vector) > 0 && (vectors == nil || len(p.Vector) == len(vectors[0])) {
			s.Passages, vectors = append(s.Passages, uint32(i)), append(vectors, Unpack(p.Vector))
		}
	}
	if vectors == nil {
		return s
	}
	dimensions, count := len(vectors[0]), float32(len(vectors))
	s.Mean, s.Spread = make([]float32, dimensions), make([]float32, dimensions)
	for _, vector := range vectors {
		for d, value := range vector {
			s.Mean[d] += value / count
		}
	}
	for _, vector := range vectors {
		bits := make([]byte, (dimensions+7)/8)
		for d, value := range vector {
			offset := value - s.Mean[d]
			if s.Spread[d] += max(offset, -offset) / count; offset > 0 {
				bits[d/8] |= 1 << (d % 8)
			}
		}
		s.Bits, s.Leans = append(s.Bits, bits...), append(s.Leans, Dot(vector, s.Mean))
	}
	return s
}

// estimate writes each sketched passage's likely cosine with the query, and returns the mean of the real ones.
func (s Sketches) estimate(query, cosines []float32) (mean float32) {
	mean = Dot(query, s.Mean)
	// What each value of each byte of a sketch adds, so that a passage costs one addition for eight dimensions.
	tables, base := make([][256]float32, (len(query)+7)/8), mean-Dot(s.Mean, s.Mean)
	for d, value := range query {
		step, bit, table := (value-s.Mean[d])*s.Spread[d], 1<<(d%8), &tables[d/8]
		base -= step
		for lower := range bit {
			table[bit|lower] = table[lower] + 2*step
		}
	}
	number := 0
	for bits := range slices.Chunk(s.Bits, len(tables)) {
		sum := base + s.Leans[number]
		for i, value := range bits {
			sum += tables[i][value]
		}
		cosines[s.Passages[number]] = sum
		number++
	}
	return mean
}
