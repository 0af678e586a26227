package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// Memory is what a thread remembers, up to and including one turn.
type Memory struct {
	Summary        string
	SummaryOutside bool
	// Revision changes when remembered text does.
	Revision int
	// Entries follow the summary, oldest first.
	Entries []Entry
}

// Entry is one remembered message.
type Entry struct {
	Seq     int
	Speaker string
	Voice   Voice
	Text    string
	Stamp   string
	// Files is the message, if it has attachments.
	Files *chat.Message
	// Rounds says how it was answered, if it was.
	Rounds json.RawMessage
}

func entryOf(seq int, heard Heard) Entry {
	entry := Entry{Seq: seq, Speaker: heard.Author.Name, Voice: VoiceOf(heard.Author), Text: heard.Text, Stamp: heard.Stamp}
	if len(heard.Attachments) > 0 {
		entry.Files = new(heard.Message)
	}
	return entry
}

// LoadMemory reads the newest maxEntries of a thread's memory, as of a turn.
func (s *Store) LoadMemory(ctx context.Context, upTo TurnJob, maxEntries int) (Memory, error) {
	var memory Memory
	var batch pgx.Batch
	queueMemory(&batch, &memory, `u.id = $1`, `$2`, upTo.Turn, maxEntries)
	err := s.db(ctx).SendBatch(ctx, &batch).Close()
	return memory, err
}

// queueMemory uses one statement, so that the summary and the entries agree.
// turnIs picks the turn u in the thread t.
func queueMemory(batch *pgx.Batch, memory *Memory, turnIs, limit string, args ...any) {
	batch.Queue(`
		SELECT CASE WHEN m.seq = u.seq THEN t.summary END, t.summary_outside, t.revision,
		       m.seq, m.user_name, m.voice, m.text, m.stamp, m.files, m.rounds
		FROM turns u JOIN threads t ON t.id = u.thread_id, LATERAL (
			SELECT * FROM messages m
			WHERE m.thread_id = t.id AND m.seq > t.summary_seq AND m.seq <= u.seq AND (m.remembered OR m.seq = u.seq)
			ORDER BY m.seq DESC LIMIT `+limit+`) m
		WHERE `+turnIs, args...,
	).Query(func(rows pgx.Rows) error {
		for rows.Next() {
			var entry Entry
			var summary *string
			err := rows.Scan(&summary, &memory.SummaryOutside, &memory.Revision,
				&entry.Seq, &entry.Speaker, (*string)(&entry.Voice), &entry.Text, &entry.Stamp, &entry.Files, (*[]byte)(&entry.Rounds))
			if err != nil {
				return err
			}
			if summary != nil {
				memory.Summary = *summary
			}
			memory.Entries = append(memory.Entries, entry)
		}
		slices.SortFunc(memory.Entries, func(a, b Entry) int { return a.Seq - b.Seq })
		return rows.Err()
	})
}

// SaveAnswer adds the answer to a question's entry. Without rounds, the entry
// stays out of later prompts.
func SaveAnswer(thread int64, seq int, answer string, rounds json.RawMessage) Write {
	return write(`UPDATE messages SET answer = $3, rounds = $4, remembered = remembered AND $4::json IS NOT NULL WHERE thread_id = $1 AND seq = $2`,
		thread, seq, answer, []byte(rounds))
}

// SaveEarlier stores the messages that came before a thread's first question,
// oldest first, and returns their entries.
func SaveEarlier(thread int64, earlier []Heard) (Write, []Entry) {
	entries := make([]Entry, len(earlier))
	var seqs []int
	var ids, users, names, voices, texts, stamps []string
	var files [][]byte
	for i, heard := range earlier {
		entry := entryOf(i-len(earlier), heard)
		entries[i] = entry
		seqs, ids, users, names = append(seqs, entry.Seq), append(ids, string(heard.ID)), append(users, string(heard.Author.ID)), append(names, entry.Speaker)
		voices, texts, stamps, files = append(voices, string(entry.Voice)), append(texts, entry.Text), append(stamps, entry.Stamp), append(files, filesOf(heard.Message))
	}
	return write(`
		INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, files)
		SELECT $1, * FROM unnest($2::int[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::json[])
		ON CONFLICT DO NOTHING`, thread, seqs, ids, users, names, voices, texts, stamps, files), entries
}

// MarkCrowded records that a thread has more than one person in it.
func MarkCrowded(thread int64) Write {
	return write(`UPDATE threads SET sole_user = NULL WHERE id = $1`, thread)
}

// Reset takes everything before seq out of a thread's memory.
func Reset(thread int64, seq int) Write {
	return write(`
		UPDATE threads SET reset_seq = $2 - 1, summary_seq = $2 - 1, summary = '', summary_outside = false, revision = revision + 1
		WHERE id = $1`, thread, seq)
}

// SaveShortened replaces an entry's rounds, unless they have been forgotten.
func SaveShortened(thread int64, seq int, rounds json.RawMessage) Write {
	return write(`UPDATE messages SET rounds = $3 WHERE thread_id = $1 AND seq = $2 AND rounds IS NOT NULL`, thread, seq, []byte(rounds))
}

// SaveSummary makes a summary stand for the entries up to seq, unless memory
// has changed since the revision that it was made from.
func SaveSummary(thread int64, revision, seq int, summary string, outside bool) Write {
	return write(`
		UPDATE threads SET summary = $4, summary_outside = $5, summary_seq = $3, revision = revision + 1
		WHERE id = $1 AND revision = $2`, thread, revision, seq, summary, outside)
}

// Threads implements chat.State. The lanes of private commands are not threads.
func (s *Store) Threads(ctx context.Context, platform chat.Platform, since time.Time, limit int) ([]chat.ThreadID, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT workspace, channel, root FROM threads
		WHERE platform = $1 AND active_at >= $2 AND NOT starts_with(root, $4)
		ORDER BY active_at DESC LIMIT $3`, string(platform), since, limit, privateLane)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (chat.ThreadID, error) {
		thread := chat.ThreadID{Room: chat.Room{Platform: platform}}
		err := row.Scan(&thread.Workspace, &thread.Channel, &thread.Root)
		return thread, err
	})
}

const privateLane = "private:"

// PrivateLane is where one person's slash commands in a room queue, so that
// they neither wait for a conversation nor become part of one.
func PrivateLane(room chat.Room, user chat.UserID) chat.ThreadID {
	return chat.ThreadID{Room: room, Root: chat.MessageID(privateLane + user)}
}
