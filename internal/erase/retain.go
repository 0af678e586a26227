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
	apply := func(period time.Duration, what string, remove func(cutoff time.Time) (int, error)) error {
		if period <= 0 {
			return nil
		}
		cutoff := now.Add(-period)
		count, err := remove(cutoff)
		if count == 0 {
			return err
		}
		// What went before an error or a shutdown is recorded too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		detail := fmt.Sprintf("removed %s from before %s: %d", what, cutoff.UTC().Format(time.RFC3339), count)
		return errors.Join(err, log.Record(ctx, store.Event{Actor: "Errand", Action: "retention", Detail: detail}))
	}
	return errors.Join(
		apply(keep.Conversations, "messages", func(cutoff time.Time) (int, error) { return expireMessages(ctx, st, cutoff) }),
		apply(keep.Audit, "calls and events", func(cutoff time.Time) (int, error) { return expireSeals(ctx, log, cutoff) }))
}

func expireMessages(ctx context.Context, st *store.Store, cutoff time.Time) (total int, err error) {
	for after := int64(0); ; {
		threads, err := st.ThreadsToExpire(ctx, cutoff, after, threadsAtOnce)
		if err != nil || len(threads) == 0 {
			return total, err
		}
		count, err := st.ExpireMessages(ctx, cutoff, threads)
		if err != nil {
			return total, err
		}
		total, after = total+count, threads[len(threads)-1]
	}
}

func expireSeals(ctx context.Context, log *audit.Log, cutoff time.Time) (total int, err error) {
	for {
		count, err := log.Trim(ctx, cutoff)
		if err != nil || count == 0 {
			return total, err
		}
		total += count
	}
}
