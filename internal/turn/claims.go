package turn

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/stack"
	"github.com/errandbot/errand/internal/store"
)

// A turn that has been in one crash is resumed like any other. After two it is a suspect, and
// only so many run at once; after three it runs alone among them, which clears the bystanders.
const suspectsAtOnce = 16

// claim is this process's hold on a turn, from before it is sent until its attempt ends.
type claim struct {
	message chat.MessageID
	sent    time.Time
	// turn is set, under the claims' lock, once the claim has succeeded.
	turn *store.Turn
	// stopped ends when someone stops the turn.
	stopped context.Context
	stop    context.CancelFunc
	// leave takes the claim off this process's list.
	leave func()
}

// stoppable returns a context that also ends, with reply.ErrStopped, when the turn is stopped.
func (c *claim) stoppable(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(c.stopped, func() { cancel(reply.ErrStopped) })
	return ctx
}

// claims are the turns that this process has taken, or is taking.
type claims struct {
	// ctx ends the attempts when the process can wait for them no longer.
	ctx      context.Context
	store    *store.Store
	node     string
	loading  store.Loading
	run      func(context.Context, *claim)
	inFlight prometheus.Gauge
	suspects *semaphore.Weighted
	direct   sync.WaitGroup

	mu   sync.Mutex
	held map[*claim]bool
	// free counts the turns of each platform that may still start straight after their commit.
	free     map[chat.Platform]int
	stopping bool
}

// take is the one way to own a thread. It returns nil if the turn is not next, or the thread has an owner.
func (cs *claims) take(ctx context.Context, lock []store.Statement, target store.Target, loading store.Loading) (*claim, error) {
	c := &claim{message: target.Message, sent: time.Now()}
	c.stopped, c.stop = context.WithCancel(context.Background())
	c.leave = func() { cs.locked(func() { delete(cs.held, c) }) }
	// Listed first, so that upkeep never takes a claim that is on its way for a lost one.
	cs.locked(func() { cs.held[c] = true })
	turn, err := cs.store.Claim(ctx, lock, target, cs.node, loading)
	if turn == nil {
		c.leave()
		return nil, err
	}
	cs.locked(func() { c.turn = turn })
	return c, nil
}

func (cs *claims) work(c *claim) {
	cs.inFlight.Inc()
	defer cs.inFlight.Dec()
	defer c.leave()
	cs.run(cs.ctx, c)
}

// commit stores a question and, if this process has a free place and the thread is idle, starts its turn.
// Most turns start so, in one round trip and with no job.
func (cs *claims) commit(ctx context.Context, q store.Question) (started bool, err error) {
	platform, hasPlace := q.Thread.Platform, false
	cs.locked(func() {
		if hasPlace = cs.free[platform] > 0 && !cs.stopping; hasPlace {
			cs.free[platform]--
			cs.direct.Add(1)
		}
	})
	if !hasPlace {
		return false, cs.store.Do(ctx, store.Ask(q)...)
	}
	done := func() {
		cs.locked(func() { cs.free[platform]++ })
		cs.direct.Done()
	}
	loading, target := cs.loading, store.Target{ThreadID: q.Home, Message: q.ID, New: true}
	if q.Home.Root == q.ID && len(q.Before) == 0 {
		loading.Entries = 0 // nothing comes before a thread's root, so there is no memory to read
	}
	c, err := cs.take(ctx, store.Ask(q), target, loading)
	if c == nil {
		done()
		return false, err
	}
	if q.Entry.Seq = c.turn.Seq; loading.Entries == 0 && !c.turn.StopAsked {
		c.turn.Memory.Entries = []store.Entry{q.Entry}
	}
	go func() {
		defer done()
		stack.Grow()
		cs.work(c)
	}()
	return true, nil
}

// resume is the work of a turnJob. A job only says that a turn may be ready, so a repeat does nothing.
func (cs *claims) resume(ctx context.Context, job turnJob) error {
	if job.Crashes >= 2 {
		weight := int64(1)
		if job.Crashes >= 3 {
			weight = suspectsAtOnce
		}
		if cs.suspects.Acquire(ctx, weight) != nil {
			return nil
		}
		defer cs.suspects.Release(weight)
	}
	c, err := cs.take(ctx, []store.Statement{store.LockThreads(job.Thread)}, job.Target, cs.loading)
	if c != nil {
		cs.work(c)
	}
	return err
}

// running returns the turns that have been claimed, and the messages of all claims, even those still on their way.
func (cs *claims) running() (turns []int64, messages map[chat.MessageID]bool) {
	messages = map[chat.MessageID]bool{}
	cs.locked(func() {
		for c := range cs.held {
			if messages[c.message] = true; c.turn != nil {
				turns = append(turns, c.turn.ID)
			}
		}
	})
	return turns, messages
}

// interrupt stops turns at once if they run here. Elsewhere, upkeep does.
func (cs *claims) interrupt(turns ...int64) {
	cs.locked(func() {
		for c := range cs.held {
			if c.turn != nil && slices.Contains(turns, c.turn.ID) {
				c.stop()
			}
		}
	})
}

func (cs *claims) locked(change func()) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	change()
}
