// Package clock has what package time lacks: waits that end with a context, the
// earlier or later of two times, and times as people type them.
package clock

import (
	"context"
	"math/rand/v2"
	"time"
)

// Sleep waits, and returns the context's error if that ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Backoff is a pause that doubles up to a limit.
type Backoff struct{ Next, Limit time.Duration }

// Wait sleeps for between half of Next and all of it, so that those who failed
// together do not return together.
func (b *Backoff) Wait(ctx context.Context) error {
	pause := b.Next/2 + rand.N(b.Next/2)
	b.Next = min(2*b.Next, b.Limit)
	return Sleep(ctx, pause)
}

// Retry calls try until it succeeds, again rejects its error, or ctx ends. It returns the last error.
func (b Backoff) Retry(ctx context.Context, try func() error, again func(error) bool) error {
	for {
		if err := try(); err == nil || ctx.Err() != nil || !again(err) || b.Wait(ctx) != nil {
			return err
		}
	}
}

// Earlier is min for times.
func Earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// Later is max for times.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
