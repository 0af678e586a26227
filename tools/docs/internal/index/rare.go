package index

import (
	"math/bits"
	"slices"

	"github.com/errandbot/errand/tools/docs/internal/words"
)

// Outside tables, a rare word is often in a question by chance. There it counts only if the query has at most
// lookUpWords, and the word is in one place, which passages that overlap may hold twice.
const lookUpWords, onePlace = 3, 2

// pairOf is the term for two words that stand side by side in a table, in either order, such as the parts of a name.
func pairOf(a, b words.Term) words.Term {
	if a == 0 || b == 0 {
		return 0
	}
	return min(a, b) ^ words.Term(bits.RotateLeft64(uint64(max(a, b)), 31))
}

// Rare returns, for each thing that a query looks up and that at most so many passages have, those passages. Scores alone would
// lose them: a long list is a poor match for any query, and in each part of it some row has one half of a name and some row the other.
func (s Set) Rare(query words.Query, most int) (groups [][]int) {
	add := func(terms []words.Term) {
		var postings []posting
		var all, inTables []int
		for i, x := range s.indexes {
			for _, term := range slices.Compact(slices.Sorted(slices.Values(terms))) {
				if postings = x.appendPostings(postings[:0], term, 0); len(all)+len(postings) > most {
					return
				}
				for _, p := range postings {
					if all = append(all, s.firsts[i]+int(p.number)); x.InTable[p.number] {
						inTables = append(inTables, all[len(all)-1])
					}
				}
			}
		}
		if len(query) > lookUpWords || len(all) > onePlace {
			all = inTables
		}
		if all != nil {
			groups = append(groups, all)
		}
	}
	for i, forms := range query {
		var exact, pairs []words.Term
		for _, form := range forms {
			exact = append(exact, form.Exact)
			if i > 0 {
				for _, before := range query[i-1] {
					pairs = append(pairs, pairOf(before.Exact, form.Exact))
				}
			}
		}
		add(pairs)
		add(exact)
	}
	return groups
}
