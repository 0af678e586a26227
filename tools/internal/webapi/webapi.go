// Package webapi calls the small JSON services behind the weather and search tools.
package webapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/errandbot/errand/internal/httpx"
)

const (
	maxReplyBytes = 4 << 20
	maxRedirects  = 3
)

// Client sends requests that may carry a key.
type Client struct{ http *http.Client }

// NewClient follows redirects only within a host, since a key in a custom
// header would travel along.
func NewClient() Client {
	client := httpx.Client()
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if next.URL.Hostname() != via[0].URL.Hostname() || len(via) > maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return Client{client}
}

// Request is a GET, or a POST if it has a body.
type Request struct {
	Origin string
	Path   string
	Query  url.Values
	Header http.Header
	// JSON is the body.
	JSON string
}

// Reply is a response of any status.
type Reply struct {
	Status int
	Body   []byte
}

// Do sends request. Its errors never hold the URL, where a key may be.
func (c Client) Do(ctx context.Context, request Request) (Reply, error) {
	method := http.MethodGet
	if request.JSON != "" {
		method = http.MethodPost
	}
	address := strings.TrimSuffix(request.Origin, "/") + request.Path
	outgoing, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(request.JSON))
	if err != nil {
		return Reply{}, Cause(err)
	}
	outgoing.URL.RawQuery = request.Query.Encode()
	if request.Header != nil {
		outgoing.Header = request.Header
	}
	outgoing.Header.Set("User-Agent", httpx.UserAgent)
	outgoing.Header.Set("Accept", "application/json")
	if request.JSON != "" {
		outgoing.Header.Set("Content-Type", "application/json")
	}

	response, err := c.http.Do(outgoing)
	if err != nil {
		return Reply{}, Cause(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplyBytes))
	if err != nil {
		return Reply{}, fmt.Errorf("reading the reply: %w", err)
	}
	return Reply{Status: response.StatusCode, Body: body}, nil
}

// Cause returns the error of an HTTP client without the URL that it quotes.
func Cause(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer in time (%w)", context.DeadlineExceeded)
	}
	return httpx.WithoutURL(err)
}
