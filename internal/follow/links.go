package follow

import (
	"bytes"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
)

const maxAddressBytes = 2000

// scope is the part of the web that a source follows.
type scope struct {
	site string
	// prefix has no slash at its end.
	prefix string
}

// scopeOf takes an address such as /docs/index.html to mean all of /docs.
func scopeOf(start *url.URL) scope {
	prefix := start.Path
	if slices.Contains([]string{".html", ".htm", ".php", ".aspx"}, path.Ext(prefix)) {
		prefix = path.Dir(prefix)
	}
	return scope{siteOf(start), strings.TrimSuffix(prefix, "/")}
}

// siteOf ignores the scheme and "www.", between which sites redirect.
func siteOf(address *url.URL) string { return strings.TrimPrefix(address.Host, "www.") }

func (s scope) String() string { return s.site + s.prefix + "/" }

func (s scope) contains(address *url.URL) bool {
	return siteOf(address) == s.site && strings.HasPrefix(path.Clean("/"+address.Path)+"/", s.prefix+"/")
}

// resolveLink gives the one spelling of a web page's address, or nil for any other link.
func resolveLink(base *url.URL, link string) *url.URL {
	address, err := base.Parse(strings.TrimSpace(link))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || len(link) > maxAddressBytes {
		return nil
	}
	usualPort := ":443"
	if address.Scheme == "http" {
		usualPort = ":80"
	}
	address.Host = strings.TrimSuffix(strings.ToLower(address.Host), usualPort)
	// Browsers take "é" and "%c3%a9" for one path, but not "/" and "%2F".
	if !strings.Contains(strings.ToUpper(address.RawPath), "%2F") {
		address.RawPath = ""
	}
	address = address.ResolveReference(&url.URL{}) // drops any dots that were escaped
	address.User, address.Fragment, address.RawFragment, address.ForceQuery = nil, "", "", false
	if address.Path == "" {
		address.Path = "/"
	}
	parameters := strings.Split(strings.ReplaceAll(strings.ToValidUTF8(address.RawQuery, ""), " ", "%20"), "&")
	address.RawQuery = strings.Join(slices.DeleteFunc(parameters, func(p string) bool { return strings.HasPrefix(p, "utm_") }), "&")
	return address
}

// pageLinks are where a web page leads.
type pageLinks struct {
	base  *url.URL
	links []string
	// forwards is set if the page only sends the browser on, or is a view of the
	// same path with another query. It names the page to read in its place.
	forwards string
	// noIndex says that it asks to be left out of searches.
	noIndex bool
}

// forbidsIndex reads a robots meta tag or an X-Robots-Tag header, which may be for one crawler only.
func forbidsIndex(rules string) bool {
	rules = strings.ToLower(rules)
	if crawler, rest, named := strings.Cut(rules, ":"); named && !strings.ContainsAny(crawler, ",") && !strings.HasPrefix(crawler, "max-") {
		if rules = rest; strings.TrimSpace(crawler) != "errand" {
			return false
		}
	}
	return slices.ContainsFunc(strings.Split(rules, ","), func(rule string) bool {
		return slices.Contains([]string{"noindex", "none"}, strings.TrimSpace(rule))
	})
}

func findLinks(page *url.URL, data []byte, contentType string) pageLinks {
	found := pageLinks{base: page}
	text, err := charset.NewReader(bytes.NewReader(data), contentType)
	if err != nil {
		return found // the page is empty
	}
	for tags := html.NewTokenizer(text); ; {
		switch tags.Next() {
		case html.ErrorToken:
			return found
		case html.StartTagToken, html.SelfClosingTagToken:
			found.add(page, tags.Token())
		}
	}
}

func (p *pageLinks) add(page *url.URL, tag html.Token) {
	attribute := func(name string) string {
		if i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
			return tag.Attr[i].Val
		}
		return ""
	}
	related := func(kind string) bool {
		return slices.Contains(strings.Fields(strings.ToLower(attribute("rel"))), kind)
	}
	switch tag.DataAtom {
	case atom.A, atom.Area:
		if !related("nofollow") {
			p.links = append(p.links, attribute("href"))
		}
	case atom.Frame, atom.Iframe:
		p.links = append(p.links, attribute("src"))
	case atom.Base:
		if base := resolveLink(page, attribute("href")); base != nil {
			p.base = base
		}
	case atom.Meta:
		if name := strings.ToLower(attribute("name")); (name == "robots" || name == "errand") && forbidsIndex(attribute("content")) {
			p.noIndex = true
		}
		delay, target, _ := strings.Cut(attribute("content"), "=")
		if strings.EqualFold(attribute("http-equiv"), "refresh") && strings.HasPrefix(delay, "0") && target != "" {
			p.forwards = strings.Trim(target, `'"`)
		}
	case atom.Link:
		// Sites often name a wrong canonical page, so it is believed only about the query.
		if canonical := resolveLink(p.base, attribute("href")); related("canonical") && canonical != nil &&
			canonical.Host == page.Host && canonical.Path == page.Path && canonical.RawQuery != page.RawQuery {
			p.forwards = canonical.String()
		}
	}
}
