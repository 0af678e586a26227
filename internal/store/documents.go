package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// Collection is a set of documents that the same rooms may search.
type Collection struct {
	ID   int32
	Name string
	// Channels holds the IDs of the channels that it is limited to, if any.
	Channels  []string
	Documents []Document
}

// Document is a file in a collection.
type Document struct {
	// Path is where it was read from, and Name how it is cited.
	Path string
	Name string
	// Digest tells whether the file has changed since.
	Digest   []byte
	Passages int
}

// Passage is a piece of a document that a search can find.
type Passage struct {
	// Label names the section or page.
	Label string
	Text  string
}

// Collections returns every collection with its documents, sorted by name and path.
func (s *Store) Collections(ctx context.Context) ([]Collection, error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT id, name, channels FROM collections ORDER BY name`)
	collections, err := pgx.CollectRows(rows, pgx.RowToStructByNameLax[Collection])
	if err != nil {
		return nil, err
	}
	for i := range collections {
		if collections[i].Documents, err = s.documentsOf(ctx, collections[i].ID); err != nil {
			return nil, err
		}
	}
	return collections, nil
}

func (s *Store) documentsOf(ctx context.Context, collection int32) ([]Document, error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT path, name, digest, passages FROM documents WHERE collection_id = $1 ORDER BY path`, collection)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Document])
}

// EnsureCollection returns a collection, which it creates if need be. One that
// exists keeps its channels unless replace is set.
func (s *Store) EnsureCollection(ctx context.Context, name string, channels []string, replace bool) (Collection, error) {
	collection := Collection{Name: name}
	err := s.db(ctx).QueryRow(ctx, `
		INSERT INTO collections (name, channels) VALUES ($1, coalesce($2::text[], '{}'))
		ON CONFLICT (name) DO UPDATE SET channels = CASE WHEN $3 THEN excluded.channels ELSE collections.channels END
		RETURNING id, channels`, name, channels, replace).Scan(&collection.ID, &collection.Channels)
	if err != nil {
		return Collection{}, err
	}
	collection.Documents, err = s.documentsOf(ctx, collection.ID)
	return collection, err
}

// DeleteCollection also deletes the collection's documents.
func (s *Store) DeleteCollection(ctx context.Context, id int32) error {
	_, err := s.db(ctx).Exec(ctx, `DELETE FROM collections WHERE id = $1`, id)
	return err
}

const deleteDocuments = `
	WITH gone AS (DELETE FROM documents WHERE collection_id = $1 AND path = ANY($2) RETURNING passages)
	UPDATE collections SET churn = churn + (SELECT coalesce(sum(passages), 0) FROM gone) WHERE id = $1`

// DeleteDocuments deletes the documents that were read from these paths.
func (s *Store) DeleteDocuments(ctx context.Context, collection int32, paths []string) error {
	_, err := s.db(ctx).Exec(ctx, deleteDocuments, collection, paths)
	return err
}

// PutDocument adds a document, or replaces the one with its path, all at once.
// Call TuneSearch after the last one.
func (s *Store) PutDocument(ctx context.Context, collection int32, document Document, passages []Passage) error {
	var labels, texts, titleWords, textWords []string
	for _, passage := range passages {
		labels = append(labels, passage.Label)
		texts = append(texts, passage.Text)
		titleWords = append(titleWords, plainWords(document.Name+" "+passage.Label))
		textWords = append(textWords, plainWords(passage.Text))
	}
	// A batch is one transaction. Its first statement makes other writers wait.
	batch := &pgx.Batch{}
	batch.Queue(`UPDATE collections SET churn = churn + $2 WHERE id = $1`, collection, len(passages))
	batch.Queue(deleteDocuments, collection, []string{document.Path})
	batch.Queue(`
		WITH document AS (
			INSERT INTO documents (collection_id, path, name, digest, passages) VALUES ($1, $2, $3, $4, $5) RETURNING id
		)
		INSERT INTO passages (document_id, position, collection_id, label, text, words)
		SELECT document.id, position, $1, label, text,
		       setweight(to_tsvector('english', title_words), 'A') || to_tsvector('english', text_words)
		FROM document, unnest($6::text[], $7::text[], $8::text[], $9::text[])
		     WITH ORDINALITY AS p (label, text, title_words, text_words, position)`,
		collection, document.Path, document.Name, document.Digest, len(passages), labels, texts, titleWords, textWords)
	return s.db(ctx).SendBatch(ctx, batch).Close()
}

// TuneSearch readies a changed collection for fast, well-ranked searches.
// Counting words reads every passage, so it waits until 2% of them have changed;
// until then a new word counts as a rare one.
func (s *Store) TuneSearch(ctx context.Context, collection int32) error {
	err := s.InTx(ctx, func(ctx context.Context) error {
		var stale bool
		err := s.db(ctx).QueryRow(ctx, `SELECT churn > counted / 50 FROM collections WHERE id = $1 FOR NO KEY UPDATE`, collection).Scan(&stale)
		if err != nil || !stale {
			return orNotFound(err)
		}
		batch := &pgx.Batch{}
		batch.Queue(`DELETE FROM passage_words WHERE collection_id = $1`, collection)
		batch.Queue(`
			INSERT INTO passage_words (collection_id, word, passages)
			SELECT $1::integer, word, ndoc FROM ts_stat('SELECT words FROM passages WHERE collection_id = ' || $1::integer)`, collection)
		batch.Queue(`
			UPDATE collections SET churn = 0, counted = (SELECT coalesce(sum(passages), 0) FROM documents WHERE collection_id = $1)
			WHERE id = $1`, collection)
		batch.Queue(`ANALYZE documents, passages (document_id, position), passage_words`)
		return s.db(ctx).SendBatch(ctx, batch).Close()
	})
	if err != nil {
		return err
	}
	// Otherwise every search reads the newest entries one by one, until the next vacuum.
	_, err = s.db(ctx).Exec(ctx, `SELECT gin_clean_pending_list('passages_search')`)
	return err
}
