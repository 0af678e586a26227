package main

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// stemmers are Postgres's, by language. A language without one is matched by pairs of characters.
var stemmers = map[string]string{
	"ar": "arabic", "de": "german", "el": "greek", "en": "english", "es": "spanish", "fr": "french", "hi": "hindi", "it": "italian",
	"nl": "dutch", "pt": "portuguese", "ro": "romanian", "ru": "russian", "tr": "turkish", "vi": "english",
}

// termsOf returns the terms of each text.
func termsOf(ctx context.Context, db *store.Store, language string, texts []string) ([][]string, error) {
	terms := make([][]string, len(texts))
	for i, text := range texts {
		words := strings.Fields(textutil.Words(text))
		if stemmer := stemmers[language]; stemmer != "" {
			stems, err := db.Stems(ctx, map[string][]string{stemmer: words})
			if err != nil {
				return nil, err
			}
			terms[i] = slices.DeleteFunc(stems[stemmer], func(stem string) bool { return stem == "" })
			continue
		}
		characters := []rune(strings.Join(words, ""))
		for j := 1; j < len(characters); j++ {
			terms[i] = append(terms[i], string(characters[j-1:j+1]))
		}
	}
	return terms, nil
}

// bm25 is the plain algorithm over whole texts, with k1 1.2 and b 0.75.
type bm25 struct {
	counts  map[string]map[int]float64
	lengths []float64
	average float64
}

func newBM25(texts [][]string) bm25 {
	b := bm25{counts: map[string]map[int]float64{}}
	for i, terms := range texts {
		b.lengths, b.average = append(b.lengths, float64(len(terms))), b.average+float64(len(terms))/float64(len(texts))
		for _, term := range terms {
			if b.counts[term] == nil {
				b.counts[term] = map[int]float64{}
			}
			b.counts[term][i]++
		}
	}
	return b
}

// rank returns the texts that have any of the terms, the best first.
func (b bm25) rank(terms []string) (ranked []int) {
	scores := make([]float64, len(b.lengths))
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms))) {
		found := float64(len(b.counts[term]))
		rarity := math.Log(1 + (float64(len(scores))-found+0.5)/(found+0.5))
		for i, count := range b.counts[term] {
			if scores[i] == 0 {
				ranked = append(ranked, i)
			}
			scores[i] += rarity * count * 2.2 / (count + 1.2*(0.25+0.75*b.lengths[i]/b.average))
		}
	}
	slices.SortFunc(ranked, func(i, j int) int { return cmp.Or(cmp.Compare(scores[j], scores[i]), i-j) })
	return ranked
}
