package turn

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/store"
)

const (
	// lingerTime is how long a write waits for a commit that it can share.
	lingerTime = 250 * time.Millisecond
	// outagePatience is how long an attempt waits for the database to come back.
	outagePatience = 2 * time.Minute
	// handoverTime is how long an attempt that is shut down has to save its work.
	handoverTime = time.Second
)

// journal writes an attempt's progress, in order and behind the fence. What
// must be durable before the next step is committed at once. What only saves
// work after a crash lingers, and usually travels with the turn's last commit,
// after the answer has been shown.
type journal struct {
	life  context.Context
	abort context.CancelCauseFunc
	store *store.Store
	node  *node.Node
	fence store.Fence

	// sending is held across a commit, so that commits keep their order.
	sending sync.Mutex

	mu      sync.Mutex
	pending []store.Write
	// checkpoint makes the latest one. It is nil once that is stored.
	checkpoint func() store.Write
	timer      *time.Timer
	// held is when the fence was last known to hold.
	held   time.Time
	closed bool
}

// later queues writes, for lingerTime at most.
func (j *journal) later(writes ...store.Write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pending = append(j.pending, writes...)
	j.linger()
}

// setCheckpoint queues a checkpoint, in place of any that is still queued.
func (j *journal) setCheckpoint(write func() store.Write) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.checkpoint = write
	j.linger()
}

func (j *journal) linger() {
	if j.timer == nil && !j.closed {
		// A failure leaves the writes queued, for the next commit to report.
		j.timer = time.AfterFunc(lingerTime, func() { _ = j.commit() })
	}
}

// cargo is how much of what is queued a commit takes along.
type cargo int

const (
	nothingElse cargo = iota
	theCheckpoint
	everything
)

// take removes cargo from the queue. If its commit fails, restore puts it back.
func (j *journal) take(cargo cargo) (writes []store.Write, restore func()) {
	var pending []store.Write
	var checkpoint func() store.Write
	j.mu.Lock()
	if cargo >= theCheckpoint {
		checkpoint, j.checkpoint = j.checkpoint, nil
	}
	if cargo == everything && j.timer != nil {
		j.timer.Stop()
		j.timer = nil
	}
	if cargo == everything {
		pending, j.pending = j.pending, nil
	}
	j.mu.Unlock()

	writes = pending
	if checkpoint != nil {
		writes = append(slices.Clip(pending), checkpoint())
	}
	return writes, func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.pending = append(pending, j.pending...)
		if j.checkpoint == nil {
			j.checkpoint = checkpoint
		}
	}
}

// commit makes these writes durable, with everything that is queued.
func (j *journal) commit(writes ...store.Write) error { return j.commitWith(everything, writes...) }

// commitWith is commit for someone who is waiting, and needs less.
func (j *journal) commitWith(cargo cargo, writes ...store.Write) error {
	return j.send(j.store.Commit, cargo, writes, false)
}

// release is the attempt's last commit; it passes the thread on.
func (j *journal) release(writes ...store.Write) error {
	return j.send(j.store.Release, everything, writes, true)
}

// dropCheckpoint saves storing a checkpoint that the end of the turn would erase.
func (j *journal) dropCheckpoint() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.checkpoint = nil
}

func (j *journal) send(apply func(context.Context, store.Fence, ...store.Write) error, cargo cargo, writes []store.Write, last bool) error {
	j.sending.Lock()
	defer j.sending.Unlock()
	if j.closed {
		return store.ErrFenced
	}
	queued, restore := j.take(cargo)
	all := slices.Concat(queued, writes)

	var sent time.Time
	err := j.persist(func(ctx context.Context) error {
		sent = time.Now()
		return apply(ctx, j.fence, all...)
	})
	if err != nil {
		restore()
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.held, j.closed = sent, last
	return nil
}

// persist runs a step against the database, and waits out an outage. When the
// outage outlasts its patience, or the turn has passed on, it ends the attempt.
func (j *journal) persist(step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(j.life, outagePatience)
	defer cancel()
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := step(ctx)
		if !store.Transient(err) || clock.Sleep(ctx, pause) != nil {
			return j.abortIfLost(err)
		}
	}
}

func (j *journal) abortIfLost(err error) error {
	if errors.Is(err, store.ErrFenced) || store.Transient(err) {
		j.abort(err)
	}
	return err
}

// confirm returns nil if this attempt still owns the turn. Call it just before
// anything that the outside world can see: a process that was frozen may have
// been replaced. It asks the database only after a gap in the heartbeat.
func (j *journal) confirm() error {
	if err := context.Cause(j.life); err != nil {
		return err
	}
	j.mu.Lock()
	held := j.held
	j.mu.Unlock()
	if j.node.AliveSince(held) {
		return nil
	}
	return j.commit()
}

// close saves what is still queued, for the attempt that takes over.
func (j *journal) close() {
	j.sending.Lock()
	defer j.sending.Unlock()
	if writes, _ := j.take(everything); len(writes) > 0 && !j.closed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(j.life), handoverTime)
		defer cancel()
		_ = j.store.Commit(ctx, j.fence, writes...) // the next attempt can do without
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
}
