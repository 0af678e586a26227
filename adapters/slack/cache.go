package slack

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// recentMap forgets its oldest entries in bulk, to stay between generationSize
// and twice that. The zero value is ready, and needs a lock.
type recentMap[V any] struct{ young, old map[string]V }

const generationSize = 8192

func (m *recentMap[V]) get(key string) (V, bool) {
	if value, ok := m.young[key]; ok {
		return value, true
	}
	value, ok := m.old[key]
	return value, ok
}

func (m *recentMap[V]) put(key string, value V) {
	if m.young == nil || len(m.young) >= generationSize {
		m.young, m.old = map[string]V{}, m.young
	}
	m.young[key] = value
}

// recentSet remembers the latest keys that were added to it.
type recentSet struct {
	mu   sync.Mutex
	keys recentMap[struct{}]
}

func (s *recentSet) has(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, ok := s.keys.get(key)
	return ok
}

func (s *recentSet) add(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys.put(key, struct{}{})
}

// cache keeps what was looked up, and shares one look-up among all who miss it.
// It never keeps a failure.
type cache[V any] struct {
	flights singleflight.Group
	mu      sync.Mutex
	entries recentMap[entry[V]]
}

type entry[V any] struct {
	value V
	// loaded is zero once the entry is known to be out of date, and outdated
	// says when that was learnt.
	loaded, outdated time.Time
}

func (c *cache[V]) get(ctx context.Context, key string, maxAge time.Duration, load func(context.Context) (V, error)) (V, error) {
	c.mu.Lock()
	known, _ := c.entries.get(key)
	c.mu.Unlock()
	if !known.loaded.IsZero() && time.Since(known.loaded) < maxAge {
		return known.value, nil
	}
	var none V
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	flight := c.flights.DoChan(key, func() (any, error) {
		started := time.Now()
		value, err := load(context.WithoutCancel(ctx))
		c.mu.Lock()
		defer c.mu.Unlock()
		if current, _ := c.entries.get(key); err == nil && current.outdated.Before(started) {
			c.entries.put(key, entry[V]{value: value, loaded: started, outdated: current.outdated})
		}
		return value, err
	})
	select {
	case result := <-flight:
		return result.Val.(V), result.Err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// forget drops an entry, along with any look-up of it that is under way.
func (c *cache[V]) forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.put(key, entry[V]{outdated: time.Now()})
	c.flights.Forget(key)
}
