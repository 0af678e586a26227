// Package pgtest gives each test a real PostgreSQL database of its own:
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestNotes(t *testing.T) { db := pgtest.Store(t); ... }
package pgtest

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
)

const template = "migrated"

var (
	inMain    bool
	cluster   *Cluster
	databases atomic.Int64

	startCluster = sync.OnceValue(func() (err error) {
		cluster, err = NewCluster(context.Background(), NoFsync)
		return err
	})
	makeTemplate = sync.OnceValue(func() error {
		if err := execute("CREATE DATABASE " + template); err != nil {
			return err
		}
		db, err := store.Open(context.Background(), urlOf(template), migrations.SpareOlder)
		if err != nil {
			return err
		}
		db.Close()
		return nil
	})
)

// Main runs a package's tests, and then removes the server if one of them needed it.
func Main(m *testing.M) {
	inMain = true
	code := m.Run()
	if cluster != nil {
		if err := cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "pgtest:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// Store opens a fresh database, until the test ends.
func Store(t testing.TB) *store.Store {
	t.Helper()
	db, err := store.Open(t.Context(), URL(t), migrations.SpareOlder)
	check(t, err)
	t.Cleanup(db.Close)
	return db
}

// URL names a fresh, migrated database, which child processes can use too.
func URL(t testing.TB) string {
	t.Helper()
	needCluster(t)
	check(t, makeTemplate())
	return copyOf(t, template)
}

// EmptyURL names a fresh database with no tables.
func EmptyURL(t testing.TB) string {
	t.Helper()
	needCluster(t)
	return copyOf(t, "template0")
}

func needCluster(t testing.TB) {
	t.Helper()
	if !inMain {
		t.Fatal("pgtest: this package needs func TestMain(m *testing.M) { pgtest.Main(m) }")
	}
	check(t, startCluster())
}

func copyOf(t testing.TB, source string) string {
	t.Helper()
	name := fmt.Sprint("test_", databases.Add(1))
	check(t, execute("CREATE DATABASE "+name+" TEMPLATE "+source))
	t.Cleanup(func() { check(t, execute("DROP DATABASE "+name+" WITH (FORCE)")) })
	return urlOf(name)
}

func urlOf(database string) string {
	return strings.Replace(cluster.URL(), "/postgres?", "/"+database+"?", 1)
}

func execute(sql string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, cluster.URL())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return conn.Exec(ctx, sql).Close()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal("pgtest:", err)
	}
}
