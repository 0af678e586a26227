package slack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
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
func (r *receiver) closeGaps(ctx context.Context) {
	for first := true; ctx.Err() == nil; {
		select {
		case <-r.cursor.opened:
		case <-ctx.Done():
		}
		pause := clock.Backoff{Next: firstPause, Limit: 30 * time.Second}
		for g := r.cursor.currentGap(); g != nil && r.linked.Load() && ctx.Err() == nil; g = r.cursor.currentGap() {
			var err error
			if first || time.Since(g.since) > time.Minute { // Slack's own retries bring the edits and deletions of a shorter gap
				err = r.inbox.Missed(ctx, r.self.thread("", "").Room)
			}
			switch err = errors.Join(err, r.sweep(limit.Background(ctx), g)); {
			case err == nil:
				first = false
				r.cursor.closeGap(g)
			case isBadToken(err):
				r.abort(botTokenError(err))
			case ctx.Err() == nil:
				r.log.Warn("cannot catch up yet", "error", err)
			}
			_ = pause.Wait(ctx) // the loop looks at ctx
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
	joined, err := r.directory.joined(ctx)
	if r.unlessUnreadable("", err) != nil {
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
		if !queued[channel] && !g.read.Contains(channel) {
			queued[channel] = true
			workers.Go(func() error { return r.sweepChannel(ctx, g, channel, roots[channel]) })
		}
	}
	return workers.Wait()
}

// sweepChannel hands over what a channel gained, then what its threads did. The
// history is read a little further back than the gap, since each root there
// tells for free whether its thread has anything new.
func (r *receiver) sweepChannel(ctx context.Context, g *gap, channel string, active []string) error {
	since := stampOf(clock.Later(g.since, time.Now().Add(-chat.MaxAge)))
	threads := map[string]bool{}
	for _, root := range active {
		threads[root] = root != ""
	}
	var missed []message
	err := r.api.read(ctx, span{channel: channel}, func(page []message) bool {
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
	g.read.Add(conversationKey(channel, ""), struct{}{})
	for _, root := range slices.Sorted(maps.Keys(threads)) {
		if !threads[root] || g.read.Contains(conversationKey(channel, root)) {
			continue
		}
		missed, failed := r.api.readAll(ctx, span{channel: channel, root: root, after: since})
		if failed == nil {
			failed = r.admit(ctx, channel, missed)
		}
		if failed == nil {
			g.read.Add(conversationKey(channel, root), struct{}{})
		}
		err = errors.Join(err, r.unlessUnreadable(channel, failed))
	}
	if err == nil {
		g.read.Add(channel, struct{}{})
	}
	return err
}

func conversationKey(channel, root string) string { return channel + "/" + root }

// unlessUnreadable passes over a conversation that is gone, or closed to the bot.
func (r *receiver) unlessUnreadable(channel string, err error) error {
	if chat.Refused(err) {
		r.log.Warn("cannot catch up on a conversation", "channel", channel, "error", err)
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
		err := lanes.Shield(ctx, r.log, func(ctx context.Context) error {
			interest, err := r.interest(ctx, &c.Event)
			if interest == chat.Ignored {
				return err
			}
			return r.receive(ctx, c, interest)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
