package admin_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
)

func addSpending(t *testing.T, db audittest.DB, asked turn, model string, cost *float64) {
	t.Helper()
	payer, call := store.Scope{Platform: asked.Platform, Channel: asked.Channel, User: asked.User}, store.ModelCall{Model: model, Started: asked.Time, Input: 1000, Cost: cost}
	if err := db.Do(t.Context(), store.RecordModelCall(payer, db.Add(asked), call)); err != nil {
		t.Fatal(err)
	}
}

func TestSpendIsTheSameBeforeAndAfterItsDaysAreSummed(t *testing.T) {
	db := audittest.New(t)
	march := time.Date(2025, 3, 10, 12, 0, 0, 0, time.UTC)
	for day := range 3 {
		at := march.AddDate(0, 0, day)
		addSpending(t, db, turn{Platform: "slack", Channel: "C1", ChannelName: "busy", User: "U1", UserName: "Ana", Time: at}, "cheap", new(0.1))
		addSpending(t, db, turn{Platform: "api", Channel: at.String(), User: "api", UserName: "API", Time: at}, "local", nil)
	}
	addSpending(t, db, turn{Platform: "slack", Channel: "C2", ChannelName: "quiet", User: "U2", UserName: "=Bø", Time: march}, "dear", new(9.0))
	addSpending(t, db, turn{Platform: "slack", Channel: "C1", ChannelName: "busy", User: "U2", UserName: "=Bø", Time: march}, "cheap", new(0.5))
	addSpending(t, db, turn{Platform: "slack", Channel: "C1", ChannelName: "busy", User: "trigger:alerts", Time: march}, "cheap", new(1.0))
	addSpending(t, db, turn{Platform: "slack", Channel: "C1", ChannelName: "busy", User: "U1", UserName: "Ana", Time: march.AddDate(0, 1, 0)}, "cheap", new(50.0))
	db.Seal()
	s := signedIn(t, db)
	for range 2 {
		for query, want := range map[string]string{
			"2025-03":                                 "U2,'=Bø,2000,0,9.5 U1,Ana,3000,0,0.3 api,API,3000,3000,0.0",
			"2025-03-11":                              "U1,Ana,1000,0,0.1 api,API,1000,1000,0.0",
			"2025-03&by=channel":                      "C2,#quiet,1000,0,9.0 C1,#busy,5000,0,1.8 ,All threads,3000,3000,0.0",
			"2025-03&by=model":                        "dear,dear,1000,0,9.0 cheap,cheap,5000,0,1.8 local,local,3000,3000,0.0",
			"2025-03&by=trigger":                      "trigger:alerts,trigger:alerts,1000,0,1.0",
			"2025-03&by=person&platform=slack&id=U2":  "C2,#quiet,1000,0,9.0 C1,#busy,1000,0,0.5",
			"2025-03&by=channel&platform=slack&id=C1": "trigger:alerts,trigger:alerts,1000,0,1.0 U2,'=Bø,1000,0,0.5 U1,Ana,3000,0,0.3",
		} {
			s.get("/admin/spend?period=" + query).is(http.StatusOK)
			var got []string
			for line := range strings.Lines(s.post("/admin/spend/export?period=" + query).has("\ufeff").body) {
				got = append(got, strings.TrimSuffix(strings.SplitN(strings.ReplaceAll(line, `"`, ""), ",", 4)[3], "00000\r\n"))
			}
			if got := strings.Join(got[1:], " "); got != want {
				t.Errorf("%s has %s, want %s", query, got, want)
			}
		}
		s.get("/admin/spend?period=2025-03").has("10.80 &#43; unknown", "9,000 tokens")
		s.get("/admin/spend?period=2025-03&by=trigger").has("kind=triggered", "?by=trigger&amp;id=trigger%3Aalerts", "period=2025-04")
		s.get("/admin/spend?period=2025-03&by=trigger&platform=slack&id=trigger:alerts").has("Every trigger", "#busy", "user=trigger%3Aalerts")
		s.get("/admin/spend?period=2025-03&by=model&id=cheap").has(">1.80<", "10 Mar: 1.60", "model=cheap")
		if err := db.Do(t.Context(), store.SumPastDays()); err != nil || db.Number(`SELECT count(*) FROM spend_days`) == 0 {
			t.Fatalf("no days were summed: %v", err)
		}
	}
	if _, err := erase.Forget(t.Context(), db.Store, db.Log, store.Scope{User: "U2"}, "test"); err != nil {
		t.Fatal(err)
	}
	s.get("/admin/spend?period=2025-03").has("U2").lacks("Bø")
}

func TestSpendIsShownAgainstTheCaps(t *testing.T) {
	db := audittest.New(t)
	addSpending(t, db, turn{Platform: "slack", Channel: "C1", User: "U1", Time: time.Now()}, "m", new(2.0))
	addSpending(t, db, turn{Platform: "slack", Channel: "C2", User: "U2", Time: time.Now()}, "m", new(0.5))
	s := serve(t, db, admin.Options{Token: token, Policy: &policy.Policy{
		Spending: []policy.Cap{{Scope: policy.Person, Period: policy.Day, Cost: 2}, {Scope: policy.Installation, Period: policy.Month, Tokens: 8000}},
		Channels: map[policy.Place]policy.Channel{"slack:C2": {Caps: []policy.Cap{{Scope: policy.InChannel, Period: policy.Month, Cost: 5}}}},
	}})
	s.post("/admin/sign-in", "token", token)
	s.get("/admin/spend").has("Cap reached:</strong> 2.00 of 2.00 today", "<small>0.50 of 2.00 today", "2,000 of 8,000 tokens this month")
	s.get("/admin/spend?by=channel").has("0.50 of 5.00 this month").lacks("2.00 of")
}
