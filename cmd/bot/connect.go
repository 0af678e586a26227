package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/httpx"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/mcp"
)

// openAccounts needs the database only if some server has a sign-in.
func (e *environment) openAccounts() error {
	if e.accounts != nil {
		return nil
	}
	servers := mcp.SignIns(e.config.MCP)
	if len(servers) == 0 {
		e.accounts = &accounts.Keeper{}
		return nil
	}
	db, err := e.openStore()
	if err != nil {
		return err
	}
	key, err := e.config.SecretKey()
	if err != nil {
		return err
	}
	e.accounts, err = accounts.Open(e.ctx, accounts.Options{Store: db, Servers: servers, Key: key, URL: e.config.ExternalURL, Redactor: e.redactor, Logger: e.logger})
	return err
}

// serveExternal serves what must be reachable from outside, and nothing else, until the command ends.
func (e *environment) serveExternal(listener net.Listener, handler http.Handler) {
	e.inBackground(func(ctx context.Context) {
		if err := httpx.Serve(ctx, listener, "/", handler.ServeHTTP, e.logger); err != nil {
			e.logger.Error("the listener for sign-ins and webhooks has stopped", "error", err)
		}
	})
}

func (e *environment) listAfterSignIn(ctx context.Context, account store.Account) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	if _, err := e.mcpServers().ListAs(ctx, account); err != nil {
		e.logger.Warn("a server's tools could not be listed after a sign-in", "mcp_server", account.Server, "error", err)
	}
}

type connectCmd struct {
	Name     string `arg:"" optional:"" help:"The server, as under mcp in bot.yaml."`
	Loopback bool   `help:"Sign in through this machine's loopback even though BOT_EXTERNAL_URL is set."`
	Port     uint16 `help:"The port of the loopback callback, for a provider that must be told it. Default: any."`
	Remove   bool   `help:"Revoke and delete the sign-in instead."`
	NewKey   bool   `help:"After the loss of BOT_SECRET_KEY: delete everyone's sign-ins, and use this process's key from now on."`
}

func (c connectCmd) Run(env *environment) error {
	switch {
	case c.NewKey:
		return replaceSecretKey(env)
	case c.Remove:
		return c.remove(env)
	}
	listener, err := c.listen(env)
	if err != nil {
		return err
	}
	server, person, err := c.find(env)
	if err != nil {
		return err
	}
	if listener != nil {
		env.serveExternal(listener, env.accounts.Pages(func(context.Context, store.Account) {}))
	}
	link, err := env.accounts.Link(env.ctx, server.Name, chat.Terminal, person)
	if err != nil {
		return err
	}
	fmt.Fprintf(env.stdout, "Open this link in a browser within %.0f minutes, and give it to nobody:\n\n  %s\n\n", accounts.LinkLife.Minutes(), link)
	if err := env.accounts.Await(env.ctx, link); err != nil {
		return fmt.Errorf("%s is not connected: %w", server.Name, err)
	}
	ctx, cancel := context.WithTimeout(env.ctx, checkTimeout)
	defer cancel()
	count, err := env.mcpServers().ListAs(ctx, server.AccountOf(chat.Terminal, person.ID))
	if err != nil {
		return fmt.Errorf("the sign-in worked, but listing the tools did not: %w", err)
	}
	fmt.Fprintf(env.stdout, "Connected %s. Tools: %d.\n", server.Name, count)
	return nil
}

// listen returns nil if the external listener cannot be had here, as when `bot serve` has it and so serves the pages.
func (c connectCmd) listen(env *environment) (net.Listener, error) {
	if env.config.ExternalURL != "" && !c.Loopback && c.Port == 0 {
		listener, err := net.Listen("tcp", env.config.ExternalListen)
		if err != nil {
			env.logger.Debug("leaving the sign-in pages to the running bot", "error", err)
		}
		return listener, nil
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(c.Port))))
	if err != nil {
		return nil, fmt.Errorf("the callback cannot listen; choose another --port: %w", err)
	}
	env.config.ExternalURL = "http://" + listener.Addr().String()
	return listener, nil
}

func (c connectCmd) find(env *environment) (accounts.Server, chat.Person, error) {
	if err := env.openAccounts(); err != nil {
		return accounts.Server{}, chat.Person{}, err
	}
	server, err := env.accounts.Server(c.Name)
	return server, env.terminalOptions(terminal.Options{}).User, err
}

func (c connectCmd) remove(env *environment) error {
	server, person, err := c.find(env)
	if err != nil {
		return err
	}
	switch err := env.accounts.Disconnect(env.ctx, server.AccountOf(chat.Terminal, person.ID)); {
	case errors.Is(err, store.ErrNotFound):
		fmt.Fprintf(env.stdout, "%s was not connected.\n", server.Name)
	case errors.Is(err, accounts.ErrNotRevoked):
		fmt.Fprintf(env.stdout, "Deleted the sign-in to %s, but %v.\n", server.Name, err)
	case err != nil:
		return err
	default:
		fmt.Fprintf(env.stdout, "Revoked and deleted the sign-in to %s.\n", server.Name)
	}
	return nil
}

func replaceSecretKey(env *environment) error {
	if err := env.openAccounts(); err == nil {
		return errors.New("no account is encrypted with another key, so nothing was deleted")
	} else if !errors.Is(err, accounts.ErrOtherKey) {
		return err
	}
	if err := env.store.Do(env.ctx, store.DropSecretKey()); err != nil {
		return err
	}
	if err := env.openAccounts(); err != nil {
		return err
	}
	fmt.Fprintln(env.stdout, "Deleted all sign-ins. Give every process this BOT_SECRET_KEY; everyone then connects again.")
	return nil
}

func (d *doctor) checkExternal() {
	switch personal := slices.ContainsFunc(d.accounts.Servers(), func(s accounts.Server) bool { return s.Personal }); {
	case d.config.ExternalURL != "" && len(d.accounts.Servers()) > 0:
		d.report(chat.Check{Name: "sign-in pages", Detail: "providers must allow the redirect URL " + d.accounts.RedirectURL()})
	case personal:
		d.report(chat.Check{Name: "sign-in pages", Detail: "people in chat have no address to connect their accounts at",
			Fix: "Set BOT_EXTERNAL_LISTEN and BOT_EXTERNAL_URL; see docs/accounts.md.", Optional: d.config.Slack == nil && d.config.Discord == nil})
	}
}
