package index

import (
	"math"

	"github.com/errandbot/errand/tools/docs/internal/words"
)

const (
	// BM25's parameters.
	k1, b = 1.6, 0.85
	// looseShare of a word's weight is its loose form's.
	looseShare = 0.5
	// sectionShare of a passage's score is its whole section's, since what answers a question may run over a cut.
	sectionShare = 0.8
)

// ByWords returns each passage's BM25 score, scaled so that one of average length with each word of the query once has 1.
func (s Set) ByWords(query words.Query) []float32 {
	passageLengths, sectionLengths := make([]float32, 0, s.size), make([]float32, 0, s.size)
	sectionOf := make([]uint32, 0, s.size)
	for _, x := range s.indexes {
		for i, length := range x.Lengths {
			if !x.Continues[i] {
				sectionLengths = append(sectionLengths, 0)
			}
			sectionLengths[len(sectionLengths)-1] += float32(length)
			passageLengths, sectionOf = append(passageLengths, float32(length)), append(sectionOf, uint32(len(sectionLengths)-1))
		}
	}
	passages, sections := newBM25(passageLengths), newBM25(sectionLengths)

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
		passages.add(postings, share)
		sections.add(bySection(postings, sectionOf), share)
	}
	for _, forms := range query {
		add(forms, 1-looseShare, func(t words.Token) words.Term { return t.Exact })
		add(forms, looseShare, func(t words.Token) words.Term { return t.Loose })
	}
	for i, score := range passages.scores {
		if score > 0 {
			passages.scores[i] = (1-sectionShare)*score/passages.whole + sectionShare*sections.scores[sectionOf[i]]/sections.whole
		}
	}
	return passages.scores
}

// bySection sums, in place, the postings of each section's passages.
func bySection(postings []posting, sectionOf []uint32) []posting {
	summed := postings[:0]
	for _, p := range postings {
		if last := len(summed) - 1; last >= 0 && summed[last].number == sectionOf[p.number] {
			summed[last].count += p.count
		} else {
			summed = append(summed, posting{sectionOf[p.number], p.count})
		}
	}
	return summed
}

// bm25 scores texts, a term at a time.
type bm25 struct {
	// dampers say, for each text, how many times a term must occur to earn half of the most that it can.
	dampers, scores []float32
	// whole is the weight of all terms so far.
	whole float32
}

// newBM25 takes over the lengths of the texts.
func newBM25(lengths []float32) *bm25 {
	total := 1.0
	for _, length := range lengths {
		total += float64(length)
	}
	perToken := float32(k1 * b * float64(len(lengths)) / total)
	for i, length := range lengths {
		lengths[i] = k1*(1-b) + perToken*length
	}
	return &bm25{dampers: lengths, scores: make([]float32, len(lengths))}
}

// add takes a term that no text has to be as rare as one that a single text has.
func (m *bm25) add(postings []posting, share float64) {
	found := float64(max(len(postings), 1))
	weight := float32(share * math.Log((float64(len(m.scores))+1)/(found+0.5)))
	m.whole += weight
	for _, p := range postings {
		m.scores[p.number] += weight * (k1 + 1) * float32(p.count) / (float32(p.count) + m.dampers[p.number])
	}
}
