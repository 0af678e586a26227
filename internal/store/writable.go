package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// Why a database that answers cannot store a question. A hosted one is often made read-only as its disk fills.
var (
	ErrDiskFull = errors.New("its disk is full")
	ErrReadOnly = errors.New("it is read-only")
)

const diskFull = "53100"

// CheckWritable returns ErrDiskFull, ErrReadOnly, or why the database is out of reach.
//
// SQL cannot ask for the free space, and a small write may still fit in a page that exists. So this makes
// Postgres spill 256 KB to a temporary file, which needs no privilege and leaves nothing behind.
func (s *Store) CheckWritable(ctx context.Context) error {
	var readOnly []bool
	err := s.Do(ctx,
		statement("lower work_mem", `SELECT set_config('work_mem', '64kB', true)`, nil),
		into(&readOnly, statement("try the disk", `
			SELECT current_setting('transaction_read_only')::boolean FROM unnest(array_fill(repeat('x', 1024), '{256}')) LIMIT 1`, nil)))
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == diskFull {
		return ErrDiskFull
	}
	if err == nil && readOnly[0] {
		return ErrReadOnly
	}
	return err
}
