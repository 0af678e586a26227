package store

import (
	"context"
	"time"
)

// ThreadsToErase returns the threads in which the scope spoke or was quoted, in order.
func (s *Store) ThreadsToErase(ctx context.Context, scope Scope) ([]int64, error) {
	return all[int64](ctx, s, "find threads to erase", `
		SELECT thread_id FROM messages JOIN threads ON id = thread_id WHERE ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false
		UNION
		SELECT thread_id FROM turns
		WHERE ((platform, channel) = (@platform, @channel)) IS NOT false AND (user_id = coalesce(@user, user_id) OR @user = ANY(quoted))
		ORDER BY 1`, scope.args(args{}))
}

// TurnsToErase returns the turns of these threads that the scope's person asked or is quoted by.
func (s *Store) TurnsToErase(ctx context.Context, scope Scope, threads []int64) ([]int64, error) {
	return all[int64](ctx, s, "find turns to erase", `
		SELECT id FROM turns WHERE thread_id = ANY(@threads) AND (user_id = coalesce(@user, user_id) OR @user = ANY(quoted))`,
		args{"user": orNull(scope.User), "threads": threads})
}

// Erased counts what an erasure removed. Others are feedback and console sessions.
type Erased struct{ Messages, Calls, Notes, Schedules, Others int64 }

// EraseThreads removes the scope's messages from locked threads, and the content of these turns.
func (s *Store) EraseThreads(ctx context.Context, scope Scope, threads, turns []int64) (Erased, error) {
	var messages, calls []int64
	err := s.Do(ctx,
		// The bot's own messages, read back from the platform, may be answers to the person.
		into(&messages, statement("erase messages", `
			DELETE FROM messages WHERE thread_id = ANY(@threads) AND (user_id = coalesce(@user, user_id) OR voice = 'self') RETURNING thread_id`,
			args{"user": orNull(scope.User), "threads": threads})),
		into(&calls, statement("erase turns", `
			WITH erased AS (
				UPDATE turns SET retracted = true, user_name = '', channel_name = '', link = '', checkpoint = NULL
				WHERE id = ANY(@turns) RETURNING thread_id, seq
			),
			answers  AS (UPDATE messages SET answer = NULL, rounds = NULL WHERE (thread_id, seq) IN (TABLE erased)),
			ratings  AS (DELETE FROM feedback WHERE turn_id = ANY(@turns)),
			errors   AS (UPDATE model_calls SET error = 'erased' WHERE turn_id = ANY(@turns) AND error <> ''),
			salts    AS (DELETE FROM call_salts WHERE id IN (SELECT id FROM tool_calls WHERE turn_id = ANY(@turns)))
			UPDATE tool_calls SET arguments = '', result = '', user_name = '', channel_name = '', decided_by_name = ''
			WHERE turn_id = ANY(@turns) RETURNING id`, args{"turns": turns})))
	return Erased{Messages: int64(len(messages)), Calls: int64(len(calls))}, err
}

// EraseOutsideThreads removes the scope's notes, schedules, feedback and console sessions.
func (s *Store) EraseOutsideThreads(ctx context.Context, scope Scope) (Erased, error) {
	return one[Erased](ctx, s, "erase notes and schedules", `
		WITH n  AS (DELETE FROM notes WHERE ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false RETURNING 1),
		s       AS (DELETE FROM schedules WHERE ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false RETURNING 1),
		ratings AS (DELETE FROM feedback f USING turns t WHERE f.user_id = @user AND t.id = f.turn_id AND platform = coalesce(@platform, platform) RETURNING 1),
		passes  AS (DELETE FROM console_passes WHERE user_id = @user AND platform = coalesce(@platform, platform) RETURNING 1),
		totals  AS (UPDATE activity SET name = '' WHERE dimension = 'channel' AND key = @channel AND platform = coalesce(@platform, platform))
		SELECT 0, 0, (SELECT count(*) FROM n), (SELECT count(*) FROM s), (SELECT count(*) FROM ratings) + (SELECT count(*) FROM passes)`, scope.args(args{}))
}

// ThreadsToExpire returns the threads after an ID from which ExpireMessages would remove something, in order.
func (s *Store) ThreadsToExpire(ctx context.Context, cutoff time.Time, after int64, limit int) ([]int64, error) {
	return all[int64](ctx, s, "find threads to expire", `
		SELECT DISTINCT thread_id FROM messages m WHERE thread_id > @after AND created_at < @cutoff
		   AND NOT EXISTS (SELECT FROM turns t WHERE t.thread_id = m.thread_id AND t.seq = m.seq AND state <> 'done') ORDER BY 1 LIMIT @limit`,
		args{"cutoff": cutoff, "after": after, "limit": limit})
}

// ExpireMessages removes the threads' messages older than cutoff, but for questions
// that still await an answer, and the model errors that may quote them.
func (s *Store) ExpireMessages(ctx context.Context, cutoff time.Time, threads []int64) (int, error) {
	var gone []int64
	err := s.Do(ctx, LockThreads(threads...), into(&gone, statement("expire messages", `
		WITH errors AS (
			UPDATE model_calls SET error = 'erased' WHERE error <> ''
			   AND turn_id IN (SELECT id FROM turns WHERE thread_id = ANY(@threads) AND state = 'done' AND created_at < @cutoff)
		)
		DELETE FROM messages m WHERE thread_id = ANY(@threads) AND created_at < @cutoff
		   AND NOT EXISTS (SELECT FROM turns t WHERE t.thread_id = m.thread_id AND t.seq = m.seq AND state <> 'done')
		RETURNING thread_id`, args{"cutoff": cutoff, "threads": threads})))
	return len(gone), err
}
