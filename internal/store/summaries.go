package store

import "context"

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
			SELECT seq, message_id, user_id, user_name, voice, text, stamp, files, rounds FROM messages m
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
