package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/errandbot/errand/internal/accounts"
	"github.com/errandbot/errand/internal/config"
	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/sandbox"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/tools/docs"
	"github.com/errandbot/errand/tools/mcp"
)

// environment is what every command starts from. What it opens, it closes when
// the command ends.
type environment struct {
	ctx            context.Context
	environ        []string
	stdin          io.Reader
	stdout, stderr io.Writer

	config   *config.Config
	redactor redact.Redactor
	logger   *slog.Logger

	older     migrations.Older
	store     *store.Store
	accounts  *accounts.Keeper
	mcp       *mcp.Client
	node      *node.Node
	documents *docs.Library
	sandbox   func() (*sandbox.Sandbox, error)
	closers   []func()
}

func (e *environment) configure() error {
	workDir, err := os.Getwd()
	if err != nil {
		return err
	}
	if e.config, err = config.Load(e.environ, workDir); err != nil {
		return fmt.Errorf("the settings need fixing:\n%w", err)
	}
	e.redactor = redact.New(e.config.Secrets()...)
	document.SetCacheDir(e.cacheDir())

	e.logTo(e.stderr)
	for _, warning := range e.config.Warnings {
		e.logger.Warn(warning)
	}
	return nil
}

// configureDraft is for `bot setup`, which is run while the settings are half written. It returns their problems.
func (e *environment) configureDraft(environ []string) (problems []string, err error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	e.config, problems = config.Draft(environ, workDir)
	e.redactor = redact.New(e.config.Secrets()...)
	e.logger = slog.New(slog.DiscardHandler)
	return problems, nil
}

// logTo logs for a person, who wants the command's output and not a record of normal work.
func (e *environment) logTo(w io.Writer) {
	level := e.config.LogLevel
	if level == slog.LevelInfo {
		level = slog.LevelWarn
	}
	e.logger = slog.New(slog.NewTextHandler(e.redactor.Writer(w), &slog.HandlerOptions{Level: level, ReplaceAttr: dropTime}))
}

func dropTime(_ []string, attr slog.Attr) slog.Attr {
	if attr.Key == slog.TimeKey {
		return slog.Attr{}
	}
	return attr
}

// cacheDir holds compiled wasm, and can be deleted at any time.
func (e *environment) cacheDir() string { return filepath.Join(e.config.DataDir, "cache") }

func (e *environment) atExit(closer func()) { e.closers = append(e.closers, closer) }

func (e *environment) close() {
	for _, closer := range slices.Backward(e.closers) {
		closer()
	}
}

// openStore connects to DATABASE_URL or, without one, to the bot's own Postgres.
func (e *environment) openStore() (*store.Store, error) {
	if e.store != nil {
		return e.store, nil
	}
	url := e.config.DatabaseURL
	if url == "" {
		options := e.config.LocalPG
		options.Logger = e.logger
		server, err := localpg.Open(e.ctx, options)
		if err != nil {
			return nil, err
		}
		e.atExit(server.Close)
		url = server.URL()
	}
	db, err := store.Open(e.ctx, url, e.older)
	if err != nil && e.config.DatabaseURL != "" {
		return nil, fmt.Errorf("the database in DATABASE_URL cannot be used: %w", err)
	}
	if err != nil {
		return nil, err
	}
	e.atExit(db.Close)
	e.store = db
	for _, check := range e.checkEncoding() {
		e.logger.Warn(check.Detail, "fix", check.Fix)
	}
	return db, nil
}

// operator names whoever runs the command, for the record.
func (e *environment) operator() string {
	name := ""
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return cmp.Or(name, "uid-"+strconv.Itoa(os.Getuid()))
}
