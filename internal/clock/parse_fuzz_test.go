package clock_test

import (
	"testing"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

func FuzzSinceIsNotAfterUntil(f *testing.F) {
	for _, text := range []string{"7d", "1h30m", "2027-01-31", "2027-01-31T14:00:00+01:00"} {
		f.Add(text)
	}
	now := time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		since, sinceErr := clock.ParseSince(text, now)
		until, untilErr := clock.ParseUntil(text, now)
		if (sinceErr == nil) != (untilErr == nil) || since.After(until) {
			t.Errorf("since %v, %v; until %v, %v", since, sinceErr, until, untilErr)
		}
	})
}
