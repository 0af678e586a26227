// Package fakeservice is what the fake weather and search services share: a
// loopback server, a record of requests, and a hook that disturbs them.
package fakeservice

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Request is one request to a service.
type Request struct {
	// Service is one of the constants of fakeweather or fakesearch.
	Service string
	// Subject is the place or query asked for; for a forecast, "latitude,longitude".
	Subject string
}

// Fault is how one request goes wrong. The zero value serves it normally.
type Fault struct {
	Delay time.Duration
	// Hold keeps the request waiting until the channel is closed or the caller is gone.
	Hold <-chan struct{}
	// Status is sent in place of the real response, with the service's own error body.
	Status int
}

// Server serves a fake on loopback.
type Server struct {
	// URL is the origin of every service of the fake.
	URL string

	server *httptest.Server
	closed chan struct{}
	stop   sync.Once

	mu       sync.Mutex
	hook     func(Request) Fault
	requests []Request
}

// Start serves handler until Close.
func (s *Server) Start(handler http.Handler) {
	s.server = httptest.NewServer(handler)
	s.URL = s.server.URL
}

// New returns a server to build a fake around. Start it last: a request from
// another process is not ordered after anything that is set later.
func New() *Server { return &Server{closed: make(chan struct{})} }

// Close lets held requests go and stops the server. It may be called twice.
func (s *Server) Close() {
	s.stop.Do(func() { close(s.closed) })
	s.server.Close()
}

// SetHook installs hook, which sees every well-formed request after it is
// recorded, and may be called concurrently. Nil removes it.
func (s *Server) SetHook(hook func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Requests returns every well-formed request so far, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Subjects returns what the named services were asked for, in order of arrival.
func (s *Server) Subjects(services ...string) []string {
	var subjects []string
	for _, request := range s.Requests() {
		if slices.Contains(services, request.Service) {
			subjects = append(subjects, request.Subject)
		}
	}
	return subjects
}

// Admit records a request and waits as the hook says. It returns the status to
// fail with, or zero.
func (s *Server) Admit(r *http.Request, request Request) int {
	s.mu.Lock()
	s.requests = append(s.requests, request)
	hook := s.hook
	s.mu.Unlock()
	if hook == nil {
		return 0
	}
	fault := hook(request)
	if fault.Delay > 0 && !await(s, r, time.After(fault.Delay)) || fault.Hold != nil && !await(s, r, fault.Hold) {
		return http.StatusServiceUnavailable
	}
	return fault.Status
}

func await[T any](s *Server, r *http.Request, signal <-chan T) bool {
	select {
	case <-signal:
		return true
	case <-r.Context().Done():
	case <-s.closed:
	}
	return false
}

// Object is a JSON object. The fakes spell out their replies, so that they
// share no types, and so no mistakes, with the clients that they test.
type Object = map[string]any

// Reply writes body as JSON.
func Reply(w http.ResponseWriter, status int, body Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may be gone
}
