package slack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/adapters/internal/tail"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// ledger is the stored form of the cursors. Slack gives each event to any one
// replica, so each vouches only for its own share, and whoever finds that
// another has gone catches up from where that one stood.
//
// It is read and written without a lock. A lost write puts back an older
// position, or drops one that its owner soon writes again.
type ledger struct {
	// Born is the first start. Nothing before it is answered.
	Born     time.Time           `json:"born"`
	Replicas map[string]position `json:"replicas"`
}

type position struct {
	// Through is the time up to which every message was committed.
	Through time.Time `json:"through"`
	// Saved is zero once the replica has shut down.
	Saved time.Time `json:"saved,omitzero"`
	// CatchingUp says that the replica knows it is behind, and is reading history.
	CatchingUp bool     `json:"catching_up,omitempty"`
	Silences   silences `json:"silences,omitzero"`
}

// cursor is this replica's position, and the gap that holds it back, if any.
type cursor struct {
	state   chat.State
	key     string
	replica string
	timing  timing
	born    time.Time
	opened  chan struct{} // signals a new gap
	// tails hold what was heard since the last gap.
	tails tail.Tails[message]

	mu       sync.Mutex
	through  time.Time
	others   time.Time // the earliest position of the other replicas; zero if there are none
	gap      *gap
	silences silences
	// replicas counts those that are alive, with this one.
	replicas atomic.Int32
	// covered is when this replica last caught up for one that was stuck.
	covered time.Time
	newborn bool // this is the first start, and it has yet to connect
}

// gap is a stretch of time from which messages may be missing.
type gap struct {
	since, found time.Time
	// long says that Slack's retries will not make up for it.
	long bool
	// read holds the channels and threads that have been read since.
	read *lru.Cache[string, struct{}]
	// deeper has the channels whose history goes on past what was read. Only the sweep uses it.
	deeper map[string]bool
}

func newGap(since time.Time, long bool) *gap {
	return &gap{since: since, found: time.Now(), long: long, read: newRecent[struct{}](), deeper: map[string]bool{}}
}

// start is the timestamp after which messages are looked for.
func (g *gap) start() string { return stampOf(clock.Later(g.since, time.Now().Add(-chat.MaxAge))) }

func loadCursor(ctx context.Context, state chat.State, team string, timing timing) (*cursor, error) {
	c := &cursor{state: state, key: "slack.cursors." + team, replica: rand.Text(), timing: timing, opened: make(chan struct{}, 1)}
	stored, err := c.read(ctx)
	if err != nil {
		return nil, err
	}
	c.born, c.through = stored.Born, time.Now().Truncate(time.Microsecond)
	if c.born.IsZero() {
		c.born, c.newborn = c.through, true
	}
	for _, other := range stored.Replicas {
		c.through = clock.Earlier(c.through, other.Through)
	}
	return c, c.save(ctx, time.Now())
}

func (c *cursor) read(ctx context.Context) (ledger, error) {
	stored := ledger{Replicas: map[string]position{}}
	text, err := c.state.Get(ctx, c.key)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &stored)
	}
	if err != nil {
		return stored, fmt.Errorf("reading the setting %s: %w", c.key, err)
	}
	return stored, nil
}

// save stores this replica's position, after taking over from those that are gone.
func (c *cursor) save(ctx context.Context, saved time.Time) error {
	stored, err := c.read(ctx)
	if err != nil {
		return err
	}
	var others, lastEvent time.Time
	stuck := false
	delete(stored.Replicas, c.replica)
	for replica, other := range stored.Replicas {
		if time.Since(other.Saved) > c.timing.abandoned {
			c.takeOver(other)
			delete(stored.Replicas, replica)
			continue
		}
		lastEvent = clock.Later(lastEvent, other.Silences.LastEvent)
		if others.IsZero() || other.Through.Before(others) {
			others = other.Through
		}
		// It takes its share of the events and cannot commit them, as after another has migrated the database.
		stuck = stuck || !other.CatchingUp && time.Since(other.Through) > c.timing.abandoned
	}
	c.replicas.Store(int32(len(stored.Replicas)) + 1)
	c.mu.Lock()
	c.others = others
	c.silences.LastEvent = clock.Later(c.silences.LastEvent, lastEvent)
	c.silences.note(time.Now().Add(-c.timing.retries))
	own := position{Through: c.through, Saved: saved, CatchingUp: c.gap != nil, Silences: c.silences}
	own.Silences.Unchecked = slices.Clone(own.Silences.Unchecked)
	stored.Born, stored.Replicas[c.replica] = c.born, own
	if stuck = stuck && c.gap == nil && time.Since(c.covered) > c.timing.abandoned; stuck {
		c.covered = time.Now()
	}
	c.mu.Unlock()
	if stuck {
		c.openGap(time.Now()) // a gap reaches back to the replica that is furthest behind
	}
	text, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return c.state.Set(ctx, c.key, string(text))
}

// takeOver makes up for a replica that has gone. Its listener may have been cut off ever since its last event.
func (c *cursor) takeOver(gone position) {
	from := gone.Through
	if !gone.Silences.Noted.IsZero() {
		from = clock.Earlier(from, gone.Silences.Noted)
	}
	c.openGap(from)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range gone.Silences.Unchecked {
		if !slices.ContainsFunc(c.silences.Unchecked, func(own silence) bool { return own.covers(s) }) {
			c.silences.Unchecked = slices.Insert(c.silences.Unchecked, 0, s)
		}
	}
}

// openGap notes that messages may be missing from a time on, or from the
// cursor if that is earlier.
func (c *cursor) openGap(from time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.through = clock.Earlier(c.through, from.Add(-time.Microsecond))
	c.through = clock.Later(c.through, clock.Later(c.born, time.Now().Add(-chat.MaxAge)))
	c.tails.Clear()
	since := c.everyoneThrough()
	c.gap = newGap(since, time.Since(since) > c.timing.shortGap)
	c.signal()
}

func (c *cursor) signal() {
	select {
	case c.opened <- struct{}{}:
	default:
	}
}

// everyoneThrough needs the lock.
func (c *cursor) everyoneThrough() time.Time {
	if c.others.IsZero() {
		return c.through
	}
	return clock.Earlier(c.through, clock.Later(c.others, time.Now().Add(-chat.MaxAge)))
}

// settled returns the time up to which every replica has committed its share of the messages.
func (c *cursor) settled() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.everyoneThrough()
}

// reconnected opens a gap, unless this is the first start and it connected promptly.
func (c *cursor) reconnected() {
	c.mu.Lock()
	prompt := c.newborn && c.gap == nil && time.Since(c.born) < c.timing.overlap
	c.newborn = false
	c.mu.Unlock()
	if !prompt {
		c.openGap(time.Now())
	}
}

func (c *cursor) currentGap() *gap {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.gap
}

// closeGap has no effect if another gap has opened meanwhile.
func (c *cursor) closeGap(closed *gap) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gap == closed {
		c.gap = nil
	}
}

// advance moves the cursor towards the time up to which events were heard,
// short of any that is still waiting to be committed.
func (c *cursor) advance(heard time.Time, waiting *lanes.Lanes) {
	// A job opens its gap before it leaves its lane, so in this order none is overlooked.
	oldest := waiting.Oldest(time.Now()).Add(-time.Microsecond)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gap == nil {
		c.through = clock.Later(c.through, heard.Add(-c.timing.overlap))
	}
	c.through = clock.Later(c.born, clock.Earlier(c.through, oldest))
}

// keepCursor advances and stores the cursor until ctx ends.
func (r *receiver) keepCursor(ctx context.Context) {
	for clock.Sleep(ctx, r.timing.save) == nil {
		if r.options.AppToken == "" && r.linked.Load() {
			r.hear() // a listener is alive while its process runs
		}
		r.cursor.advance(r.lastHeard(), r.lanes)
		saving, cancel := context.WithTimeout(ctx, callTimeout)
		if err := r.cursor.save(saving, time.Now()); err != nil && ctx.Err() == nil {
			r.log.Warn("cannot store the cursor", "error", err)
		}
		cancel()
		r.api.limits.Share(int(r.cursor.replicas.Load()))
	}
}

// link records that events can arrive. Until now, some may have been missed.
func (r *receiver) link() {
	r.heard.Store(time.Now().UnixNano())
	r.cursor.reconnected()
	r.linked.Store(true)
	r.cursor.signal()
}

// hear records that events can arrive now. A long silence before that means
// that the process was frozen, and Slack may have given up on it meanwhile.
func (r *receiver) hear() {
	if time.Since(r.lastHeard()) > r.timing.silence {
		r.cursor.openGap(r.lastHeard())
	}
	r.heard.Store(time.Now().UnixNano())
}
