package schedule

import (
	"testing"
	"time"
)

func FuzzRunsAreInTheFuture(f *testing.F) {
	f.Add("1w2d3h", "", "")
	f.Add("", "2027-03-28 02:30", "")
	f.Add("", "", "*/15 9-17 L * ?")
	zone, err := time.LoadLocation("Europe/Oslo")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, in, at, cron string) {
		last := time.Date(2027, 3, 27, 14, 0, 0, 0, zone)
		runs, err := input{In: in, At: at, Cron: cron}.runs(last)
		if (err == nil) == (len(runs) == 0) {
			t.Fatalf("got %v, %v", runs, err)
		}
		for _, run := range runs {
			if !run.After(last) {
				t.Fatalf("%v is not after %v", run, last)
			}
			last = run
		}
	})
}
