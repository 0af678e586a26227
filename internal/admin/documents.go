package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

const documentsPath = "/admin/documents"

type documentsView struct {
	Name, Collection string
	Shelves          []store.Shelf
	Sources          []docs.SourceState
	Documents        []store.ShelvedDocument
	pager
	// Uploads is what became of the files just sent, if any has a problem.
	Uploads []upload
	// Replace lets an upload take the place of a document of its name.
	Replace bool
}

// Targets are the collections to which files can be uploaded.
func (p documentsView) Targets() []string {
	names := []string{docs.DefaultCollection}
	for _, shelf := range p.Shelves {
		if shelf.Name != docs.DefaultCollection {
			names = append(names, shelf.Name)
		}
	}
	return names
}

func (c *Console) documents(v *visit) error {
	if better, untidy := tidied(v); untidy {
		return v.redirect(better)
	}
	return c.showDocuments(v, http.StatusOK, documentsView{Name: v.field("name"), Collection: v.field("collection")})
}

func (c *Console) showDocuments(v *visit, status int, page documentsView) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	if page.Shelves, err = c.store.Shelves(v.Context()); err != nil {
		return err
	}
	if page.Sources, err = c.options.Library.Sources(v.Context()); err != nil {
		return err
	}
	if page.Documents, err = c.store.FindDocuments(v.Context(), page.Collection, page.Name, before, pageSize+1); err != nil {
		return err
	}
	page.Documents, page.pager = paginate(v, page.Documents, func(d store.ShelvedDocument) int64 { return d.ID })
	return c.render(v, status, "documents", "Documents", page)
}

type documentView struct {
	store.ShelvedDocument
	Text           string
	Earlier, Later string
}

func (c *Console) documentOf(v *visit) (store.ShelvedDocument, error) {
	id, err := v.id()
	if err != nil {
		return store.ShelvedDocument{}, err
	}
	found, err := c.store.ShelvedDocument(v.Context(), id)
	if errors.Is(err, store.ErrNotFound) && v.Method == http.MethodGet {
		err = refusal{http.StatusNotFound, "That document has been removed, or replaced by a later version."}
	} else if errors.Is(err, store.ErrNotFound) {
		err = errChanged
	}
	return found, err
}

func (c *Console) document(v *visit) error {
	const partLength = 30_000
	found, err := c.documentOf(v)
	if err != nil {
		return err
	}
	if err := c.recordReading(v, found.Document); err != nil {
		return err
	}
	part, _ := strconv.ParseUint(v.field("part"), 10, 15) // a malformed one is the first
	text, err := c.store.DocumentPart(v.Context(), found.ID, int32(part)*partLength, partLength+1)
	if err != nil {
		return err
	}
	page := documentView{ShelvedDocument: found, Text: text}
	if characters := []rune(text); len(characters) > partLength {
		page.Text, page.Later = string(characters[:partLength]), fmt.Sprint("?part=", part+1)
	}
	if part > 0 {
		page.Earlier = fmt.Sprint("?part=", part-1)
	}
	return c.render(v, http.StatusOK, "document", found.Name, page)
}

// recordReading comes before a page shows the text of documents. It records those that are only for some groups or channels.
func (c *Console) recordReading(v *visit, documents ...store.Document) error {
	collections, err := c.store.Collections(v.Context())
	if err != nil {
		return err
	}
	var restricted []string
	for _, collection := range collections {
		for _, document := range documents {
			if document.Collection == collection.ID && isRestricted(collection.Audience) {
				restricted = append(restricted, fmt.Sprintf("%q in collection %s", document.Name, collection.Name))
			}
		}
	}
	if len(restricted) == 0 {
		return nil
	}
	slices.Sort(restricted)
	return c.record(v, store.Event{Action: "document viewed", Detail: strings.Join(slices.Compact(restricted), ", ")})
}

// isRestricted says that no workspace or server may search a collection as a whole.
func isRestricted(audience *policy.Audience) bool {
	return audience != nil && len(audience.Servers) == 0 && len(audience.Groups)+len(audience.Channels) > 0 &&
		!slices.Contains(audience.Platforms, string(chat.Slack)) && !slices.Contains(audience.Platforms, string(chat.Discord))
}

func describeVersion(d store.Document) string { return fmt.Sprintf("version %.12s", d.Version) }

func (c *Console) removeDocument(v *visit) error {
	found, err := c.documentOf(v)
	if err != nil {
		return err
	}
	if found.Source != "" {
		return refusal{http.StatusConflict, fmt.Sprintf("The source %s would bring it back. Delete it there, or take the source out of bot.yaml.", found.Source)}
	}
	err = c.apply(v, func(tx *store.Store) (change, error) {
		if _, err := tx.LockShelf(v.Context(), found.CollectionName); err != nil {
			return change{}, err
		}
		if _, err := tx.ShelvedDocument(v.Context(), found.ID); err != nil { // it was replaced before the lock
			return change{}, err
		}
		subject := fmt.Sprintf("%q in collection %s", found.Name, found.CollectionName)
		return change{action: "document removed", subject: subject, before: describeVersion(found.Document), after: "removed"},
			tx.Do(v.Context(), store.DeleteDocuments(found.Collection, found.Path)...)
	})
	return c.done(v, err, "The document is removed.")
}

// syncSource waits a little for the result. A large source goes on being read after the page has answered.
func (c *Console) syncSource(v *visit) error {
	name := v.PathValue("name")
	sources, err := c.options.Library.Sources(v.Context())
	if err != nil {
		return err
	}
	for _, source := range sources {
		if source.Name == name {
			return c.sync(v, source)
		}
	}
	return refusal{http.StatusNotFound, "bot.yaml has no such source."}
}

func (c *Console) sync(v *visit, source docs.SourceState) error {
	made := change{action: "source synced", subject: "source " + source.Name, before: "never read", after: "read again on request"}
	if at := source.Followed.SyncedAt; at != nil {
		made.before = "last read " + at.UTC().Format(time.RFC3339)
	}
	if err := c.apply(v, func(*store.Store) (change, error) { return made, nil }); err != nil {
		return err
	}
	reading := c.syncing.DoChan(source.Name, func() (any, error) {
		ctx, cancel := context.WithTimeout(c.options.Life, time.Hour)
		defer cancel()
		return c.options.Library.Sync(ctx, source.Name)
	})
	select {
	case result := <-reading:
		if result.Err != nil {
			return refusal{http.StatusBadGateway, "It keeps its last version: " + c.options.Redactor.String(result.Err.Error())}
		}
		changes := result.Val.(map[docs.Change]int)
		return c.done(v, nil, fmt.Sprintf("%s was read: %d added, %d updated, %d dropped, %d skipped.",
			source.Name, changes[docs.Added], changes[docs.Updated], changes[docs.Dropped], changes[docs.Skipped]))
	case <-time.After(5 * time.Second):
		return c.done(v, nil, source.Name+" is still being read. Reload in a while.")
	}
}
