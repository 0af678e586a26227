package main

import (
	"context"
	"os"
	"slices"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/turn"
)

// console makes the admin console, starts watching this process's health for it, and gives the engine's options what they need of both.
func (e *environment) console(options *turn.Options) (*admin.Console, error) {
	cfg := e.config
	token, err := cfg.AdminToken()
	if err != nil {
		return nil, err
	}
	options.ModelHealth = health.WatchModels(append(cfg.Policy.Models(), cfg.Model, cfg.Models.Settings.Fallback)...)
	host, _ := os.Hostname() // a replica has its node's ID too
	monitor := health.New(health.Options{
		Store: options.Store, Node: options.Node.ID(), Host: host, Version: currentVersion(), Probes: e.probes(options), Redactor: e.redactor, Logger: e.logger,
	})
	e.inBackground(monitor.Run)

	var provider *admin.OIDC
	if o := cfg.OIDC; o != nil {
		provider = &admin.OIDC{Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: o.ClientSecret, Emails: o.Emails, Groups: o.Groups, GroupsClaim: o.GroupsClaim}
	}
	console := admin.New(options.Store, options.Audit, admin.Options{
		Token: token, PublicURL: cfg.PublicURL, Location: cfg.TimeZone, Policy: options.Policy, Services: options.Services,
		Model: cfg.Model, Health: monitor, Accounts: options.Accounts, OIDC: provider,
	}, e.logger)
	options.SignInLink = console.SignInLink
	return console, nil
}

func (e *environment) probes(options *turn.Options) (probes []health.Probe) {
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
	return slices.Concat(probes, []health.Probe{options.ModelHealth.Probe(), mcp}, health.Database(options.Store, options.Audit), health.Chain(options.Audit))
}
