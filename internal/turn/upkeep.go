package turn

import (
	"context"
	"errors"
	"log/slog"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/store"
)

const upkeepEvery = 500 * time.Millisecond

// upkeep does what nobody's message sets off. Every replica does all of it, so none is special.
type upkeep struct {
	store   *store.Store
	node    *node.Node
	claims  *claims
	queue   *queue
	metrics *metrics.Metrics
	logger  *slog.Logger
	running sync.WaitGroup
}

// repeat runs a step twice a second until ctx ends. Each has a goroutine of its own, so that a stuck platform holds up no other.
func (u *upkeep) repeat(ctx context.Context, name string, step func(context.Context) error) {
	failures := logonce.New(u.logger)
	u.running.Go(func() {
		for ctx.Err() == nil {
			limited, cancel := context.WithTimeout(ctx, 30*time.Second)
			// While the database is away, the heartbeat says so.
			if err := step(limited); err != nil && ctx.Err() == nil && u.node.AliveSince(time.Now()) {
				failures.Error("upkeep failed", "step", name, "error", err)
			}
			cancel()
			_ = clock.Sleep(ctx, upkeepEvery) // the loop looks at ctx
		}
	})
}

// relayStops interrupts the turns that were stopped through another process.
func (u *upkeep) relayStops(ctx context.Context) error {
	turns, _ := u.claims.running()
	if len(turns) == 0 {
		return nil
	}
	stopped, err := u.store.StopsAsked(ctx, turns)
	u.claims.interrupt(stopped...)
	return err
}

// recover frees the threads whose attempts have died, here or elsewhere.
func (u *upkeep) recover(ctx context.Context) error {
	// Unless this node has been connected for a while, the silence of others may only mean that the database was away.
	trustSilence := u.node.AliveSince(time.Now().Add(-store.DeadAfter))
	running, _ := u.claims.running()
	stranded, err := u.store.FindStranded(ctx, u.node.ID(), running, trustSilence)
	_, claimed := u.claims.running() // read second, so that it has every claim that the query saw
	for _, turn := range stranded {
		if turn.Node == u.node.ID() && claimed[turn.Message] {
			continue
		}
		writes := []store.Statement{turn.Hold(), turn.Recover(u.node.ID())}
		abandoned := turn.Orphaned || turn.Crashes > maxCrashes
		if abandoned {
			writes = append(writes, gate.CloseAll(turn.Turn), store.EndTurn(turn.Turn, store.Undelivered, nil, "", nil, nil, new([]int64)), store.RestartSchedule(turn.Turn))
		}
		// The fence fails if another node got here first, or the attempt has ended well since.
		if err := u.store.Do(ctx, writes...); errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrOvertaken) {
			continue
		} else if err != nil {
			return err
		}
		u.metrics.Recovered.Inc()
		u.logger.Info("recovered a turn from a dead attempt", "turn", turn.Turn, "abandoned", abandoned)
		u.queue.wake(ctx, turn.Thread)
	}
	return err
}

// reoffer returns the step that replaces a queue's lost jobs, such as one that a dying process had just fetched.
// A turn that stays ready may only be waiting for a free worker, so it is offered again after 1, 2, 4, 8… polls.
func (u *upkeep) reoffer(queue string) func(context.Context) error {
	const oldest = 64
	polls := map[int64]uint{}
	return func(ctx context.Context) error {
		ready, err := u.store.OldestReady(ctx, queue, oldest)
		before := polls
		polls = map[int64]uint{}
		ready = slices.DeleteFunc(ready, func(turn store.Ready) bool {
			polls[turn.Turn] = before[turn.Turn] + 1
			return bits.OnesCount(before[turn.Turn]) != 1
		})
		return errors.Join(err, u.queue.offer(ctx, ready))
	}
}
