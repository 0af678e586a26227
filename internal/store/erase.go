package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Scope selects what was said. An empty field matches anything.
type Scope struct{ Platform, Channel, User string }

func (s Scope) args(a args) args {
	a["platform"], a["channel"], a["user"] = orNull(s.Platform), orNull(s.Channel), orNull(s.User)
	return a
}

// Retract keeps running turns from storing words in a scope, or of one message,
// that they have already read. Once it returns, whatever they did store is visible.
func (s *Store) Retract(ctx context.Context, scope Scope, message chat.MessageID, deleted bool) error {
	err := s.Do(ctx, statement("add a retraction", `
		WITH swept AS (
			DELETE FROM retractions WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM retractions WHERE created_at < now() - interval '1 day' LIMIT 100 FOR UPDATE SKIP LOCKED))
		)
		INSERT INTO retractions (platform, channel, user_id, message_id, deleted) VALUES (@platform, @channel, @user, @message, @deleted)`,
		scope.args(args{"message": orNull(message), "deleted": deleted})))
	if err != nil {
		return err
	}
	// A commit that began too early to see the retraction holds its thread's lock.
	return s.Do(ctx, statement("wait for commits in flight", `
		SELECT FROM threads WHERE id IN (SELECT thread_id FROM turns WHERE state <> 'done' AND channel = coalesce(@channel, channel))
		ORDER BY id FOR SHARE`, args{"channel": orNull(scope.Channel)}))
}

// Place is an entry that holds a message. One at the top of a channel can be in several threads, as their context.
type Place struct {
	Thread int64
	Seq    int
	// InAnswer says that the entry is not the message: its answer is, or a tool's result there quotes it.
	InAnswer bool
}

// PlacesOf finds a message in the memory of its room. The thread's root may be
// unknown, and is then empty or the message itself.
func (s *Store) PlacesOf(ctx context.Context, thread chat.ThreadID, id chat.MessageID) ([]Place, error) {
	return all[Place](ctx, s, "find a message in memory", `
		WITH room AS NOT MATERIALIZED (SELECT id, root FROM threads WHERE (platform, workspace, channel) = (@platform, @workspace, @channel))
		SELECT thread_id, seq, false FROM messages JOIN room ON room.id = thread_id WHERE message_id = @message
		UNION ALL
		SELECT thread_id, seq, true FROM turns JOIN room ON room.id = thread_id WHERE quoted_messages @> ARRAY[@message]
		UNION ALL
		SELECT thread_id, seq, true FROM turns JOIN room ON room.id = thread_id
		WHERE (root = @root OR @root IN ('', @message)) AND state = 'done' AND @message = ANY(sent)`, inThread(thread, args{"message": id}))
}

// EditEntry replaces an entry's text, and removes the calls that were made from the old one. If its attachments have changed, they are read again.
func EditEntry(at Place, entry Entry) Statement {
	return statement("edit a message", `
		WITH changed AS (
			DELETE FROM attachments a USING messages m
			WHERE (a.thread_id, a.seq) = (@thread, @seq) AND (m.thread_id, m.seq) = (@thread, @seq)
			  AND jsonb_path_query_array(m.files::jsonb, '$.attachments[*].name')
			      IS DISTINCT FROM jsonb_path_query_array(@files::json::jsonb, '$.attachments[*].name')
		), answering AS (
			-- The words that made the bot act stay for admins, as its calls do. A turn that is still queued behind another has read nothing.
			SELECT now() AS edited_at, CASE WHEN EXISTS (SELECT FROM tool_calls WHERE turn_id = u.id AND (effect IN ('write', 'local') OR decided_by <> '' OR status = 'waiting'))
			                                THEN m.text END AS asked
			FROM messages m JOIN turns u USING (thread_id, message_id) WHERE (thread_id, m.seq) = (@thread, @seq) AND m.text <> @text
			 AND NOT EXISTS (SELECT FROM turns e WHERE e.thread_id = @thread AND e.state <> 'done' AND e.seq < u.seq)
		), unanswered AS (
			-- Setting its rounds would drop the results and files of a turn that is still running.
			UPDATE messages SET text = @text, about = @about, files = CASE WHEN files IS NOT NULL THEN @files::json END,
				edited_at = coalesce((SELECT edited_at FROM answering), edited_at), asked = coalesce(asked, (SELECT asked FROM answering))
			WHERE (thread_id, seq) = (@thread, @seq) AND rounds IS NULL
		)
		UPDATE messages SET text = @text, about = @about, files = CASE WHEN files IS NOT NULL THEN @files::json END, rounds = CASE WHEN text = @text THEN rounds END,
			edited_at = coalesce((SELECT edited_at FROM answering), edited_at), asked = coalesce(asked, (SELECT asked FROM answering))
		WHERE (thread_id, seq) = (@thread, @seq) AND rounds IS NOT NULL`,
		args{"thread": at.Thread, "seq": at.Seq, "text": entry.Text, "about": orNull(entry.About), "files": entry.Files})
}

// DeleteEntry removes an entry with its answer, and stops its turn.
func DeleteEntry(at Place) Statement {
	return statement("delete a message", `
		WITH message AS (DELETE FROM messages WHERE (thread_id, seq) = (@thread, @seq))
		UPDATE turns SET stop_asked = true, state = 'queued' WHERE (thread_id, seq) = (@thread, @seq) AND state <> 'done'`,
		args{"thread": at.Thread, "seq": at.Seq})
}

// ForgetAnswer removes an entry's rounds and, if whole, its answer. If its turn is unfinished, it keeps them from being stored.
func ForgetAnswer(at Place, whole bool) Statement {
	return statement("forget an answer", `
		WITH turn AS (UPDATE turns SET outdated = true, retracted = retracted OR @whole WHERE (thread_id, seq) = (@thread, @seq) AND state <> 'done')
		UPDATE messages SET answer = CASE WHEN NOT @whole THEN answer END, rounds = NULL WHERE (thread_id, seq) = (@thread, @seq)`,
		args{"thread": at.Thread, "seq": at.Seq, "whole": whole})
}

// ThreadKey returns the row ID of a thread, or ErrNotFound.
func (s *Store) ThreadKey(ctx context.Context, thread chat.ThreadID) (int64, error) {
	return one[int64](ctx, s, "find a thread", `
		SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)`, inThread(thread, args{}))
}

// DeleteEntries empties a thread's memory, and stops its turns. Should the bot be asked there again, it reads the thread anew.
func DeleteEntries(thread int64) Statement {
	return statement("delete a thread's messages", `
		WITH messages AS (DELETE FROM messages WHERE thread_id = @thread),
		     thread AS (UPDATE threads SET first_seq = NULL, sole_user = NULL WHERE id = @thread)
		UPDATE turns SET stop_asked = true, retracted = true, state = 'queued' WHERE thread_id = @thread AND state <> 'done'`, args{"thread": thread})
}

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

// Erased counts what an erasure removed. Others are preferences, feedback, console sessions and sign-in links.
type Erased struct{ Messages, Calls, Notes, Schedules, Grants, Others int64 }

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

// EraseOutsideThreads removes the scope's notes, schedules, preferences, feedback, console sessions and connected accounts.
func (s *Store) EraseOutsideThreads(ctx context.Context, scope Scope) (Erased, error) {
	return one[Erased](ctx, s, "erase notes and schedules", `
		WITH n  AS (DELETE FROM notes WHERE ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false RETURNING 1),
		s       AS (DELETE FROM schedules WHERE ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false RETURNING 1),
		ratings AS (DELETE FROM feedback f USING turns t WHERE f.user_id = @user AND t.id = f.turn_id AND platform = coalesce(@platform, platform) RETURNING 1),
		passes  AS (DELETE FROM console_passes WHERE user_id = @user AND platform = coalesce(@platform, platform) RETURNING 1),
		links   AS (DELETE FROM sign_ins WHERE user_id = @user AND platform = coalesce(@platform, platform) RETURNING 1),
		g       AS (DELETE FROM grants WHERE user_id = @user AND platform = coalesce(@platform, platform) RETURNING 1),
		wishes  AS (DELETE FROM preferences WHERE user_id = @user AND platform = coalesce(@platform, platform) RETURNING 1),
		totals  AS (UPDATE activity SET name = '' WHERE dimension = 'channel' AND key = @channel AND platform = coalesce(@platform, platform))
		SELECT 0, 0, (SELECT count(*) FROM n), (SELECT count(*) FROM s), (SELECT count(*) FROM g),
		       (SELECT count(*) FROM ratings) + (SELECT count(*) FROM passes) + (SELECT count(*) FROM links) + (SELECT count(*) FROM wishes)`, scope.args(args{}))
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
