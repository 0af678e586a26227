// Package lanes handles a platform's events in order within a conversation, and conversations side by side.
package lanes

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/stack"
)

const (
	// MaxWaiting bounds the jobs in memory.
	MaxWaiting = 4096
	maxWorking = 64
)

// Job handles one event.
type Job struct {
	// At is when the event happened.
	At time.Time
	// Do is repeated until it succeeds, panics, is refused by the platform, or Patience has run out.
	Do       func(context.Context) error
	Patience time.Duration
	// Done is called once. Handled is false if the event is still owed, having run out of patience or met a shutdown.
	Done func(handled bool)

	added, firstFailed time.Time
	failures           int
}

// Lanes runs jobs until its context ends.
type Lanes struct {
	// Block is how long a job that keeps failing holds up those behind it. It is still tried before
	// each of them, so an outage keeps the order, and one bad event does not stop its conversation.
	Block time.Duration

	ctx     context.Context
	logger  *slog.Logger
	working chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	queues  map[string][]*Job
	waiting int
}

// New returns lanes with nothing to do.
func New(ctx context.Context, logger *slog.Logger) *Lanes {
	return &Lanes{Block: 30 * time.Second, ctx: ctx, logger: logger, working: make(chan struct{}, maxWorking), queues: map[string][]*Job{}}
}

// Add queues a job, unless too many are waiting.
func (l *Lanes) Add(lane string, job Job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil || l.waiting >= MaxWaiting {
		return false
	}
	job.added = time.Now()
	l.waiting++
	_, active := l.queues[lane]
	if l.queues[lane] = append(l.queues[lane], &job); !active {
		l.running.Go(func() { l.work(lane) })
	}
	return true
}

// Has reports whether a lane has a job that is not over.
func (l *Lanes) Has(lane string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.queues[lane]) > 0
}

// Rush starts a job that a person is waiting for, behind nothing.
func (l *Lanes) Rush(job Job) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() == nil {
		l.running.Go(func() { l.Run(job) })
	}
}

// Run does a job on the caller's goroutine.
func (l *Lanes) Run(job Job) {
	job.added = time.Now()
	for pause := backoff(); !l.try(&job); {
		_ = pause.Wait(l.ctx) // try looks at the context
	}
}

func backoff() clock.Backoff { return clock.Backoff{Next: 50 * time.Millisecond, Limit: time.Second} }

// work goes through a lane from its oldest job, and starts again after each failure.
func (l *Lanes) work(lane string) {
	stack.Grow()
	for pause, next := backoff(), 0; ; {
		job, more := l.job(lane, next)
		if !more {
			return
		}
		over := false
		if job != nil {
			l.working <- struct{}{}
			over = l.try(job)
			<-l.working
		}
		switch {
		case over:
			l.remove(lane, next)
			pause, next = backoff(), 0
		case job != nil && time.Since(job.firstFailed) >= l.Block:
			next++
		default:
			_ = pause.Wait(l.ctx) // try looks at the context
			next = 0
		}
	}
}

// job returns a lane's job at an index, or nil. It closes a lane that has no more.
func (l *Lanes) job(lane string, i int) (job *Job, more bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.queues[lane]
	if len(queue) == 0 {
		delete(l.queues, lane)
	} else if i < len(queue) {
		job = queue[i]
	}
	return job, len(queue) > 0
}

func (l *Lanes) remove(lane string, i int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.queues[lane] = slices.Delete(l.queues[lane], i, i+1)
	l.waiting--
}

// try does a job once, and reports whether it is over.
func (l *Lanes) try(job *Job) bool {
	err := l.ctx.Err()
	if err == nil {
		err = Shield(l.ctx, l.logger, job.Do)
	}
	if err != nil && l.ctx.Err() == nil {
		if job.failures++; job.failures == 1 {
			job.firstFailed = time.Now()
		}
		if job.failures&(job.failures-1) == 0 { // the 1st, 2nd, 4th, 8th…
			l.logger.Warn("could not handle an event", "tries", job.failures, "error", err)
		}
		if time.Since(job.added) < job.Patience {
			return false
		}
	}
	if job.Done != nil {
		job.Done(err == nil)
	}
	return true
}

// Shield handles one event. A panic or the platform's refusal would only happen again, so it is logged and counts as success.
func Shield(ctx context.Context, logger *slog.Logger, do func(context.Context) error) error {
	defer panics.Catch(logger, "handling an event", nil)
	err := do(ctx)
	if chat.Refused(err) {
		logger.Error("skipped an event, because the platform refuses what it needs", "error", err)
		return nil
	}
	return err
}

// Oldest is the time of the oldest job in any lane, if that is before limit.
func (l *Lanes) Oldest(limit time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, queue := range l.queues {
		for _, job := range queue {
			limit = clock.Earlier(limit, job.At)
		}
	}
	return limit
}

// Wait returns when all jobs are over. The context must have ended.
func (l *Lanes) Wait() {
	l.Oldest(time.Time{}) // whoever was adding a job as the context ended has let go of the lock
	l.running.Wait()
}
