package search_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools/search"
)

func providers(url string) map[string]search.Options {
	return map[string]search.Options{
		"keyless": {TavilyURL: url},
		"tavily":  {TavilyURL: url, TavilyKey: fakesearch.TavilyKey},
		"brave":   {BraveURL: url, BraveKey: fakesearch.BraveKey},
		"searxng": {SearXNGURL: url + "/"},
	}
}

func start(t *testing.T) *fakesearch.Server {
	fake := fakesearch.New()
	t.Cleanup(fake.Close)
	return fake
}

func query(text string) tooltest.Arguments { return tooltest.Arguments{"query": text} }

func TestEveryProviderGivesTheSameResult(t *testing.T) {
	const asked = "tides & moon's pull"
	fake := start(t)
	first := fakesearch.Pages(asked)[0]
	for name, options := range providers(fake.URL) {
		tool := search.New(options)
		result := tooltest.Answers(t, tool, tooltest.Arguments{"query": asked, "recency": "week"})
		tooltest.Contains(t, result.Text, "1. **"+first.Title+"** <"+first.URL+"> — "+first.Snippet+"\n2. ")
		if len(result.Sources) != 5 || result.Sources[0].URL != first.URL || result.Sources[0].Title != first.Title {
			t.Errorf("%s: sources = %v", name, result.Sources)
		}
		if !slices.Contains([]string{"week", "pw"}, fake.Recency()) {
			t.Errorf("%s: recency = %q", name, fake.Recency())
		}
		tooltest.Contains(t, tooltest.Answers(t, tool, query(fakesearch.Nothing)).Text, "No results")
	}
}

func TestOnlyTheChosenProviderIsAsked(t *testing.T) {
	fake := start(t)
	options := search.Options{SearXNGURL: fake.URL, TavilyURL: fake.URL, TavilyKey: fakesearch.TavilyKey, BraveURL: fake.URL, BraveKey: fakesearch.BraveKey}
	fake.SetHook(func(fakesearch.Request) fakesearch.Fault { return fakesearch.Fault{Status: http.StatusBadGateway} })
	tooltest.Refuses(t, search.New(options), query("a"), "SearXNG", "502")
	options.SearXNGURL = ""
	tooltest.Refuses(t, search.New(options), query("b"), "Tavily", "502")
	options.TavilyKey = ""
	tooltest.Refuses(t, search.New(options), query("c"), "Brave", "502")
	if queries := fake.Queries(); !slices.Equal(queries, []string{"a", "b", "c"}) {
		t.Errorf("queries = %v", queries)
	}
}

func TestQuotasAndOutagesAreErrors(t *testing.T) {
	fake := start(t)
	for _, c := range []struct {
		provider string
		status   int
		want     string
	}{
		{"keyless", 200, "TAVILY_API_KEY"}, {"keyless", 429, "TAVILY_API_KEY"}, {"keyless", 503, "HTTP 503"},
		{"tavily", 429, "quota"}, {"tavily", 432, "quota"}, {"tavily", 433, "quota"}, {"brave", 429, "quota"},
		{"searxng", 200, "did not answer"}, {"searxng", 403, "search.formats"}, {"searxng", 429, "quota"},
	} {
		fake.SetHook(func(fakesearch.Request) fakesearch.Fault { return fakesearch.Fault{Status: c.status} })
		if text := tooltest.Refuses(t, search.New(providers(fake.URL)[c.provider]), query("tides"), c.want); strings.Contains(text, "Pay now") {
			t.Errorf("the provider's own words got through: %s", text)
		}
	}
}

func TestAReplyThatIsNotASearchIsAnError(t *testing.T) {
	for _, body := range []string{"<html>Prove that you are human</html>", "{}"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }))
		t.Cleanup(server.Close)
		for _, options := range providers(server.URL) {
			tooltest.Refuses(t, search.New(options), query("tides"), "not a list of results")
		}
	}
}

func TestWrongKeysAreNamedButNotShown(t *testing.T) {
	const key = "a-wrong-secret-key"
	fake := start(t)
	text := tooltest.Refuses(t, search.New(search.Options{TavilyURL: fake.URL, TavilyKey: key}), query("tides"), "TAVILY_API_KEY") +
		tooltest.Refuses(t, search.New(search.Options{BraveURL: fake.URL, BraveKey: key}), query("tides"), "BRAVE_API_KEY")
	if strings.Contains(text, key) {
		t.Errorf("the key leaked: %s", text)
	}
}

func TestResultsAreCappedAndStayText(t *testing.T) {
	fake := start(t)
	fake.SetPages(
		fakesearch.Page{Title: "Script", URL: "javascript:alert(1)"},
		fakesearch.Page{Title: "**A**\n\nB", URL: "https://pages.invalid/a b", Snippet: "[click](x) <!channel> " + strings.Repeat("é", 5000)},
		fakesearch.Page{Title: "Again", URL: "https://pages.invalid/a b"},
	)
	result := tooltest.Answers(t, search.New(providers(fake.URL)["searxng"]), query("tides"))
	tooltest.Contains(t, result.Text, `1. **\*\*A\*\* B** <https://pages.invalid/a%20b> — \[click\](x) \<!channel> é`, "é…")
	if len(result.Text) > 600 || len(result.Sources) != 1 {
		t.Errorf("%d bytes, sources %v", len(result.Text), result.Sources)
	}
}

func TestBadQueriesReachNoService(t *testing.T) {
	fake := start(t)
	for _, text := range []string{" ", strings.Repeat("é", 401), strings.Repeat("a ", 51)} {
		tooltest.Refuses(t, search.New(providers(fake.URL)["searxng"]), query(text), "give a query")
	}
	if queries := fake.Queries(); queries != nil {
		t.Errorf("sent %v", queries)
	}
}
