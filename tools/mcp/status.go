package mcp

import (
	"context"

	"github.com/errandbot/errand/chat"
)

// Status is Check from what is known already: it neither waits nor asks a server.
func (c *Client) Status() (checks []chat.Check) {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	for _, source := range c.sources {
		switch p, signsIn := source.(*protected); {
		case !signsIn:
			checks = append(checks, source.check(over))
		case p.server.Auth == Shared && len(p.offered()) == 0:
			checks = append(checks, p.server.failed("nobody has signed in to it", "Run `bot connect "+p.server.Name+"`."))
		default:
			checks = append(checks, p.list.current().check(p.server))
		}
	}
	return checks
}
