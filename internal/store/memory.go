package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Voice says how far a message was trusted when it was stored.
type Voice string

// The voices of a message. Outside is that of a bot, a stranger, or anyone else who may not use Errand.
const (
	Member  Voice = "member"
	Guest   Voice = "guest"
	Self    Voice = "self"
	Outside Voice = "outside"
)

// Entry is one remembered message.
type Entry struct {
	Seq     int            `json:"seq"`
	ID      chat.MessageID `json:"message_id"`
	User    chat.UserID    `json:"user_id"`
	Speaker string         `json:"user_name"`
	Voice   Voice          `json:"voice"`
	Text    string         `json:"text"`
	// Stamp is its time as the model sees it.
	Stamp string `json:"stamp"`
	// Files is the message less its text, if it has attachments.
	Files *chat.Message `json:"files"`
	// Rounds say in JSON how it was answered, if it was.
	Rounds []byte `json:"-"`
	// Forgotten is set if it was answered, but its rounds are gone.
	Forgotten *Forgotten `json:"-"`
	// About is the message that it replies or links to, and PointedAt is what memory has of that.
	About     chat.MessageID `json:"-" db:"-"`
	PointedAt *PointedAt     `json:"-"`
}

// PointedAt is the start of a message or, with no Speaker, of the bot's answer to one.
type PointedAt struct {
	Seq            int
	Speaker, Start string
}

// Forgotten is what is left of how an entry was answered: the tools that ran and, unless that is gone too, the answer.
type Forgotten struct {
	Tools  []string
	Answer string
}

// Summary stands for a thread's messages from First to Last.
type Summary struct {
	First, Last int
	Text        string
	Provenance  chat.Provenance
}

// Memory is what a thread remembers, up to and including one turn.
type Memory struct {
	Summary Summary
	// Entries are the newest that follow the summary, oldest first.
	Entries []Entry
}

type memoryRows struct {
	summary []Summary
	entries []Entry
}

// statements read nothing for a turn that is still queued behind another.
func (m *memoryRows) statements(turn Target, limit int) []Statement {
	return []Statement{
		into(&m.summary, statement("read a summary", `
			SELECT reset_seq + 1, summary_seq, summary, summary_provenance FROM threads
			WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root)`, inThread(turn.ThreadID, args{}))),
		into(&m.entries, statement("read a thread's messages", `
			SELECT m.* FROM threads t JOIN turns u ON u.thread_id = t.id, LATERAL (
				SELECT seq, message_id, user_id, user_name, voice, text, stamp, files, rounds, forgotten, pointed_at FROM entries m
				WHERE m.thread_id = t.id AND m.seq > t.summary_seq AND m.seq <= u.seq AND (m.remembered OR m.seq = u.seq)
				ORDER BY m.seq DESC LIMIT @limit) m
			WHERE (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root) AND u.message_id = @message
			  AND NOT EXISTS (SELECT FROM turns e WHERE e.thread_id = t.id AND e.state <> 'done' AND e.seq < u.seq)
			ORDER BY m.seq`, inThread(turn.ThreadID, args{"message": turn.Message, "limit": limit}))),
	}
}

func (m *memoryRows) result() Memory {
	memory := Memory{Entries: m.entries}
	if len(m.summary) > 0 {
		memory.Summary = m.summary[0]
	}
	return memory
}

// Memory reads a thread's memory as of a turn, with at most limit entries.
func (s *Store) Memory(ctx context.Context, turn Target, limit int) (Memory, error) {
	var rows memoryRows
	err := s.Do(ctx, rows.statements(turn, limit)...)
	return rows.result(), err
}

// SaveEarlier stores messages that were read from the platform at a time, but for those retracted since.
func SaveEarlier(thread, turn int64, read time.Time, entries []Entry) Statement {
	return statement("save earlier messages", `
		INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files)
		SELECT @thread, e.* FROM turns u, json_to_recordset(@entries)
			AS e (seq integer, message_id text, user_id text, user_name text, voice text, text text, stamp text, files json)
		WHERE u.id = @turn AND NOT u.retracted AND NOT EXISTS (
			SELECT FROM retractions r WHERE r.created_at >= @read
			   AND ((r.platform, r.channel, r.user_id, r.message_id) = (u.platform, u.channel, e.user_id, e.message_id)) IS NOT false)
		ON CONFLICT DO NOTHING`, args{"thread": thread, "turn": turn, "read": read, "entries": entries})
}

// MoveEntry gives a message another place in its thread.
func MoveEntry(thread int64, id chat.MessageID, seq int) Statement {
	return statement("move a message", `
		UPDATE messages SET seq = @seq WHERE (thread_id, message_id) = (@thread, @message)
		   AND NOT EXISTS (SELECT FROM messages WHERE (thread_id, seq) = (@thread, @seq))`, args{"thread": thread, "message": id, "seq": seq})
}

// RequireMention ends follow-ups in a thread, which may have more than one person in it.
func RequireMention(thread int64) Statement {
	return statement("require mentions", `UPDATE threads SET sole_user = NULL WHERE id = @thread`, args{"thread": thread})
}

// Reset takes everything up to seq out of a thread's memory.
func Reset(thread chat.ThreadID, seq int) Statement {
	return statement("reset a thread", `
		WITH thread AS (
			UPDATE threads SET reset_seq = least(@seq, last_seq), summary_seq = least(@seq, last_seq), summary = '', summary_provenance = '{}', revision = revision + 1
			WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root) RETURNING id
		)
		DELETE FROM summary_parts WHERE thread_id = (TABLE thread)`, inThread(thread, args{"seq": seq}))
}

// SaveShortened replaces an entry's rounds, unless they have been forgotten.
func SaveShortened(thread int64, seq int, rounds []byte) Statement {
	return statement("save shortened results", `UPDATE messages SET rounds = @rounds WHERE thread_id = @thread AND seq = @seq AND rounds IS NOT NULL`,
		args{"thread": thread, "seq": seq, "rounds": rounds})
}

// Summarising is where the work on a thread's summary stands.
type Summarising struct {
	// Revision changes whenever remembered text or a summary does.
	Revision int
	Current  Summary
	// Parts are those that Current does not include, and Uncovered the oldest messages that no part stands for.
	Parts     []Summary
	Uncovered []Entry
}

// Summarising looks at the messages up to seq, and returns at most limit of them.
func (s *Store) Summarising(ctx context.Context, thread int64, seq, limit int) (state Summarising, err error) {
	var current []struct {
		Revision int
		Summary
	}
	// The revision is read first, so that a change during these statements shows when saving.
	err = s.Do(ctx,
		into(&current, statement("read a summary's revision", `
			SELECT revision, reset_seq + 1, summary_seq, summary, summary_provenance FROM threads WHERE id = @thread`, args{"thread": thread})),
		into(&state.Parts, statement("list summary parts", `
			SELECT p.first_seq, p.last_seq, p.text, p.provenance FROM summary_parts p JOIN threads t ON t.id = p.thread_id
			WHERE t.id = @thread AND p.first_seq > t.summary_seq ORDER BY p.first_seq`, args{"thread": thread})),
		into(&state.Uncovered, statement("list messages without a summary", `
			SELECT seq, message_id, user_id, user_name, voice, text, stamp, files, rounds, forgotten, pointed_at FROM entries m
			WHERE thread_id = @thread AND seq > (SELECT summary_seq FROM threads WHERE id = @thread) AND remembered
			  AND seq <= greatest(@seq, (SELECT max(last_seq) FROM summary_parts WHERE thread_id = @thread))
			  AND NOT EXISTS (SELECT FROM summary_parts p WHERE p.thread_id = m.thread_id AND m.seq BETWEEN p.first_seq AND p.last_seq)
			ORDER BY seq LIMIT @limit`, args{"thread": thread, "seq": seq, "limit": limit})))
	if err == nil {
		state.Revision, state.Current = current[0].Revision, current[0].Summary
	}
	return state, err
}

// AddSummaryPart does nothing if the thread has changed since the revision that the part was made from.
func AddSummaryPart(thread int64, revision int, part Summary) Statement {
	return statement("add a summary part", `
		WITH thread AS (UPDATE threads SET revision = revision + 1 WHERE id = @thread AND revision = @revision RETURNING id)
		INSERT INTO summary_parts SELECT id, @first, @last, @text, @provenance FROM thread`,
		args{"thread": thread, "revision": revision, "first": part.First, "last": part.Last, "text": part.Text, "provenance": part.Provenance})
}

// SaveSummary does nothing if the thread has changed since the revision that the summary was made from.
func SaveSummary(thread int64, revision int, summary Summary) Statement {
	return statement("save a summary", `
		UPDATE threads SET summary = @text, summary_provenance = @provenance, summary_seq = @last, revision = revision + 1
		WHERE id = @thread AND revision = @revision`,
		args{"thread": thread, "revision": revision, "last": summary.Last, "text": summary.Text, "provenance": summary.Provenance})
}

// DropSummary removes a thread's summary, and those of its parts that are personal.
func DropSummary(thread int64) Statement {
	return statement("drop a summary", `
		WITH thread AS (
			UPDATE threads SET summary = '', summary_provenance = '{}', summary_seq = reset_seq, revision = revision + 1 WHERE id = @thread RETURNING id
		)
		DELETE FROM summary_parts WHERE thread_id = (TABLE thread) AND provenance->>'personal' = 'true'`, args{"thread": thread})
}

// FromHistory returns the places of a thread's entries that may have been read from the platform's history rather than heard
// as they were written, but for one person's own: those from before the bot was brought in, and those that the next entry points at.
func (s *Store) FromHistory(ctx context.Context, thread int64, but chat.UserID) ([]int, error) {
	return all[int](ctx, s, "find entries from history", `
		SELECT seq FROM messages m WHERE thread_id = @thread AND user_id <> @user
		   AND (seq < 0 OR EXISTS (SELECT FROM messages q WHERE (q.thread_id, q.seq, q.about) = (m.thread_id, m.seq + 1, m.message_id) AND q.user_id <> @user))`,
		args{"thread": thread, "user": but})
}
