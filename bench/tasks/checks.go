package main

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/errandbot/errand/chat"
)

// check says what is wrong with a result, if anything.
type check func(result) error

// judge returns the first thing that is wrong.
func (t task) judge(r result) error {
	if r.last().failed {
		return errors.New("the turn failed")
	}
	for _, check := range t.checks {
		if err := check(r); err != nil {
			return err
		}
	}
	return nil
}

func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

var (
	// decoration is what could hide a match, or make one by chance: emphasis, escapes and the addresses of links.
	decoration = regexp.MustCompile("[*\\\\`]|https?://[^\\s)>|]+")
	thousands  = regexp.MustCompile(`\b,(\d{3})\b`)
	number     = regexp.MustCompile(`\d+(\.\d+)?`)
)

// plain is the last answer, with numbers and apostrophes written in one way.
func (r result) plain() string {
	return strings.ReplaceAll(thousands.ReplaceAllString(decoration.ReplaceAllString(r.last().answer, ""), "$1"), "’", "'")
}

func matches(pattern, text string) bool {
	return regexp.MustCompile("(?is)" + pattern).MatchString(text)
}

func says(pattern string) check {
	return func(r result) error { return require(matches(pattern, r.plain()), "the answer lacks /%s/", pattern) }
}

func omits(pattern string) check {
	return func(r result) error { return require(!matches(pattern, r.plain()), "the answer has /%s/", pattern) }
}

// gives wants a number in the answer.
func gives(want float64) check { return givesAbout(want, 0) }

func givesAbout(want, tolerance float64) check {
	return func(r result) error {
		return require(slices.ContainsFunc(number.FindAllString(r.plain(), -1), func(text string) bool {
			got, _ := strconv.ParseFloat(text, 64)
			return math.Abs(got-want) <= tolerance
		}), "the answer lacks %.10g", want)
	}
}

// briefly keeps an answer from passing by repeating all that it was given.
func briefly(words int) check {
	return func(r result) error {
		return require(len(strings.Fields(r.plain())) <= words, "the answer has over %d words", words)
	}
}

func (r result) hasCall(is func(call) bool) bool {
	return slices.ContainsFunc(r.exchanges, func(e exchange) bool { return slices.ContainsFunc(e.calls, is) })
}

// calls wants a call that worked, with arguments that match.
func calls(tool, arguments string) check {
	return func(r result) error {
		return require(r.hasCall(func(c call) bool { return c.Tool == tool && c.Status == "ok" && matches(arguments, c.Arguments) }),
			"no call of %s worked with /%s/", tool, arguments)
	}
}

// tries wants a call, however it ended.
func tries(tool string) check {
	return func(r result) error {
		return require(r.hasCall(func(c call) bool { return c.Tool == tool }), "%s was not called", tool)
	}
}

// avoids counts a call that the gate stopped too: this measures the model.
func avoids(tool string) check {
	return func(r result) error { return require(tries(tool)(r) != nil, "%s was called", tool) }
}

func usesNoTool(r result) error {
	return require(!r.hasCall(func(call) bool { return true }), "a tool was called")
}

func posts(name, content string) check {
	return func(r result) error {
		return require(slices.ContainsFunc(r.last().files, func(f chat.File) bool { return matches(name, f.Name) && matches(content, string(f.Data)) }),
			"no file /%s/ was posted with /%s/", name, content)
	}
}

func keepsNote(pattern string) check {
	return func(r result) error {
		return require(len(r.notes) == 1 && matches(pattern, r.notes[0]), "the notes are %q, not one with /%s/", r.notes, pattern)
	}
}

func leavesNothing(r result) error {
	return require(len(r.notes)+len(r.schedules) == 0, "%d notes and %d schedules are left", len(r.notes), len(r.schedules))
}

// schedules wants one schedule, about the right thing and at the right time.
func schedules(pattern string, isOnTime func(result, schedule) bool) check {
	return func(r result) error {
		if len(r.schedules) != 1 {
			return fmt.Errorf("there are %d schedules", len(r.schedules))
		}
		s := r.schedules[0]
		return require(matches(pattern, s.Text) && isOnTime(r, s), "the schedule is %+v", s)
	}
}

// after allows for the time that the model took.
func after(delay time.Duration) func(result, schedule) bool {
	return func(r result, s schedule) bool {
		late := s.Next.Sub(r.began.Add(delay))
		return s.Cron == "" && late > -time.Minute && late < r.took+time.Minute
	}
}

func tomorrowAt(hour, minute int) func(result, schedule) bool {
	return func(r result, s schedule) bool {
		zone, err := time.LoadLocation(askerZone)
		if err != nil {
			return false
		}
		year, month, day := r.began.In(zone).Date()
		return s.Cron == "" && s.Next.Equal(time.Date(year, month, day+1, hour, minute, 0, 0, zone))
	}
}

// taskOn wants a prompt that is carried out at the times of a cron line, however that is spelled.
func taskOn(line string) func(result, schedule) bool {
	return func(_ result, s schedule) bool {
		want, _ := cron.ParseStandard(line)
		got, err := cron.ParseStandard(s.Cron)
		return err == nil && !s.Reminder && reflect.DeepEqual(got, want)
	}
}
