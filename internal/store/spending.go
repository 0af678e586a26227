package store

import (
	"context"
	"time"
)

// Days are those from one UTC midnight up to another.
type Days struct{ From, Until time.Time }

func (d Days) args(a args) args {
	a["from"], a["until"] = d.From, d.Until
	return a
}

// Spender is a person, a channel or a model. The channel with no key is all threads of the API.
type Spender struct {
	Per           Dimension
	Platform, Key string
}

func (s Spender) args(a args) args {
	a["per"], a["platform"], a["key"] = s.Per, s.Platform, s.Key
	return a
}

// Share is what one spender has spent.
type Share struct {
	Spender
	Spent
}

// SumPastDays adds the days that are over to spend_days. It leaves time for a request that began before midnight to be recorded.
func SumPastDays() Statement {
	return statement("sum past days", `
		INSERT INTO spend_days SELECT * FROM spend_totals
		WHERE day > last_summed_day() AND day < ((now() - interval '2 hours') AT TIME ZONE 'UTC')::date ON CONFLICT DO NOTHING`, nil)
}

// Shares returns what each person or each channel has spent, in no order.
func (s *Store) Shares(ctx context.Context, per Dimension, days Days) ([]Share, error) {
	return all[Share](ctx, s, "sum each spender", `
		SELECT @per::text, platform, key, sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost) FROM spend_totals
		WHERE per = @per AND day >= @from AND day < @until GROUP BY platform, key`, days.args(args{"per": per}))
}

// SharesOf is Shares for those with some keys.
func (s *Store) SharesOf(ctx context.Context, per Dimension, keys []string, days Days) ([]Share, error) {
	return all[Share](ctx, s, "sum some spenders", `
		SELECT @per::text, platform, key, sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost) FROM spend_totals
		WHERE per = @per AND day >= @from AND day < @until AND key = ANY(@keys) GROUP BY platform, key`, days.args(args{"per": per, "keys": keys}))
}

// ChannelsOf divides what a person has spent among channels. spending has no index by person, so it looks in each channel of each day.
func (s *Store) ChannelsOf(ctx context.Context, person Spender, days Days) ([]Share, error) {
	return all[Share](ctx, s, "sum a person's channels", `
		SELECT per, platform, key, sum(s.tokens)::bigint, sum(s.unpriced)::bigint, sum(s.cost) FROM spend_totals t,
		LATERAL (SELECT tokens, unpriced, cost FROM spending WHERE (day, platform, channel, user_id) = (t.day, @platform, t.key COLLATE "default", @user) LIMIT 1) s
		WHERE per = 'channel' AND platform = @platform AND day >= @from AND day < @until GROUP BY 1, 2, 3`,
		days.args(args{"platform": person.Platform, "user": person.Key}))
}

// PeopleIn divides what was spent in a channel among people.
func (s *Store) PeopleIn(ctx context.Context, channel Spender, days Days) ([]Share, error) {
	return all[Share](ctx, s, "sum a channel's people", `
		SELECT 'person', platform, user_id, sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost) FROM spending
		WHERE day = ANY(ARRAY(SELECT @from::date + generate_series(0, @until::date - @from::date - 1))) AND (platform, channel) = (@platform, @channel)
		GROUP BY platform, user_id`, days.args(args{"platform": channel.Platform, "channel": channel.Key}))
}

// DaySpent is what one spender spent on a day.
type DaySpent struct {
	Day time.Time
	Key string
	Spent
}

// SpentByDay returns the days of one person or channel.
func (s *Store) SpentByDay(ctx context.Context, of Spender, days Days) ([]DaySpent, error) {
	return all[DaySpent](ctx, s, "list a spender's days", `
		SELECT day, key, tokens, unpriced, cost FROM spend_totals
		WHERE per = @per AND day >= @from AND day < @until AND platform = @platform AND key = @key`, of.args(days.args(args{})))
}

// AllSpentByDay returns the days of the whole installation.
func (s *Store) AllSpentByDay(ctx context.Context, days Days) ([]DaySpent, error) {
	return all[DaySpent](ctx, s, "list the installation's days", `
		SELECT day, '', sum(tokens)::bigint, sum(unpriced)::bigint, sum(cost) FROM spend_totals
		WHERE per = 'channel' AND day >= @from AND day < @until GROUP BY day`, days.args(args{}))
}

// ModelsByDay returns the days of every model, some in two parts: its finished turns, and its summaries.
func (s *Store) ModelsByDay(ctx context.Context, days Days) ([]DaySpent, error) {
	return all[DaySpent](ctx, s, "list the models' days", `
		SELECT start, key, tokens, unpriced, cost FROM activity WHERE dimension = 'model' AND grain = 'day' AND start >= @from AND start < @until
		UNION ALL
		SELECT date_trunc('day', started_at, 'UTC'), model, sum(input_tokens + output_tokens),
		       coalesce(sum(input_tokens + output_tokens) FILTER (WHERE cost IS NULL), 0), coalesce(sum(cost), 0)
		FROM model_calls WHERE turn_id IS NULL AND started_at >= @from AND started_at < @until GROUP BY 1, 2`, days.args(args{}))
}

// Names are those in the latest turn of a person or channel. They are empty if it has been erased, or there is none.
type Names struct {
	User, Channel string
	Direct        bool
}

// NamesOf returns the names of each spender, in the same order.
func (s *Store) NamesOf(ctx context.Context, spenders []Spender) ([]Names, error) {
	return all[Names](ctx, s, "name spenders", `
		SELECT coalesce(user_name, ''), coalesce(channel_name, ''), coalesce(direct, false)
		FROM unnest(@pers::text[], @platforms::text[], @keys::text[]) WITH ORDINALITY AS s (per, platform, key, number)
		LEFT JOIN turn_details u ON u.id = CASE per
			WHEN 'person' THEN (SELECT id FROM turns WHERE user_id = s.key AND platform = s.platform ORDER BY created_at DESC LIMIT 1)
			WHEN 'channel' THEN (SELECT turn_id FROM latest_turns WHERE (platform, channel) = (s.platform, s.key)) END
		ORDER BY number`, args{
		"pers":      column(spenders, func(s Spender) string { return string(s.Per) }),
		"platforms": column(spenders, func(s Spender) string { return s.Platform }),
		"keys":      column(spenders, func(s Spender) string { return s.Key }),
	})
}

// NoteLatestTurns makes these turns the ones that their channels are named and judged private by, unless there are later ones.
// A schedule's run and a call for help do not show that a channel is public, since they do not look it up.
func NoteLatestTurns(turns []int64) Statement {
	return statement("note the latest turns", `
		INSERT INTO latest_turns AS l
		SELECT platform, channel, bool_or(in_room), coalesce(max(id) FILTER (WHERE in_room), max(id)),
		       coalesce(max(id) FILTER (WHERE in_room AND direct), 0),
		       coalesce(max(id) FILTER (WHERE in_room AND NOT direct AND kind NOT IN ('scheduled', 'reminder', 'escalated')), 0)
		FROM turns u, LATERAL (SELECT NOT for_commands AS in_room FROM threads WHERE id = u.thread_id LIMIT 1) t
		WHERE id = ANY(@turns) AND platform <> 'api' GROUP BY 1, 2
		ON CONFLICT (platform, channel) DO UPDATE SET
			in_room = excluded.in_room OR l.in_room,
			turn_id = CASE WHEN (excluded.in_room, excluded.turn_id) > (l.in_room, l.turn_id) THEN excluded.turn_id ELSE l.turn_id END,
			last_private = greatest(excluded.last_private, l.last_private), last_public = greatest(excluded.last_public, l.last_public)`, args{"turns": turns})
}
