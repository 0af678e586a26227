// Package node is one running process as the others see it: a heartbeat, and
// the leases that last as long as the heartbeat does.
package node

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/store"
)

const (
	beatEvery = time.Second
	// A node doubts itself well before others may take it for dead.
	doubtAfter = store.DeadAfter - 2*time.Second
)

// Node is this process. It is the chat.State of its adapters.
type Node struct {
	store *store.Store
	id    string
	// pulse is a connection of its own, for heartbeats.
	pulse  *store.Store
	logger *slog.Logger
	stop   context.CancelFunc
	done   chan struct{}

	mu sync.Mutex
	// lastBeat is when the latest heartbeat that got through was sent.
	lastBeat time.Time
	// steadySince is when the present unbroken run of heartbeats began.
	steadySince time.Time
}

var _ chat.State = (*Node)(nil)

// Join announces a new node and keeps it alive until Leave.
func Join(ctx context.Context, db *store.Store, logger *slog.Logger) (*Node, error) {
	n := &Node{store: db, id: "node-" + strings.ToLower(rand.Text()[:12]), logger: logger, done: make(chan struct{})}
	var err error
	if n.pulse, err = db.ForHeartbeats(ctx); err != nil {
		return nil, err
	}
	if err := n.beat(ctx); err != nil {
		n.pulse.Close()
		return nil, err
	}
	ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	go n.keepBeating(ctx)
	return n, nil
}

// ID is new at each start.
func (n *Node) ID() string { return n.id }

// Leave lets other nodes take over at once whatever this one left unfinished.
func (n *Node) Leave() {
	n.stop()
	<-n.done
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	defer n.pulse.Close()
	if err := n.pulse.Do(ctx, store.SignOff(n.id)); err != nil {
		n.logger.Warn("could not sign off; other replicas will take over in a few seconds", "error", err)
	}
}

func (n *Node) keepBeating(ctx context.Context) {
	defer close(n.done)
	failing := false
	for clock.Sleep(ctx, beatEvery) == nil {
		err := n.beat(ctx)
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			n.logger.Error("the database is out of reach", "error", err)
		case err == nil && failing:
			n.logger.Info("the database is back")
		}
		failing = err != nil
	}
}

func (n *Node) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, store.DeadAfter)
	defer cancel()
	sent := now()
	if err := n.pulse.Do(ctx, store.Beat(n.id)); err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if arrived := now(); arrived.Sub(n.lastBeat) > doubtAfter {
		n.steadySince = arrived
	}
	n.lastBeat = sent
	return nil
}

// now has no monotonic reading, which would stand still while a machine sleeps.
func now() time.Time { return time.Now().Round(0) }

// AliveSince reports whether this node has been visibly alive from t until now.
// If so, nobody can have taken over what it held at t.
func (n *Node) AliveSince(t time.Time) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !t.Before(n.steadySince) && now().Sub(n.lastBeat) < doubtAfter
}

// Get implements chat.State.
func (n *Node) Get(ctx context.Context, key string) (string, error) { return n.store.Setting(ctx, key) }

// Set implements chat.State.
func (n *Node) Set(ctx context.Context, key, value string) error {
	return n.store.Do(ctx, store.SaveSetting(key, value))
}

// Threads implements chat.State.
func (n *Node) Threads(ctx context.Context, platform chat.Platform, since time.Time, limit int) ([]chat.ThreadID, error) {
	return n.store.Threads(ctx, platform, since, limit)
}

// Lead implements chat.State.
func (n *Node) Lead(ctx context.Context, name string, lead func(context.Context) error) error {
	const poll = 250 * time.Millisecond

	var taken time.Time
	for {
		taken = now()
		if held, err := n.store.TakeLease(ctx, name, n.id); err == nil && held && n.AliveSince(taken) {
			break
		}
		if clock.Sleep(ctx, poll) != nil {
			return ctx.Err()
		}
	}
	leading, resign := context.WithCancel(ctx)
	go func() {
		defer resign()
		for n.AliveSince(taken) {
			if clock.Sleep(leading, poll) != nil {
				return
			}
		}
	}()
	err := lead(leading)
	resign()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = n.store.Do(ctx, store.DropLease(name, n.id)) // it lapses with the heartbeat in any case
	return err
}
