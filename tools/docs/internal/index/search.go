package index

import (
	"math"
	"slices"
	"sort"

	"github.com/errandbot/errand/tools/docs/internal/words"
)

// BM25's parameters, and the share of a word's weight that its loose form has.
var (
	K1         = 1.2
	B          = 0.75
	LooseShare = 0.4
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

// Passage says which passage has a number, and whether its document is in anything but English.
func (s Set) Passage(number int) (document int64, position int32, foreign bool) {
	i := sort.SearchInts(s.firsts, number+1) - 1
	x, own := s.indexes[i], number-s.firsts[i]
	return x.Documents[own], x.Positions[own], x.Foreign[own]
}

// ByWords returns each passage's BM25 score, scaled so that one of average length with each word of the query once has 1.
func (s Set) ByWords(query words.Query) []float32 {
	dampers, tokens := make([]float32, 0, s.size), 1.0
	for _, x := range s.indexes {
		for _, length := range x.Lengths {
			dampers, tokens = append(dampers, float32(length)), tokens+float64(length)
		}
	}
	for i, length := range dampers {
		dampers[i] = float32(K1 * (1 - B + B*float64(length)*float64(s.size)/tokens))
	}

	scores, whole := make([]float32, s.size), 0.0
	var postings []posting
	add := func(forms []words.Token, share float64, termOf func(words.Token) words.Term) {
		if termOf(forms[0]) == 0 {
			return
		}
		postings = postings[:0]
		for i, x := range s.indexes {
			for _, form := range forms {
				postings = x.appendPostings(postings, termOf(form), s.firsts[i])
			}
		}
		found := float64(max(len(postings), 1))
		weight := share * math.Log(1+(float64(s.size)-found+0.5)/(found+0.5))
		whole += weight
		for _, p := range postings {
			scores[p.passage] += float32(weight*(K1+1)) * float32(p.count) / (float32(p.count) + dampers[p.passage])
		}
	}
	for _, forms := range query.Words {
		add(forms, 1-LooseShare, func(t words.Token) words.Term { return t.Exact })
		add(forms, LooseShare, func(t words.Token) words.Term { return t.Loose })
	}
	for i, score := range scores {
		if score > 0 {
			scores[i] = score / float32(whole)
		}
	}
	return scores
}

// NoVector is the estimate for a passage that has none.
const NoVector = -2

// ByMeaning estimates each passage's cosine with a vector of length one, and returns the mean of the real cosines.
func (s Set) ByMeaning(query []float32) (cosines []float32, mean float32) {
	cosines = slices.Repeat([]float32{NoVector}, s.size)
	var sum, count float32
	for i, x := range s.indexes {
		if sketched := float32(len(x.Sketches.Passages)); sketched > 0 && len(x.Sketches.Mean) == len(query) {
			sum, count = sum+sketched*x.Sketches.estimate(query, cosines[s.firsts[i]:]), count+sketched
		}
	}
	return cosines, sum / max(count, 1)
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
