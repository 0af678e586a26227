package store

import (
	"context"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
)

// Collection is a set of documents that the same people may search.
type Collection struct {
	ID   int32
	Name string
	// Audience is nil until it has been named or decided.
	Audience *policy.Audience
}

func listCollections(dest *[]Collection) Statement {
	return into(dest, statement("list collections", `SELECT id, name, audience FROM collections ORDER BY name`, nil))
}

// Collections returns every collection, sorted by name.
func (s *Store) Collections(ctx context.Context) (collections []Collection, err error) {
	err = s.Do(ctx, listCollections(&collections))
	return collections, err
}

// EnsureCollection returns a collection, which it creates if need be. One that
// exists keeps its audience unless replace is set.
func (s *Store) EnsureCollection(ctx context.Context, name string, audience *policy.Audience, replace bool) (Collection, error) {
	return one[Collection](ctx, s, "ensure a collection", `
		INSERT INTO collections (name, audience) VALUES (@name, @audience)
		ON CONFLICT (name) DO UPDATE SET audience = CASE WHEN @replace THEN excluded.audience ELSE collections.audience END
		RETURNING id, name, audience`, args{"name": name, "audience": audience, "replace": replace})
}

// DecideAudiences gives an audience to the collections that have none.
func DecideAudiences(audience policy.Audience) Statement {
	return statement("decide audiences", `UPDATE collections SET audience = @audience WHERE audience IS NULL`, args{"audience": audience})
}

// DeleteCollection also deletes the collection's documents.
func DeleteCollection(id int32) Statement {
	return statement("delete a collection", `DELETE FROM collections WHERE id = @id`, args{"id": id})
}

// ServersSeen lists the workspaces and servers that have threads, each as "platform:ID".
func (s *Store) ServersSeen(ctx context.Context) ([]string, error) {
	return all[string](ctx, s, "list servers", `
		SELECT DISTINCT platform || ':' || workspace FROM threads WHERE platform IN ('slack', 'discord') AND workspace <> ''`, nil)
}

// NoteGuest records that a room has a guest, whatever becomes of their message.
func NoteGuest(room chat.Room) Statement {
	return statement("note a room's guest", `INSERT INTO guest_rooms VALUES (@platform, @workspace, @channel) ON CONFLICT DO NOTHING`, inRoom(room, args{}))
}

// OpenTo returns the IDs of those of some collections whose audience admits a question. For a turn that nobody asked for, it
// must admit the whole room. The platforms do not list a room's guests, so that goes by whether one has been seen to write there.
func (s *Store) OpenTo(ctx context.Context, q chat.Question, collections []Collection) (open []int32, _ error) {
	if q.Kind.Unasked() {
		hasGuests, err := one[bool](ctx, s, "look for guests", `
			SELECT EXISTS (SELECT FROM guest_rooms WHERE (platform, workspace, channel) = (@platform, @workspace, @channel))
			    OR EXISTS (SELECT FROM threads t JOIN messages m ON m.thread_id = t.id
			               WHERE (t.platform, t.workspace, t.channel) = (@platform, @workspace, @channel) AND m.voice = 'guest')`, inRoom(q.Thread.Room, args{}))
		if err != nil {
			return nil, err
		}
		q = policy.AnyoneIn(q, hasGuests)
	}
	for _, collection := range collections {
		if collection.Audience.Admits(q) {
			open = append(open, collection.ID)
		}
	}
	return open, nil
}
