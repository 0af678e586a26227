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
				SELECT seq, message_id, user_id, user_name, voice, text, stamp, files, rounds FROM messages m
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

// MarkCrowded records that a thread has more than one person in it.
func MarkCrowded(thread int64) Statement {
	return statement("mark a thread as crowded", `UPDATE threads SET sole_user = NULL WHERE id = @thread`, args{"thread": thread})
}

// Reset takes everything before seq out of a thread's memory.
func Reset(thread int64, seq int) Statement {
	return statement("reset a thread", `
		WITH parts AS (DELETE FROM summary_parts WHERE thread_id = @thread)
		UPDATE threads SET reset_seq = @seq - 1, summary_seq = @seq - 1, summary = '', summary_provenance = '{}', revision = revision + 1
		WHERE id = @thread`, args{"thread": thread, "seq": seq})
}

// SaveShortened replaces an entry's rounds, unless they have been forgotten.
func SaveShortened(thread int64, seq int, rounds []byte) Statement {
	return statement("save shortened results", `UPDATE messages SET rounds = @rounds WHERE thread_id = @thread AND seq = @seq AND rounds IS NOT NULL`,
		args{"thread": thread, "seq": seq, "rounds": rounds})
}
