package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

const (
	// How long a slow server may hold up the start, and the end, of the program.
	startWait = 3 * time.Second
	closeWait = 3 * time.Second
)

// source is one server, with or without a sign-in.
type source interface {
	offered() []*tools.Tool
	check(ctx context.Context) chat.Check
}

// Client keeps a connection to each server. It is safe for concurrent use.
type Client struct {
	sources []source
	// links are the sources that need no sign-in.
	links   []*link
	stop    context.CancelFunc
	running sync.WaitGroup
}

var _ tools.Provider = (*Client)(nil)

// Connect starts connecting to every server at once, and waits a few seconds at
// most for their tools. It keeps trying those that fail, until Close. The
// context limits only the wait. The keeper and db are for servers with Auth.
func Connect(ctx context.Context, servers []Server, keeper *accounts.Keeper, db *store.Store, logger *slog.Logger) *Client {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	client := &Client{stop: stop}
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for _, server := range servers {
		logger := logger.With("mcp_server", server.Name)
		if server.Auth != "" {
			protected := newProtected(life, server, keeper, db, logger, &client.running)
			protected.tend(ctx)
			client.sources = append(client.sources, protected)
			client.running.Go(protected.keep)
			continue
		}
		link := newLink(life, server, logger, &client.running)
		client.links, client.sources = append(client.links, link), append(client.sources, link)
		client.running.Go(link.keep)
	}
	client.Await(ctx)
	return client
}

// Await waits until no server is still being connected to.
func (c *Client) Await(ctx context.Context) {
	for _, link := range c.links {
		link.settled(ctx, nil)
	}
}

// Tools returns the tools of the servers that are not known to be down.
func (c *Client) Tools() []*tools.Tool {
	var all []*tools.Tool
	for _, source := range c.sources {
		all = append(all, source.offered()...)
	}
	return all
}

// ToolsFor implements tools.Provider.
func (c *Client) ToolsFor(platform chat.Platform, user chat.UserID) []*tools.Tool {
	var all []*tools.Tool
	for _, source := range c.sources {
		if p, ok := source.(*protected); ok {
			all = append(all, p.offeredTo(platform, user)...)
		} else {
			all = append(all, source.offered()...)
		}
	}
	return all
}

// ListAs lists a server's tools through an account that has just been connected, and returns how many there are.
func (c *Client) ListAs(ctx context.Context, account store.Account) (int, error) {
	for _, source := range c.sources {
		if p, ok := source.(*protected); ok && p.server.Name == account.Server {
			return p.listAs(ctx, account)
		}
	}
	return 0, fmt.Errorf("no MCP server %s needs a sign-in", account.Server)
}

// Close ends the calls in flight, the sessions and the programs that it started.
func (c *Client) Close() {
	c.stop()
	closed := make(chan struct{})
	go func() {
		c.running.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(closeWait):
	}
}

// Check reports on each server, waiting for any that is still connecting.
func (c *Client) Check(ctx context.Context) []chat.Check {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout+closeWait)
	defer cancel()
	var checks []chat.Check
	for _, source := range c.sources {
		checks = append(checks, source.check(ctx))
	}
	return checks
}
