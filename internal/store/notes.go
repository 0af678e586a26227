package store

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// ErrFull says that a room or a person already has as many as are allowed.
var ErrFull = errors.New("the limit is reached")

// Note is something that a room asked to have remembered.
type Note struct {
	ID       int64
	Text     string
	UserName string
}

// Notes returns a room's notes, oldest first.
func (s *Store) Notes(ctx context.Context, room chat.Room) ([]Note, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT id, text, user_name FROM notes
		WHERE platform = $1 AND workspace = $2 AND channel = $3 ORDER BY id`,
		room.Platform, room.Workspace, room.Channel)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Note])
}

// AddNote returns the ID of the room's note with this text, adding it if need
// be. It returns ErrFull rather than exceed limit notes.
func (s *Store) AddNote(ctx context.Context, room chat.Room, by chat.Person, text string, limit int) (int64, error) {
	var id int64
	err := s.oneAtATime(ctx, "notes of "+room.Channel, func(ctx context.Context) error {
		notes, err := s.Notes(ctx, room)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(notes, func(note Note) bool { return note.Text == text }); i >= 0 {
			id = notes[i].ID
			return nil
		}
		if len(notes) >= limit {
			return ErrFull
		}
		return s.db(ctx).QueryRow(ctx, `
			INSERT INTO notes (platform, workspace, channel, user_id, user_name, text)
			VALUES ($1, $2, $3, $4, $5, $6) RETURNING id`,
			room.Platform, room.Workspace, room.Channel, by.ID, by.Name, text).Scan(&id)
	})
	return id, err
}

// DeleteNote returns ErrNotFound unless the note is this room's.
func (s *Store) DeleteNote(ctx context.Context, room chat.Room, id int64) error {
	deleted, err := s.db(ctx).Exec(ctx, `
		DELETE FROM notes WHERE id = $1 AND platform = $2 AND workspace = $3 AND channel = $4`,
		id, room.Platform, room.Workspace, room.Channel)
	if err == nil && deleted.RowsAffected() == 0 {
		return ErrNotFound
	}
	return err
}

// oneAtATime runs work in a transaction that waits for others of the same name,
// so that what it counts is still true when it commits.
func (s *Store) oneAtATime(ctx context.Context, name string, work func(ctx context.Context) error) error {
	return s.InTx(ctx, func(ctx context.Context) error {
		if _, err := s.db(ctx).Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name); err != nil {
			return err
		}
		return work(ctx)
	})
}
