package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// How soon a replica learns of another's tool list, or of a disconnection. No call waits for that.
const tendInterval = time.Second

// protected is a server that needs a sign-in. It is reached only for a call, and as that call's account.
type protected struct {
	server Server
	keeper *accounts.Keeper
	db     *store.Store
	logger *slog.Logger
	life   context.Context
	seats  *seats
	list   *sharedList
	// own stays empty if the account is shared.
	own *ownLists
	// connector stands in for the tools until they are known.
	connector *tools.Tool
}

func newProtected(life context.Context, server Server, keeper *accounts.Keeper, db *store.Store, logger *slog.Logger, running *sync.WaitGroup) *protected {
	p := &protected{server: server, keeper: keeper, db: db, logger: logger, life: life, seats: newSeats(life, server, running)}
	p.list = &sharedList{server: server, db: db, send: p.call}
	p.own = &ownLists{server: server, db: db, send: p.call}

	spec := server.spec(server.Name+"_connect", "")
	spec.Description = fmt.Sprintf("Connect to %s and load its tools. Call this first for anything in %[1]s.", server.Name)
	spec.Effect, spec.Outside, spec.Progress = tools.Read, false, "Connecting to "+server.Name
	// Once it is no longer offered it stays callable, for the turns that were waiting on it.
	if server.Auth == Person {
		spec.Instead = func() []*tools.Tool { return p.list.current().tools }
	} else {
		spec.Useful = func(tools.Stock) bool { return len(p.list.current().tools) == 0 }
	}
	p.connector = tools.New(spec, func(ctx context.Context, call tools.Call, _ struct{}) (tools.Result, error) {
		count, err := p.listAs(ctx, p.accountOf(call))
		if err != nil {
			return tools.Result{}, err
		}
		return tools.Result{Text: fmt.Sprintf("Connected. The tools of %s are now available (%d, named %[1]s_…). If you do not see them, load them with find_tools. Go on with the request.", server.Name, count)}, nil
	})
	return p
}

func (p *protected) offered() []*tools.Tool {
	known := p.list.current().tools
	if tools.Find(known, p.connector.Name) != nil {
		return known
	}
	return append([]*tools.Tool{p.connector}, known...)
}

// offeredTo shows a person only what the server has listed to them, or else the way to sign in.
func (p *protected) offeredTo(platform chat.Platform, user chat.UserID) []*tools.Tool {
	if p.server.Auth != Person {
		return p.offered()
	}
	if own := p.own.of(store.Account{Server: p.server.Name, Platform: platform, User: user}); len(own) > 0 {
		return own
	}
	return []*tools.Tool{p.connector}
}

func (p *protected) keep() {
	for clock.Sleep(p.life, tendInterval) == nil {
		p.tend(p.life)
	}
}

// tend leaves a failure of the database to its next round.
func (p *protected) tend(ctx context.Context) {
	err := p.list.load(ctx)
	if err == nil && p.server.Auth == Person {
		err = p.own.load(ctx)
	}
	if err != nil {
		p.logger.Debug("the stored list of tools could not be read", "error", err)
	}
	if p.seats.empty() {
		return
	}
	now := time.Now()
	if connected, err := p.db.ConnectedAccounts(ctx, p.server.Name); err == nil {
		p.seats.sweep(connected, now)
	}
}

func (p *protected) accountOf(call tools.Call) store.Account {
	return accounts.Server{Name: p.server.Name, Personal: p.server.Auth == Person}.AccountOf(call.Thread.Platform, call.Author.ID)
}

func (p *protected) listAs(ctx context.Context, account store.Account) (int, error) {
	_, err := p.callAs(ctx, account, nil, tools.Read)
	if p.server.Auth == Person {
		return len(p.own.of(account)), err
	}
	return len(p.list.current().tools), err
}

func (p *protected) save(ctx context.Context, account store.Account, listed listing, secrets redact.Redactor) error {
	if p.server.Auth != Person {
		return p.list.save(ctx, listed, secrets)
	}
	return errors.Join(p.list.save(ctx, listed.bare(), secrets), p.own.save(ctx, account, listed, secrets))
}

func (p *protected) call(ctx context.Context, call tools.Call, params *sdk.CallToolParams, effect tools.Effect) (tools.Result, error) {
	if p.server.Auth == Person && call.Author.ID == "" {
		return tools.Result{}, fmt.Errorf("%s acts only for a person", p.server.Name)
	}
	return p.callAs(ctx, p.accountOf(call), params, effect)
}

// callAs only lists the tools if params is nil. It tries again once with a new
// token and once on a new session, but only what is harmless to repeat.
func (p *protected) callAs(ctx context.Context, account store.Account, params *sdk.CallToolParams, effect tools.Effect) (tools.Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.life, cancel)()

	access, err := p.keeper.Access(ctx, account)
	for renewed, reopened := false, false; err == nil; {
		// Listing the tools first finds out a bad token with a request that may be repeated.
		t := p.try(ctx, account, access, params, effect, params == nil || effect == tools.Write || renewed)
		switch denied := t.denial.Load(); {
		case t.final:
			return t.result, t.err
		case denied == nil && !reopened && t.reopen && ctx.Err() == nil:
			reopened = true
		case denied == nil:
			err = t.err
		case denied.NeedsScopes:
			// The server has ruled on the token and not run the tool, and only the person's new sign-in sends it again.
			err = p.keeper.Widen(ctx, access, denied.Scopes)
		case t.called && effect == tools.Write:
			// The token was good a moment ago, so this refusal may be from a service behind the server, halfway through the work.
			if denied.status == http.StatusUnauthorized {
				_, _ = p.keeper.Renew(ctx, access) // for the next call, which will meet any failure itself
			}
			err = fmt.Errorf("it turned this account away during the call (%w): %w", t.err, tools.ErrOutcomeUnknown)
		case denied.status == http.StatusForbidden:
			err = fmt.Errorf("this account is not allowed to do that: %w", t.err)
		case t.called && renewed:
			err = fmt.Errorf("it accepts the sign-in, but not for this tool: %w", t.err)
		case renewed:
			if err = p.keeper.Drop(ctx, access); errors.Is(err, accounts.ErrNoGrant) {
				access, err = p.keeper.Access(ctx, account) // there is still one if another call has renewed it meanwhile
			}
		default:
			renewed = true
			access, err = p.keeper.Renew(ctx, access)
		}
	}
	return tools.Result{}, p.explain(err)
}

// attempt is how one try at a call went.
type attempt struct {
	*receipt
	result tools.Result
	err    error
	// called says that it got as far as the tool, and final that result and err are the call's outcome.
	called, final bool
	// reopen says that a new session may help, and can do no harm.
	reopen bool
}

func (p *protected) try(ctx context.Context, account store.Account, access accounts.Access, params *sdk.CallToolParams, effect tools.Effect, list bool) attempt {
	seat, secrets := p.seats.take(account, access)
	t := attempt{receipt: &receipt{token: access.Token()}}
	session, listed, err := p.seats.ready(t.attach(ctx), seat, list)
	if err != nil {
		t.err, t.reopen = errors.New(secrets.String(plain(err).Error())), true
		return t
	}
	if listed != nil {
		err = p.save(ctx, account, *listed, secrets)
	}
	if params == nil {
		t.err, t.final = err, true
		return t
	} else if err != nil {
		p.logger.Warn("the list of tools could not be stored", "error", err)
	}

	t = attempt{receipt: &receipt{token: access.Token()}, called: true}
	answer, err := session.CallTool(t.attach(ctx), params)
	if err == nil {
		t.result, t.err = convert(answer, secrets)
		t.final = true
		return t
	}
	t.err = errors.New(secrets.String(plain(err).Error()))
	switch {
	case effect == tools.Write && t.inDoubt(err):
		t.err, t.final = fmt.Errorf("%w: %w", tools.ErrOutcomeUnknown, p.explain(t.err)), true
	case !t.taken.Load() && !t.refused.Load():
		t.reopen = true
		session.drop(t.err)
	}
	return t
}

func (p *protected) explain(err error) error {
	switch {
	case !errors.Is(err, accounts.ErrNoGrant):
		return fmt.Errorf("MCP server %s: %w", p.server.Name, err)
	case p.server.Auth == Person:
		return fmt.Errorf("%w: say `connect %s`, or in a terminal run `bot connect %[2]s`", tools.ErrSignIn, p.server.Name)
	}
	return fmt.Errorf("the shared account of %s is missing, has expired or lacks a permission, so the tool did not run: an admin must run `bot connect %[1]s`", p.server.Name)
}

// check uses nobody's personal account.
func (p *protected) check(ctx context.Context) chat.Check {
	if p.server.Auth == Shared {
		if _, err := p.listAs(ctx, store.Account{Server: p.server.Name}); err != nil {
			return p.server.failed(err.Error(), "Check its url in bot.yaml, and run `bot connect "+p.server.Name+"`.")
		}
		return p.list.current().check(p.server)
	}
	connected, err := p.db.ConnectedAccounts(ctx, p.server.Name)
	if err := cmp.Or(err, p.keeper.Check(ctx, p.server.Name)); err != nil {
		return p.server.failed(err.Error(), "Check its url and oauth in bot.yaml.")
	}
	check := p.list.current().check(p.server)
	check.Detail = fmt.Sprintf("offers sign-in; people connected: %d; %s", len(connected), check.Detail)
	return check
}
