package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ChainMark is a place in the hash chain.
type ChainMark struct {
	Position int64
	Hash     []byte
}

// Chain is the one row of the table chain, which explains the fields.
type Chain struct {
	Version     int64
	Fingerprint string
	Floor, Head ChainMark
	Settled     time.Time
	Signature   []byte
	// Wiped says that there are calls but no fingerprint, though a key is checked before any call is made.
	Wiped bool
	// Now is the database's clock, which also stamps the rows.
	Now time.Time
}

// SealKind names the table that a seal's subject is in.
type SealKind string

// What is sealed.
const (
	SealOfCall  SealKind = "call"
	SealOfEvent SealKind = "event"
)

// Seal is one link of the chain; the table seals explains the fields.
type Seal struct {
	Position  int64
	Kind      SealKind
	Subject   int64
	Time      time.Time
	Forged    bool
	Content   []byte
	Hash      []byte
	Signature []byte
}

// ErrChainMoved says that another process changed the chain after it was read.
var ErrChainMoved = errors.New("the audit chain has moved")

// Chain reads the chain's ends.
func (s *Store) Chain(ctx context.Context) (Chain, error) {
	return s.scanChain(ctx, `SELECT `+chainColumns+` FROM chain`)
}

// LockChain reads the chain's ends and keeps sealers from writing until the
// context's transaction is over. What they had read by then, they read again.
func (s *Store) LockChain(ctx context.Context) (Chain, error) {
	return s.scanChain(ctx, `UPDATE chain SET version = version + 1 RETURNING `+chainColumns)
}

const chainColumns = `version, fingerprint, floor_position, floor_hash, head_position, head_hash, settled, signature,
	fingerprint = '' AND EXISTS (SELECT FROM tool_calls), now()`

func (s *Store) scanChain(ctx context.Context, query string) (Chain, error) {
	var c Chain
	err := s.db(ctx).QueryRow(ctx, query).Scan(&c.Version, &c.Fingerprint, &c.Floor.Position, &c.Floor.Hash,
		&c.Head.Position, &c.Head.Hash, &c.Settled, &c.Signature, &c.Wiped, &c.Now)
	if errors.Is(err, pgx.ErrNoRows) {
		return c, errors.New("the row in the table chain was deleted: run INSERT INTO chain DEFAULT VALUES, then `bot audit rekey --force`")
	}
	return c, err
}

// SaveChain stores the chain's ends and appends the batch, if the chain is still
// at the version that was read. It is a single statement, so that a process
// which freezes at any point holds no lock.
func (s *Store) SaveChain(ctx context.Context, chain Chain, batch *SealBatch) error {
	var saved bool
	err := s.db(ctx).QueryRow(ctx, `
		WITH saved AS (
			UPDATE chain SET version = version + 1, fingerprint = $2, floor_position = $3, floor_hash = $4,
				head_position = $5, head_hash = $6, settled = $7, signature = $8
			WHERE version = $1 RETURNING true
		), sealed AS (
			INSERT INTO seals (position, kind, subject, sealed_at, forged, content, hash, signature)
			SELECT seal.* FROM saved, unnest($9::bigint[], $10::text[], $11::bigint[], $12::timestamptz[],
				$13::boolean[], $14::bytea[], $15::bytea[], $16::bytea[]) seal
			RETURNING kind, subject
		), cleared AS (
			DELETE FROM backlog WHERE EXISTS (SELECT FROM saved) AND (
				kind = 'call' AND id = ANY($17) OR
				kind = 'event' AND id = ANY(ARRAY(SELECT subject FROM sealed WHERE kind = 'event')))
		), calls AS (
			SELECT entry.*, c.* FROM saved, unnest($17::bigint[], $18::bytea[], $19::integer[], $20::integer[]) entry (id, salt, first, last),
				LATERAL (SELECT started_at, tool, effect, status, duration_ms FROM tool_calls WHERE id = entry.id OFFSET 0) c
		), indexed AS (
			INSERT INTO call_index SELECT id, started_at, salt, ($21::bigint[])[first:last] FROM calls ON CONFLICT DO NOTHING
		), timed AS (
			INSERT INTO call_blocks AS b SELECT id >> $22, min(started_at), max(started_at) FROM calls GROUP BY 1
			ON CONFLICT (block) DO UPDATE SET earliest = least(b.earliest, excluded.earliest), latest = greatest(b.latest, excluded.latest)
		), erased AS (
			UPDATE tool_calls SET `+eraseCallContent+` WHERE id = ANY(ARRAY(SELECT id FROM calls WHERE salt IS NULL))
		), counted AS (`+countCalls+`)
		SELECT EXISTS (SELECT FROM saved)`,
		chain.Version, chain.Fingerprint, chain.Floor.Position, chain.Floor.Hash,
		chain.Head.Position, chain.Head.Hash, chain.Settled, chain.Signature,
		batch.positions, batch.kinds, batch.subjects, batch.times, batch.forged, batch.contents, batch.hashes, batch.signatures,
		batch.calls, batch.salts, batch.firstTerms, batch.lastTerms, batch.terms, auditBlockBits,
	).Scan(&saved)
	switch {
	case err != nil:
		return err
	case !saved:
		return ErrChainMoved
	case len(batch.calls) == 0:
		return nil
	}
	// New terms wait in an unsorted list, which a search would read once for every block.
	_, err = s.db(ctx).Exec(ctx, `SELECT gin_clean_pending_list('call_index_terms')`)
	return err
}

// SealBatch collects new seals, by column. The zero value is empty.
type SealBatch struct {
	positions, subjects          []int64
	kinds                        []string
	times                        []time.Time
	forged                       []bool
	contents, hashes, signatures [][]byte

	calls                 []int64
	salts                 [][]byte
	firstTerms, lastTerms []int32
	terms                 []int64
}

// Add appends a seal.
func (b *SealBatch) Add(seal Seal) {
	b.positions, b.kinds, b.subjects = append(b.positions, seal.Position), append(b.kinds, string(seal.Kind)), append(b.subjects, seal.Subject)
	b.times, b.forged = append(b.times, seal.Time), append(b.forged, seal.Forged)
	b.contents, b.hashes, b.signatures = append(b.contents, seal.Content), append(b.hashes, seal.Hash), append(b.signatures, seal.Signature)
}

// Index appends a call's entry. A call whose entry has no salt loses its content.
func (b *SealBatch) Index(call int64, entry AuditEntry) {
	b.calls, b.salts = append(b.calls, call), append(b.salts, entry.Salt)
	b.firstTerms = append(b.firstTerms, int32(len(b.terms)+1))
	for _, term := range entry.Terms {
		b.terms = append(b.terms, blockOffset(call)+term)
	}
	b.lastTerms = append(b.lastTerms, int32(len(b.terms)))
}

// Seals returns the links that follow a position, in order.
func (s *Store) Seals(ctx context.Context, after int64, limit int) ([]Seal, error) {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT position, kind, subject, sealed_at, forged, content, hash, signature
		FROM seals WHERE position > $1 ORDER BY position LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Seal])
}

// OldestUnsealed is the earliest start after a given time of a row that has no seal, or else now.
func (s *Store) OldestUnsealed(ctx context.Context, after time.Time) (oldest time.Time, err error) {
	err = s.db(ctx).QueryRow(ctx, `
		SELECT least(now(),
			(SELECT min(started_at) FROM `+backlogCalls+` AND started_at >= $1),
			(SELECT min(created_at) FROM events WHERE id = ANY(ARRAY(SELECT id FROM backlog WHERE kind = 'event')) AND created_at >= $1))`,
		after).Scan(&oldest)
	return oldest, err
}

// CountUnsealed counts the calls and events that have no seal yet.
func (s *Store) CountUnsealed(ctx context.Context) (count int64, err error) {
	err = s.db(ctx).QueryRow(ctx, `SELECT count(*) FROM backlog WHERE kind IN ('call', 'event')`).Scan(&count)
	return count, err
}

// AuditStray is a row that came or went behind the sealer's back.
type AuditStray struct {
	Kind SealKind
	ID   int64
	// Gone marks a row that is in the backlog only. Any other has neither a seal nor a place there.
	Gone bool
}

// AuditStrays calls found for each stray, in order.
func (s *Store) AuditStrays(ctx context.Context, floor int64, found func(AuditStray)) error {
	rows, _ := s.db(ctx).Query(ctx, `
		SELECT kind, id, NOT bool_or(present) FROM (
			SELECT 'call' COLLATE "C" AS kind, id, true AS present, false AS sealed FROM tool_calls
			UNION ALL SELECT 'event', id, true, false FROM events
			UNION ALL SELECT kind, id, false, false FROM backlog WHERE kind IN ('call', 'event')
			UNION ALL SELECT kind, subject, false, true FROM seals WHERE position > $1
		) everything
		GROUP BY id, kind HAVING count(*) = 1 AND NOT bool_or(sealed) ORDER BY id, kind`, floor)
	var stray AuditStray
	_, err := pgx.ForEachRow(rows, []any{&stray.Kind, &stray.ID, &stray.Gone}, func() error {
		found(stray)
		return nil
	})
	return err
}

// InSnapshot is InTx, with every statement seeing the database as the first one did.
func (s *Store) InSnapshot(ctx context.Context, work func(ctx context.Context) error) error {
	return s.InTx(ctx, func(ctx context.Context) error {
		if _, err := s.db(ctx).Exec(ctx, `SET TRANSACTION ISOLATION LEVEL REPEATABLE READ`); err != nil {
			return err
		}
		return work(ctx)
	})
}

// DropSeals removes links, with the calls and events that they seal.
func (s *Store) DropSeals(ctx context.Context, after, through int64) error {
	_, err := s.db(ctx).Exec(ctx, `
		WITH dropped AS (DELETE FROM seals WHERE position > $1 AND position <= $2 RETURNING kind, subject),
		calls AS (SELECT ARRAY(SELECT subject FROM dropped WHERE kind = 'call') AS ids),
		entries AS (DELETE FROM call_index WHERE id = ANY((TABLE calls)::bigint[])),
		waits AS (DELETE FROM approvals WHERE call_id = ANY((TABLE calls)::bigint[])),
		gone AS (DELETE FROM tool_calls WHERE id = ANY((TABLE calls)::bigint[])),
		blocks AS (DELETE FROM call_blocks WHERE block < (SELECT min(id) FROM call_index) >> $3)
		DELETE FROM events WHERE id = ANY(ARRAY(SELECT subject FROM dropped WHERE kind = 'event'))`, after, through, auditBlockBits)
	return err
}
