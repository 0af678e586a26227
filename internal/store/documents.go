package store

import "context"

// Collection is a set of documents that the same rooms may search.
type Collection struct {
	ID   int32
	Name string
	// Channels holds the IDs of the channels that it is limited to, if any.
	Channels []string
	// Passages is how many it had when its words were last counted, and Churn how many have come or gone since.
	Passages, Churn int
}

// Collections returns every collection, sorted by name.
func (s *Store) Collections(ctx context.Context) ([]Collection, error) {
	return all[Collection](ctx, s, "list collections", `SELECT id, name, channels, counted, churn FROM collections ORDER BY name`, nil)
}

// EnsureCollection returns a collection, which it creates if need be. One that
// exists keeps its channels unless replace is set.
func (s *Store) EnsureCollection(ctx context.Context, name string, channels []string, replace bool) (Collection, error) {
	return one[Collection](ctx, s, "ensure a collection", `
		INSERT INTO collections (name, channels) VALUES (@name, coalesce(@channels::text[], '{}'))
		ON CONFLICT (name) DO UPDATE SET channels = CASE WHEN @replace THEN excluded.channels ELSE collections.channels END
		RETURNING id, name, channels, counted, churn`, args{"name": name, "channels": channels, "replace": replace})
}

// DeleteCollection also deletes the collection's documents.
func DeleteCollection(id int32) Statement {
	return statement("delete a collection", `DELETE FROM collections WHERE id = @id`, args{"id": id})
}

// Document is a file in a collection.
type Document struct {
	// Path is where it was read from, and Name how it is cited.
	Path, Name string
	// Digest tells whether the file has changed since.
	Digest   []byte
	Passages int
}

// Documents returns a collection's documents, sorted by path.
func (s *Store) Documents(ctx context.Context, collection int32) ([]Document, error) {
	return all[Document](ctx, s, "list documents", `
		SELECT path, name, digest, passages FROM documents WHERE collection_id = @collection ORDER BY path`, args{"collection": collection})
}

// DeleteDocuments deletes the documents that were read from these paths.
func DeleteDocuments(collection int32, paths ...string) Statement {
	return statement("delete documents", `
		WITH gone AS (DELETE FROM documents WHERE collection_id = @collection AND path = ANY(@paths) RETURNING passages)
		UPDATE collections SET churn = churn + (SELECT coalesce(sum(passages), 0) FROM gone) WHERE id = @collection`,
		args{"collection": collection, "paths": paths})
}

// Passage is a piece of a document that a search can find. Label names the section or page.
type Passage struct{ Label, Text string }

// PutDocument adds a document, or replaces the one with its path, all at once. words makes text ready for indexing.
func (s *Store) PutDocument(ctx context.Context, collection int32, document Document, passages []Passage, words func(string) string) error {
	return s.Do(ctx,
		// First, so that other writers of the collection wait.
		statement("count new passages", `UPDATE collections SET churn = churn + @count WHERE id = @collection`, args{"collection": collection, "count": len(passages)}),
		DeleteDocuments(collection, document.Path),
		statement("add a document", `
			WITH document AS (
				INSERT INTO documents (collection_id, path, name, digest, passages) VALUES (@collection, @path, @name, @digest, @count) RETURNING id
			)
			INSERT INTO passages (document_id, position, collection_id, label, text, words)
			SELECT document.id, position, @collection, label, text, setweight(to_tsvector('english', title_words), 'A') || to_tsvector('english', text_words)
			FROM document, unnest(@labels::text[], @texts::text[], @title_words::text[], @text_words::text[])
			     WITH ORDINALITY AS p (label, text, title_words, text_words, position)`, args{
			"collection": collection, "path": document.Path, "name": document.Name, "digest": document.Digest, "count": len(passages),
			"labels":      column(passages, func(p Passage) string { return p.Label }),
			"texts":       column(passages, func(p Passage) string { return p.Text }),
			"title_words": column(passages, func(p Passage) string { return words(document.Name + " " + p.Label) }),
			"text_words":  column(passages, func(p Passage) string { return words(p.Text) }),
		}))
}

// CountWords counts anew in how many of a collection's passages each word occurs. It reads every passage.
func (s *Store) CountWords(ctx context.Context, collection int32) error {
	id := args{"collection": collection}
	return s.Do(ctx,
		statement("reset a collection's churn", `
			UPDATE collections SET churn = 0, counted = (SELECT coalesce(sum(passages), 0) FROM documents WHERE collection_id = @collection) WHERE id = @collection`, id),
		statement("drop word counts", `DELETE FROM passage_words WHERE collection_id = @collection`, id),
		statement("count words", `
			INSERT INTO passage_words (collection_id, word, passages)
			SELECT @collection::integer, word, ndoc FROM ts_stat('SELECT words FROM passages WHERE collection_id = ' || @collection::integer)`, id),
		statement("analyse documents", `ANALYZE documents, passages (document_id, position), passage_words`, nil))
}

// Stem is a word as a tsquery, with the number of passages that have it.
type Stem struct {
	Query    string
	Passages float64
}

// Stems returns the stems of some words, the rarest in these collections first.
func (s *Store) Stems(ctx context.Context, collections []int32, words string) ([]Stem, error) {
	return all[Stem](ctx, s, "count stems", `
		SELECT quote_literal(stem), (SELECT coalesce(sum(passages), 0) FROM passage_words WHERE collection_id = ANY(@collections) AND word = stem) AS found
		FROM unnest(tsvector_to_array(to_tsvector('english', @words))) AS stem ORDER BY found, stem`, args{"collections": collections, "words": words})
}

// Ranking says which passages to rank, and how. Each of Filters is a tsquery that
// admits up to its Budget of them, and each of Stems adds to a score by its Weight.
type Ranking struct {
	Collections    []int32
	Filters, Stems []string
	Budgets        []int
	Weights        []float64
}

// Match is a passage that a search found, with the name that its document is cited by.
type Match struct {
	Collection int32
	Document   string
	Passage
}

// RankPassages returns the best passages, the best first. For one word, ts_rank levels off
// with repetition, as in BM25. A word in a file's name or a heading counts double.
func (s *Store) RankPassages(ctx context.Context, r Ranking, limit int) ([]Match, error) {
	return all[Match](ctx, s, "rank passages", `
		WITH best AS (
			SELECT DISTINCT found.* FROM unnest(@filters::text[]::tsquery[], @budgets::integer[]) AS filter (query, budget), LATERAL (
				SELECT document_id, position,
				       (SELECT sum(weight * ts_rank('{0.5, 0.5, 0.5, 1}', words, query))
				        FROM unnest(@stems::text[]::tsquery[], @weights::float8[]) AS word (query, weight))
				       / (1 + length(words) / 400.0::float8) AS score
				FROM passages WHERE words @@ filter.query AND ARRAY[collection_id] && @collections::integer[]
				LIMIT filter.budget
			) AS found
			ORDER BY score DESC, document_id, position LIMIT @limit
		)
		SELECT documents.collection_id, name, label, text
		FROM best JOIN passages USING (document_id, position) JOIN documents ON documents.id = document_id
		ORDER BY score DESC, document_id, position`,
		args{"collections": r.Collections, "filters": r.Filters, "budgets": r.Budgets, "stems": r.Stems, "weights": r.Weights, "limit": limit})
}
