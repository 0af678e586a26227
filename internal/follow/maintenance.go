package follow

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/html"
)

// maxHeld pages are held back before the site is checked.
const maxHeld = 10

var errMaintenance = errors.New("every address gives the same page, as during maintenance")

// streak is the latest pages of a crawl that all say the same. If they replace documents,
// they may be a notice of maintenance, so they are held back until a page says something else.
type streak struct {
	gist, address string
	held          []Document
	// replaced has the gist of each document that they replace or, where that is unknown, its address.
	replaced map[string]bool
}

// gistOf is a digest of a page's words, without what a notice may vary: addresses, times and IDs.
func gistOf(found finding) string {
	if !strings.HasPrefix(found.mediaType, "text/") {
		return ""
	}
	hash, isCode := sha256.New(), false
	for tokens := html.NewTokenizer(bytes.NewReader(found.data)); ; {
		switch kind := tokens.Next(); {
		case kind == html.ErrorToken:
			return fmt.Sprintf("%x", hash.Sum(nil)[:8])
		case kind != html.TextToken:
			name, _ := tokens.TagName()
			isCode = kind == html.StartTagToken && (string(name) == "script" || string(name) == "style")
		case !isCode:
			for word := range bytes.FieldsSeq(tokens.Text()) {
				if !bytes.ContainsAny(word, "0123456789/") {
					hash.Write(word)
				}
			}
		}
	}
}

// consider passes on a page's document, if it has one, as soon as the site is known to be up.
func (c *crawl) consider(ctx context.Context, current page, asked bool, found *Document) error {
	switch {
	case current.Gist == "":
	case !asked:
		c.witnesses[current.Gist] = current.Address
	default:
		if current.Gist != c.streak.gist {
			if err := c.release(); err != nil {
				return err
			}
			c.streak = streak{gist: current.Gist, address: current.Address, replaced: map[string]bool{}}
		}
		if was := c.formerGist(current.Address); c.wasDocument(current.Address) && !c.has(current.Address, current.Version) && was != current.Gist {
			c.streak.replaced[was] = true
		}
		if found != nil && len(c.streak.replaced) > 0 {
			c.keep(found.Name)
			c.streak.held, found = append(c.streak.held, *found), nil
		}
		if max(len(c.streak.held), len(c.streak.replaced)) == maxHeld {
			return c.settle(ctx)
		}
	}
	if found == nil {
		return nil
	}
	return c.offer(*found)
}

func (c *crawl) formerGist(address string) string {
	if i, ok := c.indexEarlier[address]; ok && c.has(address, c.earlier[i].Version) {
		return c.earlier[i].Gist
	}
	return address
}

// settle decides on a streak that no other page has ended, by asking again for a page that said something else.
func (c *crawl) settle(ctx context.Context) error {
	if len(c.streak.replaced) == 0 {
		return nil
	}
	for gist, address := range c.witnesses {
		if gist != c.streak.gist {
			if err := c.checkWitness(ctx, address); err != nil {
				return err
			}
			return c.release()
		}
	}
	if len(c.streak.replaced) > 1 {
		return errMaintenance
	}
	return c.release()
}

func (c *crawl) checkWitness(ctx context.Context, witness string) error {
	address, _ := url.Parse(witness) // enqueue wrote it
	response, err := c.visitor.getPage(ctx, witness, http.Header{"Accept": {acceptPages}})
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var again page
	if _, err := c.readPage(address, response, &again); err == nil && again.Gist == c.streak.gist {
		return errMaintenance
	}
	return nil
}

// release offers the pages that were held back.
func (c *crawl) release() error {
	if c.streak.gist != "" {
		c.witnesses[c.streak.gist] = c.streak.address
	}
	held := c.streak.held
	c.streak = streak{}
	for _, found := range held {
		if err := c.offer(found); err != nil {
			return err
		}
	}
	return nil
}
