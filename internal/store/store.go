// Package store is all of Errand's SQL: one concrete store over pgx.
package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/errandbot/errand/migrations"
)

// ErrNotFound says that no row has the given ID.
var ErrNotFound = errors.New("not found")

// orNotFound keeps the driver's own error for no rows inside the store.
func orNotFound(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// No connection is held while a model or tool works, so a few serve any number of turns.
const defaultConnections = 8

// Store is a migrated database.
type Store struct {
	pool *pgxpool.Pool
	// jobs only inserts; each runner has a client of its own to work them.
	jobs *river.Client[pgx.Tx]
}

// Open connects to Postgres and applies the migrations.
func Open(ctx context.Context, url string) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("reading the database URL: %w", err)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	config.ConnConfig.RuntimeParams["application_name"] = "errand"
	// A frozen process must not keep its locks.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "5s"

	jobs, err := river.NewClient(riverpgxv5.New(nil), &river.Config{FetchCooldown: FetchCooldown})
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to Postgres: %w", err)
	}
	if err := migrations.Apply(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return &Store{pool: pool, jobs: jobs}, nil
}

// Close waits for the queries in flight.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Pool is for River, and for tests that reach behind the store's back.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

type querier interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
	CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
	Begin(ctx context.Context) (pgx.Tx, error)
}

type txKey struct{}

// InTx runs work in one transaction, which every method of the store joins when
// it is given work's context. That is how a tool commits with its audit row.
// Inside another transaction it is a savepoint.
func (s *Store) InTx(ctx context.Context, work func(ctx context.Context) error) error {
	return pgx.BeginFunc(ctx, s.db(ctx), func(tx pgx.Tx) error {
		return work(context.WithValue(ctx, txKey{}, tx))
	})
}

// db is the context's transaction, or else the pool.
func (s *Store) db(ctx context.Context) querier {
	if tx, ok := ctx.Value(txKey{}).(pgx.Tx); ok {
		return tx
	}
	return s.pool
}
