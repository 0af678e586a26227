package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
	"time"
)

const (
	// replicaPatience is short of Slack's three seconds, and longer than the two for which the bot may hold back a response on purpose.
	replicaPatience = 2700 * time.Millisecond
	// restTime is how long a replica that did not respond is passed over.
	restTime = 2 * time.Second
)

// balancer spreads requests over one listener of the replicas. As nginx can, it
// takes a request to the next replica when one does not respond, so both may get it.
type balancer struct {
	*httptest.Server
	fleet     *fleet
	listener  listener
	transport *http.Transport

	turn     atomic.Int64
	failedAt [replicas]atomic.Int64 // in Unix milliseconds
	// losing makes it lose every other response.
	losing atomic.Bool
	// rejected counts the responses with a 4xx.
	rejected atomic.Int64
}

func newBalancer(f *fleet, l listener) *balancer {
	b := &balancer{fleet: f, listener: l, transport: &http.Transport{ResponseHeaderTimeout: replicaPatience, MaxIdleConnsPerHost: 32}}
	b.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL.Scheme = "http" },
		Transport:    b,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	return b
}

// RoundTrip implements http.RoundTripper.
func (b *balancer) RoundTrip(request *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	if request.Body != nil {
		if _, err := body.ReadFrom(request.Body); err != nil {
			return nil, err
		}
	}
	turn := int(b.turn.Add(1))
	for i := range replicas {
		slot, attempt := (turn+i)%replicas, request.Clone(request.Context())
		attempt.URL.Host = b.fleet.addressOf(b.listener, slot)
		if attempt.URL.Host == "" || time.Since(time.UnixMilli(b.failedAt[slot].Load())) < restTime {
			continue
		}
		if request.Body != nil {
			attempt.Body = io.NopCloser(bytes.NewReader(body.Bytes()))
		}
		response, err := b.transport.RoundTrip(attempt)
		switch {
		case request.Context().Err() != nil && err != nil:
			return nil, err
		case err != nil:
			b.failedAt[slot].Store(time.Now().UnixMilli())
			continue
		case response.StatusCode/100 == 4:
			b.rejected.Add(1)
		case b.losing.Load() && turn%2 == 0:
			return nil, errors.Join(errors.New("the response is lost"), response.Body.Close())
		}
		return response, nil
	}
	return nil, errors.New("no replica responds")
}
