package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

type collectionView struct {
	// Shelf has no ID for a collection that is yet to be made.
	store.Shelf
	Form policy.Audience
	// Was is the audience that saving would replace.
	Was string
	// FilledBy and AudienceFrom name sources of bot.yaml.
	FilledBy, AudienceFrom string
	Channels               []store.KnownChannel
	Problem                string
}

// Platforms are ticked.
func (p collectionView) Platforms() choice {
	return newChoice("Everyone on", "platforms", strings.Join(p.Form.Platforms, ","), review.Platforms, platformName)
}

// List is IDs as their field shows them.
func (collectionView) List(ids []string) string { return strings.Join(ids, ", ") }

func isCollectionName(name string) bool { return len(name) <= 100 && docs.IsCollectionName(name) }

func (c *Console) collectionView(v *visit) (page collectionView, err error) {
	if page.Channels, err = c.store.KnownChannels(v.Context()); err != nil || v.field("name") == "" {
		return page, err
	}
	shelves, err := c.store.Shelves(v.Context())
	page.Name = v.field("name")
	if i := slices.IndexFunc(shelves, func(s store.Shelf) bool { return s.Name == page.Name }); i >= 0 {
		page.Shelf, page.Form, page.Was = shelves[i], *cmp.Or(shelves[i].Audience, &policy.Audience{}), docs.OpenTo(shelves[i].Collection)
	}
	page.FilledBy, page.AudienceFrom = c.options.Library.FilledBy(page.Name), c.options.Library.AudienceFrom(page.Name)
	return page, err
}

func (c *Console) collection(v *visit) error {
	page, err := c.collectionView(v)
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "collection", "Collection", page)
}

// saveCollection sets an audience or, for a form that saw none, makes the collection.
func (c *Console) saveCollection(v *visit) error {
	page, err := c.collectionView(v)
	if err != nil {
		return err
	}
	list := func(name string) []string { return strings.Fields(strings.ReplaceAll(v.field(name), ",", " ")) }
	wanted, seen := policy.Audience{Platforms: v.PostForm["platforms"], Servers: list("servers"), Groups: list("groups"), Channels: list("channels")}, v.field("was")
	again := func(status int, problem string) error {
		page.Form, page.Problem = wanted, "Nothing was saved: "+problem+"."
		return c.render(v, status, "collection", "Collection", page)
	}
	problem := wanted.Validate()
	switch {
	case page.AudienceFrom != "":
		problem = fmt.Errorf("bot.yaml gives this collection its audience, under source %s", page.AudienceFrom)
	case !isCollectionName(page.Name):
		problem = errors.New("a name takes letters, digits, dashes and underscores, up to 100")
	case wanted.IsZero():
		problem = errors.New("say who may search it")
	}
	if problem != nil {
		page.Was = seen
		return again(http.StatusBadRequest, problem.Error())
	}

	err = c.apply(v, func(tx *store.Store) (change, error) {
		made := change{action: "audience changed", subject: "collection " + page.Name, before: seen, after: wanted.String()}
		if seen == "" {
			made.action, made.before = "collection added", "none"
		} else if shelf, err := tx.LockShelf(v.Context(), page.Name); err != nil || docs.OpenTo(shelf.Collection) != seen {
			return made, cmp.Or(err, store.ErrNotFound)
		}
		saved, err := tx.EnsureCollection(v.Context(), page.Name, &wanted, seen != "")
		if err == nil && docs.OpenTo(saved) != wanted.String() { // one of that name was there already
			err = store.ErrNotFound
		}
		return made, err
	})
	if errors.Is(err, errChanged) {
		if page, err = c.collectionView(v); err != nil {
			return err
		}
		return again(http.StatusConflict, fmt.Sprintf("collection %s is by now %s. Save again if yours should hold", page.Name, describeState(page)))
	}
	v.Form.Set("next", documentsPath)
	return c.done(v, err, fmt.Sprintf("Collection %s is open to %s.", page.Name, wanted))
}

func describeState(page collectionView) string {
	if page.ID == 0 {
		return "removed"
	}
	return "open to " + page.Was
}

func (c *Console) removeCollection(v *visit) error {
	name := v.field("name")
	if source := c.options.Library.FilledBy(name); source != "" {
		return refusal{http.StatusConflict, fmt.Sprintf("The source %s would bring it back. Take that out of bot.yaml first.", source)}
	}
	err := c.apply(v, func(tx *store.Store) (change, error) {
		shelf, err := tx.LockShelf(v.Context(), name)
		if err != nil || fmt.Sprint(shelf.Documents) != v.field("documents") {
			return change{}, cmp.Or(err, store.ErrNotFound)
		}
		before := fmt.Sprintf("%d documents, open to %s", shelf.Documents, docs.OpenTo(shelf.Collection))
		return change{action: "collection removed", subject: "collection " + name, before: before, after: "removed"}, tx.Do(v.Context(), store.DeleteCollection(shelf.ID))
	})
	return c.done(v, err, fmt.Sprintf("Collection %s is removed.", name))
}
