// Package fakeoauth is an MCP server behind a strict OAuth provider, on loopback, and a browser to sign in with.
package fakeoauth

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// Server rotates refresh tokens, and ends the whole grant when a spent one is used again.
type Server struct {
	*httptest.Server

	mu      sync.Mutex
	knobs   Knobs
	counts  Counts
	calls   []Call
	clients map[string]oauthex.ClientRegistrationMetadata
	// codes, access and refresh lead to their grant, also once they are spent.
	codes, access, refresh map[string]*grant
}

// Knobs change how the server behaves.
type Knobs struct {
	// TokenLife is an hour if zero.
	TokenLife time.Duration
	// TokenStatus, if set, is the token endpoint's answer.
	TokenStatus int
	// BeforeToken, if set, is called before each token request is handled.
	BeforeToken func()
	// ReadStatus, if set, is the answer to whoami, and WriteStatus that to a write which has been carried out.
	ReadStatus, WriteStatus int
}

// Counts are of what has happened so far.
type Counts struct{ Registrations, Refreshes, Reuses, Revocations, Writes, Sessions, ClosedSessions int }

type grant struct {
	user    string
	request url.Values
	ended   bool
	// code, access and refresh are the ones that still work.
	code, access, refresh string
}

// New starts a server. Its MCP endpoint is URL + "/mcp".
func New() *Server {
	s := &Server{clients: map[string]oauthex.ClientRegistrationMetadata{}, codes: map[string]*grant{}, access: map[string]*grant{}, refresh: map[string]*grant{}}
	mux := http.NewServeMux()
	mux.Handle("/mcp", s.tools())
	mux.HandleFunc("GET /.well-known/oauth-protected-resource/mcp", func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, oauthex.ProtectedResourceMetadata{Resource: s.URL + "/mcp", AuthorizationServers: []string{s.URL}, ScopesSupported: []string{"read"}})
	})
	mux.HandleFunc("GET /.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		send(w, http.StatusOK, oauthex.AuthServerMeta{
			Issuer: s.URL, AuthorizationEndpoint: s.URL + "/authorize", TokenEndpoint: s.URL + "/token", RegistrationEndpoint: s.URL + "/register",
			RevocationEndpoint: s.URL + "/revoke", CodeChallengeMethodsSupported: []string{"S256"},
		})
	})
	mux.HandleFunc("POST /register", s.locked(s.register))
	mux.HandleFunc("GET /authorize", s.locked(s.authorize))
	mux.HandleFunc("POST /revoke", s.locked(s.revoke))
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if hook := s.current().BeforeToken; hook != nil {
			hook()
		}
		s.locked(s.token)(w, r)
	})
	s.Server = httptest.NewServer(mux)
	return s
}

func (s *Server) locked(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { s.change(func() { handle(w, r) }) }
}

func (s *Server) change(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *Server) current() (knobs Knobs) {
	s.change(func() { knobs = s.knobs })
	return knobs
}

// Set replaces the knobs.
func (s *Server) Set(knobs Knobs) { s.change(func() { s.knobs = knobs }) }

// Counts returns them as they are now.
func (s *Server) Counts() (counts Counts) {
	s.change(func() { counts = s.counts })
	return counts
}

// Tokens returns all that were ever issued.
func (s *Server) Tokens() (tokens []string) {
	s.change(func() {
		for _, issued := range []map[string]*grant{s.access, s.refresh} {
			for token := range issued {
				tokens = append(tokens, token)
			}
		}
	})
	return tokens
}

// ExpireAccess ends every access token early.
func (s *Server) ExpireAccess() { s.eachGrant(func(g *grant) { g.access = "" }) }

// RevokeUser ends a person's grants, as they could in their settings.
func (s *Server) RevokeUser(user string) {
	s.eachGrant(func(g *grant) { g.ended = g.ended || g.user == user })
}

// ForgetClients loses every registration.
func (s *Server) ForgetClients() { s.change(func() { clear(s.clients) }) }

func (s *Server) eachGrant(visit func(*grant)) {
	s.change(func() {
		for _, g := range s.codes {
			visit(g)
		}
	})
}

func send[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has left
}

// refuse echoes the request, as a careless provider might.
func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	send(w, status, map[string]string{"error": code, "error_description": r.Form.Encode()})
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	made := &oauthex.ClientRegistrationResponse{ClientID: rand.Text()}
	if json.NewDecoder(r.Body).Decode(&made.ClientRegistrationMetadata) != nil {
		refuse(w, r, http.StatusBadRequest, "invalid_client_metadata")
		return
	}
	s.counts.Registrations++
	s.clients[made.ClientID] = made.ClientRegistrationMetadata
	send(w, http.StatusCreated, made)
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	client := s.clients[query.Get("client_id")]
	unregistered := func(scope string) bool { return !slices.Contains(strings.Fields(client.Scope), scope) }
	if !slices.Contains(client.RedirectURIs, query.Get("redirect_uri")) || query.Get("resource") != s.URL+"/mcp" || slices.ContainsFunc(strings.Fields(query.Get("scope")), unregistered) {
		refuse(w, r, http.StatusBadRequest, "invalid_request")
		return
	}
	g := &grant{user: query.Get("login_hint"), request: query, code: rand.Text()}
	s.codes[g.code] = g
	http.Redirect(w, r, query.Get("redirect_uri")+"?"+url.Values{"code": {g.code}, "state": {query.Get("state")}}.Encode(), http.StatusFound)
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	_, known := s.clients[r.FormValue("client_id")]
	switch {
	case s.knobs.TokenStatus != 0:
		refuse(w, r, s.knobs.TokenStatus, "temporarily_unavailable")
	case !known:
		refuse(w, r, http.StatusUnauthorized, "invalid_client")
	case r.FormValue("resource") != s.URL+"/mcp":
		refuse(w, r, http.StatusBadRequest, "invalid_target")
	default:
		g := s.redeem(r)
		if g == nil {
			refuse(w, r, http.StatusBadRequest, "invalid_grant")
			return
		}
		g.code, g.access, g.refresh = "", "access-"+rand.Text(), "refresh-"+rand.Text()
		s.access[g.access], s.refresh[g.refresh] = g, g
		life := cmp.Or(s.knobs.TokenLife, time.Hour)
		send(w, http.StatusOK, oauth2.Token{AccessToken: g.access, RefreshToken: g.refresh, TokenType: "Bearer", ExpiresIn: int64(life.Seconds())})
	}
}

// redeem returns the grant that a token request has a right to, or nil.
func (s *Server) redeem(r *http.Request) *grant {
	refreshing, sent := r.FormValue("grant_type") == "refresh_token", r.FormValue("code")
	g := s.codes[sent]
	if refreshing {
		sent = r.FormValue("refresh_token")
		g = s.refresh[sent]
	}
	switch {
	case g == nil || g.ended || g.request.Get("client_id") != r.FormValue("client_id"):
		return nil
	case sent != g.code && sent != g.refresh:
		g.ended = true
		s.counts.Reuses++
		return nil
	case refreshing:
		s.counts.Refreshes++
	case oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != g.request.Get("code_challenge"), r.FormValue("redirect_uri") != g.request.Get("redirect_uri"):
		return nil
	}
	return g
}

func (s *Server) revoke(_ http.ResponseWriter, r *http.Request) {
	if g := s.refresh[r.FormValue("token")]; g != nil {
		g.ended = true
		s.counts.Revocations++
	}
}
