package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"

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
		chain.Head, err = l.resign(ctx, old, chain.Floor)
		if err := cmp.Or(err, l.save(ctx, chain, nil)); err != nil {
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

// resign replaces the old key's signatures, leaves false ones false, and returns the last seal.
// Only rows that have no seal yet need their vouchers.
func (l *Log) resign(ctx context.Context, old key, last store.ChainMark) (store.ChainMark, error) {
	err := cmp.Or(
		resignAll(ctx, l.store, l.store.Seals, last.Position, sealPosition, store.SignSeals, func(s store.Seal) ([]byte, bool) {
			last = s.Mark()
			return l.key.signSeal(s), old.signedSeal(s)
		}),
		resignAll(ctx, l.store, l.store.Erasures, 0, func(e store.Signature) int64 { return e.ID }, store.SignErasures, func(e store.Signature) ([]byte, bool) {
			return l.key.signErasure(e.ID), old.signedErasure(e.ID, e.Value)
		}),
		resignAll(ctx, l.store, l.store.UnsealedCalls, 0, callID, store.SignCalls, func(c store.Call) ([]byte, bool) {
			return l.Vouch(c.Turn, c.Key), old.vouchedFor(c)
		}),
		resignAll(ctx, l.store, l.store.UnsealedEvents, 0, eventID, store.SignEvents, func(e store.AuditEvent) ([]byte, bool) {
			return l.key.eventVoucher(e), old.vouchedForEvent(e)
		}))
	return last, err
}

func resignAll[Row any](ctx context.Context, st *store.Store, query func(context.Context, int64, int) ([]Row, error), from int64, id func(Row) int64,
	save func([]store.Signature) store.Statement, sign func(Row) (signature []byte, wasValid bool)) error {
	return store.EachPage(ctx, query, from, id, func(rows []Row) error {
		var signatures []store.Signature
		for _, row := range rows {
			if signature, wasValid := sign(row); wasValid {
				signatures = append(signatures, store.Signature{ID: id(row), Value: signature})
			}
		}
		return st.Do(ctx, save(signatures))
	})
}
