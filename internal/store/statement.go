package store

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errandbot/errand/chat"
)

var (
	// ErrNotFound says that a statement which needs a row found none.
	ErrNotFound = errors.New("not found")
	// ErrFenced says that the thread has passed to another claim.
	ErrFenced = errors.New("the turn has passed to another attempt")
	// ErrOvertaken says that a deletion, an erasure or a stop came before this write.
	ErrOvertaken = errors.New("a deletion or a stop came first")
)

// Statement is SQL with its arguments, for Do. Those that an attempt writes are
// harmless to repeat, because a commit whose outcome was lost is sent again.
type Statement struct {
	name, sql string
	args      args
	// read, if set, takes the rows.
	read func(pgx.Rows) error
}

// args must match a statement's @names exactly.
type args map[string]any

// numbered is a statement with $1 and so on in place of its names.
type numbered struct {
	sql   string
	names []any
}

var numberedBySQL sync.Map

// RewriteQuery implements pgx.QueryRewriter. It has pgx parse each statement
// only once, since doing so on every use took 7% of a turn's processor time.
func (a args) RewriteQuery(ctx context.Context, conn *pgx.Conn, sql string, _ []any) (string, []any, error) {
	known, ok := numberedBySQL.Load(sql)
	if !ok {
		names := pgx.StrictNamedArgs{}
		for name := range a {
			names[name] = name
		}
		rewritten, order, err := names.RewriteQuery(ctx, conn, sql, nil)
		if err != nil {
			return "", nil, err
		}
		known = numbered{rewritten, order}
		numberedBySQL.Store(sql, known)
	}
	n := known.(numbered)
	return n.sql, column(n.names, func(name any) any { return a[name.(string)] }), nil
}

func statement(name, sql string, arguments args) Statement {
	return Statement{name: name, sql: sql, args: arguments}
}

// Do runs statements in order and in one round trip. They commit together or not at all.
func (s *Store) Do(ctx context.Context, statements ...Statement) error {
	var batch pgx.Batch
	running := 0
	for i, st := range statements {
		batch.Queue(st.sql, st.args).Query(func(rows pgx.Rows) error {
			if running = i; st.read != nil {
				return st.read(rows)
			}
			rows.Close()
			return rows.Err()
		})
	}
	err := s.db.SendBatch(ctx, &batch).Close()
	switch failure, _ := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
		return nil
	case failure != nil && failure.Code == "ER001":
		err = ErrFenced
	case failure != nil && failure.Code == "ER002":
		err = ErrOvertaken
	}
	return fmt.Errorf("%s: %w", statements[running].name, err)
}

// into makes a statement put its rows in a slice. A struct takes the columns in order.
func into[T any](dest *[]T, st Statement) Statement {
	scan := pgx.RowTo[T]
	if reflect.TypeFor[T]().Kind() == reflect.Struct {
		scan = pgx.RowToStructByPos[T]
	}
	st.read = func(rows pgx.Rows) (err error) {
		*dest, err = pgx.CollectRows(rows, scan)
		return err
	}
	return st
}

func all[T any](ctx context.Context, s *Store, name, sql string, arguments args) (rows []T, err error) {
	err = s.Do(ctx, into(&rows, statement(name, sql, arguments)))
	return rows, err
}

// one returns the first row, or ErrNotFound.
func one[T any](ctx context.Context, s *Store, name, sql string, arguments args) (row T, err error) {
	rows, err := all[T](ctx, s, name, sql, arguments)
	if err == nil && len(rows) == 0 {
		err = fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	if err != nil {
		return row, err
	}
	return rows[0], nil
}

// PageSize is how many rows a statement of a long job reads or writes.
const PageSize = 500

// EachPage visits the pages of a query, each from the key of the row before it, until they end or visit fails.
func EachPage[T any](ctx context.Context, query func(ctx context.Context, from int64, limit int) ([]T, error), from int64, key func(T) int64, visit func([]T) error) error {
	for {
		page, err := query(ctx, from, PageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		from = key(page[len(page)-1])
	}
}

// inRoom adds @platform, @workspace and @channel.
func inRoom(room chat.Room, a args) args {
	a["platform"], a["workspace"], a["channel"] = string(room.Platform), room.Workspace, room.Channel
	return a
}

// inThread adds those and @root.
func inThread(thread chat.ThreadID, a args) args {
	a["root"] = string(thread.Root)
	return inRoom(thread.Room, a)
}

// orNull sends a zero value as NULL.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// column makes one field of many rows into an array for unnest.
func column[Row, Field any](rows []Row, field func(Row) Field) []Field {
	values := make([]Field, len(rows))
	for i, row := range rows {
		values[i] = field(row)
	}
	return values
}
