package docs

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

// Prepared is an uploaded file that has been read. Its caller stores it, and so can commit something else with it.
type Prepared struct {
	// Document has no collection yet.
	Document store.Document
	// Cut says what of the file was left out, if anything.
	Cut string

	text     string
	passages []store.Passage
}

// Prepare reads a file, and stores nothing. Its error is for whoever uploaded it.
func (l *Library) Prepare(ctx context.Context, name string, data []byte) (Prepared, error) {
	if name != l.storable(name) || strings.TrimSpace(name) == "" || len(name) > maxNameBytes {
		return Prepared{}, fmt.Errorf("a document needs a name of plain text, up to %d bytes", maxNameBytes)
	}
	d := store.Document{Path: "upload:" + name, Name: name, Version: fmt.Sprintf("%x", sha256.Sum256(data))}
	read, page, err := l.read(ctx, d, content{data: data})
	if err != nil {
		return Prepared{}, err
	}
	return Prepared{Document: d, Cut: read.Cut, text: read.Text(), passages: passage.Split(name, read, page)}, nil
}

// Put adds it to a collection, in place of any that was uploaded under its name. The next search indexes it, and CatchUp embeds it.
func (p Prepared) Put(collection int32) []store.Statement {
	p.Document.Collection = collection
	return store.PutDocument(p.Document, p.text, p.passages)
}

// IsCollectionName reports whether a collection may be called so.
func IsCollectionName(name string) bool { return collectionName.MatchString(name) }

// FilledBy names a source of bot.yaml that fills a collection, if any does.
func (l *Library) FilledBy(collection string) string {
	source, _ := l.followedInto(collection, false)
	return source.Name
}

// AudienceFrom names the source of bot.yaml that gives a collection its audience, if any does.
func (l *Library) AudienceFrom(collection string) string {
	source, _ := l.followedInto(collection, true)
	return source.Name
}
