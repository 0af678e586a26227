package index

import (
	"math"
	"slices"
	"sort"
)

// Set is the indexes that one search reads, with their passages numbered in one run. Words
// are rare or common within the set, so what an asker may not search does not sway their results.
type Set struct {
	indexes []*Index
	// firsts has the number of each index's first passage.
	firsts []int
	size   int
}

// NewSet joins indexes.
func NewSet(indexes []*Index) Set {
	s := Set{indexes: indexes}
	for _, x := range indexes {
		s.firsts, s.size = append(s.firsts, s.size), s.size+len(x.Lengths)
	}
	return s
}

// Languages lists those that Latin letters were stemmed in.
func (s Set) Languages() (languages []string) {
	for _, x := range s.indexes {
		languages = append(languages, x.Languages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(languages)))
}

// HasVectors reports whether any passage has one.
func (s Set) HasVectors() bool {
	return slices.ContainsFunc(s.indexes, func(x *Index) bool { return len(x.Sketches.Passages) > 0 })
}

// Place says which passage has a number. Those of one section have the same section, which is the number of its first.
func (s Set) Place(number int) (document int64, position int32, section int) {
	i := sort.SearchInts(s.firsts, number+1) - 1
	x, own := s.indexes[i], number-s.firsts[i]
	first := own
	for x.Continues[first] {
		first--
	}
	return x.Documents[own], x.Positions[own], s.firsts[i] + first
}

// NoVector is the estimate for a passage that has none.
const NoVector = -2

// Cosines describes those of a query with all the passages that have a vector.
type Cosines struct {
	Count           int
	Mean, Deviation float32
}

// ByMeaning estimates each passage's cosine with a vector of length one.
func (s Set) ByMeaning(query []float32) (estimates []float32, all Cosines) {
	estimates = slices.Repeat([]float32{NoVector}, s.size)
	var sum float32
	for i, x := range s.indexes {
		if count := len(x.Sketches.Passages); count > 0 && len(x.Sketches.Mean) == len(query) {
			sum, all.Count = sum+float32(count)*x.Sketches.estimate(query, estimates[s.firsts[i]:]), all.Count+count
		}
	}
	if all.Count == 0 {
		return estimates, all
	}
	all.Mean = sum / float32(all.Count)
	var squares float64
	for _, estimate := range estimates {
		if estimate != NoVector {
			squares += float64((estimate - all.Mean) * (estimate - all.Mean))
		}
	}
	// A sign keeps 2/π of the variance of a normal variable.
	all.Deviation = float32(math.Sqrt(squares / float64(all.Count) * math.Pi / 2))
	return estimates, all
}

// Best returns the numbers of the passages with the highest scores above a floor, the best first.
func Best(scores []float32, floor float32, limit int) (best []int) {
	for number, score := range scores {
		if score <= floor {
			continue
		}
		best = slices.Insert(best, sort.Search(len(best), func(i int) bool { return scores[best[i]] < score }), number)
		if len(best) >= limit {
			best, floor = best[:limit], scores[best[limit-1]]
		}
	}
	return best
}
