package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/recur"
)

const (
	// Every run is a call to a model, which someone pays for.
	minInterval   = 5 * time.Minute
	maxYearsAhead = 5
	// Enough runs to show whether a cron expression means what was asked.
	confirmedRuns = 3
	shownTime     = "Mon 2 Jan 2006 at 15:04"
)

var (
	delayParts = regexp.MustCompile(`^(?:(\d{1,4})w)?(?:(\d{1,5})d)?(.*)$`)
	unitWords  = regexp.MustCompile(`(w)eeks?|(d)ays?|(h)(?:ou)?rs?|(m)in(?:ute)?s?|(s)ec(?:ond)?s?|\s|,|and`)
)

func (in input) zone(askers *time.Location) (*time.Location, error) {
	if in.TimeZone == "" {
		return askers, nil
	}
	zone, err := time.LoadLocation(in.TimeZone)
	// Names such as EST load too, but as a fixed offset that is wrong all summer.
	if err != nil || !strings.Contains(in.TimeZone, "/") && in.TimeZone != "UTC" {
		return nil, fmt.Errorf("time_zone %q is not known; give a name such as Europe/Oslo, America/New_York or UTC", in.TimeZone)
	}
	return zone, nil
}

// runs returns the only run or, for cron, the first few, in the zone of now.
func (in input) runs(now time.Time) ([]time.Time, error) {
	var run time.Time
	var err error
	switch {
	case in.Cron != "" && in.In == "" && in.At == "":
		return recurring(in.Cron, now)
	case in.In != "" && in.At == "" && in.Cron == "":
		run, err = afterDelay(in.In, now)
	case in.At != "" && in.In == "" && in.Cron == "":
		run, err = atTime(in.At, now)
	default:
		err = errors.New("give exactly one of in, at and cron")
	}
	switch {
	case err != nil:
		return nil, err
	case !run.After(now):
		return nil, fmt.Errorf("%s has passed; it is now %s (%s)", run.Format(shownTime), now.Format(shownTime), zoneName(now))
	case run.After(now.AddDate(maxYearsAhead, 0, 0)):
		return nil, fmt.Errorf("%s is more than %d years ahead, which is the limit", run.Format(shownTime), maxYearsAhead)
	}
	return []time.Time{run}, nil
}

// afterDelay counts days on the calendar, so that "1d" is the same time tomorrow
// even if the clocks change tonight.
func afterDelay(delay string, now time.Time) (time.Time, error) {
	parts := delayParts.FindStringSubmatch(unitWords.ReplaceAllString(strings.ToLower(delay), "$1$2$3$4$5"))
	weeks, _ := strconv.Atoi(parts[1]) // digits or nothing
	days, _ := strconv.Atoi(parts[2])
	rest, err := time.ParseDuration("0s" + parts[3])
	if err != nil {
		return time.Time{}, fmt.Errorf("in %q is not a delay such as 20m, 1h30m or 3d; for a date, use at", delay)
	}
	if days += 7 * weeks; days > 0 {
		now = recur.Instant(recur.WallClock(now).AddDate(0, 0, days), now.Location())
	}
	return now.Add(rest), nil
}

// atTime takes a time without a date for its next occurrence.
func atTime(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	zone := now.Location()
	if clock, err := time.Parse("15:04", text); err == nil {
		daily, err := recur.Parse(clock.Format("4 15 * * *"), zone)
		if err != nil {
			return time.Time{}, err
		}
		return daily.Next(now), nil
	}
	spaced := strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{"2006-01-02 15:04", time.DateTime} {
		if wall, err := time.Parse(layout, spaced); err == nil {
			return recur.Instant(wall, zone), nil
		}
		if instant, err := time.Parse(layout+"Z07:00", spaced); err == nil {
			return instant.In(zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("at %q is not a real time in the form YYYY-MM-DD HH:MM or HH:MM", text)
}

func recurring(cron string, now time.Time) ([]time.Time, error) {
	rule, err := recur.Parse(cron, now.Location())
	if err != nil {
		return nil, err
	}
	if rule.RunsWithin(minInterval, now) {
		return nil, fmt.Errorf("cron %q runs too often; runs must be at least %.0f minutes apart", cron, minInterval.Minutes())
	}
	var runs []time.Time
	for run := rule.Next(now); !run.IsZero() && len(runs) < confirmedRuns; run = rule.Next(run) {
		runs = append(runs, run)
	}
	if len(runs) == 0 {
		return nil, fmt.Errorf("cron %q names a day that never comes", cron)
	}
	return runs, nil
}
