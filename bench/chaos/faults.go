package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// faultKind is one way to break things.
type faultKind struct {
	name string
	// target is what it occupies: faults with the same one take turns.
	target string
	// longest is the most that it lasts; the least is half of that.
	longest time.Duration
	// inject returns once the fault is over.
	inject func(*world, context.Context, fault) error
}

const aReplica, theDatabase = "replica", "postgres"

var faultKinds = []faultKind{
	{"kill -9", aReplica, 4 * time.Second, (*world).kill},
	{"SIGTERM", aReplica, 2 * time.Second, (*world).terminate},
	{"freeze", aReplica, 2 * (store.DeadAfter + 2*time.Second), (*world).freeze},
	{"Postgres crash", theDatabase, 4 * time.Second, (*world).crashPostgres},
	{"Slack connections dropped", "slack connections", time.Second, (*world).dropSlack},
	{"Discord socket dropped", "discord socket", time.Second, dropSockets(chat.Discord)},
	{"Discord session lost", "discord socket", 3 * time.Second, (*world).loseSession},
	{"Slack 429s and 5xx", "slack", 6 * time.Second, failCalls(chat.Slack)},
	{"Discord 429s and 5xx", "discord", 6 * time.Second, failCalls(chat.Discord)},
	{"model 429s and 5xx", "model", 6 * time.Second, (*world).failModel},
	{"tokens expired, one person's revoked", "provider", time.Second, (*world).expireTokens},
}

// fault is one entry of the schedule.
type fault struct {
	faultKind
	at, lasts time.Duration
	replica   int
}

func (f fault) occupies() string {
	if f.target == aReplica {
		return fmt.Sprint(aReplica, " ", f.replica)
	}
	return f.target
}

func (w *world) kill(ctx context.Context, f fault) error {
	victim := w.fleet.replica(f.replica)
	victim.Kill()
	w.timeRecovery(ctx, victim.node)
	pause(ctx, f.lasts)
	return w.fleet.start(ctx, f.replica)
}

func (w *world) terminate(ctx context.Context, f fault) error {
	if err := w.fleet.replica(f.replica).Stop(); err != nil {
		return fmt.Errorf("replica %d did not stop cleanly: %w", f.replica, err)
	}
	pause(ctx, f.lasts)
	return w.fleet.start(ctx, f.replica)
}

func (w *world) freeze(ctx context.Context, f fault) error {
	victim := w.fleet.replica(f.replica)
	victim.Freeze()
	defer victim.Thaw()
	pause(ctx, f.lasts)
	return nil
}

func (w *world) crashPostgres(ctx context.Context, f fault) error {
	if err := w.postgres.Crash(); err != nil {
		return err
	}
	pause(ctx, f.lasts)
	return w.postgres.Start(ctx)
}

func dropSockets(platform chat.Platform) func(*world, context.Context, fault) error {
	return func(w *world, ctx context.Context, f fault) error {
		w.sites[platform].DropConnections()
		pause(ctx, f.lasts)
		return nil
	}
}

// dropSlack loses, with the Events API, the acknowledgements of events that have arrived.
func (w *world) dropSlack(ctx context.Context, f fault) error {
	w.events.losing.Store(true)
	defer w.events.losing.Store(false)
	return dropSockets(chat.Slack)(w, ctx, f)
}

func (w *world) expireTokens(context.Context, fault) error {
	w.provider.ExpireAccess()
	w.provider.RevokeUser(accountOf([]chat.Platform{chat.Slack, chat.Discord}[w.dice.roll(2)], w.dice.roll(w.plan.people)))
	return nil
}

// loseSession leaves the bot to find in history what it missed.
func (w *world) loseSession(ctx context.Context, f fault) error {
	w.discord.RefuseResume(true)
	defer w.discord.RefuseResume(false)
	return dropSockets(chat.Discord)(w, ctx, f)
}

func failCalls(platform chat.Platform) func(*world, context.Context, fault) error {
	return func(w *world, ctx context.Context, f fault) error {
		w.sites[platform].failing.Store(true)
		defer w.sites[platform].failing.Store(false)
		pause(ctx, f.lasts)
		return nil
	}
}

// meetCall counts a call to a platform, and decides how it fails.
func (w *world) meetCall(s *site) fakechat.Fault {
	if s.calls.Add(1); !s.failing.Load() {
		return fakechat.Fault{}
	}
	switch platform := string(s.Name()); w.dice.roll(20) {
	case 0:
		w.log.add(platform + " calls refused with 429")
		return fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Second}
	case 1, 2:
		w.log.add(platform + " calls failed with 5xx")
		return fakechat.Fault{Status: http.StatusServiceUnavailable}
	case 3, 4, 5:
		w.log.add(platform + " calls failed with 5xx after taking effect")
		return fakechat.Fault{Status: http.StatusBadGateway, Late: true}
	}
	return fakechat.Fault{}
}

func (w *world) failModel(ctx context.Context, f fault) error {
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		response := w.plan.respond(request)
		switch w.dice.roll(10) {
		case 0:
			w.log.add("model calls refused with 429")
			response.Status, response.RetryAfter = http.StatusTooManyRequests, time.Second
		case 1:
			w.log.add("model calls failed with 5xx")
			response.Status = http.StatusInternalServerError
		case 2:
			w.log.add("model streams cut")
			response.Fault, response.FaultAt = fakemodel.Abort, w.dice.roll(chunksPerAnswer)
		}
		return response
	})
	defer w.model.SetScript(w.plan.respond)
	pause(ctx, f.lasts)
	return nil
}

// dice choose which calls fail. They are safe for concurrent use.
type dice struct {
	mu     sync.Mutex
	random *rand.Rand
}

func (d *dice) roll(sides int) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.random.IntN(sides)
}
