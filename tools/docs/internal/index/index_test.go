package index

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestBestAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		scores := make([]float32, random.IntN(40))
		var want []int
		for i := range scores {
			if scores[i] = float32(random.IntN(8)); scores[i] > 0 {
				want = append(want, i)
			}
		}
		slices.SortStableFunc(want, func(a, b int) int { return int(scores[b] - scores[a]) })
		if got := Best(scores, 0, 5); !slices.Equal(got, want[:min(len(want), 5)]) {
			t.Fatalf("the best of %v are %v", scores, got)
		}
	}
}

func TestSketchesFindTheNearestOfVectorsThatAllLeanOneWay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	near := func(centre []float32, spread float32) []float32 {
		vector := slices.Clone(centre)
		for d := range vector {
			vector[d] += spread * float32(random.NormFloat64())
		}
		return vector
	}
	lean := near(make([]float32, 100), 10)
	vectors, passages := make([][]float32, 1000), make([]Passage, 1001) // the first has no vector
	for i := range vectors {
		vectors[i] = near(lean, 1)
		passages[i+1].Vector = Pack(vectors[i])
	}
	set := NewSet([]*Index{{Lengths: make([]uint32, 7)}, {Lengths: make([]uint32, len(passages)), Sketches: sketch(passages)}})
	for i, vector := range vectors[:50] {
		estimates, _ := set.ByMeaning(Unpack(Pack(near(vector, 0.5))))
		if best := Best(estimates, NoVector, 20); !slices.Contains(best, 7+1+i) {
			t.Errorf("vector %d is not among %v", i, best)
		}
	}
}
