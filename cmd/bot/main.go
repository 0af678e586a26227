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
	Setup     setupCmd     `cmd:"" help:"Print the steps that connect Slack or Discord."`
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
	command, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "bot: %v\nSee `bot --help`.\n", err)
		return 2
	}

	env := &environment{ctx: ctx, stdin: stdin, stdout: stdout, stderr: stderr}
	defer env.close()
	if command.Command() != "version" {
		err = env.configure(environ)
	}
	if err == nil {
		err = command.Run(env)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, terminal.ErrInterrupted):
		return 130
	case !errors.Is(err, errReported):
		fmt.Fprintln(stderr, "bot:", env.redactor.String(err.Error()))
	}
	return 1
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
