package store

import (
	"context"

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
func (s *Store) Retract(ctx context.Context, scope Scope, message chat.MessageID) error {
	err := s.Do(ctx, statement("add a retraction", `
		WITH swept AS (
			DELETE FROM retractions WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM retractions WHERE created_at < now() - interval '1 day' LIMIT 100 FOR UPDATE SKIP LOCKED))
		)
		INSERT INTO retractions (platform, channel, user_id, message_id) VALUES (@platform, @channel, @user, @message)`,
		scope.args(args{"message": orNull(message)})))
	if err != nil {
		return err
	}
	// A commit that began too early to see the retraction holds its thread's lock.
	return s.Do(ctx, statement("wait for commits in flight", `
		SELECT FROM threads WHERE id IN (SELECT thread_id FROM turns WHERE state <> 'done' AND channel = coalesce(@channel, channel))
		ORDER BY id FOR SHARE`, args{"channel": orNull(scope.Channel)}))
}

// Use is how a thread's memory holds a message.
type Use string

// A message can be an entry, be quoted by an entry's tool results, or be part of an entry's answer.
const (
	AsEntry  Use = "entry"
	AsQuote  Use = "quote"
	AsAnswer Use = "answer"
)

// Place is an entry that holds a message. One at the top of a channel can be in several threads, as their context.
type Place struct {
	Thread int64
	Seq    int
	Use    Use
}

// PlacesOf finds a message in the memory of its room. The thread's root may be
// unknown, and is then empty or the message itself.
func (s *Store) PlacesOf(ctx context.Context, thread chat.ThreadID, id chat.MessageID) ([]Place, error) {
	return all[Place](ctx, s, "find a message in memory", `
		WITH room AS NOT MATERIALIZED (SELECT id, root FROM threads WHERE (platform, workspace, channel) = (@platform, @workspace, @channel))
		SELECT thread_id, seq, 'entry' FROM messages JOIN room ON room.id = thread_id WHERE message_id = @message
		UNION ALL
		SELECT thread_id, seq, 'quote' FROM turns JOIN room ON room.id = thread_id WHERE quoted_messages @> ARRAY[@message]
		UNION ALL
		SELECT thread_id, seq, 'answer' FROM turns JOIN room ON room.id = thread_id
		WHERE (root = @root OR @root IN ('', @message)) AND state = 'done' AND @message = ANY(sent)`, inThread(thread, args{"message": id}))
}

// EditEntry replaces an entry's text. If its attachments have changed, they are read again.
func EditEntry(at Place, entry Entry) Statement {
	return statement("edit a message", `
		WITH changed AS (
			DELETE FROM attachments a USING messages m
			WHERE (a.thread_id, a.seq) = (@thread, @seq) AND (m.thread_id, m.seq) = (@thread, @seq)
			  AND jsonb_path_query_array(m.files::jsonb, '$.attachments[*].name')
			      IS DISTINCT FROM jsonb_path_query_array(@files::json::jsonb, '$.attachments[*].name')
		)
		UPDATE messages SET text = @text, files = CASE WHEN files IS NOT NULL THEN @files::json END WHERE (thread_id, seq) = (@thread, @seq)`,
		args{"thread": at.Thread, "seq": at.Seq, "text": entry.Text, "files": entry.Files})
}

// DeleteEntry removes an entry with its answer, and stops its turn.
func DeleteEntry(at Place) Statement {
	return statement("delete a message", `
		WITH message AS (DELETE FROM messages WHERE (thread_id, seq) = (@thread, @seq))
		UPDATE turns SET stop_asked = true, state = 'queued' WHERE (thread_id, seq) = (@thread, @seq) AND state <> 'done'`,
		args{"thread": at.Thread, "seq": at.Seq})
}

// ForgetAnswer removes how an entry was answered, or keeps that from being stored if its turn is unfinished.
func ForgetAnswer(at Place) Statement {
	return statement("forget an answer", `
		WITH turn AS (UPDATE turns SET retracted = true WHERE (thread_id, seq) = (@thread, @seq) AND state <> 'done')
		UPDATE messages SET answer = NULL, rounds = NULL WHERE (thread_id, seq) = (@thread, @seq)`, args{"thread": at.Thread, "seq": at.Seq})
}

// ThreadKey returns the row ID of a thread, or ErrNotFound.
func (s *Store) ThreadKey(ctx context.Context, thread chat.ThreadID) (int64, error) {
	return one[int64](ctx, s, "find a thread", `
		SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)`, inThread(thread, args{}))
}

// DeleteEntries empties a thread's memory, and stops its turns.
func DeleteEntries(thread int64) Statement {
	return statement("delete a thread's messages", `
		WITH messages AS (DELETE FROM messages WHERE thread_id = @thread)
		UPDATE turns SET stop_asked = true, retracted = true, state = 'queued' WHERE thread_id = @thread AND state <> 'done'`, args{"thread": thread})
}
