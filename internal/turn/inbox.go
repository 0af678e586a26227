package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/command"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/thread"
	"github.com/errandbot/errand/internal/trigger"
)

// inbox is the chat.Inbox of a process.
type inbox struct {
	store     *store.Store
	audit     *audit.Log
	policy    *policy.Policy
	scribe    thread.Scribe
	platforms platforms
	claims    *claims
	queue     *queue
	waits     waits
	help      help
	triggers  triggers
}

// Watches implements chat.Inbox.
func (in *inbox) Watches(room chat.Room) bool {
	_, helps := in.policy.HelpIn(room)
	return helps || slices.ContainsFunc(in.triggers.in(room), func(spec *trigger.Spec) bool { return !spec.IsWebhook() })
}

// Interest implements chat.Inbox.
func (in *inbox) Interest(ctx context.Context, m chat.Message) (chat.Interest, error) {
	switch standing, err := in.store.StandingOf(ctx, m.Thread, m.ID); {
	case err != nil, standing.Asked:
		return chat.Ignored, err
	case m.Audience == chat.ToBot, standing.Alone, m.Thread.Root == m.ID && in.Watches(m.Thread.Room):
		return chat.Decisive, nil
	case standing.Joined:
		return chat.Context, nil
	}
	return chat.Ignored, nil
}

// Missed implements chat.Inbox.
func (in *inbox) Missed(ctx context.Context, room chat.Room) error {
	p := in.platforms[room.Platform]
	queue, err := p.queueName(ctx, in.claims.node)
	if err != nil {
		return err
	}
	return p.checker.Mark(ctx, room, queue)
}

// Receive implements chat.Inbox.
func (in *inbox) Receive(ctx context.Context, m chat.Message) error {
	p, ok := in.platforms[m.Thread.Platform]
	if !ok {
		return fmt.Errorf("this process has no adapter for %s", m.Thread.Platform)
	}
	if m.Author.Self {
		return nil
	}
	if m.Author.Guest {
		if err := in.noteGuest(ctx, p, m); err != nil {
			return err
		}
	}
	person := !m.Author.Bot && !m.Author.Stranger
	if m.Thread.Root == m.ID && (!person || m.Audience != chat.ToBot) {
		return in.watch(ctx, p, m)
	}
	q, err := in.question(ctx, p, m, chat.Asked)
	if err != nil {
		return err
	}
	if person && command.Name(q.Traits, q.Message) == command.Stop {
		if stopped, err := in.stopByWord(ctx, q); stopped || err != nil {
			return err
		}
	}
	if !person || m.Audience != chat.ToBot {
		if m.Private {
			return nil
		}
		// While a thread is just one member and the bot, a message that names nobody is a question.
		followsUp, err := in.store.Overhear(ctx, q.Message, q.Entry, q.Entry.Voice != store.Outside && m.Audience == chat.ToAnyone)
		if !followsUp || err != nil {
			return err
		}
	}

	if q.Traits.Hosted && q.Home.Root != m.ID {
		if err := p.checker.Before(ctx, q.Home); err != nil {
			return err
		}
	}
	if started, err := in.claims.commit(ctx, q); started || err != nil {
		return err
	}
	key, err := in.store.ThreadKey(ctx, q.Home)
	if err == nil {
		in.waits.tellBlocked(ctx, key, m.ID)
		in.queue.wake(ctx, key)
	}
	return err
}

// noteGuest records that a guest can read what the bot says unasked in a room, unless their message will show that by its voice.
func (in *inbox) noteGuest(ctx context.Context, p platform, m chat.Message) error {
	room := m.Thread.Room
	if m.Audience == chat.ToBot && in.policy.Admits(p.Traits(), m) || !in.Watches(room) && len(in.triggers.in(room)) == 0 {
		return nil
	}
	return in.store.Do(ctx, store.NoteGuest(room))
}

// watch takes talk at the top of a channel, which is in none of our threads. It matters only to a trigger, or in a help channel.
func (in *inbox) watch(ctx context.Context, p platform, m chat.Message) error {
	if m.Author.Bot {
		return in.triggers.overhear(ctx, m)
	}
	if _, helps := in.policy.HelpIn(m.Thread.Room); !helps || m.Author.Stranger {
		return nil
	}
	q, err := in.question(ctx, p, m, chat.Volunteered)
	if err != nil {
		return err
	}
	if q.Skip = in.help.skip(q.Question); q.Skip != "" {
		return in.store.Do(ctx, store.Ask(q)...)
	}
	if started, err := in.claims.commit(ctx, q); started || err != nil {
		return err
	}
	return in.wake(ctx, q.Home)
}

// wake offers a thread's next turn.
func (in *inbox) wake(ctx context.Context, thread chat.ThreadID) error {
	key, err := in.store.ThreadKey(ctx, thread)
	if err == nil {
		in.queue.wake(ctx, key)
	}
	return err
}

// question prepares a message for its commit. An asked one may turn out to be a command.
func (in *inbox) question(ctx context.Context, p platform, m chat.Message, kind chat.Kind) (q store.Question, err error) {
	if m.About != nil && m.Private && m.Text == "" {
		m.Text = "Help me with this message. If it asks something, answer that; otherwise explain it, briefly."
	}
	name := command.Name(p.Traits(), m)
	if kind == chat.Asked && name != "" {
		kind = chat.Command
	}
	if m.Channel.Personal = m.Channel.Personal || m.Private; m.Private && kind == chat.Asked {
		m.Text = strings.TrimPrefix(m.Text, "/")
	}
	q.Question = chat.Question{Message: in.scribe.Clean(m), Kind: kind, Traits: p.Traits()}
	q.Entry, q.Home = in.scribe.Entry(q.Traits, q.Message), m.Thread
	if kind == chat.Volunteered {
		q.Entry.Voice = store.Outside
	}
	// In a help channel, the bot stays out of a thread until someone mentions it there.
	q.Joins = q.Entry.Voice != store.Outside && kind != chat.Escalated || kind.Due()
	if m.About != nil && q.Joins {
		q.Before = []store.Entry{in.scribe.Target(q.Traits, *m.About)}
	}
	// What is private queues apart, so that it neither waits for a conversation nor becomes part of one.
	if m.Private && (name != command.Reset || !m.Channel.Direct) {
		q.Home = m.PrivateThread()
	}
	if !q.Traits.Hosted {
		q.Node = in.claims.node
	}
	q.Queue, err = p.queueName(ctx, in.claims.node)
	return q, err
}

// stopByWord stops the author's unfinished turns in the thread or, for an admin who has
// none and addresses the bot, the one that is running. It reports whether that is all the answer that the word needs.
func (in *inbox) stopByWord(ctx context.Context, word store.Question) (bool, error) {
	unfinished, err := in.store.Unfinished(ctx, word.Home)
	var turns []int64
	for _, turn := range unfinished {
		if turn.Asker == word.Author.ID {
			turns = append(turns, turn.ID)
		}
	}
	if len(turns) == 0 && len(unfinished) > 0 && word.Audience == chat.ToBot && in.policy.IsAdmin(word.Message) {
		turns = []int64{unfinished[0].ID}
	}
	if len(turns) == 0 {
		return false, err
	}
	// The word is stored, so that its redelivery stops nothing later.
	if known, err := in.store.PlacesOf(ctx, word.Thread, word.ID); err != nil || len(known) > 0 {
		return true, err
	}
	key := unfinished[0].Thread
	writes := append(store.Ask(word), store.Stop(turns...))
	if !word.Private { // a slash command must be answered
		writes = append(writes, store.CloseQuestion(key, word.ID))
	}
	err = in.change(ctx, key, writes...)
	if err == nil {
		in.claims.interrupt(turns...)
	}
	return true, err
}

// change writes to a thread under its lock, and offers whichever turn is then ready.
func (in *inbox) change(ctx context.Context, thread int64, writes ...store.Statement) error {
	err := in.store.Do(ctx, append([]store.Statement{store.LockThreads(thread)}, writes...)...)
	if err == nil {
		in.queue.wake(ctx, thread)
	}
	return err
}

// Edit implements chat.Inbox.
func (in *inbox) Edit(ctx context.Context, m chat.Message) error {
	if err := in.triggers.edit(ctx, m); err != nil {
		return err
	}
	entry := in.scribe.Entry(chat.Traits{}, in.scribe.Clean(m))
	err := in.retract(ctx, m.Thread, m.ID, false, func(at store.Place) store.Statement { return store.EditEntry(at, entry) })
	if err != nil || m.Audience != chat.ToBot || m.Channel.Direct || time.Since(m.Time) > chat.MaxAge {
		return err
	}
	// The mention may have been forgotten at first.
	if in.Watches(m.Thread.Room) {
		if err := in.store.Do(ctx, store.SetAsideSilence(m.Thread, m.ID)); err != nil {
			return err
		}
	}
	if interest, err := in.Interest(ctx, m); interest == chat.Ignored {
		return err
	}
	m.AskedLater = true
	return in.Receive(ctx, m)
}

// Delete implements chat.Inbox.
func (in *inbox) Delete(ctx context.Context, thread chat.ThreadID, id chat.MessageID) error {
	if err := in.triggers.forget(ctx, thread, id); err != nil {
		return err
	}
	if id != "" {
		return in.retract(ctx, thread, id, true, store.DeleteEntry)
	}
	key, err := in.store.ThreadKey(ctx, thread)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return in.change(ctx, key, store.DeleteEntries(key))
}

// DeleteFile implements chat.Inbox.
func (in *inbox) DeleteFile(ctx context.Context, thread chat.ThreadID, name string) error {
	return in.store.Do(ctx, store.DeleteFiles(thread, name))
}

// retract takes a message's old words out of memory: through revise where it is
// an entry, and with the tool results that quote it. A deletion takes the answer too.
func (in *inbox) retract(ctx context.Context, thread chat.ThreadID, id chat.MessageID, deleted bool, revise func(store.Place) store.Statement) error {
	// A turn that starts during the first pass can still load a quote. The second pass keeps it from storing a copy.
	for pass, quoted := 0, true; pass < 2 && quoted; pass++ {
		err := in.store.Retract(ctx, store.Scope{Platform: string(thread.Platform), Channel: thread.Channel}, id, deleted)
		places, lookErr := in.store.PlacesOf(ctx, thread, id)
		quoted = false
		for _, at := range places {
			write := revise(at)
			if at.InAnswer {
				write, quoted = store.ForgetAnswer(at, deleted), true
			}
			err = errors.Join(err, in.change(ctx, at.Thread, write))
		}
		if err := errors.Join(err, lookErr); err != nil {
			return err
		}
	}
	return nil
}
