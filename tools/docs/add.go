package docs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
)

var (
	collectionName = regexp.MustCompile(`^[\w-]+$`)
	// Slack's IDs are capitals and digits, and Discord's are digits.
	channelID = regexp.MustCompile(`^[A-Z0-9]+$`)
)

// AddOptions says what to add, and who may search it.
type AddOptions struct {
	// Collection is DefaultCollection when empty. It is created if need be.
	Collection string
	// Channels limits a new collection to these channel IDs. For one that exists,
	// leave it empty or repeat its list.
	Channels []string
	// ReplaceChannels permits Channels to change who may search a collection
	// that exists. With no Channels, it lifts the limit.
	ReplaceChannels bool
	// Paths are files and folders.
	Paths []string
	// Redact is a redact.Redactor's String, which text passes before it is stored.
	// The default knows no secrets.
	Redact func(string) string
	// Progress, if set, is called after each file.
	Progress func(Progress)
}

// Change is what became of a file.
type Change string

// A Skipped file could not be read. If it was added before, that version stays.
const (
	Added     Change = "added"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	Skipped   Change = "skipped"
	Dropped   Change = "dropped"
)

// Progress reports on one file, the Done-th of Total.
type Progress struct {
	Done, Total int
	Path        string
	Change      Change
	// Problem says why the file was skipped, or what of it was left out.
	Problem string
}

// Summary is what Add did.
type Summary struct {
	// Channels is the collection's limit, now.
	Channels []string
	// Files counts the files by what became of them.
	Files map[Change]int
}

// Add brings a collection up to date with files and folders. Each file is
// committed by itself, so running it again continues after an interruption.
func Add(ctx context.Context, db *store.Store, options AddOptions) (Summary, error) {
	if options.Redact == nil {
		options.Redact = redact.Redactor{}.String
	}
	files, err := findFiles(options.Paths)
	if err != nil {
		return Summary{}, err
	}
	collection, err := openCollection(ctx, db, options)
	if err != nil {
		return Summary{}, err
	}
	documents, err := db.Documents(ctx, collection.ID)
	if err != nil {
		return Summary{}, err
	}
	gone := goneFrom(options.Paths, documents)
	summary := Summary{Channels: collection.Channels, Files: map[Change]int{}}
	progress := Progress{Total: len(files) + len(gone)}
	report := func(path string, change Change, problem string) {
		summary.Files[change]++
		progress = Progress{Done: progress.Done + 1, Total: progress.Total, Path: path, Change: change, Problem: problem}
		if options.Progress != nil {
			options.Progress(progress)
		}
	}

	digests := map[string][]byte{}
	for _, document := range documents {
		digests[document.Path] = document.Digest
	}
	for _, file := range files {
		change, problem, err := addFile(ctx, db, collection.ID, file, digests[file.path], options.Redact)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return summary, fmt.Errorf("adding %s: %w", file.path, err)
		}
		report(file.path, change, problem)
	}
	if err := db.Do(ctx, store.DeleteDocuments(collection.ID, gone...)); err != nil {
		return summary, err
	}
	for _, path := range gone {
		report(path, Dropped, "")
	}
	return summary, tune(ctx, db, collection.ID)
}

func openCollection(ctx context.Context, db *store.Store, options AddOptions) (store.Collection, error) {
	name := cmp.Or(options.Collection, DefaultCollection)
	if !collectionName.MatchString(name) {
		return store.Collection{}, fmt.Errorf("collection name %q must be letters, digits, dashes or underscores", name)
	}
	if len(options.Paths) == 0 && !options.ReplaceChannels {
		return store.Collection{}, errors.New("name at least one file or folder")
	}
	channels := sortedSet(options.Channels)
	for _, channel := range channels {
		if !channelID.MatchString(channel) {
			return store.Collection{}, fmt.Errorf("%q is not a channel ID; give one such as C0123ABCD, which ends the channel's link", channel)
		}
	}
	collection, err := db.EnsureCollection(ctx, name, channels, options.ReplaceChannels)
	if err == nil && len(channels) > 0 && !slices.Equal(channels, collection.Channels) {
		err = fmt.Errorf("collection %s is open to %s; name another collection, or pass --replace-channels to change that for all its documents",
			name, cmp.Or(strings.Join(collection.Channels, ", "), "all members"))
	}
	return collection, err
}

// addFile returns an error only for a fault that would stop the other files too.
func addFile(ctx context.Context, db *store.Store, collection int32, file file, known []byte,
	clean func(string) string) (change Change, problem string, _ error) {
	data, err := file.read()
	if err != nil {
		return Skipped, err.Error(), nil
	}
	digest := sha256.Sum256(data)
	if bytes.Equal(digest[:], known) {
		return Unchanged, "", nil
	}
	passages, cut, err := split(ctx, file.name, data, clean)
	if err != nil {
		return Skipped, err.Error(), nil
	}
	change = Added
	if known != nil {
		change = Updated
	}
	return change, cut, db.PutDocument(ctx, collection, store.Document{Path: file.path, Name: file.name, Digest: digest[:]}, passages, plainWords)
}
