package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/internal/httpx"
)

// serveEvents serves the Events API until ctx ends. Events, commands and button
// presses all come to any path, so one request URL serves for the three.
func (r *receiver) serveEvents(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", r.options.EventsListen)
	if err != nil {
		return fmt.Errorf("cannot listen on SLACK_EVENTS_LISTEN: %w", err)
	}
	r.log.Info("listening for Slack's events", "events_listen", listener.Addr().String())
	r.cursor.listen()
	r.link()
	defer r.linked.Store(false)
	return httpx.Serve(ctx, listener, "POST /", r.serveRequest, r.log)
}

func (r *receiver) serveRequest(w http.ResponseWriter, request *http.Request) {
	body, ok := r.readSigned(w, request)
	if !ok {
		return
	}
	outcome := make(chan bool, 1)
	done := func(ok bool) { outcome <- ok }
	var err error
	if strings.HasPrefix(request.Header.Get("Content-Type"), "application/json") {
		var c callback
		if err = tolerate(json.Unmarshal(body, &c)); err == nil && c.Type == "url_verification" {
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, c.Challenge)
			return
		} else if err == nil {
			r.cursor.gotEvent(timeOf(c.Event.TS))
			r.onEvent(&c, request.Header.Get("X-Slack-Retry-Num") != "", done)
		}
	} else {
		err = r.onForm(string(body), done)
	}
	if err != nil {
		http.Error(w, "the body is neither an event, a command nor an interaction", http.StatusBadRequest)
		return
	}
	select {
	case ok = <-outcome:
	case <-request.Context().Done():
		ok = false
	}
	if !ok {
		http.Error(w, "not stored; send it again", http.StatusServiceUnavailable)
	}
}

// readSigned returns the body if Slack signed it lately, and otherwise responds.
func (r *receiver) readSigned(w http.ResponseWriter, request *http.Request) ([]byte, bool) {
	verifier, err := slackgo.NewSecretsVerifier(request.Header, r.options.SigningSecret)
	if err != nil {
		http.Error(w, "the signature is missing, or over five minutes old", http.StatusUnauthorized)
		return nil, false
	}
	body, err := io.ReadAll(io.TeeReader(http.MaxBytesReader(w, request.Body, maxRequest), &verifier))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the body is over %d MiB", maxRequest>>20), http.StatusRequestEntityTooLarge)
		return nil, false
	}
	if err != nil || verifier.Ensure() != nil {
		http.Error(w, "the signature does not match SLACK_SIGNING_SECRET", http.StatusUnauthorized)
		return nil, false
	}
	return body, true
}

func (r *receiver) onForm(body string, done settle) error {
	form, err := url.ParseQuery(body)
	switch {
	case err != nil:
		return err
	case form.Has("payload"):
		var press interaction
		if err := tolerate(json.Unmarshal([]byte(form.Get("payload")), &press)); err != nil {
			return err
		}
		r.onInteraction(&press, done)
	case form.Has("command"):
		command, _ := slackgo.SlashCommandParse(&http.Request{Form: form, PostForm: form}) // the form is parsed already
		r.onCommand(command, done)
	default:
		done(true) // such as Slack's check of the certificate
	}
	return nil
}
