package admin

import (
	"context"
	"fmt"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

// capUse is how much of a cap has been used, today or this month.
type capUse struct {
	Percent float64
	Note    string
}

// Tone is the colour of its bar.
func (u capUse) Tone() string {
	switch {
	case u.Percent >= 100:
		return "bad"
	case u.Percent >= 80:
		return "warn"
	}
	return "good"
}

// capsOn lists the caps that count a spender, or the installation, over a period.
func (c *Console) capsOn(who store.Spender, period policy.Period) (caps []policy.Cap) {
	scope := map[store.Dimension]policy.Scope{"": policy.Installation, store.ByPerson: policy.Person, store.ByChannel: policy.InChannel}[who.Per]
	room := chat.Room{Platform: chat.Platform(who.Platform)}
	if who.Per == store.ByChannel {
		if room.Channel = who.Key; who.Key == "" { // each of the API's threads has a cap of its own
			return nil
		}
	}
	for _, limit := range c.options.Policy.Caps(chat.Message{Thread: chat.ThreadID{Room: room}}) {
		if limit.Scope == scope && limit.Period == period {
			caps = append(caps, limit)
		}
	}
	return caps
}

// addCaps gives rows of one dimension their use of the caps as it is now, whatever period is on show.
func (c *Console) addCaps(ctx context.Context, rows []spender) error {
	for period, name := range []policy.Period{policy.Day, policy.Month} {
		var capped []store.Spender
		for _, row := range rows {
			if len(c.capsOn(row.Spender, name)) > 0 {
				capped = append(capped, row.Spender)
			}
		}
		spent, err := c.spentBy(ctx, capped, daysOf(name, time.Now()))
		if err != nil {
			return err
		}
		for i, row := range rows {
			for _, limit := range c.capsOn(row.Spender, name) {
				rows[i].Caps = append(rows[i].Caps, usesOf(limit, spent[row.Spender], []string{"today", "this month"}[period])...)
			}
		}
	}
	return nil
}

func (c *Console) spentBy(ctx context.Context, who []store.Spender, days store.Days) (map[store.Spender]store.Spent, error) {
	spent := map[store.Spender]store.Spent{}
	if len(who) == 0 {
		return spent, nil
	}
	if who[0].Per == "" {
		all, err := c.store.AllSpentByDay(ctx, days)
		for _, day := range all {
			spent[who[0]] = review.Add(spent[who[0]], day.Spent)
		}
		return spent, err
	}
	keys := make([]string, len(who))
	for i := range who {
		keys[i] = who[i].Key
	}
	shares, err := c.store.SharesOf(ctx, who[0].Per, keys, days)
	for _, share := range shares {
		spent[share.Spender] = share.Spent
	}
	return spent, err
}

func usesOf(limit policy.Cap, spent store.Spent, when string) (uses []capUse) {
	if limit.Cost > 0 {
		uses = append(uses, capUse{min(100, 100*spent.Cost/limit.Cost), fmt.Sprintf("%s of %s %s", price(spent.Cost), price(limit.Cost), when)})
	}
	if limit.Tokens > 0 {
		uses = append(uses, capUse{min(100, 100*float64(spent.Tokens)/float64(limit.Tokens)), fmt.Sprintf("%s of %s tokens %s", count(spent.Tokens), count(limit.Tokens), when)})
	}
	return uses
}
