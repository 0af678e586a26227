package store

import (
	"context"
	"time"
)

// Document is a file or a page in a collection.
type Document struct {
	Collection int32
	// Source names the followed source that it comes from, if any.
	Source string
	// Path is where it was read from, Name how it is cited, and Link where people can open it, if anywhere.
	Path, Name, Link string
	// Version tells whether it has changed since.
	Version string
	// Problem says why a later version could not be read.
	Problem  string
	Passages int
	Size     int64
	// StaleSince is when it was last known to be current, if it or its source has a problem.
	StaleSince *time.Time
}

// Documents returns a collection's documents, sorted by path.
func (s *Store) Documents(ctx context.Context, collection int32) ([]Document, error) {
	return all[Document](ctx, s, "list documents", `
		SELECT collection_id, source, path, name, link, version, problem, passages, size, stale_since
		FROM document_states WHERE collection_id = @collection ORDER BY path`, args{"collection": collection})
}

// DocumentsNamed returns the documents of some collections that have a name or a link, the oldest collection's first.
func (s *Store) DocumentsNamed(ctx context.Context, collections []int32, name, link string) ([]Document, error) {
	return all[Document](ctx, s, "find documents by name", `
		SELECT collection_id, source, path, name, link, version, problem, passages, size, stale_since
		FROM document_states WHERE collection_id = ANY(@collections) AND (name = @name OR link = @link AND link <> '')
		ORDER BY collection_id, path`, args{"collections": collections, "name": name, "link": link})
}

// DocumentText returns the whole text of a document as it is now.
func (s *Store) DocumentText(ctx context.Context, document Document) (string, error) {
	return one[string](ctx, s, "read a document", `SELECT text FROM documents WHERE collection_id = @collection AND path = @path`,
		args{"collection": document.Collection, "path": document.Path})
}

// Passage is a piece of a document that a search can find.
type Passage struct {
	// Label names its section or page, and Context has the headings above that. Anchor is the fragment that links to it.
	Context, Label, Anchor string
	Text                   string
}

// lockCollection makes the writers of a collection take turns.
func lockCollection(id int32) Statement {
	return statement("lock a collection", `SELECT FROM collections WHERE id = @id FOR NO KEY UPDATE`, args{"id": id})
}

// PutDocument adds a document, or replaces the one with its path, all at once. A passage that has not changed keeps its vector.
func PutDocument(d Document, text string, passages []Passage) []Statement {
	const shardPassages = 2048
	return []Statement{
		lockCollection(d.Collection),
		statement("start a shard", `
			INSERT INTO shards (collection_id) SELECT @collection::integer
			WHERE coalesce((SELECT passages >= @full FROM shards WHERE collection_id = @collection ORDER BY id DESC LIMIT 1), true)`,
			args{"collection": d.Collection, "full": shardPassages}),
		statement("put a document", `
			WITH old AS (
				DELETE FROM documents WHERE collection_id = @collection AND path = @path RETURNING id, name, shard_id, passages
			), shard AS (
				UPDATE shards SET revision = revision + 1, passages = passages + @count - coalesce((SELECT passages FROM old), 0)
				WHERE id = coalesce((SELECT shard_id FROM old), (SELECT max(id) FROM shards WHERE collection_id = @collection)) RETURNING id
			), document AS (
				INSERT INTO documents (collection_id, shard_id, source, path, name, link, version, text, passages)
				SELECT @collection, id, @source, @path, @name, @link, @version, @text, @count FROM shard RETURNING id
			), kept AS (
				SELECT DISTINCT ON (context, label, text) context, label, text, vector, model
				FROM passages WHERE document_id = (SELECT id FROM old WHERE name = @name) AND vector IS NOT NULL
			)
			INSERT INTO passages (document_id, position, context, label, anchor, text, vector, model)
			SELECT (SELECT id FROM document), position, context, label, anchor, text, vector, coalesce(model, '')
			FROM unnest(@contexts::text[], @labels::text[], @anchors::text[], @texts::text[]) WITH ORDINALITY AS p (context, label, anchor, text, position)
			FULL JOIN kept USING (context, label, text) WHERE coalesce(position, 0) > 0 -- a full join is never a nested loop`, args{
			"collection": d.Collection, "source": d.Source, "path": d.Path, "name": d.Name, "link": d.Link, "version": d.Version, "text": text, "count": len(passages),
			"contexts": column(passages, func(p Passage) string { return p.Context }),
			"labels":   column(passages, func(p Passage) string { return p.Label }),
			"anchors":  column(passages, func(p Passage) string { return p.Anchor }),
			"texts":    column(passages, func(p Passage) string { return p.Text }),
		}),
	}
}

// MarkDocument records why a document's later version could not be read or, given "", that it can be again.
func MarkDocument(collection int32, path, problem string) Statement {
	return statement("mark a document", `UPDATE documents SET problem = @problem WHERE collection_id = @collection AND path = @path AND problem <> @problem`,
		args{"collection": collection, "path": path, "problem": problem})
}

// DeleteDocuments deletes the documents that were read from these paths.
func DeleteDocuments(collection int32, paths ...string) []Statement {
	return []Statement{lockCollection(collection), statement("delete documents", `
		WITH gone AS (DELETE FROM documents WHERE collection_id = @collection AND path = ANY(@paths) RETURNING shard_id, passages)
		UPDATE shards SET revision = revision + 1, passages = shards.passages - lost.passages
		FROM (SELECT shard_id, sum(passages) AS passages FROM gone GROUP BY shard_id) AS lost WHERE id = lost.shard_id`,
		args{"collection": collection, "paths": paths})}
}
