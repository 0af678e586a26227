package store

import (
	"context"
	"time"
)

// Followed is how a folder, a repository or a website that is followed has fared.
type Followed struct {
	Name       string
	Collection int32
	// Origin is what it reads.
	Origin string
	// SyncedAt is when it was last read to its end, if ever, and Problem why it has not been since.
	SyncedAt   *time.Time
	Problem    string
	Unreadable map[string]Unreadable
}

// Unreadable is a version of a file that made no sense.
type Unreadable struct {
	Version string `json:"version"`
	Problem string `json:"problem"`
}

// Followed returns every source that has been followed, sorted by name.
func (s *Store) Followed(ctx context.Context) ([]Followed, error) {
	return all[Followed](ctx, s, "list followed sources", `SELECT name, collection_id, origin, synced_at, problem, unreadable FROM followed ORDER BY name`, nil)
}

// FollowedAs returns a source, or ErrNotFound if it is not stored with that collection and origin.
func (s *Store) FollowedAs(ctx context.Context, name string, collection int32, origin string) (Followed, error) {
	return one[Followed](ctx, s, "find a followed source", `
		SELECT name, collection_id, origin, synced_at, problem, unreadable FROM followed
		WHERE (name, collection_id, origin) = (@name, @collection, @origin)`, args{"name": name, "collection": collection, "origin": origin})
}

// Follow stores a source. To go to another collection, it must be deleted first.
func Follow(name string, collection int32, origin string) Statement {
	return statement("follow a source", `
		INSERT INTO followed (name, collection_id, origin) VALUES (@name, @collection, @origin) ON CONFLICT (name) DO UPDATE SET origin = excluded.origin`,
		args{"name": name, "collection": collection, "origin": origin})
}

// SaveFollowed records the end of a sync, which succeeded if there is no problem.
func SaveFollowed(f Followed) Statement {
	return statement("record a sync", `
		UPDATE followed SET problem = @problem, unreadable = @unreadable, synced_at = CASE WHEN @problem = '' THEN now() ELSE synced_at END WHERE name = @name`,
		args{"name": f.Name, "problem": f.Problem, "unreadable": f.Unreadable})
}

// DeleteFollowed forgets a source and its documents, under LockCollections. Its collection stays, to keep its audience.
func DeleteFollowed(name string) Statement {
	return statement("delete a followed source", `
		WITH source AS (DELETE FROM followed WHERE name = @name), gone AS (DELETE FROM documents WHERE source = @name RETURNING shard_id, passages)
		UPDATE shards SET revision = revision + 1, passages = shards.passages - lost.passages
		FROM (SELECT shard_id, sum(passages) AS passages FROM gone GROUP BY shard_id) AS lost WHERE id = lost.shard_id`, args{"name": name})
}

// LockCollections keeps others from changing any collection or its documents until the transaction ends.
func LockCollections() Statement {
	return statement("lock the collections", `SELECT FROM collections ORDER BY id FOR NO KEY UPDATE`, nil)
}

// CollectionsFilledByHand returns the IDs of those that have a document which comes from no source.
func (s *Store) CollectionsFilledByHand(ctx context.Context) ([]int32, error) {
	return all[int32](ctx, s, "list collections filled by hand", `
		SELECT id FROM collections c WHERE EXISTS (SELECT FROM documents WHERE collection_id = c.id AND source = '')`, nil)
}
