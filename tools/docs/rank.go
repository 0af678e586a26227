package docs

import (
	"cmp"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

type candidate struct {
	id store.PassageID
	// words is its scaled BM25 score. cosine counts only if it is embedded.
	words, cosine float32
	embedded      bool
	section       int
	score         float32
}

// ranking puts the passages that may answer a query in order.
type ranking struct {
	candidates []candidate
	byMeaning  bool
	// usual is the query's mean cosine with all passages.
	usual float32
}

var repeatShare float32 = 0.6
var Dump func(usual float32, ids []store.PassageID, rows [][3]float32)

func (r ranking) sort() {
	for i, c := range r.candidates {
		r.candidates[i].score = c.words
		if c.embedded {
			r.candidates[i].score = 0.3*c.words + 0.7*(c.cosine-r.usual)/(1-r.usual)
		}
	}
	if Dump != nil {
		var rows [][3]float32
		for _, c := range r.candidates {
			f := float32(c.section)
			rows = append(rows, [3]float32{c.words, c.cosine, f})
		}
		Dump(r.usual, r.ids(1000), rows)
	}
	slices.SortStableFunc(r.candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	seen := map[int]bool{}
	for i, c := range r.candidates {
		if seen[c.section] {
			r.candidates[i].score *= repeatShare
		}
		seen[c.section] = true
	}
	slices.SortStableFunc(r.candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
}

func (r ranking) ids(limit int) (ids []store.PassageID) {
	for _, c := range r.candidates[:min(limit, len(r.candidates))] {
		ids = append(ids, c.id)
	}
	return ids
}

func (r ranking) isNear() bool { return len(r.candidates) > 0 && r.candidates[0].score > 0.4 }
