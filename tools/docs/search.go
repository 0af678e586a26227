package docs

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/index"
	"github.com/errandbot/errand/tools/docs/internal/words"
)

const (
	maxResults = 5
	// MaxQueryBytes is how much of a query counts.
	MaxQueryBytes = 1000
	// queryTimeout is how long a search waits for the model before it goes by words alone.
	queryTimeout = 5 * time.Second
)

// Found is the result of a search.
type Found struct {
	// Matches are the best passages, the best first. A search by meaning always has some.
	Matches []store.Match
	// Near says that the documents seem to speak of what was asked.
	Near bool
	// ByMeaning is false if only words were searched.
	ByMeaning bool
	// Closed says that there are documents, but that the asker may search none of them here.
	Closed bool
}

// Search looks through all the documents that the asker may search where they ask.
// For a turn that nobody asked for, those are the ones that everyone in the room may.
func (l *Library) Search(ctx context.Context, asker chat.Question, query string) (found Found, err error) {
	query = query[:min(len(query), MaxQueryBytes)]
	// A document that is replaced during a search would be missing from its results.
	for attempt, complete := 0, false; attempt < 3 && !complete && err == nil; attempt++ {
		found, complete, err = l.search(ctx, asker, query)
	}
	return found, err
}

func (l *Library) search(ctx context.Context, asker chat.Question, text string) (found Found, complete bool, err error) {
	shards, closed, err := l.shardsOpenTo(ctx, asker)
	if err != nil || len(shards) == 0 {
		return Found{Closed: closed}, true, err
	}
	meaning := make(chan []float32, 1)
	go func() { meaning <- l.meaningOf(ctx, asker, text, shards) }()
	set, err := l.indexes.open(ctx, shards)
	if err != nil {
		return found, false, err
	}
	query, err := words.Parse(ctx, l.db, text, set.Languages())
	if err != nil {
		return found, false, err
	}
	byWords := set.ByWords(query)
	ranked, err := l.rank(ctx, set, byWords, set.Rare(query, maxResults), <-meaning, allowance(text))
	if err != nil {
		return found, false, err
	}

	// More than are returned, since some may be copies.
	best := ranked.ids(4 * maxResults)
	matches, err := l.db.Matches(ctx, best)
	found = Found{Near: ranked.isNear(len(byWords)), ByMeaning: ranked.byMeaning()}
	for _, m := range matches {
		isCopy := func(better store.Match) bool {
			return better.Passage == m.Passage && len(m.Text) > 200 // a short one may hold for each of several things
		}
		if len(found.Matches) < maxResults && !slices.ContainsFunc(found.Matches, isCopy) {
			found.Matches = append(found.Matches, m)
		}
	}
	return found, len(matches) == len(best), err
}

// shardsOpenTo also reports whether there are only shards that are closed to the asker.
func (l *Library) shardsOpenTo(ctx context.Context, asker chat.Question) (open []store.Shard, closed bool, err error) {
	collections, shards, err := l.indexes.list(ctx)
	if err == nil && asker.Traits.Hosted && slices.ContainsFunc(collections, isUndecided) {
		if err = l.decideAudiences(ctx); err == nil {
			collections, err = l.db.Collections(ctx)
		}
	}
	if err != nil {
		return nil, false, err
	}
	admitted, err := l.db.OpenTo(ctx, asker, collections)
	for _, shard := range shards {
		if slices.Contains(admitted, shard.Collection) {
			open = append(open, shard)
		}
	}
	return open, len(open) == 0 && len(shards) > 0, err
}

// meaningOf returns a query's vector, or nil if only its words can be searched for.
func (l *Library) meaningOf(ctx context.Context, asker chat.Question, query string, shards []store.Shard) []float32 {
	if !slices.ContainsFunc(shards, func(s store.Shard) bool { return s.Embedded > 0 }) || l.options.MayEmbed != nil && !l.options.MayEmbed(asker) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	vector, err := l.options.Model.EmbedQuery(ctx, query)
	switch {
	case err == nil:
		return vector
	case errors.Is(err, embed.ErrNotFetched):
		select {
		case l.lacksModel <- struct{}{}:
		default:
		}
	case !errors.Is(err, embed.ErrNotUnderstood) && !errors.Is(err, context.Canceled):
		l.options.Logger.Warn("the documents were searched only by their words", "error", err)
	}
	return nil
}

// rank scores, with their real vectors, the passages that are best by words or by their sketches, and those with something rare.
func (l *Library) rank(ctx context.Context, set index.Set, byWords []float32, rare [][]int, meaning []float32, allowance float32) (ranking, error) {
	const wordCandidates, meaningCandidates = 50, 200
	numbers := index.Best(byWords, 0, wordCandidates)
	var r ranking
	if meaning != nil {
		var estimates []float32
		estimates, r.cosines = set.ByMeaning(meaning)
		numbers = append(numbers, index.Best(estimates, index.NoVector, meaningCandidates)...)
	}
	numbers = slices.Compact(slices.Sorted(slices.Values(append(numbers, slices.Concat(rare...)...))))
	if _, builtIn := l.options.Model.(localModel); builtIn && r.cosines.Count < fewVectors {
		// The few that there are may all be on the subject.
		const unrelated = 0.56
		r.cosines.Mean = unrelated
	}
	for _, number := range numbers {
		document, position, section := set.Place(number)
		r.candidates = append(r.candidates, candidate{number: number, id: store.PassageID{Document: document, Position: position}, words: allowance * byWords[number], section: section})
	}
	if r.byMeaning() {
		vectors, err := l.db.Vectors(ctx, l.indexes.model, r.ids(len(numbers)))
		if err != nil {
			return r, err
		}
		for i, vector := range vectors {
			if c := &r.candidates[i]; len(vector) == len(meaning) {
				c.cosine, c.embedded = index.Dot(meaning, index.Unpack(vector)), true
			}
		}
	}
	r.sort()
	r.makeRoom(rare)
	return r, nil
}
