package store

import (
	"context"

	"github.com/errandbot/errand/chat"
)

// Question is a message that is owed an answer, as it is committed.
type Question struct {
	chat.Question
	Entry Entry
	// Before are the message that it points at, or a trigger's events. They join the thread just before it, unless they are there already.
	Before []Entry
	// Home is the thread whose order and memory the turn shares.
	Home chat.ThreadID
	// Joins says that the question brings the bot into its thread, and is remembered there.
	Joins bool
	// Queue names the processes that can deliver the answer, and Node the only one, if there is just one.
	Queue, Node string
	Schedule    int64
	// Skip says why a volunteered question is only recorded, if it is.
	Skip string
}

// Ask locks a thread and adds a question with its turn. Turns run in the order
// in which they commit, and a repeat adds nothing. One whose deletion came first is stopped.
func Ask(q Question) []Statement {
	statements := []Statement{addQuestion(q)}
	for i, entry := range q.Before {
		statements = append(statements, addBefore(q, entry, len(q.Before)-i))
	}
	if q.Kind == chat.Volunteered {
		statements = append(statements, addHelpQuestion(q))
	}
	return statements
}

func addQuestion(q Question) Statement {
	envelope := q.Message
	envelope.Text = "" // kept in one place only, where edits reach it
	var otherRoots []chat.MessageID
	for _, m := range []*chat.Message{&q.Message, q.About} {
		if m != nil && m.Thread.Root != "" && m.Thread != q.Home {
			otherRoots = append(otherRoots, m.Thread.Root)
		}
	}
	return statement("add a question", `
		WITH deletion AS (
			SELECT FROM retractions WHERE deleted AND (message_id, platform, channel) = (@message, @platform, @channel)
		), thread AS (
			INSERT INTO threads AS t (platform, workspace, channel, root, for_commands, last_seq, first_seq, sole_user, began_at)
			VALUES (@platform, @workspace, @channel, @root, @for_commands, @seqs, CASE WHEN @joins THEN @seqs::integer END, CASE WHEN @joins THEN @user END, @time)
			ON CONFLICT ON CONSTRAINT threads_identity DO UPDATE SET
				last_seq  = t.last_seq + excluded.last_seq, active_at = now(),
				first_seq = coalesce(t.first_seq, t.last_seq + excluded.first_seq),
				began_at  = CASE WHEN t.first_seq IS NULL THEN excluded.began_at ELSE t.began_at END,
				sole_user = CASE WHEN t.first_seq IS NULL THEN excluded.sole_user WHEN @private OR t.sole_user = @user THEN t.sole_user END
			RETURNING id, last_seq
		), turn AS (
			INSERT INTO turns (thread_id, seq, message_id, kind, schedule_id, platform, channel, channel_name,
			                   user_id, user_name, direct, link, queue, node, envelope, other_roots, stop_asked)
			SELECT id, last_seq, @message, @kind, @schedule, @platform, @channel, @channel_name,
			       @user, @user_name, @direct, @link, @queue, @node, @envelope, @other_roots, EXISTS (TABLE deletion) FROM thread
			ON CONFLICT ON CONSTRAINT turns_identity DO NOTHING
			RETURNING thread_id, seq, stop_asked
		)
		INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files, remembered, about)
		SELECT thread_id, seq, @message, @user, @user_name, @voice, @text, @stamp, @files, @joins, @about FROM turn WHERE NOT stop_asked
		-- It may have been read from history before its own event arrived.
		ON CONFLICT ON CONSTRAINT messages_identity DO UPDATE SET seq = excluded.seq`,
		inThread(q.Home, withEntry(q.Entry, args{
			"for_commands": q.Home != q.Thread, "joins": q.Joins, "private": q.Private, "time": q.Time,
			"kind": q.Kind, "schedule": orNull(q.Schedule), "channel_name": q.Channel.Name, "direct": q.Channel.Confidential(),
			"link": q.Link, "queue": q.Queue, "node": orNull(q.Node), "envelope": envelope, "seqs": 1 + len(q.Before), "about": orNull(q.Entry.About),
			"other_roots": otherRoots,
		})))
}

// addBefore puts an entry in one of the places that addQuestion has left.
func addBefore(q Question, entry Entry, back int) Statement {
	return statement("add a message before a question", `
		INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files)
		SELECT t.id, u.seq - @back, @message, @user, @user_name, @voice, @text, @stamp, @files FROM threads t JOIN turns u ON u.thread_id = t.id
		WHERE (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root) AND u.message_id = @question AND u.created_at = now()
		  AND NOT EXISTS (SELECT FROM turns WHERE thread_id = t.id AND @message = ANY(sent))
		  AND NOT EXISTS (SELECT FROM retractions WHERE deleted AND (message_id, platform, channel) = (@message, @platform, @channel))
		-- After a reset it has to be brought back.
		ON CONFLICT ON CONSTRAINT messages_identity DO UPDATE SET seq = excluded.seq, rounds = NULL
		WHERE messages.seq <= (SELECT reset_seq FROM threads WHERE id = excluded.thread_id)`,
		inThread(q.Home, withEntry(entry, args{"question": q.ID, "back": back})))
}

func withEntry(e Entry, a args) args {
	a["message"], a["user"], a["user_name"], a["voice"] = e.ID, e.User, e.Speaker, e.Voice
	a["text"], a["stamp"], a["files"] = e.Text, e.Stamp, e.Files
	return a
}

// Overhear adds a message to a thread that the bot is in, and does nothing elsewhere. If the message
// may follow up, and its author is the thread's only person, it is a question instead, and is not stored.
func (s *Store) Overhear(ctx context.Context, m chat.Message, entry Entry, mayFollowUp bool) (followsUp bool, err error) {
	return one[bool](ctx, s, "add an overheard message", `
		WITH thread AS (
			UPDATE threads t SET last_seq = last_seq + 1, sole_user = CASE WHEN @bot OR sole_user = @user THEN sole_user END
			WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)
			  AND first_seq IS NOT NULL AND began_at <= @time
			  AND NOT EXISTS (SELECT FROM messages m WHERE m.message_id = @message AND m.thread_id = t.id)
			  AND NOT EXISTS (SELECT FROM retractions WHERE deleted AND (message_id, platform, channel) = (@message, @platform, @channel))
			RETURNING id, last_seq, @may_follow_up AND sole_user IS NOT NULL AS alone
		), message AS (
			INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files)
			SELECT id, last_seq, @message, @user, @user_name, @voice, @text, @stamp, @files FROM thread WHERE NOT alone
			ON CONFLICT DO NOTHING
		)
		SELECT EXISTS (SELECT FROM thread WHERE alone)`,
		inThread(m.Thread, withEntry(entry, args{"bot": m.Author.Bot, "time": m.Time, "may_follow_up": mayFollowUp})))
}

// Standing is where a message stands that may be new.
type Standing struct {
	// Asked says that it has a turn, Joined that the bot is in its thread, and Alone that just one person is there with it.
	Asked, Joined, Alone bool
}

// StandingOf reads a message's standing.
func (s *Store) StandingOf(ctx context.Context, thread chat.ThreadID, id chat.MessageID) (Standing, error) {
	return one[Standing](ctx, s, "read a message's standing", `
		SELECT EXISTS (SELECT FROM turns WHERE (thread_id, message_id) = (t.id, @message)), first_seq IS NOT NULL, sole_user IS NOT NULL
		FROM (SELECT) always LEFT JOIN threads t ON (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)`,
		inThread(thread, args{"message": id}))
}

// CloseQuestion ends a question's turn without running it, and keeps its message out of prompts.
func CloseQuestion(thread int64, id chat.MessageID) Statement {
	return statement("close a question", `
		WITH message AS (UPDATE messages SET remembered = false WHERE thread_id = @thread AND message_id = @message)
		UPDATE turns SET state = 'done', outcome = 'answered', envelope = NULL, finished_at = now()
		WHERE thread_id = @thread AND message_id = @message AND state <> 'done'`, args{"thread": thread, "message": id})
}

// TurnRef is enough of a turn to decide who may act on it.
type TurnRef struct {
	Thread, ID int64
	Asker      chat.UserID
	Done       bool
}

// TurnIn returns a turn if it belongs to the room, and otherwise ErrNotFound.
func (s *Store) TurnIn(ctx context.Context, room chat.Room, turn int64) (TurnRef, error) {
	return one[TurnRef](ctx, s, "find a turn in a room", `
		SELECT t.id, u.id, u.user_id, u.state = 'done' FROM turns u JOIN threads t ON t.id = u.thread_id
		WHERE u.id = @turn AND (t.platform, t.workspace, t.channel) = (@platform, @workspace, @channel)`, inRoom(room, args{"turn": turn}))
}

// Unfinished returns the turns of a thread that are not done, oldest first.
func (s *Store) Unfinished(ctx context.Context, thread chat.ThreadID) ([]TurnRef, error) {
	return all[TurnRef](ctx, s, "list unfinished turns", `
		SELECT t.id, u.id, u.user_id, false FROM threads t JOIN turns u ON u.thread_id = t.id
		WHERE (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root) AND u.state <> 'done'
		ORDER BY u.seq`, inThread(thread, args{}))
}

// Stop asks turns to stop, and makes one that is parked ready so that it can end. Lock their threads first.
func Stop(turns ...int64) Statement {
	return statement("stop turns", `UPDATE turns SET stop_asked = true, state = 'queued' WHERE id = ANY(@turns) AND state <> 'done'`, args{"turns": turns})
}

// StopsAsked returns which of these turns have been asked to stop.
func (s *Store) StopsAsked(ctx context.Context, turns []int64) ([]int64, error) {
	return all[int64](ctx, s, "find stopped turns", `SELECT id FROM turns WHERE id = ANY(@turns) AND stop_asked`, args{"turns": turns})
}

// Rate stores a thumb up or down. A person's latest one counts.
func Rate(turn int64, by chat.Person, good bool) Statement {
	return statement("rate an answer", `
		INSERT INTO feedback (turn_id, user_id, user_name, good) VALUES (@turn, @user, @name, @good)
		ON CONFLICT (turn_id, user_id) DO UPDATE SET good = excluded.good, created_at = now()`,
		args{"turn": turn, "user": by.ID, "name": by.Name, "good": good})
}
