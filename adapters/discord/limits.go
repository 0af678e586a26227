package discord

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

var errLimited = errors.New("rate limited by Discord")

type patienceKey struct{}

// withPatience bounds how long the calls made with ctx wait for rate limits
// before they fail with errLimited. With no patience left, a call also gives
// way to those that have some.
func withPatience(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, time.Now().Add(patience))
}

func patienceOf(ctx context.Context) time.Duration {
	if end, ok := ctx.Value(patienceKey{}).(time.Time); ok {
		return max(time.Until(end), 0)
	}
	return math.MaxInt64
}

// backlogWidth is how many calls run at once after the global limit was hit.
// No header announces that limit, and Discord bans an address for too many
// 429s, so a backlog must not run into it all together each second.
const backlogWidth = 16

// limiter holds calls back for as long as Discord has said to, and no longer.
type limiter struct {
	lane chan struct{} // held by each backlogged call in flight

	mu          sync.Mutex
	globalUntil time.Time
	backlog     int
	shared      map[string]string // the bucket that Discord named for a route
	buckets     map[bucketKey]*bucket
	sweptAt     time.Time
}

type bucketKey struct{ name, resource string }

type bucket struct {
	limit, remaining int
	window           time.Duration
	reset            time.Time
}

func newLimiter() *limiter {
	return &limiter{lane: make(chan struct{}, backlogWidth), shared: map[string]string{}, buckets: map[bucketKey]*bucket{}}
}

// admit waits until the call may be made. Call release once it has been.
func (l *limiter) admit(ctx context.Context, r request) (release func(), err error) {
	patience := patienceOf(ctx)
	for {
		wait, crowded := l.reserve(r, patience == 0)
		switch {
		case wait > patience, crowded && patience == 0:
			return nil, errLimited
		case crowded:
			return l.joinBacklog(ctx, patience)
		case wait == 0:
			return func() {}, nil
		}
		if err := clock.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

// reserve takes one call from the route's bucket, or says how long to wait.
// Crowded means that the global limit is, or has just been, in force.
func (l *limiter) reserve(r request, modest bool) (wait time.Duration, crowded bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	crowded = !r.byInteraction() && (l.backlog > 0 || now.Before(l.globalUntil))
	b := l.buckets[l.key(r)]
	if b == nil || crowded && modest {
		return 0, crowded
	}
	if !now.Before(b.reset) {
		if b.limit == 0 { // known only from a 429, which has passed
			return 0, crowded
		}
		b.remaining, b.reset = b.limit, now.Add(b.window)
	}
	// The last call of a window is kept for a final answer.
	if b.remaining == 0 || modest && b.remaining == 1 && b.limit > 1 {
		return max(b.reset.Sub(now), time.Millisecond), false
	}
	b.remaining--
	return 0, crowded
}

func (l *limiter) joinBacklog(ctx context.Context, patience time.Duration) (release func(), err error) {
	l.addBacklog(1)
	select {
	case l.lane <- struct{}{}:
	case <-time.After(patience):
		l.addBacklog(-1)
		return nil, errLimited
	case <-ctx.Done():
		l.addBacklog(-1)
		return nil, ctx.Err()
	}
	release = func() {
		<-l.lane
		l.addBacklog(-1)
	}
	for wait := l.globalWait(); wait > 0; wait = l.globalWait() {
		err = errLimited
		if wait <= patience {
			err = clock.Sleep(ctx, wait)
		}
		if err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (l *limiter) addBacklog(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.backlog += n
}

func (l *limiter) globalWait() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Until(l.globalUntil)
}

// observe learns from the headers of any response.
func (l *limiter) observe(r request, header http.Header) {
	resetAfter := seconds(header.Get("X-RateLimit-Reset-After"))
	if resetAfter == 0 {
		return
	}
	remaining, err := strconv.Atoi(header.Get("X-RateLimit-Remaining"))
	if err != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if name := header.Get("X-RateLimit-Bucket"); name != "" {
		l.shared[r.name()] = name
	}
	b, now := l.bucket(r), time.Now()
	if now.Before(b.reset) {
		remaining = min(remaining, b.remaining) // other calls may be in flight
	}
	b.limit, _ = strconv.Atoi(header.Get("X-RateLimit-Limit"))
	b.remaining, b.window = remaining, max(b.window, resetAfter)
	b.reset = clock.Later(b.reset, now.Add(resetAfter))
}

// exceeded learns from a 429.
func (l *limiter) exceeded(r request, header http.Header, data []byte) {
	var notice struct {
		RetryAfter json.Number `json:"retry_after"`
		Global     bool        `json:"global"`
	}
	// A 429 that is not JSON comes from Discord's proxy, and covers every route.
	fromProxy := json.Unmarshal(data, &notice) != nil
	wait := seconds(notice.RetryAfter.String())
	if wait == 0 {
		wait = max(seconds(header.Get("Retry-After")), time.Second)
	}
	until := time.Now().Add(wait)

	l.mu.Lock()
	defer l.mu.Unlock()
	if (notice.Global || fromProxy) && !r.byInteraction() {
		l.globalUntil = clock.Later(l.globalUntil, until)
		return
	}
	b := l.bucket(r)
	b.remaining, b.reset = 0, clock.Later(b.reset, until)
}

func (l *limiter) key(r request) bucketKey {
	name := r.name()
	if shared, ok := l.shared[name]; ok {
		name = shared
	}
	return bucketKey{name, r.resource()}
}

// bucket finds or adds one. Each thread has its own, so old ones are swept out.
func (l *limiter) bucket(r request) *bucket {
	if now := time.Now(); now.Sub(l.sweptAt) > time.Minute {
		l.sweptAt = now
		maps.DeleteFunc(l.buckets, func(_ bucketKey, b *bucket) bool { return now.Sub(b.reset) > time.Minute })
	}
	key := l.key(r)
	if l.buckets[key] == nil {
		l.buckets[key] = &bucket{}
	}
	return l.buckets[key]
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseFloat(text, 64)
	return max(time.Duration(n*float64(time.Second)), 0)
}
