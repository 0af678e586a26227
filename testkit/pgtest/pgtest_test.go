package pgtest_test

import (
	"testing"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestEachStoreIsItsOwnDatabase(t *testing.T) {
	first, second := pgtest.Store(t), pgtest.Store(t)
	if err := first.Do(t.Context(), store.SaveSetting("key", "value")); err != nil {
		t.Fatal(err)
	}
	if got, err := second.Setting(t.Context(), "key"); got != "" || err != nil {
		t.Errorf("the second database has %q, %v", got, err)
	}
}

func TestAClusterComesBackAtTheSameURL(t *testing.T) {
	ctx := t.Context()
	cluster, err := pgtest.NewCluster(ctx, pgtest.NoFsync)
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	db, err := store.Open(ctx, cluster.URL(), migrations.SpareOlder)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Do(ctx, store.SaveSetting("key", "value")); err != nil {
		t.Fatal(err)
	}

	if err := cluster.Crash(); err != nil {
		t.Fatal(err)
	}
	if db.Pool().Ping(ctx) == nil {
		t.Fatal("the crashed server answers")
	}
	db.Pool().Reset()

	if err := cluster.Start(ctx); err != nil {
		t.Fatal(err)
	}
	if got, err := db.Setting(ctx, "key"); got != "value" || err != nil {
		t.Errorf("after recovery: %q, %v", got, err)
	}
}
