package store

import (
	"context"
	"time"
)

// SaveReport stores what a replica says of itself, and sweeps away the reports of nodes that are gone.
func SaveReport(node string, report []byte) Statement {
	return statement("save a replica's report", `
		WITH swept AS (DELETE FROM replicas WHERE node <> @node AND NOT EXISTS (SELECT FROM nodes WHERE id = node))
		INSERT INTO replicas VALUES (@node, @report) ON CONFLICT (node) DO UPDATE SET report = excluded.report`, args{"node": node, "report": report})
}

// Replica is a node that has reported, and has not signed off.
type Replica struct {
	Node   string
	Report []byte
	Seen   time.Time
	Alive  bool
}

// Replicas returns those that were seen within a time.
func (s *Store) Replicas(ctx context.Context, within time.Duration) ([]Replica, error) {
	return all[Replica](ctx, s, "list replicas", `
		SELECT node, report, beat_at, beat_at > now() - @dead_after::interval FROM replicas JOIN nodes ON id = node
		WHERE beat_at > now() - @within::interval ORDER BY node`, args{"within": within, "dead_after": DeadAfter})
}

// Arrears is the work that is overdue.
type Arrears struct {
	// Questions counts the threads whose next turn is, other than for a person's decision.
	Questions int64
	// Unsealed says that a finished call or an event is.
	Unsealed bool
	// Unindexed counts the changes that search and totals do not show yet, up to 100,000.
	Unindexed int64
}

// Arrears takes a question, and a row to seal, to be overdue at these ages.
func (s *Store) Arrears(ctx context.Context, question, seal time.Duration) (Arrears, error) {
	return one[Arrears](ctx, s, "measure arrears", `
		SELECT (SELECT count(*) FROM head_turns u WHERE state = 'queued' AND created_at < now() - @question::interval
		           AND NOT EXISTS (SELECT FROM tool_calls WHERE turn_id = u.id AND coalesce(finished_at, decided_at) > now() - @question::interval)),
		       EXISTS (SELECT FROM backlog b WHERE now() - @seal::interval >
		               CASE kind WHEN 'call' THEN (SELECT finished_at FROM tool_calls WHERE id = b.id) ELSE (SELECT created_at FROM events WHERE id = b.id) END),
		       (SELECT count(*) FROM (SELECT FROM changes LIMIT 100000) some_changes)`, args{"question": question, "seal": seal})
}

// Undelivered counts a platform's latest answers that it refused, since one that it took. It looks at the last 200 turns.
func (s *Store) Undelivered(ctx context.Context, platform string) (int64, error) {
	return one[int64](ctx, s, "count undelivered answers", `
		WITH latest AS (SELECT id, outcome FROM (SELECT id, platform, outcome FROM turns ORDER BY id DESC LIMIT 200) u WHERE platform = @platform)
		SELECT count(*) FROM latest
		WHERE outcome = 'undelivered' AND id > (SELECT coalesce(max(id), 0) FROM latest WHERE outcome IN ('answered', 'failed'))`, args{"platform": platform})
}

// Beginnings are the signs that an installation is in use.
type Beginnings struct{ Answered, Documents bool }

// Beginnings looks for them.
func (s *Store) Beginnings(ctx context.Context) (Beginnings, error) {
	return one[Beginnings](ctx, s, "look for beginnings", `
		SELECT EXISTS (SELECT FROM turns WHERE outcome = 'answered' AND kind <> 'command'), EXISTS (SELECT FROM documents)`, nil)
}
