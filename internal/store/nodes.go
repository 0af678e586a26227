package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// DeadAfter is how long a node may go unseen before its work passes to others.
const DeadAfter = 5 * time.Second

// ForHeartbeats returns a store with a connection of its own, so that a busy pool cannot make a node look dead.
func (s *Store) ForHeartbeats(ctx context.Context) (*Store, error) {
	config := s.pool.Config()
	config.MaxConns, config.MinConns = 1, 0
	// A heartbeat need not survive a crash of Postgres, nor wait for a slow disk.
	onConnect(config, `SET synchronous_commit = off`)
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &Store{pool: pool, db: pool}, err
}

// Beat says that a node is alive.
func Beat(node string) Statement {
	return statement("send a heartbeat", `INSERT INTO nodes (id) VALUES (@node) ON CONFLICT (id) DO UPDATE SET beat_at = now()`, args{"node": node})
}

// SignOff says that a node is gone, and clears away the nodes that died long ago.
func SignOff(node string) Statement {
	return statement("sign off", `DELETE FROM nodes WHERE id = @node OR beat_at < now() - interval '1 day'`, args{"node": node})
}

// LiveNodes counts the processes that may be writing.
func (s *Store) LiveNodes(ctx context.Context) (int, error) {
	return one[int](ctx, s, "count live nodes", `SELECT count(*) FROM nodes WHERE beat_at > now() - @dead_after::interval`, args{"dead_after": DeadAfter})
}

// TakeLease reports whether the node now holds the lease.
func (s *Store) TakeLease(ctx context.Context, name, node string) (bool, error) {
	taken, err := all[bool](ctx, s, "take a lease", `
		INSERT INTO leases AS l (name, node) VALUES (@name, @node)
		ON CONFLICT (name) DO UPDATE SET node = @node
		WHERE l.node = @node OR NOT EXISTS (SELECT FROM nodes n WHERE n.id = l.node AND n.beat_at > now() - @dead_after::interval)
		RETURNING true`, args{"name": name, "node": node, "dead_after": DeadAfter})
	return len(taken) > 0, err
}

// DropLease frees a lease, if the node holds it.
func DropLease(name, node string) Statement {
	return statement("drop a lease", `DELETE FROM leases WHERE name = @name AND node = @node`, args{"name": name, "node": node})
}

// Setting returns "" for a key that was never set.
func (s *Store) Setting(ctx context.Context, key string) (string, error) {
	return one[string](ctx, s, "read a setting", `SELECT coalesce((SELECT value FROM settings WHERE key = @key), '')`, args{"key": key})
}

// SaveSetting adds or replaces a setting.
func SaveSetting(key, value string) Statement {
	return statement("save a setting", `
		INSERT INTO settings (key, value) VALUES (@key, @value) ON CONFLICT (key) DO UPDATE SET value = excluded.value`, args{"key": key, "value": value})
}
