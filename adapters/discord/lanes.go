package discord

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

const (
	// maxQueued events wait in memory. Past that, the gateway is not read.
	maxQueued = 4096
	// maxWorking jobs run at once.
	maxWorking = 32
)

// job handles one event. It is safe to repeat.
type job func(context.Context) error

// lanes runs jobs in order within a lane, and lanes side by side.
type lanes struct {
	logger  *slog.Logger
	queued  chan struct{}
	working chan struct{}
	running sync.WaitGroup

	mu      sync.Mutex
	waiting map[string][]func()
}

func newLanes(logger *slog.Logger) *lanes {
	return &lanes{
		logger:  logger,
		queued:  make(chan struct{}, maxQueued),
		working: make(chan struct{}, maxWorking),
		waiting: map[string][]func(){},
	}
}

// add queues a job, waiting for room. Done is called once the job has
// succeeded or been given up, and never if ctx ends first.
func (l *lanes) add(ctx context.Context, lane string, work job, done func()) {
	select {
	case l.queued <- struct{}{}:
	case <-ctx.Done():
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, active := l.waiting[lane]
	l.waiting[lane] = append(queue, func() {
		defer func() { <-l.queued }()
		if persist(ctx, l.logger, l.throttled(work)) == nil {
			done()
		}
	})
	if !active {
		l.running.Go(func() {
			for run := l.next(lane); run != nil; run = l.next(lane) {
				run()
			}
		})
	}
}

func (l *lanes) next(lane string) func() {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.waiting[lane]
	if len(queue) == 0 {
		delete(l.waiting, lane)
		return nil
	}
	run := queue[0]
	queue[0], l.waiting[lane] = nil, queue[1:]
	return run
}

// throttled holds a worker's place for one try only, so that lanes that keep
// failing do not shut out the rest.
func (l *lanes) throttled(work job) job {
	return func(ctx context.Context) error {
		l.working <- struct{}{}
		defer func() { <-l.working }()
		return work(ctx)
	}
}

// persist repeats a job until it succeeds, panics or is refused by Discord. It
// fails only when ctx ends.
func persist(ctx context.Context, logger *slog.Logger, work job) error {
	pause := clock.Backoff{Next: 50 * time.Millisecond, Limit: 2 * time.Second}
	for tries := 1; ctx.Err() == nil; tries++ {
		err := shielded(ctx, logger, work)
		switch {
		case err == nil:
			return nil
		case refused(err):
			logger.Warn("skipped what Discord refuses", "error", err)
			return nil
		case ctx.Err() == nil && tries&(tries-1) == 0: // the 1st, 2nd, 4th, 8th...
			logger.Warn("could not handle an event; trying again", "tries", tries, "error", err)
		}
		_ = pause.Wait(ctx)
	}
	return ctx.Err()
}

func shielded(ctx context.Context, logger *slog.Logger, work job) error {
	defer func() {
		if cause := recover(); cause != nil {
			logger.Error("dropped an event whose handler panicked", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	return work(ctx)
}
