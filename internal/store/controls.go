package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// stopTurns needs a condition. It also wakes a turn that waits for approval, so
// that the turn can end; run it inside withThread.
const stopTurns = `UPDATE turns SET stop_asked = true, state = 'queued' WHERE state <> 'done' AND `

// TurnRef is enough of a turn to decide who may act on it.
type TurnRef struct {
	TurnJob
	Asker chat.UserID
	Done  bool
}

// TurnIn returns a turn if it belongs to the room, and otherwise ErrNotFound.
func (s *Store) TurnIn(ctx context.Context, room chat.Room, turn int64) (TurnRef, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT t.id, u.id, u.user_id, u.state = 'done' FROM turns u JOIN threads t ON t.id = u.thread_id
		WHERE u.id = $4 AND t.platform = $1 AND t.workspace = $2 AND t.channel = $3`,
		string(room.Platform), room.Workspace, room.Channel, turn)
	ref, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[TurnRef])
	return ref, orNotFound(err)
}

// Unfinished returns the turns of a thread that are not done, oldest first.
func (s *Store) Unfinished(ctx context.Context, thread chat.ThreadID) ([]TurnRef, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT t.id, u.id, u.user_id, false FROM threads t JOIN turns u ON u.thread_id = t.id
		WHERE `+threadIs+` AND u.state <> 'done' ORDER BY u.seq`, threadArgs(thread)...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[TurnRef])
}

// Stop asks a turn to stop, on whichever replica has it.
func (s *Store) Stop(ctx context.Context, turn TurnJob) error {
	return s.withThread(ctx, turn.Thread, func(ctx context.Context) error {
		return s.Apply(ctx, write(stopTurns+`id = $1`, turn.Turn))
	})
}

// StopByWord stops turns of one thread because of a message that says so. The
// message is stored as a finished turn, so that its redelivery stops nothing.
// It returns false for a redelivery.
func (s *Store) StopByWord(ctx context.Context, word Question, turns []TurnRef) (fresh bool, err error) {
	thread := turns[0].Thread
	err = s.withThread(ctx, thread, func(ctx context.Context) error {
		// It may have been kept as context, at a time when it had nothing to stop.
		if places, err := s.placesOf(ctx, word.Thread.Room, word.ID); err != nil || len(places) > 0 {
			return err
		}
		insert := insertQuestion(word, "")
		if err := s.db(ctx).QueryRow(ctx, insert.sql+`SELECT EXISTS (TABLE turn)`, insert.args...).Scan(&fresh); err != nil || !fresh {
			return err
		}
		writes := []Write{
			write(`UPDATE turns SET state = 'done', outcome = 'answered', envelope = NULL, finished_at = now()
			       WHERE thread_id = $1 AND message_id = $2`, thread, string(word.ID)),
			write(`UPDATE messages SET remembered = false WHERE thread_id = $1 AND message_id = $2`, thread, string(word.ID)),
		}
		for _, turn := range turns {
			writes = append(writes, write(stopTurns+`id = $1`, turn.Turn))
		}
		return s.Apply(ctx, writes...)
	})
	return fresh, err
}

// StopsAsked returns which of these turns have been asked to stop.
func (s *Store) StopsAsked(ctx context.Context, turns []int64) ([]int64, error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT id FROM turns WHERE id = ANY($1) AND stop_asked`, turns)
	return pgx.CollectRows(rows, pgx.RowTo[int64])
}

// Rate stores a thumb up or down. A person's latest one counts.
func (s *Store) Rate(ctx context.Context, turn int64, by chat.Person, good bool) error {
	return s.Apply(ctx, write(`
		INSERT INTO feedback (turn_id, user_id, user_name, good) VALUES ($1, $2, $3, $4)
		ON CONFLICT (turn_id, user_id) DO UPDATE SET good = excluded.good, created_at = now()`, turn, string(by.ID), by.Name, good))
}
