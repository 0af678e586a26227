// Package audit makes the log of tool calls prove itself, and is the one way to
// search, export and erase it.
//
// Each finished call and each event gets a seal: a hash of the row and of the
// seal before it, signed with a key that the database never sees. The hashes
// themselves need no key, so a logged head stays valid when the key changes.
package audit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/errandbot/errand/internal/store"
)

// batchSize is how many rows one statement reads or writes.
const batchSize = 500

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
}

// Open checks that the secret is the database's audit key, or makes it so if there is none yet.
func Open(ctx context.Context, st *store.Store, secret string, logger *slog.Logger) (*Log, error) {
	if secret == "" {
		return nil, errNoKey
	}
	l := &Log{store: st, key: key(secret), logger: logger}
	for {
		chain, err := st.Chain(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the audit chain: %w", err)
		}
		if chain.Fingerprint != "" {
			if err := l.key.fits(chain); err != nil {
				return nil, err
			}
			return l, nil
		}
		if chain.Wiped {
			return nil, errEndsForged // A new chain would seal them as they are now.
		}
		// Whatever else the row holds is unsigned, so none of it is kept.
		err = l.save(ctx, store.Chain{Version: chain.Version}, &store.SealBatch{})
		if err != nil && !errors.Is(err, store.ErrChainMoved) {
			return nil, fmt.Errorf("starting the audit chain: %w", err)
		}
	}
}

// Vouch returns the value of tool_calls.voucher for a new call. A call without
// it counts as inserted by SQL.
func (l *Log) Vouch(turn int64, callKey string) []byte {
	return l.key.voucher(turn, callKey)
}

// Record adds an event. One that is written any other way counts as inserted by SQL.
func (l *Log) Record(ctx context.Context, event store.Event) error {
	return l.store.AddEvent(ctx, event, l.key.eventVoucher)
}

// save signs the chain's ends and stores them with the batch.
func (l *Log) save(ctx context.Context, chain store.Chain, batch *store.SealBatch) error {
	chain.Fingerprint = l.key.fingerprint()
	chain.Signature = l.key.signChain(chain)
	return l.store.SaveChain(ctx, chain, batch)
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
