package slack

import (
	"context"
	"errors"
	"time"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

// This file keeps a message from overtaking an older one that was lost in a gap, or given to a slow, frozen or dead replica.

const (
	// overtakeTime is how far a follow-up may be ahead of the mention that brings the bot into its thread, at no cost in calls.
	overtakeTime = 2 * time.Second
	// repairPatience is how long reads of what came before may all fail before messages go ahead without.
	repairPatience = 20 * time.Second
)

// mayOvertake says that some message may be uncommitted without this replica having it in hand.
func (r *receiver) mayOvertake() bool {
	return r.cursor.replicas.Load() > 1 || r.cursor.currentGap() != nil
}

// take handles a new message. A reply in a thread that is not the bot's gets a second look, if the bot may be about to join.
func (r *receiver) take(c *callback, done settle) {
	e, repair, doubtful := &c.Event, r.repair(&c.Event), false
	handle := func(ctx context.Context) error {
		interest, err := r.interest(ctx, e)
		if doubtful = interest == chat.Ignored; doubtful {
			return err
		}
		if interest == chat.Decisive {
			if err := repair(ctx); err != nil {
				return err
			}
		}
		return r.receive(ctx, c, interest)
	}
	r.queue(e, rootOf(&e.message, e.inDM()), func(handled bool) {
		if handled && doubtful && e.isReply() && !r.committed.Contains(e.key()) && r.mayOvertake() {
			r.later(e, overtakeTime, done, handle)
		} else {
			done(handled)
		}
	}, handle)
}

// recoverFollowUps reads what came after a mention that was committed too late for that second look.
// Questions may be among it, so the read does not yield, and the cursor stays before the mention until it is done.
func (r *receiver) recoverFollowUps(e *event) {
	if time.Since(timeOf(e.TS)) < overtakeTime || !r.mayOvertake() {
		return
	}
	s := span{channel: string(e.Channel), root: rootOf(&e.message, false), after: e.TS}
	r.lanes.Add("follow-ups in "+conversationKey(s.channel, s.root), lanes.Job{At: timeOf(e.TS), Patience: chat.MaxAge, Do: func(ctx context.Context) error {
		missed, err := r.api.readAll(limit.Within(ctx, 0), s)
		return errors.Join(err, r.admit(ctx, s.channel, missed))
	}})
}

// repair returns a step that hands over the older messages of a new one's conversation, where some may be
// uncommitted. It reads them once, however often it is tried, so that an outage of ours does not spend Slack's limit.
func (r *receiver) repair(e *event) func(context.Context) error {
	var missed []message
	var read bool
	return func(ctx context.Context) (err error) {
		channel, root := string(e.Channel), rootOf(&e.message, e.inDM())
		g := r.cursor.currentGap()
		if g != nil && (g.read.Contains(channel) || g.read.Contains(conversationKey(channel, root))) {
			g = nil
		}
		if !read {
			if root == e.TS || g == nil && r.cursor.replicas.Load() == 1 {
				return nil
			}
			reading, cancel := context.WithTimeout(limit.Within(ctx, briefly), briefly) // of Slack's three seconds
			defer cancel()
			if missed, err = r.api.readAll(reading, span{channel: channel, root: root, after: stampOf(r.cursor.settled()), before: e.TS}); err != nil {
				return r.unlessHopeless(err, e)
			}
			r.repairsFailing.Store(0)
			read = true
		}
		if err = r.admit(ctx, channel, missed); err == nil && g != nil && timeOf(e.TS).After(g.found) {
			g.read.Add(conversationKey(channel, root), struct{}{})
		}
		return err
	}
}

// unlessHopeless returns the error of a read that may work soon. Otherwise older messages come late: better than holding up the rest.
func (r *receiver) unlessHopeless(err error, e *event) error {
	spent, limited := errors.AsType[*limit.Error](err)
	passing, now := !chat.Refused(err) && (!limited || spent.Wait <= briefly), time.Now().UnixNano()
	if passing && (r.repairsFailing.CompareAndSwap(0, now) || time.Duration(now-r.repairsFailing.Load()) < repairPatience) {
		return err
	}
	r.log.Warn("taking a message that may be ahead of its turn", "channel", e.Channel, "message", e.TS, "error", err)
	return nil
}
