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
	"time"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
)

const (
	// firstPause is where every back-off starts.
	firstPause  = 100 * time.Millisecond
	callTimeout = 30 * time.Second
	// briefly is how long a call waits for a rate limit when there is another way.
	briefly = 2 * time.Second
)

// perMinute has Slack's documented limits, which are for the whole app, on the methods that some calls use in the background.
var perMinute = map[string]int{
	"chat.startStream": 20, "chat.stopStream": 20, "users.conversations": 20, "users.list": 20, "usergroups.list": 20,
	"chat.update": 50, "chat.delete": 50, "conversations.history": 50, "conversations.replies": 50, "conversations.info": 50,
	"chat.appendStream": 100, "chat.postEphemeral": 100, "conversations.members": 100, "users.info": 100, "files.info": 100,
}

// postingIn names the limit on chat.postMessage, which each channel has for itself.
func postingIn(channel string) string { return "chat.postMessage in " + channel }

func rateOf(method string) limit.Rate {
	if strings.HasPrefix(method, postingIn("")) {
		return limit.Rate{Name: method, Calls: 10, Per: 10 * time.Second} // one a second, with short bursts
	}
	return limit.Rate{Name: method, Calls: perMinute[method], Per: time.Minute}
}

// api is the Web API, with a memory of its rate limits.
type api struct {
	*slackgo.Client
	limits  *limit.Limits
	http    *http.Client
	baseURL string
	token   string
}

func newAPI(options Options) *api {
	client := httpx.Client()
	return &api{
		Client: slackgo.New(options.BotToken,
			slackgo.OptionAPIURL(options.APIURL), slackgo.OptionAppLevelToken(options.AppToken), slackgo.OptionHTTPClient(client)),
		limits: limit.New(1), http: client, baseURL: options.APIURL, token: options.BotToken,
	}
}

// call runs do, a request for a method, within that method's limit.
func (a *api) call(ctx context.Context, method string, do func(context.Context) error) error {
	rate := rateOf(method)
	return a.limits.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err := httpx.WithoutURL(do(ctx))
		limited, ok := errors.AsType[*slackgo.RateLimitedError](err)
		switch {
		case err == nil:
			return nil
		case ok:
			return &limit.Error{Rate: rate, Wait: max(limited.RetryAfter, time.Second)}
		case status(err) == http.StatusTooManyRequests, hasCode(err, "ratelimited", "rate_limited"):
			return &limit.Error{Rate: rate, Wait: time.Second}
		}
		return apiError{fmt.Errorf("%s: %w", method, err)}
	}, rate)
}

// apiError makes a refusal a chat.ErrUndeliverable.
type apiError struct{ error }

func (e apiError) Unwrap() error { return e.error }

// Is leaves out what passes by itself, and a bad token, which the next start replaces.
func (e apiError) Is(target error) bool {
	_, answered := errors.AsType[slackgo.SlackErrorResponse](e.error)
	answered = answered || status(e.error) == http.StatusNotFound // as from a proxy that does not know the method
	return target == chat.ErrUndeliverable && answered && !isBadToken(e.error) && !hasCode(e.error, "ratelimited",
		"internal_error", "fatal_error", "service_unavailable", "request_timeout", "team_added_to_org", "org_login_required", "external_channel_migrating")
}

func isBadToken(err error) bool {
	return hasCode(err, "invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
}

func hasCode(err error, codes ...string) bool {
	response, ok := errors.AsType[slackgo.SlackErrorResponse](err)
	return ok && slices.Contains(codes, response.Err)
}

func status(err error) int {
	response, _ := errors.AsType[slackgo.StatusCodeError](err)
	return response.Code
}

// page is one page of a channel or a thread.
type page struct {
	slackgo.SlackResponse
	Messages []message `json:"messages"`
}

// readPage does without slack-go, which fails a whole page over one block that it cannot decode.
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
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // without one, call waits a second
		return result, &slackgo.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	default:
		return result, slackgo.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	if err := tolerate(json.NewDecoder(response.Body).Decode(&result)); err != nil {
		return result, err
	}
	return result, result.Err()
}
