package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// Approval is a call that waits for a decision.
type Approval struct {
	TurnJob
	Call   int64
	Tool   string
	Effect string
	// Question is the message that led to the call, less its text.
	Question chat.Message
}

// AwaitApproval starts the wait for a call that OpenCall recorded as waiting.
func AwaitApproval(turn int64, key string, wait time.Duration) Write {
	return write(`
		INSERT INTO approvals (call_id, turn_id, expires_at)
		SELECT id, turn_id, now() + $3 FROM tool_calls WHERE turn_id = $1 AND call_key = $2 AND status = 'waiting'
		ON CONFLICT DO NOTHING`, turn, key, wait)
}

// Approval returns the wait for a call, or ErrNotFound once it has ended.
func (s *Store) Approval(ctx context.Context, call int64) (Approval, error) {
	return s.approval(ctx, `a.call_id = $1 AND a.expires_at > now()`, call)
}

const approvalQuery = `
	SELECT u.thread_id, u.id, c.id, c.tool, c.effect, u.envelope
	FROM approvals a JOIN tool_calls c ON c.id = a.call_id JOIN turns u ON u.id = a.turn_id WHERE `

func (s *Store) approval(ctx context.Context, where string, id int64) (Approval, error) {
	rows, _ := s.db(ctx).Query(ctx, approvalQuery+where, id)
	approval, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Approval])
	return approval, orNotFound(err)
}

// BehindWait returns the approval that a turn waits for, and the messages queued
// behind it, less their text. There are none if the wait has already ended.
func (s *Store) BehindWait(ctx context.Context, turn TurnJob) (Approval, []chat.Message, error) {
	wait, err := s.approval(ctx, `a.turn_id = $1`, turn.Turn)
	if errors.Is(err, ErrNotFound) {
		return wait, nil, nil
	} else if err != nil {
		return wait, nil, err
	}
	rows, _ := s.db(ctx).Query(ctx, `SELECT envelope FROM turns WHERE thread_id = $1 AND state <> 'done' AND id <> $2`, turn.Thread, turn.Turn)
	behind, err := pgx.CollectRows(rows, pgx.RowTo[chat.Message])
	return wait, behind, err
}

// ExpiredApprovals returns the waits that have run out.
func (s *Store) ExpiredApprovals(ctx context.Context) ([]Approval, error) {
	rows, _ := s.db(ctx).Query(ctx, approvalQuery+`a.expires_at <= now()`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Approval])
}

// Decision ends a wait.
type Decision struct {
	// Status is CallApproved, CallDenied or CallExpired.
	Status CallStatus
	// By is nobody when the wait expired.
	By chat.Person
	// Reason is what the model is told of a call that will not run.
	Reason string
}

// Decide ends a wait and wakes its turn. It returns ErrNotFound if the wait
// has already ended.
func (s *Store) Decide(ctx context.Context, approval Approval, decision Decision) error {
	return s.withThread(ctx, approval.Thread, func(ctx context.Context) error {
		tag, err := s.db(ctx).Exec(ctx, `
			WITH ended AS (DELETE FROM approvals WHERE call_id = $1 RETURNING call_id, turn_id),
			     woken AS (UPDATE turns SET state = 'queued' FROM ended WHERE id = ended.turn_id AND state = 'waiting')
			UPDATE tool_calls SET status = $2, result = $3, decided_by = $4, decided_by_name = $5, decided_at = now(),
			                      finished_at = CASE WHEN $2 <> 'approved' THEN now() END
			FROM ended WHERE id = ended.call_id`,
			approval.Call, string(decision.Status), decision.Reason, string(decision.By.ID), decision.By.Name)
		if err == nil && tag.RowsAffected() == 0 {
			return ErrNotFound
		}
		return err
	})
}
