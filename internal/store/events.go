package store

import (
	"context"
	"time"
)

// Event is an act that admins may need to account for, other than a tool call.
type Event struct {
	Time   time.Time
	Actor  string
	Action string
	// Detail never holds the content of a conversation.
	Detail string
	// Turn is zero for an event that concerns no turn.
	Turn int64
}

// Record adds an event, at the current time.
func (s *Store) Record(ctx context.Context, event Event) error {
	_, err := s.db(ctx).Exec(ctx, `INSERT INTO events (actor, action, detail, turn_id) VALUES ($1, $2, $3, nullif($4::bigint, 0))`,
		event.Actor, event.Action, event.Detail, event.Turn)
	return err
}
