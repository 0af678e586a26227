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

// List returns every collection with its documents.
func List(ctx context.Context, db *store.Store) ([]store.Collection, error) {
	return db.Collections(ctx)
}

// Remove takes files and folders out of a collection, or removes the whole
// collection when there are no paths, and returns how many documents went. A
// path need not exist any more, and may be a name as List gives it. If one
// matches nothing, nothing is removed.
func Remove(ctx context.Context, db *store.Store, name string, paths []string) (int, error) {
	collections, err := db.Collections(ctx)
	if err != nil {
		return 0, err
	}
	i := slices.IndexFunc(collections, func(c store.Collection) bool { return c.Name == name })
	if i < 0 {
		return 0, fmt.Errorf("there is no collection %q; `bot docs list` shows those that there are", name)
	}
	collection := collections[i]
	if len(paths) == 0 {
		return len(collection.Documents), db.DeleteCollection(ctx, collection.ID)
	}
	var doomed []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return 0, err
		}
		before := len(doomed)
		for _, document := range collection.Documents {
			if within(document.Path, absolute) || document.Name == path {
				doomed = append(doomed, document.Path)
			}
		}
		if len(doomed) == before {
			return 0, fmt.Errorf("collection %s has nothing from %s; `bot docs list` shows what it has", name, path)
		}
	}
	doomed = sortedSet(doomed)
	if err := db.DeleteDocuments(ctx, collection.ID, doomed); err != nil {
		return 0, err
	}
	return len(doomed), db.TuneSearch(ctx, collection.ID)
}

// within reports whether path is root or lies under it.
func within(path, root string) bool {
	const separator = string(filepath.Separator)
	return path == root || strings.HasPrefix(path, strings.TrimSuffix(root, separator)+separator)
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
