package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/adapters/terminal"
	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/config"
)

var errNoPlatformNamed = errors.New(`expected one of "slack", "discord"; in a terminal, "bot setup" alone asks for the settings`)

type setupGuideCmd struct{}

// guide asks for what is not yet set, and saves each part in .env once it works.
type guide struct {
	env  *environment
	form *terminal.Form
}

func (setupGuideCmd) Run(env *environment) error {
	g := guide{env, terminal.NewForm(env.stdin, env.stdout)}
	if g.form == nil {
		return errNoPlatformNamed
	}
	if info, err := os.Stat(".env"); err == nil && info.IsDir() {
		return errors.New(".env is a folder here, so the settings cannot be saved in it: run the bot from another folder")
	}
	problems, err := env.configureDraft(env.environ)
	if err != nil {
		return err
	}
	cfg := env.config
	if cfg.Model != "" && len(about(problems, variablesOf(modelChoices...))) == 0 {
		fmt.Fprintf(env.stdout, "The model is already set: %s.\n", cfg.Model)
	} else if err := g.connect("Which model should answer?", modelChoices); err != nil {
		return err
	}
	if (cfg.Slack != nil || cfg.Discord != nil) && len(about(problems, variablesOf(platformChoices...))) == 0 {
		fmt.Fprintln(env.stdout, `A platform is already set. For another, run "bot setup slack" or "bot setup discord".`)
	} else if err := g.connect("Where should it answer?", platformChoices); err != nil {
		return err
	}
	_, err = fmt.Fprintln(env.stdout, "\n"+`Run "bot" in this folder to start it, or "bot doctor" to check everything.`)
	return err
}

func (g guide) connect(question string, choices []setupChoice) error {
	var names []string
	for _, choice := range choices {
		names = append(names, choice.name)
	}
	for {
		picked, err := g.form.Choice(g.env.ctx, question, append(names, "Skip this for now")...)
		if err != nil || picked == len(choices) {
			return err
		}
		if saved, err := g.try(choices[picked]); saved || err != nil {
			return err
		}
	}
}

// try reports false if the person would rather start over.
func (g guide) try(choice setupChoice) (saved bool, err error) {
	fmt.Fprintf(g.env.stdout, "\n%s\n\n", choice.steps())
	variables, err := g.ask(choice.fields)
	if err != nil || len(variables) == 0 {
		return false, err
	}
	trial := &doctor{environment: &environment{ctx: g.env.ctx, stdout: g.env.stdout}}
	problems, err := trial.configureDraft(slices.Concat(g.env.environ, variables))
	if err != nil {
		return false, err
	}
	if problems = about(problems, variablesOf(choice)); len(problems) > 0 {
		fmt.Fprintln(g.env.stdout, strings.Join(problems, "\n"))
		return false, nil
	}
	for {
		fmt.Fprintln(g.env.stdout, "Checking…")
		trial.failed = false
		if choice.check(trial); !trial.failed {
			return true, g.save(variables)
		}
		const checkAgain, startOver = 0, 1
		next, err := g.form.Choice(g.env.ctx, "That does not work yet.", "Check again", "Start over", "Save it anyway")
		if err != nil || next == startOver {
			return false, err
		}
		if next != checkAgain {
			return true, g.save(variables)
		}
	}
}

// ask returns NAME=value for each field that was answered. One that was not keeps the value that it has.
func (g guide) ask(fields []setupField) (variables []string, err error) {
	for _, field := range fields {
		read, prompt := g.form.Text, field.label+": "
		if field.secret {
			read, prompt = g.form.Secret, field.label+" (not shown): "
		}
		value, err := read(g.env.ctx, prompt)
		if err != nil {
			return nil, err
		}
		if value != "" {
			variables = append(variables, field.variable+"="+field.prefix+strings.TrimPrefix(value, field.prefix))
		}
	}
	return variables, nil
}

func (g guide) save(variables []string) error {
	if err := config.SaveDotenv(".env", variables); err != nil {
		return fmt.Errorf("saving .env: %w", err)
	}
	fmt.Fprintln(g.env.stdout, "Saved in .env.")
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		if slices.ContainsFunc(g.env.environ, func(set string) bool { return strings.HasPrefix(set, name+"=") && set != name+"=" && set != variable }) {
			fmt.Fprintf(g.env.stdout, "This shell has another %s, which wins over .env: run \"unset %[1]s\".\n", name)
		}
	}
	return nil
}

// about keeps the problems that name one of the variables.
func about(problems, variables []string) []string {
	return slices.DeleteFunc(slices.Clone(problems), func(problem string) bool {
		return !slices.ContainsFunc(variables, func(name string) bool { return strings.Contains(problem, name) })
	})
}

// tryModel needs no database, so it describes a tool of its own.
func tryModel(d *doctor) {
	if d.config.Model == "" {
		d.report(chat.Check{Name: "model", Detail: "none is named", Fix: "Start over, and give the model's name."})
		return
	}
	options := d.config.Models
	options.Settings.Fallback = ""
	tool := agent.Definition("get_weather", "Get the weather in a place.",
		[]byte(`{"type": "object", "properties": {"location": {"type": "string"}}, "required": ["location"]}`))
	d.report(d.checkModel(d.config.Model, options, [][]llms.Tool{{tool}})...)
}

func tryPlatform(platform chat.Platform) func(*doctor) {
	return func(d *doctor) {
		for _, service := range d.services(nil) {
			if service.Platform() == platform {
				d.withTimeout(func(ctx context.Context) { d.report(service.Check(ctx)...) })
			}
		}
	}
}
