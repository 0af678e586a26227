package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// Voice says how far a message is trusted; the schema explains each value.
type Voice string

// The voices of a message.
const (
	Member  Voice = "member"
	Self    Voice = "self"
	Outside Voice = "outside"
)

// VoiceOf classifies an author.
func VoiceOf(author chat.Person) Voice {
	switch {
	case author.Self:
		return Self
	case author.Bot || author.Stranger:
		return Outside
	}
	return Member
}

// Heard is a message on its way into memory.
type Heard struct {
	chat.Message
	// Stamp is its time as the model will see it.
	Stamp string
}

// envelope is a message less its text, which is kept in one place only.
func envelope(message chat.Message) []byte {
	message.Text = ""
	return encode(message)
}

// filesOf is the envelope of a message that has attachments, and otherwise NULL.
func filesOf(message chat.Message) []byte {
	if len(message.Attachments) == 0 {
		return nil
	}
	message.Slash = ""
	return envelope(message)
}

// encode is for our own types, which always encode.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// threadIs matches the thread t by the first four arguments, as from threadArgs.
const threadIs = `t.platform = $1 AND t.workspace = $2 AND t.channel = $3 AND t.root = $4`

func threadArgs(thread chat.ThreadID, more ...any) []any {
	return append([]any{string(thread.Platform), thread.Workspace, thread.Channel, string(thread.Root)}, more...)
}

// Question is a message that is owed an answer.
type Question struct {
	Heard
	// Lane is the thread whose order and memory the turn shares. It is the
	// message's own, except for a private command.
	Lane chat.ThreadID
	// Queue names the processes that can deliver the answer.
	Queue string
}

// Begin commits a question, gives its turn to a node and loads it, in one round
// trip. That is only possible for a new message in a thread with nothing else to
// do; for any other, Begin does nothing and returns nil, and the caller must Ask.
func (s *Store) Begin(ctx context.Context, question Question, node string, load Loading) (*Turn, error) {
	turn := &Turn{Question: question.Message}
	turn.Question.Text = ""
	insert := insertQuestion(question, node)
	var batch pgx.Batch
	batch.Queue(insert.sql+`
		SELECT t.id, u.id, t.job_id, u.seq, u.created_at, `+surroundings(`$19`)+` FROM thread t, turn u`, append(insert.args, load.RateLimit)...,
	).QueryRow(func(row pgx.Row) error {
		err := row.Scan(&turn.Thread, &turn.Turn, &turn.Job, &turn.Seq, &turn.CreatedAt, &turn.RecentTurns, &turn.Notes)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil
		}
		return err
	})
	// A message that is its thread's root has nothing before it.
	isRoot := question.Lane.Root == question.ID
	if !isRoot {
		queueMemory(&batch, &turn.Memory, threadIs+` AND u.message_id = $5`, `$6`, threadArgs(question.Lane, string(question.ID), load.MaxEntries)...)
	}
	if err := s.db(ctx).SendBatch(ctx, &batch).Close(); err != nil || turn.Job == 0 {
		return nil, err
	}
	if isRoot {
		turn.Memory.Entries = []Entry{entryOf(turn.Seq, question.Heard)}
	}
	return turn, nil
}

// Ask commits a question and its turn, and dispatches the turn if the thread is
// idle. Turns run in the order in which they commit, and a repeat does nothing.
// It returns the approval that a new question must wait behind, if any. An
// approval that its own author asked for is withdrawn instead.
func (s *Store) Ask(ctx context.Context, question Question) (behind *Approval, err error) {
	err = s.InTx(ctx, func(ctx context.Context) error {
		var idle, fresh bool
		var next head
		var batch pgx.Batch
		insert := insertQuestion(question, "")
		batch.Queue(insert.sql+`SELECT job_id IS NULL, EXISTS (TABLE turn) FROM thread`, insert.args...).
			QueryRow(func(row pgx.Row) error { return row.Scan(&idle, &fresh) })
		batch.Queue(headQuery+`WHERE `+threadIs+headOrder, threadArgs(question.Lane)...).
			QueryRow(func(row pgx.Row) error { return scanHead(row, &next) })
		if err := s.db(ctx).SendBatch(ctx, &batch).Close(); err != nil || !fresh {
			return err
		}
		if idle && next.queued {
			return s.dispatch(ctx, next)
		}
		wait, err := s.approval(ctx, `a.turn_id = $1`, next.Turn)
		switch {
		case errors.Is(err, ErrNotFound):
			return nil
		case err != nil:
			return err
		case wait.Question.Author.ID != question.Author.ID || IsScheduled(question.ID):
			behind = &wait
			return nil
		}
		if err := s.Decide(ctx, wait, Decision{Status: CallDenied, By: question.Author, Reason: "The asker wrote again instead of approving."}); err != nil {
			return err
		}
		return s.Stop(ctx, wait.TurnJob)
	})
	return behind, err
}

// insertQuestion locks the thread, and needs a SELECT from thread and turn; turn
// is empty for a repeat. Given a node, it acts as Begin says.
func insertQuestion(q Question, node string) Write {
	private := q.Slash != ""
	return write(`
		WITH thread AS (
			INSERT INTO threads AS t (platform, workspace, channel, root, last_seq, sole_user, began_at, node, job_id)
			VALUES ($1, $2, $3, $4, 1, CASE WHEN NOT $8 THEN $6 END, $9, $18, CASE WHEN $18 <> '' THEN -1 END)
			ON CONFLICT ON CONSTRAINT threads_identity DO UPDATE
			SET last_seq = t.last_seq + 1, active_at = now(), sole_user = CASE WHEN $8 OR t.sole_user = $6 THEN t.sole_user END,
			    node = CASE WHEN $18 = '' THEN t.node ELSE $18 END, job_id = CASE WHEN $18 = '' THEN t.job_id ELSE -(t.last_seq + 1) END
			WHERE $18 = '' OR t.job_id IS NULL
			    -- The subqueries see the database as it was before the lock, so no message may have come since.
			    AND t.last_seq = (SELECT last_seq FROM threads WHERE id = t.id)
			    AND NOT EXISTS (SELECT FROM turns WHERE thread_id = t.id AND state <> 'done')
			    AND NOT EXISTS (SELECT FROM turns WHERE thread_id = t.id AND message_id = $5)
			RETURNING id, last_seq, job_id, platform, workspace, channel
		), turn AS (
			INSERT INTO turns (thread_id, seq, message_id, platform, channel, channel_name, user_id, user_name, direct, link, queue, envelope)
			SELECT id, last_seq, $5, $1, $3, $10, $6, $7, $11, $12, $13, $14 FROM thread
			ON CONFLICT ON CONSTRAINT turns_identity DO NOTHING
			RETURNING id, thread_id, seq, created_at, platform, user_id
		), message AS (
			INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files, remembered)
			SELECT thread_id, seq, $5, $6, $7, 'member', $15, $16, $17, NOT $8 FROM turn
			-- It was read from history before its own event arrived.
			ON CONFLICT ON CONSTRAINT messages_identity DO UPDATE SET seq = excluded.seq
		) `,
		threadArgs(q.Lane, string(q.ID), string(q.Author.ID), q.Author.Name, private, q.Time,
			q.Channel.Name, q.Channel.Confidential(), q.Link, q.Queue, envelope(q.Message), q.Text, q.Stamp, filesOf(q.Message), node)...)
}

// Overhear takes a message that does not address the bot. Outside the bot's
// threads it is dropped. If it could be a follow-up and its author is the
// thread's only person, nothing is stored and Overhear returns true: it is a
// question. Otherwise it is kept as context.
func (s *Store) Overhear(ctx context.Context, heard Heard, couldFollowUp bool) (isQuestion bool, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		WITH thread AS (
			UPDATE threads t SET last_seq = last_seq + 1, sole_user = CASE WHEN $8 OR sole_user = $6 THEN sole_user END
			WHERE `+threadIs+` AND began_at <= $9
			  AND NOT EXISTS (SELECT FROM messages m WHERE m.message_id = $5 AND m.thread_id = t.id)
			RETURNING id, last_seq, $10 AND sole_user IS NOT NULL AS is_question
		), message AS (
			INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files)
			SELECT id, last_seq, $5, $6, $7, $11, $12, $13, $14 FROM thread WHERE NOT is_question
			ON CONFLICT DO NOTHING
		)
		SELECT EXISTS (SELECT FROM thread WHERE is_question)`,
		threadArgs(heard.Thread, string(heard.ID), string(heard.Author.ID), heard.Author.Name, heard.Author.Bot, heard.Time,
			couldFollowUp, string(VoiceOf(heard.Author)), heard.Text, heard.Stamp, filesOf(heard.Message))...).Scan(&isQuestion)
	return isQuestion, err
}
