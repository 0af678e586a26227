package follow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/document"
)

// maxTrust is how long a sitemap's word that a page is unchanged is taken. Many never update it.
const maxTrust = 7 * 24 * time.Hour

const acceptPages = "text/html, */*;q=0.8"

var errNoIndex = errors.New("it is marked noindex")

// finding is what one address turned out to hold.
type finding struct {
	pageLinks
	mediaType string
	data      []byte
	// refusal is why it is no document, unless it leads to one.
	refusal error
	// skipped says that the site was not asked for it.
	skipped bool
}

// look fetches a page unless it is known to be unchanged, and fills in its
// notes. An error means that nothing was learned, not that the page has gone.
func (c *crawl) look(ctx context.Context, address *url.URL, current *page) (finding, error) {
	var before page
	// Notes serve only if the caller has the version that they are about.
	if i, ok := c.indexEarlier[current.Address]; ok && (c.has(current.Address, c.earlier[i].Version) || c.versions[c.earlier[i].Version]) {
		before = c.earlier[i]
	}
	if stillListed(before, current.Listed) {
		found := c.unchanged(current, before)
		found.skipped = true
		return found, nil
	}
	header := http.Header{"Accept": {acceptPages}}
	if before.ETag != "" {
		header.Set("If-None-Match", before.ETag)
	} else if before.Modified != "" {
		header.Set("If-Modified-Since", before.Modified)
	}
	response, err := c.visitor.getPage(ctx, current.Address, header)
	if err != nil {
		return finding{}, err
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return c.readPage(address, response, current)
	case status == http.StatusNotModified && before.Version != "":
		before.Fetched = time.Now()
		return c.unchanged(current, before), nil
	case status == http.StatusNotFound, status == http.StatusGone:
		return finding{refusal: statusError(response)}, nil
	case status/100 == 3 && response.Header.Get("Location") != "":
		return c.redirected(address, response.Header.Get("Location"), status == http.StatusMovedPermanently || status == http.StatusPermanentRedirect)
	case status < http.StatusInternalServerError:
		return finding{}, pageError{statusError(response)}
	}
	return finding{}, statusError(response)
}

// pageError is a failure that says nothing of the site's other pages.
type pageError struct{ error }

// stillListed reports whether a sitemap's lastmod shows a page to be as it was.
func stillListed(before page, listed string) bool {
	// With only a date, the page may have changed again on that day, in any time zone.
	day, err := time.Parse(time.DateOnly, listed)
	dayIsOver := err != nil || before.Fetched.Sub(day) > 36*time.Hour
	return listed != "" && listed == before.Listed && dayIsOver && time.Since(before.Fetched) < maxTrust
}

func (c *crawl) unchanged(current *page, before page) (found finding) {
	current.Version, current.ETag, current.Modified, current.Fetched = before.Version, before.ETag, before.Modified, before.Fetched
	current.Gist = before.Gist
	for _, link := range before.Links {
		if link >= 0 && link < len(c.earlier) {
			found.links = append(found.links, c.earlier[link].Address)
		}
	}
	return found
}

// redirected takes only a permanent redirect to mean that a document has moved.
// Any other may lead to a sign-in page, or to a notice of maintenance.
func (c *crawl) redirected(from *url.URL, location string, permanent bool) (finding, error) {
	to := resolveLink(from, location)
	if to == nil {
		return finding{}, pageError{errors.New("it redirects to something that is not a web page")}
	}
	shown := url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path} // a sign-in's query may hold a secret
	found := finding{pageLinks: pageLinks{links: []string{to.String()}}}
	switch {
	case !permanent && c.wasDocument(from.String()):
		return found, pageError{fmt.Errorf("it redirects for now to %s", &shown)}
	case !c.scope.contains(to):
		return finding{refusal: fmt.Errorf("it redirects to %s, which is not under %s; follow that address instead", &shown, c.scope)}, nil
	}
	return found, nil
}

func (c *crawl) readPage(address *url.URL, response *http.Response, current *page) (found finding, err error) {
	found.mediaType = mediaTypeOf(address, response.Header.Get("Content-Type"))
	if found.mediaType == "" {
		return finding{refusal: errors.New("it is not a web page or a document")}, nil
	}
	if response.ContentLength > document.MaxBytes {
		return finding{}, pageError{errTooLarge}
	}
	if found.data, err = readAtMost(response.Body, document.MaxBytes, pageError{errTooLarge}); err != nil {
		return finding{}, err
	}
	if strings.HasPrefix(found.mediaType, "text/html") {
		if found.pageLinks = findLinks(address, found.data, found.mediaType); !c.followsLinks {
			found.links = nil
		}
		if to := resolveLink(found.base, found.forwards); found.forwards != "" && to != nil && *to != *address && c.scope.contains(to) {
			found.links = append(found.links, found.forwards)
			return found, nil
		}
	}
	if current.Gist = gistOf(found); found.noIndex || slices.ContainsFunc(response.Header.Values("X-Robots-Tag"), forbidsIndex) {
		found.refusal = errNoIndex
		return found, nil
	}
	current.Version, current.Fetched = digest(found.data), time.Now()
	current.ETag, current.Modified = response.Header.Get("ETag"), response.Header.Get("Last-Modified")
	// A time in seconds does not show a second change within the same second.
	if current.Modified == response.Header.Get("Date") {
		current.Modified = ""
	}
	return found, nil
}

// mediaTypeOf returns a document's media type with its character set, or "" for
// anything else. Servers are often vague, and then the extension decides.
func mediaTypeOf(address *url.URL, contentType string) string {
	medium, parameters, _ := mime.ParseMediaType(contentType)
	if named := mediaByExtension[strings.ToLower(path.Ext(address.Path))]; named != "" && slices.Contains(vagueMedia, medium) {
		medium = named
	}
	switch medium {
	case "", "application/xhtml+xml":
		medium = "text/html"
	case "text/x-markdown":
		medium = "text/markdown"
	}
	if medium != "text/html" && !slices.Contains(slices.Collect(maps.Values(mediaByExtension)), medium) {
		return ""
	}
	if charset := parameters["charset"]; charset != "" {
		return medium + "; charset=" + charset
	}
	return medium
}

var (
	vagueMedia       = []string{"", "text/plain", "application/octet-stream", "binary/octet-stream", "application/zip"}
	mediaByExtension = map[string]string{
		".txt": "text/plain", ".md": "text/markdown", ".csv": "text/csv", ".pdf": "application/pdf",
		".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
		".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
		".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	}
)
