package slack

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

const (
	// Threads in which the bot was active this lately are searched for missed replies.
	activeThreadAge  = 7 * 24 * time.Hour
	maxActiveThreads = 200
	// After a long gap, more threads are worth a call each.
	maxActiveThreadsIfLong = 1000
)

// reach is how many of a channel's latest messages, and of the bot's threads, are searched for missed replies.
// Slack cannot list threads by their latest reply, so there is no way to search them all.
func (g *gap) reach() (messages, threads int) {
	if g.long {
		return maxPage, maxActiveThreadsIfLong
	}
	return pageSize, maxActiveThreads
}

// taker is given the messages that a sweep finds in a conversation, oldest first.
type taker func(ctx context.Context, channel string, found []message) error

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
			switch err = errors.Join(err, r.sweep(limit.Background(ctx), g, r.admit)); {
			case err == nil:
				first = false
				r.cursor.closeGap(g)
				r.reportUnsearched(g)
			case isBadToken(err):
				r.abort(botTokenError(err))
			case ctx.Err() == nil:
				r.log.Warn("cannot catch up yet", "error", err)
			}
			_ = pause.Wait(ctx) // the loop looks at ctx
		}
	}
}

func (r *receiver) reportUnsearched(g *gap) {
	if g.long && len(g.deeper) > 0 {
		r.log.Warn("caught up, but not in the older threads of some channels, which Slack gives no way to search: anyone who asked in one must ask again",
			"since", g.since, "channels", slices.Sorted(maps.Keys(g.deeper)))
	}
}

// sweep reads every channel for what it gained during a gap, those with active threads first, and only
// then the threads, which can take an hour under Slack's limit. One that fails does not hold up the others.
func (r *receiver) sweep(ctx context.Context, g *gap, take taker) (failures error) {
	_, most := g.reach()
	active, err := r.state.Threads(ctx, chat.Slack, time.Now().Add(-activeThreadAge), most)
	joined, listErr := r.directory.joined(ctx)
	if err = errors.Join(err, r.unlessUnreadable("", listErr)); err != nil {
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
	grown := map[string]map[string]bool{} // nil for a channel that could not be read
	for _, channel := range append(order, joined...) {
		if _, tried := grown[channel]; !tried && !g.read.Contains(channel) {
			grown[channel], err = r.sweepChannel(ctx, g, channel, roots[channel], take)
			failures = errors.Join(failures, r.unlessUnreadable(channel, err))
		}
	}
	for channel, threads := range grown { // in no order, so that replicas which sweep together start at different places
		failures = errors.Join(failures, r.sweepThreads(ctx, g, channel, threads, take))
	}
	return failures
}

// sweepChannel hands over what a channel gained, and says which of its threads may have grown. The
// history is read further back than the gap, since each root there tells that for free.
func (r *receiver) sweepChannel(ctx context.Context, g *gap, channel string, active []string, take taker) (grown map[string]bool, err error) {
	since, grown := g.start(), map[string]bool{}
	for _, root := range active {
		grown[root] = root != ""
	}
	var missed []message
	want, _ := g.reach()
	seen := 0 // Slack may send fewer than were asked for
	err = r.api.read(ctx, span{channel: channel, want: want}, func(page []message) bool {
		for _, m := range page {
			if m.TS > since && !m.isReply() {
				missed = append(missed, m)
			}
			grown[m.TS] = m.LatestReply > since
		}
		if seen += len(page); len(page) == 0 || page[len(page)-1].TS > since || seen < want {
			return true
		}
		g.deeper[channel] = true
		return false
	})
	if err == nil {
		err = take(ctx, channel, inOrder(missed))
	}
	if err != nil {
		return nil, err
	}
	g.read.Add(conversationKey(channel, ""), struct{}{})
	return grown, nil
}

// sweepThreads hands over what a channel's threads gained. It gives way to a newer gap, whose channels come first.
func (r *receiver) sweepThreads(ctx context.Context, g *gap, channel string, grown map[string]bool, take taker) (failures error) {
	for root := range grown {
		if newer := r.cursor.currentGap(); newer != nil && newer != g {
			return failures
		}
		if !grown[root] || g.read.Contains(conversationKey(channel, root)) {
			continue
		}
		missed, err := r.api.readAll(ctx, span{channel: channel, root: root, after: g.start()})
		if err == nil {
			err = take(ctx, channel, missed)
		}
		if err == nil {
			g.read.Add(conversationKey(channel, root), struct{}{})
		}
		failures = errors.Join(failures, r.unlessUnreadable(channel, err))
	}
	if failures == nil && grown != nil {
		g.read.Add(channel, struct{}{})
	}
	return failures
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
