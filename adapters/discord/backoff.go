package discord

import (
	"context"
	"math/rand/v2"
	"time"
)

// backoff is a pause that doubles up to a limit.
type backoff struct{ next, limit time.Duration }

func (b *backoff) wait(ctx context.Context) error {
	pause := b.next/2 + rand.N(b.next/2)
	b.next = min(2*b.next, b.limit)
	return sleep(ctx, pause)
}

func sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
