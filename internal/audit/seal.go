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
		case ctx.Err() == nil:
			failures.Error("cannot seal the audit log", "error", err)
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
	var calls []store.Call
	err = eachUnsealedCall(ctx, l.store, func(call store.Call) bool {
		if call.Finished != nil {
			calls = append(calls, call)
		}
		return len(calls) < batchSize
	})
	if err != nil {
		return head, false, err
	}
	events, err := l.store.UnsealedEvents(ctx, batchSize)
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
	if err := l.save(ctx, s.chain, s.seals); err != nil {
		return head, false, err
	}
	if s.forged > 0 {
		l.logger.Error("rows that Errand did not write have appeared in the audit log: run `bot audit verify`", "rows", s.forged)
	}
	return s.chain.Head, more, nil
}

// eachUnsealedCall visits the calls that have no seal, oldest first, until visit returns false.
func eachUnsealedCall(ctx context.Context, st *store.Store, visit func(store.Call) bool) error {
	for after := int64(0); ; {
		calls, err := st.UnsealedCalls(ctx, after, batchSize)
		if err != nil || len(calls) == 0 {
			return err
		}
		for _, call := range calls {
			if after = call.ID; !visit(call) {
				return nil
			}
		}
	}
}

// settle returns the chain's next Settled. A call that still runs or waits holds it back.
func (l *Log) settle(ctx context.Context, chain store.Chain) (time.Time, error) {
	if chain.Now.Before(chain.Settled) {
		return chain.Now, nil // The clock was set back.
	}
	if chain.Now.Sub(chain.Settled) < settleStep {
		return chain.Settled, nil
	}
	backlog, err := l.store.Backlog(ctx, horizon(chain))
	if err != nil || backlog.Oldest.Sub(chain.Settled) < settleStep {
		return chain.Settled, err
	}
	return backlog.Oldest, nil
}

// horizon is the time before which no honest row can still lack its seal.
func horizon(chain store.Chain) time.Time {
	if chain.Now.Before(chain.Settled) {
		return chain.Now.Add(-commitGrace)
	}
	return chain.Settled.Add(-commitGrace)
}

// forgedCall judges a call that has no seal yet.
func (k key) forgedCall(chain store.Chain, call store.Call) bool {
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
	seals  []store.Seal
	forged int
}

func (s *sealer) addCall(call store.Call) {
	seal := s.next(store.SealOfCall, call.ID, s.key.forgedCall(s.chain, call))
	if !s.key.signedErasure(call.Turn, call.Erasure) {
		seal.Salt = make([]byte, 16)
		rand.Read(seal.Salt)
		seal.Content = contentHash(call, seal)
	}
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
	s.seals = append(s.seals, seal)
	s.chain.Head = store.ChainMark{Position: seal.Position, Hash: hash}
	if seal.Forged {
		s.forged++
	}
}
