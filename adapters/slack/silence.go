package slack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/internal/clock"
)

// This file finds the events that never reached the listener, as when a proxy in front of it is down. Slack sends no
// heartbeat there, so that looks like a quiet workspace. Only history can tell them apart, and it is read in the
// background: to take each silence for a gap would add reads to the question that ends it.

const (
	// restFactor keeps the checks to a tenth of the time, where there are many channels.
	restFactor = 9
	// maxRest is well short of the age at which a question is no longer answered.
	maxRest = 6 * time.Hour
)

// silence is a stretch in which no replica got an event, and for which Slack's retries cannot be counted on.
type silence struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (s silence) holds(t time.Time) bool { return t.After(s.From) && !t.After(s.To) }

func (s silence) covers(other silence) bool {
	return !s.From.After(other.From) && !s.To.Before(other.To)
}

// silences are stored with a replica's position, and guarded by the cursor's lock. They stay zero in Socket Mode.
type silences struct {
	// LastEvent is the time of the latest that any replica got.
	LastEvent time.Time `json:"last_event,omitzero"`
	// Noted is the time before which each silence is known, from when the listener opened.
	Noted     time.Time `json:"noted,omitzero"`
	Unchecked []silence `json:"unchecked,omitempty"`
}

// note records any silence up to a time.
func (s *silences) note(until time.Time) {
	if s.Noted.IsZero() {
		return
	}
	if s.Noted = clock.Later(s.Noted, s.LastEvent); !until.After(s.Noted) {
		return
	}
	if last := len(s.Unchecked) - 1; last >= 0 && s.Unchecked[last].To.Equal(s.Noted) {
		s.Unchecked[last].To = until
	} else {
		s.Unchecked = append(s.Unchecked, silence{s.Noted, until})
	}
	s.Noted = until
}

// listen starts the noting of silences.
func (c *cursor) listen() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.silences.Noted = time.Now()
}

// gotEvent records that Slack reaches the listener. It goes by when the event was sent, if that is known,
// since one that arrives late says nothing of those that were sent after it.
func (c *cursor) gotEvent(sent time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.silences.LastEvent = clock.Later(c.silences.LastEvent, cmp.Or(sent, time.Now()))
}

func (c *cursor) uncheckedSilences() []silence {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.silences.Unchecked)
}

// checked forgets the silences that uncheckedSilences returned, but for what the latest has grown since.
func (c *cursor) checked(done []silence) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var left []silence
	for _, s := range c.silences.Unchecked {
		for _, other := range done {
			if !other.From.After(s.From) {
				s.From = clock.Later(s.From, other.To)
			}
		}
		if s.To.After(s.From) {
			left = append(left, s)
		}
	}
	c.silences.Unchecked = left
}

// checkSilences opens a gap whenever something was said during a silence, until ctx ends.
func (r *receiver) checkSilences(ctx context.Context) {
	for rest := r.timing.rest; clock.Sleep(ctx, rest) == nil; {
		began := time.Now()
		if quiet := r.cursor.uncheckedSilences(); len(quiet) > 0 && r.cursor.currentGap() == nil {
			r.check(ctx, quiet)
		}
		rest = min(max(r.timing.rest, restFactor*time.Since(began)), maxRest)
	}
}

func (r *receiver) check(ctx context.Context, quiet []silence) {
	since, lost := slices.MinFunc(quiet, func(a, b silence) int { return a.From.Compare(b.From) }).From, false
	searching, stop := context.WithCancel(limit.Background(ctx))
	defer stop()
	err := r.sweep(searching, newGap(since, false), func(_ context.Context, _ string, found []message) error {
		for _, m := range found {
			if m.isSpeech() && !r.self.wrote(&m) && slices.ContainsFunc(quiet, func(s silence) bool { return s.holds(timeOf(m.TS)) }) {
				lost = true
				stop()
			}
		}
		return nil
	})
	switch {
	case lost:
		r.log.Warn("Slack's events did not arrive, so the messages are being read from history: check the proxy in front of "+
			"SLACK_EVENTS_LISTEN, and that the app's Event Subscriptions are still on", "since", since)
		r.cursor.openGap(since.Add(-r.timing.overlap))
		r.cursor.checked(quiet)
	case err == nil && r.cursor.currentGap() == nil: // a gap would have cut the search short
		r.cursor.checked(quiet)
	case err != nil && ctx.Err() == nil:
		r.log.Warn("cannot check whether events were lost", "error", err)
	}
}
