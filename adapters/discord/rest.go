package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
)

const (
	apiVersion     = "10"
	userAgent      = "DiscordBot (https://github.com/errandbot/errand, 1)" // the form that Discord requires
	requestTimeout = 20 * time.Second
	uploadTimeout  = 2 * time.Minute
	readRetries    = 2
	// rejectionPause keeps a dead token from earning the address a ban.
	rejectionPause = time.Minute
)

// globalRate covers every route but an interaction's. No header announces it, and Discord bans
// an address for too many 429s, so a backlog must not run into it all together each second.
var globalRate = limit.Rate{Name: "Discord", Calls: 50, Per: time.Second, Width: 16}

var errBadToken = errors.New("the token in DISCORD_BOT_TOKEN was rejected: reset it on the Bot page of Discord's developer portal")

// apiError is a response other than success or a rate limit.
type apiError struct {
	discordgo.APIErrorMessage
	route  string
	status int
}

func (e *apiError) Error() string {
	return fmt.Sprintf("%s: Discord answered %d %s (code %d)", e.route, e.status, e.Message, e.Code)
}

// Is makes every refusal a chat.ErrUndeliverable.
func (e *apiError) Is(target error) bool {
	return target == chat.ErrUndeliverable && e.status/100 == 4 && e.status != http.StatusRequestTimeout
}

func hasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, failure.Code)
}

// client is the transport under discordgo's REST calls. It does the waiting and retrying,
// because discordgo's sleeps ignore contexts, and it repeats failed posts.
type client struct {
	base, token string
	transport   http.RoundTripper
	limits      *limit.Limits
	rejectedAt  *atomic.Int64 // when the token was last refused, in Unix seconds
	// confirm is asked just before each request that changes something.
	confirm func() error
}

func newClient(apiURL, token string) *client {
	return &client{
		base: strings.TrimSuffix(apiURL, "/") + "/v" + apiVersion + "/", token: strings.TrimPrefix(strings.TrimSpace(token), "Bot "),
		// A replica that stands by answers too, and Discord does not say how many there are.
		transport: httpx.Transport(), limits: limit.New(2), rejectedAt: new(atomic.Int64), confirm: func() error { return nil },
	}
}

// confirming returns a client for one reply; see chat.Delivery.Confirm.
func (c client) confirming(confirm func() error) *client {
	c.confirm = confirm
	return &c
}

// with returns a session for one call. One that lasted would keep a lock for every channel that it ever used.
func (c *client) with(ctx context.Context) *discordgo.Session {
	return &discordgo.Session{
		Token: "Bot " + c.token, UserAgent: userAgent, Ratelimiter: discordgo.NewRatelimiter(),
		Client: &http.Client{Transport: boundClient{c, ctx}},
	}
}

// boundClient spares each of discordgo's calls an option for its context.
type boundClient struct {
	*client
	ctx context.Context
}

// RoundTrip returns only successes, and without the headers that would make discordgo sleep.
func (c boundClient) RoundTrip(r *http.Request) (*http.Response, error) {
	path := strings.TrimPrefix(r.URL.String(), discordgo.EndpointAPI)
	route, rates := routeOf(r.Method, path)
	var data []byte
	failures := 0
	err := clock.Backoff{Next: 100 * time.Millisecond, Limit: time.Second}.Retry(c.ctx, func() error {
		return c.limits.Do(c.ctx, func() (err error) {
			data, err = c.send(r, path, route, rates)
			return err
		}, rates...)
	}, func(err error) bool {
		failures++
		return r.Method == http.MethodGet && failures <= readRetries && !limit.Exceeded(err) && !chat.Refused(err) && !errors.Is(err, errBadToken)
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, nil
}

// routeOf names a call without its IDs and tokens. Its limits are the route's, which Discord
// counts for each channel, server or interaction, and then the global one if that applies.
func routeOf(method, path string) (string, []limit.Rate) {
	path, _, _ = strings.Cut(path, "?")
	segments, resource := strings.Split(path, "/"), ""
	byInteraction := segments[0] == "webhooks" || segments[0] == "interactions"
	for i, segment := range segments {
		if token := byInteraction && i == 2; token || parseSnowflake(segment) != 0 {
			if segments[i] = "{}"; token {
				resource = segment[max(len(segment)-8, 0):]
			} else if i == 1 {
				resource = segment
			}
		}
	}
	route := method + " /" + strings.Join(segments, "/")
	rates := []limit.Rate{{Name: route + " " + resource}}
	if !byInteraction {
		rates = append(rates, globalRate)
	}
	return route, rates
}

func (c boundClient) send(original *http.Request, path, route string, rates []limit.Rate) (_ []byte, err error) {
	if time.Since(time.Unix(c.rejectedAt.Load(), 0)) < rejectionPause {
		return nil, errBadToken
	}
	if original.Method != http.MethodGet {
		if err := c.confirm(); err != nil {
			return nil, err
		}
	}
	timeout := requestTimeout
	if strings.HasPrefix(original.Header.Get("Content-Type"), "multipart/") {
		timeout = uploadTimeout
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	r := original.WithContext(ctx)
	if r.URL, err = url.Parse(c.base + path); err != nil {
		return nil, httpx.WithoutURL(err)
	}
	r.Host = ""
	r.Body, _ = original.GetBody() // discordgo's bodies are in memory
	response, err := c.transport.RoundTrip(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route, err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)

	switch reset := seconds(response.Header.Get("X-RateLimit-Reset-After")); response.Header.Get("X-RateLimit-Remaining") {
	case "0":
		c.limits.Spent(rates[0], reset)
	case "1": // kept for a final answer
		c.limits.Scarce(rates[0], reset)
	}
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		return nil, exceeded(rates, response.Header, data)
	case status == http.StatusUnauthorized && len(rates) > 1: // an interaction has a token of its own
		c.rejectedAt.Store(time.Now().Unix())
		return nil, errBadToken
	case status >= http.StatusMultipleChoices:
		failure := &apiError{discordgo.APIErrorMessage{Message: http.StatusText(status)}, route, status}
		_ = json.Unmarshal(data, &failure.APIErrorMessage) // a proxy's error page is not JSON
		return nil, failure
	}
	return data, err
}

func exceeded(rates []limit.Rate, header http.Header, data []byte) error {
	var notice struct {
		RetryAfter json.Number `json:"retry_after"`
		Global     bool        `json:"global"`
	}
	// A 429 that is not JSON comes from Discord's proxy, and covers every route.
	fromProxy := json.Unmarshal(data, &notice) != nil
	failure := &limit.Error{Rate: rates[0], Wait: seconds(notice.RetryAfter.String())}
	if failure.Wait == 0 {
		failure.Wait = max(seconds(header.Get("Retry-After")), time.Second)
	}
	if notice.Global || fromProxy {
		failure.Rate = rates[len(rates)-1]
	}
	return failure
}

func seconds(text string) time.Duration {
	n, _ := strconv.ParseFloat(text, 64)
	return max(time.Duration(n*float64(time.Second)), 0)
}

// fetch makes a call whose body or result discordgo's own types cannot hold; see wire.go.
func fetch[T any](ctx context.Context, c *client, method, endpoint string, body *outgoing) (result T, err error) {
	var contentType string
	var data []byte
	if body != nil && len(body.files) > 0 {
		contentType, data, err = discordgo.MultipartBodyWithJSON(body, body.files)
	} else if body != nil {
		contentType = "application/json"
		data, err = json.Marshal(body)
	}
	if session := c.with(ctx); err == nil {
		data, err = session.RequestWithLockedBucket(method, endpoint, contentType, data, session.Ratelimiter.LockBucket(""), 0)
	}
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	return result, httpx.WithoutURL(err)
}
