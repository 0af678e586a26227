// Package store is all of Errand's SQL: whole statements, each with a name and
// named arguments. It stores and finds facts, and leaves decisions to its callers.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errandbot/errand/migrations"
)

// No connection is held while a model or tool works, so a few serve any number of turns.
const defaultConnections = 8

// Store is a migrated database, or one transaction in it.
type Store struct {
	pool   *pgxpool.Pool
	sharer sharer
	db     interface {
		SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
		Begin(ctx context.Context) (pgx.Tx, error)
	}
}

// Open connects to Postgres and applies the migrations.
func Open(ctx context.Context, url string, older migrations.Older) (*Store, error) {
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
	if err := checkSessions(ctx, &config.ConnConfig.Config); err != nil {
		return nil, err
	}
	// A frozen process must not keep its locks.
	onConnect(config, `SET idle_in_transaction_session_timeout = '5s'`)

	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connecting to Postgres: %w", err)
	}
	if err := migrations.Apply(ctx, pool, older); err != nil {
		pool.Close()
		return nil, err
	}
	return &Store{pool: pool, db: pool}, nil
}

// Encoding is the database's. Only one that an earlier release set up can have another than migrations.Encoding.
func (s *Store) Encoding(ctx context.Context) (string, error) {
	return one[string](ctx, s, "read the database's encoding", `SELECT current_setting('server_encoding')`, nil)
}

// Close waits for the queries in flight.
func (s *Store) Close() { s.pool.Close() }

// Pool is for River, health checks, and tests that reach behind the store's back.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// InTx runs work in one transaction or, inside another, under a savepoint.
func (s *Store) InTx(ctx context.Context, work func(tx *Store) error) error {
	return pgx.BeginFunc(ctx, s.db, func(tx pgx.Tx) error { return work(&Store{pool: s.pool, db: tx}) })
}

// InSnapshot is InTx, with every statement seeing the database as the first one did.
func (s *Store) InSnapshot(ctx context.Context, work func(tx *Store) error) error {
	options := pgx.TxOptions{IsoLevel: pgx.RepeatableRead}
	return pgx.BeginTxFunc(ctx, s.pool, options, func(tx pgx.Tx) error { return work(&Store{pool: s.pool, db: tx}) })
}

// Lock makes other transactions that lock the same name wait for this one to end.
func Lock(name string) Statement {
	return statement("lock a name", `SELECT pg_advisory_xact_lock(hashtextextended(@name, 0))`, args{"name": name})
}

// Transient reports whether trying again can fix an error: a lost connection, a
// restarting server or a deadlock.
func Transient(err error) bool {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return slices.Contains([]string{"08", "25", "40", "53", "57"}, failure.Code[:2])
	}
	_, unreachable := errors.AsType[*pgconn.ConnectError](err)
	_, broken := errors.AsType[net.Error](err) // a deadline is one too
	return unreachable || broken || pgconn.SafeToRetry(err) || errors.Is(err, pgconn.ErrConnClosed) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}
