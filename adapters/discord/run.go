package discord

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

const (
	gatewayLease = "discord-gateway"
	saveInterval = 500 * time.Millisecond
)

// fatalError is a failure that only an admin can fix.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool {
	_, fatal := errors.AsType[fatalError](err)
	return fatal || errors.Is(err, errBadToken)
}

// Run implements chat.Service.
func (a *Adapter) Run(ctx context.Context, inbox chat.Inbox) error {
	pause := clock.Backoff{Next: 200 * time.Millisecond, Limit: 5 * time.Second}
	for {
		err := a.takeTurn(ctx, inbox)
		if isFatal(err) {
			a.setReady(err)
			return err
		}
		a.setReady(errors.Join(errNotConnected, err))
		if ctx.Err() == nil {
			a.logger.Warn("not holding the gateway; trying again", "error", err)
		}
		if pause.Wait(ctx) != nil {
			return nil
		}
	}
}

// takeTurn stands by until this replica gets the lease, then owns the gateway.
func (a *Adapter) takeTurn(ctx context.Context, inbox chat.Inbox) error {
	bot, err := a.dir.bot(ctx)
	if err != nil {
		return err
	}
	standbyCtx, cancel := context.WithCancel(ctx)
	var standby sync.WaitGroup
	standby.Go(func() { a.standBy(standbyCtx, bot) })
	endStandby := func() {
		cancel()
		standby.Wait()
	}
	defer endStandby()

	return a.state.Lead(ctx, gatewayLease, func(ctx context.Context) error {
		endStandby()
		a.setReady(errNotConnected)
		return a.lead(ctx, bot, inbox)
	})
}

// standBy becomes ready once another replica has connected, since from then on
// whoever holds the lease will receive or catch up what is said.
func (a *Adapter) standBy(ctx context.Context, bot discordgo.User) {
	for clock.Sleep(ctx, saveInterval) == nil {
		var stored checkpoint
		if a.load(ctx, stateKey(bot, "gateway"), &stored) == nil && stored.Session.ID != "" {
			a.setReady(nil)
			return
		}
	}
}

func (a *Adapter) load(ctx context.Context, key string, value any) error {
	stored, err := a.state.Get(ctx, key)
	if err == nil && stored != "" && json.Unmarshal([]byte(stored), value) != nil {
		a.logger.Warn("ignoring unreadable state", "key", key)
	}
	return err
}

// leader is the adapter for as long as it holds the lease.
type leader struct {
	*Adapter
	bot     discordgo.User
	inbox   chat.Inbox
	ledger  *ledger
	lanes   *lanes.Lanes
	intents int
	// stored is the last value written, which an idle gateway need not write again.
	stored atomic.Value
}

func (a *Adapter) lead(ctx context.Context, bot discordgo.User, inbox chat.Inbox) error {
	app, err := a.dir.application(cache.Fresh(ctx))
	if err != nil {
		return err
	}
	var stored checkpoint
	if err := a.load(ctx, stateKey(bot, "gateway"), &stored); err != nil {
		return err
	}
	if stored.Floor == 0 { // a first start answers nothing old
		stored.Floor = snowflakeAt(time.Now().Add(time.Millisecond))
	}
	o := &leader{Adapter: a, bot: bot, inbox: inbox, ledger: newLedger(stored), intents: baseIntents | contentIntent}
	if !app.readsContent() {
		o.dropContentIntent()
	}
	if err := o.save(ctx); err != nil {
		return err
	}

	a.dir.reset(forever)
	defer a.dir.reset(maxAge)
	ctx, cancel := context.WithCancel(ctx)
	o.lanes = lanes.New(ctx, a.logger)
	o.lanes.Rush(lanes.Job{Patience: forever, Do: func(ctx context.Context) error { return a.registerCommands(ctx, app.ID) }})
	var background sync.WaitGroup
	background.Go(func() {
		for clock.Sleep(ctx, saveInterval) == nil {
			_ = o.save(ctx) // an older checkpoint only means more to repeat
		}
	})

	err = o.stayConnected(ctx)
	cancel()
	background.Wait()
	o.lanes.Wait()
	parting, cancelParting := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancelParting()
	return errors.Join(err, o.save(parting))
}

func (o *leader) store(ctx context.Context, name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil && string(data) != o.stored.Load() {
		if err = o.state.Set(ctx, stateKey(o.bot, name), string(data)); err == nil {
			o.stored.Store(string(data))
		}
	}
	return err
}

func (o *leader) save(ctx context.Context) error {
	return o.store(ctx, "gateway", o.ledger.checkpoint())
}

func (o *leader) dropContentIntent() {
	o.intents = baseIntents
	o.logger.Warn(contentMissing, "fix", contentFix)
}
