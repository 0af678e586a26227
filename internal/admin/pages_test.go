package admin_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
)

var everyPage = []string{
	"/admin/", "/admin/turns", "/admin/feedback", "/admin/help", "/admin/calls", "/admin/events", "/admin/spend",
	"/admin/documents", "/admin/channels", "/admin/schedules", "/admin/notes", "/admin/accounts", "/admin/sessions", "/admin/health",
}

func TestAnEmptyInstallationHasEveryPage(t *testing.T) {
	s := signedIn(t, audittest.New(t))
	for _, path := range everyPage {
		s.get(path).is(http.StatusOK).lacks("NaN", "Inf")
	}
}

func TestBadInputIsExplained(t *testing.T) {
	s := signedIn(t, audittest.New(t))
	s.get("/admin/calls?since=tuesday&user=Ana").is(http.StatusBadRequest).has("is not a time", `value="Ana"`)
	s.get("/admin/calls?status=fine").is(http.StatusBadRequest).has("use one of ok")
	s.get("/admin/calls?before=x").is(http.StatusBadRequest)
	s.get("/admin/calls?q=a%00%ff&user=%00").is(http.StatusOK).has("No calls match")
	s.get("/admin/calls?q=" + strings.Repeat("a", 9000)).is(http.StatusRequestURITooLong)
	s.get("/admin/?period=1y").is(http.StatusBadRequest)
	s.get("/admin/spend?period=last").is(http.StatusBadRequest).has("such as 2027-01")
	s.get("/admin/turns?rating=bad&q=x").is(http.StatusBadRequest).has("use one of up down", `value="x"`)
	for _, path := range everyPage {
		s.get(path + "?q=a%00%ff&name=%00%ff&action=%ff&id=%00x&channel=%00").is(http.StatusOK)
	}
	s.get("/admin/turns/7").is(http.StatusNotFound).has("no turn 7")
	s.post("/admin/export", "format", "xls").is(http.StatusBadRequest)
	s.post("/admin/export?user=%00%ff", "format", "csv").is(http.StatusOK)
	s.post("/admin/sign-in", "token", strings.Repeat("a", 300_000)).is(http.StatusBadRequest)
}

func TestListsPageAndKeepTheirFilter(t *testing.T) {
	db := audittest.New(t)
	for i := 1; i <= 52; i++ {
		db.Add(turn{Question: fmt.Sprintf("[%d]", i)}, call{Arguments: fmt.Sprintf("[%d]", i)})
	}
	db.Seal()
	s := signedIn(t, db)
	s.get("/admin/calls?q=&user=Ana&tool=").goesTo("/admin/calls?user=Ana")
	s.get("/admin/calls?user=Ana").has("[52]", "[3]", "#general", `href="/admin/calls?before=3&amp;user=Ana"`).lacks("[2]", "Newest")
	s.get("/admin/calls?before=3&user=Ana").has("[2]", "[1]", `href="/admin/calls?user=Ana">← Newer`).lacks("[3]", "Older")
	s.get("/admin/calls?before=52&trail=53+54").has(`"/admin/calls?before=53&amp;trail=54">← Newer`, `before=2&amp;trail=52&#43;53&#43;54">Older`, `"/admin/calls">Newest`)
	s.get("/admin/turns").has("[3]", "/admin/turns?before=3").lacks("[2]")
	s.post("/admin/export?before=3&user=Ana", "format", "jsonl").has("[52]", "[1]")
}

func TestARecentDayIsOneClick(t *testing.T) {
	db := audittest.New(t)
	then := time.Now().UTC().AddDate(0, 0, -4)
	db.Add(turn{Time: then}, call{Arguments: "that day"})
	db.Add(turn{}, call{Arguments: "another day"})
	s := signedIn(t, db)
	link := fmt.Sprintf("/admin/calls?since=%[1]s&tool=get_weather&until=%[1]s", then.Format(time.DateOnly))
	s.get("/admin/calls?tool=get_weather&since=1h&day=" + then.Format(time.DateOnly)).goesTo(link)
	s.get(link).has("that day", ` aria-current="true">`+then.Format("Mon 2")).lacks("another day")
}

func TestDirectMessagesAreHiddenUntilAskedFor(t *testing.T) {
	db := audittest.New(t)
	id := db.Add(turn{Channel: "D1", Direct: true, Question: "walrus question", Answer: "walrus answer"}, call{Arguments: "walrus in", Result: "walrus out"})
	addModelCall(db, id, "m", nil, "walrus error")
	addPending(db, id, "send", "walrus pending")
	db.Exec(`INSERT INTO feedback (turn_id, user_id, user_name, good, comment) VALUES (1, 'U1', 'Ana', false, 'walrus comment');
		INSERT INTO notes (platform, workspace, channel, user_id, user_name, text) VALUES ('slack', 'T1', 'D1', 'U1', 'Ana', 'walrus note');
		INSERT INTO help_questions (turn_id, channel, result, counts) VALUES (1, 'D1', 'unsolved', true);
		UPDATE messages SET asked = 'walrus before', edited_at = now();
		UPDATE turns SET shown = '{"notes": [1]}'`)
	madeUp := db.AddCall(id, call{Tool: "walrus tool", Status: store.CallInvalid})
	db.Exec(`UPDATE tool_calls SET effect = '' WHERE id = $1`, madeUp)
	db.Seal()
	s, other := signedIn(t, db), signedIn(t, db)
	wantHidden := func(s site) {
		t.Helper()
		for _, path := range append([]string{"/admin/turns/1", "/admin/turns/1/thread"}, everyPage...) {
			s.get(path).is(http.StatusOK).lacks("walrus")
		}
		s.get("/admin/calls?q=walrus").has("No calls match")
		s.get("/admin/turns?q=walrus").has("No turns match")
		s.get("/admin/calls?tool=walrus").has("No calls match")
		s.post("/admin/export", "format", "csv").has("get_weather").lacks("walrus")
		s.post("/admin/export?q=walrus", "format", "csv").is(http.StatusOK).lacks("get_weather")
	}
	wantHidden(s)
	wantEvents(t, db, 0, `action LIKE 'dm-%'`)

	s.post("/admin/direct", "show", "yes", "next", "/admin/turns/1").goesTo("/admin/turns/1")
	s.get("/admin/turns/1").has("walrus before", "walrus question", "walrus answer", "walrus comment", "walrus note", "walrus in", "walrus out", "walrus error", "walrus pending", "walrus tool")
	s.get("/admin/calls?q=walrus").has("walrus in", "walrus pending")
	s.post("/admin/export", "format", "csv").has("walrus out")
	s.get("/admin/").lacks("walrus")
	wantEvents(t, db, 1, `action = 'dm-unlock'`)
	wantEvents(t, db, 1, `action = 'dm-view' AND turn_id = 1`)
	wantEvents(t, db, 1, `action = 'dm-view' AND detail LIKE '%[2 1]'`)
	wantEvents(t, db, 1, `action = 'export' AND detail LIKE '% with the content%'`)
	for i, path := range []string{"turns", "turns/1/thread", "feedback", "help", "schedules", "notes"} {
		s.get("/admin/" + path).has("walrus")
		wantEvents(t, db, int64(i)+3, `action = 'dm-view'`)
	}
	wantHidden(other)

	s.post("/admin/direct", "show", "no")
	wantHidden(s)
	s.post("/admin/direct", "show", "yes")
	db.Exec(`UPDATE console_passes SET direct_until = direct_until - interval '15 minutes'`)
	wantHidden(s)

	// What cannot be recorded is not shown.
	s.post("/admin/direct", "show", "yes")
	db.Exec(`ALTER TABLE events ADD CHECK (false) NOT VALID`)
	s.get("/admin/turns/1").is(http.StatusInternalServerError).lacks("walrus")
	s.get("/admin/calls").is(http.StatusInternalServerError).lacks("walrus")
}

func TestTrace(t *testing.T) {
	db := audittest.New(t)
	id := db.Add(turn{Question: "Cold in Oslo?", Answer: "Quite.", Link: "https://chat.example/p1", Took: 2500 * time.Millisecond},
		call{Arguments: `{"location":"Oslo"}`, Result: "snow", Took: 120 * time.Millisecond})
	db.Exec(`UPDATE tool_calls SET decided_by = 'U2', decided_by_name = 'Bo', decided_at = now()`)
	db.Exec(`INSERT INTO feedback (turn_id, user_id, user_name, good) VALUES (1, 'U2', 'Bo', false)`)
	addModelCall(db, id, "local/llama", nil, "")
	s := signedIn(t, db)
	s.get("/admin/turns/1").has("Cold in Oslo?", "Quite.", `href="https://chat.example/p1"`, "2.5 s", "120 ms", "snow",
		"Approved by <strong><bdi>Bo", "Not helpful: <bdi>Bo", "local/llama", "1,200 in, 34 out", "<dd>unknown").lacks("cost 0", "<dd>0", "by a schedule")
	db.Exec(`UPDATE turns SET kind = 'scheduled'`)
	s.get("/admin/turns/1").has("by a schedule")
	addModelCall(db, id, "openai/gpt", new(0.25), "")
	s.get("/admin/turns/1").has("0.25 &#43; unknown", "2,400 in,", "68 out")

	db.Exec(`DELETE FROM messages`)
	s.get("/admin/turns/1").has("No longer kept", "snow")
	if _, err := erase.Forget(t.Context(), db.Store, db.Log, store.Scope{User: "U1"}, "Bo"); err != nil {
		t.Fatal(err)
	}
	s.get("/admin/turns/1").has("Erased").lacks("snow", "Ana")
	s.get("/admin/events").has("erasure", "user U1")
	s.get("/admin/health").has("bot audit verify --head 3:")
}

func TestOverview(t *testing.T) {
	db := audittest.New(t)
	for i := range 10 {
		id := db.Add(turn{Took: time.Duration(1+i/9*19) * time.Second}, call{Took: 40 * time.Millisecond})
		addModelCall(db, id, "m", new(0.1), "")
	}
	addModelCall(db, 0, "m", new(0.5), "")
	failing := db.Add(turn{Channel: "C2", ChannelName: "ops", Time: time.Now().Add(-72 * time.Hour), Unfinished: true}, call{Tool: "web_search", Status: store.CallError})
	addModelCall(db, failing, "m", nil, "")
	db.Seal()
	db.Exec(`UPDATE turns SET state = 'done', outcome = 'failed', finished_at = created_at WHERE id = $1`, failing)
	addPending(db, 1, "create_ticket", "pending text")
	db.Seal()

	s := serve(t, db, admin.Options{Token: token, Location: time.FixedZone("IST", 19800), Health: finding(db, health.Finding{Name: "Discord", State: health.Down, Detail: "the token was refused"})})
	s.post("/admin/sign-in", "token", token)
	s.get("/admin/").has("Discord: down", "the token was refused", "10<small>in 24 hours", "1 s<small>median; 95% within", ">20 s</span>",
		"1.50<small>", "#general", "<td>1.00", "<td>40 ms", "create_ticket", "<span>pending text", "Times are in IST").lacks("#ops", "web_search")
	s.get("/admin/?period=7d").has("11<small>in 7 days", "1<small>9.1% of all", "1.50 &#43; unknown", "#ops", "<td>unknown", "web_search", "<td>100%")
}

func TestTurnsAreFoundByTheirQuestionsAndAnswers(t *testing.T) {
	db := audittest.New(t)
	db.Add(turn{Question: "Where is the walrus?", Answer: "On the floe."})
	db.Add(turn{Question: "Any news?", Answer: "A Walrus came.", User: "U2"})
	db.Add(turn{Channel: "D1", Direct: true, Question: "My walrus"})
	s := signedIn(t, db)
	s.get("/admin/turns?q=walrus").has("/admin/turns/1", "/admin/turns/2").lacks("/admin/turns/3")
	s.get("/admin/turns?q=floe+walrus").has("/admin/turns/1").lacks("/admin/turns/2")
	if _, err := erase.Forget(t.Context(), db.Store, db.Log, store.Scope{User: "U2"}, "Bo"); err != nil {
		t.Fatal(err)
	}
	s.get("/admin/turns?q=walrus").has("/admin/turns/1").lacks("/admin/turns/2")
}

func TestSevenDaysAreWholeAndCountOnlyQuestions(t *testing.T) {
	db := audittest.New(t)
	const week = 7 * 24 * time.Hour
	db.Add(turn{Time: time.Now().Add(time.Minute - week)})
	db.Add(turn{Time: time.Now().Add(-week - 61*time.Minute)})
	db.Add(turn{Platform: "api", Channel: "one"})
	db.Add(turn{Platform: "api", Channel: "two"})
	research := db.Add(turn{})
	db.Exec(`UPDATE turns SET kind = 'command' WHERE id = $1`, research)
	addModelCall(db, research, "m", new(0.25), "")
	db.Seal()
	s := signedIn(t, db)
	s.get("/admin/?period=7d").has("3<small>in 7 days", "0.25<small>", "All threads", "<td>2<td")
	s.get("/admin/?period=30d").has("4<small>in 30 days")
}

func TestConversationsAreFiltered(t *testing.T) {
	db := audittest.New(t)
	addDemo(db)
	db.Add(turn{Question: "Still working", Unfinished: true})
	s := signedIn(t, db)
	for query, want := range map[string]string{
		"channel=%23Support": "3 2 1", "user=berg+bo&channel=C7": "3 2", "rating=down": "2", "rating=up&rating=down": "2 1", "q=march": "2", "q=broken": "1",
		"kind=volunteered&outcome=answered": "5", "outcome=failed,queued": "69 58 29", "platform=discord&model=anthropic/claude-haiku": "8",
	} {
		var got []string
		for _, found := range regexp.MustCompile(`Trace of turn (\d+)`).FindAllStringSubmatch(s.get("/admin/turns?"+query).body, -1) {
			got = append(got, found[1])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s found %v, want %s", query, got, want)
		}
	}
	s.get("/admin/help").has("Linux client", "the documents do not say", "#community").lacks("export to PDF", "Morning")
	s.get("/admin/help?show=shadow&channel=42").has("Yes, from its menu").lacks("Linux")
	s.get("/admin/help?show=silent").has("a greeting", "Linux").lacks("PDF")
}

func TestALongThreadIsReadInPages(t *testing.T) {
	db := audittest.New(t)
	for i := 1; i <= 80; i++ {
		db.Add(turn{Question: fmt.Sprintf("[%d]", i)})
	}
	s := signedIn(t, db)
	s.get("/admin/turns/30/thread").has("[5]", "[54]", `"?from=1">Earlier`, `"?from=55">Later`).lacks("[4]", "[55]")
	s.get("/admin/turns/30/thread?from=55").has("[55]", "[80]", `"?from=5">Earlier`).lacks("Later")
}

func TestADatabaseThatIsAwayIsNamed(t *testing.T) {
	db := audittest.New(t)
	held, err := db.Pool().Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Rollback(t.Context()) }()
	s := signedIn(t, db)
	if _, err := held.Exec(t.Context(), `LOCK TABLE console_passes`); err != nil {
		t.Fatal(err)
	}
	s.get("/admin/").is(http.StatusServiceUnavailable).has("The database is out of reach", "DATABASE_URL")
}

func TestAChannelThatBecomesPrivateTakesItsPastAlong(t *testing.T) {
	db := audittest.New(t)
	id := db.Add(turn{Question: "walrus question", Answer: "walrus answer"}, call{Arguments: "walrus in"}, call{Tool: "walrus tool", Status: store.CallInvalid})
	addPending(db, id, "send", "walrus pending")
	db.Exec(`UPDATE tool_calls SET effect = '' WHERE status = 'invalid';
		INSERT INTO notes (platform, workspace, channel, user_id, user_name, text) VALUES ('slack', 'T1', 'C1', 'U1', 'Ana', 'walrus note');
		INSERT INTO help_questions (turn_id, channel, result, reason, counts) VALUES (1, 'C1', 'unanswered', 'walrus reason', true)`)
	db.Add(turn{Channel: "C2", ChannelName: "open", Question: "A pelican"})
	db.Seal()
	s := signedIn(t, db)
	s.get("/admin/turns?q=walrus").has("walrus question")

	db.Add(turn{Direct: true})
	// A run carries the channel as it was when its schedule was made.
	db.Exec(`UPDATE turns SET kind = 'scheduled' WHERE id = $1`, db.Add(turn{Answer: "walrus digest"}))
	db.Seal()
	for _, path := range append([]string{"/admin/turns/1", "/admin/turns/1/thread", "/admin/turns/4"}, everyPage...) {
		s.get(path).is(http.StatusOK).lacks("walrus")
	}
	s.get("/admin/turns?q=walrus").has("No turns match")
	s.get("/admin/calls?q=walrus").has("No calls match")
	s.get("/admin/calls?tool=walrus").has("No calls match")
	s.post("/admin/export", "format", "jsonl").has(`"hidden"`).lacks("walrus")

	db.Add(turn{Question: "Open again"})
	db.Seal()
	s.get("/admin/turns").has("A pelican", "Open again").lacks("walrus question")
	s.post("/admin/direct", "show", "yes")
	s.get("/admin/calls?q=walrus").has("walrus in")
	wantEvents(t, db, 1, `action = 'dm-view' AND detail LIKE '%[3 1]'`)
	db.Seal()
	db.WantIntact()
}

func TestAModelsErrorIsHiddenWithAPersonalAccountsCall(t *testing.T) {
	db := audittest.New(t)
	addModelCall(db, db.Add(turn{Question: "Any mail?"}, call{Result: "walrus"}), "m", nil, "cannot read: walrus")
	db.Exec(`UPDATE tool_calls SET direct = true`)
	signedIn(t, db).get("/admin/turns/1").has("Any mail?").lacks("walrus")
}
