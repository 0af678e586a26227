package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/internal/store"
)

const (
	sealInterval = time.Second
	// logInterval bounds how often the head, or a failure that lasts, is logged.
	logInterval = time.Minute
	// settleStep bounds how often an idle chain is written to.
	settleStep = time.Minute
	// commitGrace is how long a row may take from its own timestamp to its commit.
	commitGrace = 10 * time.Minute
)

// Run seals rows as they finish, until ctx ends. Any number of processes may run it.
func (l *Log) Run(ctx context.Context) {
	var (
		seen, logged       store.ChainMark
		loggedAt, failedAt time.Time
	)
	step := func(ctx context.Context, last bool) {
		head, err := l.sealAll(ctx)
		if err != nil {
			if ctx.Err() == nil && time.Since(failedAt) >= logInterval {
				failedAt = time.Now()
				l.logger.Error("cannot seal the audit log", "error", err)
			}
		} else {
			if head.Position < seen.Position {
				l.logger.Error("the audit chain has become shorter: the database was restored or tampered with",
					"was", FormatHead(seen), "head", FormatHead(head))
			}
			seen = head
		}
		if seen.Position != logged.Position && (last || time.Since(loggedAt) >= logInterval) {
			logged, loggedAt = seen, time.Now()
			l.logger.Info("audit chain", "head", FormatHead(seen))
		}
	}

	ticker := time.NewTicker(sealInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		step(ctx, false)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	step(closing, true)
}

// Seal seals every row that has finished.
func (l *Log) Seal(ctx context.Context) error {
	_, err := l.sealAll(ctx)
	return err
}

func (l *Log) sealAll(ctx context.Context) (head store.ChainMark, err error) {
	for more := true; more; {
		head, more, err = l.sealBatch(ctx)
		if errors.Is(err, store.ErrChainMoved) {
			more = true
		} else if err != nil {
			return head, fmt.Errorf("sealing the audit log: %w", err)
		}
	}
	for count := batchSize; count == batchSize; {
		if count, err = l.store.TallyTurns(ctx, batchSize); err != nil {
			return head, fmt.Errorf("counting turns: %w", err)
		}
	}
	return head, nil
}

// sealBatch takes no lock: of two processes that seal the same rows, the slower gets ErrChainMoved.
func (l *Log) sealBatch(ctx context.Context) (head store.ChainMark, more bool, err error) {
	chain, err := l.store.Chain(ctx)
	if err != nil {
		return head, false, err
	}
	if err := l.trusted(chain); err != nil {
		return head, false, err
	}
	calls, err := l.store.SealableCalls(ctx, batchSize)
	if err != nil {
		return head, false, err
	}
	events, err := l.store.SealableEvents(ctx, batchSize)
	if err != nil {
		return head, false, err
	}
	more, settled := len(calls) == batchSize || len(events) == batchSize, chain.Settled
	if !more {
		if settled, err = l.settle(ctx, chain); err != nil {
			return head, false, err
		}
	}
	if len(calls)+len(events) == 0 && settled.Equal(chain.Settled) {
		return chain.Head, false, nil
	}

	s := sealer{key: l.key, chain: chain, now: time.Now()}
	for _, call := range calls {
		s.addCall(call)
	}
	for _, event := range events {
		s.addEvent(event)
	}
	s.chain.Settled = settled
	if err := l.save(ctx, s.chain, &s.batch); err != nil {
		return head, false, err
	}
	if s.forged > 0 {
		l.logger.Error("rows that Errand did not write have appeared in the audit log: run `bot audit verify`", "rows", s.forged)
	}
	return s.chain.Head, more, nil
}

// settle returns the chain's next Settled. A call that still runs or waits holds it back.
func (l *Log) settle(ctx context.Context, chain store.Chain) (time.Time, error) {
	if chain.Now.Before(chain.Settled) {
		return chain.Now, nil // The clock was set back.
	}
	if chain.Now.Sub(chain.Settled) < settleStep {
		return chain.Settled, nil
	}
	oldest, err := l.store.OldestUnsealed(ctx, horizon(chain))
	if err != nil || oldest.Sub(chain.Settled) < settleStep {
		return chain.Settled, err
	}
	return oldest, nil
}

// horizon is the time before which no honest row can still lack its seal.
func horizon(chain store.Chain) time.Time {
	if chain.Now.Before(chain.Settled) {
		return chain.Now.Add(-commitGrace)
	}
	return chain.Settled.Add(-commitGrace)
}

// forgedCall judges a call that has no seal yet.
func (k key) forgedCall(chain store.Chain, call store.AuditCall) bool {
	return call.Started.Before(horizon(chain)) || !k.vouchedFor(call)
}

// forgedEvent judges an event that has no seal yet.
func (k key) forgedEvent(chain store.Chain, event store.AuditEvent) bool {
	return event.Time.Before(horizon(chain)) || !k.vouchedForEvent(event)
}

// sealer extends a chain in memory. It seals a forgery too, marked as one, so that the evidence lasts.
type sealer struct {
	key    key
	chain  store.Chain
	now    time.Time
	batch  store.SealBatch
	forged int
}

func (s *sealer) addCall(call store.AuditCall) {
	seal := s.next(store.SealOfCall, call.ID, s.key.forgedCall(s.chain, call))

	var entry store.AuditEntry
	if s.key.signedErasure(call.Turn, call.Erasure) {
		entry.Terms = lastingTerms(call)
	} else {
		entry = store.AuditEntry{Salt: make([]byte, 16), Terms: allTerms(call)}
		rand.Read(entry.Salt)
		seal.Content = contentHash(call, entry)
	}
	s.batch.Index(call.ID, entry)
	s.add(seal, callHash(s.chain.Head.Hash, seal, call))
}

func (s *sealer) addEvent(event store.AuditEvent) {
	seal := s.next(store.SealOfEvent, event.ID, s.key.forgedEvent(s.chain, event))
	s.add(seal, eventHash(s.chain.Head.Hash, seal, event))
}

func (s *sealer) next(kind store.SealKind, subject int64, forged bool) store.Seal {
	return store.Seal{Position: s.chain.Head.Position + 1, Kind: kind, Subject: subject, Time: s.now, Forged: forged}
}

func (s *sealer) add(seal store.Seal, hash []byte) {
	seal.Hash = hash
	seal.Signature = s.key.signSeal(seal)
	s.batch.Add(seal)
	s.chain.Head = store.ChainMark{Position: seal.Position, Hash: hash}
	if seal.Forged {
		s.forged++
	}
}
