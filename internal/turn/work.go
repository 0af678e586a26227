package turn

import (
	"context"
	"errors"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/permit"
	"github.com/errandbot/errand/internal/store"
)

// begin commits a question and runs it here and now, if this process has room
// and the thread is idle. Most turns can, and so need no job.
func (r *Runner) begin(ctx context.Context, question store.Question) (bool, error) {
	r.mu.Lock()
	hasRoom := r.room[question.Queue] > 0
	if hasRoom {
		r.room[question.Queue]--
		r.begun.Add(1)
	}
	r.mu.Unlock()
	if !hasRoom {
		return false, nil
	}
	leave := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.room != nil {
			r.room[question.Queue]++
		}
		r.begun.Done()
	}
	since := time.Now()
	turn, err := r.Store.Begin(ctx, question, r.Node.ID(), r.loading())
	if turn == nil {
		leave()
		return false, err
	}
	go func() {
		defer leave()
		r.work(r.life, turn.Fence, since, turn)
	}()
	return true, nil
}

func (r *Runner) loading() store.Loading {
	// So many entries of the smallest size are still more than the history's budget.
	return store.Loading{RateLimit: r.RateLimit, MaxEntries: r.HistoryTokens/agent.MinExchangeTokens + 2}
}

// work is one attempt, which has held its fence since a time. It loads the turn if that is nil.
func (r *Runner) work(ctx context.Context, fence store.Fence, since time.Time, turn *store.Turn) {
	r.Metrics.TurnsInFlight.Inc()
	defer r.Metrics.TurnsInFlight.Dec()

	life, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	work, stop := context.WithCancelCause(life)
	defer stop(nil)

	r.mu.Lock()
	r.running[fence] = stop
	r.mu.Unlock()
	letGo := func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.running, fence)
	}
	defer letGo()

	logger := r.Logger.With("turn", fence.Turn)
	journal := &journal{life: life, abort: abort, store: r.Store, node: r.Node, fence: fence, held: since}
	defer journal.close()
	var err error
	if turn == nil {
		err = journal.persist(func(ctx context.Context) (err error) {
			turn, err = r.Store.LoadTurn(ctx, fence, r.loading())
			return err
		})
	}
	if err == nil {
		attempt := &attempt{
			Runner: r, id: fence.TurnJob, turn: turn, question: turn.Question,
			adapter: r.adapters[turn.Question.Thread.Platform], journal: journal, logger: logger,
		}
		err = attempt.run(permit.With(life, journal.confirm), work)
		if errors.Is(context.Cause(life), store.ErrFenced) {
			letGo() // this node may have to rescue its successor
			attempt.withdraw(ctx)
		}
	}
	if err != nil && !errors.Is(err, store.ErrFenced) && ctx.Err() == nil {
		logger.Warn("an attempt ended early; the turn will be resumed", "error", err)
	}
}

// inFlight returns the attempts that this process is running.
func (r *Runner) inFlight() (turns, threads []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for fence := range r.running {
		turns, threads = append(turns, fence.Turn), append(threads, fence.Thread)
	}
	return turns, threads
}

// interrupt stops a turn at once if it runs here. Elsewhere, upkeep does.
func (r *Runner) interrupt(turn int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for fence, stop := range r.running {
		if fence.Turn == turn {
			stop(errStopped)
		}
	}
}
