package turn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/store"
)

const upkeepEvery = 500 * time.Millisecond

// keepUp does what nobody's message sets off. Every replica does all of it, so
// none is special; each step locks what it changes.
func (r *Runner) keepUp(ctx context.Context) {
	steps := []func(context.Context) error{r.obeyStops, r.reap, r.expireApprovals, r.fireSchedules}
	for clock.Sleep(ctx, upkeepEvery) == nil {
		for _, step := range steps {
			stepCtx, cancel := context.WithTimeout(ctx, 30*time.Second)
			err := step(stepCtx)
			cancel()
			// The heartbeat reports an outage.
			if err != nil && !store.Transient(err) {
				r.Logger.Error("upkeep failed", "error", err)
			}
		}
	}
}

func (r *Runner) obeyStops(ctx context.Context) error {
	turns, _ := r.inFlight()
	if len(turns) == 0 {
		return nil
	}
	stopped, err := r.Store.StopsAsked(ctx, turns)
	for _, turn := range stopped {
		r.interrupt(turn)
	}
	return err
}

func (r *Runner) reap(ctx context.Context) error {
	_, threads := r.inFlight()
	all, err := r.Store.FindStalled(ctx, store.Reaper{
		Node: r.Node.ID(), Threads: threads, MaxCrashes: maxCrashes + 1, Witness: r.Node.AliveSince(time.Now().Add(-store.DeadAfter)),
	})
	if err != nil {
		return err
	}
	suspects := r.suspects
	r.suspects = all
	for _, stalled := range all {
		// After a slow commit, a turn can look old and yet have started here since inFlight was read.
		if stalled.Own && !slices.Contains(suspects, stalled) {
			continue
		}
		switch err := r.Store.Recover(ctx, stalled); {
		case err == nil:
			r.Metrics.Recovered.Inc()
			r.Logger.Info("recovered a turn from a dead attempt", "turn", stalled.Turn, "abandoned", stalled.Abandoned)
		case !errors.Is(err, store.ErrFenced):
			return err
		}
	}
	return nil
}

func (r *Runner) expireApprovals(ctx context.Context) error {
	expired, err := r.Store.ExpiredApprovals(ctx)
	if err != nil {
		return err
	}
	for _, approval := range expired {
		err := r.Store.Decide(ctx, approval, store.Decision{Status: store.CallExpired, Reason: "Nobody approved this call in time, so it did not run."})
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (r *Runner) fireSchedules(ctx context.Context) error {
	var errs []error
	for platform, adapter := range r.adapters {
		channel := ""
		if _, shared := adapter.(chat.Service); !shared {
			if channel = string(r.TerminalUser); platform != chat.Terminal || channel == "" {
				continue
			}
		}
		_, err := r.Store.FireDue(ctx, platform, channel, time.Now(), func(ctx context.Context, prompt chat.Message) error {
			prompt.Time = time.Now()
			_, err := r.Store.Ask(ctx, r.question(adapter, prompt))
			return err
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
