package slack

import (
	"context"
	"errors"
	"slices"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
)

const (
	// repairTime is how much of Slack's three seconds a new message may spend
	// reading what came before it.
	repairTime = 2 * time.Second
	// repairPatience is how long such reads may all fail before messages go ahead without.
	repairPatience = 20 * time.Second
)

// repair lets a new message wait for the older ones of its conversation, where
// some may be uncommitted: lost in a gap, or given to another replica, which may
// be slow, frozen or dead. It reads them once, however often the message is tried.
func (r *receiver) repair(e *event) func(context.Context) error {
	channel, root := string(e.Channel), rootOf(&e.message, e.ChannelType == "im")
	var missed []message
	var read bool
	return func(ctx context.Context) error {
		if root == e.TS || r.committed.has(channel+e.TS) {
			return nil
		}
		g := r.cursor.currentGap()
		if g != nil && (g.read.has(channel) || g.read.has(conversationKey(channel, root))) {
			g = nil
		}
		settled, shared := r.cursor.settled()
		if !read && g == nil {
			if !shared {
				return nil
			}
			if could, err := r.couldBeQuestion(ctx, e, root, settled); !could {
				return err
			}
		}
		if !read {
			reading, cancel := context.WithTimeout(ctx, repairTime)
			defer cancel()
			found, err := r.api.readAll(reading, span{channel: channel, root: root, after: stampOf(settled), before: e.TS}, briefly)
			if err != nil {
				// Ahead of its root, a follow-up would be dropped as talk in someone else's thread.
				needsRoot := timeOf(root).After(settled) && !r.committed.has(channel+root)
				if !isRefusal(err) && (needsRoot || r.worthWaitingOut(err)) {
					return err
				}
				r.log.Warn("taking a message that may be ahead of its turn", "channel", channel, "error", err)
				return nil // the others come late: better than holding up the channel
			}
			r.repairsFailing.Store(0)
			missed, read = found, true
		}
		err := r.admit(ctx, channel, missed)
		if err == nil && g != nil && timeOf(e.TS).After(g.found) {
			g.read.add(conversationKey(channel, root))
		}
		return err
	}
}

// couldBeQuestion spares the rate limit a read for each reply in other people's
// threads. A thread whose root is not settled may yet turn out to be the bot's.
func (r *receiver) couldBeQuestion(ctx context.Context, e *event, root string, settled time.Time) (bool, error) {
	if e.BotID != "" {
		return false, nil
	}
	if e.ChannelType == "im" || audience(e.Text, r.self.user) == chat.ToBot || timeOf(root).After(settled) {
		return true, nil
	}
	active, err := r.state.Threads(ctx, chat.Slack, time.Now().Add(-activeThreadAge), maxActiveThreads)
	return slices.Contains(active, r.self.thread(string(e.Channel), root)), err
}

// worthWaitingOut says that a failed read is likely to work soon.
func (r *receiver) worthWaitingOut(err error) bool {
	if limited, ok := errors.AsType[*slackgo.RateLimitedError](err); ok && limited.RetryAfter > time.Duration(briefly) {
		return false
	}
	now := time.Now().UnixNano()
	return r.repairsFailing.CompareAndSwap(0, now) || time.Duration(now-r.repairsFailing.Load()) < repairPatience
}
