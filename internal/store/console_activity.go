package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const addToActivity = `
	ON CONFLICT (dimension, grain, start, platform, key) DO UPDATE SET
		name = CASE WHEN excluded.name = '' THEN a.name ELSE excluded.name END,
		count = a.count + excluded.count, errors = a.errors + excluded.errors, total_ms = a.total_ms + excluded.total_ms,
		cost = a.cost + excluded.cost, unpriced = a.unpriced + excluded.unpriced`

// countCalls adds the rows of "calls" to activity. Tools that a model made up count as one.
const countCalls = `
	INSERT INTO activity AS a
	SELECT 'tool', grain, date_trunc(grain, started_at, 'UTC'), '', CASE WHEN effect = '' THEN '' ELSE tool END, '',
		count(*), count(*) FILTER (WHERE status IN ('error', 'invalid', 'unknown')), sum(duration_ms), 0, 0
	FROM calls, (VALUES ('hour'), ('day')) grains (grain)
	GROUP BY 2, 3, 5` + addToActivity

// TallyTurns adds finished turns to activity, and says how many. Direct messages count as one channel.
func (s *Store) TallyTurns(ctx context.Context, limit int) (count int, err error) {
	// Rows are added in order, so that replicas cannot deadlock.
	err = s.db(ctx).QueryRow(ctx, `
		WITH taken AS (
			DELETE FROM backlog WHERE kind = 'turn'
				AND id = ANY(ARRAY(SELECT id FROM backlog WHERE kind = 'turn' ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED))
			RETURNING id
		), done AS MATERIALIZED (
			SELECT t.*, m.* FROM taken, LATERAL (
				SELECT created_at, platform, CASE WHEN direct THEN '' ELSE channel END AS channel,
					CASE WHEN direct THEN '' ELSE channel_name END AS name, outcome IN ('failed', 'undelivered') AS failed,
					greatest(1, 1000 * date_part('epoch', finished_at - created_at)) AS ms
				FROM turns WHERE id = taken.id OFFSET 0
			) t, LATERAL (
				SELECT coalesce(sum(cost), 0) AS cost, count(*) FILTER (WHERE `+unpricedCall+`) AS unpriced
				FROM model_calls WHERE turn_id = taken.id
			) m
		), counted AS (
			INSERT INTO activity AS a
			SELECT dimension, grain, date_trunc(grain, created_at, 'UTC'), total.platform, key, max(total.name),
				count(*), count(*) FILTER (WHERE failed), sum(ms), sum(cost), sum(unpriced)
			FROM done, LATERAL (VALUES
				('channel', 'hour', done.platform, channel, done.name),
				('channel', 'day', done.platform, channel, done.name),
				('speed', 'hour', '', round(4 * ln(ms) / ln(2))::text, '')
			) total (dimension, grain, platform, key, name)
			GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5`+addToActivity+`
		)
		SELECT count(*) FROM taken`, limit).Scan(&count)
	return count, err
}

// A request that failed before any token was counted costs nothing, whatever the model's price.
const unpricedCall = `cost IS NULL AND input_tokens + output_tokens > 0`

// ActivityTotal sums calls or turns.
type ActivityTotal struct {
	Count, Errors int64
	TotalMS       float64
	Cost          float64
	// Unpriced counts the model calls that are missing from Cost.
	Unpriced int64
}

const activitySums = `sum(count)::bigint, sum(errors)::bigint, sum(total_ms), sum(cost), sum(unpriced)::bigint`

// ActivitySlice is the turns of one span of time whose durations are within a fifth of each other.
// The cost of summaries, which belong to no turn, comes in slices with no count.
type ActivitySlice struct {
	// Span is an index into the edges.
	Span int
	ActivityTotal
}

// ActivityOverTime sums the turns of the spans that begin at the edges.
func (s *Store) ActivityOverTime(ctx context.Context, edges []time.Time) ([]ActivitySlice, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT width_bucket(started_at, $1::timestamptz[]) - 1, 0, 0, 0, coalesce(sum(cost), 0), count(*) FILTER (WHERE `+unpricedCall+`)
		FROM model_calls WHERE turn_id IS NULL AND started_at >= $2 GROUP BY 1
		UNION ALL
		SELECT width_bucket(start, $1::timestamptz[]) - 1, `+activitySums+`
		FROM activity WHERE dimension = 'speed' AND grain = 'hour' AND start >= $2 GROUP BY 1, key`, edges, edges[0])
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ActivitySlice])
}

// ActivityGroup is the total of one tool or channel. Key is empty for tools
// that do not exist, and for a platform's direct messages.
type ActivityGroup struct {
	Platform, Key, Name string
	ActivityTotal
}

// ActivityByTool returns the busiest tools since a time.
func (s *Store) ActivityByTool(ctx context.Context, since time.Time, limit int) ([]ActivityGroup, error) {
	return s.activityBy(ctx, "tool", since, limit)
}

// ActivityByChannel returns the busiest channels since a time.
func (s *Store) ActivityByChannel(ctx context.Context, since time.Time, limit int) ([]ActivityGroup, error) {
	return s.activityBy(ctx, "channel", since, limit)
}

func (s *Store) activityBy(ctx context.Context, dimension string, since time.Time, limit int) ([]ActivityGroup, error) {
	const day = 24 * time.Hour
	midnight := since.Add(day - 1).Truncate(day)
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT platform, key, (array_agg(name ORDER BY start DESC))[1], `+activitySums+`
		FROM activity WHERE dimension = $1 AND (grain = 'hour' AND start >= $2 AND start < $3 OR grain = 'day' AND start >= $3)
		GROUP BY 1, 2 ORDER BY 4 DESC, 2 LIMIT $4`, dimension, since, midnight, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[ActivityGroup])
}
