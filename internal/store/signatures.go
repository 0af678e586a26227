package store

import "context"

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
