// Package review is how admins look through the log: search, export and totals.
// All that it keeps is derived from calls and turns, and none of it is sealed.
package review

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/internal/store"
)

// Most readers want one screen, and the rest want everything.
const firstPage = 64

// A search leaves most of the pool's connections to turns.
const blocksAtOnce, mostBlocksInAStep = 3, 16

// Call is a call as a reader may see it.
type Call struct {
	store.Call
	// Hidden says that Arguments and Result were withheld, since they are private.
	Hidden bool
}

// ShowAll is Show for calls whose channels may have been made private since. Their rows are sealed, and so cannot say that.
func ShowAll(ctx context.Context, st *store.Store, calls []store.Call, showDirect bool) ([]Call, error) {
	turns := make([]int64, len(calls))
	for i, call := range calls {
		turns[i] = call.Turn
	}
	private, err := st.PrivateTurns(ctx, turns)
	if err != nil {
		return nil, err
	}
	shown := make([]Call, len(calls))
	for i, call := range calls {
		_, found := slices.BinarySearch(private, call.Turn)
		call.Direct = call.Direct || found
		shown[i] = Show(call, showDirect)
	}
	return shown, nil
}

// Show withholds the content of a private call, unless it was asked for.
func Show(call store.Call, showDirect bool) Call {
	shown := Call{Call: call}
	if call.Direct && !showDirect && !shown.Erased() {
		shown.Arguments, shown.Result, shown.Hidden = "", "", true
		if call.Effect == "" {
			shown.Tool = "(unknown tool)" // Its name is whatever the model wrote.
		}
	}
	return shown
}

// Erased says that the call's content is gone for good.
func (c Call) Erased() bool { return c.Erasure != nil && !c.HasContent() }

// Find yields the calls that match, newest first. It holds no connection while
// its caller works, and an error is the last thing it yields.
func Find(ctx context.Context, st *store.Store, filter Filter) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		var showErr error
		err := findCalls(ctx, st, filter, func(calls []store.Call) bool {
			var shown []Call
			shown, showErr = ShowAll(ctx, st, calls, filter.ShowDirect)
			return showErr == nil && !slices.ContainsFunc(shown, func(call Call) bool { return !filter.givesAway(call) && !yield(call, nil) })
		})
		if err := cmp.Or(err, showErr); err != nil {
			yield(Call{}, err)
		}
	}
}

// givesAway says that a call was found by something that is hidden. The index knows only what was private from the start.
func (f Filter) givesAway(call Call) bool {
	return call.Hidden && (f.Words != "" || f.Tool != "" && call.Effect == "")
}

func findCalls(ctx context.Context, st *store.Store, filter Filter, visit func([]store.Call) bool) error {
	if !filter.selectsAll() {
		return search(ctx, st, store.CallEntry, filter, st.Calls, visit)
	}
	// The whole log is read from the log itself, so that tampering with the index cannot hide a call.
	for before, size := cmp.Or(filter.Before, math.MaxInt64), firstPage; ; size = store.PageSize {
		calls, err := st.CallsBefore(ctx, before, size)
		if err != nil || len(calls) == 0 || !visit(calls) {
			return err
		}
		before = calls[len(calls)-1].ID
	}
}

// FindTurns returns up to limit turns that match, newest first.
func FindTurns(ctx context.Context, st *store.Store, filter Filter, limit int) (found []store.TurnDetails, err error) {
	if filter.selectsAll() {
		return st.TurnsBefore(ctx, cmp.Or(filter.Before, math.MaxInt64), limit)
	}
	err = search(ctx, st, store.TurnEntry, filter, st.Turns, func(turns []store.TurnDetails) bool {
		if filter.Words != "" && !filter.ShowDirect { // as in givesAway
			turns = slices.DeleteFunc(turns, func(turn store.TurnDetails) bool { return turn.Direct })
		}
		found = append(found, turns...)
		return len(found) < limit
	})
	return found[:min(len(found), limit)], err
}

// search reads the index in blocks, newest first, so that a common word costs no more
// than the page that shows it. It passes on batches of rows until visit returns false.
func search[Row any](ctx context.Context, st *store.Store, kind store.Searchable, filter Filter,
	read func(context.Context, ...int64) ([]Row, error), visit func([]Row) bool) error {
	if err := cmp.Or(filter.Check(), st.Do(ctx, store.NoteUnfinished(kind)), Refresh(ctx, st), st.Do(ctx, store.SortIndex(store.SearchIndex))); err != nil {
		return err
	}
	starts, err := st.BlockStarts(ctx, kind, blockSize)
	if err != nil {
		return err
	}
	blocks, size := filter.blocks(kind, starts), firstPage
	// Each step takes more blocks than the last, since what has not filled a page by then is rare.
	for count := 1; len(blocks) > 0; count = min(2*count, mostBlocksInAStep) {
		step := blocks[:min(count, len(blocks))]
		blocks = blocks[len(step):]
		ids, err := filter.matchesIn(ctx, st, step)
		if err != nil {
			return err
		}
		for ; len(ids) > 0; size = store.PageSize {
			newest := max(len(ids)-size, 0)
			if rows, err := read(ctx, ids[newest:]...); err != nil || !visit(rows) {
				return err
			}
			ids = ids[:newest]
		}
	}
	return nil
}

func (f Filter) tooOld(hit store.Hit) bool { return hit.Started.Before(f.Since) }

func (f Filter) tooNew(hit store.Hit) bool { return !f.Until.IsZero() && !hit.Started.Before(f.Until) }

func (f Filter) seenAlready(hit store.Hit) bool { return f.Before != 0 && hit.ID >= f.Before }

// blocks returns the tags of those that may hold a match, given the first entry of each.
func (f Filter) blocks(kind store.Searchable, starts []store.Hit) (tags []string) {
	for i, start := range starts {
		// IDs and times agree only roughly, so a block is judged by its neighbours.
		if f.seenAlready(start) || i+1 < len(starts) && f.tooNew(starts[i+1]) || i >= 2 && f.tooOld(starts[i-2]) {
			continue
		}
		tags = append(tags, blockTag(kind, start.ID))
	}
	return tags
}

// matchesIn searches some blocks side by side, and returns the IDs in order.
func (f Filter) matchesIn(ctx context.Context, st *store.Store, blocks []string) (ids []int64, err error) {
	conditions, found := slices.Clip(f.conditions()), make([][]store.Hit, len(blocks))
	var searches errgroup.Group
	searches.SetLimit(blocksAtOnce)
	for i, block := range blocks {
		searches.Go(func() (err error) {
			found[i], err = st.Search(ctx, append(conditions, store.Condition{{block}}))
			return err
		})
	}
	err = searches.Wait()
	for _, hit := range slices.Concat(found...) {
		if !f.seenAlready(hit) && !f.tooNew(hit) && !f.tooOld(hit) {
			ids = append(ids, hit.ID)
		}
	}
	slices.Sort(ids)
	return ids, err
}
