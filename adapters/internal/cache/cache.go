// Package cache keeps what an adapter has looked up, and shares one look-up among all who need it.
package cache

import (
	"context"
	"fmt"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/errandbot/errand/adapters/internal/limit"
)

// Size is how many entries a cache holds.
const Size = 20_000

// Cache holds values by ID. It never keeps a failure.
type Cache[V any] struct {
	flights singleflight.Group
	entries *lru.Cache[string, entry[V]]

	mu     sync.Mutex
	maxAge time.Duration
}

type entry[V any] struct {
	value V
	// at is when the value was asked for or, if it is forgotten, when it was found to be out of date.
	at        time.Time
	forgotten bool
}

// New returns a cache whose values are good for maxAge.
func New[V any](maxAge time.Duration) *Cache[V] {
	entries, _ := lru.New[string, entry[V]](Size) // it fails only for a size below one
	return &Cache[V]{entries: entries, maxAge: maxAge}
}

type sinceKey struct{}

// Since makes look-ups with a context accept exactly those values that were asked for at or after a time.
func Since(ctx context.Context, t time.Time) context.Context {
	return context.WithValue(ctx, sinceKey{}, t)
}

// Fresh makes look-ups with a context accept nothing that is known so far.
func Fresh(ctx context.Context) context.Context { return Since(ctx, time.Now()) }

func (c *Cache[V]) oldest(ctx context.Context) time.Time {
	if since, ok := ctx.Value(sinceKey{}).(time.Time); ok {
		return since
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(-c.maxAge)
}

// Peek returns a value without looking it up.
func (c *Cache[V]) Peek(ctx context.Context, id string) (V, bool) {
	known, ok := c.entries.Get(id)
	return known.value, ok && !known.forgotten && !known.at.Before(c.oldest(ctx))
}

// Get returns a value, looking it up if need be.
func (c *Cache[V]) Get(ctx context.Context, id string, load func(context.Context) (V, error)) (value V, err error) {
	if known, ok := c.Peek(ctx, id); ok {
		return known, nil
	}
	oldest := c.oldest(ctx)
	if known, _ := c.entries.Peek(id); known.forgotten && known.at.After(oldest) {
		oldest = known.at
	}
	for ctx.Err() == nil {
		// Calls that yield share among themselves only, so that nobody waits behind one.
		flight := c.flights.DoChan(fmt.Sprint(limit.Yields(ctx), id), func() (any, error) {
			asked := time.Now()
			value, err := load(context.WithoutCancel(ctx))
			if err == nil {
				c.Put(id, value, asked)
			}
			return entry[V]{value: value, at: asked}, err
		})
		select {
		case result := <-flight:
			if found := result.Val.(entry[V]); result.Err != nil || !found.at.Before(oldest) {
				return found.value, result.Err
			}
		case <-ctx.Done():
		}
	}
	return value, ctx.Err()
}

// Put stores a value as of a time, unless something later is known.
func (c *Cache[V]) Put(id string, value V, at time.Time) { c.put(id, entry[V]{value: value, at: at}) }

// Forget drops a value, along with the result of any look-up that is under way.
func (c *Cache[V]) Forget(id string) { c.put(id, entry[V]{at: time.Now(), forgotten: true}) }

func (c *Cache[V]) put(id string, next entry[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known, _ := c.entries.Peek(id); !known.at.After(next.at) {
		c.entries.Add(id, next)
	}
}

// Reset empties the cache, and sets how long values are good for from now on.
func (c *Cache[V]) Reset(maxAge time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Purge()
	c.maxAge = maxAge
}
