package discord

import (
	"context"

	"github.com/errandbot/errand/adapters/internal/limit"
)

// Ping makes the cheapest call that shows whether the REST API takes the bot's token.
func (a *Adapter) Ping(ctx context.Context) error {
	_, err := value(a.rest.with(limit.Background(ctx)).User("@me"))
	return err
}
