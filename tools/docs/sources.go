package docs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

// Source is one entry of sources in bot.yaml.
type Source struct {
	follow.Spec `yaml:",inline"`
	// Audience is its collection's. If it is zero, that keeps the one it has.
	Audience policy.Audience `yaml:"audience"`
}

// CheckSources refuses entries that contradict each other.
func CheckSources(sources []Source) error {
	for i, a := range sources {
		for _, b := range sources[:i] {
			switch {
			case a.Name == b.Name:
				return fmt.Errorf("two sources are named %s; rename one", a.Name)
			case a.CollectionName() == b.CollectionName() && a.Audience.String() != b.Audience.String():
				return fmt.Errorf("sources %s and %s share a collection, so they need the same audience", b.Name, a.Name)
			}
		}
	}
	return nil
}

// SourceState is a source with how it has fared.
type SourceState struct {
	Source
	// Followed is zero until ApplySources has run with this source as it is.
	Followed store.Followed
	// Refusal is why ApplySources would fail.
	Refusal error
}

// Sources returns those of bot.yaml, in its order.
func (l *Library) Sources(ctx context.Context) ([]SourceState, error) {
	if len(l.options.Sources) == 0 {
		return nil, nil
	}
	m, err := l.compareSources(ctx, l.db)
	if err != nil {
		return nil, err
	}
	states := make([]SourceState, len(m.sources))
	for i, source := range m.sources {
		states[i].Source = source
		_, states[i].Refusal = m.audienceFor(source)
		if j := slices.IndexFunc(m.staying, func(f store.Followed) bool { return f.Name == source.Name && f.Origin == source.Origin() }); j >= 0 {
			states[i].Followed = m.staying[j]
		}
	}
	return states, nil
}

func (l *Library) documentsFrom(ctx context.Context, f store.Followed) (byPath, error) {
	known, err := l.documentsOf(ctx, f.Collection)
	maps.DeleteFunc(known, func(_ string, d store.Document) bool { return d.Source != f.Name })
	return known, err
}

// Sync reads what has changed in a source, after any other process that is doing so, and counts its documents
// by what became of them. If it fails, the source keeps what it has and is stale. ApplySources must have run.
func (l *Library) Sync(ctx context.Context, name string) (changes map[Change]int, err error) {
	i := slices.IndexFunc(l.options.Sources, func(s Source) bool { return s.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("bot.yaml has no source named %q", name)
	}
	l.syncing[i].Lock()
	defer l.syncing[i].Unlock()
	s := &syncer{library: l, source: l.options.Sources[i], changes: map[Change]int{}}
	if l.options.Lead == nil {
		return s.changes, s.run(ctx)
	}
	return s.changes, l.options.Lead(ctx, "source "+name, s.run)
}

// syncer is one reading of a source.
type syncer struct {
	library *Library
	source  Source
	state   store.Followed
	known   byPath
	// untouched are those of known that the source has neither offered again nor removed.
	untouched byPath
	changes   map[Change]int
}

func (s *syncer) run(ctx context.Context) error {
	l := s.library
	collection, err := l.collection(ctx, s.source.CollectionName())
	if err != nil {
		return err
	}
	if s.state, err = s.stored(ctx, l.db, collection.ID); err != nil {
		return err
	}
	if s.known, err = l.documentsFrom(ctx, s.state); err != nil {
		return err
	}
	s.untouched = maps.Clone(s.known)
	options := l.options.Follow
	options.Apart = slices.Clone(options.Apart)
	for _, other := range l.options.Sources {
		if other.Folder != "" {
			options.Apart = append(options.Apart, other.Folder)
		}
	}
	removed, err := follow.Read(ctx, s.source.Spec, options, s.versions(), func(found follow.Document) error { return s.take(ctx, found) })
	if ctx.Err() != nil || errors.Is(err, errOtherSettings) {
		return cmp.Or(ctx.Err(), err)
	}
	if s.state.Problem = ""; err != nil {
		s.state.Problem = l.storable(err.Error())
		err = fmt.Errorf("source %s is stale: %w", s.source.Name, err)
	}
	var gone []string
	for _, name := range removed {
		delete(s.state.Unreadable, name)
		if d, ok := s.known[s.pathOf(name)]; ok {
			gone = append(gone, d.Path)
			delete(s.untouched, d.Path)
		}
	}
	s.changes[Dropped], s.changes[Unchanged] = len(gone), len(s.untouched)
	saveErr := s.commit(ctx, append(store.DeleteDocuments(s.state.Collection, gone...), store.SaveFollowed(s.state))...)
	return errors.Join(err, cmp.Or(saveErr, l.indexes.update(ctx)))
}

var errOtherSettings = errors.New("a process with another bot.yaml has since moved it or taken it out; restart this one, or run `bot docs sync` with the right bot.yaml")

func (s *syncer) stored(ctx context.Context, db *store.Store, collection int32) (store.Followed, error) {
	state, err := db.FollowedAs(ctx, s.source.Name, collection, s.source.Origin())
	if errors.Is(err, store.ErrNotFound) {
		err = fmt.Errorf("source %s is not read here: %w", s.source.Name, errOtherSettings)
	}
	return state, err
}

// commit writes only while the source is as this process knows it. During a rolling restart, an older replica would otherwise
// put documents back where a newer one has dropped them. The statements must lock the collection, so that ApplySources waits.
func (s *syncer) commit(ctx context.Context, statements ...store.Statement) error {
	return s.library.db.InTx(ctx, func(tx *store.Store) error {
		if err := tx.Do(ctx, statements...); err != nil {
			return err
		}
		_, err := s.stored(ctx, tx, s.state.Collection)
		return err
	})
}

func (s *syncer) pathOf(name string) string { return "source:" + s.source.Name + "/" + name }

// versions leaves empty that of a document that must be offered again.
func (s *syncer) versions() follow.Versions {
	versions := follow.Versions{}
	for path, d := range s.known {
		if d.Problem != "" {
			d.Version = ""
		}
		versions[strings.TrimPrefix(path, s.pathOf(""))] = d.Version
	}
	for name, file := range s.state.Unreadable {
		versions[name] = file.Version
	}
	return versions
}

func (s *syncer) take(ctx context.Context, found follow.Document) (err error) {
	l := s.library
	d := store.Document{
		Collection: s.state.Collection, Source: s.source.Name, Path: s.pathOf(found.Name),
		Name: s.source.Name + "/" + found.Name, Link: l.storable(found.Link), Version: found.Version,
	}
	if found.Name == found.Link {
		d.Name = found.Name
	}
	if found.Name != l.storable(found.Name) || len(found.Name) > maxNameBytes {
		s.changes[Skipped]++
		return nil
	}
	delete(s.untouched, d.Path)
	var outcome Outcome
	if _, isKnown := s.known[d.Path]; found.Problem == nil {
		outcome, err = l.put(ctx, d, content{found.Data, found.MediaType}, isKnown, s.commit)
	} else {
		outcome, err = l.skip(ctx, d, found.Problem)
	}
	if err != nil {
		return err
	}
	s.changes[outcome.Change]++
	if delete(s.state.Unreadable, found.Name); outcome.Change == Skipped {
		s.state.Unreadable[found.Name] = store.Unreadable{Version: d.Version, Problem: outcome.Problem}
	}
	return nil
}

// followedInto returns a source that fills a collection and, if asked for, gives it its audience.
func (l *Library) followedInto(collection string, withAudience bool) (Source, bool) {
	for _, source := range l.options.Sources {
		if source.CollectionName() == collection && (!withAudience || !source.Audience.IsZero()) {
			return source, true
		}
	}
	return Source{}, false
}
