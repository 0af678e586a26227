package mcp

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/tools"
)

const (
	// How long a slow server may hold up the start, and the end, of the program.
	startWait = 3 * time.Second
	closeWait = 3 * time.Second
)

// Client keeps a connection to each server. It is safe for concurrent use.
type Client struct {
	links   []*link
	stop    context.CancelFunc
	running sync.WaitGroup
}

var _ tools.Provider = (*Client)(nil)

// Connect starts connecting to every server at once, and waits a few seconds at
// most for their tools. It keeps trying those that fail, until Close. The
// context limits only the wait.
func Connect(ctx context.Context, servers []Server, logger *slog.Logger) *Client {
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	client := &Client{stop: stop}
	for _, server := range servers {
		link := newLink(life, server, logger.With("mcp_server", server.Name), &client.running)
		client.links = append(client.links, link)
		client.running.Go(link.keep)
	}
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for _, link := range client.links {
		link.settled(ctx, nil)
	}
	return client
}

// Tools returns the tools of the servers that are not known to be down.
func (c *Client) Tools() []*tools.Tool {
	var all []*tools.Tool
	for _, link := range c.links {
		all = append(all, link.state.Load().tools...)
	}
	return all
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
	for _, link := range c.links {
		state := link.settled(ctx, nil)
		check := chat.Check{Name: "MCP server " + link.server.Name, Optional: true}
		switch {
		case state.err != nil:
			check.Detail = state.err.Error()
			check.Fix = "Check its url and headers in bot.yaml, and that it speaks streamable HTTP."
			if link.server.Command != "" {
				check.Fix = "Check its command, args and env in bot.yaml. It inherits no variables, so it may need PATH and HOME."
			}
		case state.session == nil:
			check.Detail = "it has not answered yet"
			check.Fix = "Check that it runs, and try again."
		case len(state.problems) > 0:
			check.Detail = strings.Join(state.problems, "; ")
			check.Fix = "Correct its tools and read_only lists in bot.yaml."
		default:
			writes := slices.DeleteFunc(slices.Clone(state.tools), func(tool *tools.Tool) bool { return tool.Effect == tools.Read })
			check = chat.Check{Name: check.Name, Detail: fmt.Sprintf("tools: %d, of which writes: %d", len(state.tools), len(writes))}
		}
		checks = append(checks, check)
	}
	return checks
}
