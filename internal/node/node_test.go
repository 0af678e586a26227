package node

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func join(t *testing.T, db *store.Store) *Node {
	n, err := Join(t.Context(), db, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.Leave)
	return n
}

func TestALeaderResignsBeforeAnotherTakesOver(t *testing.T) {
	db := pgtest.Store(t)
	first, second := join(t, db), join(t, db)
	leading, ended := make(chan context.Context), make(chan error)
	release := make(chan struct{})
	go func() {
		ended <- first.Lead(t.Context(), "gateway", func(ctx context.Context) error {
			leading <- ctx
			<-release // as if it were frozen, so that only the lapse of its heartbeat frees the lease
			return ctx.Err()
		})
	}()
	firstTerm := <-leading
	if held, err := db.TakeLease(t.Context(), "gateway", second.ID()); held || err != nil {
		t.Fatalf("a live node lost its lease: %v", err)
	}

	start := time.Now()
	first.stop()
	err := second.Lead(t.Context(), "gateway", func(context.Context) error { return firstTerm.Err() })
	close(release)
	if !errors.Is(err, context.Canceled) || !errors.Is(<-ended, context.Canceled) || first.AliveSince(start) {
		t.Errorf("both nodes led at once: %v", err)
	}
}

func TestAGapInTheHeartbeatIsNotForgotten(t *testing.T) {
	n := join(t, pgtest.Store(t))
	before := time.Now()
	n.mu.Lock()
	n.lastBeat = n.lastBeat.Add(-store.DeadAfter)
	n.mu.Unlock()
	if err := n.beat(t.Context()); err != nil {
		t.Fatal(err)
	}
	if n.AliveSince(before) || !n.AliveSince(time.Now()) {
		t.Error("after a gap, the node must doubt what it held before, and only that")
	}
}
