package slack

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

// pageSize is what Slack recommends, and maxPage what it allows.
const pageSize, maxPage = 200, 999

// span is a stretch of a channel's top level or, with a root, of a thread. Its
// bounds are timestamps, and exclusive.
type span struct {
	channel, root string
	after, before string
	// want is how many messages the caller needs, if it knows.
	want int
}

func (s span) excludes(m message) bool { return m.TS <= s.after || s.before != "" && m.TS >= s.before }

// read calls visit with each page until it returns false. A channel comes newest
// first. A thread comes oldest first, with its root on any page whatever the bounds.
func (a *api) read(ctx context.Context, s span, visit func([]message) bool) error {
	method := "conversations.history"
	query := url.Values{
		"channel": {s.channel}, "include_all_metadata": {"true"},
		"limit": {strconv.Itoa(min(cmp.Or(s.want, pageSize), maxPage))},
	}
	if s.root != "" {
		method = "conversations.replies"
		query.Set("ts", s.root)
	}
	if s.after != "" {
		query.Set("oldest", s.after)
		// Given only the older bound, Slack pages from that end instead.
		s.before = cmp.Or(s.before, stampOf(time.Now().Add(24*time.Hour)))
	}
	if s.before != "" {
		query.Set("latest", s.before)
	}
	for {
		var result page
		err := a.call(ctx, method, func(ctx context.Context) (err error) {
			result, err = a.readPage(ctx, method, query)
			return err
		})
		if err != nil || !visit(result.Messages) || result.ResponseMetadata.Cursor == "" {
			return err
		}
		query.Set("cursor", result.ResponseMetadata.Cursor)
	}
}

// readAll returns exactly the messages within a span, oldest first.
func (a *api) readAll(ctx context.Context, s span) ([]message, error) {
	var all []message
	err := a.read(ctx, s, func(page []message) bool {
		all = append(all, page...)
		return true
	})
	return inOrder(slices.DeleteFunc(all, s.excludes)), err
}

// readOne returns a message, wherever it is in its channel, or nil if Slack says that there is none.
func (a *api) readOne(ctx context.Context, channel, ts string) (found *message, err error) {
	at := timeOf(ts)
	around, err := a.readAll(ctx, span{channel: channel, root: ts, after: stampOf(at.Add(-time.Microsecond)), before: stampOf(at.Add(time.Microsecond))})
	if len(around) > 0 && around[0].Subtype != "tombstone" {
		return &around[0], nil
	} else if hasCode(err, "thread_not_found") {
		err = nil
	}
	return nil, err
}

// readNewest returns the last messages that people and bots wrote.
func (a *api) readNewest(ctx context.Context, s span, n int) ([]message, error) {
	var found []message
	s.want = n + n/2 + 1 // some will be notices
	err := a.read(ctx, s, func(page []message) bool {
		found = append(found, slices.DeleteFunc(speech(page), s.excludes)...)
		return len(found) < n || s.root != ""
	})
	return last(inOrder(found), n), err
}

func speech(messages []message) []message {
	return slices.DeleteFunc(messages, func(m message) bool { return !m.isSpeech() })
}

func inOrder(messages []message) []message {
	slices.SortFunc(messages, func(a, b message) int { return strings.Compare(a.TS, b.TS) })
	return slices.CompactFunc(messages, func(a, b message) bool { return a.TS == b.TS })
}

func last(messages []message, n int) []message { return messages[max(0, len(messages)-n):] }

// isPosted tells a message in a channel from a slash command or a scheduled prompt.
func isPosted(m chat.Message) bool { return !m.Private && !timeOf(string(m.ID)).IsZero() }

// Earlier implements chat.Service. It makes one call, unless the thread is very long.
func (a *Adapter) Earlier(ctx context.Context, to chat.Message, n int) ([]chat.Message, error) {
	self, err := a.directory.identity(ctx)
	if n <= 0 || err != nil {
		return nil, err
	}
	s := span{channel: to.Thread.Channel}
	if isPosted(to) {
		s.before = string(to.ID)
	}
	var found []message
	if to.Thread.Root != "" && to.Thread.Root != to.ID {
		s.root, s.want = string(to.Thread.Root), maxPage
		found, err = a.api.readAll(limit.Within(ctx, briefly), s)
		if found = speech(found); len(found) > n {
			found = append(found[:1], last(found, n-1)...)
		}
	} else if found = a.heardBefore(s.channel, s.before, n); found == nil {
		found, err = a.api.readNewest(limit.Within(ctx, 0), s, n)
	}
	if err != nil {
		return nil, err
	}
	return a.context(ctx, self, to, found), nil
}

// Recent implements chat.Service. Threads are read only as far as the rate limit has room.
func (a *Adapter) Recent(ctx context.Context, to chat.Message, root chat.MessageID, period chat.Period, n int) ([]chat.Message, error) {
	if ctx = limit.Within(ctx, briefly); root != "" {
		ctx = limit.Optional(cache.Since(ctx, time.Now().Add(-time.Minute))) // the top was read just before
	}
	self, err := a.directory.identity(ctx)
	if err = cmp.Or(err, a.checkReader(ctx, to)); err != nil {
		return nil, err
	}
	s := span{channel: to.Thread.Channel, root: string(root), after: stampOf(period.Since.Add(-time.Microsecond)), before: stampOf(period.Until)}
	found, err := a.api.readNewest(ctx, s, n)
	return a.context(context.WithoutCancel(ctx), self, to, found), err
}

// Replies implements chat.Service.
func (a *Adapter) Replies(ctx context.Context, to chat.Message) ([]chat.Message, error) {
	self, err := a.directory.identity(ctx)
	if err != nil {
		return nil, err
	}
	found, err := a.api.readAll(limit.Background(ctx), span{channel: to.Thread.Channel, root: string(to.ID), after: string(to.ID)})
	return a.context(ctx, self, to, speech(found)), err
}

var permalink = regexp.MustCompile(`/archives/(\w+)/p(\d{10})(\d{6})`)

// Linked implements chat.Service. It takes the first link to the room that is in a text.
func (a *Adapter) Linked(ctx context.Context, from chat.Message, text string) (*chat.Message, error) {
	links := permalink.FindAllStringSubmatch(text, -1)
	i := slices.IndexFunc(links, func(link []string) bool { return link[1] == from.Thread.Channel })
	if i < 0 {
		return nil, nil
	}
	self, err := a.directory.identity(ctx)
	if err = cmp.Or(err, a.checkReader(ctx, from)); err != nil {
		return nil, err
	}
	linked, err := a.api.readOne(ctx, from.Thread.Channel, links[i][2]+"."+links[i][3])
	if linked == nil {
		return nil, err
	}
	return &a.context(ctx, self, from, []message{*linked})[0], nil
}

// checkReader fails unless a message's author may read its room. Having just
// written there is proof enough.
func (a *Adapter) checkReader(ctx context.Context, m chat.Message) error {
	if isPosted(m) || m.Author.Trigger { // which an admin has put in this room
		return nil
	}
	room, err := a.directory.channel(ctx, m.Thread.Channel)
	if err != nil {
		return err
	}
	if member, err := a.directory.isMember(ctx, m.Thread.Channel, room, m.Author.ID); member || err != nil {
		return err
	}
	return errors.New("a channel can be read only when both you and the bot are in it")
}

// Changes implements chat.Service. It reads the threads, then the channel's page that ends
// with the newest message still unseen. One that none has is deleted only if Slack says so.
func (a *Adapter) Changes(ctx context.Context, room chat.Room, roots, ids []chat.MessageID, urgent bool) (edited []chat.Message, deleted []chat.MessageID, err error) {
	ctx = limit.Idle(ctx, urgent)
	var changed []message
	unseen := slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id chat.MessageID) bool { return timeOf(string(id)).IsZero() })
	see := func(page []message) bool {
		for _, m := range page {
			if i, ours := slices.BinarySearch(unseen, chat.MessageID(m.TS)); ours && m.Subtype != "tombstone" {
				if unseen = slices.Delete(unseen, i, i+1); m.Edited != nil && m.Metadata.Type != replyEvent {
					changed = append(changed, m)
				}
			}
		}
		return len(unseen) > 0
	}
	self, err := a.directory.identity(ctx)
	for i := 0; i < len(roots) && err == nil; i++ {
		if err = a.api.read(ctx, span{channel: room.Channel, root: string(roots[i])}, see); hasCode(err, "thread_not_found") {
			err = nil
		}
	}
	for err == nil && len(unseen) > 0 {
		newest := unseen[len(unseen)-1]
		before := stampOf(timeOf(string(newest)).Add(time.Microsecond))
		err = a.api.read(ctx, span{channel: room.Channel, before: before}, func(page []message) bool { see(page); return false })
		if err == nil && slices.Contains(unseen, newest) {
			var m *message
			if m, err = a.api.readOne(ctx, room.Channel, string(newest)); m != nil {
				see([]message{*m})
			} else if err == nil {
				deleted, unseen = append(deleted, newest), unseen[:len(unseen)-1]
			}
		}
	}
	if hasCode(err, "channel_not_found") {
		return nil, nil, chat.ErrRoomGone
	}
	return a.context(ctx, self, chat.Message{Thread: chat.ThreadID{Room: room}}, changed), deleted, err
}
