package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/action"
	"github.com/errandbot/errand/tools/calculate"
	"github.com/errandbot/errand/tools/channel"
	"github.com/errandbot/errand/tools/chart"
	"github.com/errandbot/errand/tools/fetch"
	"github.com/errandbot/errand/tools/finder"
	"github.com/errandbot/errand/tools/mcp"
	"github.com/errandbot/errand/tools/notes"
	"github.com/errandbot/errand/tools/preferences"
	"github.com/errandbot/errand/tools/read"
	"github.com/errandbot/errand/tools/runcode"
	"github.com/errandbot/errand/tools/schedule"
	"github.com/errandbot/errand/tools/search"
	"github.com/errandbot/errand/tools/weather"
	"github.com/errandbot/errand/tools/writefile"
)

// toolbox holds every tool of the installation. Add your own to this list.
func (e *environment) toolbox(services []chat.Service) (*tools.Registry, error) {
	cfg := e.config
	python, err := e.python()
	if err != nil {
		e.logger.Info("run_code offers only JavaScript; `bot doctor` says how to add Python", "reason", err)
	}
	library, err := e.library()
	if err != nil {
		return nil, err
	}
	all := []*tools.Tool{
		weather.New(cfg.Weather),
		search.New(cfg.Search),
		fetch.New(cfg.Fetch),
		calculate.New(),
		runcode.New(runcode.Options{CacheDir: e.cacheDir(), Python: python}),
		writefile.New(),
		chart.New(),
		library.Tool(),
		read.New(),
		channel.New(services),
		notes.Remember(),
		notes.Forget(),
		preferences.New(),
		schedule.New(cfg.Policy.IsAdmin),
		finder.New(),
	}
	for _, spec := range cfg.Actions {
		tool, err := action.New(spec)
		if err != nil {
			return nil, err
		}
		all = append(all, tool)
	}
	registry, err := tools.NewRegistry(all, e.mcpServers())
	if err != nil {
		return nil, err
	}
	return registry, e.checkToolNames(registry.All())
}

// mcpServers needs openAccounts to have run.
func (e *environment) mcpServers() *mcp.Client {
	if e.mcp == nil {
		e.mcp = mcp.Connect(e.ctx, e.config.MCP, e.accounts, e.store, e.logger)
		e.atExit(e.mcp.Close)
	}
	return e.mcp
}

// awaitMCP gives slow servers time to start, for a command that is about their tools.
func (e *environment) awaitMCP() error {
	if err := e.openAccounts(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(e.ctx, checkTimeout)
	defer cancel()
	e.mcpServers().Await(ctx) // a server that fails says so in the log
	return nil
}

func (e *environment) mayComeFromMCP(tool string) bool {
	return slices.ContainsFunc(e.config.MCP, func(server mcp.Server) bool { return strings.HasPrefix(tool, server.Name+"_") })
}

// checkToolNames refuses a rule for a tool that does not exist: a misspelt
// "deny" would deny nothing. An MCP server may be down, so its tools only warn.
func (e *environment) checkToolNames(all []*tools.Tool) error {
	names := make([]string, len(all))
	for i, tool := range all {
		names[i] = tool.Name
	}
	for _, pattern := range e.config.Policy.Unmatched(names) {
		if !e.mayComeFromMCP(pattern) && !strings.Contains(pattern, "*") {
			return fmt.Errorf("%s has a rule for %q, but there is no such tool; check the spelling", e.config.File, pattern)
		}
		e.logger.Warn("bot.yaml has a rule that matches no tool at present", "tool", pattern)
	}
	return nil
}

type toolCmd struct {
	List toolListCmd `cmd:"" help:"List the tools, with their effects."`
	Run  toolRunCmd  `cmd:"" help:"Run one tool, through the policy and into the audit log."`
}

type toolListCmd struct {
	Schemas bool `help:"Also print the JSON Schema of each tool's arguments."`
}

func (c toolListCmd) Run(env *environment) error {
	if err := env.awaitMCP(); err != nil {
		return err
	}
	registry, err := env.toolbox(nil)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(env.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOOL\tEFFECT\tDESCRIPTION")
	for _, tool := range registry.All() {
		summary, _, _ := strings.Cut(tool.Description, ". ")
		fmt.Fprintf(table, "%s\t%s\t%s\n", tool.Name, tool.Effect, textutil.Excerpt(strings.TrimSuffix(summary, "."), 100))
		if c.Schemas {
			fmt.Fprintf(table, "\t\t%s\n", textutil.Printable(string(tool.Parameters)))
		}
	}
	return table.Flush()
}

type toolRunCmd struct {
	Name      string `arg:"" help:"The tool, as in 'bot tool list'."`
	Arguments string `arg:"" optional:"" name:"json" help:"Its arguments, as a JSON object."`
	oneTurnFlags
}

func (c toolRunCmd) Run(env *environment) error {
	env.config.RateLimit = 0 // the limit protects the model's budget, and this needs no model
	if env.mayComeFromMCP(c.Name) || c.Name == finder.Name {
		if err := env.awaitMCP(); err != nil {
			return err
		}
	}
	return c.ask(env, "/tool "+c.Name+" "+cmp.Or(c.Arguments, "{}"), terminal.Options{})
}
