package store

import (
	"context"
	"time"
)

// Shard is some of a collection's documents, which share a search index.
type Shard struct {
	ID         int64
	Collection int32
	Passages   int
	// Revision rises whenever its passages change.
	Revision int64
	// Indexed says that the stored index has the present passages, and was built the present way.
	Indexed bool
	// Embedded is how many of the present model's vectors the stored index covers.
	Embedded int
}

// Shards returns every collection and every shard. builtWith names the way that indexes are
// built now. The version of Postgres counts too, since its stemmers change.
func (s *Store) Shards(ctx context.Context, builtWith string) (collections []Collection, shards []Shard, err error) {
	err = s.Do(ctx, listCollections(&collections), into(&shards, statement("list shards", `
		SELECT id, collection_id, passages, revision, same AND built_from = revision, CASE WHEN same THEN least(embedded, passages) ELSE 0 END
		FROM shards, LATERAL (SELECT built_with = current_setting('server_version_num')::integer / 10000 || ' ' || @with::text AS same) AS way
		WHERE passages > 0 ORDER BY id`, args{"with": builtWith})))
	return collections, shards, err
}

// ShardIndex returns a shard's stored index, or ErrNotFound if that was built another way.
func (s *Store) ShardIndex(ctx context.Context, shard int64, builtWith string) ([]byte, error) {
	return one[[]byte](ctx, s, "read an index", `
		SELECT index FROM shards WHERE id = @shard AND built_with = current_setting('server_version_num')::integer / 10000 || ' ' || @with::text`,
		args{"shard": shard, "with": builtWith})
}

// SaveShardIndex does nothing if the shard has changed since it was listed.
func SaveShardIndex(shard Shard, builtWith string, index []byte) Statement {
	return statement("save an index", `
		UPDATE shards SET index = @index, embedded = @embedded, built_from = revision,
		                  built_with = current_setting('server_version_num')::integer / 10000 || ' ' || @with::text
		WHERE id = @shard AND revision = @revision`,
		args{"shard": shard.ID, "revision": shard.Revision, "embedded": shard.Embedded, "with": builtWith, "index": index})
}

// PassageID names a passage of one version of a document.
type PassageID struct {
	Document int64
	Position int32
}

func withPassages(ids []PassageID, a args) args {
	a["documents"] = column(ids, func(id PassageID) int64 { return id.Document })
	a["positions"] = column(ids, func(id PassageID) int32 { return id.Position })
	return a
}

// ShardPassage is a passage with the name of its document and, if it has one, its vector.
type ShardPassage struct {
	PassageID
	Name string
	Passage
	Vector []byte
}

// ShardPassages returns a shard's passages in order, with the vectors that one model gave.
func (s *Store) ShardPassages(ctx context.Context, shard int64, model string) ([]ShardPassage, error) {
	return all[ShardPassage](ctx, s, "read a shard", `
		SELECT d.id, position, name, context, label, anchor, p.text, CASE WHEN model = @model THEN vector END
		FROM documents d, LATERAL (SELECT * FROM passages WHERE document_id = d.id OFFSET 0) AS p
		WHERE shard_id = @shard ORDER BY d.id, position`, args{"shard": shard, "model": model})
}

// SaveVectors passes over passages that have gone meanwhile.
func SaveVectors(collection int32, model string, ids []PassageID, vectors [][]byte) []Statement {
	return []Statement{lockCollection(collection), statement("save vectors", `
		UPDATE passages p SET model = @model, vector = v.vector
		FROM unnest(@documents::bigint[], @positions::integer[], @vectors::bytea[]) AS v (document, position, vector)
		WHERE (p.document_id, p.position) = (v.document, v.position) AND p.document_id = ANY(@documents)`,
		withPassages(ids, args{"model": model, "vectors": vectors}))}
}

// Vectors returns one model's vector for each of some passages, or nil where there is none.
func (s *Store) Vectors(ctx context.Context, model string, ids []PassageID) ([][]byte, error) {
	return all[[]byte](ctx, s, "read vectors", `
		SELECT (SELECT vector FROM passages WHERE document_id = v.document AND position = v.position AND model = @model)
		FROM unnest(@documents::bigint[], @positions::integer[]) WITH ORDINALITY AS v (document, position, number) ORDER BY number`,
		withPassages(ids, args{"model": model}))
}

// Match is a passage that a search found.
type Match struct {
	Collection int32
	// Document and Link are its document's.
	Document, Link string
	// StaleSince is when its document was last known to be current, if it may not be now.
	StaleSince *time.Time
	Passage
}

// Matches returns those of some passages that still exist, in the order given.
func (s *Store) Matches(ctx context.Context, ids []PassageID) ([]Match, error) {
	return all[Match](ctx, s, "read matches", `
		SELECT found.* FROM unnest(@documents::bigint[], @positions::integer[]) WITH ORDINALITY AS v (document, position, number), LATERAL (
			SELECT d.collection_id, d.name, d.link, d.stale_since, context, label, anchor, p.text
			FROM passages p JOIN document_states d ON d.id = p.document_id
			WHERE p.document_id = v.document AND p.position = v.position LIMIT 1
		) AS found ORDER BY number`, withPassages(ids, args{}))
}

// Stems returns the stem of each word in a language that Postgres knows, or "" for a word as common as "the".
func (s *Store) Stems(ctx context.Context, words map[string][]string) (map[string][]string, error) {
	stems := map[string][]string{}
	var statements []Statement
	var languages []string
	found := make([][]string, len(words))
	for language, list := range words {
		statements = append(statements, into(&found[len(languages)], statement("stem words", `
			SELECT coalesce((ts_lexize((SELECT (@language::text || '_stem')::regdictionary), word))[1], '')
			FROM unnest(@words::text[]) WITH ORDINALITY AS w (word, number) ORDER BY number`, args{"language": language, "words": list})))
		languages = append(languages, language)
	}
	if len(statements) == 0 {
		return stems, nil
	}
	err := s.Do(ctx, statements...)
	for i, language := range languages {
		stems[language] = found[i]
	}
	return stems, err
}

// Unembedded counts the passages of some shards that lack a vector of one model's.
func (s *Store) Unembedded(ctx context.Context, shards []int64, model string) (int, error) {
	return one[int](ctx, s, "count passages to embed", `
		SELECT count(*) FROM documents d JOIN passages p ON p.document_id = d.id
		WHERE shard_id = ANY(@shards) AND (model <> @model OR vector IS NULL)`, args{"shards": shards, "model": model})
}
