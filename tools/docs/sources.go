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
	Followed store.Followed
}

// Sources returns those of bot.yaml, in its order.
func (l *Library) Sources(ctx context.Context) ([]SourceState, error) {
	followed, err := l.db.Followed(ctx)
	states := make([]SourceState, len(l.options.Sources))
	for i, source := range l.options.Sources {
		states[i].Source = source
		if j := slices.IndexFunc(followed, func(f store.Followed) bool { return f.Name == source.Name }); j >= 0 {
			states[i].Followed = followed[j]
		}
	}
	return states, err
}

// ApplySources makes what is stored agree with bot.yaml, without reading any source: it sets
// audiences, and drops the documents of sources that have been taken out or moved to another collection.
func (l *Library) ApplySources(ctx context.Context) error {
	followed, err := l.db.Followed(ctx)
	if err != nil {
		return err
	}
	collections := map[string]int32{}
	for _, source := range l.options.Sources {
		var audience *policy.Audience
		if !source.Audience.IsZero() {
			audience = &source.Audience
		}
		collection, err := l.db.EnsureCollection(ctx, source.CollectionName(), audience, audience != nil)
		if err != nil {
			return err
		}
		collections[source.Name] = collection.ID
	}
	for _, f := range followed {
		if collections[f.Name] == f.Collection {
			continue
		}
		known, err := l.documentsFrom(ctx, f)
		if err != nil {
			return err
		}
		if err := l.db.Do(ctx, append(store.DeleteDocuments(f.Collection, slices.Collect(maps.Keys(known))...), store.DeleteFollowed(f.Name))...); err != nil {
			return err
		}
	}
	return nil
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
	changes map[Change]int
}

func (s *syncer) run(ctx context.Context) error {
	l := s.library
	collection, err := l.collection(ctx, s.source.CollectionName())
	if err != nil {
		return err
	}
	if s.state, err = l.db.EnsureFollowed(ctx, s.source.Name, collection.ID); err != nil {
		return err
	}
	if s.known, err = l.documentsFrom(ctx, s.state); err != nil {
		return err
	}
	removed, err := follow.Read(ctx, s.source.Spec, l.options.Follow, s.versions(), func(found follow.Document) error { return s.take(ctx, found) })
	if ctx.Err() != nil {
		return ctx.Err()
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
		}
	}
	s.changes[Dropped] = len(gone)
	saveErr := l.db.Do(ctx, append(store.DeleteDocuments(s.state.Collection, gone...), store.SaveFollowed(s.state))...)
	return errors.Join(err, cmp.Or(saveErr, l.indexes.update(ctx)))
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
	var outcome Outcome
	if _, isKnown := s.known[d.Path]; found.Problem == nil {
		outcome, err = l.put(ctx, d, content{found.Data, found.MediaType}, isKnown)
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
func (l *Library) followedInto(collection string, withAudience bool) (name string, ok bool) {
	for _, source := range l.options.Sources {
		if source.CollectionName() == collection && (!withAudience || !source.Audience.IsZero()) {
			return source.Name, true
		}
	}
	return "", false
}
