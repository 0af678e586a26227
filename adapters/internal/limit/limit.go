// Package limit keeps an adapter's calls within its platform's rate limits, and
// lets those that a person is waiting for go first.
//
// Such a call is held back only once the platform has said that a limit is spent.
// A call that yields also stays short of the documented rate, so that it is never the one to spend it.
package limit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/errandbot/errand/internal/clock"
)

const (
	yieldingShare, idleShare = 0.9, 0.4
	// maxBuckets is needed because some limits are counted for each channel or thread.
	maxBuckets = 4096
)

// Rate is one of a platform's limits.
type Rate struct {
	Name string
	// Calls in each Per are allowed. They are zero where the platform does not document them.
	Calls int
	Per   time.Duration
	// Width is how many waiting calls go at once, if more than one. Released together, nearly all would be refused again.
	Width int
}

// Error says that a limit is spent.
type Error struct {
	Rate Rate
	Wait time.Duration
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s is rate limited for %s", e.Rate.Name, e.Wait.Round(time.Millisecond))
}

// Exceeded reports whether a call failed for a rate limit, and so had no effect.
func Exceeded(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// Limits is what one process knows of a platform's limits.
type Limits struct {
	mu       sync.Mutex
	buckets  *lru.Cache[string, *bucket]
	replicas int
}

type bucket struct {
	Rate
	// Until spent has passed no call is made, and until scarce has, none that yields.
	spent, scarce time.Time
	// recent holds the times of the latest calls, at most Rate.Calls of them.
	recent []time.Time
	queue  chan struct{}
}

// New returns limits that this many replicas share.
func New(replicas int) *Limits {
	buckets, _ := lru.New[string, *bucket](maxBuckets) // it fails only for a size below one
	return &Limits{buckets: buckets, replicas: replicas}
}

// Share says how many replicas there are now.
func (l *Limits) Share(replicas int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.replicas = replicas
}

// Do makes a call that falls under some limits, and repeats it for as long as
// it returns an *Error and the context has the patience.
func (l *Limits) Do(ctx context.Context, call func() error, rates ...Rate) error {
	u := urgencyOf(ctx)
	var queued []*bucket
	defer func() {
		for _, b := range queued {
			<-b.queue
		}
	}()
	for {
		for _, rate := range rates {
			b, wait, busy := l.take(rate, u, queued)
			for ; wait > 0 || busy; b, wait, busy = l.take(rate, u, queued) {
				if !u.outlasts(wait) {
					return &Error{rate, wait}
				}
				if u.share == 0 && !slices.Contains(queued, b) {
					if err := b.join(ctx, u); err != nil {
						return err
					}
					queued = append(queued, b)
				} else if err := clock.Sleep(ctx, wait); err != nil {
					return err
				}
			}
		}
		err := call()
		refusal, ok := errors.AsType[*Error](err)
		if !ok {
			return err
		}
		l.Spent(refusal.Rate, refusal.Wait)
	}
}

// take counts a call, or says how long it must wait, and whether it must first queue behind others.
func (l *Limits) take(rate Rate, u urgency, queued []*bucket) (b *bucket, wait time.Duration, busy bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b, now := l.bucket(rate), time.Now()
	until, others := b.spent, len(b.queue) > 0 && !slices.Contains(queued, b)
	if u.share > 0 {
		until = clock.Later(until, b.scarce)
		if share := l.share(rate, u.share); rate.Calls > 0 && len(b.recent) >= share {
			until = clock.Later(until, b.recent[len(b.recent)-share].Add(rate.Per))
		}
		if others {
			until = clock.Later(until, now.Add(100*time.Millisecond))
		}
	}
	// A call that cannot wait at all takes its chance ahead of the queue.
	if busy = others && u.share == 0 && u.outlasts(0); until.After(now) || busy {
		return b, max(until.Sub(now), 0), busy
	}
	b.recent = append(b.recent, now)
	b.recent = b.recent[max(len(b.recent)-rate.Calls, 0):]
	return b, 0, false
}

func (b *bucket) join(ctx context.Context, u urgency) error {
	select {
	case b.queue <- struct{}{}:
		return nil
	case <-u.expiry():
		return &Error{Rate: b.Rate}
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *Limits) share(rate Rate, share float64) int {
	return max(int(float64(rate.Calls)*share)/l.replicas, 1)
}

func (l *Limits) bucket(rate Rate) *bucket {
	b, ok := l.buckets.Get(rate.Name)
	if !ok {
		b = &bucket{Rate: rate, queue: make(chan struct{}, max(rate.Width, 1))}
		l.buckets.Add(rate.Name, b)
	}
	return b
}

// Spent notes that the platform will take no call for a time.
func (l *Limits) Spent(rate Rate, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.bucket(rate)
	b.spent = clock.Later(b.spent, time.Now().Add(wait))
}

// Scarce notes that what is left of a limit must be kept for calls that do not yield.
func (l *Limits) Scarce(rate Rate, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bucket(rate).scarce = time.Now().Add(wait)
}

// Busy reports whether a quarter of this replica's share of a limit is in use.
func (l *Limits) Busy(rate Rate) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	b, quarter := l.bucket(rate), max(l.share(rate, yieldingShare)/4, 1)
	return time.Now().Before(b.spent) || len(b.recent) >= quarter && time.Since(b.recent[len(b.recent)-quarter]) < rate.Per
}

// Pace is the time between calls at which so many callers, all yielding, stay within a limit.
func (l *Limits) Pace(rate Rate, callers int) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return rate.Per * time.Duration(max(callers, 1)) / time.Duration(l.share(rate, yieldingShare))
}
