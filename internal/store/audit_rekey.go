package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// AuditSignature is a signature with the key of the row that holds it.
type AuditSignature struct {
	ID        int64
	Signature []byte
}

// AuditErasures returns the erasures of the turns that follow an ID, in order.
func (s *Store) AuditErasures(ctx context.Context, after int64, limit int) ([]AuditSignature, error) {
	rows, _ := s.db(ctx).Query(ctx, `SELECT turn_id, signature FROM erasures WHERE turn_id > $1 ORDER BY turn_id LIMIT $2`, after, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[AuditSignature])
}

// SignSeals replaces the signatures of seals, by position.
func (s *Store) SignSeals(ctx context.Context, signatures []AuditSignature) error {
	return s.writeSignatures(ctx, `
		UPDATE seals SET signature = new.signature FROM `+newSignatures+` WHERE position = new.id AND position = ANY($1)`, signatures)
}

// SignErasures adds or replaces the erasures of turns.
func (s *Store) SignErasures(ctx context.Context, signatures []AuditSignature) error {
	return s.writeSignatures(ctx, `
		INSERT INTO erasures SELECT * FROM `+newSignatures+` ON CONFLICT (turn_id) DO UPDATE SET signature = excluded.signature`, signatures)
}

// SignVouchers replaces the vouchers of calls.
func (s *Store) SignVouchers(ctx context.Context, signatures []AuditSignature) error {
	return s.writeSignatures(ctx, `
		UPDATE tool_calls c SET voucher = new.signature FROM `+newSignatures+` WHERE c.id = new.id AND c.id = ANY($1)`, signatures)
}

// SignEventVouchers replaces the vouchers of events.
func (s *Store) SignEventVouchers(ctx context.Context, signatures []AuditSignature) error {
	return s.writeSignatures(ctx, `UPDATE events e SET voucher = new.signature FROM `+newSignatures+` WHERE e.id = new.id`, signatures)
}

const newSignatures = `unnest($1::bigint[], $2::bytea[]) new (id, signature)`

func (s *Store) writeSignatures(ctx context.Context, query string, signatures []AuditSignature) error {
	ids, values := make([]int64, len(signatures)), make([][]byte, len(signatures))
	for i, signature := range signatures {
		ids[i], values[i] = signature.ID, signature.Signature
	}
	_, err := s.db(ctx).Exec(ctx, query, ids, values)
	return err
}

// AuditWriters counts the processes that may be writing calls.
func (s *Store) AuditWriters(ctx context.Context) (count int, err error) {
	err = s.db(ctx).QueryRow(ctx, `SELECT count(*) FROM nodes WHERE seen_at > now() - interval '5 seconds'`).Scan(&count)
	return count, err
}
