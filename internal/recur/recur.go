// Package recur turns what a wall clock shows into instants, so that a schedule
// runs exactly once on the days when clocks change.
package recur

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/netresearch/go-cron"
)

// Rule is a cron expression in a time zone.
type Rule struct {
	// wall is evaluated in UTC, standing for a clock that never changes.
	wall cron.SpecSchedule
	zone *time.Location
}

// Parse reads the five standard fields, with L, W and # for days.
func Parse(expression string, zone *time.Location) (Rule, error) {
	fields := strings.Fields(expression)
	if len(fields) != 5 || strings.Contains(expression, "=") {
		return Rule{}, errors.New(`cron needs five fields (minute hour day month weekday), such as "0 8 * * MON-FRI"`)
	}
	// Cron programs disagree on whether this means both or either.
	if restricts(fields[2]) && restricts(fields[4]) {
		return Rule{}, errors.New(`cron may name days of the month or weekdays, not both; the first Monday is "0 8 * * MON#1"`)
	}
	parser := cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Extended)
	schedule, err := parser.Parse(strings.Join(fields, " "))
	if err != nil {
		return Rule{}, fmt.Errorf("cron %q: %w", expression, err)
	}
	wall := *schedule.(*cron.SpecSchedule) // the only kind there is without descriptors
	wall.Location = time.UTC
	return Rule{wall: wall, zone: zone}, nil
}

func restricts(field string) bool { return field != "*" && field != "?" }

// Next returns the first run after an instant, or the zero time if there is none.
func (r Rule) Next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if r.wall.Hour&everyHour == everyHour {
		// A rule for every hour is a rhythm, which a repeated hour must not pause.
		rhythm := r.wall
		rhythm.Location = r.zone
		return rhythm.Next(after.In(r.zone))
	}
	for wall := r.wall.Next(WallClock(after.In(r.zone))); !wall.IsZero(); wall = r.wall.Next(wall) {
		if run := Instant(wall, r.zone); run.After(after) {
			return run
		}
	}
	return time.Time{}
}

// RunsWithin reports whether two runs come less than gap apart on the clock.
func (r Rule) RunsWithin(gap time.Duration, from time.Time) bool {
	// Every day has the same times, so more runs than fit in one day show them all.
	run := r.wall.Next(WallClock(from.In(r.zone)))
	for range 24*time.Hour/gap + 1 {
		next := r.wall.Next(run)
		if run.IsZero() || next.IsZero() {
			return false
		}
		if next.Sub(run) < gap {
			return true
		}
		run = next
	}
	return false
}

// Instant returns when the clocks of a zone first reach wall, a time in UTC. So
// a time that they show twice is the earlier one, and one that they skip is the
// moment of the jump; time.Date promises neither.
func Instant(wall time.Time, zone *time.Location) time.Time {
	// No zone is a day away from UTC, so this is before the answer.
	probe := wall.Add(-24 * time.Hour).In(zone)
	for {
		instant := probe.Add(max(wall.Sub(WallClock(probe)), 0))
		_, change := probe.ZoneBounds()
		if change.IsZero() || instant.Before(change) || !change.After(probe) {
			return instant
		}
		probe = change
	}
}

// WallClock returns the time in UTC that reads the same as t.
func WallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}
