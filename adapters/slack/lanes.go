package slack

import (
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

// maxWaiting bounds the events in memory. More go unacknowledged, and are caught up later.
const maxWaiting = 4096

// lanes runs the jobs of each key in order, and different keys side by side.
// The zero value is ready.
type lanes struct {
	workers sync.WaitGroup
	mu      sync.Mutex
	queues  map[string][]job // each starts with the job that is running
	waiting int
	closed  bool
}

type job struct {
	// at is when the job's event happened.
	at  time.Time
	run func()
}

// add queues a job, unless too many are waiting.
func (l *lanes) add(key string, next job) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed || l.waiting >= maxWaiting {
		return false
	}
	if l.queues == nil {
		l.queues = map[string][]job{}
	}
	l.waiting++
	l.queues[key] = append(l.queues[key], next)
	if len(l.queues[key]) == 1 {
		l.workers.Go(func() {
			for current, more := next, true; more; current, more = l.advance(key) {
				current.run()
			}
		})
	}
	return true
}

// advance drops the job that has run, and returns the one after it.
func (l *lanes) advance(key string) (job, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting--
	queue := l.queues[key]
	if len(queue) == 1 {
		delete(l.queues, key)
		return job{}, false
	}
	queue[0] = job{}
	l.queues[key] = queue[1:]
	return queue[1], true
}

// oldest is the time of the oldest unfinished job, if that is before limit.
func (l *lanes) oldest(limit time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, queue := range l.queues {
		for _, waiting := range queue {
			limit = clock.Earlier(limit, waiting.at)
		}
	}
	return limit
}

// close refuses new jobs and waits for the others.
func (l *lanes) close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.workers.Wait()
}
