package turn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/store"
)

// deliveryPatience is how long one attempt keeps trying a platform that is down.
const deliveryPatience = 15 * time.Minute

// deliveryKey is the same for a message on every attempt and every replica.
func deliveryKey(purpose string, message chat.Message) string {
	room := message.Thread.Room
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%s\n%s\n%s", purpose, room.Platform, room.Workspace, room.Channel, message.ID))
	return hex.EncodeToString(sum[:10])
}

func (a *attempt) delivery(resumed bool, sent []chat.MessageID) chat.Delivery {
	delivery := chat.Delivery{Key: deliveryKey("answer", a.question), Turn: a.id.Turn, Question: a.question, Resumed: resumed, Sent: sent}
	if store.IsScheduled(a.question.ID) {
		delivery.Question.ID = ""
	}
	return delivery
}

// deliver shows the ending, and then commits it. A crash between the two is
// safe, because the next attempt finishes the same messages.
func (a *attempt) deliver(ctx context.Context, end ending) error {
	a.progress.stop()
	reply := a.progress.reply
	err := a.insist(ctx, func(ctx context.Context) error {
		if err := a.journal.confirm(); err != nil {
			return err
		}
		a.progress.touched = true
		err := reply.Finish(ctx, end.Answer)
		if err != nil {
			a.progress.saveSent()
		}
		return err
	})
	switch {
	case errors.Is(err, chat.ErrUndeliverable):
		a.logger.Error("an answer could not be delivered", "error", err)
		end.outcome = store.Undelivered
	case err != nil:
		return err
	case end.Approval != 0:
		return a.park(ctx, reply.Sent())
	}
	a.delivered = true
	return a.end(end, reply.Sent())
}

// park ends the attempt until its approval is decided, and tells those who are
// already queued behind it.
func (a *attempt) park(ctx context.Context, sent []chat.MessageID) error {
	if err := a.journal.release(store.SaveSent(a.id.Turn, sent), store.Park(a.id.Turn)); err != nil {
		return err
	}
	wait, behind, err := a.Store.BehindWait(ctx, a.id)
	for _, message := range behind {
		a.tellOfWait(a.adapter, message, wait)
	}
	return err
}

// insist repeats a call to a platform until it works or is refused for good.
func (a *attempt) insist(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryPatience)
	defer cancel()
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 30*time.Second) {
		err := call(ctx)
		if err == nil || errors.Is(err, chat.ErrUndeliverable) || ctx.Err() != nil {
			return err
		}
		a.logger.Warn("a call to the platform failed; trying again", "error", err, "pause", pause)
		if clock.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// withdraw clears up after an attempt that lost its turn, usually by being
// frozen. It may have posted a duplicate, or drafted over the real answer. Once
// the turn is done, it makes the thread show that answer and nothing else.
func (a *attempt) withdraw(ctx context.Context) {
	defer a.survivePanic("clearing up", nil)
	if a.progress == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryPatience)
	defer cancel()
	if _, shared := a.adapter.(chat.Service); !shared {
		// Nobody else can answer this terminal or request.
		if !a.delivered {
			_ = a.adapter.Reply(ctx, a.delivery(true, nil)).Finish(ctx, failure("I lost the database for too long. Please ask again.").Answer)
		}
		return
	}
	if !a.progress.touched || a.question.Slash != "" {
		return
	}

	ending, err := a.Store.Ending(ctx, a.id.Turn)
	for err != nil || !ending.Done {
		if clock.Sleep(ctx, upkeepEvery) != nil {
			return
		}
		ending, err = a.Store.Ending(ctx, a.id.Turn)
	}
	sent := ending.Sent
	for _, id := range a.progress.reply.Sent() {
		if !slices.Contains(sent, id) {
			sent = append(sent, id)
		}
	}
	reply := a.adapter.Reply(ctx, a.delivery(true, sent))
	err = a.insist(ctx, func(ctx context.Context) error {
		return reply.Finish(ctx, chat.Answer{Text: cmp.Or(ending.Answer, "Stopped.")})
	})
	if err != nil {
		a.logger.Error("could not clear up after losing a turn", "error", err)
	}
}
