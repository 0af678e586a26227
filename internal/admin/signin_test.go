package admin_test

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/testkit/audittest"
)

func TestNothingIsOpen(t *testing.T) {
	db := audittest.New(t)
	db.Add(turn{}, call{})
	for _, configured := range []string{token, ""} {
		s := serve(t, db, admin.Options{Token: configured})
		s.post("/admin/sign-in", "token", "").is(http.StatusUnauthorized)
		s.post("/admin/sign-in", "code", "guess").is(http.StatusUnauthorized)
		s.do(http.MethodGet, "/admin/", http.Header{"Cookie": {"errand_session=guess"}}, nil).goesTo("/admin/sign-in")
		for _, path := range []string{"/admin/calls?tool=x", "/admin/turns", "/admin/turns/1", "/admin/events", "/admin/other"} {
			s.get(path).goesTo("/admin/sign-in?next=" + url.QueryEscape(path))
		}
		for _, path := range []string{"/admin/export", "/admin/direct"} {
			s.post(path, "format", "csv", "show", "yes").goesTo("/admin/sign-in")
		}
		s.get("/admin/static/..%2ftemplates%2fcalls.html").lacks("define")
	}
}

func TestSessionsAreSafeAndShared(t *testing.T) {
	db := audittest.New(t)
	s := serve(t, db, admin.Options{Token: token})
	in := s.post("/admin/sign-in", "token", token+"\n", "next", "/admin/calls?tool=x")
	in.goesTo("/admin/calls?tool=x")
	cookie, err := http.ParseSetCookie(in.header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure {
		t.Fatalf("got %+v, %v", cookie, err)
	}
	wantEvents(t, db, 1, `action = 'sign-in' AND actor = 'admin token' AND detail = 'from 127.0.0.1'`)
	if policy := s.get("/admin/").is(http.StatusOK).header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}

	visit := func(s site) answer {
		return s.do(http.MethodGet, "/admin/", http.Header{"Cookie": {cookie.Name + "=" + cookie.Value}}, nil)
	}
	replica := serve(t, db, admin.Options{Token: token, PublicURL: "https://bot.example"})
	visit(replica).is(http.StatusOK)
	visit(serve(t, db, admin.Options{Token: "a new token"})).goesTo("/admin/sign-in")
	s.post("/admin/sign-out").goesTo("/admin/sign-in")
	visit(replica).goesTo("/admin/sign-in")

	if got := replica.post("/admin/sign-in", "token", token).header.Get("Set-Cookie"); !strings.Contains(got, "; Secure") {
		t.Errorf("behind HTTPS the cookie is %q", got)
	}
	s.post("/admin/sign-in", "token", token)
	db.Exec(`UPDATE console_passes SET expires_at = now()`)
	s.get("/admin/").goesTo("/admin/sign-in")
}

func TestSignInLeadsOnlyIntoTheConsole(t *testing.T) {
	s := serve(t, audittest.New(t), admin.Options{Token: token})
	for next, want := range map[string]string{
		"https://other.example/": "/admin/", "//other.example/admin/calls": "/admin/calls", `/\other.example`: "/admin/",
		"/admin/../\\other.example": "/admin/", "/admin/?period=7d": "/admin/?period=7d", "\n": "/admin/",
	} {
		s.post("/admin/sign-in", "token", token, "next", next).goesTo(want)
	}
}

func linkCode(t *testing.T, s site) string {
	t.Helper()
	link, err := s.SignInLink(t.Context(), chat.Room{Platform: chat.Slack}, chat.Person{ID: "U1", Name: "Ana"})
	code, ok := strings.CutPrefix(link, s.url+"/admin/sign-in?code=")
	if err != nil || !ok {
		t.Fatalf("got %q, %v", link, err)
	}
	return code
}

func TestALinkWorksOnce(t *testing.T) {
	db := audittest.New(t)
	s := serve(t, db, admin.Options{Token: token})
	code := linkCode(t, s)
	if db.Number(`SELECT count(*) FROM console_passes WHERE position($1::bytea IN hash) = 0`, []byte(code)) != 1 {
		t.Error("the link must be stored, but not as it is")
	}
	s.do(http.MethodGet, "/admin/", http.Header{"Cookie": {"errand_session=" + code}}, nil).goesTo("/admin/sign-in")
	s.get("/admin/sign-in?code=" + code).is(http.StatusOK).has(code)
	s.get("/admin/").goesTo("/admin/sign-in")

	s.post("/admin/sign-in", "code", code).goesTo("/admin/")
	s.get("/admin/").has("Ana")
	s.post("/admin/export", "format", "csv").is(http.StatusOK)
	wantEvents(t, db, 2, `actor = 'Ana (slack U1)'`)
	s.post("/admin/sign-in", "code", code).is(http.StatusUnauthorized).has("used or has expired")
	wantEvents(t, db, 1, `action = 'sign-in refused' AND actor = 'Ana (slack U1)' AND detail LIKE '%used again%'`)
	s.post("/admin/sign-out")
	wantEvents(t, db, 1, `action = 'sign-out' AND actor = 'Ana (slack U1)'`)

	code = linkCode(t, s)
	db.Exec(`UPDATE console_passes SET expires_at = expires_at - interval '10 minutes'`)
	s.post("/admin/sign-in", "code", code).is(http.StatusUnauthorized)
}

func TestAttemptsAreThrottledAcrossReplicas(t *testing.T) {
	db := audittest.New(t)
	replicas := []site{serve(t, db, admin.Options{Token: token}), serve(t, db, admin.Options{Token: token})}
	for i := range 10 {
		replicas[i%2].post("/admin/sign-in", "token", token).is(http.StatusSeeOther)
		replicas[i%2].post("/admin/sign-in", "token", "wrong").is(http.StatusUnauthorized)
	}
	s := replicas[0]
	s.do(http.MethodPost, "/admin/sign-in", http.Header{"X-Forwarded-For": {"192.0.2.1"}}, url.Values{"token": {token}}).is(http.StatusTooManyRequests)
	wantEvents(t, db, 10, `action = 'sign-in refused'`)
	s.post("/admin/sign-in", "code", linkCode(t, s)).goesTo("/admin/")
	db.Exec(`UPDATE console_attempts SET expires_at = expires_at - interval '5 minutes'`)
	s.post("/admin/sign-in", "token", token).goesTo("/admin/")
}

func TestOtherSitesCannotPost(t *testing.T) {
	db := audittest.New(t)
	s := signedIn(t, db)
	form := url.Values{"format": {"csv"}, "show": {"yes"}, "token": {token}}
	for _, path := range []string{"/admin/export", "/admin/direct", "/admin/sign-out", "/admin/sign-in"} {
		s.do(http.MethodPost, path, http.Header{"Sec-Fetch-Site": {"same-site"}}, form).is(http.StatusForbidden)
		s.do(http.MethodPost, path, http.Header{"Origin": {"http://other.example"}}, form).is(http.StatusForbidden)
		s.get(path + "?" + form.Encode())
	}
	wantEvents(t, db, 1, `true`)
	s.get("/admin/").is(http.StatusOK)
}

func TestADoubleClickSignsInOnce(t *testing.T) {
	db := audittest.New(t)
	s := serve(t, db, admin.Options{Token: token})
	code := linkCode(t, s)
	var clicks sync.WaitGroup
	for range 4 {
		clicks.Go(func() {
			if got := s.post("/admin/sign-in", "code", code, "page", "one"); got.status != http.StatusSeeOther {
				t.Errorf("a click got status %d", got.status)
			}
		})
	}
	clicks.Wait()
	s.get("/admin/").is(http.StatusOK)
	wantEvents(t, db, 1, `true`)
	s.post("/admin/sign-in", "code", code, "page", "another").is(http.StatusUnauthorized)
	s.post("/admin/sign-out")
	s.post("/admin/sign-in", "code", code, "page", "one").is(http.StatusUnauthorized)
}

func TestARemovedAdminLosesSessionsAndLinks(t *testing.T) {
	for name, rules := range map[string]*policy.Policy{
		"removed": {Admins: policy.Admins{"slack:U2"}},
		"blocked": {Admins: policy.Admins{"slack:U1"}, Blocked: policy.Who{"slack:U1"}},
	} {
		t.Run(name, func(t *testing.T) {
			db := audittest.New(t)
			before := serve(t, db, admin.Options{Token: token})
			before.post("/admin/sign-in", "code", linkCode(t, before))
			before.post("/admin/direct", "show", "yes").goesTo("/admin/")
			unused := linkCode(t, before)

			after := serve(t, db, admin.Options{Token: token, Policy: rules})
			after.post("/admin/sign-in", "token", token)
			after.get("/admin/sessions").has("no longer an admin").lacks("sees private content")
			after.client = before.client
			after.post("/admin/export", "format", "csv").goesTo("/admin/sign-in")
			after.post("/admin/sign-in", "code", unused).is(http.StatusForbidden).has("no longer one of the admins")
			before.get("/admin/").goesTo("/admin/sign-in")
			wantEvents(t, db, 1, `action = 'session ended' AND detail LIKE 'Ana (slack U1)%'`)
		})
	}
}
