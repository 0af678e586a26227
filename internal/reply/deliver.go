package reply

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/tracing"
)

// Patience is how long a turn waits for a platform that is down.
const Patience = 24 * time.Hour

// Retry repeats a call to a platform until it works, is refused for good, or Patience runs out.
func Retry(ctx context.Context, logger *slog.Logger, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return clock.Backoff{Next: 100 * time.Millisecond, Limit: 30 * time.Second}.Retry(ctx, func() error { return call(ctx) }, func(err error) bool {
		if chat.Refused(err) || errors.Is(err, chat.ErrOutOfSight) {
			return false
		}
		logger.Warn("a call to the platform failed; trying again", "error", err)
		return true
	})
}

// Deliver makes the thread show the answer and nothing else of this reply, and returns its messages.
func (r *Reply) Deliver(answer chat.Answer) ([]chat.MessageID, error) {
	r.Stop()
	answer.Text, answer.Notices = r.redactor.String(answer.Text), r.redactor.String(answer.Notices)
	answer.Notify = !r.delivery.Question.Private && (answer.Approval != 0 || r.delivery.Question.Channel.Direct)
	start := time.Now()
	err := Retry(r.ctx, r.logger, func(ctx context.Context) error {
		if err := r.journal.Confirm(); err != nil {
			return err
		}
		r.touched = true
		err := r.reply.Finish(ctx, answer)
		if err != nil {
			r.saveSent()
		}
		return err
	})
	tracing.Delivery(r.ctx, start, err)
	r.delivered = err == nil && answer.Approval == 0
	return r.reply.Sent(), err
}

// Apologise tells the asker privately that the platform has refused their answer.
func (r *Reply) Apologise(cause error) {
	if r.adapter.Traits().Hosted && r.delivery.Kind.Awaited() && chat.Refused(cause) {
		ctx, cancel := context.WithTimeout(r.ctx, draftTimeout)
		defer cancel()
		_ = r.adapter.Whisper(ctx, r.delivery.Question, undelivered(r.redactor.String(cause.Error()))) // the log has the cause in any case
	}
}

// Withdraw clears up after an attempt that lost its turn, usually by being
// frozen. It may have posted a duplicate, or drafted over the real answer. Once
// the turn is done, it makes the thread show that answer and nothing else.
func (r *Reply) Withdraw(ctx context.Context, st *store.Store) {
	defer panics.Catch(r.logger, "clearing up", nil)
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	delivery := r.delivery
	delivery.Resumed, delivery.Confirm = true, unfenced
	if !r.adapter.Traits().Hosted && !r.delivered {
		// Nobody else can answer this terminal or request.
		_ = r.adapter.Reply(ctx, delivery).Finish(ctx, Failure("I lost the database for too long. Please ask again.").Answer)
	}
	if !r.adapter.Traits().Hosted || !r.touched || delivery.Question.Private {
		return
	}

	final, err := st.Delivered(ctx, delivery.Turn)
	for ; err != nil; final, err = st.Delivered(ctx, delivery.Turn) {
		if clock.Sleep(ctx, 500*time.Millisecond) != nil {
			return
		}
	}
	ours := slices.DeleteFunc(slices.Clone(r.reply.Sent()), func(id chat.MessageID) bool { return slices.Contains(final.Sent, id) })
	if final.Answer == "" && len(ours) == 0 && r.delivered {
		return // what the thread shows is whole, though memory has not kept it
	}
	delivery.Sent = slices.Concat(final.Sent, ours)
	reply := r.adapter.Reply(ctx, delivery)
	err = Retry(ctx, r.logger, func(ctx context.Context) error {
		return reply.Finish(ctx, chat.Answer{Text: cmp.Or(final.Answer, "I have withdrawn this answer, because a message that it used was changed or deleted.")})
	})
	if err != nil {
		r.logger.Error("could not clear up after losing a turn", "error", err)
	}
}

// Notify replies to a message with a notice that has no buttons. Doing it again leaves one notice.
func Notify(ctx context.Context, adapter chat.Adapter, to chat.Message, text string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return adapter.Reply(ctx, chat.Delivery{Key: to.Key("notice"), Question: to, Resumed: true, Confirm: unfenced}).Finish(ctx, chat.Answer{Text: text})
}

// unfenced is the Confirm of a reply that belongs to no claim.
func unfenced() error { return nil }
