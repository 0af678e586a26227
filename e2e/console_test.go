package e2e

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

// visitor is someone at a replica's console.
type visitor struct {
	w      *world
	url    string
	client *http.Client
}

func (w *world) visit(r replica, form url.Values) visitor {
	w.Helper()
	jar, err := cookiejar.New(nil)
	w.check(err)
	v := visitor{w, r.url, &http.Client{Jar: jar}}
	w.wantIn(v.post("/admin/sign-in", form), "Sign out")
	return v
}

func (v visitor) text(response *http.Response, err error) string {
	v.w.Helper()
	v.w.check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	v.w.check(err)
	return html.UnescapeString(string(body))
}

func (v visitor) get(path string) string {
	v.w.Helper()
	return v.text(v.client.Get(v.url + path))
}

func (v visitor) post(path string, form url.Values) string {
	v.w.Helper()
	return v.text(v.client.PostForm(v.url+path, form))
}

func (w *world) linkFor(user chat.UserID) url.Values {
	w.Helper()
	text := w.slash(user, w.channel, "admin", "sign-in?code=").Text
	return url.Values{"code": {regexp.MustCompile(`code=(\w+)`).FindStringSubmatch(text)[1]}}
}

func TestTheConsoleAsksThePlatformWhoIsStillAnAdmin(t *testing.T) {
	onBoth(t, func(w *world) {
		group := w.AddGroup("admins", w.ana)
		w.configure("admins: [%s]", w.member(group))
		r := w.serve()
		w.slash(w.bo, w.channel, "admin", "Only the admins")
		ana := w.visit(r, w.linkFor(w.ana))
		w.wantIn(ana.get("/admin/events"), "asked for a link, and is not an admin", string(w.bo))
		const later = `UPDATE console_passes SET checked_at = checked_at - interval '1 minute'`

		w.Faults().Set(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Status: http.StatusServiceUnavailable} })
		w.sql(later)
		w.wantIn(ana.get("/admin/"), "Sign out")
		w.Faults().Clear()

		w.RemoveFromGroup(group, w.ana)
		w.sql(later)
		if page := ana.get("/admin/"); strings.Contains(page, "Sign out") {
			w.Error("someone who has left the admins' group is still signed in")
		}
	})
}

func TestAnAdminOfOneWorkspaceSignsInAtAnothersReplica(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	other := fakeslack.NewWorkspace("T0ELSE")
	t.Cleanup(other.Close)
	w.configure("admins: [%s]", w.member(w.ana))
	w.serve("BOT_ADMIN_TOKEN=" + consoleToken)
	w.visit(w.serve(append(other.Env(), "BOT_ADMIN_TOKEN="+consoleToken)...), w.linkFor(w.ana))
}
