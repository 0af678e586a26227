package cache

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestLookUpsAreSharedUntilTheyAreTooOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New[int32](time.Minute)
		var loads atomic.Int32
		var all sync.WaitGroup
		want := func(ctx context.Context, what string, version int32) {
			got, _ := c.Get(ctx, "id", func(context.Context) (int32, error) {
				defer time.Sleep(time.Second)
				return loads.Add(1), nil
			})
			if got != version {
				t.Errorf("%s: got version %d, want %d", what, got, version)
			}
		}
		for range 10 {
			all.Go(func() { want(t.Context(), "together", 1) })
		}
		time.Sleep(time.Millisecond)
		c.Forget("id")
		want(t.Context(), "after a change during a look-up", 2)
		all.Wait()
		want(t.Context(), "cached", 2)
		due := Fresh(t.Context())
		want(due, "fresh", 3)
		want(due, "as of the same time", 3)
		time.Sleep(time.Minute)
		want(t.Context(), "expired", 4)
	})
}
