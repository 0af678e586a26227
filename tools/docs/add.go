package docs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
)

// AddOptions says what to add, and who may search it.
type AddOptions struct {
	// Collection is DefaultCollection when empty. It is created if need be.
	Collection string
	// Audience is that of a new collection. For one that exists, leave it zero or repeat its own.
	Audience policy.Audience
	// ReplaceAudience permits Audience to change who may search a collection that exists. Zero then stands for the default.
	ReplaceAudience bool
	// Paths are files and folders.
	Paths []string
	// Progress, if set, is called after each file.
	Progress func(Progress)
}

// Progress reports on one file, the Done-th of Total.
type Progress struct {
	Done, Total int
	Path        string
	Outcome
}

// Summary is what Add did.
type Summary struct {
	Collection store.Collection
	// Files counts the files by what became of them.
	Files map[Change]int
}

// Add brings a collection up to date with files and folders, which can then be searched by their words. Embed adds
// their meaning. Each file is committed by itself, so running it again continues after an interruption.
func (l *Library) Add(ctx context.Context, options AddOptions) (Summary, error) {
	if len(options.Paths) == 0 && !options.ReplaceAudience {
		return Summary{}, errors.New("name at least one file or folder")
	}
	files, err := findFiles(options.Paths, l.options.Follow.Private)
	if err != nil {
		return Summary{}, err
	}
	collection, known, err := l.openForAdding(ctx, options)
	if err != nil {
		return Summary{}, err
	}
	gone := goneFrom(options.Paths, known)
	nameApart(files, known, gone)
	summary := Summary{Collection: collection, Files: map[Change]int{}}
	done := 0
	report := func(path string, outcome Outcome) {
		summary.Files[outcome.Change]++
		if done++; options.Progress != nil {
			options.Progress(Progress{Done: done, Total: len(files) + len(gone), Path: path, Outcome: outcome})
		}
	}

	for _, file := range files {
		outcome, err := l.addFile(ctx, collection.ID, file, known)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return summary, fmt.Errorf("adding %s: %w", file.path, err)
		}
		report(file.path, outcome)
	}
	if err := l.db.Do(ctx, store.DeleteDocuments(collection.ID, gone...)...); err != nil {
		return summary, err
	}
	for _, path := range gone {
		report(path, Outcome{Change: Dropped})
	}
	return summary, l.indexes.update(ctx)
}

// byPath has a collection's documents.
type byPath map[string]store.Document

func (l *Library) documentsOf(ctx context.Context, collection int32) (byPath, error) {
	documents, err := l.db.Documents(ctx, collection)
	known := byPath{}
	for _, d := range documents {
		known[d.Path] = d
	}
	return known, err
}

func (l *Library) openForAdding(ctx context.Context, options AddOptions) (store.Collection, byPath, error) {
	collection, err := l.openCollection(ctx, cmp.Or(options.Collection, DefaultCollection), options.Audience, options.ReplaceAudience)
	if err != nil {
		return collection, nil, err
	}
	known, err := l.documentsOf(ctx, collection.ID)
	return collection, known, err
}

func (l *Library) addFile(ctx context.Context, collection int32, file file, known byPath) (Outcome, error) {
	d := store.Document{Collection: collection, Path: file.path, Name: file.name}
	if old, ok := known[d.Path]; ok && file.renamed && old.Name != d.Name {
		old.Version = "" // so that it is stored again
		known[d.Path] = old
	}
	data, err := file.read()
	if err == nil {
		return l.putFile(ctx, d, data, known)
	}
	for path := range known {
		if file.isFolder && within(path, file.path) {
			if _, err := l.skip(ctx, known[path], err); err != nil {
				return Outcome{}, err
			}
		}
	}
	return l.skip(ctx, d, err)
}

// putFile stores a file unless the version that is known has the same bytes.
func (l *Library) putFile(ctx context.Context, d store.Document, data []byte, known byPath) (Outcome, error) {
	digest := sha256.Sum256(data)
	d.Version = hex.EncodeToString(digest[:])
	switch old, isKnown := known[d.Path]; {
	case old.Version != d.Version:
		return l.put(ctx, d, content{data: data}, isKnown, l.db.Do)
	case old.Problem != "":
		return Outcome{Change: Unchanged}, l.db.Do(ctx, store.MarkDocument(d.Collection, d.Path, ""))
	}
	return Outcome{Change: Unchanged}, nil
}
