package slack

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

// settle is called once for each request from Slack, and acknowledges it if it was handled.
type settle func(handled bool)

// twinTime is how long an app_mention waits for the message event that says the same and more.
const twinTime = 500 * time.Millisecond

// onEvent routes an event, without blocking. Retried says that Slack has tried to deliver it before.
func (r *receiver) onEvent(c *callback, retried bool, done settle) {
	e := &c.Event
	if len(c.Authorizations) > 0 && c.Authorizations[0].Team != "" && c.Authorizations[0].Team != r.self.team {
		done(true) // for an installation of the same app in another workspace
		return
	}
	switch e.Type {
	case "message", "app_mention":
		if r.follow(e, retried); !retried || !timeOf(e.TS).Before(r.cursor.born) {
			r.onMessage(c, done)
			return
		}
	case "agent_session_stopped":
		r.rush(done, func(ctx context.Context) error { return r.stopSession(ctx, e) })
		return
	case "app_home_opened":
		if r.options.AgentView && e.Tab == "messages" {
			r.rush(nil, func(ctx context.Context) error { return r.suggestPrompts(ctx, string(e.Channel)) }) // not worth a redelivery
		}
	case "channel_deleted", "group_deleted":
		r.queue(e, "", done, func(ctx context.Context) error { return r.inbox.Missed(ctx, r.self.thread(string(e.Channel), "").Room) })
		return
	case "user_change":
		r.directory.people.Forget(string(e.User))
	case "subteam_created", "subteam_updated", "subteam_members_changed":
		r.directory.groups.Forget("")
	case "channel_rename", "group_rename", "channel_shared", "channel_unshared":
		r.directory.channels.Forget(string(e.Channel))
	}
	done(true)
}

// follow keeps the tail of the event's channel up to date.
func (r *receiver) follow(e *event, retried bool) {
	switch tails, channel := &r.cursor.tails, string(e.Channel); {
	case retried: // it is out of order, and others may be too
		tails.Clear()
	case (e.Subtype == "channel_join" || e.Subtype == "group_join") && r.self.wrote(&e.message): // it heard nothing while it was out
		tails.Clear()
	case e.Subtype == "message_deleted":
		tails.Drop(channel, e.DeletedTS)
	case e.Changed != nil && e.Changed.isSpeech():
		tails.Replace(channel, e.Changed.TS, *e.Changed)
	case e.Changed != nil:
		tails.Drop(channel, e.Changed.TS)
	case e.Type == "message" && e.isSpeech() && !e.inDM() && (!e.isReply() || e.Subtype == "thread_broadcast"):
		tails.Add(channel, e.TS, e.message)
	}
}

// heardBefore returns the n messages before one in its channel, or nil unless
// this replica is sure to have heard them all.
func (a *Adapter) heardBefore(channel, ts string, n int) []message {
	r := a.running.Load()
	if r == nil || r.cursor.replicas.Load() > 1 {
		return nil
	}
	return r.cursor.tails.Before(channel, ts, n)
}

func (r *receiver) onMessage(c *callback, done settle) {
	switch e := &c.Event; {
	case e.Subtype == "message_deleted", e.Changed != nil && e.Changed.Subtype == "tombstone":
		was := cmp.Or(e.Previous, e.Changed, new(message))
		thread := r.self.thread(string(e.Channel), rootOf(was, e.inDM()))
		r.queue(e, string(thread.Root), done, func(ctx context.Context) error {
			err := r.inbox.Delete(ctx, thread, chat.MessageID(cmp.Or(e.DeletedTS, was.TS, e.TS)))
			for i := 0; i < len(was.Files) && r.self.wrote(was); i++ {
				err = errors.Join(err, r.inbox.DeleteFile(ctx, thread, was.Files[i].Name))
			}
			return err
		})
	case e.Changed != nil && r.isEdit(e):
		r.queue(e, rootOf(e.Changed, e.inDM()), done, func(ctx context.Context) error { return r.edit(ctx, c) })
	case !e.isSpeech() || r.self.wrote(&e.message) || e.Type == "app_mention" && e.Edited != nil:
		done(true)
	case e.Type == "app_mention" && !r.committed.Contains(e.key()):
		r.later(e, twinTime, done, func(ctx context.Context) error { return r.takeMention(ctx, c) })
	default:
		r.take(c, done)
	}
}

// queue handles an event in its thread's order. One that is given up is left to Slack's retries and to catching up.
func (r *receiver) queue(e *event, root string, done settle, handle func(context.Context) error) {
	at := cmp.Or(timeOf(e.TS), time.Now())
	finish := func(handled bool) {
		if !handled {
			r.cursor.openGap(at)
		}
		done(handled)
	}
	if !r.lanes.Add(conversationKey(string(e.Channel), root), lanes.Job{At: at, Do: r.guarded(callTimeout, handle), Patience: r.timing.hold, Done: finish}) {
		finish(false)
	}
}

// later queues a message's event after a wait, which ends early if the message is committed meanwhile.
func (r *receiver) later(e *event, wait time.Duration, done settle, handle func(context.Context) error) {
	r.postponed.Add(e.key(), time.AfterFunc(wait, func() {
		if r.postponed.Remove(e.key()); r.committed.Contains(e.key()) {
			done(true)
		} else {
			r.queue(e, rootOf(&e.message, e.inDM()), done, handle)
		}
	}))
}

// guarded bounds one try at an event. Its look-ups fail rather than wait for a limit, and a bad token ends the run.
func (r *receiver) guarded(timeout time.Duration, handle func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(limit.Within(ctx, 0), timeout)
		defer cancel()
		err := handle(ctx)
		if isBadToken(err) {
			r.abort(botTokenError(err))
		}
		return err
	}
}

// isEdit tells a change to what was said from a link preview or a new reply count.
func (r *receiver) isEdit(e *event) bool {
	if !e.Changed.isSpeech() || r.self.wrote(e.Changed) {
		return false
	}
	if e.Previous == nil {
		return e.Changed.Edited != nil
	}
	text := reader{name: func(string) string { return "" }}
	return text.content(e.Changed) != text.content(e.Previous) || !slices.Equal(e.Changed.Files, e.Previous.Files)
}

// edit is passed on wherever it is made, since the message may be context or quoted. Outside the bot's threads it costs no call.
func (r *receiver) edit(ctx context.Context, c *callback) error {
	m := c.Event.Changed
	edited := r.outline(&c.Event, m)
	interest, err := r.inbox.Interest(ctx, edited)
	if interest == chat.Ignored && edited.Audience != chat.ToBot {
		ended, end := context.WithCancel(ctx)
		end() // so that only names which are known already are used
		edited = normalise(m, r.self, edited.Thread.Channel, edited.Channel, r.reader(ended, r.self))
	} else if err == nil {
		edited, err = r.incoming(ctx, c, m, interest)
	}
	if err != nil {
		return err
	}
	return r.inbox.Edit(ctx, edited)
}

// takeMention handles an app_mention whose twin has not been committed here. It can lack the message's files.
func (r *receiver) takeMention(ctx context.Context, c *callback) error {
	e := &c.Event
	interest, err := r.interest(ctx, e)
	if interest == chat.Ignored {
		return err
	}
	whole, err := r.api.readOne(limit.Within(ctx, briefly), string(e.Channel), e.TS)
	if whole != nil {
		e.message = *whole
	} else if err != nil {
		r.log.Warn("taking a mention without reading its message", "error", err)
	}
	if err := r.repair(e)(ctx); err != nil {
		return err
	}
	return r.receive(ctx, c, interest)
}

// interest costs no call to Slack and, for most of a channel's talk, none to the inbox.
func (r *receiver) interest(ctx context.Context, e *event) (chat.Interest, error) {
	switch m := r.outline(e, &e.message); {
	case r.committed.Contains(e.key()), m.Audience != chat.ToBot && !e.isReply() && !r.inbox.Watches(m.Thread.Room):
		return chat.Ignored, nil
	case m.Audience == chat.ToBot && e.Type == "message":
		return chat.Decisive, nil
	default:
		return r.inbox.Interest(ctx, m)
	}
}

// receive hands over a new message.
func (r *receiver) receive(ctx context.Context, c *callback, interest chat.Interest) error {
	e := &c.Event
	converted, err := r.incoming(ctx, c, &e.message, interest)
	if err == nil {
		err = r.inbox.Receive(ctx, converted)
	}
	if err != nil {
		return err
	}
	r.committed.Add(e.key(), struct{}{})
	if twin, ok := r.postponed.Peek(e.key()); ok && twin.Stop() {
		twin.Reset(0)
	}
	if converted.Audience == chat.ToBot && !converted.Channel.Direct {
		r.recoverFollowUps(e)
	}
	return nil
}
