package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// ModelCall is the record of one request to a provider.
type ModelCall struct {
	// Turn is zero for a summary.
	Turn                  int64
	Model                 string
	Start                 time.Time
	Duration              time.Duration
	Input, Cached, Output int
	// Cost is nil when the model has no price.
	Cost  *float64
	Error string
}

// RecordModelCall stores a request and charges it to the asker of a message.
func RecordModelCall(asked chat.Message, call ModelCall) Write {
	return write(`
		WITH call AS (
			INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, cost, error)
			VALUES (nullif($1::bigint, 0), $2, $3, $4, $5, $6, $7, $8, $9)
			ON CONFLICT DO NOTHING
			RETURNING (started_at AT TIME ZONE 'UTC')::date AS day, input_tokens + output_tokens AS tokens, cost
		)
		INSERT INTO spending AS s (day, platform, channel, user_id, tokens, cost, unpriced)
		SELECT day, $10, $11, $12, tokens, coalesce(cost, 0), CASE WHEN cost IS NULL THEN tokens ELSE 0 END FROM call
		ON CONFLICT (day, platform, channel, user_id) DO UPDATE
		SET tokens = s.tokens + excluded.tokens, cost = s.cost + excluded.cost, unpriced = s.unpriced + excluded.unpriced`,
		call.Turn, call.Model, call.Start, milliseconds(call.Duration), call.Input, call.Cached, call.Output, call.Cost, call.Error,
		string(asked.Thread.Platform), chargedChannel(asked), string(asked.Author.ID))
}

// chargedChannel keeps a private thread from escaping its channel's cap.
func chargedChannel(asked chat.Message) string {
	if asked.Channel.Parent != "" {
		return asked.Channel.Parent
	}
	return asked.Thread.Channel
}

// Spent is a sum of model calls.
type Spent struct {
	Tokens int64
	Cost   float64
	// Unpriced counts the tokens that Cost leaves out.
	Unpriced int64
}

// Spending is what a person, their channel and everyone have spent.
type Spending struct {
	Person, Channel, Installation Spent
}

// SpendingSince sums from the start of a UTC day, for the asker of a message.
func (s *Store) SpendingSince(ctx context.Context, asked chat.Message, day time.Time) (Spending, error) {
	var sum Spending
	err := s.db(ctx).QueryRow(ctx, `
		SELECT coalesce(sum(tokens) FILTER (WHERE mine), 0), coalesce(sum(cost) FILTER (WHERE mine), 0), coalesce(sum(unpriced) FILTER (WHERE mine), 0),
		       coalesce(sum(tokens) FILTER (WHERE here), 0), coalesce(sum(cost) FILTER (WHERE here), 0), coalesce(sum(unpriced) FILTER (WHERE here), 0),
		       coalesce(sum(tokens), 0), coalesce(sum(cost), 0), coalesce(sum(unpriced), 0)
		FROM (SELECT *, platform = $2 AND user_id = $3 AS mine, platform = $2 AND channel = $4 AS here FROM spending WHERE day >= $1) s`,
		day, string(asked.Thread.Platform), string(asked.Author.ID), chargedChannel(asked),
	).Scan(&sum.Person.Tokens, &sum.Person.Cost, &sum.Person.Unpriced,
		&sum.Channel.Tokens, &sum.Channel.Cost, &sum.Channel.Unpriced,
		&sum.Installation.Tokens, &sum.Installation.Cost, &sum.Installation.Unpriced)
	return sum, err
}
