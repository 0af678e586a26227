package review

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/logonce"
	"github.com/errandbot/errand/internal/store"
)

// KeepFresh refreshes the index and the totals every second, until ctx ends. Any number of processes may run it.
func KeepFresh(ctx context.Context, st *store.Store, logger *slog.Logger) {
	failures := logonce.New(logger)
	var summed time.Time
	for clock.Sleep(ctx, time.Second) == nil {
		err := Refresh(ctx, st)
		if err == nil && time.Since(summed) > time.Hour {
			summed, err = time.Now(), st.Do(ctx, store.SumPastDays())
		}
		if err != nil && ctx.Err() == nil {
			failures.Error("cannot update the search index and totals", "error", err)
		}
	}
}

// Refresh brings the index and the totals up to date with every change so far.
func Refresh(ctx context.Context, st *store.Store) (err error) {
	for taken := store.PageSize; taken == store.PageSize && err == nil; {
		err = st.InTx(ctx, func(tx *store.Store) (err error) {
			taken, err = refreshBatch(ctx, tx)
			return err
		})
	}
	return err
}

func refreshBatch(ctx context.Context, tx *store.Store) (int, error) {
	// One at a time, or a slow process could put back words that have been erased since it read them.
	if err := tx.Do(ctx, store.Lock("search index")); err != nil {
		return 0, err
	}
	changes, err := tx.TakeChanges(ctx, store.PageSize)
	if err != nil || len(changes) == 0 {
		return 0, err
	}
	changed, finished := map[store.Searchable][]int64{}, map[store.Searchable][]int64{}
	for _, change := range changes {
		changed[change.Kind] = append(changed[change.Kind], change.ID)
		if change.Finished {
			finished[change.Kind] = append(finished[change.Kind], change.ID)
		}
	}
	// Both change what is read below.
	if err := tx.Do(ctx, store.DropStrandedComments(changed[store.TurnEntry]), store.NoteLatestTurns(finished[store.TurnEntry])); err != nil {
		return 0, err
	}
	calls, callsErr := tx.Calls(ctx, changed[store.CallEntry]...)
	turns, turnsErr := tx.Turns(ctx, changed[store.TurnEntry]...)
	labels, labelsErr := tx.TurnLabels(ctx, changed[store.TurnEntry])
	if err := cmp.Or(callsErr, turnsErr, labelsErr); err != nil {
		return 0, err
	}
	return len(changes), tx.Do(ctx,
		store.ReplaceSearchEntries(store.CallEntry, changed[store.CallEntry], callEntries(calls)),
		store.ReplaceSearchEntries(store.TurnEntry, changed[store.TurnEntry], turnEntries(turns, labels)),
		store.CountActivity(finished[store.CallEntry], finished[store.TurnEntry]))
}
