// Package follow reads the documents of a folder, a git repository or a
// website, and tells which have changed and which have gone. It stores no
// documents and keeps no timer: its caller does both.
package follow

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/document"
)

// maxFiles is the most documents in a folder or a repository.
const maxFiles = 100_000

var (
	errTooLarge     = fmt.Errorf("it is over the limit of %d MB; split it", document.MaxBytes>>20)
	errTooManyFiles = fmt.Errorf("it has more than %d files; follow only the folder that holds the documents", maxFiles)
)

// Document is a file or page that is new, has changed, or could not be fetched.
type Document struct {
	// Name identifies it within its source, and may be shown. It is a path from
	// the followed folder, with slashes, or a web page's address.
	Name string
	// Link opens it in a browser. It is empty if there is no such address.
	Link string
	// Version is to be stored with it, and passed to the next Read.
	Version string
	// MediaType is set for a website's documents. Give it to the reader in place
	// of a name, and read "text/html" with document.ReadHTML, which drops menus.
	MediaType string
	Data      []byte
	// Problem is why a document that still exists could not be fetched. Only Name
	// and Link go with it. Keep what is stored, and mark it as out of date; it is
	// offered again, with its data, on the first Read that gets it.
	Problem error
}

// Options are what sources share.
type Options struct {
	// Cache is a folder for copies of repositories and notes on the rest. Losing
	// it costs only time, and replicas need not share it.
	Cache string
	// BaseDir is where relative paths start.
	BaseDir string
	// Private are the bot's own settings and data, which no folder gives.
	Private []string
	// Apart are folders with an audience of their own. They are no part of a folder around them.
	Apart []string
	// Allow is fetch.allow: the private addresses that websites may have.
	Allow []string
	// Pause is the least time between two requests to a website. Zero means 200 ms.
	Pause time.Duration
}

// Versions maps the names of documents to their versions. An empty version
// matches none, so that document is offered again, or else reported as removed.
type Versions map[string]string

// Read calls changed, one at a time, for each document whose version is not the
// known one, and returns the known documents that no longer exist. An error from
// changed ends it. After any error, what was offered is good and nothing counts
// as removed. No two calls may read the same source at once.
//
// Errors hold no token, and are for an admin.
func Read(ctx context.Context, spec Spec, options Options, known Versions, changed func(Document) error) (removed []string, err error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	t := &tally{known: known, exists: map[string]bool{}, changed: changed}
	switch {
	case spec.Folder != "":
		err = readFolder(ctx, spec, options, t)
	case spec.Git != "":
		err = readRepository(ctx, spec, options, t)
	default:
		err = readWebsite(ctx, spec, options, t)
	}
	if err = errors.Join(ctx.Err(), err); err != nil {
		return nil, err
	}
	return t.missing(), nil
}

// tally is one Read's account of which documents exist.
type tally struct {
	known   Versions
	exists  map[string]bool
	changed func(Document) error
}

func (t *tally) has(name, version string) bool { return version != "" && t.known[name] == version }

func (t *tally) keep(name string) { t.exists[name] = true }

// offer passes on a document, unless it is known in that version.
func (t *tally) offer(found Document) error {
	t.keep(found.Name)
	if found.Problem != nil {
		return t.changed(Document{Name: found.Name, Link: found.Link, Problem: found.Problem})
	}
	if t.has(found.Name, found.Version) {
		return nil
	}
	return t.changed(found)
}

func (t *tally) missing() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.known)), func(name string) bool { return t.exists[name] })
}

func (o Options) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(o.BaseDir, path)
}

// cacheFor gives a source a new cache when it is pointed elsewhere.
func (o Options) cacheFor(spec Spec) string {
	return filepath.Join(o.Cache, spec.Name+"-"+digest([]byte(spec.Git + spec.Website + spec.Sitemap))[:8])
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:16])
}
