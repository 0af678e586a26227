package trigger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"
)

const (
	// Pattern is where Handler must be mounted.
	Pattern = "POST /hooks/{name}"
	// MaxBody is the most bytes that a webhook may carry.
	MaxBody = 2 << 20

	readTime = 10 * time.Second
	// acceptTime is within the ten seconds that GitHub waits for a response.
	acceptTime = 8 * time.Second
)

var errTooLarge = fmt.Errorf("the body is over %d MiB", MaxBody>>20)

// Accept must have stored the event durably, or found it to be a repeat, when it returns nil.
type Accept func(context.Context, *Spec, Event) error

// Handler receives webhooks. Only an event from the right sender, which the filter wants, reaches accept.
func (set Set) Handler(accept Accept, logger *slog.Logger) http.Handler {
	return handler{set, accept, logger}
}

type handler struct {
	set    Set
	accept Accept
	logger *slog.Logger
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(readTime)) // every real connection has deadlines
	spec := h.set.Named(r.PathValue("name"))
	body, status, err := readVerified(spec, w, r)
	if err != nil {
		// Anyone can cause this, so it must not fill the log. The sender is told the cause.
		h.logger.Debug("a webhook was refused", "status", status, "error", err)
		w.Header().Set("Connection", "close") // or the server would wait for the rest of the body
		http.Error(w, err.Error(), status)
		return
	}
	status, text := h.deliver(r, spec, body)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprintln(w, text)
}

// readVerified returns the body, or a refusal and its status.
func readVerified(spec *Spec, w http.ResponseWriter, r *http.Request) ([]byte, int, error) {
	if spec == nil || !spec.IsWebhook() {
		return nil, http.StatusNotFound, errors.New("no webhook has this name")
	}
	if r.ContentLength > MaxBody {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	if err := spec.Webhook.checkHeaders(r.Header); err != nil {
		return nil, http.StatusUnauthorized, err
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, http.StatusUnsupportedMediaType, errors.New("send the body without compression")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, MaxBody))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	}
	if err != nil {
		return nil, http.StatusRequestTimeout, fmt.Errorf("the whole body did not arrive within %s", readTime)
	}
	if err := spec.Webhook.checkBody(r.Header, body); err != nil {
		return nil, http.StatusUnauthorized, err
	}
	return body, 0, nil
}

func (h handler) deliver(r *http.Request, spec *Spec, body []byte) (status int, text string) {
	logger := h.logger.With("trigger", spec.Name)
	event, err := spec.fromRequest(r.Header, body)
	switch {
	case errors.Is(err, ErrFiltered), errors.Is(err, errPing):
		return http.StatusOK, "ignored: " + err.Error()
	case err != nil:
		logger.Warn("a webhook was dropped; try its payload with `bot trigger test`", "error", err)
		return http.StatusUnprocessableEntity, err.Error()
	case event.KeyError != nil:
		logger.Warn("an event has no key; try its payload with `bot trigger test`", "error", event.KeyError)
	}
	// GitHub does not retry, so an event is stored even if its sender has hung up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), acceptTime)
	defer cancel()
	if err := h.accept(ctx, spec, event); err != nil {
		logger.Error("a webhook could not be stored", "error", err)
		return http.StatusServiceUnavailable, "the event could not be stored: send it again"
	}
	return http.StatusAccepted, "accepted"
}
