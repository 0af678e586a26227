package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/models"
)

const checkTimeout = time.Minute

type doctorCmd struct{}

// doctor prints each finding as it comes, since some take a while.
type doctor struct {
	*environment
	failed bool
}

func (doctorCmd) Run(env *environment) error {
	if env.config.LogLevel > slog.LevelDebug {
		env.logger = slog.New(slog.DiscardHandler) // the findings say the same
	}
	d := &doctor{environment: env}
	d.report(chat.Check{Name: "settings", Detail: "valid"})
	state := d.checkDatabaseAndTools()
	d.checkModels()

	services := env.services(state)
	if len(services) == 0 {
		d.report(chat.Check{Name: "chat", Detail: "neither Slack nor Discord is connected", Fix: "Run `bot setup slack` or `bot setup discord`.", Optional: true})
	}
	for _, service := range services {
		d.withTimeout(func(ctx context.Context) { d.report(service.Check(ctx)...) })
	}
	if d.failed {
		return errReported
	}
	return nil
}

func (d *doctor) withTimeout(check func(context.Context)) {
	ctx, cancel := context.WithTimeout(d.ctx, checkTimeout)
	defer cancel()
	check(ctx)
}

func (d *doctor) report(checks ...chat.Check) {
	for _, check := range checks {
		mark := "ok  "
		switch {
		case check.Fix != "" && check.Optional:
			mark = "note"
		case check.Fix != "":
			mark, d.failed = "FAIL", true
		}
		fmt.Fprintf(d.stdout, "%s  %s: %s\n", mark, check.Name, textutil.Excerpt(d.redactor.String(check.Detail), 500))
		if check.Fix != "" {
			fmt.Fprintf(d.stdout, "      %s\n", check.Fix)
		}
	}
}

// checkDatabaseAndTools runs the tools as anyone must: through the gate, and so
// only when the database works. It returns the adapters' state, or nil.
func (d *doctor) checkDatabaseAndTools() chat.State {
	options := d.terminalOptions(terminal.Options{Thread: "doctor"})
	options.In, options.Out, options.Err, options.Approve = strings.NewReader(""), io.Discard, io.Discard, true
	adapter := terminal.New(options)
	d.config.RateLimit = 0
	engine, state, err := d.startTerminal(adapter)
	if err != nil {
		d.report(chat.Check{Name: "database and tools", Detail: err.Error(),
			Fix: "Fix what that names. Without DATABASE_URL the bot runs its own Postgres. Weather and search are checked once this passes."})
		return nil
	}
	d.report(chat.Check{Name: "database", Detail: "connected and up to date; the audit key matches"})

	for _, tool := range []struct{ name, command, fix string }{
		{"weather", "/weather Oslo", "Check that this machine can reach Open-Meteo, and the OPEN_METEO_ settings."},
		{"search", "/search Postgres", "Set TAVILY_API_KEY, BRAVE_API_KEY or SEARXNG_URL, or check the one that is set."},
	} {
		d.withTimeout(func(ctx context.Context) {
			check := chat.Check{Name: tool.name, Detail: "works"}
			if answer, err := adapter.Ask(ctx, engine, tool.command, nil); err != nil {
				check.Detail, check.Fix = err.Error(), tool.fix
			} else if answer.Failed {
				check.Detail, check.Fix = answer.Text, tool.fix
			}
			d.report(check)
		})
	}
	d.withTimeout(func(ctx context.Context) { d.report(d.mcpServers().Check(ctx)...) })
	return state
}

func (d *doctor) checkModels() {
	// Each must work by itself, so none may lean on the fallback.
	names := append(d.config.Policy.Models(), d.config.Model, d.config.Models.Settings.Fallback)
	options := d.config.Models
	options.Settings.Fallback = ""
	if d.config.Model == "" {
		d.report(chat.Check{Name: "model", Detail: "none is connected", Fix: "Set OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, or BOT_MODEL=ollama/MODEL."})
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" {
			d.withTimeout(func(ctx context.Context) { d.report(d.checkModel(ctx, name, options)) })
		}
	}
}

// checkModel asks for a tool call. The tool is only described, and never run.
func (d *doctor) checkModel(ctx context.Context, name string, options models.Options) chat.Check {
	check := chat.Check{Name: "model " + name, Detail: "answers, and calls tools"}
	model, err := models.New(name, options, d.logger)
	if err != nil {
		check.Detail, check.Fix = err.Error(), "See docs/models.md."
		return check
	}
	choice, err := model.Generate(ctx, unmetered{}, models.Hooks{},
		[]llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "Use the tool to get the weather in Oslo.")},
		llms.WithTools([]llms.Tool{{Type: "function", Function: &llms.FunctionDefinition{
			Name: "get_weather", Description: "The weather at a place.",
			Parameters: json.RawMessage(`{"type":"object","properties":{"location":{"type":"string"}},"required":["location"]}`),
		}}}))
	switch {
	case err != nil:
		check.Detail, check.Fix = err.Error(), models.Explain(err)
	case len(choice.ToolCalls) == 0:
		check.Detail, check.Fix = "answers, but did not call the tool", "Choose a model that calls tools, or use prompt mode; see docs/models.md."
	}
	return check
}

// unmetered is the meter of the doctor's own requests, which must work without a database.
type unmetered struct{}

func (unmetered) Allow(context.Context, string) error { return nil }
func (unmetered) Record(models.Request)               {}
