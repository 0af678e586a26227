// Package migrations holds the database schema. A migration that was released
// is never edited: add a new one.
package migrations

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

//go:embed *.sql
var files embed.FS

const deadlockDetected = "40P01"

// Older says what to do about a process of an older release, which stops working once its database is migrated.
type Older bool

// Only a process that takes over its work may replace it.
const (
	SpareOlder   Older = false
	ReplaceOlder Older = true
)

// Apply brings a database up to date. Processes that start together take turns.
func Apply(ctx context.Context, pool *pgxpool.Pool, older Older) error {
	history, err := historyTable(ctx, pool)
	if err != nil {
		return err
	}
	// Connections of its own: River's migration needs the pool while goose holds its lock.
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer db.Close()

	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(history),
		goose.WithSessionLocker(locker),
		goose.WithGoMigrations(goose.NewGoMigration(2, riverUpTo(pool, 8), nil)),
	)
	if err != nil {
		return err
	}
	if older == SpareOlder {
		if err := checkUnused(ctx, pool); err != nil {
			return err
		}
	}
	// A migration locks several tables, and so can deadlock with a replica that is at work.
	for range 5 {
		_, err = provider.Up(ctx)
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != deadlockDetected {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("migrating the database: %w", err)
	}
	current, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > latest {
		return fmt.Errorf("the database is at schema version %d, and this program knows only %d: upgrade the program", current, latest)
	}
	return nil
}

// checkUnused fails while a node of schema 5 is alive.
func checkUnused(ctx context.Context, pool *pgxpool.Pool) error {
	var alive bool
	// A new database has no such table, and later schemas name the column otherwise. Any other failure shows again when migrating.
	_ = pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM nodes n WHERE (to_json(n)->>'seen_at')::timestamptz > now() - interval '5 seconds')`).Scan(&alive)
	if alive {
		return errors.New("an older Errand is using this database, and an upgrade would stop it: start this version's `bot serve` first, or stop the older one")
	}
	return nil
}

// riverUpTo pins River's schema, so that upgrading the library takes a migration of ours.
func riverUpTo(pool *pgxpool.Pool, version int) *goose.GoFunc {
	return &goose.GoFunc{RunDB: func(ctx context.Context, _ *sql.DB) error {
		migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{TargetVersion: version})
		return err
	}}
}
