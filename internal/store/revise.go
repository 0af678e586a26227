package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// place is where a message stands in memory. A message at the top of a channel
// can stand in several threads, as their context.
type place struct {
	Thread int64
	Seq    int
}

// Edit replaces the remembered text of a message, and drops the attachments
// that it no longer has.
func (s *Store) Edit(ctx context.Context, message chat.Message) error {
	places, err := s.placesOf(ctx, message.Thread.Room, message.ID)
	if err != nil {
		return err
	}
	names := []string{}
	for _, attachment := range message.Attachments {
		names = append(names, attachment.Name)
	}
	return s.revise(ctx, places, func(at place) []Write {
		return []Write{
			write(`UPDATE messages SET text = $3, files = CASE WHEN files IS NOT NULL THEN $4::json END WHERE thread_id = $1 AND seq = $2`,
				at.Thread, at.Seq, message.Text, filesOf(message)),
			write(`DELETE FROM attachments WHERE thread_id = $1 AND seq = $2 AND name <> ALL($3)`, at.Thread, at.Seq, names),
		}
	})
}

// Delete forgets a message with its answer, and stops its turn. For one of the
// bot's own messages, it forgets that answer; with no ID, the whole thread.
func (s *Store) Delete(ctx context.Context, thread chat.ThreadID, id chat.MessageID) error {
	if id == "" {
		return s.deleteThread(ctx, thread)
	}
	said, err := s.placesOf(ctx, thread.Room, id)
	if err != nil {
		return err
	}
	if len(said) > 0 {
		return s.revise(ctx, said, func(at place) []Write {
			return []Write{
				write(`DELETE FROM messages WHERE thread_id = $1 AND seq = $2`, at.Thread, at.Seq),
				write(stopTurns+`thread_id = $1 AND seq = $2`, at.Thread, at.Seq),
			}
		})
	}
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT u.thread_id, u.seq FROM threads t JOIN turns u ON u.thread_id = t.id
		WHERE t.platform = $1 AND t.workspace = $2 AND t.channel = $3 AND (t.root = $4 OR $4 IN ('', $5))
		  AND u.state = 'done' AND $5 = ANY(u.sent)`, threadArgs(thread, string(id))...)
	answered, err := pgx.CollectRows(rows, pgx.RowToStructByPos[place])
	if err != nil {
		return err
	}
	return s.revise(ctx, answered, func(at place) []Write {
		return []Write{write(`UPDATE messages SET answer = NULL, rounds = NULL WHERE thread_id = $1 AND seq = $2`, at.Thread, at.Seq)}
	})
}

func (s *Store) deleteThread(ctx context.Context, thread chat.ThreadID) error {
	rows, _ := s.db(ctx).Query(ctx, `SELECT id, summary_seq FROM threads t WHERE `+threadIs, threadArgs(thread)...)
	summaryEnd, err := pgx.CollectRows(rows, pgx.RowToStructByPos[place])
	if err != nil {
		return err
	}
	return s.revise(ctx, summaryEnd, func(at place) []Write {
		return []Write{write(`DELETE FROM messages WHERE thread_id = $1`, at.Thread), write(stopTurns+`thread_id = $1`, at.Thread)}
	})
}

func (s *Store) placesOf(ctx context.Context, room chat.Room, id chat.MessageID) ([]place, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT m.thread_id, m.seq FROM messages m JOIN threads t ON t.id = m.thread_id
		WHERE m.message_id = $4 AND t.platform = $1 AND t.workspace = $2 AND t.channel = $3`,
		string(room.Platform), room.Workspace, room.Channel, string(id))
	return pgx.CollectRows(rows, pgx.RowToStructByPos[place])
}

// revise changes a message wherever it stands. A summary that covers it is
// dropped, and a later turn makes a new one from what remains.
func (s *Store) revise(ctx context.Context, places []place, change func(place) []Write) error {
	for _, at := range places {
		writes := append(change(at),
			write(`UPDATE threads SET revision = revision + 1 WHERE id = $1`, at.Thread),
			write(`UPDATE threads SET summary = '', summary_outside = false, summary_seq = reset_seq
			       WHERE id = $1 AND $2 > reset_seq AND $2 <= summary_seq`, at.Thread, at.Seq))
		if err := s.withThread(ctx, at.Thread, func(ctx context.Context) error { return s.Apply(ctx, writes...) }); err != nil {
			return err
		}
	}
	return nil
}
