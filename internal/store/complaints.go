package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// Complaint is one person's thumb down.
type Complaint struct {
	ID, Turn       int64
	User, UserName string
	Comment        string
	// Time changes with each press and comment.
	Time    time.Time
	Handled bool
}

// Comment adds a person's words to their thumb down.
func Comment(turn int64, by chat.UserID, comment string) Statement {
	return statement("comment on an answer", `UPDATE feedback SET comment = @comment WHERE (turn_id, user_id) = (@turn, @user)`,
		args{"turn": turn, "user": by, "comment": comment})
}

// DropStrandedComments removes the comments on those of the turns whose question has been deleted or has expired.
func DropStrandedComments(turns []int64) Statement {
	return statement("drop stranded comments", `
		UPDATE feedback f SET comment = '' WHERE turn_id = ANY(@turns) AND comment <> ''
		   AND NOT EXISTS (SELECT FROM turns u JOIN messages USING (thread_id, seq) WHERE u.id = f.turn_id)`, args{"turns": turns})
}

// Complaints returns a page of those that are open, or of those that are handled, newest first.
func (s *Store) Complaints(ctx context.Context, handled bool, before int64, limit int) ([]Complaint, error) {
	return all[Complaint](ctx, s, "list complaints", `
		SELECT id, turn_id, user_id, user_name, comment, created_at, handled_at >= created_at FROM feedback
		WHERE NOT good AND (handled_at >= created_at) = @handled AND id < @before ORDER BY id DESC LIMIT @limit`,
		args{"handled": handled, "before": before, "limit": limit})
}

// TurnComplaints returns a turn's, oldest first.
func (s *Store) TurnComplaints(ctx context.Context, turn int64) ([]Complaint, error) {
	return all[Complaint](ctx, s, "list a turn's complaints", `
		SELECT id, turn_id, user_id, user_name, comment, created_at, handled_at >= created_at FROM feedback WHERE NOT good AND turn_id = @turn ORDER BY id`,
		args{"turn": turn})
}

// OpenComplaints counts those that nobody has handled.
func (s *Store) OpenComplaints(ctx context.Context) (int64, error) {
	return one[int64](ctx, s, "count open complaints", `SELECT count(*) FROM feedback WHERE NOT good AND (handled_at >= created_at) = false`, nil)
}

// MarkComplaint handles or reopens one, and returns its turn. It returns ErrNotFound if it has changed since it had that time.
func (s *Store) MarkComplaint(ctx context.Context, id int64, seen time.Time, handled bool) (int64, error) {
	return one[int64](ctx, s, "mark a complaint", `
		UPDATE feedback SET handled_at = CASE WHEN @handled THEN created_at ELSE 'epoch' END
		WHERE NOT good AND (handled_at >= created_at) = NOT @handled AND id = @id AND created_at = @seen RETURNING turn_id`,
		args{"id": id, "seen": seen, "handled": handled})
}
