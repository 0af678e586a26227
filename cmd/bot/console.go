package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/tools/docs"
)

// console makes the admin console, starts watching this process's health for it, and gives the engine's options what they need of both.
func (e *environment) console(options *turn.Options) (*admin.Console, error) {
	cfg := e.config
	token, err := cfg.AdminToken()
	if err != nil {
		return nil, err
	}
	options.ModelHealth = health.WatchModels(append(cfg.Policy.Models(), cfg.Model, cfg.Models.Settings.Fallback)...)
	library, err := e.library()
	if err := cmp.Or(err, e.followSettings(options)); err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // a replica has its node's ID too
	monitor := health.New(health.Options{
		Store: options.Store, Node: options.Node.ID(), Host: host, Version: currentVersion(), Probes: e.probes(options, library), Redactor: e.redactor, Logger: e.logger,
	})
	e.inBackground(monitor.Run)

	var provider *admin.OIDC
	if o := cfg.OIDC; o != nil {
		provider = &admin.OIDC{Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Emails: o.Emails, Groups: o.Groups, GroupsClaim: o.GroupsClaim}
	}
	console := admin.New(options.Store, options.Audit, admin.Options{
		Token: token, PublicURL: cfg.PublicURL, Location: cfg.TimeZone, Policy: options.Policy, Services: options.Services,
		Model: cfg.Model, Health: monitor, Accounts: options.Accounts, OIDC: provider,
		CheckModel: cfg.CheckChannelModel, Library: library, Redactor: e.redactor, Life: e.ctx,
	}, e.logger)
	options.SignInLink = console.SignInLink
	return console, nil
}

func (e *environment) probes(options *turn.Options, library *docs.Library) (probes []health.Probe) {
	for _, service := range options.Services {
		if examinable, ok := service.(health.Service); ok {
			probes = append(probes, health.Platform(examinable, options.Store)...)
		}
	}
	servers := e.mcpServers()
	mcp := health.Probe{Look: func(context.Context) (found []health.Finding) {
		for _, check := range servers.Status() {
			found = append(found, health.FromCheck(check))
		}
		return found
	}}
	return slices.Concat(probes, []health.Probe{options.ModelHealth.Probe(), mcp, e.documentsProbe(library), e.triggersProbe()}, health.Database(options.Store, options.Audit), health.Chain(options.Audit))
}

// documentsProbe finds what `bot doctor` does. Nothing there stops answers, so each problem is a warning.
func (e *environment) documentsProbe(library *docs.Library) health.Probe {
	return health.Probe{Every: 15 * time.Second, Heavy: true, Look: func(ctx context.Context) (found []health.Finding) {
		collections, err := library.List(ctx)
		if err != nil {
			return nil // the database has a probe of its own
		}
		for _, check := range e.checkDocuments(library, collections) {
			finding := health.FromCheck(check)
			finding.Name, finding.State = strings.ToUpper(check.Name[:1])+check.Name[1:], min(finding.State, health.Warning)
			if check.Name == "documents" && e.config.Knowledge.EmbeddingModel == config.EmbeddingOff {
				finding.State, finding.Fix = health.Fine, "" // an admin chose that
			}
			found = append(found, finding)
		}
		return found
	}}
}
