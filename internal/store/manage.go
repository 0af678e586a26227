package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// FindSchedules returns a page of every room's schedules, newest first. A name, if given, is part of their maker's or channel's, or the ID of either.
func (s *Store) FindSchedules(ctx context.Context, name string, before int64, limit int) ([]Schedule, error) {
	return all[Schedule](ctx, s, "find schedules", `
		SELECT * FROM schedule_details WHERE state <> 'started' AND id < @before
		   AND (@name IN ('', channel, maker->>'id') OR strpos(lower(concat_ws(' ', maker->>'name', place->>'name')), lower(@name)) > 0)
		ORDER BY id DESC LIMIT @limit`, args{"name": name, "before": before, "limit": limit})
}

// LockSchedule returns a schedule that is in a state, and keeps it so until the transaction ends. Otherwise it returns ErrNotFound.
func (s *Store) LockSchedule(ctx context.Context, id int64, state ScheduleState) (Schedule, error) {
	return one[Schedule](ctx, s, "lock a schedule", `SELECT * FROM schedule_details WHERE id = @id AND state = @state FOR UPDATE`, args{"id": id, "state": state})
}

// RoomNote is a note with its room.
type RoomNote struct {
	Note
	chat.Room
	ChannelName string
	// Private is also set where nothing shows that the room is not.
	Private bool
	Created time.Time
}

// FindNotes is FindSchedules for notes.
func (s *Store) FindNotes(ctx context.Context, name string, before int64, limit int) ([]RoomNote, error) {
	return all[RoomNote](ctx, s, "find notes", `
		SELECT n.id, n.user_id, n.user_name, n.text, outside, n.platform, workspace, n.channel,
		       coalesce(channel_name, ''), coalesce(direct, n.platform <> 'api'), n.created_at
		FROM notes n LEFT JOIN latest_turns l USING (platform, channel) LEFT JOIN turn_details u ON u.id = l.turn_id
		WHERE n.id < @before AND (@name IN ('', n.channel, n.user_id) OR strpos(lower(concat_ws(' ', n.user_name, channel_name)), lower(@name)) > 0)
		ORDER BY n.id DESC LIMIT @limit`, args{"name": name, "before": before, "limit": limit})
}

// TakeNote deletes a note of any room and returns it, without what its room is called. It returns ErrNotFound if it is gone.
func (s *Store) TakeNote(ctx context.Context, id int64) (RoomNote, error) {
	return one[RoomNote](ctx, s, "take a note", `
		DELETE FROM notes WHERE id = @id RETURNING id, user_id, user_name, text, outside, platform, workspace, channel, '', true, created_at`, args{"id": id})
}

// Connection is a grant without its secrets.
type Connection struct {
	Account
	UserName    string
	ConnectedAt time.Time
}

// FindConnections returns the newest grants. A name, if given, is part of their person's or server's, or the person's ID.
func (s *Store) FindConnections(ctx context.Context, name string, limit int) ([]Connection, error) {
	return all[Connection](ctx, s, "find connected accounts", `
		SELECT server, platform, user_id, coalesce(user_name, ''), connected_at FROM grants g LEFT JOIN LATERAL (
			SELECT user_name FROM turns WHERE user_id = g.user_id AND platform = g.platform ORDER BY created_at DESC LIMIT 1) u ON true
		WHERE @name IN ('', user_id) OR strpos(lower(concat_ws(' ', server, user_name)), lower(@name)) > 0
		ORDER BY connected_at DESC LIMIT @limit`, args{"name": name, "limit": limit})
}

// TakeSchedule deletes a schedule of any room and in any state.
func TakeSchedule(id int64) Statement {
	return statement("take a schedule", `DELETE FROM schedules WHERE id = @id`, args{"id": id})
}
