package store

import (
	"context"

	"github.com/errandbot/errand/chat"
)

// Note is something that a room asked to have remembered.
type Note struct {
	ID       int64       `json:"id"`
	User     chat.UserID `json:"user_id"`
	UserName string      `json:"user_name"`
	Text     string      `json:"text"`
	// Outside marks a guest's note.
	Outside bool `json:"outside"`
}

// Notes returns a room's notes, oldest first.
func (s *Store) Notes(ctx context.Context, room chat.Room) ([]Note, error) {
	return all[Note](ctx, s, "list notes", `
		SELECT id, user_id, user_name, text, outside FROM notes
		WHERE (platform, workspace, channel) = (@platform, @workspace, @channel) ORDER BY id`, inRoom(room, args{}))
}

// AddNote returns the new note's ID.
func (s *Store) AddNote(ctx context.Context, room chat.Room, note Note) (int64, error) {
	return one[int64](ctx, s, "add a note", `
		INSERT INTO notes (platform, workspace, channel, user_id, user_name, text, outside)
		VALUES (@platform, @workspace, @channel, @user, @name, @text, @outside) RETURNING id`,
		inRoom(room, args{"user": note.User, "name": note.UserName, "text": note.Text, "outside": note.Outside}))
}

// DeleteNote returns ErrNotFound unless the note is this room's.
func (s *Store) DeleteNote(ctx context.Context, room chat.Room, id int64) error {
	_, err := one[int64](ctx, s, "delete a note", `
		DELETE FROM notes WHERE id = @id AND (platform, workspace, channel) = (@platform, @workspace, @channel) RETURNING id`, inRoom(room, args{"id": id}))
	return err
}
