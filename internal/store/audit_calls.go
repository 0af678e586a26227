package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// AuditCall is a row of the audit log, as it is read back.
type AuditCall struct {
	ID          int64
	Turn        int64
	Key         string
	Started     time.Time
	Platform    string
	Workspace   string
	Channel     string
	ChannelName string
	Direct      bool
	User        string
	UserName    string
	Model       string
	Tool        string
	Effect      string
	Arguments   string
	Result      string
	Status      CallStatus
	DurationMS  float64
	Decider     string
	DeciderName string
	Decided     *time.Time
	Finished    *time.Time
	Voucher     []byte
	// Erasure is the signature under which the turn's content was erased, or nil.
	Erasure []byte
}

// HasContent says whether anything that an erasure removes is there.
func (c AuditCall) HasContent() bool {
	return c.Arguments != "" || c.Result != "" || c.UserName != "" || c.ChannelName != "" || c.DeciderName != ""
}

const eraseCallContent = `arguments = '', result = '', user_name = '', channel_name = '', decided_by_name = ''`

// AuditEvent is an Event, as it is read back.
type AuditEvent struct {
	ID int64
	Event
	Voucher []byte
}

// auditCalls reads the calls that the rest of a query selects from c.
func (s *Store) auditCalls(ctx context.Context, rest string, args ...any) ([]AuditCall, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT c.id, c.turn_id, call_key, started_at, platform, workspace, channel, channel_name, direct, user_id, user_name,
			model, tool, effect, arguments, result, status, duration_ms, decided_by, decided_by_name, decided_at, finished_at,
			voucher, (SELECT signature FROM erasures e WHERE e.turn_id = c.turn_id)
		FROM `+rest, args...)
	var (
		calls []AuditCall
		c     AuditCall
	)
	_, err := pgx.ForEachRow(rows, []any{&c.ID, &c.Turn, &c.Key, &c.Started, &c.Platform, &c.Workspace, &c.Channel, &c.ChannelName,
		&c.Direct, &c.User, &c.UserName, &c.Model, &c.Tool, &c.Effect, &c.Arguments, &c.Result, (*string)(&c.Status), &c.DurationMS,
		&c.Decider, &c.DeciderName, &c.Decided, &c.Finished, &c.Voucher, &c.Erasure,
	}, func() error {
		calls = append(calls, c)
		return nil
	})
	return calls, err
}

// backlogCalls joins by one lookup a row: the backlog's size swings too fast for the planner's statistics.
const backlogCalls = `backlog b, LATERAL (SELECT * FROM tool_calls WHERE id = b.id OFFSET 0) c WHERE b.kind = 'call'`

// AuditCalls returns those of the calls that exist, newest first.
func (s *Store) AuditCalls(ctx context.Context, ids ...int64) ([]AuditCall, error) {
	return s.auditCalls(ctx, `tool_calls c WHERE id = ANY($1) ORDER BY id DESC`, ids)
}

// UnsealedCalls returns calls that have no seal yet, finished or not, newest first.
func (s *Store) UnsealedCalls(ctx context.Context, before int64, limit int) ([]AuditCall, error) {
	return s.auditCalls(ctx, backlogCalls+` AND b.id < $1 ORDER BY b.id DESC LIMIT $2`, before, limit)
}

// SealableCalls returns finished calls that have no seal yet, oldest first.
func (s *Store) SealableCalls(ctx context.Context, limit int) ([]AuditCall, error) {
	return s.auditCalls(ctx, backlogCalls+` AND c.finished_at IS NOT NULL ORDER BY b.id LIMIT $1`, limit)
}

func (s *Store) auditEvents(ctx context.Context, rest string, args ...any) ([]AuditEvent, error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT id, created_at, actor, action, detail, coalesce(turn_id, 0), voucher FROM events `+rest, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AuditEvent])
}

// AuditEvents returns those of the events that exist.
func (s *Store) AuditEvents(ctx context.Context, ids ...int64) ([]AuditEvent, error) {
	return s.auditEvents(ctx, `WHERE id = ANY($1)`, ids)
}

// AuditEventsBefore returns a page of events, newest first.
func (s *Store) AuditEventsBefore(ctx context.Context, before int64, limit int) ([]AuditEvent, error) {
	return s.auditEvents(ctx, `WHERE id < $1 ORDER BY id DESC LIMIT $2`, before, limit)
}

// SealableEvents returns events that have no seal yet, oldest first.
func (s *Store) SealableEvents(ctx context.Context, limit int) ([]AuditEvent, error) {
	return s.auditEvents(ctx, `WHERE id = ANY(ARRAY(SELECT id FROM backlog WHERE kind = 'event' ORDER BY id LIMIT $1)) ORDER BY id`, limit)
}
