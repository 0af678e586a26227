package turn

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// MaxMessageBytes is above what any platform lets a person type.
const MaxMessageBytes = 256 << 10

// Receive implements chat.Inbox.
func (r *Runner) Receive(ctx context.Context, message chat.Message) error {
	adapter, ok := r.adapters[message.Thread.Platform]
	if !ok {
		return fmt.Errorf("this process has no adapter for %s", message.Thread.Platform)
	}
	if message.Author.Self {
		return nil
	}
	question := r.question(adapter, message)
	member := store.VoiceOf(message.Author) == store.Member

	if member && isStop(question.Text) {
		if stopped, err := r.stopByWord(ctx, question); stopped || err != nil {
			return err
		}
	}
	if !member || message.Audience != chat.ToBot {
		// Most of a channel's talk is at its top, which is in none of our threads.
		if message.Thread.Root == message.ID || message.Slash != "" {
			return nil
		}
		followsUp, err := r.Store.Overhear(ctx, question.Heard, member && message.Audience == chat.ToAnyone)
		if !followsUp || err != nil {
			return err
		}
	}

	if begun, err := r.begin(ctx, question); begun || err != nil {
		return err
	}
	wait, err := r.Store.Ask(ctx, question)
	if err == nil && wait != nil {
		r.tellOfWait(adapter, question.Message, *wait)
	}
	return err
}

func (r *Runner) question(adapter chat.Adapter, message chat.Message) store.Question {
	question := store.Question{Heard: r.heard(message), Lane: message.Thread, Queue: r.queueOf(adapter)}
	if command, _ := parseCommand(question.Message); message.Slash != "" && command != resetCommand {
		question.Lane = store.PrivateLane(message.Thread.Room, message.Author.ID)
	}
	return question
}

// heard makes a message safe to store and to show to a model.
func (r *Runner) heard(message chat.Message) store.Heard {
	message.Text = r.Redactor.String(message.Text)
	if len(message.Text) > MaxMessageBytes {
		message.Text = textutil.Shorten(message.Text, MaxMessageBytes) + " (The message was too long, and is cut here. Say so.)"
	}
	message.Author.Name = r.cleanName(message.Author.Name)
	message.Channel.Name = r.Redactor.String(message.Channel.Name)
	message.Attachments = slices.Clone(message.Attachments)
	for i := range message.Attachments {
		message.Attachments[i].Name = r.Redactor.String(message.Attachments[i].Name)
	}
	if message.Time.IsZero() {
		message.Time = time.Now()
	}
	return store.Heard{Message: message, Stamp: stamp(message.Time, message.Author.Location(r.Location))}
}

// A name must not be able to close the [author, time] that starts a message.
var nameCleaner = strings.NewReplacer("[", "(", "]", ")", "\n", " ")

func (r *Runner) cleanName(name string) string { return nameCleaner.Replace(r.Redactor.String(name)) }

func stamp(t time.Time, zone *time.Location) string {
	t = t.In(zone)
	if zone == time.Local { // its name is just "Local"
		return t.Format("Mon 2006-01-02 15:04 MST")
	}
	return t.Format("Mon 2006-01-02 15:04 ") + zone.String()
}

func isStop(text string) bool {
	return strings.EqualFold(strings.Trim(text, " /.!"), "stop")
}

// stopByWord stops the author's unfinished turns in the thread or, for an admin
// who has none and addresses the bot, the one that is running. It reports
// whether there were any.
func (r *Runner) stopByWord(ctx context.Context, word store.Question) (bool, error) {
	unfinished, err := r.Store.Unfinished(ctx, word.Thread)
	if err != nil || len(unfinished) == 0 || word.Slash != "" {
		return false, err
	}
	turns := slices.DeleteFunc(slices.Clone(unfinished), func(turn store.TurnRef) bool { return turn.Asker != word.Author.ID })
	if len(turns) == 0 && word.Audience == chat.ToBot && r.Policy.IsAdmin(word.Message) {
		turns = unfinished[:1]
	}
	if len(turns) == 0 {
		return false, nil
	}
	fresh, err := r.Store.StopByWord(ctx, word, turns)
	if err == nil && fresh {
		for _, turn := range turns {
			r.interrupt(turn.Turn)
		}
	}
	return true, err
}

// tellOfWait explains why an answer will be late. It is a courtesy, and may be lost.
func (r *Runner) tellOfWait(adapter chat.Adapter, to chat.Message, wait store.Approval) {
	text := fmt.Sprintf("This thread is waiting for approval to run %s, which %s asked for. I will answer you once that is decided.",
		markdown.Escape(wait.Tool), markdown.Escape(wait.Question.Author.Name))
	if _, shared := adapter.(chat.Service); !shared || to.Slash != "" || store.IsScheduled(to.ID) {
		return // their one reply is the answer
	}
	go func() {
		ctx, cancel := context.WithTimeout(r.life, time.Minute)
		defer cancel()
		// Resumed, because the turn that waits may be saying the same.
		delivery := chat.Delivery{Key: deliveryKey("notice", to), Question: to, Resumed: true}
		if err := adapter.Reply(ctx, delivery).Finish(ctx, chat.Answer{Text: text}); err != nil {
			r.Logger.Warn("could not say what a thread is waiting for", "error", err)
		}
	}()
}

// Edit implements chat.Inbox.
func (r *Runner) Edit(ctx context.Context, message chat.Message) error {
	return r.Store.Edit(ctx, r.heard(message).Message)
}

// Delete implements chat.Inbox.
func (r *Runner) Delete(ctx context.Context, thread chat.ThreadID, id chat.MessageID) error {
	return r.Store.Delete(ctx, thread, id)
}
