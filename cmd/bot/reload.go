package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
)

// reading is the settings as they were at one time.
type reading struct {
	config *config.Config
	// digest tells one bot.yaml from another, and gives none of its secrets away.
	digest string
}

func readingOf(cfg *config.Config) reading {
	content, err := os.ReadFile(cfg.File)
	if err != nil {
		return reading{cfg, "no file"}
	}
	return reading{cfg, fmt.Sprintf("SHA-256 %.12x", sha256.Sum256(content))}
}

// reloader serves, and on SIGHUP begins again with the settings as they are then. Turns pass to the
// new engine as they would to another replica. The database and the listener stay open, so no request is refused.
type reloader struct {
	env      *environment
	listener *net.TCPListener
	hangUps  chan os.Signal
	// onTerminal says that a SIGHUP may also mean that the terminal has been closed.
	onTerminal bool
}

func (serveCmd) Run(env *environment) error {
	r := reloader{env: env, hangUps: make(chan os.Signal, 1), onTerminal: term.IsTerminal(syscall.Stdin) && !signal.Ignored(syscall.SIGHUP)}
	signal.Ignore(syscall.SIGHUP) // which would end any other command
	signal.Notify(r.hangUps, syscall.SIGHUP)
	defer signal.Stop(r.hangUps)

	current := readingOf(env.config)
	env.older, env.logger = migrations.ReplaceOlder, serviceLogger(env)
	listener, err := net.Listen("tcp", env.config.Listen)
	if err != nil {
		return fmt.Errorf("BOT_LISTEN cannot be used; stop what holds that address or choose another: %w", err)
	}
	defer listener.Close()
	r.listener = listener.(*net.TCPListener)
	if _, err := env.openStore(); err != nil {
		return err
	}

	next, err := r.serve(current, func() {})
	for next != nil {
		wanted, began := *next, false
		next, err = r.serve(wanted, func() {
			r.record("settings reloaded", fmt.Sprintf("bot.yaml: %s → %s", current.digest, wanted.digest))
			current, began = wanted, true
		})
		// Some mistakes, such as a rule for a tool that does not exist, show only while starting.
		if !began && err != nil && env.ctx.Err() == nil {
			r.refuse(errors.New(redact.New(wanted.config.Secrets()...).String(err.Error())))
			next, err = r.serve(current, func() {})
		}
	}
	return err
}

func serviceLogger(env *environment) *slog.Logger {
	return slog.New(slog.NewJSONHandler(env.redactor.Writer(env.stderr), &slog.HandlerOptions{Level: env.config.LogLevel}))
}

// serve runs with one reading of the settings, and returns the next if that is why it ended.
func (r reloader) serve(with reading, began func()) (*reading, error) {
	ctx, stop := context.WithCancel(r.env.ctx)
	defer stop()
	env := &environment{
		ctx: ctx, environ: r.env.environ, stdin: r.env.stdin, stdout: r.env.stdout, stderr: r.env.stderr,
		config: with.config, redactor: redact.New(with.config.Secrets()...), store: r.env.store,
	}
	env.logger = serviceLogger(env)
	defer env.close()

	// A server closes its listener when it stops, so it gets a copy.
	file, err := r.listener.File()
	if err != nil {
		return nil, err
	}
	listener, err := net.FileListener(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	defer listener.Close()

	next := make(chan *reading, 1)
	serving := false
	err = serve(env, listener, func() {
		began()
		serving = true
		go func() {
			defer stop()
			next <- r.awaitReload(ctx)
		}()
	})
	if stop(); !serving {
		return nil, err
	}
	if wanted := <-next; r.env.ctx.Err() == nil {
		return wanted, err
	}
	return nil, err
}

// awaitReload returns the first good settings after a SIGHUP, or nil when it is time to stop.
func (r reloader) awaitReload(ctx context.Context) *reading {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.hangUps:
		}
		// A shell sends the signal just before its terminal goes.
		if r.onTerminal && (clock.Sleep(ctx, time.Second) != nil || !term.IsTerminal(syscall.Stdin)) {
			return nil
		}
		wanted, err := r.read(ctx)
		if err == nil {
			return &wanted
		}
		r.refuse(err)
	}
}

func (r reloader) read(ctx context.Context) (reading, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return reading{}, err
	}
	cfg, err := config.Load(r.env.environ, workDir)
	if err != nil {
		return reading{}, err
	}
	if first := r.env.config; cfg.Listen != first.Listen || cfg.DatabaseURL != first.DatabaseURL || cfg.DataDir != first.DataDir {
		return reading{}, errors.New("a change to BOT_LISTEN, DATABASE_URL or BOT_DATA_DIR needs a restart")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if r.env.store.Pool().Ping(ctx) != nil {
		return reading{}, errors.New("the database is out of reach; try again when it is back")
	}
	for _, warning := range cfg.Warnings {
		r.env.logger.Warn(warning)
	}
	return readingOf(cfg), nil
}

func (r reloader) refuse(why error) {
	r.env.logger.Error("the settings were not reloaded, so the earlier ones hold", "error", why)
	r.record("reload refused", "the earlier settings hold; the bot's log has the cause")
}

func (r reloader) record(action, detail string) {
	r.env.logger.Info(action, "detail", detail)
	log, err := openAuditLog(r.env)
	if err == nil {
		err = log.Record(r.env.ctx, store.Event{Actor: "SIGHUP", Action: action, Detail: detail})
	}
	if err != nil {
		r.env.logger.Error("could not record a reload", "error", err)
	}
}
