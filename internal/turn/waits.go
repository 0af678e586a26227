package turn

import (
	"context"
	"errors"
	"log/slog"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
)

// waits ends the waits of parked turns. A parked turn has no owner and no job, so it survives restarts.
type waits struct {
	store     *store.Store
	platforms platforms
	queue     *queue
	logger    *slog.Logger
}

// end records a decision, with any other writes to the thread, and resumes the turn.
// It returns store.ErrNotFound if the wait has already ended.
func (w waits) end(ctx context.Context, wait store.Wait, decision store.Decision, also ...store.Statement) error {
	err := w.store.EndWait(ctx, wait, decision, also...)
	if err == nil {
		w.queue.wake(ctx, wait.Thread)
	}
	return err
}

func (w waits) expire(ctx context.Context) error {
	expired, err := w.store.ExpiredWaits(ctx)
	for _, wait := range expired {
		decision := store.Decision{Status: store.CallExpired, Reason: "Nobody approved this call in time, so it did not run."}
		if failed := w.end(ctx, wait, decision); !errors.Is(failed, store.ErrNotFound) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// tellBlocked tells those who are queued behind a wait why their answer will be late: all of them, or the
// author of one message. An asker who writes again after their own request withdraws it instead.
func (w waits) tellBlocked(ctx context.Context, thread int64, only chat.MessageID) {
	blocked, err := w.store.BlockedIn(ctx, thread)
	for _, turn := range blocked {
		to, p := turn.Message, w.platforms[turn.Message.Thread.Platform]
		switch {
		case only != "" && to.ID != only, turn.Kind == chat.Scheduled:
		case to.Author.ID == turn.Question.Author.ID && turn.Created.After(turn.Began):
			decision := store.Decision{Status: store.CallDenied, By: to.Author, Reason: "The asker wrote again instead of approving."}
			err = w.end(ctx, turn.Wait, decision, store.Stop(turn.Turn))
		case p.Traits().Hosted && !to.Private: // anyone else's one reply is the answer
			go func() {
				if err := reply.Notify(context.WithoutCancel(ctx), p, to, reply.StillWaiting(turn.Wait)); err != nil {
					w.logger.Warn("could not say what a thread is waiting for", "error", err)
				}
			}()
		}
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil {
		w.logger.Warn("could not attend to the turns behind a wait", "error", err)
	}
}
