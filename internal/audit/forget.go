package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

// threadsAtOnce keeps a transaction short: its threads cannot take messages meanwhile.
const threadsAtOnce = 200

// ErrNothingHeld says that no row belongs to the person or channel to forget.
var ErrNothingHeld = errors.New("nothing is held under that ID")

// Erased counts what an erasure removed.
type Erased struct {
	Messages, Calls, Notes, Schedules int64
}

func (e Erased) String() string {
	return fmt.Sprintf("messages: %d, contents of tool calls: %d, notes: %d, schedules: %d", e.Messages, e.Calls, e.Notes, e.Schedules)
}

// Forget removes the content of one person or channel wherever it is held, and
// records that. IDs, times and outcomes stay. If it is cut short, run it again.
func (l *Log) Forget(ctx context.Context, target store.EraseTarget, actor string) (erased Erased, err error) {
	if (target.User == "") == (target.Channel == "") {
		return erased, errors.New("name one user or one channel to forget")
	}
	name := "user " + target.User
	if target.User == "" {
		name = "channel " + target.Channel
	}
	if target.Platform != "" {
		name += " on " + target.Platform
	}

	// The event commits with the first removal, so that nothing goes unrecorded.
	// Schedules go first, so that they start no more turns.
	var threads []int64
	err = l.store.InTx(ctx, func(ctx context.Context) error {
		others, err := l.eraseBelongings(ctx, target, &erased)
		if err != nil {
			return err
		}
		if threads, err = l.store.ThreadsToErase(ctx, target); err != nil {
			return err
		}
		if len(threads) == 0 && erased == (Erased{}) && others == 0 {
			return ErrNothingHeld
		}
		return l.Record(ctx, store.Event{Actor: actor, Action: "erasure", Detail: fmt.Sprintf("%s; threads: %d", name, len(threads))})
	})
	if err != nil {
		return erased, err
	}
	for batch := range slices.Chunk(threads, threadsAtOnce) {
		if err := l.store.InTx(ctx, func(ctx context.Context) error { return l.eraseThreads(ctx, target, batch, &erased) }); err != nil {
			return erased, err
		}
	}
	// A turn that was running may have made a note meanwhile.
	if _, err := l.eraseBelongings(ctx, target, &erased); err != nil {
		return erased, err
	}
	return erased, l.Seal(ctx)
}

func (l *Log) eraseBelongings(ctx context.Context, target store.EraseTarget, erased *Erased) (others int64, err error) {
	notes, schedules, others, err := l.store.EraseBelongings(ctx, target)
	erased.Notes += notes
	erased.Schedules += schedules
	return others, err
}

// eraseThreads marks whole turns, so that the sealer also erases their calls that finish later.
func (l *Log) eraseThreads(ctx context.Context, target store.EraseTarget, threads []int64, erased *Erased) error {
	turns, err := l.store.LockTurnsToErase(ctx, target, threads)
	if err != nil {
		return err
	}
	chain, err := l.store.LockChain(ctx)
	if err != nil {
		return err
	}
	if err := l.key.fits(chain); err != nil {
		return err
	}
	if err := l.signErasures(ctx, turns); err != nil {
		return err
	}
	messages, calls, err := l.store.EraseThreads(ctx, target, threads, turns)
	erased.Messages += messages
	erased.Calls += calls
	return err
}

func (l *Log) signErasures(ctx context.Context, turns []int64) error {
	signatures := make([]store.AuditSignature, len(turns))
	for i, turn := range turns {
		signatures[i] = store.AuditSignature{ID: turn, Signature: l.key.signErasure(turn)}
	}
	return l.store.SignErasures(ctx, signatures)
}
