package search

import (
	"encoding/json"
	"errors"
	"html"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/errandbot/errand/tools/internal/webapi"
)

type brave struct{ origin, key string }

func (brave) String() string { return "Brave" }

func (b brave) request(in input) webapi.Request {
	query := url.Values{"q": {in.Query}, "count": {strconv.Itoa(maxResults)}, "text_decorations": {"false"}}
	if in.Recency != "" {
		query.Set("freshness", "p"+in.Recency[:1]) // pd, pw, pm, py
	}
	return webapi.Request{Origin: b.origin, Path: "/res/v1/web/search", Query: query, Header: http.Header{"X-Subscription-Token": {b.key}}}
}

func (brave) results(reply webapi.Reply) ([]page, error) {
	var body struct {
		Type string `json:"type"`
		// Web is absent when nothing was found.
		Web struct {
			Results []struct {
				Title       string `json:"title"`
				URL         string `json:"url"`
				Description string `json:"description"`
				Age         string `json:"age"`
			} `json:"results"`
		} `json:"web"`
		Error struct {
			Code string `json:"code"`
		} `json:"error"`
	}
	err := json.Unmarshal(reply.Body, &body)
	switch {
	case body.Error.Code == "SUBSCRIPTION_TOKEN_INVALID":
		return nil, errors.New("it refused the key; an admin should check BRAVE_API_KEY")
	case reply.Status != http.StatusOK:
		return nil, statusError(reply.Status)
	case err != nil, body.Type != "search":
		return nil, errUnreadable
	}
	var pages []page
	for _, result := range body.Web.Results {
		pages = append(pages, page{title: unmark(result.Title), url: result.URL, snippet: unmark(result.Description), date: result.Age})
	}
	return pages, nil
}

var highlights = strings.NewReplacer("<strong>", "", "</strong>", "")

// unmark turns Brave's HTML, which has entities and highlights, into text.
func unmark(text string) string { return html.UnescapeString(highlights.Replace(text)) }
