package docs

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/store"
)

// DefaultCollection takes the documents for which no collection is named.
const DefaultCollection = "default"

// Collection is a collection with its documents.
type Collection struct {
	store.Collection
	Documents []store.Document
}

// List returns every collection.
func List(ctx context.Context, db *store.Store) ([]Collection, error) {
	stored, err := db.Collections(ctx)
	collections := make([]Collection, len(stored))
	for i := 0; i < len(stored) && err == nil; i++ {
		collections[i].Collection = stored[i]
		collections[i].Documents, err = db.Documents(ctx, stored[i].ID)
	}
	return collections, err
}

// Remove takes files and folders out of a collection, or removes the whole
// collection when there are no paths, and returns how many documents went. A
// path need not exist any more, and may be a name as List gives it. If one
// matches nothing, nothing is removed.
func Remove(ctx context.Context, db *store.Store, name string, paths []string) (int, error) {
	collections, err := List(ctx, db)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(collections, func(c Collection) bool { return c.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("there is no collection %q; `bot docs list` shows those that there are", name)
	}
	collection := collections[i]
	if len(paths) == 0 {
		return len(collection.Documents), db.Do(ctx, store.DeleteCollection(collection.ID))
	}
	var matched []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return 0, err
		}
		before := len(matched)
		for _, document := range collection.Documents {
			if within(document.Path, absolute) || document.Name == path {
				matched = append(matched, document.Path)
			}
		}
		if len(matched) == before {
			return 0, fmt.Errorf("collection %s has nothing from %s; `bot docs list` shows what it has", name, path)
		}
	}
	matched = sortedSet(matched)
	if err := db.Do(ctx, store.DeleteDocuments(collection.ID, matched...)); err != nil {
		return 0, err
	}
	return len(matched), tune(ctx, db, collection.ID)
}

// within reports whether path is root or lies under it.
func within(path, root string) bool {
	const separator = string(filepath.Separator)
	return path == root || strings.HasPrefix(path, strings.TrimSuffix(root, separator)+separator)
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
