package limit

import (
	"context"
	"time"
)

// urgency is how the calls made with a context meet a limit. By default they wait it out, and go first.
type urgency struct {
	// share, unless zero, says that they yield, and how much of a documented rate may be in use before they wait.
	share float64
	// deadline, unless zero, is when they stop waiting.
	deadline time.Time
}

type urgencyKey struct{}

func urgencyOf(ctx context.Context) urgency {
	u, _ := ctx.Value(urgencyKey{}).(urgency)
	return u
}

func (u urgency) outlasts(wait time.Duration) bool {
	return u.deadline.IsZero() || time.Until(u.deadline) > wait
}

func (u urgency) expiry() <-chan time.Time {
	if u.deadline.IsZero() {
		return nil
	}
	return time.After(time.Until(u.deadline))
}

// Within makes calls fail rather than wait for a limit beyond this time from now.
func Within(ctx context.Context, patience time.Duration) context.Context {
	return context.WithValue(ctx, urgencyKey{}, urgency{urgencyOf(ctx).share, time.Now().Add(patience)})
}

// Background makes calls yield, and wait for as long as that takes.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, urgencyKey{}, urgency{share: yieldingShare})
}

// Idle is Background for work that can take its time, and so leaves room for other calls that yield. If urgent, it is Optional.
func Idle(ctx context.Context, urgent bool) context.Context {
	if urgent {
		return Optional(ctx)
	}
	return context.WithValue(ctx, urgencyKey{}, urgency{share: idleShare})
}

// Optional makes calls yield, and fail rather than wait.
func Optional(ctx context.Context) context.Context { return Within(Background(ctx), 0) }

// Yields reports whether calls made with a context give way to others.
func Yields(ctx context.Context) bool { return urgencyOf(ctx).share > 0 }
