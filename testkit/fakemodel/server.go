// Package fakemodel is a scripted model server that speaks Chat Completions,
// Responses, Anthropic Messages and Ollama's format, and refuses what the real
// ones refuse. Some models' names, such as those with "gemini", bring their
// vendor's ways; vendors.go lists them.
package fakemodel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// Model is the model that Env selects.
const Model = "openai/fake-model"

// Server listens on loopback.
type Server struct {
	http   *httptest.Server
	closed chan struct{}
	close  sync.Once
	calls  atomic.Int64
	// goodTools holds the lists of tools that have passed, which keeps a benchmark's stand-in cheap.
	goodTools sync.Map

	mu         sync.Mutex
	script     func(Request) Response
	unrecorded bool
	requests   []Request
	refusals   []string
	peers      map[string]bool
}

// format is one wire format.
type format interface {
	parse(body gjson.Result, request *Request) error
	errorBody(status int, code, message string) string
	overflow() (code, message string)
	encoder(out *stream) encoder
}

// New starts a server. The script is called concurrently, once for each
// request that is well formed.
func New(script func(Request) Response) *Server {
	s := &Server{script: script, closed: make(chan struct{}), peers: map[string]bool{}}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/chat/completions", s.handler(Chat, chatFormat{}))
	mux.Handle("POST /v1/responses", s.handler(Responses, responsesFormat{}))
	mux.Handle("POST /v1/messages", s.handler(Anthropic, anthropicFormat{}))
	mux.Handle("POST /api/chat", s.handler(Ollama, ollamaFormat{}))
	mux.Handle("POST /openai/v1/", http.StripPrefix("/openai", mux)) // Azure
	s.http = httptest.NewServer(mux)
	return s
}

// URL is the server's origin. OpenAI's clients want "/v1" after it.
func (s *Server) URL() string { return s.http.URL }

// Env points the bot at this server's Chat Completions, and vouches for its
// model, so that a test can watch the first answer stream.
func (s *Server) Env() []string {
	return []string{"BOT_MODEL=" + Model, "OPENAI_BASE_URL=" + s.URL() + "/v1", "BOT_STREAM_FIRST_RESPONSE=true"}
}

// SetScript replaces the script for the requests to come.
func (s *Server) SetScript(script func(Request) Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// SetRecording turns off, or on again, what Requests and Connections report.
func (s *Server) SetRecording(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unrecorded = !on
}

// Requests returns the requests that reached the script.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals says what was wrong with each malformed request. It leaves out what a
// client could learn only by asking, such as the settings that one model lacks.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// Connections counts the connections that Requests came over.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.peers)
}

// Close ends held and stalled responses, and stops the server.
func (s *Server) Close() {
	s.close.Do(func() {
		close(s.closed)
		s.http.Close()
	})
}

func (s *Server) handler(api API, wire format) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		request, body, err := readRequest(r, api, wire)
		if err == nil {
			err = s.checkSchemas(request)
		}
		if err != nil {
			s.mu.Lock()
			s.refusals = append(s.refusals, err.Error())
			s.mu.Unlock()
			writeError(w, wire, Response{Status: http.StatusBadRequest, ErrorMessage: err.Error()})
			return
		}
		response, refused := vendorRefusal(request, body)
		if !refused {
			response = s.record(request, r.RemoteAddr)(request)
		}
		if response.Fault == Overflow {
			response.Status = http.StatusBadRequest
			response.ErrorCode, response.ErrorMessage = wire.overflow()
		}
		if response.Body != "" {
			writeBody(w, response)
			return
		}
		if response.Status != 0 {
			writeError(w, wire, response)
			return
		}
		out := &stream{w: w, gone: r.Context().Done(), closed: s.closed, request: request, body: body, response: s.complete(request, response)}
		out.play(wire.encoder(out))
	}
}

func readRequest(r *http.Request, api API, wire format) (Request, gjson.Result, error) {
	raw := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := raw.ReadFrom(r.Body); err != nil {
		panic(http.ErrAbortHandler) // the client hung up, which is no fault in its request
	}
	if !gjson.ValidBytes(raw.Bytes()) {
		return Request{}, gjson.Result{}, errors.New("the body is not JSON")
	}
	body := gjson.ParseBytes(raw.Bytes())
	request := Request{API: api, Raw: raw.Bytes(), Key: strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")}
	if api == Anthropic {
		if r.Header.Get("Anthropic-Version") == "" {
			return request, body, errors.New("anthropic-version: header is required")
		}
		request.Key, request.Workspace = cmp.Or(request.Key, r.Header.Get("X-Api-Key")), r.Header.Get("Anthropic-Workspace-Id")
	}
	if err := wire.parse(body, &request); err != nil {
		return request, body, err
	}
	return request, body, check(&request)
}

func (s *Server) record(request Request, peer string) func(Request) Response {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.unrecorded {
		s.requests = append(s.requests, request)
		s.peers[peer] = true
	}
	return s.script
}

// complete fills in what a script may leave out.
func (s *Server) complete(request Request, response Response) Response {
	if response.Fault == Empty {
		response = Response{Usage: response.Usage}
	}
	if response.Chunks == nil {
		response.Chunks = slices.DeleteFunc(strings.SplitAfter(response.Text, " "), func(word string) bool { return word == "" })
	}
	response.Text = strings.Join(response.Chunks, "")
	prefix := "call_"
	if response.Reasoning != "" {
		prefix = signedPrefix(request.API)
	}
	response.Calls = slices.Clone(response.Calls)
	for i, call := range response.Calls {
		response.Calls[i].ID = cmp.Or(call.ID, prefix+strconv.FormatInt(s.calls.Add(1), 10))
	}
	if response.Usage == (Usage{}) {
		response.Usage = Usage{Input: len(request.Raw) / 4, Output: len(response.Chunks) + 10*len(response.Calls)}
	}
	return response
}

func writeBody(w http.ResponseWriter, response Response) {
	w.Header().Set("Content-Type", "text/event-stream")
	if gjson.Valid(response.Body) {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(cmp.Or(response.Status, http.StatusOK))
	fmt.Fprint(w, response.Body)
}

func writeError(w http.ResponseWriter, wire format, response Response) {
	w.Header().Set("Content-Type", "application/json")
	if wait := response.RetryAfter; wait > 0 {
		w.Header().Set("Retry-After", strconv.FormatFloat(wait.Seconds(), 'f', -1, 64))
	}
	w.WriteHeader(response.Status)
	fmt.Fprint(w, wire.errorBody(response.Status, response.ErrorCode, cmp.Or(response.ErrorMessage, http.StatusText(response.Status))))
}
