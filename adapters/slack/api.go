package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
)

// firstPause is where every back-off starts.
const firstPause = 100 * time.Millisecond

const callTimeout = 30 * time.Second

// patience is the longest rate limit that a call waits out.
type patience time.Duration

const (
	never   patience = 0
	briefly          = patience(2 * time.Second)
	always           = patience(1<<63 - 1)
)

// api is the Web API, with a memory of its rate limits.
type api struct {
	*slackgo.Client
	http    *http.Client
	baseURL string
	token   string

	mu     sync.Mutex
	limits map[string]*limit
}

// limit is a rate limit that Slack has reported.
type limit struct {
	until time.Time
	// turn lets waiting calls through one at a time, in order. Released
	// together, nearly all of them would be refused again.
	turn chan struct{}
}

func newAPI(options Options) *api {
	client := httpx.Client()
	return &api{
		Client: slackgo.New(options.BotToken,
			slackgo.OptionAPIURL(options.APIURL), slackgo.OptionAppLevelToken(options.AppToken), slackgo.OptionHTTPClient(client)),
		http: client, baseURL: options.APIURL, token: options.BotToken, limits: map[string]*limit{},
	}
}

// postLimit names the limit on chat.postMessage, which each channel has for itself.
func postLimit(channel string) string { return "chat.postMessage in " + channel }

// call runs do, a request that falls under the named limit. While that limit is
// known to be spent, Slack is not asked.
func (a *api) call(ctx context.Context, name string, wait patience, do func(context.Context) error) error {
	err := a.attempt(ctx, name, do)
	if !isLimited(err) || wait == never {
		return err
	}
	started := time.Now()
	tooLong := func() bool { return time.Since(started)+a.remaining(name) > time.Duration(wait) }
	if tooLong() {
		return err
	}
	var giveUp <-chan time.Time
	if wait != always {
		giveUp = time.After(time.Duration(wait))
	}
	turn := a.note(name, 0).turn
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-giveUp:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
	for isLimited(err) && !tooLong() {
		if err := clock.Sleep(ctx, a.remaining(name)); err != nil {
			return err
		}
		err = a.attempt(ctx, name, do)
	}
	return err
}

func (a *api) attempt(ctx context.Context, name string, do func(context.Context) error) error {
	if left := a.remaining(name); left > 0 {
		return fmt.Errorf("%s: %w", name, &slackgo.RateLimitedError{RetryAfter: left})
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := do(ctx)
	if err == nil {
		return nil
	}
	if status(err) == http.StatusTooManyRequests || hasCode(err, "ratelimited", "rate_limited") {
		err = &slackgo.RateLimitedError{}
	}
	if limited, ok := errors.AsType[*slackgo.RateLimitedError](err); ok {
		a.note(name, max(limited.RetryAfter, time.Second))
	}
	return fmt.Errorf("%s: %w", name, httpx.WithoutURL(err))
}

// note records that a limit is spent for a time.
func (a *api) note(name string, spent time.Duration) *limit {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limits[name] == nil {
		a.limits[name] = &limit{turn: make(chan struct{}, 1)}
	}
	a.limits[name].until = clock.Later(a.limits[name].until, time.Now().Add(spent))
	return a.limits[name]
}

func (a *api) remaining(name string) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.limits[name]; known != nil {
		return max(0, time.Until(known.until))
	}
	return 0
}

// strained says whether any of the limits is spent, or has calls waiting.
func (a *api) strained(names ...string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.ContainsFunc(names, func(name string) bool {
		known := a.limits[name]
		return known != nil && (len(known.turn) > 0 || time.Now().Before(known.until))
	})
}

// page is one page of a channel or a thread.
type page struct {
	slackgo.SlackResponse
	Messages []message `json:"messages"`
}

// readPage does without slack-go, which fails a whole page over one block that
// it does not know.
func (a *api) readPage(ctx context.Context, method string, query url.Values) (page, error) {
	var result page
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.baseURL+method, strings.NewReader(query.Encode()))
	if err != nil {
		return result, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "Bearer "+a.token)
	response, err := a.http.Do(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusTooManyRequests:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without one, attempt waits a second
		return result, &slackgo.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	default:
		return result, slackgo.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	if err := tolerate(json.NewDecoder(response.Body).Decode(&result)); err != nil {
		return result, err
	}
	return result, result.Err()
}

func isLimited(err error) bool {
	_, ok := errors.AsType[*slackgo.RateLimitedError](err)
	return ok
}

func hasCode(err error, codes ...string) bool {
	response, ok := errors.AsType[slackgo.SlackErrorResponse](err)
	return ok && slices.Contains(codes, response.Err)
}

func status(err error) int {
	response, _ := errors.AsType[slackgo.StatusCodeError](err)
	return response.Code
}

// isRefusal says that Slack turned a request down, and would do so again.
func isRefusal(err error) bool {
	_, answered := errors.AsType[slackgo.SlackErrorResponse](err)
	return answered && !hasCode(err,
		"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required")
}

// isUncertain says that a request failed, but may have taken effect.
func isUncertain(err error) bool { return err != nil && !isLimited(err) && !isRefusal(err) }

func isBadToken(err error) bool {
	return hasCode(err, "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
}

// forCore marks the errors that retrying cannot fix.
func forCore(err error) error {
	if isRefusal(err) {
		return fmt.Errorf("%w: %w", chat.ErrUndeliverable, err)
	}
	return err
}
