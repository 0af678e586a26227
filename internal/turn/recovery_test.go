package turn_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

func (d *desk) exec(sql string) {
	d.Helper()
	_, err := d.db.Pool().Exec(d.Context(), sql)
	d.check(err)
}

func (d *desk) holds(condition string) (holds bool) {
	d.Helper()
	d.check(d.db.Pool().QueryRow(d.Context(), `SELECT `+condition).Scan(&holds))
	return holds
}

func (d *desk) await(condition string) {
	d.Helper()
	for deadline := time.Now().Add(time.Minute); !d.holds(condition); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.Fatal("timed out before", condition)
		}
	}
}

// holdReaper stops the reaper after it has noted what is running here, and before it looks at the threads.
func (d *desk) holdReaper() (release func()) {
	d.Helper()
	tx, err := d.db.Pool().Begin(d.Context())
	d.check(err)
	release = func() { _ = tx.Rollback(context.Background()) }
	d.Cleanup(release)
	_, err = tx.Exec(d.Context(), `SET LOCAL idle_in_transaction_session_timeout = 0; LOCK river_job`)
	d.check(err)
	d.await(`EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%WITH alive AS%')`)
	return release
}

// A stalled disk holds up commits and the reaper alike, and lets them go together.
func TestASlowCommitIsNotTakenForALostTurn(t *testing.T) {
	proceed := make(chan struct{})
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "waits", Effect: tools.Read}, func(context.Context, tools.Call) error { <-proceed; return nil })}
	})
	d.exec(`ALTER TABLE turns ALTER created_at SET DEFAULT now() - interval '10 seconds'`)
	release := d.holdReaper()
	answers := d.send("t", "1", "/tool waits {}")
	release()
	for range 2 { // a round can be held twice: to prepare its query, and to run it
		d.holdReaper()()
	}
	close(proceed)
	if answer := <-answers; answer.Failed || d.holds(`EXISTS (SELECT FROM turns WHERE crashes > 0)`) {
		t.Errorf("a running turn was given to a second attempt, and got %+v", answer)
	}
}

func TestAPanicWhileWithdrawingEndsOnlyThatAttempt(t *testing.T) {
	var fenced, panicked sync.Once
	d := newDesk(t, func(db *store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "loses", Effect: tools.Read}, func(ctx context.Context, _ tools.Call) (err error) {
			fenced.Do(func() { _, err = db.Pool().Exec(ctx, `UPDATE threads SET job_id = 1000000`) })
			return err
		})}
	})
	d.finish = func(chat.Answer) { panicked.Do(func() { panic("a fault in delivery") }) }
	if answer := <-d.send("t", "1", "/tool loses {}"); !strings.HasPrefix(answer.Text, "fine") {
		t.Errorf("got %+v", answer)
	}
}

func TestStopDoesNotWaitForAStuckAdapter(t *testing.T) {
	stuck, free := make(chan struct{}), make(chan struct{})
	defer close(free)
	d := newDesk(t, noTools)
	d.finish = func(chat.Answer) { close(stuck); <-free }
	d.send("t", "1", "/help")
	<-stuck

	over, cancel := context.WithCancel(t.Context())
	cancel()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		d.runner.Stop(over)
	}()
	select {
	case <-stopped:
	case <-time.After(30 * time.Second):
		t.Error("Stop is still waiting")
	}
}

func TestErasingAParkedTurnWithdrawsItsApproval(t *testing.T) {
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "write", Effect: tools.Write}, func(context.Context, tools.Call) error { return nil })}
	})
	<-d.send("t", "1", "/tool write {}")
	d.await(`EXISTS (SELECT FROM turns WHERE state = 'waiting')`)
	d.check(d.db.InTx(t.Context(), func(ctx context.Context) error {
		_, _, err := d.db.EraseThreads(ctx, store.EraseTarget{User: "ana"}, []int64{1}, []int64{1})
		return err
	}))
	d.await(`EXISTS (SELECT FROM turns WHERE state = 'done')`)
	if d.holds(`EXISTS (TABLE approvals) OR EXISTS (SELECT FROM tool_calls WHERE finished_at IS NULL)`) {
		t.Error("the turn is done, but its call still waits")
	}
}
