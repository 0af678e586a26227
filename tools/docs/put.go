package docs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

// Change is what became of a file.
type Change string

// A Skipped file could not be read. If it was added before, that version stays, and is marked as stale.
const (
	Added     Change = "added"
	Updated   Change = "updated"
	Unchanged Change = "unchanged"
	Skipped   Change = "skipped"
	Dropped   Change = "dropped"
)

// Outcome is what became of a file, and why it was skipped or what of it was left out.
type Outcome struct {
	Change  Change
	Problem string
}

// content is the bytes of one version of a document.
type content struct {
	data      []byte
	mediaType string
}

// put stores a version of a document in place of the known one, if there is any.
// It returns an error only for a fault that would stop other documents too.
func (l *Library) put(ctx context.Context, d store.Document, c content, known bool, commit func(context.Context, ...store.Statement) error) (Outcome, error) {
	read, page, err := l.read(ctx, d, c)
	if err != nil {
		return l.skip(ctx, d, err)
	}
	passages := passage.Split(d.Name, read, page)
	for i, p := range passages {
		passages[i].Anchor = l.storable(p.Anchor) // it may come straight from the page
	}
	outcome := Outcome{Added, read.Cut}
	if known {
		outcome.Change = Updated
	}
	return outcome, commit(ctx, store.PutDocument(d, read.Text(), passages)...)
}

// skip marks the version that is stored, if there is one, as stale.
func (l *Library) skip(ctx context.Context, d store.Document, why error) (Outcome, error) {
	problem := l.storable(why.Error())
	return Outcome{Skipped, problem}, l.db.Do(ctx, store.MarkDocument(d.Collection, l.storable(d.Path), problem))
}

// read returns a document without secrets and, for a web page, its HTML.
func (l *Library) read(ctx context.Context, d store.Document, c content) (read document.Document, page []byte, err error) {
	switch {
	case len(c.data) == 0: // stored all the same, so that emptying a file unpublishes its text
		return document.Document{Cut: "It is empty."}, nil, nil
	case strings.Contains(c.mediaType, "html"):
		read, err = document.ReadHTML(c.data, c.mediaType, d.Link)
		page = c.data
	case c.mediaType != "": // the end of an address says little
		read, err = document.ReadWithoutImages(ctx, "", c.mediaType, c.data)
	default:
		read, err = document.ReadWithoutImages(ctx, d.Name, "", c.data)
		if read.Markup != "" {
			page = c.data
		}
	}
	if err == nil && (strings.HasPrefix(c.mediaType, "text/markdown") || c.mediaType == "" && passage.IsMarkdown(d.Name)) {
		read, err = withoutComments(ctx, read)
	}
	if errors.Is(err, document.ErrImage) {
		err = errors.New("an image has no text to search")
	}
	read.Title = l.storable(read.Title)
	for i, section := range read.Sections {
		read.Sections[i] = document.Section{Label: l.storable(section.Label), Text: l.storable(section.Text)}
	}
	return read, page, err
}

// withoutComments reads Markdown anew, since a comment may hold headings.
func withoutComments(ctx context.Context, read document.Document) (document.Document, error) {
	text := read.Text()
	if !strings.Contains(text, "<!--") {
		return read, nil
	}
	if text = passage.WithoutComments(text); strings.TrimSpace(text) == "" {
		return document.Document{Cut: "It has only comments."}, nil
	}
	again, err := document.ReadWithoutImages(ctx, "text.md", "", []byte(text))
	read.Sections = again.Sections
	return read, err
}

func (l *Library) storable(text string) string { return l.options.Redactor.String(text) }

// Upload adds one file to a collection, or replaces the one that was uploaded under its name. CatchUp embeds it.
func (l *Library) Upload(ctx context.Context, collectionName, name string, data []byte) (Outcome, error) {
	if name != l.storable(name) || strings.TrimSpace(name) == "" || len(name) > maxNameBytes {
		return Outcome{}, fmt.Errorf("a document needs a name of plain text, up to %d bytes", maxNameBytes)
	}
	collection, known, err := l.openForAdding(ctx, AddOptions{Collection: collectionName})
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := l.putFile(ctx, store.Document{Collection: collection.ID, Path: "upload:" + name, Name: name}, data, known)
	if err != nil {
		return outcome, err
	}
	return outcome, l.indexes.update(ctx)
}

const maxNameBytes = 1000
