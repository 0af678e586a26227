package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/temoto/robotstxt"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/internal/netguard"
)

const (
	defaultPause   = 200 * time.Millisecond
	requestTimeout = time.Minute
	maxTries       = 3
	// maxWait is the longest Retry-After that is waited for, and the longest Crawl-delay.
	maxWait = time.Minute
	// maxRobotsBytes is what RFC 9309 has a crawler read.
	maxRobotsBytes = 500 << 10
)

// busyError says that a website wants no more requests for now.
type busyError struct{ until time.Time }

func (b busyError) Error() string {
	return "the website is limiting requests; it will be asked again after " + b.until.UTC().Format("2 Jan 15:04 MST")
}

// visitor makes a website's requests: one at a time, paced, and through the guard.
type visitor struct {
	transport *http.Transport
	pause     time.Duration
	next      time.Time
	// rules has the robots.txt of each origin met so far.
	rules map[string]*robotstxt.Group
}

func newVisitor(options Options) *visitor {
	return &visitor{
		transport: netguard.Transport(options.Allow, "fetch.allow"),
		pause:     cmp.Or(options.Pause, defaultPause), rules: map[string]*robotstxt.Group{},
	}
}

// getPage does not follow redirects, whose targets must pass the same checks as links.
func (v *visitor) getPage(ctx context.Context, address string, header http.Header) (*http.Response, error) {
	return v.get(ctx, address, header, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse })
}

func (v *visitor) getFile(ctx context.Context, address string) (*http.Response, error) {
	return v.get(ctx, address, http.Header{}, nil)
}

// get tries again when the server says that it is busy.
func (v *visitor) get(ctx context.Context, address string, header http.Header, redirect func(*http.Request, []*http.Request) error) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, httpx.WithoutURL(err)
	}
	request.Header = header
	request.Header.Set("User-Agent", httpx.UserAgent)
	client := http.Client{Transport: v.transport, Timeout: requestTimeout, CheckRedirect: redirect}
	for try := 1; ; try++ {
		if err := clock.Sleep(ctx, time.Until(v.next)); err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		v.next = time.Now().Add(v.pause)
		if err != nil {
			return nil, httpx.WithoutURL(err)
		}
		wait, asked := retryAfter(response.Header)
		if busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable && asked; !busy {
			return response, nil
		}
		_ = response.Body.Close()
		if !asked {
			wait = v.pause * time.Duration(10*try)
		}
		if v.next = clock.Later(v.next, time.Now().Add(wait)); try == maxTries || wait > maxWait {
			return nil, busyError{v.next}
		}
	}
}

func retryAfter(header http.Header) (wait time.Duration, asked bool) {
	const longest = 24 * time.Hour
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return min(time.Until(date), longest), true
	}
	seconds, err := strconv.ParseUint(value, 10, 32)
	return min(time.Duration(seconds)*time.Second, longest), err == nil
}

func statusError(response *http.Response) error {
	return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

// allowed reports whether robots.txt lets Errand read a page.
func (v *visitor) allowed(ctx context.Context, page *url.URL) (bool, error) {
	origin := page.Scheme + "://" + page.Host
	if v.rules[origin] == nil {
		robots, err := v.getRobots(ctx, origin+"/robots.txt")
		if err != nil {
			return false, fmt.Errorf("cannot read %s/robots.txt: %w", origin, err)
		}
		v.rules[origin] = robots.FindGroup(httpx.UserAgent)
		v.pause = max(v.pause, min(v.rules[origin].CrawlDelay, maxWait))
		v.next = time.Now().Add(v.pause)
	}
	// A rule may be written with or without escapes.
	return v.rules[origin].Test(page.RequestURI()) && (page.EscapedPath() == page.Path || v.rules[origin].Test(page.Path)), nil
}

func (v *visitor) getRobots(ctx context.Context, address string) (*robotstxt.RobotsData, error) {
	response, err := v.getFile(ctx, address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode >= http.StatusInternalServerError:
		return nil, statusError(response)
	case response.StatusCode != http.StatusOK:
		return robotstxt.FromBytes(nil) // there are no rules
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, maxRobotsBytes))
	if err != nil {
		return nil, err
	}
	// The library refuses rules before the first group, which are to be ignored.
	robots, err := robotstxt.FromString("User-agent: nobody\nDisallow: /\n" + strings.TrimPrefix(string(text), "\ufeff"))
	if malformed, ok := errors.AsType[*robotstxt.ParseError](err); ok {
		err = errors.Join(malformed.Errs...)
	}
	return robots, err
}
