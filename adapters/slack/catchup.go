package slack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	slackgo "github.com/slack-go/slack"
	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

const (
	// Threads in which the bot was active this lately are searched for missed replies.
	activeThreadAge  = 7 * 24 * time.Hour
	maxActiveThreads = 200
	catchUpWorkers   = 4
)

// closeGaps fetches missed messages whenever the cursor has a gap, until ctx ends.
// While there is no connection the gap still grows, so it waits for the next.
func (r *receiver) closeGaps(ctx context.Context) error {
	for {
		select {
		case <-r.cursor.opened:
		case <-ctx.Done():
			return nil
		}
		pause := clock.Backoff{Next: firstPause, Limit: 30 * time.Second}
		for g := r.cursor.currentGap(); g != nil && r.links.Load() > 0; g = r.cursor.currentGap() {
			err := r.sweep(ctx, g)
			switch {
			case err == nil:
				r.cursor.closeGap(g)
			case isBadToken(err):
				return botTokenError(err)
			case ctx.Err() == nil:
				r.log.Warn("cannot catch up yet", "error", err)
			}
			if pause.Wait(ctx) != nil {
				return nil
			}
		}
	}
}

// sweep reads every conversation for what it gained during a gap, those with
// active threads first. A channel that fails does not hold up the others.
func (r *receiver) sweep(ctx context.Context, g *gap) error {
	active, err := r.state.Threads(ctx, chat.Slack, time.Now().Add(-activeThreadAge), maxActiveThreads)
	if err != nil {
		return err
	}
	joined, err := r.conversations(ctx)
	if err != nil {
		return err
	}
	var order []string
	roots := map[string][]string{}
	for _, thread := range active {
		if thread.Workspace == r.self.team {
			order = append(order, thread.Channel)
			roots[thread.Channel] = append(roots[thread.Channel], string(thread.Root))
		}
	}
	var workers errgroup.Group
	workers.SetLimit(catchUpWorkers)
	queued := map[string]bool{}
	for _, channel := range append(order, joined...) {
		if !queued[channel] && !g.read.has(channel) {
			queued[channel] = true
			workers.Go(func() error { return r.sweepChannel(ctx, g, channel, roots[channel]) })
		}
	}
	return workers.Wait()
}

// conversations lists the channels and DMs that the bot is in, of those kinds
// that it has the scope to list.
func (r *receiver) conversations(ctx context.Context) ([]string, error) {
	query := slackgo.GetConversationsForUserParameters{Limit: 200, ExcludeArchived: true}
	for kind, scope := range map[string]string{"public_channel": "channels:read", "private_channel": "groups:read", "mpim": "mpim:read", "im": "im:read"} {
		if len(r.self.lacks([]string{scope})) == 0 {
			query.Types = append(query.Types, kind)
		}
	}
	var ids []string
	for more := len(query.Types) > 0; more; more = query.Cursor != "" {
		err := r.api.call(ctx, "users.conversations", always, func(ctx context.Context) error {
			channels, next, err := r.api.GetConversationsForUserContext(ctx, &query)
			if err != nil {
				return err
			}
			for _, channel := range channels {
				ids = append(ids, channel.ID)
			}
			query.Cursor = next
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// sweepChannel hands over what a channel gained, then what its threads did. The
// history is read a little further back than the gap, since each root there
// tells for free whether its thread has anything new.
func (r *receiver) sweepChannel(ctx context.Context, g *gap, channel string, active []string) error {
	since := stampOf(clock.Later(g.since, time.Now().Add(-maxCatchUp)))
	threads := map[string]bool{}
	for _, root := range active {
		threads[root] = root != ""
	}
	var missed []message
	err := r.api.read(ctx, span{channel: channel}, always, func(page []message) bool {
		for _, m := range page {
			if m.TS > since && !m.isReply() {
				missed = append(missed, m)
			}
			threads[m.TS] = m.LatestReply > since
		}
		return len(page) == 0 || page[len(page)-1].TS > since
	})
	if err == nil {
		slices.Reverse(missed)
		err = r.admit(ctx, channel, missed)
	}
	if err != nil {
		return r.unlessUnreadable(channel, err)
	}
	g.read.add(conversationKey(channel, ""))
	for _, root := range slices.Sorted(maps.Keys(threads)) {
		if !threads[root] || g.read.has(conversationKey(channel, root)) {
			continue
		}
		missed, failed := r.api.readAll(ctx, span{channel: channel, root: root, after: since}, always)
		if failed == nil {
			failed = r.admit(ctx, channel, missed)
		}
		if failed == nil {
			g.read.add(conversationKey(channel, root))
		}
		err = errors.Join(err, r.unlessUnreadable(channel, failed))
	}
	if err == nil {
		g.read.add(channel)
	}
	return err
}

func conversationKey(channel, root string) string { return channel + "/" + root }

// unlessUnreadable passes over a conversation that is gone, or closed to the bot.
func (r *receiver) unlessUnreadable(channel string, err error) error {
	if isRefusal(err) && !isBadToken(err) {
		r.log.Info("cannot catch up on a conversation", "channel", channel, "error", err)
		return nil
	}
	return err
}

// admit hands over messages from history, in order, as if they had just arrived.
func (r *receiver) admit(ctx context.Context, channel string, missed []message) error {
	for _, m := range missed {
		if !m.isSpeech() || r.self.wrote(&m) {
			continue
		}
		c := &callback{Event: event{message: m, Channel: id(channel)}}
		if err := r.attempt(ctx, func(ctx context.Context) error { return r.receive(ctx, c) }); err != nil {
			return err
		}
	}
	return nil
}
