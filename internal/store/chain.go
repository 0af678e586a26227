package store

import (
	"context"
	"time"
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
	HasCalls    bool
	// Now is the database's clock, which also stamps the rows.
	Now time.Time
}

// Chain reads the chain's ends. It returns ErrNotFound if their row has been deleted.
func (s *Store) Chain(ctx context.Context) (Chain, error) {
	return one[Chain](ctx, s, "read the audit chain", `
		SELECT version, fingerprint,
		       json_build_object('Position', floor_position, 'Hash', encode(floor_hash, 'base64')),
		       json_build_object('Position', head_position, 'Hash', encode(head_hash, 'base64')),
		       settled, signature, EXISTS (SELECT FROM tool_calls), now()
		FROM chain`, nil)
}

// LockChain keeps sealers from writing until the transaction is over. What they had read by then, they read again.
func LockChain() Statement {
	return statement("lock the audit chain", `UPDATE chain SET version = version + 1`, nil)
}

// SealKind names the table that a seal's subject is in.
type SealKind string

// What is sealed.
const (
	SealOfCall  SealKind = "call"
	SealOfEvent SealKind = "event"
)

// Seal is one link of the chain; the tables seals and call_salts explain the fields.
type Seal struct {
	Position                 int64
	Kind                     SealKind
	Subject                  int64
	Time                     time.Time
	Forged                   bool
	Content, Hash, Signature []byte
	Salt                     []byte
	Terms                    []int64
}

// Mark is the seal's place in the chain.
func (s Seal) Mark() ChainMark { return ChainMark{s.Position, s.Hash} }

// SaveChain stores the chain's ends and appends seals. It returns ErrNotFound if the chain is no longer
// at the version that was read. It is one statement, so that a process which freezes holds no lock.
func (s *Store) SaveChain(ctx context.Context, chain Chain, seals []Seal) error {
	_, err := one[bool](ctx, s, "save the audit chain", `
		WITH saved AS (
			UPDATE chain SET version = version + 1, fingerprint = @fingerprint, floor_position = @floor, floor_hash = @floor_hash,
				head_position = @head, head_hash = @head_hash, settled = @settled, signature = @signature
			WHERE version = @version RETURNING true
		), new AS (
			SELECT seal.* FROM saved, unnest(@positions::bigint[], @kinds::text[], @subjects::bigint[], @times::timestamptz[], @forged::boolean[],
				@contents::bytea[], @hashes::bytea[], @signatures::bytea[], @salts::bytea[])
				AS seal (position, kind, subject, sealed_at, forged, content, hash, signature, salt)
		), sealed AS (
			INSERT INTO seals SELECT position, subject, sealed_at, forged, kind, content, hash, signature FROM new
		), salted AS (
			INSERT INTO call_salts (id, salt) SELECT subject, salt FROM new WHERE salt IS NOT NULL ON CONFLICT DO NOTHING
		), cleared AS (
			DELETE FROM backlog WHERE kind = 'call' AND id = ANY(ARRAY(SELECT subject FROM new WHERE kind = 'call'))
			                       OR kind = 'event' AND id = ANY(ARRAY(SELECT subject FROM new WHERE kind = 'event'))
		)
		TABLE saved`, args{
		"version": chain.Version, "fingerprint": chain.Fingerprint, "settled": chain.Settled, "signature": chain.Signature,
		"floor": chain.Floor.Position, "floor_hash": chain.Floor.Hash, "head": chain.Head.Position, "head_hash": chain.Head.Hash,
		"positions":  column(seals, func(s Seal) int64 { return s.Position }),
		"kinds":      column(seals, func(s Seal) string { return string(s.Kind) }),
		"subjects":   column(seals, func(s Seal) int64 { return s.Subject }),
		"times":      column(seals, func(s Seal) time.Time { return s.Time }),
		"forged":     column(seals, func(s Seal) bool { return s.Forged }),
		"contents":   column(seals, func(s Seal) []byte { return s.Content }),
		"hashes":     column(seals, func(s Seal) []byte { return s.Hash }),
		"signatures": column(seals, func(s Seal) []byte { return s.Signature }),
		"salts":      column(seals, func(s Seal) []byte { return s.Salt }),
	})
	return err
}

// Seals returns the links that follow a position, in order.
func (s *Store) Seals(ctx context.Context, after int64, limit int) ([]Seal, error) {
	return all[Seal](ctx, s, "list seals", `
		SELECT position, kind, subject, sealed_at, forged, content, hash, signature, salt, terms
		FROM (SELECT * FROM seals WHERE position > @after ORDER BY position LIMIT @limit) page LEFT JOIN call_salts ON kind = 'call' AND id = subject
		ORDER BY position`, args{"after": after, "limit": limit})
}

// DropSeals removes links, with the calls and events that they seal.
func DropSeals(after, through int64) Statement {
	return statement("drop seals", `
		WITH dropped AS (DELETE FROM seals WHERE position > @after AND position <= @through RETURNING kind, subject),
		calls AS (SELECT subject FROM dropped WHERE kind = 'call'),
		salts AS (DELETE FROM call_salts WHERE id = ANY(ARRAY(TABLE calls))),
		gone  AS (DELETE FROM tool_calls WHERE id = ANY(ARRAY(TABLE calls)))
		DELETE FROM events WHERE id = ANY(ARRAY(SELECT subject FROM dropped WHERE kind = 'event'))`, args{"after": after, "through": through})
}

// UnsealedCalls returns the calls after an ID that have no seal yet, finished or not, oldest first.
func (s *Store) UnsealedCalls(ctx context.Context, after int64, limit int) ([]Call, error) {
	return all[Call](ctx, s, "list unsealed calls", `
		SELECT * FROM audit_calls WHERE id = ANY(ARRAY(SELECT id FROM backlog WHERE kind = 'call' AND id > @after ORDER BY id LIMIT @limit))
		ORDER BY id`, args{"after": after, "limit": limit})
}

// SealableCalls returns the oldest calls that have finished and have no seal yet.
func (s *Store) SealableCalls(ctx context.Context, limit int) ([]Call, error) {
	return all[Call](ctx, s, "list sealable calls", `
		SELECT c.* FROM backlog b, LATERAL (SELECT * FROM audit_calls WHERE id = b.id AND finished_at IS NOT NULL LIMIT 1) c
		WHERE b.kind = 'call' ORDER BY b.id LIMIT @limit`, args{"limit": limit})
}

// UnsealedEvents returns the events after an ID that have no seal yet, oldest first.
func (s *Store) UnsealedEvents(ctx context.Context, after int64, limit int) ([]AuditEvent, error) {
	return all[AuditEvent](ctx, s, "list unsealed events", `
		SELECT * FROM audit_events WHERE id = ANY(ARRAY(SELECT id FROM backlog WHERE kind = 'event' AND id > @after ORDER BY id LIMIT @limit))
		ORDER BY id`, args{"after": after, "limit": limit})
}

// Backlog counts the calls and events that have no seal yet.
type Backlog struct {
	Count int64
	// Oldest is the earliest start among them since the time that was given, or else now.
	Oldest time.Time
}

// Backlog says how far the sealer is behind.
func (s *Store) Backlog(ctx context.Context, since time.Time) (Backlog, error) {
	return one[Backlog](ctx, s, "measure the backlog", `
		SELECT count(*), least(now(), min(began) FILTER (WHERE began >= @since)) FROM (
			SELECT CASE kind WHEN 'call' THEN (SELECT started_at FROM tool_calls WHERE id = b.id) ELSE (SELECT created_at FROM events WHERE id = b.id) END
			FROM backlog b) unsealed (began)`, args{"since": since})
}

// Stray is a row that came or went behind the sealer's back.
type Stray struct {
	Kind SealKind
	ID   int64
	// Gone marks a row that is in the backlog only. Any other has neither a seal nor a place there.
	Gone bool
}

// Strays returns every stray, in order.
func (s *Store) Strays(ctx context.Context, floor int64) ([]Stray, error) {
	return all[Stray](ctx, s, "find stray rows", `
		SELECT kind, id, NOT bool_or(present) FROM (
			SELECT 'call' COLLATE "C" AS kind, id, true AS present, false AS sealed FROM tool_calls
			UNION ALL SELECT 'event', id, true, false FROM events
			UNION ALL SELECT kind, id, false, false FROM backlog
			UNION ALL SELECT kind, subject, false, true FROM seals WHERE position > @floor
		) everything
		GROUP BY id, kind HAVING count(*) = 1 AND NOT bool_or(sealed) ORDER BY id, kind`, args{"floor": floor})
}

// Signature is a signature with the key of the row that holds it.
type Signature struct {
	ID    int64
	Value []byte
}

func signatureArgs(signatures []Signature) args {
	return args{
		"ids":    column(signatures, func(s Signature) int64 { return s.ID }),
		"values": column(signatures, func(s Signature) []byte { return s.Value }),
	}
}

// Erasures returns the erasures of the turns that follow an ID, in order.
func (s *Store) Erasures(ctx context.Context, after int64, limit int) ([]Signature, error) {
	return all[Signature](ctx, s, "list erasures", `
		SELECT turn_id, signature FROM erasures WHERE turn_id > @after ORDER BY turn_id LIMIT @limit`, args{"after": after, "limit": limit})
}

// SignErasures adds or replaces the erasures of turns.
func SignErasures(signatures []Signature) Statement {
	return statement("sign erasures", `
		INSERT INTO erasures SELECT * FROM unnest(@ids::bigint[], @values::bytea[])
		ON CONFLICT (turn_id) DO UPDATE SET signature = excluded.signature`, signatureArgs(signatures))
}

// SignSeals replaces the signatures of seals, by position.
func SignSeals(signatures []Signature) Statement {
	return statement("sign seals", `
		UPDATE seals SET signature = (@values::bytea[])[array_position(@ids::bigint[], position)] WHERE position = ANY(@ids)`, signatureArgs(signatures))
}

// SignCalls replaces the vouchers of calls.
func SignCalls(signatures []Signature) Statement {
	return statement("sign calls", `
		UPDATE tool_calls c SET voucher = new.value FROM unnest(@ids::bigint[], @values::bytea[]) new (id, value) WHERE c.id = new.id`, signatureArgs(signatures))
}

// SignEvents replaces the vouchers of events.
func SignEvents(signatures []Signature) Statement {
	return statement("sign events", `
		UPDATE events e SET voucher = new.value FROM unnest(@ids::bigint[], @values::bytea[]) new (id, value) WHERE e.id = new.id`, signatureArgs(signatures))
}
