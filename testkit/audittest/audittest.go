// Package audittest writes turns and their calls straight into a database, for
// the tests of what reads them.
package audittest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
)

// Key is the audit key of every DB.
const Key = "an-audit-key-for-tests"

// DB is a fresh database with its audit log open.
type DB struct {
	*store.Store
	Log *audit.Log
	t   testing.TB
}

// New needs pgtest.Main.
func New(t testing.TB) DB {
	t.Helper()
	st := pgtest.Store(t)
	log, err := audit.Open(t.Context(), st, Key, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return DB{Store: st, Log: log, t: t}
}

// Exec runs SQL behind the store's back.
func (db DB) Exec(sql string, args ...any) {
	db.t.Helper()
	if _, err := db.Pool().Exec(db.t.Context(), sql, args...); err != nil {
		db.t.Fatalf("%v in %s", err, sql)
	}
}

// Number runs a query for one number.
func (db DB) Number(sql string, args ...any) (n int64) {
	db.t.Helper()
	if err := db.Pool().QueryRow(db.t.Context(), sql, args...).Scan(&n); err != nil {
		db.t.Fatalf("%v in %s", err, sql)
	}
	return n
}

// Seal seals what has finished, and brings the search index and the totals up to date.
func (db DB) Seal() {
	db.t.Helper()
	if err := errors.Join(db.Log.Seal(db.t.Context()), review.Refresh(db.t.Context(), db.Store)); err != nil {
		db.t.Fatal(err)
	}
}

// Turn is a turn to add. By default Ana asks in #general on Slack, now, and is answered.
type Turn struct {
	Platform, Channel, ChannelName string
	User, UserName                 string
	Direct, Unfinished             bool
	Link, Question, Answer         string
	Time                           time.Time
	Took                           time.Duration
}

// Add adds a turn with its message and calls, and returns its ID.
func (db DB) Add(turn Turn, calls ...Call) int64 {
	db.t.Helper()
	if turn.User == "" {
		turn.User, turn.UserName = "U1", "Ana"
	}
	if turn.Channel == "" {
		turn.Channel, turn.ChannelName = "C1", "general"
	}
	id := db.Number(`
		WITH thread AS (
			INSERT INTO threads (platform, workspace, channel, root, last_seq) VALUES ($1, 'T1', $2, '', 1)
			ON CONFLICT ON CONSTRAINT threads_identity DO UPDATE SET last_seq = threads.last_seq + 1 RETURNING id, last_seq
		), message AS (
			INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, answer, created_at)
			SELECT id, last_seq, last_seq, $4, $5, 'member', $9, '', nullif($10, ''), $11 FROM thread
		)
		INSERT INTO turns (thread_id, seq, message_id, platform, channel, channel_name, user_id, user_name, direct, link, queue,
			state, outcome, created_at, finished_at)
		SELECT id, last_seq, last_seq, $1, $2, $3, $4, $5, $6, $8, 'test', CASE WHEN $7 THEN 'queued' ELSE 'done' END,
			CASE WHEN NOT $7 THEN 'answered' END, $11, CASE WHEN NOT $7 THEN $11::timestamptz + $12 END
		FROM thread RETURNING id`,
		cmp.Or(turn.Platform, "slack"), turn.Channel, turn.ChannelName, turn.User, turn.UserName, turn.Direct, turn.Unfinished,
		turn.Link, turn.Question, turn.Answer, cmp.Or(turn.Time, time.Now()), cmp.Or(turn.Took, time.Second))
	for _, call := range calls {
		db.AddCall(id, call)
	}
	return id
}

// Call is a tool call to add. By default it is get_weather, and ok.
type Call struct {
	Tool, Arguments, Result string
	Status                  store.CallStatus
	// After is the time from the start of the turn.
	After, Took time.Duration
}

// AddCall adds a call to a turn, and returns its ID.
func (db DB) AddCall(turn int64, call Call) int64 {
	db.t.Helper()
	key := rand.Text()
	return db.Number(`
		INSERT INTO tool_calls (turn_id, call_key, voucher, started_at, platform, workspace, channel, channel_name, direct, user_id, user_name,
			model, tool, effect, arguments, result, status, duration_ms, finished_at)
		SELECT id, $2, $3, created_at + $4, platform, 'T1', channel, channel_name, direct, user_id, user_name,
			'openai/gpt-5-mini', $6, 'read', $7, $8, $9, 1000 * date_part('epoch', $5::interval),
			CASE WHEN $9 NOT IN ('waiting', 'approved', 'running') THEN created_at + $4 + $5 END
		FROM turns WHERE id = $1 RETURNING id`,
		turn, key, db.Log.Vouch(turn, key), call.After, call.Took, cmp.Or(call.Tool, "get_weather"), call.Arguments, call.Result, cmp.Or(call.Status, store.CallOK))
}

// Finish ends a running call with a result.
func (db DB) Finish(call int64, result string) {
	db.t.Helper()
	db.Exec(`UPDATE tool_calls SET status = 'ok', result = $2, finished_at = now() WHERE id = $1`, call, result)
}

// Verify returns the report on the log, which may be checked against logged heads.
func (db DB) Verify(heads ...store.ChainMark) audit.Report {
	db.t.Helper()
	report, err := db.Log.Verify(db.t.Context(), heads...)
	if err != nil {
		db.t.Fatal(err)
	}
	return report
}

// WantIntact is Verify, for a log that must have no problems.
func (db DB) WantIntact(heads ...store.ChainMark) audit.Report {
	db.t.Helper()
	report := db.Verify(heads...)
	if report.ProblemCount > 0 {
		db.t.Fatalf("an honest log has problems: %q", report.Problems)
	}
	return report
}

// WantProblem ends the test unless the log's first problem holds this text.
func (db DB) WantProblem(want string, heads ...store.ChainMark) {
	db.t.Helper()
	if report := db.Verify(heads...); report.ProblemCount == 0 || !strings.Contains(report.Problems[0], want) {
		db.t.Fatalf("problems are %q, want first %q", report.Problems, want)
	}
}

// WantFound checks the IDs of the calls that a filter finds.
func (db DB) WantFound(filter review.Filter, want ...int64) {
	db.t.Helper()
	var got []int64
	for call, err := range review.Find(db.t.Context(), db.Store, filter) {
		if err != nil {
			db.t.Fatal(err)
		}
		got = append(got, call.ID)
	}
	if !slices.Equal(got, want) {
		db.t.Errorf("%#v found %v, want %v", filter, got, want)
	}
}

// Sealed returns a log that has calls 1 to 5 at seals 1 to 5, and event 1 at seal 6.
func Sealed(t testing.TB) DB {
	t.Helper()
	db := New(t)
	for range 5 {
		db.Add(Turn{}, Call{Arguments: `{"location":"Oslo"}`, Result: "snow"})
	}
	db.AddEvent()
	db.Seal()
	return db
}

// AddEvent records an export.
func (db DB) AddEvent() {
	db.t.Helper()
	if err := db.Log.Record(db.t.Context(), store.Event{Actor: "Ana", Action: "export", Detail: "all calls"}); err != nil {
		db.t.Fatal(err)
	}
}
