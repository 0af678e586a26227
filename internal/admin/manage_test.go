package admin_test

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
)

// field reads a hidden field of the page's first form that has it.
func (a answer) field(name string) string {
	a.t.Helper()
	found := regexp.MustCompile(`name="` + name + `" value="([^"]*)"`).FindStringSubmatch(a.body)
	if found == nil {
		a.t.Fatalf("%s has no field %s", a.path, name)
	}
	return found[1]
}

func TestAChangeIsMadeOnceAndOnlyWithItsRecord(t *testing.T) {
	db := audittest.New(t)
	addDemo(db)
	s, other := signedIn(t, db), signedIn(t, db)
	signedIn(t, db)
	changes := [][]string{
		{"/admin/schedules/1", "do", "pause", "was", "active"},
		{"/admin/schedules/2", "do", "cancel", "was", "active"},
		{"/admin/notes/2"},
		{"/admin/accounts", "server", "linear", "platform", "slack", "user", "U1", "seen", s.get("/admin/accounts?name=ana").lacks("notion").field("seen")},
		{"/admin/sessions", "session", s.get("/admin/sessions").field("session")},
		{"/admin/feedback/2", "do", "handle", "seen", s.get("/admin/feedback").field("seen")},
	}
	db.Exec(`ALTER TABLE events ADD CONSTRAINT refuse CHECK (false) NOT VALID`)
	for _, change := range changes {
		s.post(change[0], change[1:]...).is(http.StatusInternalServerError)
	}
	db.Exec(`ALTER TABLE events DROP CONSTRAINT refuse`)
	for _, change := range changes {
		s.do(http.MethodPost, change[0], http.Header{"Sec-Fetch-Site": {"cross-site"}}, formOf(change[1:])).is(http.StatusForbidden)
		s.post(change[0], change[1:]...).is(http.StatusSeeOther)
		other.post(change[0], change[1:]...).is(http.StatusConflict).has("nothing was done")
	}
	other.post("/admin/schedules/1", "do", "cancel", "was", "active").is(http.StatusConflict)
	other.post("/admin/schedules/1", "do", "resume", "was", "paused").is(http.StatusSeeOther)
	wantEvents(t, db, 7, `actor = 'admin token' AND detail LIKE '%: % → %'`)
	wantEvents(t, db, 1, `detail LIKE 'schedule 1 of slack U2 in C7%: active → paused'`)
	wantEvents(t, db, 0, `detail LIKE '%walrus%'`)
	s.get("/admin/events?action=schedule+paused").has("active → paused").lacks("active → cancelled")
	s.get("/admin/events?q=NOTE+2").has("9 characters → deleted").lacks("active → ")
	db.Seal()
	db.WantIntact()
}

func TestWhatChangedSinceThePageWasOpenedIsLeftAlone(t *testing.T) {
	db := audittest.New(t)
	addDemo(db)
	s := signedIn(t, db)
	account, complaint := s.get("/admin/accounts?name=notion").field("seen"), s.get("/admin/feedback").field("seen")
	pressAgain := func() {
		if err := db.Do(t.Context(), store.Rate(2, chat.Person{ID: "U3"}, false)); err != nil {
			t.Fatal(err)
		}
	}
	pressAgain()
	db.Exec(`UPDATE grants SET connected_at = clock_timestamp()`)
	s.post("/admin/accounts", "server", "notion", "seen", account).is(http.StatusConflict)
	s.get("/admin/accounts").has("notion")
	s.post("/admin/feedback/2", "seen", complaint).is(http.StatusConflict)

	s.post("/admin/feedback/2", "seen", s.get("/admin/feedback").field("seen")).is(http.StatusSeeOther)
	s.get("/admin/feedback").has("Open: 0").lacks("since March")
	s.get("/admin/feedback?show=handled").has("since March")
	pressAgain()
	s.get("/admin/feedback").has("Open: 1", "since March")

	db.Exec(`DELETE FROM messages WHERE thread_id = 1 AND seq = 2`)
	db.Seal()
	s.get("/admin/feedback").has("No longer kept").lacks("since March")
}
