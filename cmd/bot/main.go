// Command bot is Errand: a self-hosted assistant for Slack and Discord.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	_ "time/tzdata" // people's time zones must resolve on a host that has none installed

	"github.com/alecthomas/kong"

	"github.com/errandbot/errand/adapters/terminal"
)

// version is set by the release build.
var version string

type commands struct {
	Default   defaultCmd   `cmd:"" default:"1" hidden:""`
	Serve     serveCmd     `cmd:"" help:"Connect to Slack and Discord, and serve the console and the API."`
	Chat      chatCmd      `cmd:"" help:"Talk to the bot in this terminal."`
	Ask       askCmd       `cmd:"" help:"Ask one question and print the answer."`
	Tool      toolCmd      `cmd:"" help:"List tools, or run one."`
	Audit     auditCmd     `cmd:"" help:"Review, export and verify the log of tool calls."`
	Docs      docsCmd      `cmd:"" help:"Manage the documents that the bot can search."`
	Questions questionsCmd `cmd:"" help:"List what became of the questions in help channels, or the gaps in the documents."`
	Trigger   triggerCmd   `cmd:"" help:"Try a trigger."`
	Connect   connectCmd   `cmd:"" help:"Sign in to an MCP server: for everyone if it is shared, and otherwise for this terminal's user."`
	Forget    forgetCmd    `cmd:"" help:"Erase what is held about a person or a channel."`
	Setup     setupCmd     `cmd:"" help:"Connect a model and Slack or Discord, step by step."`
	Doctor    doctorCmd    `cmd:"" help:"Check the settings and everything that the bot depends on."`
	Version   versionCmd   `cmd:"" help:"Print the version."`
	Health    healthCmd    `cmd:"" hidden:"" help:"Ask a running bot whether it is alive, for container health checks."`
}

// errReported ends the program with a failure that it has already described.
var errReported = errors.New("failed")

func main() {
	endOn := []os.Signal{syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		endOn = append(endOn, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endOn...)
	code := run(ctx, os.Args[1:], os.Environ(), os.Stdin, os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

func run(ctx context.Context, args, environ []string, stdin io.Reader, stdout, stderr io.Writer) (exitCode int) {
	parser := kong.Must(&commands{},
		kong.Name("bot"),
		kong.Description("Errand, an assistant for Slack and Discord. With no command it serves if a chat token is set, and otherwise opens a chat here."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Writers(stdout, stderr),
	)
	command, err := parser.Parse(respell(args))
	if err != nil {
		return misused(stderr, err)
	}

	env := &environment{ctx: ctx, environ: environ, stdin: stdin, stdout: stdout, stderr: stderr}
	defer env.close()
	switch name, _, _ := strings.Cut(command.Command(), " "); name {
	case "version":
	case "setup":
		_, err = env.configureDraft(environ)
	default:
		err = env.configure()
	}
	if err == nil {
		err = command.Run(env)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, terminal.ErrInterrupted):
		return 130
	case errors.Is(err, errNoPlatformNamed):
		return misused(stderr, err)
	case !errors.Is(err, errReported):
		fmt.Fprintln(stderr, "bot:", env.redactor.String(err.Error()))
	}
	return 1
}

// respell takes `bot help [COMMAND]` and `bot --version` as people expect.
func respell(args []string) []string {
	switch {
	case len(args) == 0:
	case args[0] == "help":
		return slices.Concat(args[1:], []string{"--help"})
	case args[0] == "--version", args[0] == "-v":
		return []string{"version"}
	}
	return args
}

func misused(stderr io.Writer, err error) (exitCode int) {
	fmt.Fprintf(stderr, "bot: %v\nSee `bot --help`.\n", err)
	return 2
}

type defaultCmd struct{}

func (defaultCmd) Run(env *environment) error {
	if env.config.Slack != nil || env.config.Discord != nil {
		return serveCmd{}.Run(env)
	}
	return chatCmd{Thread: defaultThread}.Run(env)
}

type versionCmd struct{}

func (versionCmd) Run(env *environment) error {
	_, err := fmt.Fprintln(env.stdout, "errand", currentVersion())
	return err
}

func currentVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
