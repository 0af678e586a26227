package store

import (
	"context"
	"time"
)

// Followed is how a folder, a repository or a website that is followed has fared.
type Followed struct {
	Name       string
	Collection int32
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
	return all[Followed](ctx, s, "list followed sources", `SELECT name, collection_id, synced_at, problem, unreadable FROM followed ORDER BY name`, nil)
}

// EnsureFollowed returns a source, which it creates if need be.
func (s *Store) EnsureFollowed(ctx context.Context, name string, collection int32) (Followed, error) {
	return one[Followed](ctx, s, "ensure a followed source", `
		INSERT INTO followed (name, collection_id) VALUES (@name, @collection) ON CONFLICT (name) DO UPDATE SET name = excluded.name
		RETURNING name, collection_id, synced_at, problem, unreadable`, args{"name": name, "collection": collection})
}

// SaveFollowed records the end of a sync, which succeeded if there is no problem.
func SaveFollowed(f Followed) Statement {
	return statement("record a sync", `
		UPDATE followed SET problem = @problem, unreadable = @unreadable, synced_at = CASE WHEN @problem = '' THEN now() ELSE synced_at END WHERE name = @name`,
		args{"name": f.Name, "problem": f.Problem, "unreadable": f.Unreadable})
}

// DeleteFollowed forgets a source whose documents have been deleted. Its collection stays, to keep its audience.
func DeleteFollowed(name string) Statement {
	return statement("delete a followed source", `DELETE FROM followed WHERE name = @name`, args{"name": name})
}
