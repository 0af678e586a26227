package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// EraseTarget names a person or a channel by ID. An empty field matches anything.
type EraseTarget struct {
	Platform string
	User     string
	Channel  string
}

// targeted selects the rows of an EraseTarget, given as the first three parameters.
const targeted = `($1 = '' OR platform = $1) AND ($2 = '' OR user_id = $2) AND ($3 = '' OR channel = $3)`

// targetedTurns adds the turns whose tools read the target's words.
const targetedTurns = `(` + targeted + ` OR ($1 = '' OR platform = $1) AND $2 = ANY(quoted))`

func (t EraseTarget) args(more ...any) []any {
	// Never a cached plan: the best one depends on which fields are empty.
	return append([]any{pgx.QueryExecModeDescribeExec, t.Platform, t.User, t.Channel}, more...)
}

// ThreadsToErase returns the threads in which the target spoke, in order.
func (s *Store) ThreadsToErase(ctx context.Context, target EraseTarget) ([]int64, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT thread_id FROM messages JOIN threads ON id = thread_id WHERE `+targeted+`
		UNION SELECT thread_id FROM turns WHERE `+targetedTurns+` ORDER BY 1`, target.args()...)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// LockTurnsToErase locks threads, as their turns' runners do, and returns the target's turns in them.
func (s *Store) LockTurnsToErase(ctx context.Context, target EraseTarget, threads []int64) ([]int64, error) {
	if _, err := s.db(ctx).Exec(ctx, `SELECT FROM threads WHERE id = ANY($1) ORDER BY id FOR NO KEY UPDATE`, threads); err != nil {
		return nil, err
	}
	rows, _ := s.db(ctx).Query(ctx, `SELECT id FROM turns WHERE `+targetedTurns+` AND thread_id = ANY($4)`, target.args(threads)...)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// dropSummaries makes threads forget what they had summarised, and drops any summary that is being written.
const dropSummaries = `UPDATE threads SET summary = '', summary_outside = false, summary_seq = reset_seq, revision = revision + 1`

// eraseModelErrors needs a condition. A provider's error may quote the prompt,
// and that of a summary has no turn to say whose.
const eraseModelErrors = `UPDATE model_calls SET error = 'erased' WHERE error NOT IN ('', 'erased') AND `

// EraseThreads stops the target's turns in locked threads, removes its content there, and counts what went.
func (s *Store) EraseThreads(ctx context.Context, target EraseTarget, threads, turns []int64) (messages, calls int64, err error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT thread_id, id FROM turns WHERE id = ANY($1) AND state <> 'done'`, turns)
	unfinished, err := pgx.CollectRows(rows, pgx.RowToStructByPos[TurnJob])
	if err != nil {
		return 0, 0, err
	}
	for _, turn := range unfinished {
		if err := s.Stop(ctx, turn); err != nil {
			return 0, 0, err
		}
	}
	// The bot's own messages, read back from the platform, may be answers to the target.
	tag, err := s.db(ctx).Exec(ctx, `
		DELETE FROM messages WHERE thread_id = ANY($1) AND ($2 = '' OR user_id = $2 OR voice = 'self')`, threads, target.User)
	if err != nil {
		return 0, 0, err
	}
	err = s.db(ctx).QueryRow(ctx, `
		WITH summaries AS (`+dropSummaries+` WHERE id = ANY($1)),
		names AS (UPDATE turns SET user_name = '', channel_name = '', link = '', checkpoint = NULL WHERE id = ANY($2)),
		answers AS (UPDATE messages m SET answer = NULL, rounds = NULL FROM turns u WHERE u.id = ANY($2) AND (m.thread_id, m.seq) = (u.thread_id, u.seq)),
		verdicts AS (DELETE FROM feedback WHERE turn_id = ANY($2)),
		errors AS (`+eraseModelErrors+`(turn_id = ANY($2) OR turn_id IS NULL)),
		calls AS (UPDATE tool_calls SET `+eraseCallContent+` WHERE turn_id = ANY($2) RETURNING id),
		entries AS (UPDATE call_index SET salt = NULL, terms = terms[1:$3] WHERE id = ANY(ARRAY(TABLE calls)))
		SELECT count(*) FROM calls`, threads, turns, AuditLastingTerms).Scan(&calls)
	return tag.RowsAffected(), calls, err
}

// EraseBelongings removes what the target has outside threads. Others counts
// rows that are neither notes nor schedules.
func (s *Store) EraseBelongings(ctx context.Context, target EraseTarget) (notes, schedules, others int64, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		WITH n AS (DELETE FROM notes WHERE `+targeted+` RETURNING 1),
		s AS (DELETE FROM schedules WHERE `+targeted+` RETURNING 1),
		verdicts AS (
			DELETE FROM feedback f USING turns t WHERE f.user_id = $2 AND t.id = f.turn_id AND ($1 = '' OR t.platform = $1) RETURNING 1
		), passes AS (DELETE FROM console_passes WHERE $2 <> '' AND user_id = $2 AND ($1 = '' OR platform = $1) RETURNING 1),
		totals AS (UPDATE activity SET name = '' WHERE $3 <> '' AND dimension = 'channel' AND key = $3 AND ($1 = '' OR platform = $1))
		SELECT (SELECT count(*) FROM n), (SELECT count(*) FROM s), (SELECT count(*) FROM verdicts) + (SELECT count(*) FROM passes)`,
		target.args()...).Scan(&notes, &schedules, &others)
	return notes, schedules, others, err
}

// ThreadsToExpire returns the threads after an ID that hold a message older than cutoff, in order.
func (s *Store) ThreadsToExpire(ctx context.Context, cutoff time.Time, after int64, limit int) ([]int64, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT DISTINCT thread_id FROM messages WHERE thread_id > $2 AND created_at < $1 ORDER BY 1 LIMIT $3`, cutoff, after, limit)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// ExpireMessages removes the threads' messages older than cutoff, but for
// questions that still await an answer, and the summaries and errors that may hold them.
func (s *Store) ExpireMessages(ctx context.Context, cutoff time.Time, threads []int64) (count int64, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		WITH locked AS (SELECT id FROM threads WHERE id = ANY($2) ORDER BY id FOR NO KEY UPDATE),
		gone AS (
			DELETE FROM messages m WHERE thread_id = ANY(ARRAY(TABLE locked)) AND created_at < $1
				AND NOT EXISTS (SELECT FROM turns t WHERE t.thread_id = m.thread_id AND t.seq = m.seq AND state <> 'done')
			RETURNING thread_id
		), summaries AS (`+dropSummaries+` WHERE id = ANY(ARRAY(TABLE gone))),
		errors AS (`+eraseModelErrors+`(turn_id IS NULL OR
			turn_id = ANY(ARRAY(SELECT id FROM turns WHERE thread_id = ANY($2) AND state = 'done' AND created_at < $1))))
		SELECT count(*) FROM gone`, cutoff, threads).Scan(&count)
	return count, err
}
