package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"
)

const (
	maxPages = 10_000
	// maxFailures in a row mean that the whole site is down.
	maxFailures = 20
)

var (
	errTooManyPages = fmt.Errorf("the website has more than %d pages; give website a longer prefix", maxPages)
	errDisallowed   = errors.New("robots.txt does not let Errand read it")
)

// siteNotes are what a crawl leaves for the next.
type siteNotes struct {
	Pages []page
	// BusyUntil is the end of a Retry-After that was too long to wait for.
	BusyUntil time.Time `json:",omitzero"`
}

// page is what is known of one address.
type page struct {
	Address string
	// Version is empty for a page that is no document.
	Version        string    `json:",omitempty"`
	ETag, Modified string    `json:",omitempty"`
	Listed         string    `json:",omitempty"` // the sitemap's lastmod
	Fetched        time.Time `json:",omitzero"`
	// Gist stands for its words, if it is text.
	Gist string `json:",omitempty"`
	// NeverRead is set for an address that has given nothing but failures.
	NeverRead bool `json:",omitempty"`
	// Links are indexes of other pages. An answer of "not modified" does not repeat them.
	Links []int `json:",omitempty"`
}

// crawl is one pass over a website.
type crawl struct {
	*tally
	visitor      *visitor
	scope        scope
	followsLinks bool

	// pages is the queue, and then the notes. earlier is that of the last crawl.
	pages, earlier        []page
	indexes, indexEarlier map[string]int
	// versions are those of the documents so far; a page at two addresses counts once.
	versions map[string]bool
	streak   streak
	// witnesses has an address for each gist that is not held back.
	witnesses map[string]string

	// partial: something failed that might have led to more pages.
	partial    bool
	overflowed bool
	// shortfall is a sitemap that failed. It is reported once all else is read.
	shortfall error
	// firstRefusal is why the first page that gave no document gave none.
	firstRefusal error
	failures     int
}

func readWebsite(ctx context.Context, spec Spec, options Options, t *tally) error {
	file := options.cacheFor(spec) + ".json"
	notes := loadNotes[siteNotes](file)
	if time.Now().Before(notes.BusyUntil) {
		return busyError{notes.BusyUntil}
	}
	c := &crawl{
		tally: t, visitor: newVisitor(options), followsLinks: spec.Sitemap == "",
		earlier: notes.Pages, indexes: map[string]int{}, indexEarlier: map[string]int{}, versions: map[string]bool{}, witnesses: map[string]string{},
	}
	defer c.visitor.transport.CloseIdleConnections()
	for i, page := range notes.Pages {
		c.indexEarlier[page.Address] = i
	}
	err := c.run(ctx, spec)
	// A crawl that broke off lets the next one skip ahead, unless the old notes say more.
	if err == nil || countFetched(c.pages) >= countFetched(notes.Pages) {
		notes.Pages = c.pages
	}
	busy, _ := errors.AsType[busyError](err)
	notes.BusyUntil = busy.until
	return cmp.Or(err, saveNotes(file, notes))
}

func countFetched(pages []page) int {
	return len(slices.DeleteFunc(slices.Clone(pages), func(p page) bool { return p.Fetched.IsZero() }))
}

func (c *crawl) run(ctx context.Context, spec Spec) error {
	start := resolveLink(&url.URL{}, cmp.Or(spec.Website, spec.Sitemap))
	if start == nil {
		return fmt.Errorf("the address is longer than %d characters", maxAddressBytes)
	}
	if c.scope = scopeOf(start); spec.Website == "" {
		c.scope.prefix = ""
	}
	if c.followsLinks {
		c.enqueue(start, "")
	} else if err := c.readSitemaps(ctx, resolveLink(start, spec.Sitemap)); err != nil {
		return err
	}
	if err := c.visitFrom(ctx, 0); err != nil {
		return err
	}
	if len(c.versions) == 0 {
		return cmp.Or(c.firstRefusal, errors.New("the website has no page that can be read"))
	}
	// A lone page may be a notice of maintenance.
	if c.partial || c.followsLinks && (len(c.versions) == 1 || len(c.witnesses) == 0 && len(c.streak.replaced) > 0) {
		visited := len(c.pages)
		for _, name := range c.missing() {
			c.enqueue(start, name) // it stays unless the site itself says that it has gone
		}
		if err := c.visitFrom(ctx, visited); err != nil {
			return err
		}
	}
	if len(c.versions) == 1 && slices.ContainsFunc(c.missing(), c.becameCopy) {
		return errMaintenance
	}
	if err := c.settle(ctx); err != nil {
		return err
	}
	if c.overflowed {
		return errTooManyPages
	}
	return c.shortfall
}

// becameCopy reports whether a document that was not offered now has another's content.
func (c *crawl) becameCopy(name string) bool {
	index, visited := c.indexes[name]
	return visited && c.pages[index].Version != "" && !c.has(name, c.pages[index].Version)
}

// enqueue returns the index of the page that a link leads to, if it is to be followed.
func (c *crawl) enqueue(base *url.URL, link string) (index int, ok bool) {
	address := resolveLink(base, link)
	if address == nil || !c.scope.contains(address) || isAsset(address.Path) {
		return 0, false
	}
	name := address.String()
	if index, ok := c.indexes[name]; ok {
		return index, true
	}
	if len(c.pages) == maxPages {
		c.overflowed = true
		return 0, false
	}
	c.indexes[name], c.pages = len(c.pages), append(c.pages, page{Address: name})
	return len(c.pages) - 1, true
}

func (c *crawl) visitFrom(ctx context.Context, first int) error {
	for i := first; i < len(c.pages); i++ {
		if err := c.visit(ctx, i); err != nil {
			return err
		}
	}
	return nil
}

// visit fails only if the whole crawl must stop.
func (c *crawl) visit(ctx context.Context, index int) error {
	current := c.pages[index]
	address, _ := url.Parse(current.Address) // enqueue wrote it
	allowed, err := c.visitor.allowed(ctx, address)
	if err != nil {
		return err
	}
	found := finding{refusal: errDisallowed}
	if allowed {
		found, err = c.look(ctx, address, &current)
	}
	if _, busy := errors.AsType[busyError](err); busy || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	}
	if why := cmp.Or(err, found.refusal); why != nil && c.firstRefusal == nil {
		c.firstRefusal = fmt.Errorf("cannot read %s: %w", current.Address, why)
	}
	for _, link := range found.links {
		if to, ok := c.enqueue(cmp.Or(found.base, address), link); ok {
			current.Links = append(current.Links, to)
		}
	}
	slices.Sort(current.Links)
	current.Links = slices.Compact(current.Links)
	if err != nil {
		return c.failed(index, err)
	}
	c.pages[index], c.failures = current, 0
	var first *Document
	if current.Version != "" && !c.versions[current.Version] {
		c.versions[current.Version] = true
		first = &Document{Name: current.Address, Link: current.Address, Version: current.Version, MediaType: found.mediaType, Data: found.data}
	}
	return c.consider(ctx, current, !found.skipped, first)
}

// wasDocument tells a stored document from an address that the caller knows only by its problem.
func (c *crawl) wasDocument(address string) bool {
	version, known := c.known[address]
	index, noted := c.indexEarlier[address]
	return version != "" || known && (!noted || !c.earlier[index].NeverRead)
}

func (c *crawl) failed(index int, problem error) error {
	address := c.pages[index].Address
	known := c.wasDocument(address)
	c.pages[index].NeverRead = !known
	_, onlyThisPage := errors.AsType[pageError](problem)
	if !onlyThisPage {
		c.failures++
	}
	// A document may have had links, and any other address may have redirected to one.
	if known && c.followsLinks || !known && !onlyThisPage {
		c.partial = true
	}
	if c.failures == maxFailures || c.followsLinks && len(c.pages) == 1 {
		return fmt.Errorf("cannot read %s: %w", address, problem)
	}
	return c.offer(Document{Name: address, Link: address, Problem: problem})
}
