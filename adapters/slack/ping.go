package slack

import (
	"context"

	"github.com/errandbot/errand/adapters/internal/limit"
)

// Ping makes the cheapest call that shows whether the Web API takes the bot's token.
func (a *Adapter) Ping(ctx context.Context) error {
	return a.api.call(limit.Background(ctx), "auth.test", func(ctx context.Context) error {
		_, err := a.api.AuthTestContext(ctx)
		return err
	})
}
