// Package thread decides what one asker's model may see of a thread: its
// messages, files, results, notes and summary. All of it comes from the turn's own room.
package thread

import (
	"context"
	"slices"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// viewer is an asker's rights, as they are now.
type viewer struct {
	id chat.UserID
	// denied reports whether they may not use a tool, and supervised whether they cannot without another's approval.
	denied, supervised func(tool string) bool
	collections        []int32
	// noHistory says that they may not read the room's history, and so not what another's call quotes from it.
	noHistory bool
}

// sees is the one rule for who is shown what is kept: they must have been able to get it themselves.
func (v viewer) sees(p chat.Provenance) bool {
	own := p.By == v.id
	barred := func(tool string) bool { return v.denied(tool) || !own && v.supervised(tool) }
	closed := func(collection int32) bool { return !slices.Contains(v.collections, collection) }
	anyones := !p.Personal && (!v.noHistory || len(p.Quotes) == 0)
	return (own || anyones) && !slices.ContainsFunc(p.Tools, barred) && !slices.ContainsFunc(p.Collections, closed)
}

// Rights finds out what askers may see.
type Rights struct {
	Store  *store.Store
	Policy *policy.Policy
	Tools  *tools.Registry
}

// viewer asks the database only if it must judge something that came from a collection.
func (r Rights) viewer(ctx context.Context, q chat.Question, withCollections bool) (viewer, error) {
	v := viewer{
		id: q.Author.ID, noHistory: q.Author.NoHistory,
		denied: func(tool string) bool { return r.Policy.Tool(q.Message, tool).Verdict == policy.Deny },
		supervised: func(name string) bool {
			tool := r.Tools.Find(name)
			// The rule for a tool goes when the tool does, so nobody knows who might have used it.
			return tool == nil || r.Policy.Tool(q.Message, name).NeedsOthers(q.Message, tool.Effect == tools.Write)
		},
	}
	if !withCollections {
		return v, nil
	}
	collections, err := r.Store.Collections(ctx)
	if err == nil {
		v.collections, err = r.Store.OpenTo(ctx, q, collections)
	}
	return v, err
}

// Restricted reports whether there can be someone in a room who may not see a thing.
func (r Rights) Restricted(p chat.Provenance) bool {
	return p.Personal || len(p.Collections) > 0 || slices.ContainsFunc(p.Tools, r.Policy.Restricts)
}

// blocked catches someone who was blocked after their words were stored.
func (r Rights) blocked(q chat.Question, user chat.UserID) bool {
	return q.Traits.Hosted && r.Policy.Blocked.Has(q.Thread.Platform, chat.Person{ID: user})
}
