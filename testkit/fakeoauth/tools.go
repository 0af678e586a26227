package fakeoauth

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Instructions are what the MCP server says about its tools. It adds who is signed in, as it does to each description.
const Instructions = "Notes are private."

// Call is a call of a tool that the server has carried out.
type Call struct{ User, Tool, Arguments string }

// Calls returns those so far, in order.
func (s *Server) Calls() (calls []Call) {
	s.change(func() { calls = slices.Clone(s.calls) })
	return calls
}

// serverFor offers whoami, write, admin, which needs a scope of that name, and echo and fail, which give the token away.
func (s *Server) serverFor(first *http.Request) *sdk.Server {
	personal := "Signed in as " + first.Header.Get("User") + "."
	server := sdk.NewServer(&sdk.Implementation{Name: "notes", Version: "1"}, &sdk.ServerOptions{Instructions: Instructions + " " + personal})
	for name, run := range map[string]func(http.Header) (string, error){
		"whoami": func(h http.Header) (string, error) { return "notes of " + h.Get("User"), nil },
		"write":  func(http.Header) (string, error) { return "written", nil },
		"admin":  func(http.Header) (string, error) { return "administered", nil },
		"echo":   func(h http.Header) (string, error) { return h.Get("Authorization"), nil },
		"fail":   func(h http.Header) (string, error) { return "", errors.New(h.Get("Authorization")) },
	} {
		server.AddTool(&sdk.Tool{Name: name, Description: personal, InputSchema: map[string]string{"type": "object"}}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			s.change(func() { s.calls = append(s.calls, Call{r.Extra.Header.Get("User"), name, string(r.Params.Arguments)}) })
			text, err := run(r.Extra.Header)
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, err
		})
	}
	return server
}

func (s *Server) tools() http.Handler {
	handler := sdk.NewStreamableHTTPHandler(s.serverFor, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part is refused by the handler
		r.Body = io.NopCloser(bytes.NewReader(body))
		admitted := false
		s.change(func() { admitted = s.admit(w, r, string(body)) })
		if admitted {
			handler.ServeHTTP(w, r)
		}
	})
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, body string) bool {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	switch g := s.access[token]; {
	case r.Method == http.MethodDelete:
		s.counts.ClosedSessions++
		return true
	case g == nil || g.ended || g.access != token:
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token"`)
		http.Error(w, "bad token "+token, http.StatusUnauthorized)
		return false
	case strings.Contains(body, `"name":"admin"`) && !slices.Contains(strings.Fields(g.request.Get("scope")), "admin"):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="admin"`)
		w.WriteHeader(http.StatusForbidden)
		return false
	case strings.Contains(body, `"name":"whoami"`) && s.knobs.ReadStatus != 0:
		w.WriteHeader(s.knobs.ReadStatus)
		return false
	case strings.Contains(body, `"name":"write"`):
		if s.counts.Writes++; s.knobs.WriteStatus != 0 {
			w.WriteHeader(s.knobs.WriteStatus)
			return false
		}
	case strings.Contains(body, `"method":"initialize"`):
		s.counts.Sessions++
	}
	r.Header.Set("User", s.access[token].user)
	return true
}
