package store

import (
	"context"
	"time"
)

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
