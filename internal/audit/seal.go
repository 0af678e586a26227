package audit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/store"
)

const (
	sealInterval = time.Second
	// logInterval bounds how often the head is logged.
	logInterval = time.Minute
	// settleStep bounds how often an idle chain is written to.
	settleStep = time.Minute
	// commitGrace is how long a row may take from its own timestamp to its commit.
	commitGrace = 10 * time.Minute
)

// Run seals rows as they finish, until ctx ends. Any number of processes may run it.
func (l *Log) Run(ctx context.Context) {
	var seen, logged store.ChainMark
	var loggedAt time.Time
	failures := logonce.New(l.logger)
	step := func(ctx context.Context, last bool) {
		switch head, err := l.sealAll(ctx); {
		case err == nil && head.Position < seen.Position:
			l.logger.Error("the audit chain has become shorter: the database was restored or tampered with", "was", FormatHead(seen), "head", FormatHead(head))
			fallthrough
		case err == nil:
			seen = head
			l.problem.Store(nil)
		case ctx.Err() == nil:
			failures.Error("cannot seal the audit log", "error", err)
			l.problem.Store(new(err.Error()))
		}
		if seen.Position != logged.Position && (last || time.Since(loggedAt) >= logInterval) {
			logged, loggedAt = seen, time.Now()
			l.logger.Info("audit chain", "head", FormatHead(seen))
		}
	}

	for step(ctx, false); clock.Sleep(ctx, sealInterval) == nil; {
		step(ctx, false)
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	step(closing, true)
}

// SealingProblem says why Run cannot seal, or nothing.
func (l *Log) SealingProblem() string { return *cmp.Or(l.problem.Load(), new("")) }

// Seal seals every row that has finished.
func (l *Log) Seal(ctx context.Context) error {
	_, err := l.sealAll(ctx)
	return err
}

func (l *Log) sealAll(ctx context.Context) (store.ChainMark, error) {
	for {
		head, more, err := l.sealBatch(ctx)
		// Nothing is locked: of two processes that seal the same rows, the slower starts again.
		if !more && !errors.Is(err, store.ErrNotFound) {
			return head, err
		}
	}
}

func (l *Log) sealBatch(ctx context.Context) (head store.ChainMark, more bool, err error) {
	chain, err := readChain(ctx, l.store)
	if err := cmp.Or(err, l.trusted(chain)); err != nil {
		return head, false, err
	}
	calls, callsErr := l.store.SealableCalls(ctx, store.PageSize)
	events, eventsErr := l.store.UnsealedEvents(ctx, 0, store.PageSize)
	if err := cmp.Or(callsErr, eventsErr); err != nil {
		return head, false, err
	}
	more, settled := len(calls) == store.PageSize || len(events) == store.PageSize, chain.Settled
	if !more {
		if settled, err = l.settle(ctx, chain); err != nil {
			return head, false, err
		}
	}
	if len(calls)+len(events) == 0 && settled.Equal(chain.Settled) {
		return chain.Head, false, nil
	}

	var seals []store.Seal
	now, forged := time.Now(), 0
	// A forgery is sealed too, marked as one, so that the evidence lasts.
	add := func(seal store.Seal, hash func(store.Seal) []byte) {
		seal.Position, seal.Time = chain.Head.Position+1, now
		seal.Hash = hash(seal)
		seal.Signature = l.key.signSeal(seal)
		if seals, chain.Head = append(seals, seal), seal.Mark(); seal.Forged {
			forged++
		}
	}
	for _, call := range calls {
		seal := store.Seal{Kind: store.SealOfCall, Subject: call.ID, Forged: l.key.forgedCall(chain, call)}
		if !l.key.signedErasure(call.Turn, call.Erasure) {
			seal.Salt = make([]byte, 16)
			rand.Read(seal.Salt)
			seal.Content = contentHash(call, seal)
		}
		add(seal, func(seal store.Seal) []byte { return callHash(chain.Head.Hash, seal, call) })
	}
	for _, event := range events {
		seal := store.Seal{Kind: store.SealOfEvent, Subject: event.ID, Forged: l.key.forgedEvent(chain, event)}
		add(seal, func(seal store.Seal) []byte { return eventHash(chain.Head.Hash, seal, event) })
	}
	chain.Settled = settled
	if err := l.save(ctx, chain, seals); err != nil {
		return head, false, err
	}
	if forged > 0 {
		l.logger.Error("rows that Errand did not write have appeared in the audit log: run `bot audit verify`", "rows", forged)
	}
	return chain.Head, more, nil
}

// settle returns the chain's next Settled. A call that still runs or waits holds it back.
func (l *Log) settle(ctx context.Context, chain store.Chain) (time.Time, error) {
	if chain.Now.Sub(chain.Settled) < settleStep {
		return clock.Earlier(chain.Settled, chain.Now), nil // the clock may have been set back
	}
	backlog, err := l.store.Backlog(ctx, horizon(chain))
	if err != nil || backlog.Oldest.Sub(chain.Settled) < settleStep {
		return chain.Settled, err
	}
	return backlog.Oldest, nil
}

// horizon is the time before which no honest row can still lack its seal.
func horizon(chain store.Chain) time.Time {
	return clock.Earlier(chain.Settled, chain.Now).Add(-commitGrace)
}

// forgedCall judges a call that has no seal yet.
func (k key) forgedCall(chain store.Chain, call store.Call) bool {
	return call.Started.Before(horizon(chain)) || !k.vouchedFor(call)
}

// forgedEvent judges an event that has no seal yet.
func (k key) forgedEvent(chain store.Chain, event store.AuditEvent) bool {
	return event.Time.Before(horizon(chain)) || !k.vouchedForEvent(event)
}
