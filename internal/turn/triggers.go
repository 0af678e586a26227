package turn

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/trigger"
)

// triggers stores the events of triggers, and makes turns of them at the pace that each is allowed.
type triggers struct {
	set    trigger.Set
	store  *store.Store
	inbox  *inbox
	logger *slog.Logger
}

// accept is the trigger.Accept of webhooks.
func (t triggers) accept(ctx context.Context, spec *trigger.Spec, event trigger.Event) error {
	sender := chat.Person{ID: policy.TriggerNamed(spec.Name).ID, Name: "webhook", Bot: true}
	return t.add(ctx, spec, event, chat.Message{ID: chat.MessageID("event:" + rand.Text()), Author: sender})
}

// overhear stores the events that a bot's post makes, if any.
func (t triggers) overhear(ctx context.Context, post chat.Message) error {
	for _, spec := range t.set.Watching(post) {
		event, err := spec.FromMessage(post)
		if err == nil {
			if err := t.add(ctx, spec, event, post); err != nil {
				return err
			}
		} else if !errors.Is(err, trigger.ErrFiltered) {
			t.logger.Warn("a bot's post was passed over; try its text with `bot trigger test`", "trigger", spec.Name, "error", err)
		}
	}
	return nil
}

func (t triggers) add(ctx context.Context, spec *trigger.Spec, event trigger.Event, m chat.Message) error {
	m.Text = event.Text
	full, err := t.store.AddTriggerEvent(ctx, store.TriggerEvent{
		Trigger: spec.Name, Delivery: event.ID, RepeatWindow: event.RepeatWindow,
		Key: t.inbox.scribe.Redactor.String(event.Key), Message: t.inbox.scribe.Clean(m),
	}, trigger.MaxPending)
	if full {
		return fmt.Errorf("trigger %s has %d events waiting, which is the limit", spec.Name, trigger.MaxPending)
	}
	return err
}

// on names the triggers of a platform.
func (t triggers) on(platform chat.Platform) (names []string) {
	for _, spec := range t.set {
		if spec.Platform() == platform {
			names = append(names, spec.Name)
		}
	}
	return names
}

// firing returns the step that starts the turns which a platform's triggers may have now.
// One that fails holds up no other, and rests a while, since the platform counts refused calls against the bot.
func (t triggers) firing(p platform) func(context.Context) error {
	const rest = 15 * time.Second
	failedAt := map[string]time.Time{}
	return func(ctx context.Context) error {
		due, err := t.store.TriggersDue(ctx, t.on(p.Platform()))
		for _, name := range due {
			if time.Since(failedAt[name]) < rest {
				continue
			}
			spec := t.set.Named(name)
			top, failed := p.service.Locate(ctx, spec.ChannelID())
			for fired := true; fired && failed == nil; {
				fired, failed = t.fire(ctx, p, spec, top)
			}
			if failed != nil && !store.Transient(failed) {
				failedAt[name], err = time.Now(), errors.Join(err, fmt.Errorf("trigger %s has events waiting for %s: %w", name, spec.Channel, failed))
			}
		}
		return err
	}
}

// fire commits one turn together with the taking of its events, so that of several replicas only one does.
func (t triggers) fire(ctx context.Context, p platform, spec *trigger.Spec, m chat.Message) (fired bool, err error) {
	m.ID, m.Author, m.Audience, m.Text = chat.MessageID("trigger:"+rand.Text()), policy.TriggerNamed(spec.Name), chat.ToBot, spec.Prompt
	var q store.Question
	err = t.store.InTx(ctx, func(tx *store.Store) error {
		batch, err := nextBatch(ctx, tx, spec, m)
		if len(batch) == 0 || err != nil {
			return err
		}
		events, err := tx.EventMessages(ctx, batch.Shown().IDs())
		if err != nil {
			return err
		}
		if batch[0].Root != "" {
			m.Thread.Root = batch[0].Root
		} else if !spec.IsWebhook() {
			m.Thread.Root = events[len(events)-1].Thread.Root
		}
		if q, err = t.inbox.question(ctx, p, m, chat.Triggered); err != nil {
			return err
		}
		for _, event := range batch.Word(events) {
			q.Before = append(q.Before, t.inbox.scribe.Entry(q.Traits, event))
		}
		if m.Thread.Root == "" {
			q.Home.Root = m.ID // until its answer has been posted, and becomes the root
		}
		fired = true
		return tx.Do(ctx, append(store.Ask(q), store.TakeEvents(batch.IDs(), q.Home))...)
	})
	if !fired || err != nil {
		return false, err
	}
	return true, t.inbox.wake(ctx, q.Home)
}

// nextBatch locks a trigger until the transaction ends, and returns the events of its next turn.
func nextBatch(ctx context.Context, tx *store.Store, spec *trigger.Spec, m chat.Message) (trigger.Batch, error) {
	if err := tx.Do(ctx, store.Lock(string(m.Author.ID))); err != nil {
		return nil, err
	}
	latest, err := tx.LatestTurns(ctx, m.Author.ID, trigger.TurnsJudged)
	if err != nil || trigger.TurnsFree(latest, time.Now()) == 0 {
		return nil, err
	}
	pending, err := tx.PendingEvents(ctx, spec.Name, m.Thread.Channel, time.Now().Add(-trigger.KeyLife))
	return spec.NextBatch(slices.DeleteFunc(pending, func(e store.Pending) bool { return e.Busy }), latest, time.Now()), err
}
