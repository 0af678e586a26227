package turn_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/erase"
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

// A stalled disk holds up a claim's commit, which upkeep may then see before this process does.
func TestASlowCommitIsNotTakenForALostTurn(t *testing.T) {
	d := newDesk(t, noTools)
	d.exec(`
		CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.6); RETURN NULL; END';
		CREATE CONSTRAINT TRIGGER stall AFTER UPDATE OF owner ON threads INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`)
	answer := <-d.send("t", "1", "/help")
	d.await(`EXISTS (SELECT FROM turns WHERE state = 'done')`)
	if answer.Failed || d.holds(`EXISTS (SELECT FROM turns WHERE crashes > 0)`) {
		t.Errorf("a running turn was given to a second attempt, and got %+v", answer)
	}
}

func TestATurnWhoseJobIsLostIsOfferedAgain(t *testing.T) {
	proceed := make(chan struct{})
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "waits", Effect: tools.Read}, func(context.Context, tools.Call) error { <-proceed; return nil })}
	})
	// As if a process had fetched the first job and died.
	d.exec(`
		CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.queue = ''nowhere''; RETURN NEW; END';
		CREATE TRIGGER lose BEFORE INSERT ON river_job FOR EACH ROW WHEN (NEW.id = 1) EXECUTE FUNCTION lose()`)
	first, second := d.send("t", "1", "/tool waits {}"), d.send("t", "2", "/help")
	close(proceed)
	<-first
	if answer := <-second; answer.Failed || !d.holds(`EXISTS (SELECT FROM river_job WHERE queue = 'nowhere')`) {
		t.Errorf("got %+v, or no job was lost", answer)
	}
}

func TestAStopIsNotACrash(t *testing.T) {
	running := make(chan struct{})
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "waits", Effect: tools.Read}, func(ctx context.Context, _ tools.Call) error {
			close(running)
			<-ctx.Done()
			return ctx.Err()
		})}
	})
	d.send("t", "1", "/tool waits {}")
	<-running
	over, cancel := context.WithCancel(t.Context())
	cancel()
	d.engine.Stop(over)
	if !d.holds(`(SELECT resumed AND crashes = 0 AND state = 'queued' AND owner IS NULL FROM turns JOIN threads t ON t.id = thread_id)`) {
		t.Error("the turn was not handed over cleanly")
	}
}

func TestAPanicWhileWithdrawingEndsOnlyThatAttempt(t *testing.T) {
	var fenced, panicked sync.Once
	d := newDesk(t, func(db *store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "loses", Effect: tools.Read}, func(ctx context.Context, _ tools.Call) (err error) {
			fenced.Do(func() { _, err = db.Pool().Exec(ctx, `UPDATE threads SET epoch = epoch + 1`) })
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
		d.engine.Stop(over)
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
	_, err := erase.Forget(t.Context(), d.db, d.log, store.Scope{User: "ana"}, "Bo")
	d.check(err)
	d.await(`EXISTS (SELECT FROM turns WHERE state = 'done')`)
	if d.holds(`EXISTS (TABLE waits) OR EXISTS (SELECT FROM tool_calls WHERE finished_at IS NULL)`) {
		t.Error("the turn is done, but its call still waits")
	}
}
