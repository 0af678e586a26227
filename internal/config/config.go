// Package config reads the environment, .env and bot.yaml, checks them, and
// turns them into the options of the other packages.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/trigger"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools/action"
	"github.com/errandbot/errand/tools/fetch"
	"github.com/errandbot/errand/tools/mcp"
	"github.com/errandbot/errand/tools/search"
	"github.com/errandbot/errand/tools/weather"
)

// Config is an installation's settings, with defaults filled in. The options
// of other packages lack only what is made at run time, such as a logger.
type Config struct {
	// File is the bot.yaml that was read, or empty.
	File string
	// Warnings are about settings that are likely mistakes, but do no harm.
	Warnings []string

	// Slack and Discord are nil where there is no bot token.
	Slack   *Slack
	Discord *Discord

	// Model is "provider/model", or empty when none is connected.
	Model string
	// TranscriptionModel is empty if there is none.
	TranscriptionModel string
	Models             models.Options
	SystemPrompt       string

	Weather weather.Options
	Search  search.Options
	Fetch   fetch.Options
	MCP     []mcp.Server
	Actions []action.Spec
	// Python is a path or a name in PATH, or empty if it is turned off.
	Python string

	Triggers  trigger.Set
	Knowledge Knowledge

	Policy    policy.Policy
	Limits    Limits
	Retention erase.Retention
	// RateLimit is turns per person per minute, or 0 for no limit.
	RateLimit int
	// MaxTurns is how many turns this process runs at once.
	MaxTurns int

	// DatabaseURL is empty when the bot runs its own Postgres, with LocalPG.
	DatabaseURL string
	LocalPG     localpg.Options
	// DataDir is absolute, and may not exist yet.
	DataDir string
	// Private are the files and folders that may hold the bot's secrets and data. Some may not exist.
	Private []string

	Listen string
	// PublicURL is where people open the console, without a trailing slash.
	PublicURL string
	// ExternalListen is the listener for what must be reachable from outside, and ExternalURL its public address. Only sign-ins need that.
	ExternalListen, ExternalURL string
	// OIDC is nil unless admins can sign in through an identity provider.
	OIDC *OIDC
	// APIToken is empty when the HTTP API is off.
	APIToken string
	TimeZone *time.Location
	LogLevel slog.Level
	// Tracing has OpenTelemetry's variables as NAME=value, or is nil if no traces are exported.
	Tracing []string

	adminToken, auditKey, secretKey string
	secrets                         []string
}

// Load reads environ (as from os.Environ), and .env and bot.yaml in workDir. It
// writes nothing. Its error lists every problem, one to a line, without secrets.
func Load(environ []string, workDir string) (*Config, error) {
	env := newEnvironment(environ, workDir)
	c := &Config{}
	c.read(env)
	c.secrets, c.Warnings = env.secrets, append(c.Warnings, env.unused()...)

	if len(env.problems) > 0 {
		return nil, errors.New(redact.New(c.secrets...).String(strings.Join(env.problems, "\n")))
	}
	return c, nil
}

func (c *Config) read(env *environment) {
	c.readServer(env)
	c.readExternal(env)
	c.readTracing(env)
	c.readOIDC(env)
	c.readStorage(env)
	c.readSlack(env)
	c.readDiscord(env)
	c.readProviders(env)
	c.readTools(env)
	c.readFile(env)
	c.resolveSkills(env)
	if c.ExternalListen != "" && env.text("BOT_EXTERNAL_URL", "") == "" && len(c.Triggers) == 0 {
		env.refuse("BOT_EXTERNAL_LISTEN", "needs a trigger in bot.yaml, or BOT_EXTERNAL_URL: the address at which people's browsers reach it, such as https://errand.example.com")
	}
	c.readPython(env)
	c.readKnowledge(env)
	c.chooseModels(env)
	c.checkPrices(env)
}

// checkModel finds a malformed name, an unknown provider or a missing key.
func (c *Config) checkModel(name string) error {
	if name == "" {
		return nil
	}
	// Wrong settings are reported on their own lines.
	options := c.Models
	options.Settings = models.Settings{}
	_, err := models.New(name, options, slog.New(slog.DiscardHandler))
	return err
}

func (c *Config) chooseModels(env *environment) {
	c.Model = env.text("BOT_MODEL", c.Models.DefaultModel())
	if err := c.checkModel(c.Model); err != nil {
		env.refuse("BOT_MODEL", "cannot be used: %v", err)
	}
	if fallback := env.text("BOT_FALLBACK_MODEL", ""); fallback != "" {
		c.Models.Settings.Fallback = fallback
		if err := c.checkModel(fallback); err != nil {
			env.refuse("BOT_FALLBACK_MODEL", "cannot be used: %v", err)
		}
	}
	if c.TranscriptionModel = env.text("BOT_TRANSCRIPTION_MODEL", ""); c.TranscriptionModel != "" {
		if _, err := models.NewTranscriber(c.TranscriptionModel, c.Models, nil); err != nil {
			env.refuse("BOT_TRANSCRIPTION_MODEL", "cannot be used: %v", err)
		}
	}
	for provider, base := range map[string]string{"openai": c.Models.OpenAI.BaseURL, "azure": c.Models.Azure.BaseURL} {
		if c.Model == "" && base != "" {
			c.Warnings = append(c.Warnings, fmt.Sprintf("a server for %s is set, but no model: set BOT_MODEL=%[1]s/NAME", provider))
		}
	}
}

// checkPrices refuses a cap on cost that some model's spending would never reach.
func (c *Config) checkPrices(env *environment) {
	if !c.Policy.CapsCost() {
		return
	}
	names := append(c.Policy.Models(), c.Model, c.Models.Settings.Fallback)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" && c.Models.Settings.PriceOf(name) == nil {
			env.problems = append(env.problems, fmt.Sprintf("%s: a cap on cost cannot count %s, which has no price: "+
				"add `%[2]s: {input: N, output: N}` under model.prices (0 if it is free), or cap tokens instead", env.text("BOT_CONFIG", "bot.yaml"), name))
		}
	}
}
