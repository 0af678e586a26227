package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

// ByTrigger divides what triggers have spent. They are charged as people are.
const ByTrigger store.Dimension = "trigger"

// IsTrigger tells a trigger from a person.
func IsTrigger(who store.Spender) bool {
	return who.Per == store.ByPerson && strings.HasPrefix(who.Key, string(policy.TriggerNamed("").ID))
}

// Add sums spending.
func Add(a, b store.Spent) store.Spent {
	return store.Spent{Tokens: a.Tokens + b.Tokens, Unpriced: a.Unpriced + b.Unpriced, Cost: a.Cost + b.Cost}
}

// Spending selects what was spent on some days, by everyone or by one spender, and says how to divide it.
type Spending struct {
	Days store.Days
	// Of is zero for everyone. A person's spending is divided by channel, a channel's by person, and a model's not at all.
	Of store.Spender
	By store.Dimension
}

// Shares divides the spending, the dearest first.
func (s Spending) Shares(ctx context.Context, st *store.Store) (shares []store.Share, err error) {
	switch {
	case s.Of.Per == store.ByPerson:
		shares, err = st.ChannelsOf(ctx, s.Of, s.Days)
	case s.Of.Per == store.ByChannel:
		shares, err = st.PeopleIn(ctx, s.Of, s.Days)
	case s.Of.Per == store.ByModel:
	case s.By == store.ByModel:
		shares, err = modelShares(ctx, st, s.Days)
	case s.By == store.ByChannel:
		shares, err = st.Shares(ctx, store.ByChannel, s.Days)
	default:
		shares, err = st.Shares(ctx, store.ByPerson, s.Days)
		shares = slices.DeleteFunc(shares, func(share store.Share) bool { return IsTrigger(share.Spender) != (s.By == ByTrigger) })
	}
	shares = slices.DeleteFunc(shares, func(share store.Share) bool { return share.Spent == store.Spent{} })
	slices.SortFunc(shares, func(a, b store.Share) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Key, b.Key))
	})
	return shares, err
}

func modelShares(ctx context.Context, st *store.Store, days store.Days) (shares []store.Share, err error) {
	rows, err := st.ModelsByDay(ctx, days)
	byModel := map[string]store.Spent{}
	for _, row := range rows {
		byModel[row.Key] = Add(byModel[row.Key], row.Spent)
	}
	for model, spent := range byModel {
		shares = append(shares, store.Share{Spender: store.Spender{Per: store.ByModel, Key: model}, Spent: spent})
	}
	return shares, err
}

// ByDay returns a sum for each of the days, in order.
func (s Spending) ByDay(ctx context.Context, st *store.Store) (sums []store.Spent, err error) {
	var rows []store.DaySpent
	switch s.Of.Per {
	case "":
		rows, err = st.AllSpentByDay(ctx, s.Days)
	case store.ByModel:
		rows, err = st.ModelsByDay(ctx, s.Days)
	default:
		rows, err = st.SpentByDay(ctx, s.Of, s.Days)
	}
	sums = make([]store.Spent, int(s.Days.Until.Sub(s.Days.From).Hours())/24)
	for _, row := range rows {
		if day := int(row.Day.Sub(s.Days.From).Hours()) / 24; row.Key == s.Of.Key {
			sums[day] = Add(sums[day], row.Spent)
		}
	}
	return sums, err
}
