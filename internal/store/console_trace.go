package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// TraceTurn is who asked where, and how it ended.
type TraceTurn struct {
	ID                             int64
	Platform, Channel, ChannelName string
	User, UserName                 string
	Direct, Scheduled              bool
	Link                           string
	// State is the outcome, once there is one.
	State    string
	Created  time.Time
	Finished *time.Time
	// Question and Answer are nil once erased or expired; Answer also until there is one.
	Question, Answer *string
	Erased           bool
}

// TraceModelCall is one request to a provider.
type TraceModelCall struct {
	Model                 string
	Started               time.Time
	DurationMS            float64
	Input, Cached, Output int64
	// Cost is nil when the model has no price.
	Cost  *float64
	Error string
}

// TraceVerdict is one person's feedback.
type TraceVerdict struct {
	User, UserName string
	Good           bool
}

// Trace is everything that is held about a turn.
type Trace struct {
	TraceTurn
	ModelCalls []TraceModelCall
	Calls      []AuditCall
	Verdicts   []TraceVerdict
	Events     []AuditEvent
}

func (s *Store) traceTurns(ctx context.Context, rest string, args ...any) pgx.Rows {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT t.id, platform, channel, channel_name, t.user_id, t.user_name, direct, starts_with(t.message_id, '`+scheduledPrefix+`'),
			link, coalesce(outcome, state), t.created_at, finished_at, m.text, m.answer, EXISTS (SELECT FROM erasures WHERE turn_id = t.id)
		FROM (SELECT * FROM turns `+rest+`) t LEFT JOIN messages m USING (thread_id, seq) ORDER BY t.id DESC`, args...)
	return rows
}

// TraceTurnsBefore returns a page of turns, newest first.
func (s *Store) TraceTurnsBefore(ctx context.Context, before int64, limit int) ([]TraceTurn, error) {
	return pgx.CollectRows(s.traceTurns(ctx, `WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit), pgx.RowToStructByPos[TraceTurn])
}

// Trace returns a turn's trace, or ErrNotFound.
func (s *Store) Trace(ctx context.Context, turn int64) (trace Trace, err error) {
	if trace.TraceTurn, err = pgx.CollectOneRow(s.traceTurns(ctx, `WHERE id = $1`, turn), pgx.RowToStructByPos[TraceTurn]); err != nil {
		return trace, orNotFound(err)
	}
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, cost, error FROM model_calls WHERE turn_id = $1`, turn)
	if trace.ModelCalls, err = pgx.CollectRows(rows, pgx.RowToStructByPos[TraceModelCall]); err != nil {
		return trace, err
	}
	rows, _ = s.db(ctx).Query(ctx, `SELECT user_id, user_name, good FROM feedback WHERE turn_id = $1 ORDER BY created_at`, turn)
	if trace.Verdicts, err = pgx.CollectRows(rows, pgx.RowToStructByPos[TraceVerdict]); err != nil {
		return trace, err
	}
	if trace.Calls, err = s.auditCalls(ctx, `tool_calls c WHERE turn_id = $1 ORDER BY id + 0`, turn); err != nil {
		return trace, err
	}
	trace.Events, err = s.auditEvents(ctx, `WHERE turn_id = $1 ORDER BY id + 0`, turn)
	return trace, err
}

// AuditCallsWaiting returns calls that await a decision, those that expire first at the front.
func (s *Store) AuditCallsWaiting(ctx context.Context, limit int) ([]AuditCall, error) {
	return s.auditCalls(ctx, `
		approvals a, LATERAL (SELECT * FROM tool_calls WHERE id = a.call_id OFFSET 0) c
		WHERE status = 'waiting' ORDER BY expires_at LIMIT $1`, limit)
}
