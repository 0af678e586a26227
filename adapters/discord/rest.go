package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
)

const (
	apiVersion     = "10"
	requestTimeout = 20 * time.Second
	uploadTimeout  = 2 * time.Minute
	readRetries    = 2
	// rejectionPause keeps a dead token from earning the address a ban.
	rejectionPause = time.Minute
)

var errBadToken = errors.New("the token in DISCORD_BOT_TOKEN was rejected: reset it on the Bot page of Discord's developer portal")

// apiError is a response other than success or a rate limit.
type apiError struct {
	route   string
	status  int
	code    int
	message string
}

func (e *apiError) Error() string {
	return fmt.Sprintf("%s: Discord answered %d %s (code %d)", e.route, e.status, e.message, e.code)
}

// Is makes every refusal a chat.ErrUndeliverable.
func (e *apiError) Is(target error) bool {
	return target == chat.ErrUndeliverable && e.status/100 == 4 && e.status != http.StatusRequestTimeout
}

// refused reports an error that asking again would only repeat.
func refused(err error) bool { return errors.Is(err, chat.ErrUndeliverable) }

func hasCode(err error, codes ...int) bool {
	failure, ok := errors.AsType[*apiError](err)
	return ok && slices.Contains(codes, failure.code)
}

// request is one REST call.
type request struct {
	method string
	// route has a "{}" for each of ids. It names the call in errors and rate
	// limits, and so holds no token.
	route string
	ids   []string
	query url.Values
	body  any
	files []chat.File
}

func call(method, route string, ids ...string) request {
	return request{method: method, route: route, ids: ids}
}

func get(route string, ids ...string) request { return call(http.MethodGet, route, ids...) }

func (r request) with(body any, files ...chat.File) request {
	r.body, r.files = body, files
	return r
}

func (r request) name() string { return r.method + " " + r.route }

// byInteraction reports a call that an interaction's token authorises.
func (r request) byInteraction() bool {
	return strings.HasPrefix(r.route, "/webhooks/") || strings.HasPrefix(r.route, "/interactions/")
}

// resource is what the route's rate limit is counted for.
func (r request) resource() string {
	switch {
	case r.byInteraction():
		return r.ids[1]
	case len(r.ids) > 0:
		return r.ids[0]
	default:
		return ""
	}
}

func (r request) path() string {
	path := r.route
	for _, id := range r.ids {
		path = strings.Replace(path, "{}", url.PathEscape(id), 1)
	}
	if len(r.query) > 0 {
		path += "?" + r.query.Encode()
	}
	return path
}

func (r request) encode() (contentType string, data []byte, err error) {
	if r.body == nil {
		return "", nil, nil
	}
	if len(r.files) == 0 {
		data, err = json.Marshal(r.body)
		return "application/json", data, err
	}
	files := make([]*discordgo.File, len(r.files))
	for i, file := range r.files {
		files[i] = &discordgo.File{Name: oneLine(file.Name), ContentType: oneLine(file.MediaType), Reader: bytes.NewReader(file.Data)}
	}
	return discordgo.MultipartBodyWithJSON(r.body, files)
}

// client calls Discord through discordgo, but does its own waiting and
// retrying: discordgo's sleeps ignore contexts, and it repeats failed posts.
type client struct {
	base       string
	token      string
	session    *discordgo.Session
	transport  http.RoundTripper
	limits     *limiter
	rejectedAt *atomic.Int64 // when the token was last refused, in Unix seconds
	// confirm is asked just before each request that changes something.
	confirm func() error
}

func newClient(apiURL, token string) *client {
	token = strings.TrimPrefix(strings.TrimSpace(token), "Bot ")
	return &client{
		base:  strings.TrimSuffix(apiURL, "/") + "/v" + apiVersion,
		token: token,
		session: &discordgo.Session{
			Token:     "Bot " + token,
			UserAgent: "DiscordBot (https://github.com/errandbot/errand, 1)", // the form that Discord requires
		},
		transport:  httpx.Transport(),
		limits:     newLimiter(),
		rejectedAt: new(atomic.Int64),
		confirm:    func() error { return nil },
	}
}

// confirming returns a client for one reply; see chat.Delivery.Confirm.
func (c client) confirming(confirm func() error) *client {
	c.confirm = confirm
	return &c
}

// do makes a call and decodes its response into result, unless that is nil.
// It waits out rate limits as far as the context's patience goes.
func (c *client) do(ctx context.Context, r request, result any) error {
	contentType, payload, err := r.encode()
	if err != nil {
		return err
	}
	pause := clock.Backoff{Next: 100 * time.Millisecond, Limit: time.Second}
	for failures := 0; ; {
		release, err := c.limits.admit(ctx, r)
		if err != nil {
			return err
		}
		data, err := c.send(ctx, r, contentType, payload)
		release()
		switch {
		case err == nil && result == nil:
			return nil
		case err == nil:
			return json.Unmarshal(data, result)
		case errors.Is(err, errLimited) && patienceOf(ctx) > 0:
			continue
		case errors.Is(err, errLimited), errors.Is(err, errBadToken), refused(err),
			r.method != http.MethodGet, failures == readRetries:
			return err
		}
		failures++
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

func (c *client) send(ctx context.Context, r request, contentType string, payload []byte) ([]byte, error) {
	if time.Since(time.Unix(c.rejectedAt.Load(), 0)) < rejectionPause {
		return nil, errBadToken
	}
	if r.method != http.MethodGet {
		if err := c.confirm(); err != nil {
			return nil, err
		}
	}
	timeout := requestTimeout
	if len(r.files) > 0 {
		timeout = uploadTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	seen := &witness{transport: c.transport}
	unlimited := discordgo.NewRatelimiter().LockBucket("")
	data, err := c.session.RequestWithLockedBucket(r.method, c.base+r.path(), contentType, payload, unlimited, 0,
		discordgo.WithContext(ctx), discordgo.WithClient(&http.Client{Transport: seen}))
	c.limits.observe(r, seen.header)

	switch {
	case err == nil:
		return data, nil
	case seen.status == http.StatusTooManyRequests:
		c.limits.exceeded(r, seen.header, data)
		return nil, errLimited
	case seen.status == http.StatusUnauthorized && !r.byInteraction():
		c.rejectedAt.Store(time.Now().Unix())
		return nil, errBadToken
	case seen.status >= http.StatusBadRequest:
		detail := discordgo.APIErrorMessage{Message: http.StatusText(seen.status)}
		_ = json.Unmarshal(data, &detail) // a proxy's error page is not JSON
		return nil, &apiError{route: r.name(), status: seen.status, code: detail.Code, message: detail.Message}
	default:
		return nil, fmt.Errorf("%s: %w", r.name(), httpx.WithoutURL(err))
	}
}

// witness notes the status and headers that discordgo keeps to itself.
type witness struct {
	transport http.RoundTripper
	status    int
	header    http.Header
}

func (w *witness) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := w.transport.RoundTrip(r)
	if err == nil {
		w.status, w.header = response.StatusCode, response.Header
	}
	return response, err
}

// fetch reads one resource.
func fetch[T any](ctx context.Context, c *client, r request) (T, error) {
	var result T
	err := c.do(ctx, r, &result)
	return result, err
}
