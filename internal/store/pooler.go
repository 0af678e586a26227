package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

var errSharedSessions = errors.New("it is behind a pooler in transaction or statement mode, where LISTEN, locks and prepared statements do not last: " +
	"connect to Postgres directly, or use session mode (in PgBouncer, pool_mode = session)")

// onConnect runs a statement on each new connection. A setting cannot go in the startup message, since poolers refuse it there.
func onConnect(config *pgxpool.Config, sql string) {
	earlier := config.ConnConfig.AfterConnect
	config.ConnConfig.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		if earlier != nil {
			if err := earlier(ctx, conn); err != nil {
				return err
			}
		}
		return conn.Exec(ctx, sql).Close()
	}
}

// checkSessions fails unless each connection keeps a server process to itself.
func checkSessions(ctx context.Context, config *pgconn.Config) error {
	first, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connecting to Postgres: %w", err)
	}
	defer first.Close(ctx)
	process, err := serverProcess(ctx, first)
	if err != nil || process == strconv.FormatUint(uint64(first.PID()), 10) { // a pooler makes up the ID that it announces
		return err
	}
	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connecting to Postgres: %w", err)
	}
	defer second.Close(ctx)

	// A pooler that hands out the process last used gives both the same. One that goes round gives each several.
	processes := map[*pgconn.PgConn]string{first: process}
	for _, conn := range []*pgconn.PgConn{second, second, first, first} {
		if process, err = serverProcess(ctx, conn); err != nil {
			return err
		}
		before := processes[conn]
		if processes[conn] = process; before != "" && before != process || processes[first] == processes[second] {
			return errSharedSessions
		}
	}
	return nil
}

func serverProcess(ctx context.Context, conn *pgconn.PgConn) (string, error) {
	result := conn.ExecParams(ctx, `SELECT pg_backend_pid()`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return "", fmt.Errorf("connecting to Postgres: %w", result.Err)
	}
	return string(result.Rows[0][0]), nil
}
