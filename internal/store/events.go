package store

import (
	"context"
	"time"
)

// Event is an act that admins may need to account for, other than a tool call.
type Event struct {
	Time time.Time
	// Detail never holds the content of a conversation.
	Actor, Action, Detail string
	// Turn is zero for an event that concerns no turn.
	Turn int64
}

// AuditEvent is an Event as it is stored.
type AuditEvent struct {
	ID int64
	Event
	Voucher []byte
}

// NumberEvent gives an event its ID and the current time, which its voucher must cover.
func (s *Store) NumberEvent(ctx context.Context, event Event) (AuditEvent, error) {
	next, err := one[struct {
		ID   int64
		Time time.Time
	}](ctx, s, "number an event", `SELECT nextval('events_id_seq'), now()`, nil)
	event.Time = next.Time
	return AuditEvent{ID: next.ID, Event: event}, err
}

// AddEvent stores a numbered event.
func AddEvent(e AuditEvent) Statement {
	return statement("add an event", `
		INSERT INTO events (id, created_at, actor, action, detail, turn_id, voucher) OVERRIDING SYSTEM VALUE
		VALUES (@id, @time, @actor, @action, @detail, @turn, @voucher)`,
		args{"id": e.ID, "time": e.Time, "actor": e.Actor, "action": e.Action, "detail": e.Detail, "turn": orNull(e.Turn), "voucher": e.Voucher})
}

// Events returns those of the events that exist.
func (s *Store) Events(ctx context.Context, ids ...int64) ([]AuditEvent, error) {
	return all[AuditEvent](ctx, s, "read audit events", `SELECT * FROM audit_events WHERE id = ANY(@ids)`, args{"ids": ids})
}

// EventFilter selects events. Empty fields match everything.
type EventFilter struct {
	Action string
	// Text is a part of the actor or the detail, in any case.
	Text string
}

// FindEvents returns a page of events, newest first.
func (s *Store) FindEvents(ctx context.Context, filter EventFilter, before int64, limit int) ([]AuditEvent, error) {
	return all[AuditEvent](ctx, s, "list events", `
		SELECT * FROM audit_events WHERE id < @before AND (@action = '' OR action = @action) AND strpos(lower(actor || ' ' || detail), lower(@text)) > 0
		ORDER BY id DESC LIMIT @limit`, args{"action": filter.Action, "text": filter.Text, "before": before, "limit": limit})
}

// EventActions lists the actions that events have, in order. It skips through their index.
func (s *Store) EventActions(ctx context.Context) ([]string, error) {
	return all[string](ctx, s, "list the actions of events", `
		WITH RECURSIVE actions (action) AS (
			SELECT min(action) FROM events
			UNION ALL
			SELECT (SELECT min(action) FROM events WHERE action > a.action) FROM actions a WHERE action IS NOT NULL
		)
		SELECT action FROM actions WHERE action IS NOT NULL`, nil)
}
