// Package docs keeps the team's documents, and holds the tool that searches them.
package docs

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/embed"
	"github.com/errandbot/errand/internal/follow"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
)

// DefaultCollection takes the documents for which no collection is named.
const DefaultCollection = "default"

// Options are what a library works with. Each may be left out.
type Options struct {
	// Model gives the meaning of passages and queries. Without one, only words are searched.
	Model embed.Model
	// MayEmbed reports whether a query that comes from a question may be given to Model.
	MayEmbed func(chat.Question) bool
	// Servers lists the chat servers that this process answers in, each as "platform:ID".
	Servers func(context.Context) ([]string, error)
	// Sources are followed as Follow says, each under a lease that Lead waits for.
	Sources []Source
	Follow  follow.Options
	Lead    func(ctx context.Context, name string, lead func(context.Context) error) error
	// Redactor takes secrets out of text before it is stored.
	Redactor redact.Redactor
	Logger   *slog.Logger
}

// Library is the team's documents. It is safe for concurrent use, and loads nothing until there are some.
type Library struct {
	db      *store.Store
	options Options
	indexes *indexes
	// embedding is held while this process embeds documents.
	embedding sync.Mutex
	// failedAt is when that last failed. embedding guards it.
	failedAt time.Time
	// syncing has a lock for each source.
	syncing []sync.Mutex
	// lacksModel tells KeepReady that a search found the model missing from this machine.
	lacksModel chan struct{}
}

// New opens the library in a database.
func New(db *store.Store, options Options) *Library {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	l := &Library{db: db, options: options, indexes: &indexes{db: db}, lacksModel: make(chan struct{}, 1)}
	l.syncing = make([]sync.Mutex, len(options.Sources))
	if options.Model != nil {
		l.indexes.model = options.Model.Name()
	}
	return l
}

// Collection is a collection with its documents.
type Collection struct {
	store.Collection
	Documents []store.Document
	// Embedded is how many of its Passages can be found by meaning.
	Passages, Embedded int
}

// Unreadable counts the documents of which a later version could not be read.
func (c Collection) Unreadable() (count int) {
	for _, d := range c.Documents {
		if d.Problem != "" {
			count++
		}
	}
	return count
}

// List returns every collection, sorted by name.
func (l *Library) List(ctx context.Context) ([]Collection, error) {
	stored, shards, err := l.indexes.list(ctx)
	collections := make([]Collection, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		c := &collections[i]
		c.Collection = stored[i]
		c.Documents, err = l.db.Documents(ctx, c.ID)
		for _, shard := range shards {
			if shard.Collection == c.ID {
				c.Passages, c.Embedded = c.Passages+shard.Passages, c.Embedded+shard.Embedded
			}
		}
	}
	return collections, err
}

// Text returns the whole text of a document that List gave, whatever its audience.
func (l *Library) Text(ctx context.Context, document store.Document) (string, error) {
	return l.db.DocumentText(ctx, document)
}

func (l *Library) collection(ctx context.Context, name string) (store.Collection, error) {
	collections, err := l.db.Collections(ctx)
	if i := slices.IndexFunc(collections, func(c store.Collection) bool { return c.Name == name }); i >= 0 {
		return collections[i], nil
	}
	return store.Collection{}, cmp.Or(err, fmt.Errorf("there is no collection %q; `bot docs list` shows those that there are", name))
}

// Remove takes files and folders out of a collection, or removes the whole
// collection when there are no paths, and returns how many documents went. A
// path need not exist any more, and may be a name as List gives it. If one
// matches nothing, nothing is removed.
func (l *Library) Remove(ctx context.Context, name string, paths []string) (int, error) {
	collection, err := l.collection(ctx, name)
	if err != nil {
		return 0, err
	}
	documents, err := l.db.Documents(ctx, collection.ID)
	if err != nil {
		return 0, err
	}
	if len(paths) == 0 {
		if source, ok := l.followedInto(name, false); ok {
			return 0, errFollowed(source.Name)
		}
		return len(documents), l.db.Do(ctx, store.DeleteCollection(collection.ID))
	}
	var matched []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return 0, err
		}
		before := len(matched)
		for _, document := range documents {
			if within(document.Path, absolute) || document.Name == path || document.Path == path {
				if document.Source != "" {
					return 0, errFollowed(document.Source)
				}
				matched = append(matched, document.Path)
			}
		}
		if len(matched) == before {
			return 0, fmt.Errorf("collection %s has nothing from %s; `bot docs list` shows what it has", name, path)
		}
	}
	matched = sortedSet(matched)
	if err := l.db.Do(ctx, store.DeleteDocuments(collection.ID, matched...)...); err != nil {
		return 0, err
	}
	return len(matched), l.indexes.update(ctx)
}

func errFollowed(source string) error {
	return fmt.Errorf("source %s would bring that back; delete it there, or take the source out of bot.yaml", source)
}

// within reports whether path is root or lies under it.
func within(path, root string) bool {
	const separator = string(filepath.Separator)
	return path == root || strings.HasPrefix(path, strings.TrimSuffix(root, separator)+separator)
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
