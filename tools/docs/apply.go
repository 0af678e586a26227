package docs

import (
	"context"
	"fmt"
	"slices"

	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

// ApplySources makes what is stored agree with bot.yaml, all at once and without reading any source: it sets audiences, and drops
// the documents of sources that have been taken out or moved. It changes nothing if that could open documents to others by accident.
func (l *Library) ApplySources(ctx context.Context) error {
	return l.db.InTx(ctx, func(tx *store.Store) error {
		if err := tx.Do(ctx, store.Lock("sources"), store.LockCollections()); err != nil {
			return err
		}
		m, err := l.compareSources(ctx, tx)
		if err != nil {
			return err
		}
		var statements []store.Statement
		for _, f := range m.departed {
			statements = append(statements, store.DeleteFollowed(f.Name))
		}
		for _, source := range m.sources {
			audience, err := m.audienceFor(source)
			if err != nil {
				return err
			}
			collection, err := tx.EnsureCollection(ctx, source.CollectionName(), audience, audience != nil)
			if err != nil {
				return err
			}
			statements = append(statements, store.Follow(source.Name, collection.ID, source.Origin()))
		}
		if statements == nil {
			return nil
		}
		return tx.Do(ctx, statements...)
	})
}

// comparison sets the sources of bot.yaml beside what is stored.
type comparison struct {
	sources     []Source
	collections []store.Collection
	// byHand are the collections with documents that come from no source.
	byHand []int32
	// Of the sources that are stored, those that have departed lose their documents.
	staying, departed []store.Followed
}

func (l *Library) compareSources(ctx context.Context, db *store.Store) (m comparison, err error) {
	m.sources = l.options.Sources
	if m.collections, err = db.Collections(ctx); err != nil {
		return m, err
	}
	if m.byHand, err = db.CollectionsFilledByHand(ctx); err != nil {
		return m, err
	}
	followed, err := db.Followed(ctx)
	for _, f := range followed {
		if slices.ContainsFunc(m.sources, func(s Source) bool { return m.continues(s, f) }) {
			m.staying = append(m.staying, f)
		} else {
			m.departed = append(m.departed, f)
		}
	}
	return m, err
}

// continues reports whether a source keeps the documents of one that is stored. An audience that comes with a new origin is not meant for those.
func (m comparison) continues(s Source, f store.Followed) bool {
	c := m.collectionOf(f)
	return s.Name == f.Name && s.CollectionName() == c.Name && (s.Origin() == f.Origin || s.Audience.IsZero() || hasAudience(c, s.Audience))
}

func (m comparison) collectionOf(f store.Followed) store.Collection {
	c, _ := m.find(func(c store.Collection) bool { return c.ID == f.Collection })
	return c
}

func (m comparison) find(matches func(store.Collection) bool) (store.Collection, bool) {
	if i := slices.IndexFunc(m.collections, matches); i >= 0 {
		return m.collections[i], true
	}
	return store.Collection{}, false
}

// audienceFor returns the audience to give a source's collection, or nil to leave that as it is.
func (m comparison) audienceFor(s Source) (*policy.Audience, error) {
	target, exists := m.find(func(c store.Collection) bool { return c.Name == s.CollectionName() })
	if !s.Audience.IsZero() {
		if slices.Contains(m.byHand, target.ID) && !hasAudience(target, s.Audience) {
			return nil, fmt.Errorf("source %s would change who may search the documents that were added by hand to collection %s, which is open to %s; "+
				"give the source another collection in bot.yaml or, if that is meant, first set the same audience with `bot docs audience --collection %[2]s`",
				s.Name, target.Name, OpenTo(target))
		}
		return &s.Audience, nil
	}
	before := m.predecessors(s)
	for _, f := range before {
		old := m.collectionOf(f)
		shared := slices.ContainsFunc(m.sources, func(other Source) bool { return other.Name != s.Name && other.CollectionName() == s.CollectionName() })
		switch {
		case hasDefaultAudience(old) || hasAudience(target, *old.Audience):
		case len(before) == 1 && f.Origin == s.Origin() && !exists && !shared:
			return old.Audience, nil
		default:
			return nil, fmt.Errorf("collection %s may get the documents that only %s could search in collection %s; give source %s an audience in bot.yaml",
				s.CollectionName(), OpenTo(old), old.Name, s.Name)
		}
	}
	return nil, nil
}

// predecessors returns the departed sources whose documents a new one may be bringing back:
// those with its origin or, failing that, any whose origin is no longer followed.
func (m comparison) predecessors(s Source) (found []store.Followed) {
	if slices.ContainsFunc(m.staying, func(f store.Followed) bool { return f.Name == s.Name }) {
		return nil
	}
	var unclaimed []store.Followed
	for _, f := range m.departed {
		if f.Origin == s.Origin() {
			found = append(found, f)
		} else if !slices.ContainsFunc(m.sources, func(other Source) bool { return other.Origin() == f.Origin }) {
			unclaimed = append(unclaimed, f)
		}
	}
	if found == nil {
		return unclaimed
	}
	return found
}
