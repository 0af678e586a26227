package mcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/tools/internal/remote"
)

const (
	maxMessageBytes = 16 << 20
	maxStderrBytes  = 500
	// How long a program gets to exit before SIGTERM, and again before SIGKILL.
	exitWait = time.Second
)

func (s Server) transport(stderr io.Writer) sdk.Transport {
	if s.URL != "" {
		base := httpx.Transport()
		// The SDK opens its event stream without a deadline.
		base.ResponseHeaderTimeout = connectTimeout + s.Timeout
		client := &http.Client{Transport: roundTripper{base, s.Headers}, CheckRedirect: remote.SameOrigin}
		return &sdk.StreamableClientTransport{Endpoint: s.URL, HTTPClient: client, MaxEventSize: maxMessageBytes}
	}
	command := exec.Command(s.Command, s.Args...)
	command.Env = []string{} // nil would pass on all of ours
	for name, value := range s.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Stderr = stderr
	command.WaitDelay = exitWait
	return &sdk.CommandTransport{Command: command, TerminateDuration: exitWait, MaxLineLength: maxMessageBytes}
}

// receipt records how far one tool call got. The SDK's errors cannot tell: a
// missing session looks the same to the call that was turned away as to those
// that were already running.
type receipt struct {
	// taken says that the server may have begun the work.
	taken atomic.Bool
	// refused says that it turned the call away, and a new session would not help.
	refused atomic.Bool
}

type receiptKey struct{}

func (r *receipt) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, receiptKey{}, r)
}

func (r *receipt) note(request *http.Request, status int) {
	switch status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	case http.StatusBadRequest, http.StatusNotFound:
		// For a forgotten session the protocol says 404, and many servers say 400.
		r.refused.Store(request.Header.Get("Mcp-Session-Id") == "")
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		r.refused.Store(true)
	default:
		r.taken.Store(true)
	}
}

// roundTripper adds the configured headers, fills in receipts and caps bodies.
// The client's redirect rule sees to it that every request is for the server.
type roundTripper struct {
	*http.Transport
	headers map[string]string
}

func (t roundTripper) RoundTrip(request *http.Request) (*http.Response, error) {
	request, connected := remote.Watch(request)
	request.Header.Set("User-Agent", httpx.UserAgent)
	for name, value := range t.headers {
		request.Header.Set(name, value)
	}
	call, ok := request.Context().Value(receiptKey{}).(*receipt)
	if !ok {
		call = &receipt{}
	}
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		if connected.Load() {
			call.taken.Store(true)
		}
		return nil, err
	}
	call.note(request, response.StatusCode)
	// The SDK limits each event of a stream, but reads any other body whole.
	if response.StatusCode != http.StatusOK || !strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessageBytes)
	}
	return response, nil
}

// The SDK often flattens the errors that it wraps, so only their text is left to clean.
var secretsInErrors = regexp.MustCompile(`(Get|Post|Delete) "[^"]*": |rejected by transport: | \(session ID: [^)]*\)`)

// plain returns an error of the SDK without the server's URL, which may hold a
// key, and without the session's ID.
func plain(err error) error {
	if err == nil {
		return errors.New("the server closed the connection")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer in time")
	}
	return errors.New(secretsInErrors.ReplaceAllString(err.Error(), ""))
}

// tail keeps the end of what a program prints, which says why it would not start.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(text []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, text...)
	t.text = t.text[max(len(t.text)-maxStderrBytes, 0):]
	return len(text), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(strings.Fields(string(t.text)), " ")
}
