package search

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/errandbot/errand/tools/internal/webapi"
)

// Tavily's own statuses for a spent plan and a spent pay-as-you-go limit.
const (
	statusPlanLimit     = 432
	statusSpendingLimit = 433
)

// tavily is keyless when it has no key.
type tavily struct{ origin, key string }

func (tavily) String() string { return "Tavily" }

func (t tavily) request(in input) webapi.Request {
	body, _ := json.Marshal(struct { // strings and numbers always encode
		Query      string `json:"query"`
		MaxResults int    `json:"max_results"`
		TimeRange  string `json:"time_range,omitempty"`
	}{in.Query, maxResults, in.Recency})
	header := http.Header{"X-Tavily-Access-Mode": {"keyless"}}
	if t.key != "" {
		header = http.Header{"Authorization": {"Bearer " + t.key}}
	}
	return webapi.Request{Origin: t.origin, Path: "/search", Header: header, JSON: string(body)}
}

func (t tavily) results(reply webapi.Reply) ([]page, error) {
	var body struct {
		Results []struct {
			Title   string `json:"title"`
			URL     string `json:"url"`
			Content string `json:"content"`
			Date    string `json:"published_date"`
		} `json:"results"`
		// Error is the keyless mode's refusal, which may come with any status.
		Error *struct{} `json:"error"`
	}
	err := json.Unmarshal(reply.Body, &body)
	switch {
	case t.key == "" && (body.Error != nil || reply.Status == http.StatusTooManyRequests || reply.Status == http.StatusUnauthorized):
		return nil, errors.New("its allowance for use without a key is used up or refused; an admin can set TAVILY_API_KEY, BRAVE_API_KEY or SEARXNG_URL")
	case reply.Status == http.StatusUnauthorized:
		return nil, errors.New("it refused the key; an admin should check TAVILY_API_KEY")
	case reply.Status == statusPlanLimit, reply.Status == statusSpendingLimit:
		return nil, errQuota
	case reply.Status != http.StatusOK:
		return nil, statusError(reply.Status)
	case err != nil, body.Results == nil:
		return nil, errUnreadable
	}
	var pages []page
	for _, result := range body.Results {
		pages = append(pages, page{title: result.Title, url: result.URL, snippet: result.Content, date: result.Date})
	}
	return pages, nil
}
