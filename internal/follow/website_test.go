package follow_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/follow"
)

// site serves pages with ETags. "SITE" in a page stands for its own address. A
// page such as "301 /there" or "429 60" is a status, with its Location or Retry-After.
type site struct {
	url string

	mu    sync.Mutex
	pages map[string]string
	// asked has each request, with "=" before it if the page was not modified.
	asked []string
	// once is served for a page's next request only.
	once map[string]string
}

func newSite(t *testing.T, pairs ...string) *site {
	s := &site{pages: map[string]string{}, once: map[string]string{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.url = server.URL
	s.set(pairs...)
	return s
}

func (s *site) set(pairs ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for pair := range slices.Chunk(pairs, 2) {
		s.pages[pair[0]] = pair[1]
	}
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	page, ok := s.once[r.RequestURI]
	if delete(s.once, r.RequestURI); !ok {
		page = s.pages[r.RequestURI]
	}
	page = strings.ReplaceAll(page, "SITE", s.url)
	tag := fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE([]byte(page)))
	if r.Header.Get("If-None-Match") == tag {
		s.asked = append(s.asked, "="+r.RequestURI)
	} else {
		s.asked = append(s.asked, r.RequestURI)
	}
	first, rest, _ := strings.Cut(page, " ")
	switch status, err := strconv.Atoi(first); {
	case page == "":
		http.NotFound(w, r)
		return
	case err == nil:
		w.Header().Set("Location", rest)
		w.Header().Set("Retry-After", rest)
		w.WriteHeader(status)
		return
	case strings.HasSuffix(r.URL.Path, ".gz"):
		packed := gzip.NewWriter(w)
		_, _ = packed.Write([]byte(page))
		_ = packed.Close()
		return
	}
	w.Header().Set("ETag", tag)
	http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader([]byte(page)))
}

func (s *site) expectAsked(t *testing.T, want string) {
	t.Helper()
	if got := s.takeAsked(); got != want {
		t.Errorf("asked for %q, want %q", got, want)
	}
}

func (s *site) takeAsked() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	asked := strings.Join(s.asked, " ")
	s.asked = nil
	return asked
}

func (s *site) follow(t *testing.T, spec follow.Spec) *follower {
	f := newFollower(t, spec)
	f.trim = s.url
	return f
}

func page(text string, links ...string) string {
	for _, link := range links {
		text += `<a href="` + link + `">link</a>`
	}
	return "<html>" + text
}

// urlset takes addresses, each of which may be followed by a space and its lastmod.
func urlset(entries ...string) string {
	text := "\ufeff\n" + `<?xml version="1.0" encoding="ISO-8859-1"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">`
	for _, entry := range entries {
		address, modified, _ := strings.Cut(entry, " ")
		text += "<url><loc>\n" + address + "\n</loc><lastmod>" + modified + "</lastmod></url>"
	}
	return text + "</urlset>"
}

func TestACrawlStaysUnderItsPrefixAndObeysRobots(t *testing.T) {
	other := newSite(t)
	s := newSite(t,
		"/robots.txt", "\ufeffDisallow: /docs/a\nUser-agent: *\nDisallow: /\n\nUser-agent: errand\nDisallow: /docs/private\nDisallow: /*?edit\nDisallow: /docs/privé",
		"/docs", "301 /docs/",
		"/docs/", page(`<a rel="nofollow" href="history">`, "a#top", "a?utm_source=x", "a?edit=1", "a?sort=up", "index.html", "private/pay", "privé", "/docs-old/", "../blog",
			"%2e%2e/blog", "logo.png", "plan.pdf", "app.js", "dead", "away", "old", "mailto:a@x.example", other.url+"/docs/"),
		"/docs/a", page(`<base href="/docs/deep/">`, "caf%c3%a9", "café"),
		"/docs/a?sort=up", page(`<link rel="canonical" href="/docs/a">sorted`),
		"/docs/deep/caf%C3%A9", page(`<link rel="canonical" href="/docs/">café`),
		"/docs/old", page(`<meta http-equiv="refresh" content="0; url=new">`), "/docs/new", page("new"),
		"/docs/plan.pdf", "%PDF-1.4", "/docs/app.js", "run()", "/docs/away", "302 "+other.url)
	s.set("/docs/index.html", s.pages["/docs/"])
	f := s.follow(t, follow.Spec{Website: s.url + "/docs"})
	f.expect("+/docs/ +/docs/a +/docs/deep/caf%C3%A9 +/docs/new +/docs/plan.pdf")
	s.expectAsked(t, "/robots.txt /docs /docs/ /docs/a /docs/a?sort=up /docs/index.html /docs/plan.pdf /docs/app.js /docs/dead /docs/away /docs/old /docs/deep/caf%C3%A9 /docs/new")
	other.expectAsked(t, "")
	f.expectDocument("/docs/new", page("new"), s.url+"/docs/new")
	if web, pdf := f.kept["/docs/new"].MediaType, f.kept["/docs/plan.pdf"].MediaType; web != "text/html; charset=utf-8" || pdf != "application/pdf" {
		t.Errorf("got %q and %q", web, pdf)
	}
	f.expect("")
}

func TestACrawlFindsChangesBehindUnchangedPages(t *testing.T) {
	s := newSite(t, "/", page("home", "hub"), "/hub", page("hub", "a", "b", "later"), "/a", page("a"), "/b", page("b"))
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("+/ +/a +/b +/hub")
	s.takeAsked()
	s.set("/a", page("changed"), "/b", "410", "/later", page("later"))
	f.expect("+/a +/later -/b")
	s.expectAsked(t, "/robots.txt =/ =/hub /a /b /later")

	f.known[s.url+"/later"] = "" // the caller wants it again
	f.expect("+/later")
	f.expectDocument("/later", page("later"), s.url+"/later")
	f.options.Cache = t.TempDir() // as on another replica
	f.expect("")

	s.set("/hub", page("hub", "a"), "/a", "301 /moved", "/moved", page("changed"))
	f.expect("+/hub +/moved -/a -/later")
	s.set("/robots.txt", "User-agent: *\nDisallow: /moved")
	f.expect("-/moved")
}

func TestAPassingFailureRemovesNoPage(t *testing.T) {
	pages := []string{"/robots.txt", "", "/", page("home", "hub"), "/hub", page("hub", "a", "b"), "/a", page("a"), "/b", page("b")}
	s := newSite(t, pages...)
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("+/ +/a +/b +/hub")
	for _, failure := range []string{"500", "503", "403", "302 /login?secret", strings.Repeat("x", document.MaxBytes+1)} {
		s.set("/hub", failure)
		f.expect("!/hub")
	}
	s.set(pages...)
	f.expect("+/hub")
	for _, failure := range []string{"500", "404", "301 https://x.example/"} {
		s.set("/", failure)
		f.expectFailure("cannot read " + s.url)
	}
	s.set("/", page("back soon"))
	f.expect("+/")
	s.set("/hub", page("back soon"), "/a", page("back soon"), "/b", page("back soon"))
	f.expectFailure("the same page")
	s.set(pages...)
	s.set("/robots.txt", "500")
	s.takeAsked()
	f.expectFailure("robots.txt")
	s.expectAsked(t, "/robots.txt")
	s.set("/robots.txt", "", "/hub", "500", "/b", "404")
	f.expect("!/hub +/ -/b")
}

func TestAnAddressThatNeverGaveAPageHoldsNothingBack(t *testing.T) {
	s := newSite(t, "/", page("home", "latest", "admin", "old"), "/latest", "500", "/admin", "403", "/old", page("old"), "/v2", page("v2"))
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("!/admin !/latest +/ +/old")
	s.set("/", page("home", "latest", "admin"), "/latest", "302 /v2")
	f.expect("!/admin +/ +/v2 -/latest -/old")
}

func TestSitemaps(t *testing.T) {
	other, today := newSite(t), time.Now().UTC().Format(time.DateOnly)
	s := newSite(t,
		"/sitemap.xml", "<sitemapindex><sitemap><loc>SITE/one.xml.gz</loc></sitemap><sitemap><loc>SITE/two.txt</loc></sitemap><sitemap><loc>SITE/sitemap.xml</loc></sitemap></sitemapindex>",
		"/one.xml.gz", urlset("SITE/docs/a 2020-01-01", "SITE/docs/b "+today, other.url+"/docs/c"), "/two.txt", "SITE/docs/c?x=1&y=2\r\nSITE/blog\r\n",
		"/docs/a", page("a", "unlisted"), "/docs/b", page("b"), "/docs/c?x=1&y=2", page("c"), "/blog", page("blog"), "/docs/unlisted", page("unlisted"))
	s.follow(t, follow.Spec{Sitemap: s.url + "/sitemap.xml"}).expect("+/blog +/docs/a +/docs/b +/docs/c?x=1&y=2")
	f := s.follow(t, follow.Spec{Sitemap: s.url + "/sitemap.xml", Website: s.url + "/docs/"})
	f.expect("+/docs/a +/docs/b +/docs/c?x=1&y=2")
	s.takeAsked()
	s.set("/docs/b", page("again today"))
	f.expect("+/docs/b")
	s.expectAsked(t, "/sitemap.xml /one.xml.gz /two.txt /robots.txt /docs/b =/docs/c?x=1&y=2")
	other.expectAsked(t, "")

	s.set("/one.xml.gz", urlset("SITE/docs/a 2020-01-02", "SITE/docs/b"), "/docs/a", page("changed"))
	for _, broken := range []string{"500", page("back soon"), strings.TrimSuffix(urlset("SITE/docs/b"), "</urlset>")} {
		s.set("/two.txt", broken)
		f.expectFailure("two.txt")
	}
	f.expectDocument("/docs/a", page("changed"), s.url+"/docs/a")
	s.set("/two.txt", urlset(), "/docs/b", "500")
	f.expect("!/docs/b -/docs/c?x=1&y=2")
	s.set("/sitemap.xml", urlset())
	f.expectFailure("lists no page")

	var many []string
	for i := range 10_001 {
		many = append(many, fmt.Sprint("SITE/docs/", i))
	}
	s.set("/sitemap.xml", strings.Join(many, "\n"))
	s.takeAsked()
	f.expectFailure("more than 10000 pages")
	s.expectAsked(t, "/sitemap.xml")
}

func TestABusySiteIsLeftAlone(t *testing.T) {
	s := newSite(t, "/", page("home", "a", "b"), "/a", page("a"), "/b", page("b"))
	s.once["/a"] = "503 0"
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("+/ +/a +/b")
	s.expectAsked(t, "/robots.txt / /a /a /b")
	s.set("/a", "429 3600")
	f.expectFailure("limiting requests")
	f.expectFailure("limiting requests")
	s.expectAsked(t, "/robots.txt =/ /a")
}

func TestAPrivateSiteMustBeAllowed(t *testing.T) {
	s := newSite(t, "/", page("home"), "/sitemap.xml", urlset("SITE/"))
	for _, spec := range []follow.Spec{{Website: s.url}, {Sitemap: s.url + "/sitemap.xml"}} {
		f := s.follow(t, spec)
		f.options.Allow = nil
		f.expectFailure("fetch.allow")
	}
	// Allowed by name, it may not send the crawler to an address that is not.
	front := newSite(t, "/sitemap.xml", "302 "+s.url+"/sitemap.xml")
	f := newFollower(t, follow.Spec{Sitemap: strings.Replace(front.url, "127.0.0.1", "localhost", 1) + "/sitemap.xml"})
	f.options.Allow = []string{"localhost"}
	f.expectFailure("fetch.allow")
	front.expectAsked(t, "/sitemap.xml")
	s.expectAsked(t, "")
}

func TestANoticeOfMaintenanceReplacesNoPage(t *testing.T) {
	paths := []string{"/", "/apples", "/bananas", "/cherries"}
	for name, notice := range map[string]func(path string) string{
		"the same": func(string) string { return page("Back soon") },
		"with details": func(path string) string {
			return page(fmt.Sprintf("<p>%s is back soon. Request a%d.<script>%q</script>", path, len(path), path[1:]), "/status")
		},
		"noindex": func(string) string { return page(`<meta name="robots" content="noindex">Back soon`) },
	} {
		for _, listed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, listed), func(t *testing.T) {
				pages := []string{"/", page("home", paths[1:]...), "/apples", page("red"), "/bananas", page("yellow"), "/cherries", page("dark")}
				s := newSite(t, pages...)
				spec := follow.Spec{Website: s.url}
				if s.set("/map.xml", urlset("SITE/ 2020-01-01", "SITE/apples", "SITE/bananas 2020-01-01", "SITE/cherries 2020-01-01")); listed {
					spec.Sitemap = s.url + "/map.xml"
				}
				f := s.follow(t, spec)
				f.expect("+/ +/apples +/bananas +/cherries")
				for _, path := range append(paths, "/status") {
					s.set(path, notice(path))
				}
				for attempt := range 4 {
					if attempt == 2 {
						f.options.Cache = t.TempDir() // as on another replica
					}
					if events, err := f.read(); events != "" || err == nil {
						t.Fatalf("read %d gave %q and %v", attempt, events, err)
					}
				}
				s.set(pages...)
				f.expect("")

				// It begins in the middle of a crawl.
				for _, path := range paths {
					s.set(path, notice(path))
				}
				s.once["/"] = pages[1]
				if events, err := f.read(); !listed && (events != "" || err == nil) {
					t.Fatalf("got %q and %v", events, err)
				}
			})
		}
	}
}

func TestPagesMayBecomeAlikeOnASiteThatIsUp(t *testing.T) {
	s := newSite(t, "/", page("home", "a", "b"), "/a", page("apples"), "/b", page("bananas"))
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("+/ +/a +/b")
	s.set("/a", page("Withdrawn"), "/b", page("Withdrawn"))
	f.expect("+/a -/b")
}

func TestAPageThatAsksNotToBeIndexedIsOnlyFollowed(t *testing.T) {
	s := newSite(t, "/", page("home", "a"), "/a", page("a", "b"), "/b", page("b"))
	f := s.follow(t, follow.Spec{Website: s.url})
	f.expect("+/ +/a +/b")
	s.set("/a", page(`<meta name="Robots" content="follow, NOINDEX">a`, "b"), "/b", page(`<meta name="otherbot" content="noindex">b`))
	f.expect("+/b -/a")
}
