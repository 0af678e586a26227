package agent

import (
	"cmp"
	"context"
	"sync"

	"github.com/errandbot/errand/internal/stack"
)

// callGroup runs the calls of one response. Only the loop's goroutine uses it.
type callGroup struct {
	ctx     context.Context
	host    Host
	started map[string]*startedCall
	running sync.WaitGroup
}

type startedCall struct {
	cancel  context.CancelFunc
	outcome Outcome
	err     error
}

func newCallGroup(ctx context.Context, host Host) *callGroup {
	return &callGroup{ctx: ctx, host: host, started: map[string]*startedCall{}}
}

func (g *callGroup) startIfSafe(call Call) {
	if g.started[call.Key] != nil || !g.host.Safe(call) {
		return
	}
	ctx, cancel := context.WithCancel(g.ctx)
	started := &startedCall{cancel: cancel}
	g.started[call.Key] = started
	g.running.Go(func() {
		defer cancel()
		stack.Grow()
		started.outcome, started.err = g.host.Call(ctx, call)
	})
}

// abandon cancels the calls that were started, and forgets their outcomes.
func (g *callGroup) abandon() {
	for _, started := range g.started {
		started.cancel()
	}
	g.running.Wait()
	clear(g.started)
}

// finish fills in each call's outcome. The safe ones run together; the rest
// follow one by one, in the model's order, since one may depend on another.
func (g *callGroup) finish(calls []Call) error {
	// A response that hit its output limit drops the calls that it had started.
	if len(calls) == 0 {
		g.abandon()
		return nil
	}
	for _, call := range calls {
		g.startIfSafe(call)
	}
	g.running.Wait()

	var err error
	for i, call := range calls {
		if started := g.started[call.Key]; started != nil {
			calls[i].Outcome, err = started.outcome, cmp.Or(err, started.err)
		}
	}
	for i, call := range calls {
		if err == nil && g.started[call.Key] == nil {
			calls[i].Outcome, err = g.host.Call(g.ctx, call)
		}
	}
	return err
}
