// Package remote holds what the tools that call an admin's own services over
// HTTP have in common. Their URLs and headers may be secrets, so no error here
// repeats one.
package remote

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode"
)

const maxRedirects = 5

var headerName = regexp.MustCompile("^[a-zA-Z0-9!#$%&'*+.^_`|~-]+$")

// ParseURL accepts only an absolute HTTP or HTTPS URL.
func ParseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("url must be a valid address that starts with https:// or http://")
	}
	return parsed, nil
}

// CheckHeader refuses a header that cannot be sent as it is.
func CheckHeader(name, value string) error {
	if !headerName.MatchString(name) {
		return errors.New("a header's name may hold only letters, digits and dashes; write headers as Name: value")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("header %s cannot hold a line break or another control character", name)
	}
	return nil
}

// SameOrigin is an http.Client's CheckRedirect. It keeps headers and arguments
// from any other host, port or scheme than the one that was configured.
func SameOrigin(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if next.URL.Scheme != first.Scheme || !strings.EqualFold(next.URL.Host, first.Host) {
		return fmt.Errorf("refused a redirect to %s://%s; if the service has moved, change its url in bot.yaml", next.URL.Scheme, next.URL.Host)
	}
	if len(via) > maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	return nil
}

// Watch returns a copy of a request, and a flag that is set once it has a
// connection. A request that fails without one was certainly not received.
func Watch(request *http.Request) (*http.Request, *atomic.Bool) {
	connected := new(atomic.Bool)
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	return request.Clone(httptrace.WithClientTrace(request.Context(), trace)), connected
}
