package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// TurnDetails is who asked where, and how it ended.
type TurnDetails struct {
	ID                             int64
	Platform, Channel, ChannelName string
	User, UserName                 string
	Direct                         bool
	Kind                           chat.Kind
	// State is the outcome, once there is one.
	Link, State string
	Created     time.Time
	Finished    *time.Time
	// Question and Answer are nil once erased or expired; Answer also until there is one.
	Question, Answer *string
	Erased           bool
}

// Turns returns those of the turns that exist, newest first.
func (s *Store) Turns(ctx context.Context, ids ...int64) ([]TurnDetails, error) {
	return all[TurnDetails](ctx, s, "read turns", `SELECT * FROM turn_details WHERE id = ANY(@ids) ORDER BY id DESC`, args{"ids": ids})
}

// TurnsBefore returns a page of turns, newest first.
func (s *Store) TurnsBefore(ctx context.Context, before int64, limit int) ([]TurnDetails, error) {
	return all[TurnDetails](ctx, s, "list turns", `
		SELECT * FROM turn_details WHERE id < @before ORDER BY id DESC LIMIT @limit`, args{"before": before, "limit": limit})
}

// Rating is one person's thumb up or down.
type Rating struct {
	User, UserName string
	Good           bool
}

// Trace is everything that is held about a turn.
type Trace struct {
	TurnDetails
	ModelCalls []ModelCall
	Calls      []Call
	Ratings    []Rating
	Events     []AuditEvent
}

// Trace returns a turn's trace, or ErrNotFound.
func (s *Store) Trace(ctx context.Context, turn int64) (trace Trace, err error) {
	id := args{"turn": turn}
	if trace.TurnDetails, err = one[TurnDetails](ctx, s, "read a turn", `SELECT * FROM turn_details WHERE id = @turn`, id); err != nil {
		return trace, err
	}
	if trace.Calls, err = s.TurnCalls(ctx, turn); err != nil {
		return trace, err
	}
	err = s.Do(ctx,
		into(&trace.ModelCalls, statement("list a turn's model calls", `
			SELECT model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, estimated, cost, error FROM model_calls WHERE turn_id = @turn`, id)),
		into(&trace.Ratings, statement("list a turn's ratings", `SELECT user_id, user_name, good FROM feedback WHERE turn_id = @turn ORDER BY created_at`, id)),
		into(&trace.Events, statement("list a turn's events", `
			SELECT id, created_at, actor, action, detail, turn_id, voucher FROM events WHERE turn_id = @turn ORDER BY created_at`, id)))
	return trace, err
}
