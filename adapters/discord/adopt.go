package discord

import (
	"cmp"
	"context"
	"slices"
	"time"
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

// adopt finds the messages of this reply that were posted but never recorded.
// Nonces cannot: Discord forgets them in minutes, and leaves them out of history.
func (r *reply) adopt(ctx context.Context, first part) error {
	o, ok := r.outlet.(channelOutlet)
	if !ok {
		return nil // private messages are in no history
	}
	chains, err := r.chains(ctx, o)
	if refused(err) {
		return nil // without history, the nonces must do
	}
	if err != nil {
		return err
	}
	var seen []shown
	for _, c := range chains {
		if !r.owns(c, o, first) {
			continue
		}
		for _, m := range c {
			r.messages = slices.DeleteFunc(r.messages, func(known shown) bool { return known.id == m.ID })
			seen = append(seen, shown{m.ID, m.look()})
		}
	}
	slices.SortFunc(seen, func(x, y shown) int { return cmp.Compare(parseSnowflake(x.id), parseSnowflake(y.id)) })
	// Messages that history lacks may have been deleted, so none is kept in place of one that it has.
	r.messages = slices.Concat(seen, r.messages)
	return nil
}

// chains lists what the bot has written since the question.
func (r *reply) chains(ctx context.Context, o channelOutlet) ([]chain, error) {
	bot, err := r.adapter.dir.bot(ctx)
	if err != nil {
		return nil, err
	}
	question := r.delivery.Question
	after := parseSnowflake(string(question.ID))
	if after == 0 { // a scheduled prompt, timed by our clock rather than Discord's
		after = snowflakeAt(question.Time.Add(-10 * time.Second))
	}
	var chains []chain
	chainOf, read := map[string]int{}, 0
	for m, err := range r.adapter.messagesAfter(ctx, o.id, after) {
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
func (r *reply) owns(c chain, o channelOutlet, first part) bool {
	for _, m := range c {
		if slices.ContainsFunc(r.messages, func(known shown) bool { return known.id == m.ID }) {
			return true
		}
		if buttons := m.buttons(); len(buttons) > 0 {
			return buttons[0].key == r.delivery.Key
		}
	}
	if c[0].Reference.MessageID != o.question {
		return false
	}
	cutShort := r.delivery.Turn != 0 && r.delivery.Question.ID != "" && (len(c) > 1 || len(c[0].Content) > noticeLength)
	return cutShort || c[0].look().shows(first)
}
