package store

import (
	"context"
	"math"
	"strings"
	"unicode"

	"github.com/jackc/pgx/v5"
	"golang.org/x/text/unicode/norm"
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

// Readership says which collections a search may read.
type Readership struct {
	// Channels opens the collections that list one of these IDs.
	Channels []string
	// Open also opens those that are not limited to channels.
	Open bool
}

// Match is a passage that a search found.
type Match struct {
	// Document is the name that the passage's document is cited by.
	Document string
	Passage
}

// SearchPassages returns the passages that best match a question, the best
// first. Not all words need match, and the rarer a word the more it counts.
func (s *Store) SearchPassages(ctx context.Context, who Readership, question string, limit int) ([]Match, error) {
	search, err := s.planSearch(ctx, who, question)
	if err != nil || len(search.words) == 0 {
		return nil, err
	}
	var queries []string
	var weights []float64
	for _, word := range search.words {
		queries = append(queries, word.query)
		weights = append(weights, search.rarity(word))
	}
	filters, budgets := search.filters()

	// For one word, ts_rank levels off with repetition, as in BM25. The array
	// makes a word in a file's name or a heading count double.
	rows, _ := s.db(ctx).Query(ctx, `
		WITH best AS (
			SELECT DISTINCT found.* FROM unnest($1::text[]::tsquery[], $2::integer[]) AS filter (query, budget), LATERAL (
				SELECT document_id, position,
				       (SELECT sum(weight * ts_rank('{0.5, 0.5, 0.5, 1}', words, query))
				        FROM unnest($3::text[]::tsquery[], $4::float8[]) AS word (query, weight))
				       / (1 + length(words) / 400.0::float8) AS score
				FROM passages WHERE words @@ filter.query AND ARRAY[collection_id] && $5::integer[]
				LIMIT filter.budget
			) AS found
			ORDER BY score DESC, document_id, position LIMIT $6
		)
		SELECT name, label, text
		FROM best JOIN passages USING (document_id, position) JOIN documents ON documents.id = document_id
		ORDER BY score DESC, document_id, position`,
		filters, budgets, queries, weights, search.collections, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Match])
}

// searchPlan knows only the collections that the asker may read, so the others
// do not even sway the order of results.
type searchPlan struct {
	collections []int32
	passages    float64
	// The question's words, the rarest first.
	words []searchWord
}

type searchWord struct {
	// query is the word's stem, as a tsquery.
	query    string
	passages float64
}

func (s *Store) planSearch(ctx context.Context, who Readership, question string) (searchPlan, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		WITH readable AS (
			SELECT array_agg(id) AS ids, sum(counted) AS passages FROM collections
			WHERE channels && $1 OR $2 AND channels = '{}' HAVING count(*) > 0
		)
		SELECT ids, passages, quote_literal(stem),
		       (SELECT coalesce(sum(passages), 0) FROM passage_words WHERE collection_id = ANY(ids) AND word = stem) AS found
		FROM readable, unnest(tsvector_to_array(to_tsvector('english', $3))) AS stem
		ORDER BY found, stem`, who.Channels, who.Open, plainWords(question))
	var plan searchPlan
	var word searchWord
	var known int
	_, err := pgx.ForEachRow(rows, []any{&plan.collections, &plan.passages, &word.query, &word.passages}, func() error {
		// Words that occur nowhere must not crowd out those that do.
		if word.passages > 0 {
			known++
		}
		if known <= maxQuestionWords {
			plan.words = append(plan.words, word)
		}
		return nil
	})
	return plan, err
}

// rarity is BM25's inverse document frequency.
func (p searchPlan) rarity(word searchWord) float64 {
	return math.Log((p.passages + 1) / (word.passages + 0.5))
}

// filters returns tsqueries for the passages worth ranking, and how many to take from each.
func (p searchPlan) filters() (filters []string, budgets []int) {
	add := func(filter string, budget int) {
		if filter != "" {
			filters, budgets = append(filters, filter), append(budgets, budget)
		}
	}
	split, passages := 0, 0.0
	for split < len(p.words) && passages+p.words[split].passages <= rareBudget {
		passages += p.words[split].passages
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
		add(common[0].query, commonBudget/2)
	}
	return filters, budgets
}

// combinations returns a tsquery for each set of words that chance alone would
// put in few of so many passages, or "" if there is none.
func (p searchPlan) combinations(words []searchWord, passages float64) string {
	const few = commonBudget / 4
	var choices []string
	for i, word := range words {
		if left := passages * word.passages / p.passages; left <= few {
			choices = append(choices, word.query)
		} else if rest := p.combinations(words[i+1:], left); rest != "" {
			choices = append(choices, word.query+" & ("+rest+")")
		}
	}
	return strings.Join(choices, " | ")
}

func joinWords(words []searchWord, operator string) string {
	queries := make([]string, len(words))
	for i, word := range words {
		queries[i] = word.query
	}
	return strings.Join(queries, operator)
}

// plainWords leaves only lower-case words and spaces. Left to itself, Postgres
// takes "pay/leave" for one word and drops <this>, and under the C locale it
// neither lowers Ä nor knows a curly quote from a letter.
func plainWords(text string) string {
	var words strings.Builder
	words.Grow(len(text))
	for _, r := range norm.NFKC.String(text) {
		switch {
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			words.WriteString(" " + string(r) + " ") // these scripts put no spaces between words
		case unicode.IsLetter(r), unicode.IsDigit(r), unicode.IsMark(r):
			words.WriteRune(unicode.ToLower(r))
		default:
			words.WriteByte(' ')
		}
	}
	return words.String()
}
