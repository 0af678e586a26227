// Package journal writes an attempt's progress, in order and behind its fence.
// What must be durable before the next step is committed at once. What only saves
// work after a crash can wait, and usually goes with the turn's last commit.
package journal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/stack"
	"github.com/errandbot/errand/internal/store"
)

const (
	// maxDelay is how long a write waits for a commit that it can share.
	maxDelay = 250 * time.Millisecond
	// CloseTime is how long an attempt that is shut down has to save its work.
	CloseTime = time.Second
)

// Journal belongs to one attempt, and is safe for concurrent use.
type Journal struct {
	ctx   context.Context
	abort context.CancelCauseFunc
	store *store.Store
	node  *node.Node
	fence store.Fence
	payer store.Scope

	// sending is held across a commit, so that commits keep their order.
	sending sync.Mutex
	// background is read-locked by each commit that its caller does not wait for. awaitStarted locks it.
	background sync.RWMutex

	mu      sync.Mutex
	pending []store.Statement
	// checkpoint makes the latest one. It is nil once that is stored.
	checkpoint func() store.Statement
	timer      *time.Timer
	// held is when the fence was last known to hold.
	held   time.Time
	closed bool
}

// Open returns the journal of a claim that was sent at a time. The context that
// it returns ends with store.ErrFenced if the thread turns out to have another owner.
func Open(ctx context.Context, st *store.Store, self *node.Node, fence store.Fence, payer store.Scope, claimed time.Time) (*Journal, context.Context) {
	j := &Journal{store: st, node: self, fence: fence, payer: payer, held: claimed}
	j.ctx, j.abort = context.WithCancelCause(ctx)
	return j, j.ctx
}

// Later queues writes, for maxDelay at most.
func (j *Journal) Later(writes ...store.Statement) {
	j.queue(func() { j.pending = append(j.pending, writes...) })
}

// SetCheckpoint queues a checkpoint, in place of any that is still queued.
func (j *Journal) SetCheckpoint(write func() store.Statement) {
	j.queue(func() { j.checkpoint = write })
}

func (j *Journal) queue(change func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change()
	if j.timer == nil && !j.closed {
		// A failure leaves the writes queued, for the next commit to report.
		j.timer = time.AfterFunc(maxDelay, func() { _ = j.Flush() })
	}
}

// include is how much of what is queued a commit takes along.
type include int

const (
	includeNone include = iota
	includeCheckpoint
	includeAll
)

// Commit makes these writes durable, and nothing else.
func (j *Journal) Commit(writes ...store.Statement) error {
	return j.send(j.ctx, j.fence.Hold(), includeNone, writes, false)
}

// CommitWithCheckpoint makes these writes durable together with the latest checkpoint.
func (j *Journal) CommitWithCheckpoint(writes ...store.Statement) error {
	return j.send(j.ctx, j.fence.Hold(), includeCheckpoint, writes, false)
}

// StartCommit is CommitWithCheckpoint without the wait. Confirm waits for it instead, so
// nothing that depends on it is shown or run before it is durable. If it fails, the attempt ends.
func (j *Journal) StartCommit(writes ...store.Statement) {
	j.background.RLock()
	go func() {
		defer j.background.RUnlock()
		stack.Grow()
		if err := j.CommitWithCheckpoint(writes...); err != nil {
			j.abort(err)
		}
	}()
}

// Flush makes these writes durable together with everything that is queued.
func (j *Journal) Flush(writes ...store.Statement) error {
	return j.send(j.ctx, j.fence.Hold(), includeAll, writes, false)
}

// awaitStarted returns once the commits that StartCommit began have ended.
func (j *Journal) awaitStarted() {
	j.background.Lock()
	defer j.background.Unlock()
}

// Release is the last commit, and frees the thread.
func (j *Journal) Release(writes ...store.Statement) error {
	j.awaitStarted() // a turn that shows nothing has not called Confirm
	return j.send(j.ctx, j.fence.Release(), includeAll, writes, true)
}

// Close saves what is still queued, if it can, for the attempt that takes over.
func (j *Journal) Close() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(j.ctx), CloseTime)
	defer cancel()
	j.abort(nil)
	_ = j.send(ctx, j.fence.Hold(), includeAll, nil, true) // the next attempt can do without
}

func (j *Journal) send(ctx context.Context, fence store.Statement, with include, writes []store.Statement, last bool) error {
	j.sending.Lock()
	defer j.sending.Unlock()
	if j.closed {
		return store.ErrFenced
	}
	var pending []store.Statement
	var checkpoint func() store.Statement
	j.mu.Lock()
	if with >= includeCheckpoint {
		checkpoint, j.checkpoint = j.checkpoint, nil
	}
	if with == includeAll {
		if j.timer != nil {
			j.timer.Stop()
		}
		pending, j.pending, j.timer = j.pending, nil, nil
	}
	j.mu.Unlock()

	if checkpoint != nil {
		writes = slices.Insert(writes, 0, checkpoint())
	}
	if with == includeAll && len(pending)+len(writes) == 0 {
		return nil
	}
	all := slices.Concat([]store.Statement{fence}, pending, writes)
	var sent time.Time
	err := j.retry(ctx, func() error {
		sent = time.Now()
		return j.store.DoShared(ctx, j.fence.Thread, j.payer, all...)
	})

	j.mu.Lock()
	defer j.mu.Unlock()
	if err == nil {
		j.held, j.closed = sent, last
		return nil
	}
	if j.pending = append(pending, j.pending...); j.checkpoint == nil {
		j.checkpoint = checkpoint
	}
	return err
}

// InTx commits work together with the writes that it returns. It cannot know whether
// a commit that was cut off went through, so it then ends the attempt and leaves that to the next.
func (j *Journal) InTx(work func(tx *store.Store) []store.Statement) error {
	err := j.store.InTx(j.ctx, func(tx *store.Store) error {
		return tx.Do(j.ctx, slices.Insert(work(tx), 0, j.fence.Hold())...)
	})
	if errors.Is(err, store.ErrFenced) || store.Transient(err) {
		j.abort(err)
	}
	return err
}

// Read runs a query, and waits out an outage of the database.
func Read[T any](j *Journal, query func(context.Context) (T, error)) (result T, err error) {
	err = j.retry(j.ctx, func() (err error) {
		result, err = query(j.ctx)
		return err
	})
	return result, err
}

func (j *Journal) retry(ctx context.Context, try func() error) error {
	err := clock.Backoff{Next: 20 * time.Millisecond, Limit: time.Second}.Retry(ctx, try, store.Transient)
	if errors.Is(err, store.ErrFenced) {
		j.abort(err)
	}
	return err
}

// Confirm returns nil if this attempt still owns the thread. Call it just before
// anything that the outside world can see: a process that was frozen may have
// been replaced. It asks the database only after a gap in the heartbeat.
func (j *Journal) Confirm() error {
	j.awaitStarted()
	j.mu.Lock()
	held := j.held
	j.mu.Unlock()
	if err := context.Cause(j.ctx); err != nil || j.node.AliveSince(held) {
		return err
	}
	return j.Commit()
}
