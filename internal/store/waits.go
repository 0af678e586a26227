package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Wait is a call on which a turn parks until a person acts.
type Wait struct {
	Thread, Turn, Call int64
	Tool, Effect       string
	// Question is the message that led to the call, less its text.
	Question       chat.Message
	Began, Expires time.Time
}

// BeginWait starts the wait for a call that OpenCall recorded as waiting.
func BeginWait(turn int64, key string, limit time.Duration) Statement {
	return statement("begin a wait", `
		INSERT INTO waits (call_id, turn_id, expires_at)
		SELECT id, turn_id, now() + @limit FROM tool_calls WHERE turn_id = @turn AND call_key = @key AND status = 'waiting'
		ON CONFLICT DO NOTHING`, args{"turn": turn, "key": key, "limit": limit})
}

// Park sets a turn aside, unless its wait has ended or it has been stopped in the meantime.
func Park(turn int64) Statement {
	return statement("park a turn", `
		UPDATE turns SET resumed = true,
			state = CASE WHEN NOT stop_asked AND EXISTS (SELECT FROM waits WHERE turn_id = @turn) THEN 'waiting' ELSE state END
		WHERE id = @turn`, args{"turn": turn})
}

// WaitFor returns the wait for a call, or ErrNotFound once it has ended.
func (s *Store) WaitFor(ctx context.Context, call int64) (Wait, error) {
	return one[Wait](ctx, s, "find a wait", `SELECT * FROM wait_details WHERE call_id = @call AND expires_at > now()`, args{"call": call})
}

// ExpiredWaits returns the waits that have run out.
func (s *Store) ExpiredWaits(ctx context.Context) ([]Wait, error) {
	return all[Wait](ctx, s, "list expired waits", `SELECT * FROM wait_details WHERE expires_at <= now()`, nil)
}

// Blocked is a turn that is queued behind a wait.
type Blocked struct {
	Wait
	Kind    chat.Kind
	Message chat.Message
	Created time.Time
}

// BlockedIn returns the turns that are queued behind a wait in a thread.
func (s *Store) BlockedIn(ctx context.Context, thread int64) ([]Blocked, error) {
	return all[Blocked](ctx, s, "list turns behind a wait", `
		SELECT w.*, u.kind, u.envelope, u.created_at FROM wait_details w JOIN turns u USING (thread_id)
		WHERE thread_id = @thread AND u.state <> 'done' AND u.id <> w.turn_id`, args{"thread": thread})
}

// Decision ends a wait.
type Decision struct {
	Status CallStatus
	// By is nobody when the wait expired.
	By chat.Person
	// Reason is what the model is told of a call that will not run.
	Reason string
}

// EndWait locks the thread, records a decision and makes the turn ready, in one commit with any other writes. It
// returns ErrNotFound if the wait has already ended.
func (s *Store) EndWait(ctx context.Context, wait Wait, decision Decision, also ...Statement) error {
	var decided []int64
	end := into(&decided, statement("end a wait", `
		WITH ended AS (DELETE FROM waits WHERE call_id = @call RETURNING call_id, turn_id),
		     woken AS (UPDATE turns SET state = 'queued' FROM ended WHERE id = ended.turn_id AND state = 'waiting')
		UPDATE tool_calls SET status = @status, result = @reason, decided_by = @user, decided_by_name = @name, decided_at = now(),
		                      finished_at = CASE WHEN @status <> 'approved' THEN now() END
		FROM ended WHERE id = ended.call_id RETURNING id`,
		args{"call": wait.Call, "status": decision.Status, "reason": decision.Reason, "user": decision.By.ID, "name": decision.By.Name}))
	err := s.Do(ctx, append([]Statement{LockThreads(wait.Thread), end}, also...)...)
	if err == nil && len(decided) == 0 {
		return ErrNotFound
	}
	return err
}
