package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
)

const (
	historyPage = 100
	// threadPatience is how long an answer waits to learn what its thread is about.
	threadPatience = 5 * time.Second
)

var errNoHistory = errors.New("the asker or the bot lacks the Read Message History permission here")

// Earlier implements chat.Service. What precedes a root is only a nicety, so
// it is skipped while Discord is limiting the bot.
func (a *Adapter) Earlier(ctx context.Context, m chat.Message, n int) ([]chat.Message, error) {
	if m.Thread.Root != m.ID {
		return a.earlier(limit.Within(ctx, threadPatience), m, n)
	}
	messages, err := a.earlier(limit.Optional(ctx), m, n)
	if limit.Exceeded(err) || errors.Is(err, errNoHistory) {
		return nil, nil
	}
	return messages, err
}

func (a *Adapter) earlier(ctx context.Context, m chat.Message, n int) ([]chat.Message, error) {
	c, err := a.dir.channel(ctx, m.Thread.Workspace, channelOf(m))
	if hasCode(err, discordgo.ErrCodeUnknownChannel) { // a conversation that runs inline
		c, err = a.dir.channel(ctx, m.Thread.Workspace, m.Thread.Channel)
	}
	if err != nil {
		return nil, err
	}
	allowed, err := a.dir.may(ctx, c, m.Author, discordgo.PermissionReadMessageHistory)
	if !allowed {
		return nil, cmp.Or(err, errNoHistory)
	}
	if n <= 0 {
		return nil, nil
	}
	s, err := a.dir.site(ctx, c)
	if err != nil {
		return nil, err
	}

	// Reading from the message itself also brings the one that it replies to.
	var before snowflake
	if m.ID != "" {
		before = parseSnowflake(string(m.ID)) + 1
	}
	found := a.dir.tails.Before(c.ID, before.String(), n+1)
	if found == nil || slices.ContainsFunc(found, func(m *message) bool { return m.Poll != nil }) { // votes come with no event
		if found, err = a.messagesBefore(ctx, c.ID, before, 0, n+1); err != nil {
			return nil, err
		}
	}
	if len(found) == 0 && m.Link != "" { // not even the message itself: Discord's silent refusal
		return nil, errNoHistory
	}
	var anchor *message
	if last := len(found) - 1; last >= 0 && found[last].ID == string(m.ID) {
		anchor, found = found[last].repliesTo(), found[:last]
	}
	if root := string(m.Thread.Root); root != "" && root != string(m.ID) {
		if anchor, err = a.root(ctx, c, root); err != nil {
			return nil, err
		}
	}

	found = found[max(len(found)-n, 0):]
	if anchor != nil && !slices.ContainsFunc(found, func(m *message) bool { return m.ID == anchor.ID }) {
		found = append([]*message{anchor}, found[max(len(found)-n+1, 0):]...)
	}
	return a.convertHistory(ctx, s, found), nil
}

// root returns the message that a conversation began with, or nil if there is
// none. A forum post's is inside it; any other thread's is in the parent.
func (a *Adapter) root(ctx context.Context, c channel, id string) (*message, error) {
	holder, err := a.dir.governing(ctx, c)
	if err != nil {
		return nil, err
	}
	if holder.isForum() {
		holder = c
	}
	root, err := a.message(ctx, holder.ID, id)
	if chat.Refused(err) {
		return nil, nil
	}
	return root, err
}

// Recent implements chat.Service. A forum has no messages of its own, so there
// it reads the post.
func (a *Adapter) Recent(ctx context.Context, m chat.Message, root chat.MessageID, period chat.Period, n int) ([]chat.Message, error) {
	checking := cache.Fresh(ctx)
	if root != "" { // the top was read just before
		ctx = limit.Background(ctx)
		checking = ctx
	}
	if m.Author.Trigger { // an admin has put it in this room, so it reads what the bot may
		bot, err := a.dir.bot(ctx)
		if m.Author.ID = chat.UserID(bot.ID); err != nil {
			return nil, err
		}
	}
	s, asker, err := a.admit(checking, m.Thread.Room, m.Author.ID, discordgo.PermissionReadMessageHistory)
	if err != nil {
		return nil, err
	}
	if asker.Stranger {
		return nil, errNoHistory
	}
	app, err := a.dir.application(ctx)
	if err != nil {
		return nil, err
	}
	if !app.readsContent() && !m.Channel.Direct { // the channel would look empty
		return nil, fmt.Errorf("%s. %s", contentMissing, contentFix)
	}
	if s.isForum() || root != "" {
		if s.channel, err = a.dir.channel(ctx, s.GuildID, string(cmp.Or(root, m.Thread.Root))); err != nil {
			return nil, err
		}
	}
	found, err := a.messagesBefore(ctx, s.ID, snowflakeAt(period.Until.Add(time.Millisecond)), snowflakeAt(period.Since), n)
	return a.convertHistory(ctx, s, found), err
}

// Replies implements chat.Service. People reply in a thread, or in the channel itself.
func (a *Adapter) Replies(ctx context.Context, to chat.Message) ([]chat.Message, error) {
	ctx, id, in := limit.Background(ctx), string(to.ID), channelOf(to)
	c, err := a.dir.channel(ctx, to.Thread.Workspace, in)
	s, siteErr := a.dir.site(ctx, c)
	// From the question itself on, which says whether it has a thread.
	found, readErr := a.page(ctx, in, "after", parseSnowflake(id)-1, historyPage)
	if err = cmp.Or(err, siteErr, readErr); err != nil {
		return nil, err
	}
	hasThread := len(found) > 0 && found[0].ID == id && found[0].Flags&discordgo.MessageFlagsHasThread != 0
	found = slices.DeleteFunc(found, func(m *message) bool { return m.ID == id || in != id && m.Reference.MessageID != id })
	if hasThread && in != id {
		var inThread []*message
		inThread, err = a.page(ctx, id, "after", parseSnowflake(id), historyPage)
		found = append(found, inThread...)
	}
	return a.convertHistory(ctx, s, slices.DeleteFunc(found, func(m *message) bool { return !m.spoken() })), err
}

var messageLink = regexp.MustCompile(`discord(?:app)?\.com/channels/[^/\s]+/(\d+)/(\d+)`)

// Linked implements chat.Service. It takes the first link that is in a text.
func (a *Adapter) Linked(ctx context.Context, from chat.Message, text string) (*chat.Message, error) {
	link := messageLink.FindStringSubmatch(text)
	if link == nil {
		return nil, nil
	}
	c, err := a.dir.channel(ctx, from.Thread.Workspace, link[1])
	if err != nil || c.room() != from.Thread.Channel {
		return nil, nil // an error would tell whether another room exists
	}
	if allowed, err := a.dir.may(ctx, c, from.Author, discordgo.PermissionReadMessageHistory); !allowed {
		return nil, cmp.Or(err, errNoHistory)
	}
	s, err := a.dir.site(ctx, c)
	linked, readErr := a.message(ctx, c.ID, link[2])
	if err = cmp.Or(err, readErr); err != nil {
		return nil, err
	}
	return &a.convertHistory(ctx, s, []*message{linked})[0], nil
}

// convertHistory makes no call for each author: it uses nicknames already known.
func (a *Adapter) convertHistory(ctx context.Context, from site, found []*message) (messages []chat.Message) {
	for _, m := range found {
		s := from
		if in, ok := a.dir.channels.Peek(ctx, m.ChannelID); ok && in.isPublicThread() {
			s.channel = in
		}
		known, _ := a.dir.members.Peek(ctx, memberKey(s.GuildID, m.Author.ID))
		author := personOf(m.sender(), known)
		author.Self = m.Author.ID == s.bot.ID
		if converted := a.convert(ctx, s, m, author); !blank(converted) {
			messages = append(messages, converted)
		}
	}
	return messages
}

func (a *Adapter) message(ctx context.Context, channelID, id string) (*message, error) {
	m, err := fetch[message](ctx, a.rest, http.MethodGet, discordgo.EndpointChannelMessage(channelID, id), nil)
	return &m, err
}

// page returns up to size messages on one side of an ID, oldest first.
func (a *Adapter) page(ctx context.Context, channelID, side string, from snowflake, size int) ([]*message, error) {
	query := url.Values{"limit": {strconv.Itoa(size)}}
	if from != 0 {
		query.Set(side, from.String())
	}
	page, err := fetch[[]*message](ctx, a.rest, http.MethodGet, discordgo.EndpointChannelMessages(channelID)+"?"+query.Encode(), nil)
	slices.SortFunc(page, func(x, y *message) int { return cmp.Compare(parseSnowflake(x.ID), parseSnowflake(y.ID)) })
	return page, err
}

// messagesBefore returns, oldest first, the last n spoken messages from
// since up to before, which is zero for the present.
func (a *Adapter) messagesBefore(ctx context.Context, channelID string, before, since snowflake, n int) (found []*message, err error) {
	const spare = 5 // saves a second call when notices are among them
	for size := min(n+spare, historyPage); len(found) < n; size = historyPage {
		var page []*message
		page, err = a.page(ctx, channelID, "before", before, size)
		for _, m := range slices.Backward(page) {
			before = parseSnowflake(m.ID)
			if m.spoken() && before >= since && len(found) < n {
				found = append(found, m)
			}
		}
		if len(page) < size || before < since {
			break
		}
	}
	slices.Reverse(found)
	return found, err
}

// messagesAfter yields a channel's messages from an ID on, oldest first.
func (a *Adapter) messagesAfter(ctx context.Context, channelID string, after snowflake) iter.Seq2[*message, error] {
	return func(yield func(*message, error) bool) {
		for {
			page, err := a.page(ctx, channelID, "after", after, historyPage)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, m := range page {
				if !yield(m, nil) {
					return
				}
				after = parseSnowflake(m.ID)
			}
			if len(page) < historyPage {
				return
			}
		}
	}
}

// Changes implements chat.Service. A message is deleted if Discord has it in none of the places where it can be.
func (a *Adapter) Changes(ctx context.Context, room chat.Room, roots, ids []chat.MessageID, urgent bool) ([]chat.Message, []chat.MessageID, error) {
	ctx = limit.Idle(ctx, urgent)
	unseen := slices.DeleteFunc(slices.Clone(ids), func(id chat.MessageID) bool { return parseSnowflake(string(id)) == 0 })
	var changed []*message
	for _, in := range append(slices.Clone(roots), chat.MessageID(room.Channel)) {
		found, err := a.findIn(ctx, string(in), unseen)
		if unknown := hasCode(err, discordgo.ErrCodeUnknownChannel); unknown && string(in) == room.Channel {
			return nil, nil, chat.ErrRoomGone
		} else if err != nil && !unknown && !hasCode(err, discordgo.ErrCodeCannotExecuteActionOnThisChannelType) { // a forum has no messages
			return nil, nil, err
		}
		unseen = slices.DeleteFunc(unseen, func(id chat.MessageID) bool { return found[id] != nil })
		for id, m := range found {
			if !m.Edited.IsZero() && !m.Author.Bot && slices.Contains(ids, id) {
				changed = append(changed, m)
			}
		}
	}
	c, err := a.dir.channel(ctx, room.Workspace, room.Channel)
	s, siteErr := a.dir.site(ctx, c)
	return a.convertHistory(ctx, s, changed), unseen, cmp.Or(err, siteErr)
}

// findIn reads those pages of a channel or thread on which some messages would be.
func (a *Adapter) findIn(ctx context.Context, in string, ids []chat.MessageID) (map[chat.MessageID]*message, error) {
	found, reached := map[chat.MessageID]*message{}, snowflake(math.MaxUint64)
	byAge := func(x, y chat.MessageID) int {
		return cmp.Compare(parseSnowflake(string(y)), parseSnowflake(string(x)))
	}
	for _, id := range slices.SortedFunc(slices.Values(ids), byAge) {
		if at := parseSnowflake(string(id)); at < reached && at >= parseSnowflake(in) {
			page, err := a.page(ctx, in, "before", at+1, historyPage)
			if reached = 0; len(page) == historyPage {
				reached = parseSnowflake(page[0].ID)
			} else if err == nil && len(page) == 0 { // which may only mean that the bot may not read history
				_, err = a.message(ctx, in, string(id))
			}
			if err != nil && !hasCode(err, discordgo.ErrCodeUnknownMessage) {
				return nil, err
			}
			for _, m := range page {
				found[chat.MessageID(m.ID)] = m
			}
		}
	}
	return found, nil
}
