package follow

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
)

const (
	maxSitemaps = 500
	// maxSitemapBytes is the limit of the sitemap protocol.
	maxSitemapBytes = 50 << 20
)

var (
	errSitemapTooLarge = fmt.Errorf("it is over the limit of %d MB", maxSitemapBytes>>20)
	errNotSitemap      = errors.New("it is not a sitemap; give the address of sitemap.xml, or follow the pages with website")
)

// sitemap is a list of pages or an index of other sitemaps.
type sitemap struct {
	XMLName  xml.Name
	Pages    []sitemapEntry `xml:"url"`
	Sitemaps []sitemapEntry `xml:"sitemap"`
}

type sitemapEntry struct {
	Address  string `xml:"loc"`
	Modified string `xml:"lastmod"`
}

// readSitemaps queues the pages of a sitemap, and of the sitemaps that it lists.
func (c *crawl) readSitemaps(ctx context.Context, first *url.URL) error {
	queue := []*url.URL{first}
	for i := 0; i < len(queue); i++ {
		listed, err := c.getSitemap(ctx, queue[i].String())
		if err != nil {
			err = fmt.Errorf("cannot read the sitemap %s: %w", queue[i], err)
			if _, busy := errors.AsType[busyError](err); i == 0 || busy {
				return err
			}
			c.shortfall = cmp.Or(c.shortfall, err)
		}
		for _, entry := range listed.Pages {
			if index, ok := c.enqueue(queue[i], entry.Address); ok {
				c.pages[index].Listed = strings.TrimSpace(entry.Modified)
			}
		}
		for _, entry := range listed.Sitemaps {
			next, err := queue[i].Parse(strings.TrimSpace(entry.Address))
			if err == nil && !slices.ContainsFunc(queue, func(seen *url.URL) bool { return *seen == *next }) {
				queue = append(queue, next)
			}
			if len(queue) > maxSitemaps {
				return fmt.Errorf("the sitemap lists more than %d others; follow one of those", maxSitemaps)
			}
		}
		if c.overflowed {
			return errTooManyPages
		}
	}
	if len(c.pages) == 0 {
		return cmp.Or(c.shortfall, fmt.Errorf("the sitemap lists no page under %s; set website to the address that its pages start with", c.scope))
	}
	return nil
}

func (c *crawl) getSitemap(ctx context.Context, address string) (sitemap, error) {
	response, err := c.visitor.getFile(ctx, address)
	if err != nil {
		return sitemap{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return sitemap{}, statusError(response)
	}
	data, err := readAtMost(response.Body, maxSitemapBytes, errSitemapTooLarge)
	if unpacked, notGzip := gzip.NewReader(bytes.NewReader(data)); err == nil && notGzip == nil {
		data, err = readAtMost(unpacked, maxSitemapBytes, errSitemapTooLarge)
	}
	if err != nil {
		return sitemap{}, err
	}
	return parseSitemap(data)
}

// parseSitemap takes XML, or plain text with an address on each line.
func parseSitemap(data []byte) (listed sitemap, err error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if bytes.HasPrefix(data, []byte("http")) {
		for line := range strings.Lines(string(data)) {
			listed.Pages = append(listed.Pages, sitemapEntry{Address: line})
		}
		return listed, nil
	}
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader, decoder.Strict = charset.NewReaderLabel, false // many leave & unescaped
	err = decoder.Decode(&listed)
	switch {
	case listed.XMLName.Local != "urlset" && listed.XMLName.Local != "sitemapindex":
		return sitemap{}, errNotSitemap
	case err != nil:
		return sitemap{}, err
	}
	return listed, nil
}
