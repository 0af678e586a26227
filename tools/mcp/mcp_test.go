package mcp_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/internal/oauth"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/mcp"
)

func TestWhatIsOffered(t *testing.T) {
	server := newServer()
	long := strings.Repeat("x", 100)
	for _, name := range []string{"a.b", "a_b", "c.d", long} {
		addTool(server, name, func(context.Context) string { return name })
	}
	url := newHost(t, handlerOf(server, false)).URL
	client := connect(t,
		mcp.Server{Name: "all", URL: url, ReadOnly: []string{"c.d"}},
		mcp.Server{Name: "few", URL: url, Tools: []string{"echo", "a_b", "typo"}, TrustHints: true},
	)
	got := map[string]bool{}
	for _, tool := range client.Tools() {
		got[fmt.Sprintf("%.12s %s %v: %.5s", tool.Name, tool.Effect, tool.Outside, tooltest.Succeeds(t, tool, ana, `{}`).Text)] = true
	}
	want := map[string]bool{
		"all_echo write true: {}": true, "all_a_b write true: a_b": true, "all_a_b_2e73 write true: a.b": true,
		"all_c_d read true: c.d": true, "all_xxxxxxxx write true: xxxxx": true,
		"few_echo read true: {}": true, "few_a_b write true: a_b": true,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	if checks := client.Check(t.Context()); checks[0].Fix != "" || checks[1].Fix == "" || checks[1].Detail != "it has no tool typo" {
		t.Errorf("got %+v", checks)
	}
	if got := tooltest.Succeeds(t, offered(t, client, "all_echo"), ana, `{"n": "9007199254740993"}`).Text; got != `{"n":9007199254740993}` {
		t.Errorf("the server got %s", got)
	}
}

func TestResults(t *testing.T) {
	server := newServer()
	for name, result := range map[string]*sdk.CallToolResult{
		"image":      {Content: []sdk.Content{&sdk.TextContent{Text: "Look:"}, &sdk.ImageContent{MIMEType: "image/png", Data: []byte("pixels")}}},
		"structured": {StructuredContent: map[string]int{"sum": 3}},
		"fails":      {Content: []sdk.Content{&sdk.TextContent{Text: "no such ticket"}}, IsError: true},
		"blob":       {Content: []sdk.Content{&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "file:///a", MIMEType: "text/csv", Blob: []byte("a,b")}}}},
		"rejects":    nil,
	} {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: anyObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			if result == nil {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "no such ticket"}
			}
			return result, nil
		})
	}
	client := connect(t, mcp.Server{Name: "s", URL: newHost(t, handlerOf(server, false)).URL})
	image := tooltest.Succeeds(t, offered(t, client, "s_image"), ana, `{}`)
	if len(image.Files) != 1 || string(image.Files[0].Data) != "pixels" || !strings.HasPrefix(image.Text, "Look:\n\n[image-1.png") {
		t.Errorf("got %+v", image)
	}
	if got := tooltest.Succeeds(t, offered(t, client, "s_structured"), ana, `{}`).Text; got != `{"sum":3}` {
		t.Errorf("got %q", got)
	}
	if got := tooltest.Succeeds(t, offered(t, client, "s_blob"), ana, `{}`).Text; got != "a,b" {
		t.Errorf("got %q", got)
	}
	for _, name := range []string{"s_fails", "s_rejects"} {
		if err := tooltest.Fails(t, offered(t, client, name), ana, `{}`, "no such ticket"); errors.Is(err, tools.ErrOutcomeUnknown) {
			t.Errorf("%s: an answer left doubt: %v", name, err)
		}
	}
}

func TestAStdioServer(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	client := connect(t,
		mcp.Server{Name: "given", Command: program, Args: []string{"serve-mcp"}, Env: map[string]string{"TOKEN": "t"}},
		mcp.Server{Name: "none", Command: program, Args: []string{"serve-mcp"}},
		mcp.Server{Name: "broken", Command: program, Args: []string{"refuse-to-start"}},
	)
	for name, want := range map[string]string{"given_env": "[TOKEN=t]", "none_env": "[]"} {
		if got := tooltest.Succeeds(t, offered(t, client, name), ana, `{}`).Text; got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
	if got := client.Check(t.Context())[2]; !strings.Contains(got.Detail, "TOKEN is not set") || got.Fix == "" {
		t.Errorf("got %+v", got)
	}

	if _, err := tooltest.Run(t.Context(), offered(t, client, "given_crash"), ana, `{}`); !errors.Is(err, tools.ErrOutcomeUnknown) {
		t.Errorf("a crash gave %v", err)
	}
	echo := offered(t, client, "given_echo")
	tooltest.Succeeds(t, echo, ana, `{}`)
	client.Close()
	tooltest.MustFail(t, echo, ana, `{}`, "did not run")
}

func TestAForgottenSessionIsReplaced(t *testing.T) {
	for name, refuse := range map[string]func(http.ResponseWriter){
		"404": func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotFound) },
		"400 with an error": func(w http.ResponseWriter) {
			http.Error(w, `{"jsonrpc": "2.0", "id": 9, "error": {"code": -32000, "message": "No valid session ID"}}`, http.StatusBadRequest)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var runs atomic.Int32
			server := newServer()
			addTool(server, "write", func(context.Context) string { return fmt.Sprint(runs.Add(1)) })
			handler := handlerOf(server, false)
			host := newHost(t, handler)
			write := offered(t, connect(t, mcp.Server{Name: "s", URL: host.URL}), "s_write")

			forgotten := map[string]bool{}
			for session := range server.Sessions() {
				forgotten[session.ID()] = session.ID() != ""
			}
			var refusals atomic.Int32
			host.use(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if forgotten[r.Header.Get("Mcp-Session-Id")] {
					refusals.Add(1)
					refuse(w)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			if got := tooltest.Succeeds(t, write, ana, `{}`).Text; got != "1" || refusals.Load() == 0 {
				t.Errorf("ran %s times, after %d refusals", got, refusals.Load())
			}
		})
	}
}

func TestOnlyTheCallThatHangsFails(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, stateless bool) {
		started, release := make(chan struct{}), make(chan struct{})
		defer close(release)
		server := newServer()
		addTool(server, "hang", func(context.Context) string { close(started); <-release; return "" })
		client := connect(t, mcp.Server{Name: "s", URL: newHost(t, handlerOf(server, stateless)).URL})
		hang, echo := offered(t, client, "s_hang"), offered(t, client, "s_echo")

		ctx, giveUp := context.WithCancel(t.Context())
		failure := make(chan error)
		go func() { _, err := tooltest.Run(ctx, hang, ana, `{}`); failure <- err }()
		<-started
		tooltest.Succeeds(t, echo, ana, `{}`)
		giveUp()
		if err := <-failure; !errors.Is(err, tools.ErrOutcomeUnknown) {
			t.Errorf("got %v", err)
		}
		tooltest.Succeeds(t, echo, ana, `{}`)
	})
}

func TestAWriteWhoseAnswerIsLostIsNotSentAgain(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, stateless bool) {
		var runs atomic.Int32
		server := newServer()
		addTool(server, "write", func(context.Context) string { return fmt.Sprint(runs.Add(1)) })
		handler := handlerOf(server, stateless)
		host := newHost(t, handler)
		write := offered(t, connect(t, mcp.Server{Name: "s", URL: host.URL + "/s3cret"}), "s_write")

		for i, lose := range []func(http.ResponseWriter){
			func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
			func(w http.ResponseWriter) { w.WriteHeader(http.StatusGatewayTimeout) },
		} {
			host.use(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Method != http.MethodPost || r.Header.Get("Mcp-Method") == "subscriptions/listen" {
					handler.ServeHTTP(w, r)
					return
				}
				handler.ServeHTTP(httptest.NewRecorder(), r)
				lose(w)
			}))
			_, err := tooltest.Run(t.Context(), write, ana, `{}`)
			if !errors.Is(err, tools.ErrOutcomeUnknown) || int(runs.Load()) != i+1 || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("loss %d: got %v after %d runs", i, err, runs.Load())
			}
		}
	})
}

func TestToolsFollowTheServer(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, stateless bool) {
		late := newHost(t, http.NotFoundHandler())
		client := connect(t,
			mcp.Server{Name: "late", URL: late.URL},
			mcp.Server{Name: "fine", URL: newHost(t, handlerOf(newServer(), stateless)).URL},
		)
		if got := client.Tools(); len(got) != 1 || got[0].Name != "fine_echo" {
			t.Fatalf("got %v", got)
		}
		server := newServer()
		late.use(handlerOf(server, stateless))
		offered(t, client, "late_echo")

		// An announcement is lost if it comes before the client listens, so keep making it.
		announcing, stop := context.WithCancel(t.Context())
		defer stop()
		go func() {
			for ; announcing.Err() == nil; time.Sleep(50 * time.Millisecond) {
				addTool(server, "new", func(context.Context) string { return "" })
			}
		}()
		offered(t, client, "late_new")
	})
}

func TestHeadersGoOnlyToTheServer(t *testing.T) {
	other := newHost(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") }))
	handler := handlerOf(newServer(), false)
	mux := http.NewServeMux()
	mux.Handle("/far", http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	mux.Handle("/near", http.RedirectHandler("/mcp", http.StatusTemporaryRedirect))
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
	url, headers := newHost(t, mux).URL, map[string]string{"X-Key": "s3cret"}
	client := connect(t,
		mcp.Server{Name: "near", URL: url + "/near", Headers: headers},
		mcp.Server{Name: "far", URL: url + "/far?key=s3cret", Headers: headers},
		mcp.Server{Name: "keyless", URL: url + "/mcp"},
	)
	tooltest.Succeeds(t, offered(t, client, "near_echo"), ana, `{}`)
	checks := client.Check(t.Context())
	if !strings.Contains(checks[1].Detail, "redirect") || !strings.Contains(checks[2].Detail, "Unauthorized") || strings.Contains(fmt.Sprint(checks), "s3cret") {
		t.Errorf("got %+v", checks)
	}
}

func TestValidate(t *testing.T) {
	for want, server := range map[string]mcp.Server{
		"must be a letter":   {Name: "a b", Command: "x"},
		"either command or":  {Name: "s"},
		"https://":           {Name: "s", URL: "x.example/mcp"},
		"go with command":    {Name: "s", URL: "https://x.example", Args: []string{"x"}},
		"go with url":        {Name: "s", Command: "x", Headers: map[string]string{"A": "b"}},
		"line break":         {Name: "s", URL: "https://x.example", Headers: map[string]string{"A": "b\n"}},
		"tools is empty":     {Name: "s", Command: "x", Tools: []string{}},
		"not in tools":       {Name: "s", Command: "x", Tools: []string{"a"}, ReadOnly: []string{"b"}},
		"{{user.id}} is not": {Name: "s", URL: "https://x.example", Headers: map[string]string{"A": "for {{user.id}}"}},
		"person or shared":   {Name: "s", URL: "https://x.example", Auth: "oauth"},
		"oauth needs":        {Name: "s", URL: "https://x.example", OAuth: oauth.Options{ClientID: "a"}},
		"auth goes with url": {Name: "s", Command: "x", Auth: mcp.Person},
		"tokens are sent":    {Name: "s", URL: "http://x.example", Auth: mcp.Person},
		"either auth or":     {Name: "s", URL: "https://x.example", Auth: mcp.Shared, Headers: map[string]string{"authorization": "a"}},
	} {
		if err := server.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestStructuredContentIsSentUnlessTheTextSaysTheSame(t *testing.T) {
	cases := []struct{ text, structured, want string }{
		{"Found 2 issues", `{"ids":[4,7]}`, "Found 2 issues\n\n" + `{"ids":[4,7]}`},
		{`{"ids": [4]}`, `{"ids":[4,7]}`, `{"ids": [4]}` + "\n\n" + `{"ids":[4,7]}`},
		{`{ "b": 1.0, "a": "<é>" }`, `{"a":"<\u00e9>","b":1}`, `{ "b": 1.0, "a": "<é>" }`},
		{"Done", `{"result":"Done"}`, "Done"},
		{"[4, 7]", `{"result":[4,7]}`, "[4, 7]"},
		{"4\n\n7", `{"result":[4,7]}`, "4\n\n7"},
	}
	server := newServer()
	for i, c := range cases {
		result := &sdk.CallToolResult{StructuredContent: json.RawMessage(c.structured)}
		for text := range strings.SplitSeq(c.text, "\n\n") {
			result.Content = append(result.Content, &sdk.TextContent{Text: text})
		}
		server.AddTool(&sdk.Tool{Name: fmt.Sprint("case", i), InputSchema: anyObject}, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return result, nil
		})
	}
	client := connect(t, mcp.Server{Name: "s", URL: newHost(t, handlerOf(server, false)).URL})
	for i, c := range cases {
		if got := tooltest.Succeeds(t, offered(t, client, fmt.Sprint("s_case", i)), ana, `{}`).Text; got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
