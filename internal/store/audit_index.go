package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	// AuditTermBits is the width of a term. The bits above it hold a block's number.
	AuditTermBits = 40
	// AuditLastingTerms is how many of a call's first terms survive an erasure.
	AuditLastingTerms = 7

	// A block is 8,192 consecutive calls: few enough to sort, should all of them match.
	auditBlockBits = 13
)

// AuditEntry is a call's row in the index.
type AuditEntry struct {
	Salt  []byte
	Terms []int64
	// Timed says that a filter by time finds the call where it should.
	Timed bool
}

func blockOffset(call int64) int64 { return call >> auditBlockBits << AuditTermBits }

// AuditEntries returns the calls' rows in the index.
func (s *Store) AuditEntries(ctx context.Context, ids []int64) (map[int64]AuditEntry, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT i.id, salt, terms, coalesce(
			i.started_at = (SELECT started_at FROM tool_calls WHERE id = i.id) AND i.started_at BETWEEN earliest AND latest, false)
		FROM call_index i LEFT JOIN call_blocks ON block = i.id >> $2
		WHERE i.id = ANY($1)`, ids, auditBlockBits)
	var (
		entries = make(map[int64]AuditEntry, len(ids))
		id      int64
		entry   AuditEntry
	)
	_, err := pgx.ForEachRow(rows, []any{&id, &entry.Salt, &entry.Terms, &entry.Timed}, func() error {
		for i := range entry.Terms {
			entry.Terms[i] -= blockOffset(id)
		}
		entries[id] = entry
		return nil
	})
	return entries, err
}

// AuditSearch selects the calls that have every term and started in [Since, Until).
type AuditSearch struct {
	Terms        []int64
	Since, Until time.Time
	Before       int64
	Limit        int
}

// SearchSealed returns the IDs of sealed calls, newest first.
func (s *Store) SearchSealed(ctx context.Context, search AuditSearch) (ids []int64, err error) {
	// The index on terms is always the right plan, and the planner cannot know:
	// "id + 0" keeps it off the primary key, and the settings off the table.
	var batch pgx.Batch
	batch.Queue(`SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)`)
	batch.Queue(`
		SELECT found.id
		FROM (
			SELECT ARRAY(SELECT (block << $6) + term FROM unnest($1::bigint[]) term) AS terms
			FROM call_blocks WHERE block <= $4::bigint >> $7 AND latest >= $2 AND earliest < $3
			ORDER BY block DESC OFFSET 0
		) block, LATERAL (
			SELECT id FROM call_index
			WHERE terms @> block.terms AND started_at >= $2 AND started_at < $3 AND id + 0 < $4
			ORDER BY id + 0 DESC LIMIT $5
		) found
		LIMIT $5`,
		search.Terms, search.Since, search.Until, search.Before, search.Limit, AuditTermBits, auditBlockBits,
	).Query(func(rows pgx.Rows) error {
		ids, err = pgx.CollectRows(rows, pgx.RowTo[int64])
		return err
	})
	err = s.db(ctx).SendBatch(ctx, &batch).Close()
	return ids, err
}
