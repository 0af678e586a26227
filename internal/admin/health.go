package admin

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/store"
)

type healthView struct {
	Steps setup
	Chain store.Chain
	// Last is the head's seal, if it is still kept.
	Last     []store.Seal
	Unsealed int64
}

// setupStep is something that a new installation needs.
type setupStep struct {
	Name, How, URL string
	Done, Optional bool
}

type setup []setupStep

// Unfinished says that a step remains which the bot cannot do without.
func (s setup) Unfinished() bool {
	return slices.ContainsFunc(s, func(step setupStep) bool { return !step.Done && !step.Optional })
}

// Remaining says that any step remains.
func (s setup) Remaining() bool {
	return slices.ContainsFunc(s, func(step setupStep) bool { return !step.Done })
}

func (c *Console) setup(ctx context.Context) (setup, error) {
	begun, err := c.store.Beginnings(ctx)
	return setup{
		{
			Name: "Connect a model", Done: c.options.Model != "",
			How: "Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or BOT_MODEL=ollama/MODEL, and restart. Until then only commands work.",
		},
		{
			// One that answers only through the API or the terminal needs none.
			Name: "Connect Slack or Discord", Done: len(c.options.Services) > 0, Optional: begun.Answered,
			How: "Run `bot setup slack` or `bot setup discord`, set the tokens that it names, and restart.",
		},
		{Name: "Ask a first question", Done: begun.Answered, How: "Invite the bot to a channel and mention it, or send it a direct message."},
		{
			Name: "Name the admins", Done: len(c.options.Policy.Admins) > 0 || c.options.OIDC != nil, Optional: true,
			How: "List them under `admins` in bot.yaml, so that what they do here is recorded under their own names.",
		},
		{Name: "Add documents", Done: begun.Documents, Optional: true, How: "Upload your team's documents, and the bot answers from them.", URL: documentsPath},
	}, err
}

func (c *Console) health(v *visit) (err error) {
	ctx := v.Context()
	var page healthView
	if page.Steps, err = c.setup(ctx); err != nil {
		return err
	}
	// A chain whose row was deleted is among the findings, and must not take this page with it.
	if page.Chain, err = c.store.Chain(ctx); err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if page.Last, err = c.store.Seals(ctx, page.Chain.Head.Position-1, 1); err != nil {
		return err
	}
	backlog, err := c.store.Backlog(ctx, page.Chain.Now)
	if err != nil {
		return err
	}
	page.Unsealed = backlog.Count
	return c.render(v, http.StatusOK, "health", "Health", page)
}

func (c *Console) checkHealth(v *visit) error {
	ctx, cancel := context.WithTimeout(v.Context(), 12*time.Second)
	defer cancel()
	if c.options.Health.LookNow(ctx); ctx.Err() != nil {
		return c.done(v, nil, "Some checks are still running. Reload in a while.")
	}
	return c.done(v, nil, "Checked just now, from this replica.")
}
