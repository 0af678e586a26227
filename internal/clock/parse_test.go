package clock_test

import (
	"testing"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

func TestTimes(t *testing.T) {
	now := time.Date(2027, 1, 5, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string][2]string{
		"2h": {"01-05 09:00", "01-05 09:00"}, "3d": {"01-02 11:00", "01-02 11:00"}, "2027-01-04": {"01-03 23:00", "01-04 23:00"},
		"2027-01-04T10:30": {"01-04 09:30", "01-04 09:30"}, "2027-01-04T10:30:00Z": {"01-04 10:30", "01-04 10:30"},
	} {
		since, _ := clock.ParseSince(text, now)
		until, _ := clock.ParseUntil(text, now)
		if got := [2]string{since.UTC().Format("01-02 15:04"), until.UTC().Format("01-02 15:04")}; got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"tuesday", "-2h", "2027-13-01", "d"} {
		if _, err := clock.ParseUntil(text, now); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
