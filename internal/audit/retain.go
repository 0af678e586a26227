package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// Retention says how long things are kept. Zero is for ever.
type Retention struct {
	// Conversations covers messages with their attachments, answers and summaries.
	Conversations time.Duration
	// Audit covers tool calls and events, from the time of their seal.
	Audit time.Duration
}

// Retain removes what has outlived its period, now and every hour, until ctx
// ends. Any number of processes may run it.
func (l *Log) Retain(ctx context.Context, keep Retention) {
	ticker := time.NewTicker(time.Hour)
	defer ticker.Stop()
	for {
		if err := l.expire(ctx, keep, time.Now()); err != nil && ctx.Err() == nil {
			l.logger.Error("cannot apply retention", "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (l *Log) expire(ctx context.Context, keep Retention, now time.Time) error {
	apply := func(period time.Duration, what string, remove func(context.Context, time.Time) (int64, error)) error {
		if period <= 0 {
			return nil
		}
		cutoff := now.Add(-period)
		count, err := remove(ctx, cutoff)
		if count == 0 {
			return err
		}
		// What went before an error or a shutdown is recorded too.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		detail := fmt.Sprintf("removed %s from before %s: %d", what, cutoff.UTC().Format(time.RFC3339), count)
		return errors.Join(err, l.Record(ctx, store.Event{Actor: "Errand", Action: "retention", Detail: detail}))
	}
	return errors.Join(apply(keep.Conversations, "messages", l.expireMessages), apply(keep.Audit, "calls and events", l.expireSeals))
}

func (l *Log) expireMessages(ctx context.Context, cutoff time.Time) (total int64, err error) {
	for after := int64(0); ; {
		threads, err := l.store.ThreadsToExpire(ctx, cutoff, after, threadsAtOnce)
		if err != nil || len(threads) == 0 {
			return total, err
		}
		count, err := l.store.ExpireMessages(ctx, cutoff, threads)
		if err != nil {
			return total, err
		}
		total, after = total+count, threads[len(threads)-1]
	}
}

func (l *Log) expireSeals(ctx context.Context, cutoff time.Time) (total int64, err error) {
	for {
		var count int64
		err := l.store.InTx(ctx, func(ctx context.Context) (err error) {
			count, err = l.raiseFloor(ctx, cutoff)
			return err
		})
		if err != nil || count == 0 {
			return total, err
		}
		total += count
	}
}

// raiseFloor cuts a batch off the chain's old end. It goes by signed times only,
// so that nobody can have a row removed by making it look old.
func (l *Log) raiseFloor(ctx context.Context, cutoff time.Time) (int64, error) {
	chain, err := l.store.LockChain(ctx)
	if err != nil {
		return 0, err
	}
	if err := l.trusted(chain); err != nil {
		return 0, err
	}
	from := chain.Floor.Position
	seals, err := l.store.Seals(ctx, from, batchSize)
	if err != nil {
		return 0, err
	}
	for _, seal := range seals {
		if !l.key.signedSeal(seal) {
			continue
		}
		if !seal.Time.Before(cutoff) {
			break
		}
		chain.Floor = store.ChainMark{Position: seal.Position, Hash: seal.Hash}
	}
	if err := l.store.DropSeals(ctx, from, chain.Floor.Position); err != nil {
		return 0, err
	}
	return chain.Floor.Position - from, l.save(ctx, chain, &store.SealBatch{})
}
