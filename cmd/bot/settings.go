package main

import (
	"context"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
)

// followSettings makes the options obey what admins set for channels in the console, from its return on.
func (e *environment) followSettings(options *turn.Options) error {
	live, known := &policy.Live{}, int64(0)
	load := func(ctx context.Context) error {
		rows, err := options.Store.CurrentSettings(ctx, known)
		if len(rows) == 0 {
			return err
		}
		byPlace := map[policy.Place]policy.Settings{}
		for _, row := range rows {
			byPlace[row.Place], known = row.Settings, max(known, row.Version)
		}
		live.Replace(byPlace)
		return nil
	}
	if err := load(e.ctx); err != nil {
		return err
	}
	options.Policy.Live, options.Model = live, e.withLaterModels(options.Model)
	e.inBackground(func(ctx context.Context) {
		for clock.Sleep(ctx, time.Second) == nil {
			_ = load(ctx) // the last settings hold during an outage, which the heartbeat logs
		}
	})
	return nil
}

// withLaterModels connects a model that bot.yaml does not name when a channel first needs it. If that
// fails the channel has none, since its talk may have been meant to stay away from the default one.
func (e *environment) withLaterModels(configured func(policy.Channel) *models.Model) func(policy.Channel) *models.Model {
	var mu sync.Mutex
	later := map[string]*models.Model{}
	return func(channel policy.Channel) *models.Model {
		if model := configured(channel); model != nil || channel.Model == "" {
			return model
		}
		mu.Lock()
		defer mu.Unlock()
		model, tried := later[channel.Model]
		if tried {
			return model
		}
		options := e.config.Models
		options.Settings.Fallback = ""
		err := e.config.CheckChannelModel(channel.Model)
		if err == nil {
			model, err = models.New(channel.Model, options, e.logger)
		}
		if later[channel.Model] = model; err != nil {
			e.logger.Error("a model that was set in the console cannot be used", "model", channel.Model, "error", err)
		}
		return model
	}
}
