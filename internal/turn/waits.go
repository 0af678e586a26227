package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
)

// waits ends the waits of parked turns. A parked turn has no owner and no job, so it survives restarts.
type waits struct {
	store     *store.Store
	platforms platforms
	queue     *queue
	accounts  *accounts.Keeper
	logger    *slog.Logger
}

// end records a decision, and resumes the turn.
// It returns store.ErrNotFound if the wait has already ended.
func (w waits) end(ctx context.Context, wait store.Wait, decision store.Decision) error {
	err := w.store.EndWait(ctx, wait, decision)
	if err == nil {
		w.queue.wake(ctx, wait.Thread)
	}
	return err
}

// settle ends the waits that no press will: those whose sign-in has ended, on whichever replica, and those that have run out.
func (w waits) settle(ctx context.Context) error {
	due, err := w.store.DueWaits(ctx)
	for _, wait := range due {
		if failed := w.end(ctx, wait.Wait, decisionOn(wait)); !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

func decisionOn(wait store.DueWait) store.Decision {
	switch {
	case wait.SignedIn:
		return store.Decision{Status: store.CallApproved}
	case wait.Failure != "":
		return store.Decision{Status: store.CallError, Reason: "The person's sign-in to " + wait.Server + " failed, so this call did not run: " + wait.Failure}
	case wait.Kind == store.ForSignIn:
		return store.Decision{Status: store.CallExpired, Reason: store.SignInExpired}
	}
	return store.Decision{Status: store.CallExpired, Reason: "Nobody approved this call in time, so it did not run."}
}

// invite sends the asker of a turn that is about to park a link to connect their account. If it cannot, the call fails with the reason.
func (w waits) invite(ctx context.Context, a *attempt, server string, call int64) {
	q := a.question
	link, err := w.accounts.Link(ctx, server, q.Thread.Platform, q.Author)
	if err == nil {
		err = w.store.Do(ctx, store.AwaitLink(call, accounts.LinkHash(link)))
	}
	if err == nil {
		invitation := reply.Invitation(server, link, q.Message)
		err = reply.Retry(ctx, a.logger, func(ctx context.Context) error {
			if !q.Kind.Awaited() { // they may not be there to see a whisper
				return a.platform.service.Tell(ctx, q.Author.ID, invitation)
			}
			return a.platform.Whisper(ctx, q.Message, invitation)
		})
	}
	if err == nil || ctx.Err() != nil {
		return
	}
	a.logger.Warn("could not send a link to connect an account", "server", server, "error", err)
	reason := fmt.Sprintf("The person must connect their %s account, but I could not send them a link (%v). They can try `/errand connect %[1]s`.", server, err)
	wait := store.Wait{Thread: a.turn.Thread, Call: call, Kind: store.ForSignIn}
	_ = w.store.EndWait(ctx, wait, store.Decision{Status: store.CallError, Reason: reason}) // failing that, it runs out
}

// tellBlocked tells those who are queued behind a wait why their answer will be late: all of them, or the author of one message.
func (w waits) tellBlocked(ctx context.Context, thread int64, only chat.MessageID) {
	blocked, err := w.store.BlockedIn(ctx, thread)
	for _, turn := range blocked {
		to, p := turn.Message, w.platforms[turn.Message.Thread.Platform]
		switch {
		case only != "" && to.ID != only, !turn.TurnKind.Awaited():
		case p.Traits().Hosted && !to.Private: // anyone else's one reply is the answer
			go func() {
				if err := reply.Notify(context.WithoutCancel(ctx), p, to, reply.StillWaiting(turn.Wait, to.Author)); err != nil {
					w.logger.Warn("could not say what a thread is waiting for", "error", err)
				}
			}()
		}
	}
	if err != nil && ctx.Err() == nil {
		w.logger.Warn("could not attend to the turns behind a wait", "error", err)
	}
}
