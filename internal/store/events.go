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

// AddEvent adds an event at the current time, with the voucher that vouch gives for its whole row.
func (s *Store) AddEvent(ctx context.Context, event Event, vouch func(AuditEvent) []byte) error {
	row := AuditEvent{Event: event}
	if err := s.db(ctx).QueryRow(ctx, `SELECT nextval('events_id_seq'), now()`).Scan(&row.ID, &row.Time); err != nil {
		return err
	}
	_, err := s.db(ctx).Exec(ctx, `
		INSERT INTO events (id, created_at, actor, action, detail, turn_id, voucher) OVERRIDING SYSTEM VALUE
		VALUES ($1, $2, $3, $4, $5, nullif($6::bigint, 0), $7)`, row.ID, row.Time, row.Actor, row.Action, row.Detail, row.Turn, vouch(row))
	return err
}
