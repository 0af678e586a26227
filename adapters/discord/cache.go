package discord

import (
	"context"
	"sync"
	"time"
)

const (
	cacheLife = 30 * time.Second
	cacheSize = 10_000
)

type freshKey struct{}

// fresh makes lookups with ctx ask Discord, whatever is cached.
func fresh(ctx context.Context) context.Context { return context.WithValue(ctx, freshKey{}, true) }

// cache remembers lookups by ID. The zero value is ready.
type cache[V any] struct {
	mu      sync.Mutex
	entries map[string]cached[V]
	live    bool
}

type cached[V any] struct {
	value V
	at    time.Time
}

// reset empties the cache. Entries of a live cache do not expire, because the
// gateway reports every change to them.
func (c *cache[V]) reset(live bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.live = nil, live
}

func (c *cache[V]) peek(id string) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.entries[id]
	return entry.value, ok && (c.live || time.Since(entry.at) < cacheLife)
}

func (c *cache[V]) put(id string, value V) { c.putAsOf(id, value, time.Now()) }

// putAsOf keeps a slow lookup from replacing what an event has said since.
func (c *cache[V]) putAsOf(id string, value V, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[string]cached[V]{}
	}
	old, known := c.entries[id]
	if old.at.After(at) {
		return
	}
	if !known && len(c.entries) >= cacheSize {
		for victim := range c.entries {
			delete(c.entries, victim)
			break
		}
	}
	c.entries[id] = cached[V]{value, at}
}

func (c *cache[V]) drop(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, id)
}

func (c *cache[V]) load(ctx context.Context, id string, lookUp func() (V, error)) (V, error) {
	if value, ok := c.peek(id); ok && ctx.Value(freshKey{}) == nil {
		return value, nil
	}
	asked := time.Now()
	value, err := lookUp()
	if err == nil {
		c.putAsOf(id, value, asked)
	}
	return value, err
}
