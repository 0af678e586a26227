package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
)

// FetchCooldown is River's least time between fetches, and between the
// notifications that cause them. Its default of 100 ms would be on every answer's clock.
const FetchCooldown = time.Millisecond

// TurnJob is the River job that runs one attempt at a turn. River dispatches
// every turn that could not Begin at once. Order, fencing and recovery belong
// to the threads table.
type TurnJob struct {
	Thread int64 `json:"thread"`
	Turn   int64 `json:"turn"`
}

// Kind implements river.JobArgs.
func (TurnJob) Kind() string { return "turn" }

// Fence is a job's right to write to a thread.
type Fence struct {
	TurnJob
	Job int64
}

// head is the oldest unfinished turn of a thread.
type head struct {
	TurnJob
	queue  string
	queued bool
	// crowd counts the threads of its channel that are working, up to crowded.
	// It is zero for a turn that is being resumed, which has queued once already.
	crowd int
}

// Jobs from a channel with many threads at work yield to those from quiet ones.
const (
	busy    = 8
	crowded = 32
)

// headQuery needs a WHERE clause on t, the thread, and then headOrder. It must
// be a statement of its own, after the one that locked the thread, or it could
// miss a turn that was committed while it waited for the lock.
const (
	headQuery = `
		SELECT t.id, u.id, u.queue, u.state = 'queued',
		       (SELECT count(*) FROM (SELECT FROM threads c WHERE c.channel = t.channel AND c.job_id IS NOT NULL AND u.crashes = 0 LIMIT 32) crowd)
		FROM threads t JOIN turns u ON u.thread_id = t.id AND u.state <> 'done' `
	headOrder = ` ORDER BY u.seq LIMIT 1`
)

// scanHead leaves the zero head for a thread with nothing to do.
func scanHead(row pgx.Row, h *head) error {
	err := row.Scan(&h.Thread, &h.Turn, &h.queue, &h.queued, &h.crowd)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// advance gives a locked thread a job for its next turn, or leaves it idle.
func (s *Store) advance(ctx context.Context, thread int64) error {
	var next head
	if err := scanHead(s.db(ctx).QueryRow(ctx, headQuery+`WHERE t.id = $1`+headOrder, thread), &next); err != nil {
		return err
	}
	if next.queued {
		return s.dispatch(ctx, next)
	}
	_, err := s.db(ctx).Exec(ctx, `UPDATE threads SET job_id = NULL WHERE id = $1`, thread)
	return err
}

func (s *Store) dispatch(ctx context.Context, next head) error {
	priority := 1
	switch {
	case next.crowd >= crowded:
		priority = 3
	case next.crowd >= busy:
		priority = 2
	}
	tx, ok := s.db(ctx).(pgx.Tx)
	if !ok {
		return errors.New("a turn must be dispatched in the transaction that locked its thread")
	}
	inserted, err := s.jobs.InsertTx(ctx, tx, next.TurnJob, &river.InsertOpts{Queue: next.queue, Priority: priority, MaxAttempts: 1})
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE threads SET job_id = $2 WHERE id = $1`, next.Thread, inserted.Job.ID)
	return err
}

// withThread locks a thread for change, and then dispatches its next turn if
// no job has the thread.
func (s *Store) withThread(ctx context.Context, thread int64, change func(ctx context.Context) error) error {
	return s.InTx(ctx, func(ctx context.Context) error {
		var idle bool
		err := s.db(ctx).QueryRow(ctx, `SELECT job_id IS NULL FROM threads WHERE id = $1 FOR NO KEY UPDATE`, thread).Scan(&idle)
		if err != nil {
			return err
		}
		if err := change(ctx); err != nil || !idle {
			return err
		}
		return s.advance(ctx, thread)
	})
}
