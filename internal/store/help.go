package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// HelpResult is what became of a message at the top of a help channel.
type HelpResult string

// The results. The bot showed nothing for any before HelpAnswered.
const (
	HelpPending HelpResult = "pending"
	// HelpSkipped was not looked up, and HelpHeld not answered for a reason that is no fault of the documents.
	HelpSkipped HelpResult = "skipped"
	HelpHeld    HelpResult = "held"
	// HelpUnanswered is a question that the documents do not answer.
	HelpUnanswered HelpResult = "unanswered"
	HelpShadow     HelpResult = "shadow"
	HelpAnswered   HelpResult = "answered"
	HelpSolved     HelpResult = "solved"
	HelpUnsolved   HelpResult = "unsolved"
)

// HelpGaps are the results that show a gap in the documents.
var HelpGaps = []HelpResult{HelpUnanswered, HelpUnsolved}

// addHelpQuestion follows Ask. Given a reason to skip the question, it also ends its turn.
func addHelpQuestion(q Question) Statement {
	return statement("add a help question", `
		WITH turn AS (
			SELECT u.id FROM threads t JOIN turns u ON u.thread_id = t.id
			WHERE (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root) AND u.message_id = @message AND u.created_at = now()
		), closed AS (
			UPDATE turns SET state = 'done', outcome = 'silent', envelope = NULL, finished_at = now() WHERE id = (TABLE turn) AND @skip <> ''
		)
		INSERT INTO help_questions (turn_id, channel, result, reason, counts)
		SELECT id, @channel, CASE WHEN @skip = '' THEN 'pending' ELSE 'skipped' END, @skip, @skip = '' FROM turn ON CONFLICT DO NOTHING`,
		inThread(q.Home, args{"message": q.ID, "skip": q.Skip}))
}

// HelpLoad counts the questions of a channel that came before one, and count towards its limits.
type HelpLoad struct{ Today, Lately, LatelyByAsker int }

// HelpLoadBefore counts them since the start of the day, and within a span before the question.
func (s *Store) HelpLoadBefore(ctx context.Context, turn int64, today time.Time, lately time.Duration) (HelpLoad, error) {
	return one[HelpLoad](ctx, s, "count help questions", `
		SELECT count(*) FILTER (WHERE h.created_at >= @today),
		       count(*) FILTER (WHERE h.created_at > own.created_at - @lately::interval),
		       count(*) FILTER (WHERE h.created_at > own.created_at - @lately::interval AND u.user_id = own.user_id)
		FROM turns own JOIN help_questions h ON h.channel = own.channel JOIN turns u ON u.id = h.turn_id
		WHERE own.id = @turn AND h.counts AND h.turn_id < @turn AND h.created_at >= least(@today, own.created_at - @lately::interval)`,
		args{"turn": turn, "today": today, "lately": lately})
}

// EndHelp records a question's result. It goes on counting only if a model was asked, so commit it after the turn's model calls.
// A press that came before this commit stands.
func EndHelp(turn int64, result HelpResult, reason string) Statement {
	return statement("record a help question's result", `
		UPDATE help_questions SET result = @result, reason = @reason, counts = EXISTS (SELECT FROM model_calls WHERE turn_id = @turn)
		WHERE turn_id = @turn AND result = 'pending'`, args{"turn": turn, "result": result, "reason": reason})
}

// JudgeHelp records whether an answer solved its question.
func JudgeHelp(turn int64, result HelpResult) Statement {
	return statement("judge a help answer", `UPDATE help_questions SET result = @result WHERE turn_id = @turn`, args{"turn": turn, "result": result})
}

// SetAsideSilence frees a message whose turn was silent or is an unfinished look-up, which it stops, so that it can be asked after all.
func SetAsideSilence(thread chat.ThreadID, id chat.MessageID) Statement {
	return statement("set a silent turn aside", `
		WITH thread AS (
			SELECT id FROM threads WHERE (platform, workspace, channel, root) = (@platform, @workspace, @channel, @root) FOR NO KEY UPDATE
		), turn AS (
			UPDATE turns SET message_id = 'silent:' || message_id, stop_asked = true
			WHERE thread_id = (TABLE thread) AND message_id = @message AND (outcome = 'silent' OR kind = 'volunteered' AND state <> 'done')
			RETURNING thread_id, seq
		)
		DELETE FROM messages WHERE (thread_id, seq) IN (TABLE turn)`, inThread(thread, args{"message": id}))
}

// QuestionChanged reports whether a turn's question has been deleted, or edited since the turn could first read it.
func (s *Store) QuestionChanged(ctx context.Context, turn int64) (bool, error) {
	return one[bool](ctx, s, "look for a change to a question", `
		SELECT NOT EXISTS (SELECT FROM turns u JOIN messages m USING (thread_id, seq) WHERE u.id = @turn AND m.edited_at IS NULL)`, args{"turn": turn})
}

// HelpQuestion is a message at the top of a help channel.
type HelpQuestion struct {
	TurnDetails
	Root   chat.MessageID
	Result HelpResult
	Reason string
}

// HelpQuestion returns that of a turn, or ErrNotFound.
func (s *Store) HelpQuestion(ctx context.Context, turn int64) (HelpQuestion, error) {
	return one[HelpQuestion](ctx, s, "read a help question", `
		SELECT d.*, u.message_id, h.result, h.reason FROM help_questions h JOIN turn_details d ON d.id = h.turn_id JOIN turns u ON u.id = h.turn_id
		WHERE h.turn_id = @turn`, args{"turn": turn})
}

// HelpQuestions returns a page of those whose words are still held, newest first. No results, or no channel, is any.
func (s *Store) HelpQuestions(ctx context.Context, channel string, results []HelpResult, before int64, limit int) ([]HelpQuestion, error) {
	return all[HelpQuestion](ctx, s, "list help questions", `
		SELECT d.*, u.message_id, h.result, h.reason FROM help_questions h JOIN turn_details d ON d.id = h.turn_id JOIN turns u ON u.id = h.turn_id
		WHERE h.turn_id < @before AND h.channel = coalesce(@channel, h.channel) AND coalesce(h.result = ANY(@results), true) AND d.text IS NOT NULL
		ORDER BY h.turn_id DESC LIMIT @limit`, args{"channel": orNull(channel), "results": results, "before": before, "limit": limit})
}
