package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/httpx"
)

const (
	defaultIdle = 2 * time.Minute
	// A token takes some 300 bytes on the wire, so this is 200,000 of them.
	maxStreamBytes = 64 << 20
	maxErrorBytes  = 64 << 10
	// drainTime is how long to wait for the end of a body after its last event,
	// so that the connection can be used again.
	drainTime = 100 * time.Millisecond
)

// transport is the HTTP client of every backend. It returns either a stream that
// is bounded in size and silence, or a failure; so no backend sees an error
// response, and all failures are read in one place.
type transport struct {
	client *http.Client
	idle   time.Duration
	key    string
}

func newTransport(at address, settings Settings) *transport {
	t := &transport{client: httpx.Client(), idle: defaultIdle, key: at.Key}
	if settings.IdleSeconds > 0 {
		t.idle = seconds(settings.IdleSeconds)
	}
	// A redirect could take the conversation to another host.
	t.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return t
}

// post sends a value as JSON, with the key as a bearer token.
func (t *transport) post(ctx context.Context, url string, value any) (io.ReadCloser, error) {
	return t.postWith(ctx, url, http.Header{}, value)
}

func (t *transport) postWith(ctx context.Context, url string, header http.Header, value any) (io.ReadCloser, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, &body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("Authorization", "Bearer "+t.key)
	request.Header.Set("Content-Type", "application/json")
	response, err := t.Do(request)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{ctx: ctx, cancel: cancel, idle: t.idle}
	body.timer = time.AfterFunc(t.idle, func() { cancel(&failure{kind: stalled, detail: "nothing arrived for " + t.idle.String()}) })
	request = request.WithContext(ctx)
	request.Header.Set("User-Agent", httpx.UserAgent)
	// Servers close kept-alive connections unannounced; llama.cpp does so after each
	// stream. This key, which is not sent, lets net/http go on with a new one.
	request.Header["Idempotency-Key"] = nil
	if t.key == "" {
		request.Header.Del("Authorization")
	}
	response, err := t.client.Do(request)
	if err != nil {
		defer body.release()
		return nil, body.failure(unreachable, err)
	}
	body.source, response.Body = response.Body, body
	if response.StatusCode == http.StatusOK && !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return response, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status is enough to go on
	if response.StatusCode == http.StatusOK {
		return nil, &failure{kind: notAnAPI, detail: "the server sent a web page"}
	}
	failed := classify(response.StatusCode, string(text))
	failed.turnedAway = true
	failed.retryAfter = max(failed.retryAfter, retryAfter(response.Header))
	return nil, failed
}

func retryAfter(header http.Header) time.Duration {
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		return seconds(milliseconds / 1000)
	}
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	count, _ := strconv.ParseFloat(value, 64) // absent or unreadable means no wait
	return seconds(count)
}

func seconds(count float64) time.Duration {
	const year = 365 * 24 * 3600
	return time.Duration(min(count, year) * float64(time.Second))
}

// watchedBody fails when its server falls silent or does not stop.
type watchedBody struct {
	source io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	idle   time.Duration
	size   int
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	// The clock runs only here: a slow consumer is not a stalled server.
	b.timer.Reset(b.idle)
	n, err := b.source.Read(buffer)
	b.timer.Stop()
	if b.size += n; b.size > maxStreamBytes {
		return 0, &failure{kind: tooLarge, detail: "the stream passed its size limit"}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.failure(cut, err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.release()
	b.timer.Reset(drainTime)
	_, _ = io.CopyN(io.Discard, b.source, maxErrorBytes) // at worst the connection is lost
	return b.source.Close()
}

func (b *watchedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}

func (b *watchedBody) failure(kind *kind, err error) *failure {
	if stall, ok := errors.AsType[*failure](context.Cause(b.ctx)); ok {
		return stall
	}
	return &failure{kind: kind, detail: httpx.WithoutURL(err).Error()}
}
