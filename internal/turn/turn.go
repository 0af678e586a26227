// Package turn takes a message from its commit to its answer: the inbox, the
// ownership of threads, and the one function that runs a turn.
//
// A turn is the duty to answer one message; an attempt is one process working
// on it. An attempt can die at any point, so it records what it does in a
// journal, and the next attempt continues from there.
package turn

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/gate"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/spend"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/tracing"
	"github.com/errandbot/errand/internal/trigger"
	"github.com/errandbot/errand/internal/turn/journal"
)

// attempt is a claimed turn, with what is needed to answer it.
type attempt struct {
	turn     *store.Turn
	question chat.Question
	platform platform
	journal  *journal.Journal
	logger   *slog.Logger
	trace    *tracing.Attempt
	// history is the thread before the question, once it has been read.
	history []agent.Exchange
	// shown is what its prompt held, once there is one.
	shown *store.Shown
	// last are writes that must commit together with the turn's end.
	last []store.Statement
}

// postsAtTop reports whether the answer starts a thread: it goes to none, and the turn has one of its own.
func (a *attempt) postsAtTop() bool {
	return a.question.Thread.Root == "" && a.turn.Root != "" && !a.turn.Kind.Written()
}

// runner runs the turns that this process has claimed.
type runner struct {
	store     *store.Store
	node      *node.Node
	platforms platforms
	queue     *queue
	admission admission
	responder responder
	schedules schedules
	triggers  triggers
	help      help
	waits     waits
	redactor  redact.Redactor
	metrics   *metrics.Metrics
	tracer    *tracing.Tracer
	logger    *slog.Logger
}

// run is a turn from start to end: load, admit, respond, deliver, finish. If it
// returns early the thread stays claimed, and upkeep passes it to another attempt.
func (r *runner) run(ctx context.Context, c *claim) {
	logger := r.logger.With("turn", c.turn.ID)
	defer panics.Catch(logger, "running a turn", nil)
	ctx, trace := r.tracer.Begin(ctx, c.turn)
	defer trace.End()

	// owned is cancelled when the fence is lost. work is also cancelled by a stop, after which we can still post "Stopped."
	j, owned := journal.Open(ctx, r.store, r.node, c.turn.Fence, spend.Payer(c.turn.Message), c.sent)
	defer j.Close()
	work := c.stoppable(owned)
	a := load(c.turn, r.platforms, j, logger)
	a.trace = trace

	refusal := r.admission.admit(work, a)
	a.question = a.question.With(a.turn.Preferences) // only now, since admission may look the asker up afresh
	if silent, ok := errors.AsType[silence](refusal); ok {
		r.finish(owned, a, reply.Ending{Outcome: silent.outcome}, nil, silent.cause)
		return
	}

	answer := reply.Start(owned, a.platform, a.turn, a.question, j, r.redactor, logger)
	defer func() {
		if answer.Stop(); errors.Is(context.Cause(owned), store.ErrFenced) {
			c.leave() // this node may have to rescue the attempt that took over
			answer.Withdraw(ctx, r.store)
		}
	}()
	end := r.review(owned, a, r.responder.respond(work, a, answer, refusal))
	if end.Hidden {
		r.finish(owned, a, end, nil, nil)
		return
	}

	sent, err := answer.Deliver(end.Answer)
	if err != nil && a.turn.Kind == chat.Triggered {
		// The platform may object only to these words, and take a notice.
		end = reply.TriggerRefused(a.question, end, err)
		if sent, err = answer.Deliver(end.Answer); err != nil && r.triggers.postpone(a, sent, err) {
			return
		}
	}
	if err != nil {
		end.Outcome, end.Approval, end.Rounds = store.Undelivered, 0, nil // the room never saw it
		answer.Apologise(err)
	} else if end.SignIn != "" {
		r.waits.invite(owned, a, end.SignIn, end.Approval)
	}
	if err == nil && a.turn.Kind == chat.Reminder {
		r.schedules.remember(owned, a, end, sent)
	}
	// A crash before the next commit is safe: the next attempt finishes the same messages.
	r.finish(owned, a, end, sent, err)
}

// review has the last word on what a turn shows when nobody is waiting for it.
func (r *runner) review(ctx context.Context, a *attempt, end reply.Ending) reply.Ending {
	switch failed := end.Outcome == store.Failed || end.Outcome == store.Limited; {
	case a.turn.Kind == chat.Volunteered:
		return r.help.review(ctx, a, end)
	case a.turn.Kind == chat.Scheduled && failed:
		return r.schedules.afterFailure(a, end)
	case a.turn.Kind == chat.Triggered && failed:
		return reply.TriggerFailed(a.question, end)
	case a.turn.Kind == chat.Triggered && end.Approval != 0:
		return reply.TriggerAsks(a.question, trigger.LatestEvent(a.turn.Memory.Entries), end)
	}
	return end
}

// load puts a claimed turn's question together. Its text is in memory, where edits reach it.
func load(turn *store.Turn, all platforms, j *journal.Journal, logger *slog.Logger) *attempt {
	p := all[turn.Message.Thread.Platform]
	a := &attempt{turn: turn, platform: p, journal: j, logger: logger, question: chat.Question{Message: turn.Message, Kind: turn.Kind, Traits: p.Traits()}}
	if entries := turn.Memory.Entries; len(entries) > 0 && entries[len(entries)-1].Seq == turn.Seq {
		a.question.Text = entries[len(entries)-1].Text
	} else {
		turn.StopAsked, turn.Memory.Entries = true, nil // the question has been deleted
	}
	return a
}

// finish ends or parks the turn, and passes the thread on. The cause says why nothing could be shown, if so.
func (r *runner) finish(ctx context.Context, a *attempt, end reply.Ending, sent []chat.MessageID, cause error) {
	if ctx.Err() != nil {
		return
	}
	if end.Outcome == store.Undelivered {
		a.logger.Error("an answer could not be delivered", "error", cause)
	}
	// A parked turn is always woken, since its approval may be in already. EndTurn clears this if no turn is next.
	toWake := []int64{a.turn.Thread}
	writes := []store.Statement{store.SaveSent(a.turn.ID, sent), store.Park(a.turn.ID)}
	if end.Approval == 0 {
		var rounds []byte
		if end.Rounds != nil {
			rounds = redact.JSON(r.redactor, end.Rounds)
		}
		a.journal.SetCheckpoint(nil)
		writes = []store.Statement{store.EndTurn(a.turn.ID, end.Outcome, sent, r.redactor.String(end.Text), rounds, a.shown, &toWake)}
		if end.Outcome != store.Answered || a.turn.Resumed { // a first attempt that answers has closed all its calls
			writes = append(writes, gate.CloseAll(a.turn.ID))
		}
		if len(end.Files) > 0 && end.Outcome != store.Undelivered {
			writes = append(writes, store.Publish(a.turn.ID, chat.NamesOf(end.Files)))
		}
		writes = slices.Concat(writes, a.last, r.schedules.afterRun(ctx, a, end, cause), r.help.afterRun(a, end, cause))
	}
	if a.postsAtTop() && len(sent) > 0 {
		writes = append(writes, store.Reroot(a.turn.Thread, sent[0]))
	}
	if a.turn.Kind == chat.Triggered && a.turn.Resumed {
		writes = append(writes, store.EndPostponement(a.turn.ID))
	}
	if err := a.journal.Release(writes...); err != nil {
		if ctx.Err() == nil {
			a.logger.Warn("a turn's end could not be stored; it will be resumed", "error", err)
		}
		return
	}
	r.queue.wake(ctx, toWake...)
	if end.Approval != 0 {
		r.waits.tellBlocked(ctx, a.turn.Thread, "")
		return
	}
	a.trace.EndTurn(end.Outcome)
	took := time.Since(a.turn.Created)
	r.metrics.Turns.WithLabelValues(string(a.question.Thread.Platform), string(end.Outcome)).Observe(took.Seconds())
	a.logger.Info("turn ended", "platform", a.question.Thread.Platform, "outcome", end.Outcome, "took", took)
	if r.responder.needsCompacting(a, end.Rounds) {
		r.queue.compact(ctx, a)
	}
}
