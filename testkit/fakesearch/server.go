// Package fakesearch stands in for Tavily, Brave and SearXNG. Every query but
// Nothing finds pages that are made up from it.
package fakesearch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"html"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"github.com/errandbot/errand/testkit/fakeservice"
)

// The services, as a hook sees them.
const (
	Tavily  = "tavily"
	Brave   = "brave"
	SearXNG = "searxng"
)

// The only keys that the fake accepts.
const (
	TavilyKey = "tvly-test-key-0001"
	BraveKey  = "brave-test-key-0001"
)

// Nothing is the one query without results.
const Nothing = "xyzzy nothing matches"

type (
	// Request is what a hook sees.
	Request = fakeservice.Request
	// Fault is what a hook returns. With status 200, keyless Tavily sends its
	// quota error, and SearXNG says that its engines did not answer.
	Fault = fakeservice.Fault

	object = fakeservice.Object
)

// Page is one result.
type Page struct{ Title, URL, Snippet string }

// Server is the fake.
type Server struct {
	*fakeservice.Server
	pages   atomic.Pointer[[]Page]
	recency atomic.Pointer[string]
}

// New starts the fake on loopback.
func New() *Server {
	s := &Server{Server: fakeservice.New()}
	s.recency.Store(new(""))
	mux := http.NewServeMux()
	mux.HandleFunc("POST /search", s.tavily)
	mux.HandleFunc("GET /res/v1/web/search", s.brave)
	mux.HandleFunc("GET /search", s.searxng)
	s.Start(mux)
	return s
}

// Env points a bot at the fake as its SearXNG.
func (s *Server) Env() []string { return []string{"SEARXNG_URL=" + s.URL} }

// Queries returns what was searched for, in order.
func (s *Server) Queries() []string { return s.Subjects(Tavily, Brave, SearXNG) }

// Recency returns the time filter of the last search, as it was sent.
func (s *Server) Recency() string { return *s.recency.Load() }

// SetPages makes every query find these pages, such as ones that a test serves.
func (s *Server) SetPages(pages ...Page) { s.pages.Store(&pages) }

// Pages returns what query finds unless SetPages was called. Their host is
// reserved, and never resolves.
func Pages(query string) []Page {
	if query == Nothing {
		return nil
	}
	id := crc32.ChecksumIEEE([]byte(query))
	pages := make([]Page, 8)
	for i := range pages {
		pages[i] = Page{
			Title:   fmt.Sprintf("Page %d on %s", i+1, query),
			URL:     fmt.Sprintf("https://pages.invalid/%08x/%d", id, i+1),
			Snippet: fmt.Sprintf("Finding %d of %08x.", i+1, id),
		}
	}
	return pages
}

// Shows reports whether text, such as a request to the model, holds the first
// result for query.
func Shows(text, query string) bool {
	pages := Pages(query)
	return len(pages) > 0 && strings.Contains(text, pages[0].Snippet)
}

func (s *Server) find(query, recency string, limit int, render func(Page) object) []object {
	s.recency.Store(&recency)
	pages := Pages(query)
	if set := s.pages.Load(); set != nil {
		pages = *set
	}
	results := []object{}
	for _, page := range pages[:min(limit, len(pages))] {
		results = append(results, render(page))
	}
	return results
}

func plainResult(page Page) object {
	return object{"title": page.Title, "url": page.URL, "content": page.Snippet, "score": 0.9, "publishedDate": nil}
}

func validQuery(query string) bool { return query != "" && utf8.RuneCountInString(query) <= 400 }

func validRange(name string) bool {
	return slices.Contains([]string{"", "day", "week", "month", "year"}, name)
}

func (s *Server) tavily(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, message string) {
		fakeservice.Reply(w, status, object{"detail": object{"error": message}})
	}
	authorization := r.Header.Get("Authorization")
	keyless := authorization == "" && r.Header.Get("X-Tavily-Access-Mode") == "keyless"
	if !keyless && authorization != "Bearer "+TavilyKey {
		refuse(http.StatusUnauthorized, "Unauthorized: missing or invalid API key "+authorization)
		return
	}
	var body struct {
		Query      string `json:"query"`
		MaxResults int    `json:"max_results"`
		TimeRange  string `json:"time_range"`
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if decoder.Decode(&body) != nil || r.Header.Get("Content-Type") != "application/json" ||
		!validQuery(body.Query) || !validRange(body.TimeRange) || body.MaxResults < 0 || body.MaxResults > 20 {
		refuse(http.StatusBadRequest, "Invalid request.")
		return
	}
	switch status := s.Admit(r, Request{Service: Tavily, Subject: body.Query}); {
	case status == 0:
		fakeservice.Reply(w, http.StatusOK, object{"query": body.Query, "results": s.find(body.Query, body.TimeRange, cmp.Or(body.MaxResults, 5), plainResult)})
	case keyless && status < http.StatusInternalServerError:
		fakeservice.Reply(w, status, object{"error": object{
			"code": "daily_cap_reached", "message": "Pay now to continue.", "window": "day", "retry_after_seconds": 3600,
		}})
	default:
		refuse(status, "The request could not be served.")
	}
}

func (s *Server) brave(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code string) {
		fakeservice.Reply(w, status, object{"type": "ErrorResponse", "error": object{"code": code, "detail": "The request was refused."}})
	}
	if r.Header.Get("X-Subscription-Token") != BraveKey {
		refuse(http.StatusUnprocessableEntity, "SUBSCRIPTION_TOKEN_INVALID")
		return
	}
	query, freshness := r.FormValue("q"), r.FormValue("freshness")
	count, err := strconv.Atoi(cmp.Or(r.FormValue("count"), "20"))
	if err != nil || count < 1 || count > 20 || !validQuery(query) || len(strings.Fields(query)) > 50 ||
		!slices.Contains([]string{"", "pd", "pw", "pm", "py"}, freshness) {
		refuse(http.StatusUnprocessableEntity, "VALIDATION")
		return
	}
	if status := s.Admit(r, Request{Service: Brave, Subject: query}); status != 0 {
		refuse(status, "RATE_LIMITED")
		return
	}
	results := s.find(query, freshness, count, func(page Page) object {
		return object{"title": html.EscapeString(page.Title), "url": page.URL, "description": "<strong>" + html.EscapeString(page.Snippet) + "</strong>"}
	})
	reply := object{"type": "search"}
	if len(results) > 0 {
		reply["web"] = object{"results": results}
	}
	fakeservice.Reply(w, http.StatusOK, reply)
}

func (s *Server) searxng(w http.ResponseWriter, r *http.Request) {
	query, timeRange := r.FormValue("q"), r.FormValue("time_range")
	if r.FormValue("format") != "json" {
		fmt.Fprintln(w, "<!DOCTYPE html><title>SearXNG</title>")
		return
	}
	if query == "" || !validRange(timeRange) {
		fakeservice.Reply(w, http.StatusBadRequest, object{"error": "Invalid query or time_range"})
		return
	}
	switch status := s.Admit(r, Request{Service: SearXNG, Subject: query}); status {
	case 0:
		fakeservice.Reply(w, http.StatusOK, object{"query": query, "results": s.find(query, timeRange, 30, plainResult), "unresponsive_engines": []string{}})
	case http.StatusOK:
		fakeservice.Reply(w, status, object{"query": query, "results": []object{}, "unresponsive_engines": [][]string{{"duckduckgo", "CAPTCHA"}}})
	default:
		http.Error(w, http.StatusText(status), status)
	}
}
