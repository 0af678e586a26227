package migrations_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func connect(t *testing.T, url string) *pgxpool.Pool {
	t.Helper()
	pool, err := pgxpool.New(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

func TestProcessesThatStartTogetherMigrateOnce(t *testing.T) {
	url := pgtest.EmptyURL(t)
	var migrators sync.WaitGroup
	for range 3 {
		pool := connect(t, url)
		migrators.Go(func() {
			if err := migrations.Apply(t.Context(), pool, migrations.SpareOlder); err != nil {
				t.Error(err)
			}
		})
	}
	migrators.Wait()

	var rows, versions, jobs int
	err := connect(t, url).QueryRow(t.Context(), `
		SELECT count(*), count(DISTINCT version_id), (SELECT count(*) FROM river_job)
		FROM errand_migrations WHERE version_id > 0`).Scan(&rows, &versions, &jobs)
	if err != nil {
		t.Fatal(err)
	}
	if versions < 2 || rows != versions {
		t.Errorf("%d versions were applied %d times", versions, rows)
	}
}

func TestANewerSchemaIsRefused(t *testing.T) {
	pool := connect(t, pgtest.URL(t))
	if _, err := pool.Exec(t.Context(), `INSERT INTO errand_migrations (version_id, is_applied) VALUES (9999, true)`); err != nil {
		t.Fatal(err)
	}
	err := migrations.Apply(t.Context(), pool, migrations.SpareOlder)
	if err == nil || !strings.Contains(err.Error(), "9999") || !strings.Contains(err.Error(), "upgrade the program") {
		t.Errorf("got %v", err)
	}
}
