package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// MarkUnchecked lists the threads of a room, or of its whole workspace if it names no channel, with the latest active due first.
func MarkUnchecked(room chat.Room, queue string) Statement {
	return statement("mark threads as unchecked", `
		INSERT INTO unchecked_threads (thread_id, queue, due_at)
		SELECT id, @queue, 'epoch'::timestamptz + (now() - active_at) FROM threads t
		WHERE (platform, workspace) = (@platform, @workspace) AND @channel IN ('', channel) AND EXISTS (SELECT FROM messages WHERE thread_id = t.id)
		ORDER BY id
		ON CONFLICT (thread_id) DO UPDATE SET missed_at = now(), due_at = excluded.due_at`, inRoom(room, args{"queue": queue}))
}

// Unchecked is a thread that is to be compared with its platform.
type Unchecked struct {
	Key int64
	chat.ThreadID
	Private bool
	Missed  time.Time
}

// NextUnchecked takes a queue's thread that is due first, for a time. It returns ErrNotFound if none is.
func (s *Store) NextUnchecked(ctx context.Context, queue string, lease time.Duration) (Unchecked, error) {
	return one[Unchecked](ctx, s, "take an unchecked thread", `
		UPDATE unchecked_threads SET due_at = now() + @lease::interval FROM threads t
		WHERE t.id = thread_id AND thread_id = (
			SELECT thread_id FROM unchecked_threads WHERE queue = @queue AND due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
		RETURNING id, platform, workspace, channel, root, for_commands, missed_at`, args{"queue": queue, "lease": lease})
}

// FindUnchecked returns ErrNotFound unless the thread is unchecked.
func (s *Store) FindUnchecked(ctx context.Context, thread chat.ThreadID) (Unchecked, error) {
	return one[Unchecked](ctx, s, "find an unchecked thread", `
		SELECT id, platform, workspace, channel, root, for_commands, missed_at FROM threads JOIN unchecked_threads ON thread_id = id
		WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)`, inThread(thread, args{}))
}

// AnyUnchecked reports whether a queue has threads to check, due or not.
func (s *Store) AnyUnchecked(ctx context.Context, queue string) (bool, error) {
	return one[bool](ctx, s, "look for unchecked threads", `SELECT EXISTS (SELECT FROM unchecked_threads WHERE queue = @queue)`, args{"queue": queue})
}

// Posted is a message on the platform that a thread's memory depends on.
type Posted struct {
	ID chat.MessageID
	// Text is nil for one that is only quoted, or is an answer. Stored is when memory took it.
	Text   *string
	Stored time.Time
}

// Footprint is what a thread's memory has on its platform.
type Footprint struct {
	Posted []Posted
	// Roots are the threads in which those may be, besides the top of the room.
	Roots []chat.MessageID
	// Member says that the bot has been in the room, and not only asked there in private.
	Member bool
}

// FootprintOf lists a thread's messages, its answers and what their results quote. Private questions and their answers are on no platform.
func (s *Store) FootprintOf(ctx context.Context, thread Unchecked) (f Footprint, err error) {
	var member []bool
	a := args{"thread": thread.Key}
	err = s.Do(ctx,
		into(&f.Posted, statement("list a thread's posted messages", `
			SELECT DISTINCT ON (posted) posted, CASE WHEN posted = m.message_id THEN m.text END, m.created_at
			FROM messages m LEFT JOIN turns u USING (thread_id, seq), LATERAL (
				SELECT m.message_id WHERE NOT @private OR u.id IS NULL
				UNION ALL SELECT unnest(u.sent) WHERE NOT @private AND m.answer IS NOT NULL
				UNION ALL SELECT unnest(u.quoted_messages) WHERE m.answer IS NOT NULL
			) p (posted)
			WHERE thread_id = @thread AND m.created_at < @missed ORDER BY 1, 2, 3`, args{"thread": thread.Key, "private": thread.Private, "missed": thread.Missed})),
		into(&f.Roots, statement("list the threads that a thread draws on", `
			SELECT root FROM threads WHERE id = @thread AND root <> '' AND NOT for_commands
			UNION SELECT unnest(other_roots) FROM turns WHERE thread_id = @thread`, a)),
		into(&member, statement("look for a room's public threads", `
			SELECT true FROM threads t JOIN threads o USING (platform, workspace, channel) WHERE t.id = @thread AND NOT o.for_commands LIMIT 1`, a)))
	f.Member = len(member) > 0
	return f, err
}

// Checked takes a thread off the list, unless it has been marked again since.
func Checked(thread Unchecked) Statement {
	return statement("mark a thread as checked", `DELETE FROM unchecked_threads WHERE thread_id = @thread AND missed_at = @missed`,
		args{"thread": thread.Key, "missed": thread.Missed})
}
