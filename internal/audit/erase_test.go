package audit_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
)

// tablesHolding looks through every table, so that one which is added later is looked through too.
func tablesHolding(t *testing.T, db audittest.DB, text string) []string {
	t.Helper()
	rows, _ := db.Pool().Query(t.Context(), `SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(tables, func(table string) bool {
		return db.Number(`SELECT count(*) FROM `+table+` entire WHERE strpos(entire::text, $1) > 0`, text) == 0
	})
}

// fill puts a word in every place that can hold content, for one person in one channel.
func fill(db audittest.DB, user, channel, word string) (running int64) {
	who := turn{User: user, UserName: word, Channel: channel, ChannelName: "room", Question: word, Answer: word, Link: word}
	done := db.Add(who, call{Arguments: word, Result: word})
	db.Exec(`UPDATE tool_calls SET decided_by = user_id, decided_by_name = user_name WHERE turn_id = $1`, done)
	db.Seal()
	who.Unfinished = true
	open := db.Add(who, call{Arguments: word, Result: word})
	db.Exec(`UPDATE turns SET state = 'waiting', checkpoint = to_json($2::text), envelope = '{}' WHERE id = $1`, open, word)
	db.Exec(`UPDATE threads SET summary = $2, summary_seq = 1 WHERE channel = $1`, channel, word)
	db.Exec(`UPDATE messages SET rounds = to_json(text) WHERE user_id = $1`, user)
	db.Exec(`INSERT INTO attachments (thread_id, seq, position, name, excerpt, text, image_type, problem)
		SELECT thread_id, seq, 0, text, text, text, '', '' FROM messages WHERE user_id = $1`, user)
	db.Exec(`INSERT INTO feedback (turn_id, user_id, user_name, good) VALUES ($1, $2, $3, true)`, done, user, word)
	db.Exec(`INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, error)
		VALUES ($1, 'm', now(), 1, 1, 0, 1, $2), (NULL, 'm', now(), 1, 1, 0, 1, $2)`, done, word)
	db.Exec(`INSERT INTO notes (platform, workspace, channel, user_id, user_name, text) VALUES ('slack', 'T1', $1, $2, $3, $3)`, channel, user, word)
	db.Exec(`INSERT INTO schedules (platform, workspace, channel, root, channel_name, direct, user_id, user_name, prompt, next_run_at)
		VALUES ('slack', 'T1', $1, '', '', false, $2, $3, $3, now())`, channel, user, word)
	return db.AddCall(open, call{Arguments: word, Status: store.CallRunning})
}

func TestForgetLeavesNothing(t *testing.T) {
	for name, target := range map[string]store.EraseTarget{"user": {User: "U1"}, "channel": {Platform: "slack", Channel: "C1"}} {
		t.Run(name, func(t *testing.T) {
			db := audittest.New(t)
			fill(db, "U2", "C2", "zebra")
			running := fill(db, "U1", "C1", "walrus")
			everywhere := tablesHolding(t, db, "walrus")
			if len(everywhere) != 9 {
				t.Fatalf("the word is in %v", everywhere)
			}
			head := wantIntact(t, db.Log).Head

			erased, err := db.Log.Forget(t.Context(), target, "Bo")
			if want := (audit.Erased{Messages: 2, Calls: 3, Notes: 1, Schedules: 1}); err != nil || erased != want {
				t.Fatalf("got %v, %v", erased, err)
			}
			if left := tablesHolding(t, db, "walrus"); len(left) > 0 {
				t.Errorf("the word is still in %v", left)
			}
			if db.Number(`SELECT count(*) FROM turns WHERE user_id = 'U1' AND stop_asked AND state = 'queued' AND envelope IS NOT NULL`) != 1 ||
				db.Number(`SELECT count(*) FROM turns`) != 4 ||
				db.Number(`SELECT count(*) FROM threads WHERE channel = 'C1' AND summary_seq = reset_seq AND revision = 1`) != 1 {
				t.Error("turns must stay, the unfinished one asked to stop, and the summary be dropped")
			}

			// The turn that was running finishes one call and makes another.
			db.Finish(running, "walrus")
			db.AddCall(4, call{Arguments: "walrus", Result: "walrus"})
			db.Seal()
			if left := tablesHolding(t, db, "walrus"); len(left) > 0 {
				t.Errorf("late calls left the word in %v", left)
			}
			if db.Number(`SELECT count(*) FROM call_index WHERE salt IS NULL AND cardinality(terms) = 7`) != 4 {
				t.Error("the index keeps salts or words")
			}
			wantFound(t, db, audit.Filter{Words: "walrus", ShowDirect: true})
			wantFound(t, db, audit.Filter{User: "U1"}, 7, 6, 5, 4)
			if kept := tablesHolding(t, db, "zebra"); !slices.Equal(kept, everywhere) {
				t.Errorf("another's word is only in %v", kept)
			}
			if report := wantIntact(t, db.Log, head); report.Erased != 4 {
				t.Errorf("got %+v", report)
			}
			if db.Number(`SELECT count(*) FROM events WHERE action = 'erasure' AND actor = 'Bo'`) != 1 {
				t.Error("the erasure was not recorded")
			}

			db.Exec(`UPDATE tool_calls SET result = 'planted' WHERE id = 4`)
			wantProblem(t, db.Log, "call 4 was changed after its erasure")
		})
	}
}

func TestForgetTouchesOnlyItsTarget(t *testing.T) {
	db := audittest.New(t)
	db.Add(turn{Question: "walrus"}, call{Result: "walrus"})
	db.Add(turn{User: "U2", Question: "same thread"}, call{Result: "same thread"})
	db.Add(turn{Platform: "discord", Question: "same ID"}, call{Result: "same ID"})
	for _, target := range []store.EraseTarget{{}, {Platform: "slack"}, {User: "U1", Channel: "C1"}} {
		if _, err := db.Log.Forget(t.Context(), target, "Bo"); err == nil {
			t.Errorf("%+v was accepted", target)
		}
	}
	if _, err := db.Log.Forget(t.Context(), store.EraseTarget{User: "Ana"}, "Bo"); !errors.Is(err, audit.ErrNothingHeld) {
		t.Errorf("got %v", err)
	}
	if _, err := db.Log.Forget(t.Context(), store.EraseTarget{Platform: "slack", User: "U1"}, "Bo"); err != nil {
		t.Fatal(err)
	}
	db.Add(turn{Question: "same person, later"}, call{Result: "same person, later"})
	db.Seal()
	wantFound(t, db, audit.Filter{Words: "same"}, 4, 3, 2)
	if got := db.Number(`SELECT count(*) FROM messages`); got != 3 {
		t.Errorf("%d messages are left", got)
	}
	wantIntact(t, db.Log)
}

// retain runs Retain until it has recorded a removal.
func retain(t *testing.T, db audittest.DB, keep audit.Retention) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		db.Log.Retain(ctx, keep)
	}()
	defer func() { stop(); <-done }()
	for deadline := time.Now().Add(time.Minute); db.Number(`SELECT count(*) FROM events WHERE action = 'retention'`) == 0; {
		if time.Now().After(deadline) {
			t.Fatal("retention recorded nothing")
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestRetentionOfConversations(t *testing.T) {
	db := audittest.New(t)
	old := time.Now().Add(-48 * time.Hour)
	db.Add(turn{Question: "walrus", Time: old}, call{Result: "audited"})
	db.Add(turn{Question: "still waits", Time: old, Unfinished: true})
	db.Add(turn{Question: "recent"})
	db.Add(turn{Question: "elsewhere", Channel: "C2"})
	db.Exec(`UPDATE threads SET summary = CASE channel WHEN 'C1' THEN 'walrus' ELSE 'zebra' END`)
	db.Exec(`INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, error)
		SELECT turn, 'm', now(), 1, 1, 0, 1, error FROM (VALUES (1, 'walrus'), (NULL, 'walrus'), (3, 'zebra')) failed (turn, error)`)
	db.Seal()

	retain(t, db, audit.Retention{Conversations: 24 * time.Hour})
	if left := tablesHolding(t, db, "walrus"); len(left) > 0 {
		t.Errorf("the word is still in %v", left)
	}
	if db.Number(`SELECT count(*) FROM messages`) != 3 || db.Number(`SELECT count(*) FROM turns`) != 4 || len(tablesHolding(t, db, "zebra")) != 2 {
		t.Error("too much was removed")
	}
	wantFound(t, db, audit.Filter{Words: "audited"}, 1)
	wantIntact(t, db.Log)
}

func TestRetentionOfTheAuditLog(t *testing.T) {
	db := sealedLog(t)
	early := wantIntact(t, db.Log).Head
	db.AddCall(1, call{Status: store.CallWaiting})
	cutoff := time.Now()
	db.Add(turn{}, call{Result: "recent"}, call{Result: "recent"})
	db.Seal()
	expire := func(keep audit.Retention) {
		t.Helper()
		if err := db.Log.Expire(t.Context(), keep, cutoff.Add(time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	expire(audit.Retention{})
	wantFound(t, db, audit.Filter{}, 8, 7, 6, 5, 4, 3, 2, 1)

	expire(audit.Retention{Audit: time.Hour})
	db.Seal()
	wantFound(t, db, audit.Filter{}, 8, 7, 6)
	if report := wantIntact(t, db.Log, early); report.Floor.Position != 6 || report.Sealed != 3 {
		t.Errorf("got %+v", report)
	}
	if db.Number(`SELECT count(*) FROM events WHERE action <> 'retention'`) != 0 || db.Number(`SELECT count(*) FROM call_index`) != 2 ||
		db.Number(`SELECT count(*) FROM messages`) != 6 {
		t.Error("old events and terms must go, and messages stay")
	}

	// Looking old does not get a row removed.
	db.Exec(`UPDATE seals SET sealed_at = '2000-01-01'; UPDATE tool_calls SET started_at = '2000-01-01'`)
	expire(audit.Retention{Audit: time.Hour})
	if got := db.Number(`SELECT count(*) FROM tool_calls`); got != 3 {
		t.Errorf("%d calls are left", got)
	}
}
