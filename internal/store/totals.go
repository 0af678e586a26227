package store

import (
	"context"
	"time"
)

// CountActivity adds finished calls and turns to the totals. A turn that is silent, or that code answers, adds only its cost.
// Tools that a model made up count as one tool, and a platform's private rooms as one channel, as do the threads of the API.
func CountActivity(calls, turns []int64) Statement {
	return statement("count activity", `
		WITH done AS (
			SELECT created_at, platform, CASE WHEN direct OR platform = 'api' THEN '' ELSE channel END AS channel, CASE WHEN direct THEN '' ELSE channel_name END AS name,
			       kind NOT IN ('command', 'reminder', 'escalated') AND outcome <> 'silent' AS counts,
			       outcome IN ('failed', 'undelivered') AS failed,
			       greatest(1, 1000 * date_part('epoch', finished_at - created_at)) AS ms, spent.*
			FROM turns t, LATERAL (
				SELECT coalesce(sum(cost), 0) AS cost, count(*) FILTER (WHERE cost IS NULL AND input_tokens + output_tokens > 0) AS unpriced
				FROM model_calls WHERE turn_id = t.id) spent
			WHERE id = ANY(@turns)
		), facts (dimension, at, platform, key, name, counts, failed, ms, cost, unpriced, tokens) AS (
			SELECT 'channel', created_at, platform, channel, name, counts, failed, ms, cost, unpriced, 0 FROM done
			UNION ALL
			SELECT 'speed', created_at, '', round(4 * ln(ms) / ln(2))::text, '', counts, failed, ms, cost, unpriced, 0 FROM done
			UNION ALL
			SELECT 'tool', started_at, '', CASE WHEN effect = '' THEN '' ELSE tool END, '', true, status IN ('error', 'invalid', 'unknown'), duration_ms, 0, 0, 0
			FROM tool_calls WHERE id = ANY(@calls)
			UNION ALL
			-- For a model, unpriced counts tokens, as it does in spending.
			SELECT 'model', started_at, '', model, '', true, error <> '', duration_ms, coalesce(cost, 0),
			       CASE WHEN cost IS NULL THEN input_tokens + output_tokens ELSE 0 END, input_tokens + output_tokens
			FROM model_calls WHERE turn_id = ANY(@turns)
		)
		INSERT INTO activity AS a
		SELECT dimension, grain, date_trunc(grain, at, 'UTC'), platform, key, max(name), count(*) FILTER (WHERE counts), count(*) FILTER (WHERE counts AND failed),
		       coalesce(sum(ms) FILTER (WHERE counts), 0), sum(cost), sum(unpriced), sum(tokens)
		FROM facts, (VALUES ('hour'), ('day')) grains (grain) WHERE (dimension, grain) NOT IN (('speed', 'day'), ('model', 'hour')) GROUP BY 1, 2, 3, 4, 5
		ON CONFLICT (dimension, grain, start, platform, key) DO UPDATE SET
			name = CASE WHEN excluded.name = '' THEN a.name ELSE excluded.name END,
			count = a.count + excluded.count, errors = a.errors + excluded.errors, total_ms = a.total_ms + excluded.total_ms,
			cost = a.cost + excluded.cost, unpriced = a.unpriced + excluded.unpriced, tokens = a.tokens + excluded.tokens`, args{"calls": calls, "turns": turns})
}

// ActivityTotal sums calls or turns.
type ActivityTotal struct {
	Count, Errors int64
	TotalMS, Cost float64
	// Unpriced counts the model calls that are missing from Cost.
	Unpriced int64
}

// ActivitySlice is the turns of one span of time whose durations are within a fifth of each other.
// The cost of summaries, which belong to no turn, comes in slices with no count.
type ActivitySlice struct {
	// Span is an index into the edges.
	Span int
	ActivityTotal
}

// ActivityOverTime sums the turns of the spans that begin at the edges.
func (s *Store) ActivityOverTime(ctx context.Context, edges []time.Time) ([]ActivitySlice, error) {
	return all[ActivitySlice](ctx, s, "sum activity over time", `
		SELECT width_bucket(started_at, @edges::timestamptz[]) - 1, 0, 0, 0, coalesce(sum(cost), 0),
		       count(*) FILTER (WHERE cost IS NULL AND input_tokens + output_tokens > 0)
		FROM model_calls WHERE turn_id IS NULL AND started_at >= @since GROUP BY 1
		UNION ALL
		SELECT width_bucket(start, @edges::timestamptz[]) - 1, sum(count)::bigint, sum(errors)::bigint, sum(total_ms), sum(cost), sum(unpriced)::bigint
		FROM activity WHERE dimension = 'speed' AND grain = 'hour' AND start >= @since GROUP BY 1, key`, args{"edges": edges, "since": edges[0]})
}

// Dimension is what activity or spending is grouped by.
type Dimension string

// The dimensions that have names.
const (
	ByTool    Dimension = "tool"
	ByChannel Dimension = "channel"
	ByPerson  Dimension = "person"
	ByModel   Dimension = "model"
)

// ActivityGroup is the total of one tool or channel. Key is empty for tools
// that do not exist, for a platform's private rooms, and for the API.
type ActivityGroup struct {
	Platform, Key, Name string
	ActivityTotal
}

// Busiest returns the busiest tools or channels since a time.
func (s *Store) Busiest(ctx context.Context, by Dimension, since time.Time, limit int) ([]ActivityGroup, error) {
	const day = 24 * time.Hour
	return all[ActivityGroup](ctx, s, "rank activity", `
		SELECT platform, key, (array_agg(name ORDER BY start DESC))[1], sum(count)::bigint, sum(errors)::bigint, sum(total_ms), sum(cost), sum(unpriced)::bigint
		FROM activity WHERE dimension = @by AND (grain = 'hour' AND start >= @since AND start < @midnight OR grain = 'day' AND start >= @midnight)
		GROUP BY 1, 2 HAVING sum(count) > 0 ORDER BY 4 DESC, 2 LIMIT @limit`, args{"by": by, "since": since, "midnight": since.Add(day - 1).Truncate(day), "limit": limit})
}

// ModelCall is the record of one request to a provider.
type ModelCall struct {
	Model                 string
	Started               time.Time
	DurationMS            float64
	Input, Cached, Output int64
	Estimated             bool
	// Cost is nil when the model has no price.
	Cost  *float64
	Error string
}

// RecordModelCall stores a request and charges it to a person in a channel. The turn is
// zero for a summary. An error may quote the prompt, so it is kept only where erasure can find it.
func RecordModelCall(payer Scope, turn int64, call ModelCall) Statement {
	return statement("record a model call", `
		WITH call AS (
			INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, estimated, cost, error)
			VALUES (@turn, @model, @started, @duration, @input, @cached, @output, @estimated, @cost,
			        CASE WHEN @error = '' THEN '' ELSE coalesce((SELECT @error FROM turns WHERE id = @turn AND NOT retracted), 'erased') END)
			ON CONFLICT DO NOTHING
			RETURNING (started_at AT TIME ZONE 'UTC')::date AS day, input_tokens + output_tokens AS tokens, cost
		)
		INSERT INTO spending AS s (day, platform, channel, user_id, tokens, cost, unpriced)
		SELECT day, @platform, @channel, @user, tokens, coalesce(cost, 0), CASE WHEN cost IS NULL THEN tokens ELSE 0 END FROM call
		ON CONFLICT (day, platform, channel, user_id) DO UPDATE
		SET tokens = s.tokens + excluded.tokens, cost = s.cost + excluded.cost, unpriced = s.unpriced + excluded.unpriced`,
		payer.args(args{
			"turn": orNull(turn), "model": call.Model, "started": call.Started, "duration": call.DurationMS, "input": call.Input,
			"cached": call.Cached, "output": call.Output, "estimated": call.Estimated, "cost": call.Cost, "error": call.Error,
		}))
}

// Spent is a sum of model calls. Unpriced counts the tokens that Cost leaves out.
type Spent struct {
	Tokens, Unpriced int64
	Cost             float64
}

// SpentSince sums what a scope has spent from the start of a UTC day.
func (s *Store) SpentSince(ctx context.Context, scope Scope, day time.Time) (Spent, error) {
	return one[Spent](ctx, s, "sum spending", `
		SELECT coalesce(sum(tokens), 0), coalesce(sum(unpriced), 0), coalesce(sum(cost), 0) FROM spending
		WHERE day >= @day AND ((platform, channel, user_id) = (@platform, @channel, @user)) IS NOT false`, scope.args(args{"day": day}))
}
