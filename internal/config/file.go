package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/trigger"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools/action"
	"github.com/errandbot/errand/tools/docs"
	"github.com/errandbot/errand/tools/fetch"
	"github.com/errandbot/errand/tools/mcp"
)

// file is the layout of bot.yaml.
type file struct {
	SystemPrompt  string          `yaml:"system_prompt"`
	Model         models.Settings `yaml:"model"`
	Limits        Limits          `yaml:"limits"`
	policy.Policy `yaml:",inline"`
	MCP           []mcp.Server   `yaml:"mcp"`
	Actions       []action.Spec  `yaml:"actions"`
	Triggers      []trigger.Spec `yaml:"triggers"`
	Fetch         fetch.Options  `yaml:"fetch"`
	Retention     retention      `yaml:"retention"`
	Sources       []docs.Source  `yaml:"sources"`
}

// Limits bound one turn.
type Limits struct {
	Rounds        int           `yaml:"rounds"`
	Repeats       int           `yaml:"repeats"`
	TurnTokens    int           `yaml:"turn_tokens"`
	TurnTime      time.Duration `yaml:"turn_time"`
	HistoryTokens int           `yaml:"history_tokens"`
	ApprovalWait  time.Duration `yaml:"approval_wait"`
}

var defaultLimits = Limits{
	Rounds:        8,
	Repeats:       3,
	TurnTokens:    400_000,
	TurnTime:      5 * time.Minute,
	HistoryTokens: 12_000,
	ApprovalWait:  10 * time.Minute,
}

// Agent is the part that the tool-calling loop enforces.
func (l Limits) Agent() agent.Limits {
	return agent.Limits{Rounds: l.Rounds, Repeats: l.Repeats, Tokens: l.TurnTokens, Time: l.TurnTime}
}

// Validate refuses a limit that would stop every turn.
func (l Limits) Validate() error {
	return errors.Join(
		positive("rounds", l.Rounds), positive("repeats", l.Repeats),
		positive("turn_tokens", l.TurnTokens), positive("turn_time", l.TurnTime),
		positive("history_tokens", l.HistoryTokens), positive("approval_wait", l.ApprovalWait))
}

func positive[N int | time.Duration](key string, n N) error {
	if n <= 0 {
		return fmt.Errorf("%s must be more than 0; leave it out for the default", key)
	}
	return nil
}

type retention struct {
	Conversations period `yaml:"conversations"`
	Audit         period `yaml:"audit"`
}

// period is how long something is kept; zero is for ever.
type period time.Duration

// UnmarshalText takes only days, because "6m" meant as months would erase everything.
func (p *period) UnmarshalText(text []byte) error {
	if string(text) == "keep" {
		*p = 0
		return nil
	}
	length, ok := parseDays(string(text))
	if !ok {
		return fmt.Errorf("%q is not a period: write a number of days, such as 90d, or keep", text)
	}
	*p = period(length)
	return nil
}

func (c *Config) readFile(env *environment) {
	c.Limits = defaultLimits
	named := env.path("BOT_CONFIG")
	path := cmp.Or(named, filepath.Join(env.workDir, "bot.yaml"))
	text, err := os.ReadFile(path)
	if named == "" && errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil {
		env.problems = append(env.problems, fmt.Sprintf("%v: point BOT_CONFIG at a YAML file that this user can read", err))
		return
	}

	f := file{Limits: defaultLimits}
	d := decoder{name: env.text("BOT_CONFIG", "bot.yaml"), env: env, check: c.checker()}
	d.read(text, &f)
	c.Knowledge.Sources = f.Sources
	for _, server := range f.MCP {
		env.keepCredentials(server.Headers)
		env.keepCredentials(server.Env)
		env.keepFromURLs(slices.Concat([]string{server.URL}, server.Args, slices.Collect(maps.Values(server.Env))))
		env.keepSecret(server.OAuth.ClientSecret)
	}
	for _, spec := range f.Actions {
		env.keepCredentials(spec.Headers)
		env.keepFromURLs([]string{spec.URL})
	}
	c.File, c.SystemPrompt, c.Models.Settings, c.Limits, c.Policy = path, f.SystemPrompt, f.Model, f.Limits, f.Policy
	c.takeTriggers(env, f.Triggers)
	c.MCP, c.Actions, c.Fetch = f.MCP, f.Actions, f.Fetch
	c.Retention = erase.Retention{Conversations: time.Duration(f.Retention.Conversations), Audit: time.Duration(f.Retention.Audit)}
}

// takeTriggers gives each trigger its place in the policy.
func (c *Config) takeTriggers(env *environment, specs []trigger.Spec) {
	c.Triggers, _ = trigger.NewSet(specs) // an expression that does not compile has been reported on its line
	for _, spec := range specs {
		if c.Policy.Triggers == nil {
			c.Policy.Triggers = map[chat.UserID]policy.Trigger{}
		}
		c.Policy.Triggers[policy.TriggerNamed(spec.Name).ID] = policy.Trigger{Tools: spec.Tools, Approvers: spec.Approvers}
		env.keepSecret(spec.Webhook.Secret)
	}
}

// checker makes the checks that take more than the value itself.
func (c *Config) checker() func(value any) error {
	taken := map[string]bool{}
	claim := func(name string) error {
		if taken[name] {
			return fmt.Errorf("name is used twice: give this %s another", name)
		}
		taken[name] = true
		return nil
	}
	usable := func(key, model string) error {
		if err := c.checkModel(model); err != nil {
			return fmt.Errorf("%s cannot be used: %w", key, err)
		}
		return nil
	}
	return func(value any) error {
		switch value := value.(type) {
		case policy.Channel:
			return errors.Join(usable("model", value.Model), usable("fallback", value.Fallback))
		case models.Settings:
			return usable("fallback", value.Fallback)
		case mcp.Server:
			return claim("server " + value.Name)
		case trigger.Spec:
			if value.IsWebhook() && c.ExternalListen == "" {
				c.Warnings = append(c.Warnings, "the webhook of trigger "+value.Name+" is not served: set BOT_EXTERNAL_LISTEN")
			}
			return claim("trigger " + value.Name)
		case action.Spec:
			return claim("action " + value.Name)
		}
		return nil
	}
}
