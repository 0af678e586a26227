package health

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// want checks the one part with a name that some probes find now.
func want(t *testing.T, probes []Probe, name string, state State, detail string) {
	t.Helper()
	replica := Replica{Alive: true}
	for _, probe := range probes {
		replica.Findings = append(replica.Findings, probe.Look(t.Context())...)
	}
	if got := partOf(name, []Replica{replica}); got.State != state || !strings.Contains(got.Detail, detail) {
		t.Errorf("%s is %+v, want %s with %q", name, got, state, detail)
	}
}

func TestAModelThatHangsIsShown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watched := WatchModels("m")
		probes := []Probe{watched.Probe()}
		watched.Begin("m")
		want(t, probes, "Model m", Unknown, "not been asked")
		time.Sleep(time.Minute)
		want(t, probes, "Model m", Warning, "finished no request")
		watched.End(models.Request{Model: "m", Err: context.DeadlineExceeded})
		want(t, probes, "Model m", Down, "failed")
		watched.End(models.Request{Model: "m"})
		watched.End(models.Request{Model: "m", Err: context.Canceled})
		want(t, probes, "Model m", Fine, "answered")
	})
}

func TestAFailureStandsUntilAnotherReplicaSucceedsMuchLater(t *testing.T) {
	now := time.Now()
	for later, state := range map[time.Duration]State{-time.Hour: Down, time.Minute: Down, time.Hour: Fine} {
		part := summarise([]Replica{
			{Alive: true, Report: Report{Findings: []Finding{{Name: "m", State: Down, At: now}}}},
			{Alive: true, Report: Report{Findings: []Finding{{Name: "m", State: Fine, At: now.Add(later)}}}},
		}).Parts[0]
		if part.State != state || (len(part.Only) == 1) != (state == Down) {
			t.Errorf("with a success %v later, it is %+v", later, part)
		}
	}
}

func TestWorkThatWaitsIsShown(t *testing.T) {
	db := audittest.New(t)
	probes := Database(db.Store, db.Log)
	db.Add(audittest.Turn{Time: time.Now().Add(-time.Hour)}, audittest.Call{})
	db.Add(audittest.Turn{Time: time.Now().Add(-time.Hour), Unfinished: true})
	want(t, probes, ChainName, Down, "sealing has stopped")
	want(t, probes, "Questions", Warning, ": 1")
	db.Seal()
	db.Exec(`UPDATE turns SET state = 'waiting' WHERE id = 2`)
	if found := probes[1].Look(t.Context()); len(found) > 0 {
		t.Errorf("found %+v", found)
	}
}

func TestAChainThatWasPutBackIsShown(t *testing.T) {
	db := audittest.Sealed(t)
	probes := Chain(db.Log)
	db.Exec(`CREATE TABLE backup AS TABLE chain`)
	want(t, probes, ChainName, Fine, "intact")
	db.AddEvent()
	db.Seal()
	want(t, probes, ChainName, Fine, "verified: 7")
	if err := db.Do(t.Context(), store.DropSeals(6, 7)); err != nil {
		t.Fatal(err)
	}
	db.Exec(`DELETE FROM chain; INSERT INTO chain TABLE backup`)
	db.WantIntact()
	want(t, probes, ChainName, Down, "was removed")
}

func TestRetentionIsNoTampering(t *testing.T) {
	db := audittest.Sealed(t)
	probes := Chain(db.Log)
	want(t, probes, ChainName, Fine, "intact")
	db.AddEvent()
	db.Seal()
	if _, err := db.Log.Trim(t.Context(), time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	want(t, probes, ChainName, Fine, "intact")
}
