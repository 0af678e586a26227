package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DeadAfter is how long a node may go unseen before its work passes to others.
const DeadAfter = 5 * time.Second

// Pulse is a node's own connection, so that a busy pool cannot make it look dead.
type Pulse struct {
	pool *pgxpool.Pool
	node string
}

// NewPulse connects on the first Beat.
func (s *Store) NewPulse(ctx context.Context, node string) (*Pulse, error) {
	config := s.pool.Config()
	config.MaxConns, config.MinConns = 1, 0
	// A heartbeat need not survive a crash of Postgres, nor wait for a slow disk.
	config.ConnConfig.RuntimeParams["synchronous_commit"] = "off"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	return &Pulse{pool: pool, node: node}, err
}

// Beat says that the node is alive.
func (p *Pulse) Beat(ctx context.Context) error {
	_, err := p.pool.Exec(ctx, `INSERT INTO nodes (id) VALUES ($1) ON CONFLICT (id) DO UPDATE SET seen_at = now()`, p.node)
	return err
}

// Close says that the node is gone, so that others take over at once. It also
// clears away the nodes that died long ago.
func (p *Pulse) Close(ctx context.Context) error {
	defer p.pool.Close()
	_, err := p.pool.Exec(ctx, `DELETE FROM nodes WHERE id = $1 OR seen_at < now() - interval '1 day'`, p.node)
	return err
}

// TakeLease reports whether the node now holds the lease.
func (s *Store) TakeLease(ctx context.Context, name, node string) (bool, error) {
	tag, err := s.db(ctx).Exec(ctx, `
		INSERT INTO leases AS l (name, node) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET node = $2
		WHERE l.node = $2 OR NOT EXISTS (SELECT FROM nodes n WHERE n.id = l.node AND n.seen_at > now() - $3::interval)`, name, node, DeadAfter)
	return tag.RowsAffected() == 1, err
}

// DropLease frees a lease, if the node holds it.
func (s *Store) DropLease(ctx context.Context, name, node string) error {
	return s.Apply(ctx, write(`DELETE FROM leases WHERE name = $1 AND node = $2`, name, node))
}

// Reaper is the node that looks for stalled threads.
type Reaper struct {
	Node string
	// Threads are those in which it is running a turn.
	Threads []int64
	// Witness says that it has been connected for DeadAfter. Otherwise silence
	// from other nodes may only mean that the database was away.
	Witness bool
	// MaxCrashes is how often a turn is recovered before it is abandoned.
	MaxCrashes int
}

// Stalled is a thread whose job will never finish its turn.
type Stalled struct {
	Thread int64
	Job    int64
	// Turn is zero if the job did finish it, and died before passing the thread on.
	Turn int64
	// Abandoned says that nobody can deliver the answer: only a process that is
	// now dead could have, or too many have tried.
	Abandoned bool
	// Own says that it was given to the reaper's own node.
	Own bool
}

// NodePrefix begins the ID of every node. A node's ID is also the name of its own queue.
const NodePrefix = "node-"

// FindStalled reads River's table, which is why River's version is pinned.
func (s *Store) FindStalled(ctx context.Context, reaper Reaper) ([]Stalled, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		WITH alive AS (SELECT id FROM nodes WHERE id = $1 OR NOT $3 OR seen_at > now() - $4::interval)
		SELECT t.id, t.job_id, coalesce(u.id, 0), coalesce(orphaned OR u.crashes >= $6, false), coalesce(worker = $1, false)
		FROM threads t
		LEFT JOIN river_job j ON j.id = t.job_id
		LEFT JOIN LATERAL (SELECT id, seq, queue, crashes, created_at FROM turns WHERE thread_id = t.id AND state <> 'done' ORDER BY seq LIMIT 1) u
		       ON CASE WHEN t.job_id < 0 THEN u.seq = -t.job_id ELSE j.id IS NULL OR u.id = (j.args->>'turn')::bigint END,
		LATERAL (SELECT CASE WHEN t.job_id < 0 THEN t.node WHEN j.state = 'running' THEN j.attempted_by[cardinality(j.attempted_by)] END AS worker,
		                coalesce(j.attempted_at, u.created_at, '-infinity') AS since,
		                starts_with(u.queue, $5) AND u.queue NOT IN (TABLE alive) AS orphaned) facts
		WHERE t.job_id IS NOT NULL AND t.id <> ALL($2) AND (
			t.job_id > 0 AND (j.id IS NULL OR j.finalized_at IS NOT NULL) OR orphaned OR worker NOT IN (TABLE alive)
			-- This node is not running it: the attempt gave up, or word of it went down with a connection.
			OR worker = $1 AND since < now() - $4::interval)`,
		reaper.Node, append([]int64{}, reaper.Threads...), reaper.Witness, DeadAfter, NodePrefix, reaper.MaxCrashes)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Stalled])
}

// Recover gives a stalled thread a new job, which fences the old one out. It
// returns ErrFenced if another node got there first.
func (s *Store) Recover(ctx context.Context, stalled Stalled) error {
	return s.InTx(ctx, func(ctx context.Context) error {
		writes := []Write{write(`UPDATE turns SET crashes = crashes + 1 WHERE id = $1`, stalled.Turn)}
		if stalled.Abandoned {
			writes = []Write{CloseAll(stalled.Turn), EndTurn(stalled.Turn, Undelivered, nil)}
		}
		if err := s.Commit(ctx, Fence{TurnJob{Thread: stalled.Thread}, stalled.Job}, writes...); err != nil {
			return err
		}
		return s.advance(ctx, stalled.Thread)
	})
}
