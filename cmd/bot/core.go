package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/adapters/discord"
	"github.com/errandbot/errand/adapters/slack"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
)

// shutdownGrace is how long turns in flight may take to finish before they are
// handed over. It leaves room within the ten seconds that Docker waits.
const shutdownGrace = 6 * time.Second

// core returns the options that every runner shares. The caller adds adapters and tools.
func (e *environment) core() (turn.Options, error) {
	cfg := e.config
	options := turn.Options{
		Policy:        &cfg.Policy,
		DefaultModel:  cfg.Model,
		Persona:       cfg.SystemPrompt,
		Limits:        cfg.Limits.Agent(),
		HistoryTokens: cfg.Limits.HistoryTokens,
		ApprovalWait:  cfg.Limits.ApprovalWait,
		RateLimit:     cfg.RateLimit,
		MaxTurns:      cfg.MaxTurns,
		Location:      cfg.TimeZone,
		Redactor:      e.redactor,
		Metrics:       metrics.New(),
		Logger:        e.logger,
	}
	var err error
	if options.Models, err = e.models(); err != nil {
		return options, err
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
	if options.Node, err = node.Join(e.ctx, options.Store, e.logger); err != nil {
		return options, fmt.Errorf("registering this process: %w", err)
	}
	e.atExit(options.Node.Leave)
	e.keepSealing(options.Audit)
	return options, nil
}

// keepSealing seals audit rows until the command ends, and then the last of them.
func (e *environment) keepSealing(log *audit.Log) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(e.ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		log.Run(ctx)
	}()
	e.atExit(func() {
		cancel()
		<-done
	})
}

// models are the default one and those that channels name.
func (e *environment) models() (map[string]llms.Model, error) {
	connected := map[string]llms.Model{}
	for _, name := range append(e.config.Policy.Models(), e.config.Model) {
		if name == "" || connected[name] != nil {
			continue
		}
		model, err := models.New(name, e.config.Models, e.logger)
		if err != nil {
			return nil, err
		}
		connected[name] = model
	}
	return connected, nil
}

// service is a chat service that `bot doctor` can examine.
type service interface {
	chat.Service
	Check(ctx context.Context) []chat.Check
}

// services are the platforms that have a token.
func (e *environment) services(state chat.State) []service {
	var services []service
	if options := e.config.Slack; options != nil {
		services = append(services, slack.New(*options, state, e.logger))
	}
	if options := e.config.Discord; options != nil {
		services = append(services, discord.New(*options, state, e.logger))
	}
	return services
}
