// Package health finds out what is wrong with an installation. Each replica
// watches its own connections, and reads the others' findings from Postgres.
package health

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// State is how a part is doing. A greater one matters more.
type State int

// The states. Unknown is that of a part which has not been tried yet.
const (
	Unknown State = iota
	Fine
	Warning
	Down
)

func (s State) String() string {
	return [...]string{"not tried", "ok", "warning", "down"}[min(max(s, Unknown), Down)]
}

// Finding is the state of one part. Several with the same name are about the same part.
type Finding struct {
	Name  string `json:"name"`
	State State  `json:"state"`
	// Detail says what was found, and Fix what to do about it.
	Detail string `json:"detail,omitempty"`
	Fix    string `json:"fix,omitempty"`
	// At is set for what was seen once, and may have changed since.
	At time.Time `json:"at,omitzero"`
	// Model is set for a model that the replica's own settings do not name, such as one that a channel was given in the console.
	Model string `json:"model,omitempty"`
}

// FromCheck makes a finding of one of `bot doctor`'s.
func FromCheck(check chat.Check) Finding {
	finding := Finding{Name: check.Name, State: Fine, Detail: check.Detail, Fix: check.Fix}
	if check.Fix != "" {
		finding.State = Down
	}
	return finding
}

// Probe looks at some parts.
type Probe struct {
	Look func(context.Context) []Finding
	// Every is the pause before each look. With none, Look must not block, and is called whenever findings are needed.
	Every time.Duration
	// Heavy lifts the time limit, and lengthens the pause so that looking takes a hundredth of the time at most.
	Heavy bool
}

const (
	lookPatience = 10 * time.Second
	reportEvery  = time.Second
)

// Options are what a Monitor needs.
type Options struct {
	Store *store.Store
	// Node, Host and Version describe this process.
	Node, Host, Version string
	Probes              []Probe
	Redactor            redact.Redactor
	Logger              *slog.Logger
}

// Monitor watches for one process. It is safe for concurrent use.
type Monitor struct {
	options Options
	started time.Time
	// wake has a channel for each probe. What is sent there is closed once the probe has looked.
	wake []chan chan struct{}

	mu sync.Mutex
	// found has the latest findings of each probe that pauses.
	found [][]Finding
}

// New makes a monitor, whose probes wait for Run.
func New(options Options) *Monitor {
	m := &Monitor{options: options, started: time.Now(), found: make([][]Finding, len(options.Probes))}
	for range options.Probes {
		m.wake = append(m.wake, make(chan chan struct{}))
	}
	return m
}

// Run looks, and tells the other replicas what it finds, until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	var probing sync.WaitGroup
	defer probing.Wait()
	for i, probe := range m.options.Probes {
		if probe.Every > 0 {
			probing.Go(func() { m.keepLooking(ctx, i) })
		}
	}
	var saved []byte
	var savedAt time.Time
	for ; ctx.Err() == nil; _ = clock.Sleep(ctx, reportEvery) {
		report, _ := json.Marshal(m.report(ctx)) // it holds only strings, numbers and times
		// An unchanged one is repeated now and then, since it is swept away if this node is taken for dead.
		if bytes.Equal(report, saved) && time.Since(savedAt) < time.Minute {
			continue
		}
		if m.options.Store.Do(ctx, store.SaveReport(m.options.Node, report)) == nil { // the heartbeat logs an outage
			saved, savedAt = report, time.Now()
		}
	}
}

func (m *Monitor) keepLooking(ctx context.Context, i int) {
	probe := m.options.Probes[i]
	for pause := probe.Every; ; {
		done := make(chan struct{})
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case done = <-m.wake[i]:
		}
		began := time.Now()
		found := m.look(ctx, probe)
		m.mu.Lock()
		m.found[i] = found
		m.mu.Unlock()
		if close(done); probe.Heavy {
			pause = max(probe.Every, 100*time.Since(began))
		}
	}
}

func (m *Monitor) look(ctx context.Context, probe Probe) []Finding {
	defer panics.Catch(m.options.Logger, "checking health", nil)
	if !probe.Heavy {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, lookPatience)
		defer cancel()
	}
	found := slices.Clone(probe.Look(ctx))
	for i := range found {
		found[i].Detail = textutil.Excerpt(m.options.Redactor.String(found[i].Detail), 500)
	}
	return found
}

// LookNow has every probe look again, and waits for them until ctx ends.
func (m *Monitor) LookNow(ctx context.Context) {
	var looking sync.WaitGroup
	for i, probe := range m.options.Probes {
		if probe.Every == 0 {
			continue
		}
		looking.Go(func() {
			done := make(chan struct{})
			select {
			case m.wake[i] <- done:
			case <-ctx.Done():
			}
			select {
			case <-done:
			case <-ctx.Done():
			}
		})
	}
	looking.Wait()
}

func (m *Monitor) report(ctx context.Context) Report {
	m.mu.Lock()
	found := slices.Clone(m.found)
	m.mu.Unlock()
	for i, probe := range m.options.Probes {
		if probe.Every == 0 {
			found[i] = m.look(ctx, probe)
		}
	}
	return Report{Host: m.options.Host, Version: m.options.Version, Started: m.started, Findings: slices.Concat(found...)}
}
