// Package audit makes the log of tool calls prove itself: it seals, verifies and rekeys it.
//
// Each finished call and each event gets a seal: a hash of the row and of the
// seal before it, signed with a key that the database never sees. The hashes
// themselves need no key, so a logged head stays valid when the key changes.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// ErrOtherKey says that the chain in the database was signed with another key.
var ErrOtherKey = errors.New("this database's audit log is sealed with another key")

var (
	errNoKey      = errors.New("the audit key is empty: set BOT_AUDIT_KEY")
	errEndsForged = errors.New("the audit chain's ends were changed by something without the key, so nothing more can be sealed: " +
		"see what `bot audit verify` finds, then go on with `bot audit rekey --force`")
)

// Log is an audit log with its key. It is safe for concurrent use.
type Log struct {
	store  *store.Store
	key    key
	logger *slog.Logger
	// problem is why Run last failed to seal, if it has not succeeded since.
	problem atomic.Pointer[string]
}

// Open checks that the secret is the database's audit key, or makes it so if there is none yet.
func Open(ctx context.Context, st *store.Store, secret string, logger *slog.Logger) (*Log, error) {
	if secret == "" {
		return nil, errNoKey
	}
	l := &Log{store: st, key: key(secret), logger: logger}
	for {
		chain, err := readChain(ctx, st)
		if err != nil {
			return nil, err
		}
		if chain.Fingerprint != "" {
			return l, l.key.fits(chain)
		}
		if chain.HasCalls {
			return nil, errEndsForged // A key is set before any call is made, so the chain was wiped.
		}
		// Whatever else the row holds is unsigned, so none of it is kept.
		err = l.save(ctx, store.Chain{Version: chain.Version}, nil)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, fmt.Errorf("starting the audit chain: %w", err)
		}
	}
}

// Vouch returns the value of tool_calls.voucher for a new call. A call without
// it counts as inserted by SQL.
func (l *Log) Vouch(turn int64, callKey string) []byte {
	return l.key.voucher(turn, callKey)
}

// In returns the log as part of a transaction.
func (l *Log) In(tx *store.Store) *Log { return &Log{store: tx, key: l.key, logger: l.logger} }

// Record adds an event. One that is written any other way counts as inserted by SQL.
func (l *Log) Record(ctx context.Context, event store.Event) error {
	row, err := l.store.NumberEvent(ctx, event)
	if err != nil {
		return err
	}
	row.Voucher = l.key.eventVoucher(row)
	return l.store.Do(ctx, store.AddEvent(row))
}

// AllowErasure signs that the content of these turns may go. Remove it in the same transaction.
func (l *Log) AllowErasure(ctx context.Context, turns []int64) error {
	chain, err := lockChain(ctx, l.store)
	if err != nil {
		return err
	}
	if err := l.key.fits(chain); err != nil {
		return err
	}
	var signatures []store.Signature
	for _, turn := range turns {
		signatures = append(signatures, store.Signature{ID: turn, Value: l.key.signErasure(turn)})
	}
	return l.store.Do(ctx, store.SignErasures(signatures))
}

// Trim cuts a batch of rows sealed before cutoff off the chain's old end, and counts them.
// It goes by signed times only, so that nobody can have a row removed by making it look old.
func (l *Log) Trim(ctx context.Context, cutoff time.Time) (count int, err error) {
	err = l.store.InTx(ctx, func(tx *store.Store) error {
		chain, err := lockChain(ctx, tx)
		if err != nil {
			return err
		}
		from := chain.Floor.Position
		seals, err := tx.Seals(ctx, from, store.PageSize)
		if err := cmp.Or(err, l.trusted(chain)); err != nil {
			return err
		}
		for _, seal := range seals {
			if !l.key.signedSeal(seal) {
				continue
			}
			if !seal.Time.Before(cutoff) {
				break
			}
			chain.Floor = seal.Mark()
		}
		count = int(chain.Floor.Position - from)
		return cmp.Or(tx.Do(ctx, store.DropSeals(from, chain.Floor.Position)), l.In(tx).save(ctx, chain, nil))
	})
	if err != nil {
		return 0, err
	}
	return count, nil
}

func sealPosition(seal store.Seal) int64   { return seal.Position }
func callID(call store.Call) int64         { return call.ID }
func eventID(event store.AuditEvent) int64 { return event.ID }

func readChain(ctx context.Context, st *store.Store) (store.Chain, error) {
	chain, err := st.Chain(ctx)
	if errors.Is(err, store.ErrNotFound) {
		err = errors.New("the row in the table chain was deleted: run INSERT INTO chain DEFAULT VALUES, then `bot audit rekey --force`")
	}
	return chain, err
}

func lockChain(ctx context.Context, tx *store.Store) (store.Chain, error) {
	if err := tx.Do(ctx, store.LockChain()); err != nil {
		return store.Chain{}, err
	}
	return readChain(ctx, tx)
}

// save signs the chain's ends and stores them with new seals. It returns
// store.ErrNotFound if another process has changed the chain since it was read.
func (l *Log) save(ctx context.Context, chain store.Chain, seals []store.Seal) error {
	chain.Fingerprint = l.key.fingerprint()
	chain.Signature = l.key.signChain(chain)
	return l.store.SaveChain(ctx, chain, seals)
}

// trusted refuses a chain whose ends this key did not sign: signing them anew would hide the forgery.
func (l *Log) trusted(chain store.Chain) error {
	if err := l.key.fits(chain); err != nil {
		return err
	}
	if !l.key.signedChain(chain) {
		return errEndsForged
	}
	return nil
}
