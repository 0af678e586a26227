package recur_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/errandbot/errand/internal/recur"
)

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func rule(t *testing.T, cron string, zone *time.Location) recur.Rule {
	t.Helper()
	rule, err := recur.Parse(cron, zone)
	if err != nil {
		t.Fatal(err)
	}
	return rule
}

func TestNext(t *testing.T) {
	const layout = "2006-01-02 15:04 -07"
	for name, c := range map[string]struct {
		cron, from string
		want       []string
	}{
		"weekdays":           {"0 8 * * MON-FRI", "2027-01-01 08:00 +01", []string{"2027-01-04 08:00 +01", "2027-01-05 08:00 +01"}},
		"first Monday":       {"0 8 * * MON#1", "2027-01-05 00:00 +01", []string{"2027-02-01 08:00 +01", "2027-03-01 08:00 +01"}},
		"last day":           {"0 8 L * *", "2027-02-01 00:00 +01", []string{"2027-02-28 08:00 +01", "2027-03-31 08:00 +02"}},
		"skipped hour":       {"30 2 * * *", "2027-03-27 03:00 +01", []string{"2027-03-28 03:00 +02", "2027-03-29 02:30 +02"}},
		"skipped and next":   {"0 2,3 * * *", "2027-03-27 12:00 +01", []string{"2027-03-28 03:00 +02", "2027-03-29 02:00 +02"}},
		"repeated hour":      {"30 2 * * *", "2027-10-30 03:00 +02", []string{"2027-10-31 02:30 +02", "2027-11-01 02:30 +01"}},
		"inside the repeat":  {"30 2 * * *", "2027-10-31 02:10 +01", []string{"2027-11-01 02:30 +01"}},
		"hourly in a repeat": {"30 * * * *", "2027-10-31 02:00 +02", []string{"2027-10-31 02:30 +02", "2027-10-31 02:30 +01", "2027-10-31 03:30 +01"}},
		"hourly in a skip":   {"30 * * * *", "2027-03-28 01:00 +01", []string{"2027-03-28 01:30 +01", "2027-03-28 03:30 +02"}},
	} {
		t.Run(name, func(t *testing.T) {
			rule := rule(t, c.cron, zone(t, "Europe/Oslo"))
			run, err := time.Parse(layout, c.from)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for range c.want {
				run = rule.Next(run)
				got = append(got, run.Format(layout))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

// Among these zones, clocks change at midnight and by half an hour. Zone files
// list changes until 2037 and compute later ones; 2040 is also a leap year.
func TestADailyRuleRunsOnceEveryDay(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"Europe/Oslo", "America/New_York", "America/Santiago", "America/Havana", "Australia/Lord_Howe", "Asia/Kolkata"} {
		for _, hour := range []int{0, 1, 2, 3, 23} {
			for _, year := range []int{2027, 2040} {
				zone, cron := zone(t, name), fmt.Sprintf("%d %d * * *", random.IntN(60), hour)
				rule := rule(t, cron, zone)
				run := time.Date(year, 1, 1, 0, 0, 0, 0, zone).Add(-time.Second)
				for day := range 400 {
					run = rule.Next(run)
					want := time.Date(year, 1, 1+day, hour, 0, 0, 0, time.UTC)
					if late := recur.WallClock(run).Sub(want); late < 0 || late > time.Hour {
						t.Fatalf("%q in %s: run %d is at %v", cron, name, day, run)
					}
				}
			}
		}
	}
}

func TestRunsWithin(t *testing.T) {
	for cron, want := range map[string]bool{
		"* * * * *": true, "*/5 * * * *": false, "*/7 * * * *": true, "0,1 9 1 1 *": true,
		"0,59 0,23 * * *": true, "0 8 * * *": false, "0 0 30 2 *": false,
	} {
		if got := rule(t, cron, time.UTC).RunsWithin(5*time.Minute, time.Date(2027, 1, 2, 8, 0, 0, 0, time.UTC)); got != want {
			t.Errorf("%q: got %v", cron, got)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, cron := range []string{"", "@every 1s", "0 0 8 * * *", "61 * * * *", "TZ=UTC 0 8 * *", "0 8 1-7 * MON", "@a b c d e"} {
		if _, err := recur.Parse(cron, time.UTC); err == nil {
			t.Errorf("%q was accepted", cron)
		}
	}
}
