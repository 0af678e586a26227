package limit

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var rate = Rate{Name: "calls", Calls: 20, Per: time.Minute}

// platform allows the rate's calls in any minute.
type platform struct {
	mu      sync.Mutex
	calls   []time.Time
	refused int
}

func (p *platform) call() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n := len(p.calls); n >= rate.Calls && time.Since(p.calls[n-rate.Calls]) < rate.Per {
		p.refused++
		return &Error{rate, rate.Per - time.Since(p.calls[n-rate.Calls])}
	}
	p.calls = append(p.calls, time.Now())
	return nil
}

func TestABacklogOnTwoReplicasLeavesRoomForLiveCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p platform
		var backlog sync.WaitGroup
		replicas := []*Limits{New(2), New(2)}
		for i := range 100 {
			backlog.Go(func() { _ = replicas[i%2].Do(Background(t.Context()), p.call, rate) })
		}
		for range 5 {
			time.Sleep(40 * time.Second)
			if err := replicas[0].Do(Within(t.Context(), 0), p.call, rate); err != nil {
				t.Error(err)
			}
		}
		if backlog.Wait(); len(p.calls) != 105 || p.refused != 0 {
			t.Errorf("%d calls, and %d refused", len(p.calls), p.refused)
		}
	})
}

func TestWaitingCallsDoNotStampede(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var p platform
		var all sync.WaitGroup
		limits := New(1)
		for range 100 {
			all.Go(func() { _ = limits.Do(t.Context(), p.call, rate) })
			synctest.Wait()
		}
		if err := limits.Do(Within(t.Context(), time.Second), p.call, rate); !Exceeded(err) {
			t.Errorf("an impatient call gave %v", err)
		}
		if all.Wait(); len(p.calls) != 100 || p.refused > 5 {
			t.Errorf("%d calls, and %d refused", len(p.calls), p.refused)
		}
	})
}
