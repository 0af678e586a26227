package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Outcome is how a turn ended.
type Outcome string

// The outcomes of a turn.
const (
	Answered    Outcome = "answered"
	Failed      Outcome = "failed"
	Stopped     Outcome = "stopped"
	Limited     Outcome = "limited"
	Undelivered Outcome = "undelivered"
	// Silent is a volunteered turn that showed nothing.
	Silent Outcome = "silent"
)

// SaveCheckpoint stores a turn's work so far, as JSON, unless the turn has been erased.
func SaveCheckpoint(turn int64, checkpoint []byte) Statement {
	return statement("save a checkpoint", `
		UPDATE turns SET checkpoint = @checkpoint WHERE id = @turn AND NOT EXISTS (SELECT FROM erasures WHERE turn_id = @turn)`,
		args{"turn": turn, "checkpoint": checkpoint})
}

// SaveSent stores the IDs of a reply's messages.
func SaveSent(turn int64, sent []chat.MessageID) Statement {
	return statement("save a reply's messages", `UPDATE turns SET sent = coalesce(@sent::text[], '{}') WHERE id = @turn`, args{"turn": turn, "sent": sent})
}

// EndTurn marks a turn done, and adds its answer to memory unless the turn has been
// retracted. Without rounds, which are JSON, the question stays out of later prompts.
// It puts the thread's ID in more if another turn there is unfinished.
func EndTurn(turn int64, outcome Outcome, sent []chat.MessageID, answer string, rounds []byte, shown *Shown, more *[]int64) Statement {
	return into(more, statement("end a turn", `
		WITH turn AS (
			UPDATE turns SET state = 'done', outcome = @outcome, sent = coalesce(@sent, sent), envelope = NULL, checkpoint = NULL, finished_at = now(), shown = @shown
			WHERE id = @turn AND state <> 'done' RETURNING thread_id, seq, retracted, outdated
		), message AS (
			UPDATE messages m SET answer = @answer, rounds = CASE WHEN NOT outdated THEN @rounds::json END, remembered = remembered AND @rounds::json IS NOT NULL
			FROM turn WHERE (m.thread_id, m.seq) = (turn.thread_id, turn.seq) AND NOT retracted
		)
		SELECT thread_id FROM turns WHERE thread_id = (SELECT thread_id FROM turn) AND id <> @turn AND state <> 'done' LIMIT 1`,
		args{"turn": turn, "outcome": outcome, "sent": sent, "answer": answer, "rounds": rounds, "shown": shown}))
}

// Delivered is what a finished turn left in its thread.
type Delivered struct {
	Sent   []chat.MessageID
	Answer string
}

// Delivered returns ErrNotFound until the turn is done.
func (s *Store) Delivered(ctx context.Context, turn int64) (Delivered, error) {
	return one[Delivered](ctx, s, "read a turn's answer", `
		SELECT u.sent, coalesce(m.answer, '') FROM turns u LEFT JOIN messages m USING (thread_id, seq)
		WHERE u.id = @turn AND u.state = 'done'`, args{"turn": turn})
}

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
