package discord

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errandbot/errand/adapters/internal/posting"
	"github.com/errandbot/errand/chat"
)

const (
	// adoptionReach bounds the search for a reply's messages in a busy channel.
	adoptionReach = 20 * historyPage
	// noticeLength is more than any notice has, and less than the first part of
	// a split answer.
	noticeLength = 500
)

// chain is a run of the bot's messages, each a Discord reply to the one before.
type chain []*message

// Find goes by history. Nonces cannot serve: Discord forgets them in minutes, and leaves them out of history.
func (o outlet) Find(ctx context.Context, known []chat.MessageID, first posting.Part) (found []posting.Message, err error) {
	chains, err := o.chains(ctx)
	for _, c := range chains {
		if o.owns(c, known, first) {
			for _, m := range c {
				found = append(found, m.posted())
			}
		}
	}
	slices.SortFunc(found, func(x, y posting.Message) int { return cmp.Compare(parseSnowflake(x.ID), parseSnowflake(y.ID)) })
	return found, err
}

// chains lists what the bot has written since the question.
func (o outlet) chains(ctx context.Context) ([]chain, error) {
	bot, err := o.adapter.dir.bot(ctx)
	if err != nil {
		return nil, err
	}
	question := o.delivery.Question
	after := parseSnowflake(string(question.ID))
	if after == 0 { // a scheduled prompt, timed by our clock rather than Discord's
		after = snowflakeAt(question.Time.Add(-10 * time.Second))
	}
	var chains []chain
	chainOf, read := map[string]int{}, 0
	for m, err := range o.adapter.messagesAfter(ctx, o.id, after) {
		if read++; err != nil || read > adoptionReach {
			return chains, err
		}
		if m.Author.ID != bot.ID || !m.spoken() {
			continue
		}
		i, continues := chainOf[m.Reference.MessageID]
		if !continues {
			i, chains = len(chains), append(chains, nil)
		}
		chains[i], chainOf[m.ID] = append(chains[i], m), i
	}
	return chains, nil
}

// owns decides by a recorded ID or by the key in a button. A chain with neither
// is a notice or the start of a long answer, and is judged by what it replies
// to and what it says.
func (o outlet) owns(c chain, known []chat.MessageID, first posting.Part) bool {
	for _, m := range c {
		if slices.Contains(known, chat.MessageID(m.ID)) {
			return true
		}
		if buttons := m.buttons(); len(buttons) > 0 {
			return buttons[0].key == o.delivery.Key
		}
	}
	if c[0].Reference.MessageID != o.question {
		return false
	}
	cutShort := o.delivery.Turn != 0 && o.delivery.Question.ID != "" && (len(c) > 1 || len(c[0].Content) > noticeLength)
	return cutShort || c[0].posted().Shows(first)
}
