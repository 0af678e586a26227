package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Shown is what a turn's prompt held besides its question. It names things and quotes none, so it needs no erasing.
type Shown struct {
	// Runs are the first and last seq of each unbroken run of messages.
	Runs [][2]int `json:"runs,omitempty"`
	// Nearby counts the messages around a private question, which are read from the platform and not kept.
	Nearby int `json:"nearby,omitempty"`
	// LeftOut counts the remembered messages that were neither shown nor summarised before.
	LeftOut  int        `json:"left_out,omitempty"`
	Notes    []int64    `json:"notes,omitempty"`
	Withheld []Withheld `json:"withheld,omitempty"`
	Summary  bool       `json:"summary,omitempty"`
	// SummaryWithheld says that the thread had a summary which the asker could not be shown.
	SummaryWithheld bool `json:"summary_withheld,omitempty"`
}

// Withheld is a call in the answer to the message at Seq, whose arguments and result the asker could not be shown.
type Withheld struct {
	Seq  int    `json:"seq"`
	Tool string `json:"tool"`
}

// TurnPlace is where a turn is in its thread.
type TurnPlace struct {
	Thread int64
	chat.Room
	Seq int
	// Private says that any turn of the thread is confidential.
	Private bool
	// Shown is nil if no prompt was made, or none was recorded.
	Shown *Shown
}

// TurnPlace returns ErrNotFound for a turn that does not exist.
func (s *Store) TurnPlace(ctx context.Context, turn int64) (TurnPlace, error) {
	return one[TurnPlace](ctx, s, "find a turn's place", `
		SELECT t.id, t.platform, t.workspace, t.channel, u.seq,
		       EXISTS (SELECT FROM turns o JOIN turn_details d USING (id) WHERE o.thread_id = t.id AND d.direct), u.shown
		FROM turns u JOIN threads t ON t.id = u.thread_id WHERE u.id = @turn`, args{"turn": turn})
}

// MarkPrivate is for a turn that finds its channel private only after it has begun.
func MarkPrivate(turn int64) Statement {
	return statement("mark a turn private", `UPDATE turns SET direct = true WHERE id = @turn`, args{"turn": turn})
}

// PrivateTurns returns those of the turns that are confidential, in order.
func (s *Store) PrivateTurns(ctx context.Context, turns []int64) ([]int64, error) {
	return all[int64](ctx, s, "find private turns", `SELECT id FROM turn_details WHERE id = ANY(@turns) AND direct ORDER BY id`, args{"turns": turns})
}

// Said is a remembered message, with what came of it.
type Said struct {
	Seq            int
	User, UserName string
	Voice          Voice
	Text, Stamp    string
	Stored         time.Time
	// Edited is set if Text has changed since the bot began to answer, and Asked if the earlier words are kept.
	Edited        *time.Time
	Asked, Answer *string
	Files         []SaidFile
	// Turn is zero for a message that was only overheard.
	Turn     int64
	State    string
	Tools    []string
	Up, Down int
}

// SaidFile is an attachment. Start is its outline, or how its text begins.
type SaidFile struct{ Name, Start, Problem string }

// Conversation returns up to limit messages of a thread, in order, from one seq through another.
func (s *Store) Conversation(ctx context.Context, thread int64, from, through int32, limit int) ([]Said, error) {
	return all[Said](ctx, s, "read a conversation", `
		SELECT m.seq, m.user_id, m.user_name, voice, text, stamp, m.created_at, edited_at, asked, answer,
		       (SELECT json_agg(json_build_object('Name', f.file->>'name', 'Start', left(coalesce(nullif(outline, ''), a.text), 2000), 'Problem', problem) ORDER BY f.number)
		        FROM json_array_elements(m.files->'attachments') WITH ORDINALITY AS f (file, number)
		        LEFT JOIN attachments a ON (a.thread_id, a.seq, a.position) = (m.thread_id, m.seq, f.number::integer - 1)),
		       coalesce(u.id, 0), coalesce(outcome, state, ''), ARRAY(SELECT tool FROM tool_calls WHERE turn_id = u.id AND effect <> '' ORDER BY id),
		       (SELECT count(*) FROM feedback WHERE turn_id = u.id AND good), (SELECT count(*) FROM feedback WHERE turn_id = u.id AND NOT good)
		FROM (SELECT * FROM messages WHERE thread_id = @thread AND seq BETWEEN @from AND @through ORDER BY seq LIMIT @limit) m
		LEFT JOIN turns u ON (u.thread_id, u.message_id) = (m.thread_id, m.message_id)
		ORDER BY m.seq`, args{"thread": thread, "from": from, "through": through, "limit": limit})
}

// SeqBefore goes back up to count messages in a thread. With none before it, it returns seq.
func (s *Store) SeqBefore(ctx context.Context, thread int64, seq int32, count int) (int32, error) {
	return one[int32](ctx, s, "go back in a thread", `
		SELECT coalesce(min(seq), @seq) FROM (SELECT seq FROM messages WHERE thread_id = @thread AND seq < @seq ORDER BY seq DESC LIMIT @count) earlier`,
		args{"thread": thread, "seq": seq, "count": count})
}

// TurnLabels are what a turn is marked with and found by, besides its TurnDetails.
type TurnLabels struct {
	Turn     int64
	Models   []string
	Up, Down int
	Edited   bool
	// Asked is the question's earlier wording, if that is kept.
	Asked    string
	Comments []string
}

// TurnLabels returns those of some turns, by ID.
func (s *Store) TurnLabels(ctx context.Context, turns []int64) (map[int64]TurnLabels, error) {
	rows, err := all[TurnLabels](ctx, s, "read turns' labels", `
		SELECT u.id, ARRAY(SELECT DISTINCT model FROM model_calls WHERE turn_id = u.id), f.up, f.down, m.edited_at IS NOT NULL, coalesce(m.asked, ''), f.comments
		FROM turns u LEFT JOIN LATERAL (SELECT edited_at, asked FROM messages WHERE (thread_id, seq) = (u.thread_id, u.seq) LIMIT 1) m ON true,
		LATERAL (
			SELECT count(*) FILTER (WHERE good) AS up, count(*) FILTER (WHERE NOT good) AS down, array_agg(comment) FILTER (WHERE NOT good) AS comments
			FROM feedback WHERE turn_id = u.id) f
		WHERE u.id = ANY(@turns)`, args{"turns": turns})
	labels := make(map[int64]TurnLabels, len(rows))
	for _, row := range rows {
		labels[row.Turn] = row
	}
	return labels, err
}
