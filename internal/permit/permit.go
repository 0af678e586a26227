// Package permit lets an adapter ask, at the last moment before each request
// that changes a reply, whether the reply is still its to change. A context's
// own end comes too late for that: a process that wakes from a freeze runs on
// until something notices that it has been replaced.
package permit

import "context"

type key struct{}

// With returns a context whose Check calls check.
func With(ctx context.Context, check func() error) context.Context {
	return context.WithValue(ctx, key{}, check)
}

// Check returns nil if the request may be made. It may block to find out.
func Check(ctx context.Context) error {
	if check, ok := ctx.Value(key{}).(func() error); ok {
		return check()
	}
	return nil
}
