package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/thread"
	"github.com/errandbot/errand/internal/turn"
)

const defaultThread = "chat"

// terminalOptions connects options to this process's terminal and user.
func (e *environment) terminalOptions(options terminal.Options) terminal.Options {
	options.In, options.Out, options.Err = e.stdin, e.stdout, e.stderr
	options.User = chat.Person{ID: chat.UserID(e.operator()), Name: e.operator()}
	return options
}

// startTerminal runs the same agent, memory and audit as the server does, for one terminal.
func (e *environment) startTerminal(adapter *terminal.Adapter) (*turn.Engine, chat.State, error) {
	options, err := e.core()
	if err != nil {
		return nil, nil, err
	}
	if options.Tools, err = e.toolbox(nil); err != nil {
		return nil, nil, err
	}
	options.Local = []chat.Adapter{adapter}
	engine, err := turn.Start(e.ctx, options)
	if err != nil {
		return nil, nil, err
	}
	e.atExit(func() {
		ctx, cancel := context.WithTimeout(e.ctx, shutdownGrace)
		defer cancel()
		engine.Stop(ctx)
	})
	return engine, options.Node, nil
}

type chatCmd struct {
	Thread string `default:"chat" help:"The conversation to continue."`
}

func (c chatCmd) Run(env *environment) error {
	options := env.terminalOptions(terminal.Options{Thread: c.Thread, Reminders: true})
	adapter := terminal.New(options)
	env.logTo(adapter.Notes())
	engine, _, err := env.startTerminal(adapter)
	if err != nil {
		return err
	}
	return adapter.Chat(env.ctx, engine)
}

// oneTurnFlags are those of the commands that ask one thing and exit.
type oneTurnFlags struct {
	Thread string   `help:"Continue the conversation of this name; without it, start a new one."`
	File   []string `type:"existingfile" sep:"none" placeholder:"PATH" help:"Attach a file. May be repeated."`
	Yes    bool     `help:"Approve tool calls when there is no terminal to ask at."`
}

func (f oneTurnFlags) ask(env *environment, text string, options terminal.Options) error {
	options.Thread, options.Approve = cmp.Or(f.Thread, "ask-"+strings.ToLower(rand.Text()[:10])), f.Yes
	adapter := terminal.New(env.terminalOptions(options))
	engine, _, err := env.startTerminal(adapter)
	if err != nil {
		return err
	}
	answer, err := adapter.Ask(env.ctx, engine, text, f.File)
	if err == nil && answer.Failed {
		return errReported
	}
	return err
}

type askCmd struct {
	Text []string `arg:"" help:"The question, or - to read it from standard input."`
	JSON bool     `name:"json" help:"Print the answer as a JSON object."`
	oneTurnFlags
}

func (c askCmd) Run(env *environment) error {
	text := strings.Join(c.Text, " ")
	if text == "-" {
		piped, err := io.ReadAll(io.LimitReader(env.stdin, thread.MaxMessageBytes+1))
		if err != nil {
			return err
		}
		text = string(piped)
	}
	if len(text) > thread.MaxMessageBytes {
		return fmt.Errorf("the question is longer than %d KB; attach it with --file instead", thread.MaxMessageBytes>>10)
	}
	if strings.TrimSpace(text) == "" && len(c.File) == 0 {
		return errors.New(`the question is empty; try: bot ask "What is the weather in Oslo?"`)
	}
	return c.ask(env, text, terminal.Options{JSON: c.JSON})
}
