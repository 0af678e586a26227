package store

import "context"

// Shelf is a collection with how much it holds.
type Shelf struct {
	Collection
	Documents, Passages int64
}

// Shelves returns every collection, sorted by name.
func (s *Store) Shelves(ctx context.Context) ([]Shelf, error) {
	return all[Shelf](ctx, s, "measure collections", `
		SELECT id, name, audience, (SELECT count(*) FROM documents WHERE collection_id = c.id),
		       (SELECT coalesce(sum(passages), 0) FROM shards WHERE collection_id = c.id)
		FROM collections c ORDER BY name`, nil)
}

// LockShelf returns a collection, and keeps others from changing it or its documents until the transaction ends. It may return ErrNotFound.
func (s *Store) LockShelf(ctx context.Context, name string) (Shelf, error) {
	return one[Shelf](ctx, s, "lock a collection by name", `
		SELECT id, name, audience, (SELECT count(*) FROM documents WHERE collection_id = c.id),
		       (SELECT coalesce(sum(passages), 0) FROM shards WHERE collection_id = c.id)
		FROM collections c WHERE name = @name FOR NO KEY UPDATE`, args{"name": name})
}

// ShelvedDocument is a document with its ID, which each new version changes.
type ShelvedDocument struct {
	ID             int64
	CollectionName string
	Document
}

// FindDocuments returns a page of documents, newest first. A collection's name, and a part of theirs, may be empty.
func (s *Store) FindDocuments(ctx context.Context, collection, name string, before int64, limit int) ([]ShelvedDocument, error) {
	return all[ShelvedDocument](ctx, s, "find documents", `
		SELECT d.id, c.name, collection_id, source, path, d.name, link, version, problem, passages, size, stale_since
		FROM document_states d JOIN collections c ON c.id = collection_id
		WHERE d.id < @before AND @collection IN ('', c.name) AND strpos(lower(d.name), lower(@name)) > 0 ORDER BY d.id DESC LIMIT @limit`,
		args{"collection": collection, "name": name, "before": before, "limit": limit})
}

// ShelvedDocument returns ErrNotFound for one that has been removed or replaced.
func (s *Store) ShelvedDocument(ctx context.Context, id int64) (ShelvedDocument, error) {
	return one[ShelvedDocument](ctx, s, "find a document by its ID", `
		SELECT d.id, c.name, collection_id, source, path, d.name, link, version, problem, passages, size, stale_since
		FROM document_states d JOIN collections c ON c.id = collection_id WHERE d.id = @id`, args{"id": id})
}

// DocumentPart returns up to so many characters of a document's text, after skipping some.
func (s *Store) DocumentPart(ctx context.Context, id int64, skip, length int32) (string, error) {
	return one[string](ctx, s, "read part of a document", `SELECT substr(text, @skip + 1, @length) FROM documents WHERE id = @id`,
		args{"id": id, "skip": skip, "length": length})
}
