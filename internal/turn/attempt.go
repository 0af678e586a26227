package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/store"
)

// After maxCrashes attempts, a turn only says that it failed. After two more, the reaper ends it.
const maxCrashes = 6

var (
	errStopped  = errors.New("stopped")
	errGaveUp   = errors.New("the turn keeps crashing")
	errTooSlow  = errors.New("the turn ran out of time")
	errWaiting  = errors.New("waiting for approval")
	errInternal = errors.New("internal error")
	errCrashed  = errors.New("the code crashed; the details are in the log")
)

// attempt is one process's work on one turn.
type attempt struct {
	*Runner
	id       store.TurnJob
	turn     *store.Turn
	question chat.Message
	adapter  chat.Adapter
	journal  *journal
	progress *progress
	logger   *slog.Logger

	// halt, if set, is why the turn must end without doing more.
	halt       error
	checkpoint *checkpoint
	// history is the thread's memory before the question.
	history []agent.Exchange
	// notices go under the answer, such as the name of a file that was skipped.
	notices []string
	// callsOpen counts the calls that entered the gate and are not known to have a finished row.
	callsOpen atomic.Int32
	// delivered says that the ending has been shown.
	delivered bool
}

// ending is how a turn is to end.
type ending struct {
	chat.Answer
	outcome store.Outcome
	// rounds are what the thread remembers; with none, it forgets the question too.
	rounds []agent.Round
}

func (a *attempt) resumed() bool { return a.turn.Crashes > 0 || a.turn.Checkpoint != nil }

// run works until the turn is answered or parked. Stop cancels work, while life
// lasts so that the turn can say so.
func (a *attempt) run(life, work context.Context) (err error) {
	defer a.survivePanic("delivering", &err)
	entries := a.turn.Memory.Entries
	deleted := len(entries) == 0 || entries[len(entries)-1].Seq != a.turn.Seq
	if deleted && !a.resumed() {
		a.journal.later(store.MarkCrowded(a.id.Thread)) // who else is here was never read
		return a.end(ending{outcome: store.Stopped}, nil)
	}
	switch {
	case deleted || a.turn.StopAsked:
		a.halt = errStopped
	case a.turn.Crashes >= maxCrashes:
		a.halt = errGaveUp
	}
	if !deleted {
		a.question.Text = entries[len(entries)-1].Text
	}
	// One crash is bad luck. After more, whatever causes them gets time to pass.
	_ = clock.Sleep(work, time.Duration(max(a.turn.Crashes-1, 0))*time.Second/2) // if work has ended, thinking says why

	if store.IsScheduled(a.question.ID) && a.halt == nil {
		if gone, err := a.refreshMaker(work); err != nil || gone {
			return err
		}
	}
	a.progress = a.startProgress(life)
	defer a.progress.stop()
	end := a.think(work)
	if err := context.Cause(life); err != nil {
		return err
	}
	return a.deliver(life, end)
}

// refreshMaker gives a scheduled prompt its maker's current identity. If they
// have left, the schedule goes too.
func (a *attempt) refreshMaker(ctx context.Context) (gone bool, err error) {
	if service, ok := a.adapter.(chat.Service); ok {
		maker := a.question.Author.ID
		err := a.insist(ctx, func(ctx context.Context) (err error) {
			a.question.Author, a.question.Channel, err = service.Describe(ctx, a.question.Thread, maker)
			return err
		})
		if err != nil {
			return false, fmt.Errorf("looking up a schedule's maker: %w", err)
		}
		a.question = a.heard(a.question).Message
	}
	if !a.question.Author.Stranger && a.Policy.Admits(a.question) {
		return false, nil
	}
	if err := a.Store.DropSchedule(ctx, a.question.ID); err != nil {
		return false, err
	}
	a.logger.Info("dropped a schedule whose maker may no longer use the bot")
	return true, a.end(ending{outcome: store.Limited}, nil)
}

// think decides what the turn says. Whatever goes wrong, it has something to say.
func (a *attempt) think(ctx context.Context) (end ending) {
	end = failure(explain(errInternal)) // what a panic leaves
	defer a.survivePanic("working on a turn", nil)
	if memory := &a.turn.Memory; a.turn.Seq == 1 && len(memory.Entries) == 1 && a.turn.Crashes < maxCrashes {
		memory.Entries = append(a.readEarlier(a.journal.life), memory.Entries...)
	}
	switch {
	case a.halt != nil:
		return a.converse(ctx, script{})
	case !a.Policy.Admits(a.question):
		return limited("You are not on the list of people who may use me. An admin can add you.")
	case a.RateLimit > 0 && a.turn.RecentTurns >= a.RateLimit && !store.IsScheduled(a.question.ID):
		return limited(fmt.Sprintf("You have reached the limit of %d messages a minute. Please ask again shortly.", a.RateLimit))
	}

	// Limits.Time only ends the use of tools; this ends the turn.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*a.Limits.Time+time.Minute, errTooSlow)
	defer cancel()
	if command, argument := parseCommand(a.question); command != "" {
		return a.obey(ctx, command, argument)
	}
	return a.converse(ctx, script{})
}

// end commits a turn's outcome and passes the thread on.
func (a *attempt) end(end ending, sent []chat.MessageID) error {
	var rounds json.RawMessage
	if end.rounds != nil {
		rounds = a.encode(agent.ForMemory(end.rounds))
	}
	a.journal.dropCheckpoint()
	writes := []store.Write{store.SaveAnswer(a.id.Thread, a.turn.Seq, end.Text, rounds), store.EndTurn(a.id.Turn, end.outcome, sent)}
	// Erasure stops a turn and takes its checkpoint, so that it does not look resumed.
	if a.resumed() || a.turn.StopAsked || a.callsOpen.Load() > 0 {
		writes = append(writes, store.CloseAll(a.id.Turn))
	}
	if err := a.journal.release(writes...); err != nil {
		return err
	}
	took := time.Since(a.turn.CreatedAt)
	a.Metrics.Turns.WithLabelValues(string(a.question.Thread.Platform), string(end.outcome)).Observe(took.Seconds())
	a.logger.Info("turn ended", "platform", a.question.Thread.Platform, "outcome", end.outcome, "took", took)
	if end.rounds != nil {
		a.compactIfNeeded(end.rounds)
	}
	return nil
}

// survivePanic, deferred, logs a panic and ends it there. It sets *err, if given.
func (a *attempt) survivePanic(doing string, err *error) {
	if cause := recover(); cause != nil {
		a.logger.Error("panic while "+doing, "panic", cause, "stack", string(debug.Stack()))
		if err != nil {
			*err = errCrashed
		}
	}
}

// encode is for our own types, which always encode.
func (r *Runner) encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return json.RawMessage(r.Redactor.String(string(data)))
}
