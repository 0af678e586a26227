package audit

import (
	"context"
	"iter"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

// Call is a call as a reader may see it.
type Call struct {
	store.AuditCall
	// Hidden says that Arguments and Result were withheld, since they come from a direct message.
	Hidden bool
}

// Show withholds the content of a direct message's call, unless it was asked for.
func Show(call store.AuditCall, showDirect bool) Call {
	shown := Call{AuditCall: call}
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

// Find yields the calls that match, sealed or not, newest first. It holds no
// connection while its caller works, and an error is the last thing it yields.
func Find(ctx context.Context, st *store.Store, filter Filter) iter.Seq2[Call, error] {
	return func(yield func(Call, error) bool) {
		if err := find(ctx, st, filter, func(call Call) bool { return yield(call, nil) }); err != nil {
			yield(Call{}, err)
		}
	}
}

func find(ctx context.Context, st *store.Store, filter Filter, yield func(Call) bool) error {
	// Most callers want one screen; the rest want everything.
	const firstPage, laterPages = 64, 8192

	if err := filter.Check(); err != nil {
		return err
	}
	search := filter.search()
	for search.Limit = firstPage; ; search.Limit = laterPages {
		ids, err := findIDs(ctx, st, search, filter.Words != "")
		if err != nil {
			return err
		}
		for chunk := range slices.Chunk(ids, batchSize) {
			calls, err := st.AuditCalls(ctx, chunk...)
			if err != nil {
				return err
			}
			for _, call := range calls {
				if !yield(Show(call, filter.ShowDirect)) {
					return nil
				}
			}
		}
		if len(ids) < search.Limit {
			return nil
		}
		search.Before = ids[len(ids)-1]
	}
}

// findIDs looks at unsealed calls first, so that one which is sealed meanwhile is seen twice rather than never.
func findIDs(ctx context.Context, st *store.Store, search store.AuditSearch, hasWords bool) ([]int64, error) {
	termsOf := fieldTerms
	if hasWords {
		termsOf = allTerms
	}
	var ids []int64
	for call, err := range unsealedCalls(ctx, st, search.Before) {
		if err != nil {
			return nil, err
		}
		if call.Started.Before(search.Since) || !call.Started.Before(search.Until) {
			continue
		}
		terms := termsOf(call)
		if slices.ContainsFunc(search.Terms, func(term int64) bool { return !slices.Contains(terms, term) }) {
			continue
		}
		if ids = append(ids, call.ID); len(ids) == search.Limit {
			break
		}
	}
	sealed, err := st.SearchSealed(ctx, search)
	if err != nil {
		return nil, err
	}
	ids = slices.Compact(slices.Sorted(slices.Values(append(ids, sealed...))))
	slices.Reverse(ids)
	return ids[:min(len(ids), search.Limit)], nil
}

func unsealedCalls(ctx context.Context, st *store.Store, before int64) iter.Seq2[store.AuditCall, error] {
	return func(yield func(store.AuditCall, error) bool) {
		for {
			calls, err := st.UnsealedCalls(ctx, before, batchSize)
			if err != nil {
				yield(store.AuditCall{}, err)
				return
			}
			for _, call := range calls {
				if !yield(call, nil) {
					return
				}
				before = call.ID
			}
			if len(calls) < batchSize {
				return
			}
		}
	}
}
