package follow

import (
	"net/url"
	"testing"
)

func FuzzSitemap(f *testing.F) {
	f.Add([]byte(`<?xml version="1.0" encoding="ISO-8859-1"?><urlset><url><loc> https://e.test/a </loc><lastmod>2027-01-01</lastmod></url></urlset>`))
	f.Add([]byte(`<sitemapindex><sitemap><loc>/b.xml.gz</loc></sitemap></sitemapindex>`))
	f.Add([]byte("https://e.test/a\nhttps://e.test/b\n"))
	f.Fuzz(func(_ *testing.T, data []byte) { _, _ = parseSitemap(data) })
}

func FuzzALinkLeadsToTheWeb(f *testing.F) {
	f.Add(`<base href="/b/"><meta http-equiv=refresh content="0; url=c"><link rel=canonical href=d><a href="../e?x#y">`, "//E.test:443/a/../%2e%2e/b")
	page := &url.URL{Scheme: "https", Host: "e.test", Path: "/docs/a"}
	f.Fuzz(func(t *testing.T, markup, link string) {
		findLinks(page, []byte(markup), "text/html")
		if found := resolveLink(page, link); found != nil && found.Scheme != "http" && found.Scheme != "https" {
			t.Errorf("got %s", found)
		}
	})
}
