package search

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/errandbot/errand/tools/internal/webapi"
)

type searxng struct{ origin string }

func (searxng) String() string { return "SearXNG" }

func (s searxng) request(in input) webapi.Request {
	query := url.Values{"q": {in.Query}, "format": {"json"}}
	if in.Recency != "" {
		query.Set("time_range", in.Recency)
	}
	return webapi.Request{Origin: s.origin, Path: "/search", Query: query}
}

func (searxng) results(reply webapi.Reply) ([]page, error) {
	var body struct {
		Results []struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Content string `json:"content"`
			Date    string `json:"publishedDate"`
		} `json:"results"`
		Unresponsive []json.RawMessage `json:"unresponsive_engines"`
	}
	err := json.Unmarshal(reply.Body, &body)
	switch {
	case reply.Status == http.StatusForbidden:
		return nil, errors.New("it refuses to answer in JSON; an admin should list json under search.formats in its settings.yml")
	case reply.Status != http.StatusOK:
		return nil, statusError(reply.Status)
	case err != nil, body.Results == nil:
		return nil, errUnreadable
	case len(body.Results) == 0 && len(body.Unresponsive) > 0:
		return nil, errors.New("the engines behind it did not answer; try again later")
	}
	var pages []page
	for _, result := range body.Results {
		date, _, _ := strings.Cut(result.Date, "T")
		pages = append(pages, page{title: result.Title, url: result.URL, snippet: result.Content, date: date})
	}
	return pages, nil
}
