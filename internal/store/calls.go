package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
)

// Call is a row of the audit log, as the gate writes and resumes it.
type Call struct {
	ID        int64
	Key       string
	Model     string
	Tool      string
	Effect    string
	Arguments string
	Status    CallStatus
	Result    string
	DecidedBy chat.UserID
	// DeciderName is the name of whoever approved or denied the call.
	DeciderName string
}

// OpenCall adds a call to the audit log. With a final status, it is finished at
// once. The voucher proves to the sealer that the row is ours.
func OpenCall(turn int64, asked chat.Message, call Call, voucher []byte) Write {
	return write(`
		INSERT INTO tool_calls (turn_id, call_key, platform, workspace, channel, channel_name, direct, user_id, user_name,
		                        model, tool, effect, arguments, status, result, decided_by, decided_by_name, voucher, decided_at, finished_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18,
		        CASE WHEN $16 <> '' THEN now() END, CASE WHEN $14 NOT IN ('waiting', 'running') THEN now() END)
		ON CONFLICT ON CONSTRAINT tool_calls_identity DO NOTHING`,
		turn, call.Key, string(asked.Thread.Platform), asked.Thread.Workspace, asked.Thread.Channel, asked.Channel.Name, asked.Channel.Confidential(),
		string(asked.Author.ID), asked.Author.Name,
		call.Model, call.Tool, call.Effect, call.Arguments, string(call.Status), call.Result, string(call.DecidedBy), call.DeciderName, voucher)
}

// StartApproved marks an approved call as running.
func StartApproved(turn int64, key string) Write {
	return write(`UPDATE tool_calls SET status = 'running' WHERE turn_id = $1 AND call_key = $2 AND status = 'approved'`, turn, key)
}

// CloseCall records how a call ended.
func CloseCall(turn int64, call Call, took time.Duration) Write {
	return write(`
		UPDATE tool_calls SET status = $3, result = $4, duration_ms = $5, finished_at = now()
		WHERE turn_id = $1 AND call_key = $2 AND finished_at IS NULL`,
		turn, call.Key, string(call.Status), call.Result, milliseconds(took))
}

// MarkQuoted records whose words a turn's tool read.
func MarkQuoted(turn int64, people []chat.UserID) Write {
	return write(`UPDATE turns SET quoted = ARRAY(SELECT DISTINCT unnest(quoted || $2::text[])) WHERE id = $1`, turn, idStrings(people))
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// closeCalls needs more conditions. Only a write that was running can have had
// an effect that was not recorded.
const closeCalls = `
	UPDATE tool_calls SET finished_at = now(),
	    status = CASE WHEN status = 'running' AND effect = 'write' THEN 'unknown' ELSE 'interrupted' END,
	    result = CASE WHEN status = 'running' AND effect = 'write'
	                  THEN 'The bot was interrupted during this call: it may or may not have taken effect.'
	                  ELSE 'The call was interrupted, and had no effect.' END
	WHERE turn_id = $1 AND finished_at IS NULL`

// CloseOrphans closes the calls that a dead attempt left running.
func CloseOrphans(turn int64) Write { return write(closeCalls+` AND status = 'running'`, turn) }

// CloseAll closes whatever a turn leaves open when it ends, approvals included.
func CloseAll(turn int64) Write {
	return write(`WITH withdrawn AS (DELETE FROM approvals WHERE turn_id = $1) `+closeCalls, turn)
}

// TurnCalls returns a turn's calls, oldest first.
func (s *Store) TurnCalls(ctx context.Context, turn int64) ([]Call, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT id, call_key, model, tool, effect, arguments, status, result, decided_by, decided_by_name
		FROM tool_calls WHERE turn_id = $1 ORDER BY id`, turn)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Call])
}
