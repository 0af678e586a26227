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

// Apply brings a database up to date. Processes that start together take turns.
func Apply(ctx context.Context, pool *pgxpool.Pool) error {
	// Connections of its own: River's migration needs the pool while goose holds its lock.
	db := stdlib.OpenDB(*pool.Config().ConnConfig)
	defer db.Close()

	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithSessionLocker(locker),
		goose.WithGoMigrations(goose.NewGoMigration(2, riverUpTo(pool, 8), nil)),
	)
	if err != nil {
		return err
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
