package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"

	"github.com/errandbot/errand/internal/store"
)

// KeyChange says how to move a chain to a new key.
type KeyChange struct {
	New string
	// Old may be empty if New is already the chain's key, or if OldLost is set.
	Old string
	// OldLost signs the chain with only its hashes checked, which anyone could have recomputed.
	OldLost bool
	// Force goes on despite tampering. Changed rows still fail afterwards; changed ends do not.
	Force bool
	Actor string
}

// Rekey verifies the chain, signs it with the new key and records that, all or nothing.
func Rekey(ctx context.Context, st *store.Store, change KeyChange, logger *slog.Logger) (report Report, err error) {
	if change.New == "" {
		return report, errNoKey
	}
	writers, err := st.LiveNodes(ctx)
	if err != nil {
		return report, err
	}
	if writers > 0 {
		return report, errors.New("a bot process is using this database: stop them all, wait five seconds, and try again")
	}
	l := &Log{store: st, key: key(change.New), logger: logger}
	err = st.InSnapshot(ctx, func(tx *store.Store) error {
		l := l.In(tx)
		chain, err := lockChain(ctx, tx)
		if err != nil {
			return err
		}
		old, err := change.oldKey(chain)
		if err != nil {
			return err
		}
		if report, err = verify(ctx, tx, old, chain, nil); err != nil {
			return err
		}
		if report.ProblemCount > 0 && !change.Force {
			return fmt.Errorf("the key was not changed, because %s; --force changes it all the same, and records that", report.Problems[0])
		}
		if chain.Head, err = l.resignSeals(ctx, old, chain.Floor); err != nil {
			return err
		}
		if err := l.resignErasures(ctx, old); err != nil {
			return err
		}
		if err := l.resignVouchers(ctx, old); err != nil {
			return err
		}
		if err := l.save(ctx, chain, nil); err != nil {
			return err
		}
		checked := "verified with the old key"
		if old == nil {
			checked = "not verified, as the old key was lost"
		}
		return l.Record(ctx, store.Event{Actor: change.Actor, Action: "rekey", Detail: fmt.Sprintf(
			"from key %s to key %s at seal %d; %s; problems: %d", chain.Fingerprint, l.key.fingerprint(), chain.Head.Position, checked, report.ProblemCount)})
	})
	if err != nil {
		return report, err
	}
	return report, l.Seal(ctx)
}

func (c KeyChange) oldKey(chain store.Chain) (key, error) {
	switch {
	case key(c.New).fits(chain) == nil:
		if !c.Force {
			return nil, errors.New("the chain already has this key: put the new one in BOT_AUDIT_KEY")
		}
		return key(c.New), nil
	case c.Old != "":
		if key(c.Old).fits(chain) != nil {
			return nil, fmt.Errorf("the old key's fingerprint is %q, and the chain's is %q", key(c.Old).fingerprint(), chain.Fingerprint)
		}
		return key(c.Old), nil
	case c.OldLost:
		return nil, nil
	case chain.Fingerprint == "" && c.Force:
		return key(c.New), nil
	}
	return nil, errors.New("give the old key with --old-key-file, or say --old-key-lost")
}

// resignSeals returns the last seal. Like its siblings, it leaves a false signature false.
func (l *Log) resignSeals(ctx context.Context, old key, last store.ChainMark) (store.ChainMark, error) {
	for {
		seals, err := l.store.Seals(ctx, last.Position, batchSize)
		if err != nil || len(seals) == 0 {
			return last, err
		}
		var signatures []store.Signature
		for _, seal := range seals {
			if old.signedSeal(seal) {
				signatures = append(signatures, store.Signature{ID: seal.Position, Value: l.key.signSeal(seal)})
			}
			last = store.ChainMark{Position: seal.Position, Hash: seal.Hash}
		}
		if err := l.store.Do(ctx, store.SignSeals(signatures)); err != nil {
			return last, err
		}
	}
}

func (l *Log) resignErasures(ctx context.Context, old key) error {
	for after := int64(0); ; {
		erasures, err := l.store.Erasures(ctx, after, batchSize)
		if err != nil || len(erasures) == 0 {
			return err
		}
		var signatures []store.Signature
		for _, erasure := range erasures {
			if old.signedErasure(erasure.ID, erasure.Value) {
				signatures = append(signatures, store.Signature{ID: erasure.ID, Value: l.key.signErasure(erasure.ID)})
			}
			after = erasure.ID
		}
		if err := l.store.Do(ctx, store.SignErasures(signatures)); err != nil {
			return err
		}
	}
}

// resignVouchers serves the rows that have no seal yet; a seal has no more need of one.
func (l *Log) resignVouchers(ctx context.Context, old key) error {
	var calls, events []store.Signature
	err := eachUnsealedCall(ctx, l.store, func(call store.Call) bool {
		if old.vouchedFor(call) {
			calls = append(calls, store.Signature{ID: call.ID, Value: l.Vouch(call.Turn, call.Key)})
		}
		return true
	})
	if err != nil {
		return err
	}
	unsealed, err := l.store.UnsealedEvents(ctx, math.MaxInt32)
	if err != nil {
		return err
	}
	for _, event := range unsealed {
		if old.vouchedForEvent(event) {
			events = append(events, store.Signature{ID: event.ID, Value: l.key.eventVoucher(event)})
		}
	}
	return l.store.Do(ctx, store.SignCalls(calls), store.SignEvents(events))
}
