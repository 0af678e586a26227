package store

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errandbot/errand/chat"
)

// ErrFenced says that another job has taken over the turn.
var ErrFenced = errors.New("the turn has passed to another attempt")

// Turn is all that an attempt starts from.
type Turn struct {
	Fence
	Seq int
	// Question has no text: that is in the last entry of Memory, unless the
	// message has been deleted.
	Question   chat.Message
	CreatedAt  time.Time
	Crashes    int
	StopAsked  bool
	Checkpoint json.RawMessage
	Sent       []chat.MessageID
	// RecentTurns counts the asker's other turns in the minute before this one.
	RecentTurns int
	Memory      Memory
	Notes       []Note
}

// Loading bounds what is read for a turn.
type Loading struct {
	// RateLimit is the most recent turns to count.
	RateLimit  int
	MaxEntries int
}

// surroundings are the columns RecentTurns and Notes, for the turn u in the thread t.
func surroundings(rateLimit string) string {
	return `
		(SELECT count(*) FROM (
		     SELECT FROM turns e
		     WHERE e.user_id = u.user_id AND e.platform = u.platform AND e.id <> u.id
		       AND e.created_at BETWEEN u.created_at - interval '1 minute' AND u.created_at
		       AND e.outcome IS DISTINCT FROM 'limited'
		     LIMIT ` + rateLimit + `) recent),
		(SELECT json_agg(json_build_object('ID', n.id, 'Text', n.text) ORDER BY n.id) FROM notes n
		 WHERE n.platform = t.platform AND n.workspace = t.workspace AND n.channel = t.channel)`
}

// LoadTurn reads a turn in one round trip.
func (s *Store) LoadTurn(ctx context.Context, fence Fence, load Loading) (*Turn, error) {
	turn := Turn{Fence: fence}
	var batch pgx.Batch
	queueMemory(&batch, &turn.Memory, `u.id = $1`, `$2`, fence.Turn, load.MaxEntries)
	batch.Queue(`
		SELECT u.seq, u.envelope, u.created_at, u.crashes, u.stop_asked, u.checkpoint, u.sent, `+surroundings(`$3`)+`
		FROM turns u JOIN threads t ON t.id = u.thread_id
		WHERE u.id = $1 AND t.job_id = $2 AND u.state = 'queued'`, fence.Turn, fence.Job, load.RateLimit,
	).QueryRow(func(row pgx.Row) error {
		return row.Scan(&turn.Seq, &turn.Question, &turn.CreatedAt, &turn.Crashes, &turn.StopAsked,
			(*[]byte)(&turn.Checkpoint), &turn.Sent, &turn.RecentTurns, &turn.Notes)
	})
	err := s.db(ctx).SendBatch(ctx, &batch).Close()
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrFenced
	}
	return &turn, err
}

// Write is a statement for Commit. Each is harmless to repeat, because a commit
// whose outcome was lost with its connection is sent again.
type Write struct {
	sql  string
	args []any
}

func write(sql string, args ...any) Write { return Write{sql, args} }

// Commit applies writes in one round trip, all or none, if the fence holds.
func (s *Store) Commit(ctx context.Context, fence Fence, writes ...Write) error {
	return s.sendFenced(ctx, fenced(fence, writes))
}

// Apply is Commit for writes that belong to no running turn.
func (s *Store) Apply(ctx context.Context, writes ...Write) error {
	var batch pgx.Batch
	for _, w := range writes {
		batch.Queue(w.sql, w.args...)
	}
	return s.db(ctx).SendBatch(ctx, &batch).Close()
}

func fenced(fence Fence, writes []Write) *pgx.Batch {
	var batch pgx.Batch
	batch.Queue(`SELECT hold_fence($1, $2)`, fence.Thread, fence.Job)
	for _, w := range writes {
		batch.Queue(w.sql, w.args...)
	}
	return &batch
}

func (s *Store) sendFenced(ctx context.Context, batch *pgx.Batch) error {
	err := s.db(ctx).SendBatch(ctx, batch).Close()
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "ER001" {
		return ErrFenced
	}
	return err
}

// Release is Commit for the writes that end or park a turn: it also hands the
// thread to its next turn. It shares the thread's lock with Ask, so that a
// message arriving at this moment cannot be stranded.
func (s *Store) Release(ctx context.Context, fence Fence, writes ...Write) error {
	var idle bool
	batch := fenced(fence, writes)
	batch.Queue(`
		UPDATE threads SET job_id = NULL
		WHERE id = $1 AND NOT EXISTS (SELECT FROM turns WHERE thread_id = $1 AND state <> 'done' AND state = 'queued')`, fence.Thread,
	).Exec(func(tag pgconn.CommandTag) error {
		idle = tag.RowsAffected() == 1
		return nil
	})
	if err := s.sendFenced(ctx, batch); err != nil || idle {
		return err
	}
	// If this fails, the reaper finds the thread with a finished job and advances it.
	return s.InTx(ctx, func(ctx context.Context) error {
		if err := s.Commit(ctx, fence); err != nil {
			return err
		}
		return s.advance(ctx, fence.Thread)
	})
}

// Transient reports whether an error is the kind that trying again can mend: a
// lost connection, a restarting server or a deadlock.
func Transient(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"08", "25", "40", "53", "57"}, failure.Code[:2])
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[net.Error](err) // a deadline is one too
	return unreachable || broken || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

// SaveCheckpoint stores a turn's work so far.
func SaveCheckpoint(turn int64, checkpoint json.RawMessage) Write {
	return write(`UPDATE turns SET checkpoint = $2 WHERE id = $1 AND state <> 'done'`, turn, []byte(checkpoint))
}

// SaveSent stores the IDs of a reply's messages.
func SaveSent(turn int64, sent []chat.MessageID) Write {
	return write(`UPDATE turns SET sent = $2 WHERE id = $1`, turn, idStrings(sent))
}

func idStrings[ID ~string](ids []ID) []string {
	plain := make([]string, len(ids))
	for i, id := range ids {
		plain[i] = string(id)
	}
	return plain
}

// Park makes a turn wait for its approval, unless that has been decided or the
// turn stopped in the meantime.
func Park(turn int64) Write {
	return write(`
		UPDATE turns SET state = 'waiting'
		WHERE id = $1 AND NOT stop_asked AND EXISTS (SELECT FROM approvals WHERE turn_id = $1)`, turn)
}

// EndTurn marks a turn done.
func EndTurn(turn int64, outcome Outcome, sent []chat.MessageID) Write {
	return write(`
		UPDATE turns SET state = 'done', outcome = $2, sent = $3, envelope = NULL, checkpoint = NULL, finished_at = now()
		WHERE id = $1`, turn, string(outcome), idStrings(sent))
}

// Ending is what a turn left in its thread.
type Ending struct {
	Done   bool
	Sent   []chat.MessageID
	Answer string
}

// Ending reads how a turn ended, if it has.
func (s *Store) Ending(ctx context.Context, turn int64) (Ending, error) {
	var ending Ending
	err := s.db(ctx).QueryRow(ctx, `
		SELECT u.state = 'done', u.sent, coalesce(m.answer, '')
		FROM turns u LEFT JOIN messages m USING (thread_id, seq) WHERE u.id = $1`, turn).Scan(&ending.Done, &ending.Sent, &ending.Answer)
	return ending, err
}
