package lanes

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func inBubble(t *testing.T, test func(l *Lanes, add func(name string, fails func() bool), done func() []string)) {
	synctest.Test(t, func(*testing.T) {
		ctx, cancel := context.WithCancel(context.Background())
		l := New(ctx, slog.New(slog.DiscardHandler))
		defer l.Wait()
		defer cancel()
		var mu sync.Mutex
		var names []string
		test(l, func(name string, fails func() bool) {
			l.Add("lane", Job{Patience: time.Hour, Do: func(context.Context) error {
				if fails() {
					return errors.New("not now")
				}
				mu.Lock()
				defer mu.Unlock()
				names = append(names, name)
				return nil
			}})
		}, func() []string {
			mu.Lock()
			defer mu.Unlock()
			return slices.Clone(names)
		})
	})
}

func TestAJobThatAlwaysFailsStopsHoldingUpItsLane(t *testing.T) {
	inBubble(t, func(l *Lanes, add func(string, func() bool), done func() []string) {
		add("bad", func() bool { return true })
		add("good", func() bool { return false })
		time.Sleep(l.Block - time.Second)
		before := done()
		time.Sleep(3 * time.Second)
		if len(before) != 0 || !slices.Equal(done(), []string{"good"}) {
			t.Errorf("done at first %q, and then %q", before, done())
		}
	})
}

func TestALongOutageKeepsTheOrder(t *testing.T) {
	inBubble(t, func(_ *Lanes, add func(string, func() bool), done func() []string) {
		end := time.Now().Add(10 * time.Minute)
		for _, name := range []string{"a", "b", "c"} {
			add(name, func() bool { return time.Now().Before(end) })
		}
		time.Sleep(11 * time.Minute)
		if !slices.Equal(done(), []string{"a", "b", "c"}) {
			t.Errorf("done: %q", done())
		}
	})
}

func TestARushGoesAheadOfFullLanes(t *testing.T) {
	inBubble(t, func(l *Lanes, add func(string, func() bool), _ func() []string) {
		for range MaxWaiting {
			add("stuck", func() bool { return true })
		}
		if l.Add("other", Job{}) {
			t.Error("the lanes are not bounded")
		}
		handled := make(chan bool)
		l.Rush(Job{Do: func(context.Context) error { return nil }, Done: func(ok bool) { handled <- ok }})
		if !<-handled {
			t.Error("the rush failed")
		}
	})
}
