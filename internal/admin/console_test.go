package admin_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/tools/docs"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const token = "the admin token of tests"

type (
	turn = audittest.Turn
	call = audittest.Call
)

// site is a running console with one visitor, who follows no redirects.
type site struct {
	*admin.Console
	t      testing.TB
	url    string
	client *http.Client
}

func serve(t testing.TB, db audittest.DB, options admin.Options) site {
	t.Helper()
	server := httptest.NewUnstartedServer(nil)
	if options.PublicURL == "" {
		options.PublicURL = "http://" + server.Listener.Addr().String()
	}
	if options.Policy == nil {
		options.Policy = &policy.Policy{Admins: policy.Admins{"slack:U1"}}
	}
	if options.Health == nil {
		options.Health = finding(db)
	}
	keeper, err := accounts.Open(t.Context(), accounts.Options{Store: db.Store, Key: "the secret key"})
	if err != nil {
		t.Fatal(err)
	}
	options.Accounts, options.Life = keeper, t.Context()
	options.Library = cmp.Or(options.Library, docs.New(db.Store, docs.Options{}))
	options.CheckModel = func(name string) error {
		if name != "" && !strings.Contains(name, "/") {
			return errors.New("write provider/model")
		}
		return nil
	}
	console := admin.New(db.Store, db.Log, options, slog.New(slog.NewTextHandler(t.Output(), nil)))
	server.Config.Handler = console
	server.Start()
	t.Cleanup(server.Close)
	jar, _ := cookiejar.New(nil)
	return site{console, t, server.URL, &http.Client{Jar: jar, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}}
}

// finding returns a monitor that always finds the same.
func finding(db audittest.DB, found ...health.Finding) *health.Monitor {
	return health.New(health.Options{
		Store: db.Store, Node: "node-7fq2", Host: "bot-1", Version: "0.2.0", Probes: []health.Probe{{Look: func(context.Context) []health.Finding { return found }}},
	})
}

func signedIn(t testing.TB, db audittest.DB) site {
	t.Helper()
	s := serve(t, db, admin.Options{Token: token})
	s.post("/admin/sign-in", "token", token).is(http.StatusSeeOther)
	return s
}

type answer struct {
	t      testing.TB
	path   string
	status int
	header http.Header
	body   string
}

func (s site) do(method, path string, header http.Header, form url.Values) answer {
	s.t.Helper()
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	return s.send(method, path, header, strings.NewReader(form.Encode()))
}

func (s site) send(method, path string, header http.Header, content io.Reader) answer {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, content)
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header = header
	response, err := s.client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{s.t, path, response.StatusCode, response.Header, string(body)}
}

func (s site) get(path string) answer {
	s.t.Helper()
	return s.do(http.MethodGet, path, http.Header{}, nil)
}

func (s site) post(path string, pairs ...string) answer {
	s.t.Helper()
	return s.do(http.MethodPost, path, http.Header{}, formOf(pairs))
}

func formOf(pairs []string) url.Values {
	form := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		form.Set(pairs[i], pairs[i+1])
	}
	return form
}

func (a answer) is(status int) answer {
	a.t.Helper()
	if a.status != status {
		a.t.Fatalf("%s: status %d, want %d\n%s", a.path, a.status, status, a.body)
	}
	return a
}

func (a answer) goesTo(location string) {
	a.t.Helper()
	if got := a.is(http.StatusSeeOther).header.Get("Location"); got != location {
		a.t.Errorf("%s leads to %q, want %q", a.path, got, location)
	}
}

func (a answer) has(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Errorf("%s lacks %q:\n%s", a.path, text, a.body)
		}
	}
	return a
}

func (a answer) lacks(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.body, text) {
			a.t.Errorf("%s has %q:\n%s", a.path, text, a.body)
		}
	}
	return a
}

func wantEvents(t *testing.T, db audittest.DB, want int64, where string) {
	t.Helper()
	if got := db.Number(`SELECT count(*) FROM events WHERE ` + where); got != want {
		t.Errorf("%d events where %s, want %d", got, where, want)
	}
}

func addModelCall(db audittest.DB, turn int64, model string, cost *float64, failure string) {
	db.Exec(`INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, cost, error)
		VALUES (nullif($1::bigint, 0), $2, clock_timestamp(), 300, 1200, 1000, 34, $3, $4)`, turn, model, cost, failure)
}

// addPending gives a turn a call that waits for approval, and its asker a schedule.
func addPending(db audittest.DB, turn int64, tool, text string) {
	waiting := db.AddCall(turn, call{Tool: tool, Arguments: text, Status: "waiting"})
	db.Exec(`INSERT INTO waits (call_id, turn_id, expires_at) VALUES ($1, $2, now() + interval '1 hour')`, waiting, turn)
	db.Exec(`INSERT INTO schedules (platform, workspace, channel, root, channel_name, direct, user_id, user_name, prompt, next_run_at)
		SELECT platform, '', channel, '', channel_name, direct, user_id, user_name, $2, now() FROM turns WHERE id = $1`, turn, text)
}
