package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/docs"
)

const checkTimeout = time.Minute

type doctorCmd struct {
	Live string `placeholder:"CHANNEL" help:"Also post, stream, edit, upload and read back in the channel with this ID, then delete it all."`
}

// doctor prints each finding as it comes, since some take a while.
type doctor struct {
	*environment
	failed bool
}

func (c doctorCmd) Run(env *environment) error {
	if env.config.LogLevel > slog.LevelDebug {
		env.logger = slog.New(slog.DiscardHandler) // the findings say the same
	}
	d := &doctor{environment: env}
	d.report(chat.Check{Name: "settings", Detail: "valid"})
	d.report(d.checkPython())
	d.report(d.checkSkills()...)
	state := d.checkDatabaseAndTools()
	d.checkModels()

	services := env.services(state)
	if len(services) == 0 {
		d.report(chat.Check{Name: "chat", Detail: "neither Slack nor Discord is connected", Fix: "Run `bot setup slack` or `bot setup discord`.", Optional: true})
	}
	for _, service := range services {
		d.withTimeout(func(ctx context.Context) { d.report(service.Check(ctx)...) })
	}
	d.checkTriggers(services)
	if c.Live != "" {
		d.checkLive(state, c.Live)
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
	if problems := d.checkStorage(); problems != nil {
		d.report(problems...)
		return nil
	}
	if err != nil {
		d.report(chat.Check{Name: "database and tools", Detail: err.Error(),
			Fix: "Fix what that names. Without DATABASE_URL the bot runs its own Postgres. Weather and search are checked once this passes."})
		return nil
	}
	d.report(chat.Check{Name: "database", Detail: "connected and up to date; the audit key matches"})
	d.report(d.checkEncoding()...)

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
	d.checkExternal()
	d.checkLibrary()
	return state
}

func (d *doctor) checkLibrary() {
	var collections []docs.Collection
	library, err := d.library()
	if err == nil {
		collections, err = library.List(d.ctx)
	}
	if err != nil {
		d.report(chat.Check{Name: "documents", Detail: err.Error(), Fix: "Check the database."})
		return
	}
	d.report(d.checkDocuments(library, collections)...)
}
