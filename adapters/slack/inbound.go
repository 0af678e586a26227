package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// settle is called once for each request from Slack, and acknowledges it if ok.
type settle func(ok bool)

// onEvent routes an event, without blocking. Retried says that Slack has tried
// to deliver it before.
func (r *receiver) onEvent(ctx context.Context, c *callback, retried bool, done settle) {
	e := &c.Event
	if len(c.Authorizations) > 0 && c.Authorizations[0].Team != "" && c.Authorizations[0].Team != r.self.team {
		done(true) // for an installation of the same app in another workspace
		return
	}
	var handle func(context.Context) error
	switch e.Type {
	case "message", "app_mention":
		r.follow(e, retried)
		if !retried || !timeOf(e.TS).Before(r.cursor.born) {
			handle = r.messageHandler(c)
		}
	case "agent_session_stopped":
		r.once(ctx, controlLane(e.Channel), done, func(attempt context.Context) error { return r.stopSession(ctx, attempt, e) })
		return
	case "app_home_opened":
		if r.options.AgentView && e.Tab == "messages" {
			r.once(ctx, controlLane(e.Channel), done, func(ctx context.Context) error { return r.suggestPrompts(ctx, string(e.Channel)) })
			return
		}
	case "user_change":
		r.directory.people.forget(string(e.User))
	case "subteam_created", "subteam_updated", "subteam_members_changed":
		r.directory.groups.forget("")
	case "channel_rename", "group_rename", "channel_shared", "channel_unshared":
		r.directory.channels.forget(string(e.Channel))
	}
	if handle == nil {
		done(true)
		return
	}
	r.handleInOrder(ctx, string(e.Channel), timeOf(e.TS), done, handle)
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
	case e.Type == "message" && e.isSpeech() && e.ChannelType != "im" && (!e.isReply() || e.Subtype == "thread_broadcast"):
		tails.Add(channel, e.TS, e.message)
	}
}

// heardBefore returns the n messages before one in its channel, or nil unless
// this replica is sure to have heard them all.
func (a *Adapter) heardBefore(channel, ts string, n int) []message {
	r := a.running.Load()
	if r == nil {
		return nil
	}
	if _, shared := r.cursor.settled(); shared {
		return nil
	}
	return r.cursor.tails.Before(channel, ts, n)
}

// messageHandler returns nil for an event that the core has no use for.
func (r *receiver) messageHandler(c *callback) func(context.Context) error {
	switch e := &c.Event; {
	case e.Subtype == "message_deleted":
		return r.deletion(e, e.DeletedTS)
	case e.Subtype == "message_changed" && e.Changed != nil:
		if e.Changed.Subtype == "tombstone" {
			return r.deletion(e, e.Changed.TS)
		}
		if !r.isEdit(e) {
			return nil
		}
		return func(ctx context.Context) error {
			edited, err := r.incoming(ctx, c, e.Changed)
			if err != nil {
				return err
			}
			return r.commit(ctx, func() error { return r.inbox.Edit(ctx, edited) })
		}
	case !e.isSpeech() || r.self.wrote(&e.message) || e.Type == "app_mention" && e.Edited != nil:
		return nil
	default:
		repair := r.repair(e)
		return func(ctx context.Context) error {
			if err := repair(ctx); err != nil {
				return err
			}
			return r.receive(ctx, c)
		}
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

func (r *receiver) deletion(e *event, ts string) func(context.Context) error {
	root := ""
	if e.Previous != nil {
		root = rootOf(e.Previous, e.ChannelType == "im")
	}
	return func(ctx context.Context) error {
		return r.commit(ctx, func() error {
			return r.inbox.Delete(ctx, r.self.thread(string(e.Channel), root), chat.MessageID(ts))
		})
	}
}

// receive hands over a new message, unless this process already has: a mention
// arrives as two events.
func (r *receiver) receive(ctx context.Context, c *callback) error {
	key := string(c.Event.Channel) + c.Event.TS
	if r.committed.has(key) {
		return nil
	}
	converted, err := r.incoming(ctx, c, &c.Event.message)
	if err == nil {
		err = r.commit(ctx, func() error { return r.inbox.Receive(ctx, converted) })
	}
	if err == nil {
		r.committed.add(key)
	}
	return err
}

func (r *receiver) commit(ctx context.Context, call func() error) error {
	select {
	case r.commits <- struct{}{}:
		defer func() { <-r.commits }()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// handleInOrder handles an event in its channel's order. One that fails keeps its place
// and is tried again, so that nothing overtakes it during a short outage. One
// that is given up is left to Slack's retries and to catching up.
func (r *receiver) handleInOrder(ctx context.Context, lane string, at time.Time, done settle, handle func(context.Context) error) {
	arrived := time.Now()
	if at.IsZero() {
		at = arrived
	}
	finish := func(ok bool) {
		if !ok {
			r.cursor.openGap(at)
		}
		done(ok)
	}
	queued := r.lanes.add(lane, job{at: at, run: func() {
		err := r.attempt(ctx, handle)
		if err != nil && ctx.Err() == nil {
			r.log.Warn("cannot take an event yet", "channel", lane, "error", err)
		}
		for pause := (clock.Backoff{Next: firstPause, Limit: time.Second}); err != nil && time.Since(arrived) < r.timing.hold && pause.Wait(ctx) == nil; {
			err = r.attempt(ctx, handle)
		}
		finish(err == nil)
	}})
	if !queued {
		finish(false)
	}
}

// tooLate is well past the three seconds after which Slack tells a person that
// their command or button failed.
const tooLate = 15 * time.Second

// once handles what a person is waiting for. It is not tried again, so as not
// to take effect long after they were told that it failed.
func (r *receiver) once(ctx context.Context, lane string, done settle, handle func(context.Context) error) {
	arrived := time.Now()
	queued := r.lanes.add(lane, job{at: arrived, run: func() {
		ctx, cancel := context.WithDeadline(ctx, arrived.Add(tooLate))
		defer cancel()
		err := r.attempt(ctx, handle)
		if err != nil && !errors.Is(err, context.Canceled) {
			r.log.Warn("cannot take a command or button press", "error", err)
		}
		done(err == nil)
	}})
	if !queued {
		done(false)
	}
}

// attempt counts a panic as success: the event is lost, and is not sent again
// only to hold up its channel.
func (r *receiver) attempt(ctx context.Context, handle func(context.Context) error) error {
	defer r.survive()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := handle(ctx)
	if isBadToken(err) {
		r.abort(botTokenError(err))
	}
	return err
}

func (r *receiver) survive() {
	if cause := recover(); cause != nil {
		r.log.Error("an event was lost to a panic", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
	}
}

// controlLane keeps Stop from waiting behind a channel's messages.
func controlLane(channel id) string { return "controls of " + string(channel) }

func (r *receiver) onCommand(ctx context.Context, c command, done settle) {
	r.once(ctx, c.Channel, done, func(ctx context.Context) error {
		author, err := r.directory.person(ctx, c.User, cached)
		if err != nil {
			return err
		}
		room, err := r.directory.channel(ctx, c.Channel, cached)
		if err != nil {
			return err
		}
		naming, cancel := context.WithTimeout(ctx, namingTime)
		defer cancel()
		text := strings.TrimSpace(r.reader(naming, r.self).mrkdwn(c.Text))
		return r.commit(ctx, func() error {
			return r.inbox.Receive(ctx, chat.Message{
				ID: chat.MessageID(c.Trigger), Thread: r.self.thread(c.Channel, ""), Channel: room.Channel,
				Author: author, Audience: chat.ToBot, Time: time.Now(), Private: true, Slash: c.ResponseURL,
				Text: "/" + cmp.Or(strings.TrimPrefix(text, "/"), "help"),
			})
		})
	})
}

func (r *receiver) onInteraction(ctx context.Context, press *interaction, done settle) {
	var action chat.Action
	ours := press.Type == "block_actions" && len(press.Actions) > 0
	if ours {
		action.Verb, action.Target, ours = parseButton(press.Actions[0].Value)
	}
	if !ours {
		done(true)
		return
	}
	action.Thread = r.self.thread(string(press.Channel), cmp.Or(press.Container.ThreadTS, press.Message.ThreadTS))
	r.once(ctx, controlLane(press.Channel), done, func(attempt context.Context) error {
		note, err := r.act(attempt, action, press.User)
		if err == nil && note != "" {
			to := listener{thread: action.Thread, user: chat.UserID(press.User)}
			if action.Thread.Root == "" {
				to.responseURL = press.ResponseURL
			}
			r.tell(ctx, to, note)
		}
		return err
	})
}

func (r *receiver) act(ctx context.Context, action chat.Action, by id) (note string, err error) {
	if action.By, err = r.directory.person(ctx, string(by), cached); err != nil {
		return "", err
	}
	err = r.commit(ctx, func() (err error) {
		note, err = r.inbox.Act(ctx, action)
		return err
	})
	return note, err
}

// tell whispers a note, in a lane of its own so that no acknowledgement waits for it.
func (r *receiver) tell(ctx context.Context, to listener, note string) {
	r.lanes.add("notes to "+string(to.user), job{at: time.Now(), run: func() {
		defer r.survive()
		if err := r.whisperText(ctx, to, note, briefly); err != nil {
			r.log.Warn("cannot answer a button press", "error", err)
		}
	}})
}
