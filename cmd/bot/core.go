package main

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/errandbot/errand/adapters/discord"
	"github.com/errandbot/errand/adapters/slack"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/livecheck"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
)

// shutdownGrace is how long turns in flight may take to finish before they are
// handed over. It leaves room within the ten seconds that Docker waits.
const shutdownGrace = 6 * time.Second

// core returns the options that every engine shares. The caller adds adapters and tools.
func (e *environment) core() (turn.Options, error) {
	e.preparePython()
	cfg := e.config
	options := turn.Options{
		Policy:        &cfg.Policy,
		Persona:       cfg.SystemPrompt,
		Limits:        cfg.Limits.Agent(),
		HistoryTokens: cfg.Limits.HistoryTokens,
		ApprovalWait:  cfg.Limits.ApprovalWait,
		ToolChoice:    cfg.Models.Settings.ToolChoice,
		RateLimit:     cfg.RateLimit,
		MaxTurns:      cfg.MaxTurns,
		Location:      cfg.TimeZone,
		Skills:        e.loadSkills(),
		Redactor:      e.redactor,
		Metrics:       metrics.New(),
		Logger:        e.logger,
	}
	var err error
	if options.Model, err = e.models(); err != nil {
		return options, err
	}
	if cfg.TranscriptionModel != "" {
		if options.Transcriber, err = models.NewTranscriber(cfg.TranscriptionModel, cfg.Models, e.logger); err != nil {
			return options, err
		}
	}
	if options.Store, err = e.openStore(); err != nil {
		return options, err
	}
	key, err := e.config.AuditKey()
	if err != nil {
		return options, err
	}
	if options.Audit, err = audit.Open(e.ctx, options.Store, key, e.logger); err != nil {
		return options, err
	}
	if err := e.openAccounts(); err != nil {
		return options, err
	}
	options.Accounts = e.accounts
	if err := e.join(); err != nil {
		return options, err
	}
	options.Node = e.node
	if options.Tracer, err = e.openTracer(e.node.ID()); err != nil {
		return options, err
	}
	e.inBackground(options.Audit.Run)
	e.inBackground(func(ctx context.Context) { review.KeepFresh(ctx, options.Store, e.logger) })
	return options, nil
}

// inBackground runs a loop until the command ends, and waits for it then.
func (e *environment) inBackground(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(e.ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		loop(ctx)
	}()
	e.atExit(func() {
		cancel()
		<-done
	})
}

// models connects the default model and those that channels name. A channel with
// its own model has only its own fallback, so that its talk goes nowhere else.
func (e *environment) models() (func(policy.Channel) *models.Model, error) {
	type choice struct{ model, fallback string }
	connected := map[choice]*models.Model{}
	for _, channel := range append(slices.Collect(maps.Values(e.config.Policy.Channels)), policy.Channel{}) {
		name, options := e.config.Model, e.config.Models
		if channel.Model != "" {
			name, options.Settings.Fallback = channel.Model, channel.Fallback
		}
		if name == "" {
			continue
		}
		model, err := models.New(name, options, e.logger)
		if err != nil {
			return nil, err
		}
		connected[choice{channel.Model, channel.Fallback}] = model
	}
	return func(channel policy.Channel) *models.Model { return connected[choice{channel.Model, channel.Fallback}] }, nil
}

// service is a chat service that `bot doctor` can examine.
type service interface {
	livecheck.Service
	Check(ctx context.Context) []chat.Check
	Workspaces(ctx context.Context) ([]string, error)
}

// services are the platforms that have a token.
func (e *environment) services(state chat.State) []service {
	var services []service
	if options := e.config.Slack; options != nil {
		services = append(services, slack.New(slack.Options(*options), state, e.logger))
	}
	if options := e.config.Discord; options != nil {
		services = append(services, discord.New(discord.Options(*options), state, e.logger))
	}
	return services
}
