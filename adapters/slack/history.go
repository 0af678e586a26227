package slack

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
)

const (
	pageSize = 200
	// recentThreads is how many threads Recent opens, at one call each.
	recentThreads = 10
)

// span is a stretch of a channel's top level or, with a root, of a thread. Its
// bounds are timestamps, and exclusive.
type span struct {
	channel, root string
	after, before string
	// want is how many messages the caller needs, if fewer than a page.
	want int
}

// read calls visit with each page until it returns false. A channel comes newest
// first. A thread comes oldest first, with its root on any page whatever the bounds.
func (a *api) read(ctx context.Context, s span, wait patience, visit func([]message) bool) error {
	method := "conversations.history"
	query := url.Values{
		"channel": {s.channel}, "include_all_metadata": {"true"},
		"limit": {strconv.Itoa(min(cmp.Or(s.want, pageSize), pageSize))},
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
		err := a.call(ctx, method, wait, func(ctx context.Context) (err error) {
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
func (a *api) readAll(ctx context.Context, s span, wait patience) ([]message, error) {
	var all []message
	err := a.read(ctx, s, wait, func(page []message) bool {
		all = append(all, page...)
		return true
	})
	return inOrder(slices.DeleteFunc(all, func(m message) bool { return m.TS <= s.after || s.before != "" && m.TS >= s.before })), err
}

// readNewest returns the last messages that people and bots wrote at the top of a channel.
func (a *api) readNewest(ctx context.Context, s span, limit int, wait patience) ([]message, error) {
	var found []message
	s.want = limit + limit/2 + 1 // some will be notices
	err := a.read(ctx, s, wait, func(page []message) bool {
		found = append(found, speech(page)...)
		return len(found) < limit
	})
	return last(inOrder(found), limit), err
}

func speech(messages []message) []message {
	return slices.DeleteFunc(messages, func(m message) bool { return !m.isSpeech() })
}

func inOrder(messages []message) []message {
	slices.SortFunc(messages, func(a, b message) int { return strings.Compare(a.TS, b.TS) })
	return slices.CompactFunc(messages, func(a, b message) bool { return a.TS == b.TS })
}

func last(messages []message, limit int) []message { return messages[max(0, len(messages)-limit):] }

// isPosted tells a message in a channel from a slash command or a scheduled prompt.
func isPosted(m chat.Message) bool { return !m.Private && !timeOf(string(m.ID)).IsZero() }

// Earlier implements chat.Service. It makes one call, unless the thread is very long.
func (a *Adapter) Earlier(ctx context.Context, to chat.Message, limit int) ([]chat.Message, error) {
	if limit <= 0 {
		return nil, nil
	}
	s := span{channel: to.Thread.Channel}
	if isPosted(to) {
		s.before = string(to.ID)
	}
	if to.Thread.Root == "" || to.Thread.Root == to.ID {
		if heard := a.heardBefore(s.channel, s.before, limit); heard != nil {
			return a.context(ctx, to, heard)
		}
		found, err := a.api.readNewest(ctx, s, limit, never)
		if err != nil {
			return nil, err
		}
		return a.context(ctx, to, found)
	}
	s.root = string(to.Thread.Root)
	found, err := a.api.readAll(ctx, s, briefly)
	if err != nil {
		return nil, err
	}
	if found = speech(found); len(found) > limit {
		found = append(found[:1], last(found, limit-1)...)
	}
	return a.context(ctx, to, found)
}

// Recent implements chat.Service. It includes the replies in the latest threads,
// as far as the rate limit allows.
func (a *Adapter) Recent(ctx context.Context, to chat.Message, since time.Time, limit int) ([]chat.Message, error) {
	if limit <= 0 {
		return nil, nil
	}
	if err := a.checkReader(ctx, to); err != nil {
		return nil, err
	}
	s := span{channel: to.Thread.Channel, after: stampOf(since.Add(-time.Microsecond))}
	found, err := a.api.readNewest(ctx, s, limit, briefly)
	if err != nil {
		return nil, err
	}
	roots := slices.DeleteFunc(slices.Clone(found), func(m message) bool { return m.LatestReply == "" })
	slices.SortFunc(roots, func(a, b message) int { return strings.Compare(a.LatestReply, b.LatestReply) })
	for _, root := range slices.Backward(last(roots, recentThreads)) {
		s.root = root.TS
		replies, err := a.api.readAll(ctx, s, never)
		if isLimited(err) {
			break
		} else if err != nil && !hasCode(err, "thread_not_found") {
			return nil, err
		}
		found = append(found, speech(replies)...)
	}
	return a.context(ctx, to, last(inOrder(found), limit))
}

// checkReader fails unless a message's author may read its room. Having just
// written there is proof enough.
func (a *Adapter) checkReader(ctx context.Context, m chat.Message) error {
	if isPosted(m) {
		return nil
	}
	room, err := a.directory.channel(ctx, m.Thread.Channel, cached)
	if err != nil {
		return err
	}
	if member, err := a.directory.isMember(ctx, m.Thread.Channel, room, m.Author.ID); member || err != nil {
		return err
	}
	return errors.New("a channel can be read only when both you and the bot are in it")
}

// context converts messages from the room of another. They start no turn, so an
// author who cannot be looked up in time is simply a stranger.
func (a *Adapter) context(ctx context.Context, beside chat.Message, found []message) ([]chat.Message, error) {
	self, err := a.directory.identity(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, namingTime)
	defer cancel()
	text := a.reader(ctx, self)
	converted := make([]chat.Message, len(found))
	for i := range found {
		m := &found[i]
		converted[i] = normalise(m, self, beside.Thread.Channel, beside.Channel, text)
		if m.BotID != "" {
			converted[i].Author = botAuthor(m, self)
		} else if converted[i].Author, err = a.directory.person(ctx, string(m.User), cached); err != nil {
			converted[i].Author = unknown(string(m.User))
		}
	}
	return converted, nil
}
