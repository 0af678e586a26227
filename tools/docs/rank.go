package docs

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/index"
)

// The figures here were chosen with bench/retrieval; docs/knowledge.md says on which sets.

// candidate is a passage that may answer a query.
type candidate struct {
	id store.PassageID
	// number and section are as the index has them.
	number, section int
	// words is about the share of the query's words that it has, the rare ones counting most.
	words float32
	// cosine counts only if it is embedded.
	cosine   float32
	embedded bool
	score    float32
}

// ranking puts candidates in order.
type ranking struct {
	candidates []candidate
	// cosines describes the query's with all passages. It is zero in a search by words alone.
	cosines index.Cosines
}

// A library with fewer vectors than this shows little about what a model's cosines usually are.
const fewVectors = 30

func (r ranking) byMeaning() bool { return r.cosines.Count > 0 }

// meaning is 0 for a passage as near as any other, and 1 for the query itself, whatever the model.
func (r ranking) meaning(c candidate) float32 {
	if !c.embedded {
		return 0
	}
	return (c.cosine - r.cosines.Mean) / max(1-r.cosines.Mean, 0.01)
}

// sort measures each kind of score against the fifth best of its kind, so that a clear winner
// of either stands out. Where even that is poor, the kind counts for less.
func (r ranking) sort() {
	const (
		wordsShare             = 0.55
		poorWords, poorMeaning = 0.4, 0.15
		// A second passage of a section adds less than the first of another.
		repeatShare = 0.6
	)
	r.sortBy(r.meaning)
	meaningScale := max(r.meaning(r.nth(5)), poorMeaning)
	r.sortBy(func(c candidate) float32 { return c.words })
	// If no passage has many of the words, those that some have are there by chance, and meaning is all there is to go by.
	telling := ramp(r.nth(1).words, 0.25, 0.5)
	wordsScale, trust := max(r.nth(5).words, poorWords)/max(telling, 0.25), 1-telling*(1-r.agreement())
	r.sortBy(func(c candidate) float32 {
		words, meaning := c.words/wordsScale, r.meaning(c)/meaningScale
		if !c.embedded {
			meaning = words
		}
		return wordsShare*words + (1-wordsShare)*trust*meaning
	})
	seen := map[int]bool{}
	r.sortBy(func(c candidate) float32 {
		if seen[c.section] {
			return min(c.score, c.score*repeatShare)
		}
		seen[c.section] = true
		return c.score
	})
}

// makeRoom has the passages of some groups shown, in the last places if they have earned no better.
// Where there is no room for all, the best of each group come first. The first two places stay as they are.
func (r ranking) makeRoom(groups [][]int) {
	const kept = 2
	// turn says, for a place, how many of its group are ahead of it.
	turn, taken := map[int]int{}, make([]int, len(groups))
	for place, c := range r.candidates {
		for g, group := range groups {
			if slices.Contains(group, c.number) {
				if before, ok := turn[place]; !ok || taken[g] < before {
					turn[place] = taken[g]
				}
				taken[g]++
			}
		}
	}
	wanted := slices.SortedFunc(maps.Keys(turn), func(a, b int) int { return cmp.Or(turn[a]-turn[b], a-b) })
	wanted = slices.DeleteFunc(wanted, func(place int) bool { return place < kept })
	wanted = wanted[:min(len(wanted), maxResults-kept)]
	free := maxResults - 1
	for _, place := range slices.Backward(wanted) {
		if place >= maxResults {
			for slices.Contains(wanted, free) {
				free--
			}
			r.candidates[free], r.candidates[place] = r.candidates[place], r.candidates[free]
			free--
		}
	}
}

// sortBy scores the candidates in their present order, then puts the best first.
func (r ranking) sortBy(score func(candidate) float32) {
	for i, c := range r.candidates {
		r.candidates[i].score = score(c)
	}
	slices.SortStableFunc(r.candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
}

func (r ranking) nth(place int) candidate {
	if len(r.candidates) < place {
		return candidate{}
	}
	return r.candidates[place-1]
}

// agreement is from 0 to 1, and needs the candidates sorted by their words. A model that finds the passages with the query's
// words no nearer than others does not understand this language or subject, and must not overrule them.
func (r ranking) agreement() float32 {
	var sum, weights float32
	for _, c := range r.candidates[:min(10, len(r.candidates))] {
		if c.embedded {
			sum, weights = sum+c.words*c.words*(c.cosine-r.cosines.Mean), weights+c.words*c.words
		}
	}
	if weights == 0 || r.cosines.Count < fewVectors || r.cosines.Deviation == 0 {
		return 1
	}
	return max(ramp(sum/weights/r.cosines.Deviation, 0.2, 0.8), 0.05)
}

// ramp rises from 0 to 1 as x goes from low to high.
func ramp(x, low, high float32) float32 { return min(max((x-low)/(high-low), 0), 1) }

// allowance raises the shares of a long query's words, many of which no answer would repeat.
func allowance(query string) float32 {
	const question = 80
	return float32(math.Sqrt(max(float64(utf8.RuneCountInString(query))/question, 1)))
}

// isNear reports whether one of the best candidates among so many passages seems to be about the query.
// It leans towards yes: a question that is turned away here gets no answer, while a stray one costs one request.
func (r ranking) isNear(passages int) bool {
	// The more passages there are, the nearer one comes by chance.
	size := float32(math.Log10(float64(passages)))
	wordsChance, chance := min(0.08+0.1*size, 0.45), 0.12+0.055*size
	return slices.ContainsFunc(r.candidates[:min(maxResults, len(r.candidates))], func(c candidate) bool {
		words, meaning := c.words, r.meaning(c)
		if !c.embedded || r.cosines.Count < fewVectors && words >= 2*wordsChance {
			return words >= wordsChance
		}
		return meaning >= chance || 0.3*words+0.7*meaning >= chance+0.02 || words >= 0.75
	})
}

func (r ranking) ids(limit int) (ids []store.PassageID) {
	for _, c := range r.candidates[:min(limit, len(r.candidates))] {
		ids = append(ids, c.id)
	}
	return ids
}
