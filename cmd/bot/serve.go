package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"time"

	"github.com/errandbot/errand/adapters/httpapi"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/erase"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/trigger"
	"github.com/errandbot/errand/internal/turn"
)

type serveCmd struct{}

// serve runs the bot until its context ends, and calls began once it is up.
func serve(env *environment, listener net.Listener, began func()) error {
	cfg := env.config
	intake, stopIntake := signal.NotifyContext(env.ctx, os.Interrupt)
	defer stopIntake()

	options, err := env.core()
	if err != nil {
		return err
	}
	var services []chat.Service
	for _, service := range env.services(options.Node) {
		services = append(services, service)
	}
	options.Services, options.Triggers = services, cfg.Triggers
	if options.Chores, err = env.knowledgeChores(); err != nil {
		return err
	}
	options.Chores = append(options.Chores, turn.Chore{Name: "retention", Every: time.Hour, Run: func(ctx context.Context) error {
		return errors.Join(erase.Expire(ctx, options.Store, options.Audit, cfg.Retention, time.Now()),
			options.Store.Do(ctx, store.ExpireEvents(time.Now().Add(-trigger.DeliveryLife))))
	}})
	if options.Tools, err = env.toolbox(services); err != nil {
		return err
	}

	var external net.Listener
	if cfg.ExternalListen != "" {
		if external, err = net.Listen("tcp", cfg.ExternalListen); err != nil {
			return fmt.Errorf("BOT_EXTERNAL_LISTEN cannot be used; stop what holds that address or choose another: %w", err)
		}
	}

	health := newReadiness(intake, env.storageReady, services, env.redactor, options.Metrics)
	console, err := env.console(&options)
	if err != nil {
		return err
	}
	api := httpapi.New(cfg.APIToken)
	if cfg.APIToken != "" {
		options.Local = []chat.Adapter{api}
	}
	engine, err := turn.Start(env.ctx, options)
	if err != nil {
		return err
	}

	if external != nil {
		outside := http.NewServeMux()
		outside.Handle("/", env.accounts.Pages(env.listAfterSignIn))
		outside.Handle(trigger.Pattern, cfg.Triggers.Handler(engine.Accept, env.logger))
		env.serveExternal(external, outside)
		env.logger.Info("serving sign-ins and webhooks", "external_listen", external.Addr().String(), "external_url", cfg.ExternalURL)
	}

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler("/admin/", http.StatusFound))
	mux.Handle("/admin/", console)
	mux.HandleFunc("GET /healthz", health.alive)
	mux.HandleFunc("GET /readyz", health.ready)
	mux.Handle("GET /metrics", options.Metrics.Handler())
	if cfg.APIToken != "" {
		mux.Handle("/api/question", api.Handler(engine))
	}
	requests, endRequests := context.WithCancel(context.WithoutCancel(env.ctx))
	defer endRequests()
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return requests },
		Handler:     mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(env.logger.Handler(), slog.LevelWarn),
	}
	var background sync.WaitGroup
	background.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			env.logger.Error("the console, the API and the health checks have stopped", "error", err)
		}
	})
	background.Go(func() { paceGC(intake) })

	env.logger.Info("serving", "version", currentVersion(), "listen", listener.Addr().String(), "console", cfg.PublicURL+"/admin/",
		"sign_in", "BOT_ADMIN_TOKEN, or else "+filepath.Join(cfg.DataDir, config.AdminTokenFile), "model", cfg.Model, "node", options.Node.ID())
	if cfg.Model == "" {
		env.logger.Warn("no model is connected, so only commands work; see docs/models.md")
	}
	began()
	err = receive(intake, services, engine, env.logger)

	stopIntake() // a second Ctrl-C now ends the process at once
	env.logger.Info("stopping")
	grace, cancel := context.WithTimeout(context.WithoutCancel(env.ctx), shutdownGrace)
	defer cancel()
	background.Go(func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(grace), shutdownGrace+2*time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close()
		}
	})
	engine.Stop(grace)
	endRequests() // an API caller who still has no answer gets a 503
	background.Wait()
	return err
}

// receive runs the services until ctx ends. One that fails for good leaves the
// others running; when all have, it returns why.
func receive(ctx context.Context, services []chat.Service, inbox chat.Inbox, logger *slog.Logger) error {
	if len(services) == 0 {
		logger.Warn("no chat platform is connected; see `bot setup slack` or `bot setup discord`")
		<-ctx.Done()
		return nil
	}
	errs := make([]error, len(services))
	var running sync.WaitGroup
	for i, service := range services {
		running.Go(func() {
			if errs[i] = service.Run(ctx, inbox); errs[i] != nil && ctx.Err() == nil {
				logger.Error("a platform has stopped; `bot doctor` gives the fix", "platform", service.Platform(), "error", errs[i])
			}
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return errors.Join(errs...)
}
