package docs

import (
	"context"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// Ranking every passage that shares a word with the question would read most of
// a large library. A search therefore ranks only the passages that can win:
// those with a rare word, and those with a rare combination of common words.
const (
	maxQuestionWords = 24
	// Passages to rank for having a rare word.
	rareBudget = 1000
	// Passages to rank for each way of combining common words.
	commonBudget = 400
	// The ways to combine words double with each word.
	maxCombinedWords = 6
)

// search returns the passages that best match a query, the best first. Not all
// words need match, and the rarer a word the more it counts.
func search(ctx context.Context, db *store.Store, asker chat.Question, query string) ([]store.Match, error) {
	collections, err := db.Collections(ctx)
	if err != nil {
		return nil, err
	}
	var plan searchPlan
	var ranking store.Ranking
	for _, collection := range collections {
		if policy.OpensCollection(asker, collection.Channels) {
			ranking.Collections = append(ranking.Collections, collection.ID)
			plan.passages += float64(collection.Passages)
		}
	}
	if len(ranking.Collections) == 0 {
		return nil, nil
	}
	stems, err := db.Stems(ctx, ranking.Collections, plainWords(query))
	if err != nil || len(stems) == 0 {
		return nil, err
	}
	known := 0
	for _, stem := range stems {
		// Words that occur nowhere must not crowd out those that do.
		if stem.Passages > 0 {
			known++
		}
		if known <= maxQuestionWords {
			plan.words = append(plan.words, stem)
			ranking.Stems, ranking.Weights = append(ranking.Stems, stem.Query), append(ranking.Weights, plan.rarity(stem))
		}
	}
	ranking.Filters, ranking.Budgets = plan.filters()
	return db.RankPassages(ctx, ranking, maxResults)
}

// searchPlan knows only the collections that the asker may read, so the others
// do not even sway the order of results.
type searchPlan struct {
	passages float64
	// The question's words, the rarest first.
	words []store.Stem
}

// rarity is BM25's inverse document frequency.
func (p searchPlan) rarity(word store.Stem) float64 {
	return math.Log((p.passages + 1) / (word.Passages + 0.5))
}

// filters returns tsqueries for the passages worth ranking, and how many to take from each.
func (p searchPlan) filters() (filters []string, budgets []int) {
	add := func(filter string, budget int) {
		if filter != "" {
			filters, budgets = append(filters, filter), append(budgets, budget)
		}
	}
	split, passages := 0, 0.0
	for split < len(p.words) && passages+p.words[split].Passages <= rareBudget {
		passages += p.words[split].Passages
		split++
	}
	rare, common := p.words[:split], p.words[split:]
	add(joinWords(rare, " | "), 2*rareBudget) // the counts may be behind
	if len(common) > 1 {
		// Words of one topic meet far more often than chance has it, so the best
		// passages get a filter of their own, where others cannot crowd them out.
		add(joinWords(common, " & "), commonBudget)
	}
	if len(common) > 2 {
		add(p.combinations(common[:min(len(common), maxCombinedWords)], p.passages), 2*commonBudget)
	}
	if len(common) > 0 {
		add(common[0].Query, commonBudget/2)
	}
	return filters, budgets
}

// combinations returns a tsquery for each set of words that chance alone would
// put in few of so many passages, or "" if there is none.
func (p searchPlan) combinations(words []store.Stem, passages float64) string {
	const few = commonBudget / 4
	var choices []string
	for i, word := range words {
		if left := passages * word.Passages / p.passages; left <= few {
			choices = append(choices, word.Query)
		} else if rest := p.combinations(words[i+1:], left); rest != "" {
			choices = append(choices, word.Query+" & ("+rest+")")
		}
	}
	return strings.Join(choices, " | ")
}

func joinWords(words []store.Stem, operator string) string {
	queries := make([]string, len(words))
	for i, word := range words {
		queries[i] = word.Query
	}
	return strings.Join(queries, operator)
}

func plainWords(text string) string {
	return textutil.Words(text, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

// tune readies a changed collection for fast, well-ranked searches. Counting
// words reads every passage, so it waits until 2% of them have changed; until
// then a new word counts as a rare one.
func tune(ctx context.Context, db *store.Store, id int32) error {
	collections, err := db.Collections(ctx)
	if slices.ContainsFunc(collections, func(c store.Collection) bool { return c.ID == id && c.Churn > c.Passages/50 }) {
		err = db.CountWords(ctx, id)
	}
	if err != nil {
		return err
	}
	return db.Do(ctx, store.SortIndex(store.PassageIndex))
}
