package admin_test

import (
	"bufio"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/testkit/audittest"
)

// nodeModules is a node_modules folder that has oidc-provider and axe-core.
var nodeModules = os.Getenv("ERRAND_NODE_MODULES")

func listing(emails ...string) *admin.OIDC {
	return &admin.OIDC{ClientID: "errand", ClientSecret: "the client secret", Emails: emails, Groups: []string{"bot admins"}}
}

// withProvider serves a console whose admins sign in at a real provider.
func withProvider(t *testing.T, db audittest.DB) (site, *admin.OIDC) {
	t.Helper()
	if nodeModules == "" {
		t.Skip("this test needs ERRAND_NODE_MODULES, with oidc-provider")
	}
	oidc := listing("Kim@example.com")
	s := serve(t, db, admin.Options{Token: token, OIDC: oidc})
	provider := exec.CommandContext(t.Context(), "node", "testdata/provider.mjs", nodeModules, s.url+"/admin/oidc/callback")
	out, err := provider.StdoutPipe()
	if err != nil || provider.Start() != nil {
		t.Fatalf("node cannot be started: %v", err)
	}
	t.Cleanup(func() { _ = provider.Wait() }) // it has been killed
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if issuer, ok := strings.CutPrefix(lines.Text(), "issuer "); ok {
			oidc.Issuer = issuer
			return s, oidc
		}
	}
	t.Fatal("the provider did not start")
	return s, nil
}

// comeBack signs in at the provider with these claims, in a new browser, and returns the path that it is sent back to.
func (s *site) comeBack(claims string) string {
	s.t.Helper()
	s.client.Jar, _ = cookiejar.New(nil)
	provider := *s
	provider.url = ""
	page := provider.get(s.get("/admin/oidc?next=/admin/spend").is(http.StatusSeeOther).header.Get("Location"))
	origin, _ := url.Parse(page.path)
	resume := provider.post("http://"+origin.Host+page.header.Get("Location"), "claims", claims).header.Get("Location")
	return strings.TrimPrefix(provider.get(resume).is(http.StatusSeeOther).header.Get("Location"), s.url)
}

func TestOnlyListedPeopleSignInThroughOIDC(t *testing.T) {
	db := audittest.New(t)
	s, oidc := withProvider(t, db)
	for claims, want := range map[string]int{
		`{"sub": "1", "email": "kim@EXAMPLE.com", "email_verified": true}`:           http.StatusSeeOther,
		`{"sub": "2", "email": "bo@example.com", "groups": ["x", "bot admins"]}`:     http.StatusSeeOther,
		`{"sub": "3", "email": "kim@example.com", "email_verified": false}`:          http.StatusForbidden,
		`{"sub": "4", "email": "kim@example.com"}`:                                   http.StatusForbidden,
		`{"sub": "kim@example.com", "name": "kim@example.com"}`:                      http.StatusForbidden,
		`{"sub": "5", "email": "\u212aim@example.com", "email_verified": true}`:      http.StatusForbidden,
		`{"sub": "6", "email": "cy@x.com", "email_verified": true, "groups": ["x"]}`: http.StatusForbidden,
		`{}`: http.StatusUnauthorized,
	} {
		got := s.get(s.comeBack(claims))
		if signedIn := s.get("/admin/").status == http.StatusOK; got.status != want || signedIn != (want == http.StatusSeeOther) {
			t.Errorf("%s: status %d, want %d; signed in: %v", claims, got.status, want, signedIn)
		}
	}
	wantEvents(t, db, 1, `action = 'sign-in' AND actor LIKE '%(oidc kim@example.com)'`)
	wantEvents(t, db, 5, `action = 'sign-in refused'`)

	const kim = `{"sub": "1", "email": "kim@example.com", "email_verified": true}`
	elsewhere := s.comeBack(kim)
	own := s.comeBack(kim)
	s.get(elsewhere).is(http.StatusBadRequest).has("not begun in this browser")
	s.get(own).goesTo("/admin/spend")
	s.get(own).is(http.StatusBadRequest)

	unlisted := serve(t, db, admin.Options{Token: token, OIDC: listing("other@example.com")})
	unlisted.client = s.client
	unlisted.get("/admin/").goesTo("/admin/sign-in")
	s.get("/admin/").goesTo("/admin/sign-in")

	oidc.ClientSecret = "a wrong one"
	s.get(s.comeBack(kim)).is(http.StatusBadGateway).has("OIDC_CLIENT_SECRET")
}

func TestAProviderThatIsDownLeavesTheToken(t *testing.T) {
	db := audittest.New(t)
	oidc := listing()
	oidc.Issuer = serve(t, db, admin.Options{}).url
	s := serve(t, db, admin.Options{Token: token, OIDC: oidc})
	s.get("/admin/oidc").is(http.StatusBadGateway).has("OIDC_ISSUER", `name="token"`)
	s.get("/admin/oidc/callback?code=x&state=").is(http.StatusBadRequest)
}

func TestOIDCInABrowser(t *testing.T) {
	s, _ := withProvider(t, audittest.New(t))
	b := openChromium(t)
	b.do(chromedp.Navigate(s.url + "/admin/sessions"))
	b.examine("sign-in-provider")
	b.click("#provider")
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=claims]"), `{"sub": "1", "name": "Kim Roy", "groups": ["bot admins"]}`+"\r"))
	b.shows("Console sessions", "Kim Roy", "Single sign-on")
}
