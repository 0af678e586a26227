package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/tooltest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/schedule"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// 14:00 in Oslo, on the Saturday before its clocks go forward.
var start = time.Date(2027, 3, 27, 13, 0, 0, 0, time.UTC)

func isAdmin(m chat.Message) bool { return m.Author.Name == "Admin" }

func from(db *store.Store, user, channel string) tools.Call {
	call := tooltest.In(db, tooltest.From(user, channel))
	call.Author.TimeZone = "Europe/Oslo"
	call.Now = start.In(call.Author.Location(nil))
	return call
}

func TestConfirmations(t *testing.T) {
	db := pgtest.Store(t)
	tool, ana := schedule.New(isAdmin), from(db, "Ana", "C1")
	for when, want := range map[string]string{
		`"in": "20m"`:                   "once, on Sat 27 Mar 2027 at 14:20 (Europe/Oslo), in this",
		`"in": "1 hour and 30 minutes"`: "Sat 27 Mar 2027 at 15:30",
		`"in": "1d"`:                    "Sun 28 Mar 2027 at 14:00",
		`"in": "24h"`:                   "Sun 28 Mar 2027 at 15:00",
		`"in": "2 weeks, 1 day"`:        "Sun 11 Apr 2027 at 14:00",
		`"at": "16:45"`:                 "Sat 27 Mar 2027 at 16:45",
		`"at": "9:00"`:                  "Sun 28 Mar 2027 at 09:00",
		`"at": "2027-03-28 02:30"`:      "Sun 28 Mar 2027 at 03:00",
		`"at": "2027-05-09T10:00:00"`:   "Sun 9 May 2027 at 10:00",
		`"at": "2027-05-09T10:00:00Z"`:  "Sun 9 May 2027 at 12:00",

		`"at": "10:00", "time_zone": "America/New_York"`: "Sat 27 Mar 2027 at 10:00 (America/New_York)",
		`"cron": "0 8 * * MON-FRI"`:                      "next on Mon 29 Mar 2027 at 08:00, then Tue 30 Mar 2027 at 08:00, then Wed 31 Mar 2027 at 08:00 (Europe/Oslo), in this",
	} {
		if got := tooltest.Succeeds(t, tool, ana, `{"prompt": "tea", `+when+`}`).Text; !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q in it", when, got, want)
		}
	}

	noZone := tooltest.In(db, tooltest.From("Bo", "C1"))
	noZone.Now = start
	if got := tooltest.Succeeds(t, tool, noZone, `{"prompt": "tea", "at": "16:00"}`).Text; !strings.Contains(got, ". Your own time zone is not known") {
		t.Errorf("got %q", got)
	}
}

func TestRefusals(t *testing.T) {
	db := pgtest.Store(t)
	tool, ana := schedule.New(isAdmin), from(db, "Ana", "C1")
	for when, want := range map[string]string{
		`"action": "create"`:                    "exactly one",
		`"in": "5m", "cron": "0 8 * * *"`:       "exactly one",
		`"in": "20"`:                            "not a delay",
		`"in": "1 month"`:                       "not a delay",
		`"in": "-5m"`:                           "not a delay",
		`"in": "0m"`:                            "has passed",
		`"in": "9999d"`:                         "5 years",
		`"at": "2027-03-27 13:59"`:              "it is now Sat 27 Mar 2027 at 14:00",
		`"at": "2027-02-30 10:00"`:              "not a real time",
		`"cron": "* * * * *"`:                   "too often",
		`"cron": "0 0 30 2 *"`:                  "never comes",
		`"at": "9:00", "time_zone": "EST"`:      "not known",
		`"at": "9:00", "time_zone": "Mars/Sol"`: "not known",
	} {
		tooltest.MustFail(t, tool, ana, `{"prompt": "tea", `+when+`}`, want)
	}
	tooltest.MustFail(t, tool, ana, `{"in": "5m"}`, "prompt is missing")
	tooltest.MustFail(t, tool, ana, `{"in": "5m", "prompt": "`+strings.Repeat("a", 2001)+`"}`, "2001 characters")

	const valid = `{"prompt": "tea", "in": "5m"}`
	api, scheduled := ana, ana
	api.Traits = chat.Traits{}
	scheduled.Kind = chat.Scheduled
	tooltest.MustFail(t, tool, api, valid, "through the API")
	tooltest.MustFail(t, tool, scheduled, valid, "scheduled run")

	for range 25 {
		tooltest.Succeeds(t, tool, ana, valid)
	}
	tooltest.MustFail(t, tool, from(db, "Ana", "C2"), valid, "already have 25")
	tooltest.Succeeds(t, tool, from(db, "Bo", "C1"), valid)
}

func TestListAndCancel(t *testing.T) {
	db := pgtest.Store(t)
	tool, ana := schedule.New(isAdmin), from(db, "Ana", "C1")
	bo := from(db, "Bo", "C1")
	tooltest.Succeeds(t, tool, ana, `{"prompt": "the weather\nin Oslo", "cron": "0 8 * * *"}`)
	tooltest.Succeeds(t, tool, from(db, "Ana", "D1"), `{"prompt": "a secret", "in": "5m"}`)

	const list, cancel = `{"action": "list"}`, `{"action": "cancel", "id": 1}`
	const want = "- Schedule 1, by Ana, runs at `0 8 * * *`, next on Sun 28 Mar 2027 at 08:00 (Europe/Oslo), in this thread: the weather in Oslo"
	if got := tooltest.Succeeds(t, tool, bo, list).Text; got != want {
		t.Errorf("got %q", got)
	}
	tooltest.MustFail(t, tool, bo, cancel, "only its maker")
	tooltest.Succeeds(t, tool, from(db, "Ana", "D1"), cancel)
	tooltest.Succeeds(t, tool, from(db, "Admin", "D2"), `{"action": "cancel", "id": 2}`)
	if got := tooltest.Succeeds(t, tool, ana, list).Text; got != "Nothing is scheduled here." {
		t.Errorf("got %q", got)
	}

	for arguments, want := range map[string]tools.Effect{list: tools.Read, cancel: tools.Local, `{}`: tools.Local} {
		if invocation, err := tool.Prepare(arguments); err != nil || invocation.Effect != want {
			t.Errorf("%s has effect %q, %v", arguments, invocation.Effect, err)
		}
	}
}
