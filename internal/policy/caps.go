package policy

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
)

// Scope says whose spending a cap counts.
type Scope string

// Each person and each channel is counted separately.
const (
	Person       Scope = "person"
	InChannel    Scope = "channel"
	Installation Scope = "installation"
)

// Period is the calendar span over which a cap counts.
type Period string

// The periods.
const (
	Day   Period = "day"
	Month Period = "month"
)

// Around returns the start and the end of the period that holds a time, in UTC.
func (p Period) Around(t time.Time) (start, end time.Time) {
	year, month, day := t.UTC().Date()
	if p == Month {
		start = time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
		return start, start.AddDate(0, 1, 0)
	}
	start = time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return start, start.AddDate(0, 0, 1)
}

// Cap limits spending on models. A zero amount is no limit.
type Cap struct {
	Scope  Scope   `yaml:"per"`
	Period Period  `yaml:"period"`
	Tokens int64   `yaml:"tokens"`
	Cost   float64 `yaml:"cost"`
}

// Validate names everything that is wrong with the cap.
func (c Cap) Validate() error {
	var problems []error
	if c.Scope != Person && c.Scope != InChannel && c.Scope != Installation {
		problems = append(problems, errors.New("per must be person, channel or installation"))
	}
	if c.Period != Day && c.Period != Month {
		problems = append(problems, errors.New("period must be day or month"))
	}
	if c.Tokens < 0 || c.Cost < 0 || math.IsNaN(c.Cost) {
		problems = append(problems, errors.New("tokens and cost must be positive, or 0 for no cap"))
	}
	return errors.Join(problems...)
}

// Caps lists the caps that a turn must be under. Each has a limit on tokens, cost or both.
func (p *Policy) Caps(m chat.Message) []Cap {
	return slices.DeleteFunc(overlay(p.Spending, p.Channel(m).Caps), func(c Cap) bool { return c.Tokens == 0 && c.Cost == 0 })
}

// CapsCost reports whether cost is limited anywhere.
func (p *Policy) CapsCost() bool {
	caps := slices.Clone(p.Spending)
	for _, channel := range p.Channels {
		caps = append(caps, channel.Caps...)
	}
	return slices.ContainsFunc(caps, func(c Cap) bool { return c.Cost > 0 })
}

// overlay returns a new list, in which narrower caps replace those of the same scope and period.
func overlay(wider, narrower []Cap) []Cap {
	kept := slices.DeleteFunc(slices.Clone(wider), func(w Cap) bool {
		return slices.ContainsFunc(narrower, func(n Cap) bool { return n.Scope == w.Scope && n.Period == w.Period })
	})
	return append(kept, narrower...)
}
