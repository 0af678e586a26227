package erase

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/store"
)

// Retention says how long things are kept. Zero is for ever.
type Retention struct {
	// Conversations covers messages with their attachments, answers and summaries.
	Conversations time.Duration
	// Audit covers tool calls and events, from the time of their seal.
	Audit time.Duration
}

// Expire removes what has outlived its period by now, and records that.
func Expire(ctx context.Context, st *store.Store, log *audit.Log, keep Retention, now time.Time) error {
	apply := func(period time.Duration, what string, removeSome func(context.Context, time.Time) (int, error)) (err error) {
		cutoff, total := now.Add(-period), 0
		for count := 1; period > 0 && count > 0 && err == nil; total += count {
			count, err = removeSome(ctx, cutoff)
		}
		if total == 0 {
			return err
		}
		// What went before an error or a shutdown is recorded too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		detail := fmt.Sprintf("removed %s from before %s: %d", what, cutoff.UTC().Format(time.RFC3339), total)
		return errors.Join(err, log.Record(ctx, store.Event{Actor: "Errand", Action: "retention", Detail: detail}))
	}
	var after int64
	messages := func(ctx context.Context, cutoff time.Time) (int, error) {
		threads, err := st.ThreadsToExpire(ctx, cutoff, after, threadsAtOnce)
		if len(threads) == 0 {
			return 0, err
		}
		after = threads[len(threads)-1]
		return st.ExpireMessages(ctx, cutoff, threads)
	}
	return errors.Join(apply(keep.Conversations, "messages", messages), apply(keep.Audit, "calls and events", log.Trim))
}
