package store

import (
	"context"

	"github.com/errandbot/errand/chat"
)

// Bulky is a message that has files, or is longer than source.Small.
type Bulky struct {
	Seq     int
	Speaker string
	Files   *chat.Message
	Long    bool
}

// Result describes the whole of a tool's result, or a file that it made.
type Result struct {
	Seq                 int
	Name, Tool, Address string
	Provenance          chat.Provenance
	HasTables, IsFile   bool
	Size                int64
}

// Sources lists, oldest first, what a thread has kept whole since its last reset and up to a message.
func (s *Store) Sources(ctx context.Context, thread int64, upTo int) (messages []Bulky, results []Result, err error) {
	err = s.Do(ctx,
		into(&messages, statement("list messages with sources", `
			SELECT seq, user_name, files, octet_length(text) > 8000 FROM messages
			WHERE thread_id = @thread AND seq > (SELECT reset_seq FROM threads WHERE id = @thread) AND seq <= @seq AND (remembered OR seq = @seq)
			  AND (files IS NOT NULL OR octet_length(text) > 8000) ORDER BY seq`, args{"thread": thread, "seq": upTo})),
		into(&results, statement("list whole results", `
			SELECT seq, name, tool, address, provenance, tables IS NOT NULL, file IS NOT NULL, octet_length(text) + coalesce(octet_length(file), 0) FROM results
			WHERE thread_id = @thread AND seq > (SELECT reset_seq FROM threads WHERE id = @thread) AND seq <= @seq ORDER BY created_at`,
			args{"thread": thread, "seq": upTo})))
	return messages, results, err
}

// SaveResult keeps a result with its turn's question, unless something that the turn read has been changed.
func SaveResult(turn int64, r Result, text string, tables []byte) Statement {
	return statement("save a whole result", `
		INSERT INTO results (thread_id, seq, name, tool, address, text, tables, provenance)
		SELECT thread_id, seq, @name, @tool, @address, @text, @tables, @provenance FROM turns JOIN messages USING (thread_id, seq)
		WHERE id = @turn AND NOT retracted AND NOT outdated
		ON CONFLICT (thread_id, seq, name) DO UPDATE SET text = excluded.text, tables = excluded.tables, provenance = excluded.provenance`,
		args{"turn": turn, "name": r.Name, "tool": r.Tool, "address": r.Address, "text": text, "tables": tables, "provenance": r.Provenance})
}

// SaveFile keeps a file that a tool made, as SaveResult does a result.
func SaveFile(turn int64, r Result, data []byte) Statement {
	return statement("save a file", `
		INSERT INTO results (thread_id, seq, name, tool, address, text, file, provenance)
		SELECT thread_id, seq, @name, @tool, '', '', coalesce(@data, ''::bytea), @provenance FROM turns JOIN messages USING (thread_id, seq)
		WHERE id = @turn AND NOT retracted AND NOT outdated
		ON CONFLICT (thread_id, seq, name) DO UPDATE SET tool = excluded.tool, file = excluded.file, provenance = excluded.provenance`,
		args{"turn": turn, "name": r.Name, "tool": r.Tool, "data": data, "provenance": r.Provenance})
}

// Publish lifts the restrictions from the files of a turn that have been posted: the room has seen them.
func Publish(turn int64, names []string) Statement {
	return statement("publish files", `
		UPDATE results r SET provenance = json_build_object('by', provenance->'by', 'quotes', provenance->'quotes', 'outside', true) FROM turns u
		WHERE u.id = @turn AND (r.thread_id, r.seq) = (u.thread_id, u.seq) AND file IS NOT NULL AND name = ANY(@names)`, args{"turn": turn, "names": names})
}

// DeleteFiles removes the files of a name that tools made in a thread.
func DeleteFiles(thread chat.ThreadID, name string) Statement {
	return statement("delete saved files", `
		DELETE FROM results WHERE name = @name AND file IS NOT NULL
		   AND thread_id = (SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root))`, inThread(thread, args{"name": name}))
}

// SavedFile returns what SaveFile stored, or ErrNotFound.
func (s *Store) SavedFile(ctx context.Context, thread int64, seq int, name string) ([]byte, error) {
	return one[[]byte](ctx, s, "read a saved file", `SELECT file FROM results WHERE (thread_id, seq, name) = (@thread, @seq, @name)`,
		args{"thread": thread, "seq": seq, "name": name})
}

// ResultContent reads a whole result.
func (s *Store) ResultContent(ctx context.Context, thread int64, r Result) (Content, error) {
	return one[Content](ctx, s, "read a whole result", `SELECT text, tables FROM results WHERE (thread_id, seq, name) = (@thread, @seq, @name)`,
		args{"thread": thread, "seq": r.Seq, "name": r.Name})
}

// Spoken is a message with its answer, as the room saw them.
type Spoken struct {
	Seq                          int
	ID                           chat.MessageID
	User                         chat.UserID
	Speaker, Stamp, Text, Answer string
}

// Transcript reads a thread's remembered messages from one seq to another, since its last reset.
func (s *Store) Transcript(ctx context.Context, thread int64, from, to int) ([]Spoken, error) {
	return all[Spoken](ctx, s, "read a transcript", `
		SELECT seq, message_id, user_id, user_name, stamp, text, coalesce(answer, '') FROM messages
		WHERE thread_id = @thread AND seq > (SELECT reset_seq FROM threads WHERE id = @thread) AND seq BETWEEN @from AND @to AND remembered
		ORDER BY seq`, args{"thread": thread, "from": from, "to": to})
}
