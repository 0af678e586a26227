package turn

import (
	"cmp"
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

// in returns the triggers that post in a room.
func (t triggers) in(room chat.Room) (specs []*trigger.Spec) {
	for _, spec := range t.set {
		if spec.Platform() == room.Platform && spec.ChannelID() == room.Channel {
			specs = append(specs, spec)
		}
	}
	return specs
}

// edit brings the pending events of a bot's post up to date.
func (t triggers) edit(ctx context.Context, post chat.Message) (err error) {
	for _, spec := range t.in(post.Thread.Room) {
		if !spec.IsWebhook() {
			err = errors.Join(err, t.store.Do(ctx, store.EditEvent(spec.Name, post.ID, t.inbox.scribe.Clean(post).Text)))
		}
	}
	return err
}

// forget drops the pending events of a deleted message. A thread that is deleted, or whose root is, gets no more events.
func (t triggers) forget(ctx context.Context, thread chat.ThreadID, id chat.MessageID) (err error) {
	thread.Root = cmp.Or(id, thread.Root)
	for _, spec := range t.in(thread.Room) {
		writes := []store.Statement{lockTrigger(spec), store.ReleaseKeys(thread)}
		if !spec.IsWebhook() {
			writes = append(writes, store.DropEvent(spec.Name, id))
		}
		err = errors.Join(err, t.store.Do(ctx, writes...))
	}
	return err
}

func lockTrigger(spec *trigger.Spec) store.Statement {
	return store.Lock(string(policy.TriggerNamed(spec.Name).ID))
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
		batch, err := t.nextBatch(ctx, tx, spec, m)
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
func (t triggers) nextBatch(ctx context.Context, tx *store.Store, spec *trigger.Spec, m chat.Message) (trigger.Batch, error) {
	if err := tx.Do(ctx, lockTrigger(spec)); err != nil {
		return nil, err
	}
	latest, err := tx.LatestTurns(ctx, m.Author.ID, trigger.TurnsJudged)
	if err != nil || trigger.TurnsFree(latest, time.Now()) == 0 {
		return nil, err
	}
	if postponed, err := tx.Postponed(ctx, m.Author.ID, m.Thread.Channel); err != nil || len(postponed) >= trigger.MaxPostponed {
		return nil, err
	}
	pending, err := tx.PendingEvents(ctx, spec.Name, m.Thread.Channel, time.Now().Add(-trigger.KeyLife))
	pending = slices.DeleteFunc(pending, func(e store.Pending) bool { return e.Busy })
	batch := trigger.NextBatch(pending, latest, time.Now())
	if len(batch) == 0 || spec.IsWebhook() || len(latest) == 0 {
		return batch, err
	}

	echoes, err := tx.Echoes(ctx, spec.Name)
	if err != nil {
		return nil, err
	}
	echoes, due := trigger.Echoes(echoes, latest[0], pending[len(pending)-1].Received)
	if time.Now().Before(due) {
		t.logger.Warn("a bot seems to be answering a trigger's answers, so its posts are held", "trigger", spec.Name, "until", due)
		return nil, nil
	}
	return batch, tx.Do(ctx, store.SaveEchoes(spec.Name, echoes))
}

// postpone parks a turn whose post the platform would not take, with its checkpoint, so that its events are not
// lost and its answer is not paid for twice. It reports false if the turn is to end instead.
func (t triggers) postpone(a *attempt, sent []chat.MessageID, cause error) bool {
	age := time.Since(a.turn.Created)
	if a.turn.StopAsked || age > trigger.PostLife {
		return false
	}
	// If this fails, the turn is resumed as after a crash.
	if a.journal.Release(store.SaveSent(a.turn.ID, sent), store.Postpone(a.turn.ID, t.inbox.scribe.Redactor.String(cause.Error()), trigger.RetryDelay(age))) == nil {
		t.logger.Error("a trigger cannot post in its channel, and will keep trying", "trigger", a.question.Author.Name, "error", cause)
	}
	return true
}

// retry offers the postponed turns whose time has come.
func (t triggers) retry(ctx context.Context) error {
	threads, err := t.store.RetryPostponed(ctx)
	t.inbox.queue.wake(ctx, threads...)
	return err
}
