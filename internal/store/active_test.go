package store_test

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/testkit/pgtest"
)

var storedThreads = flag.Int("threads", 12_000, "how many threads TestActiveThreadsAreFoundWithoutReadingAll stores")

func TestActiveThreadsAreFoundWithoutReadingAll(t *testing.T) {
	ctx := t.Context()

	db, err := store.Open(ctx, pgtest.URL(t)+"&pool_max_conns=1", migrations.SpareOlder) // so that rowsRead asks the connection that read
	must(t, err)
	defer db.Close()
	// A thread a minute, one in ten on Discord. The newest turn is in the oldest thread.
	_, err = db.Pool().Exec(ctx, `
		WITH t AS (
			INSERT INTO threads (platform, workspace, channel, root, for_commands, active_at)
			SELECT CASE WHEN n % 10 = 0 THEN 'discord' ELSE 'slack' END, 'w', 'c', n, n % 7 = 0, now() - ($1 - n + 1) % $1 * interval '1 minute'
			FROM generate_series(1, $1::integer) n RETURNING *)
		INSERT INTO turns (thread_id, seq, message_id, platform, channel, channel_name, user_id, user_name, direct, link, queue, state, outcome, created_at)
		SELECT id, 1, root, platform, channel, '', 'u', '', false, '', 'q', 'done', 'answered', active_at FROM t ORDER BY active_at`, *storedThreads)
	must(t, err)
	_, err = db.Pool().Exec(ctx, `ANALYZE threads, turns`)
	must(t, err)

	for _, c := range []struct {
		platform chat.Platform
		age      time.Duration
		limit    int
		mostRead int
	}{
		{chat.Slack, 7 * 24 * time.Hour, 200, 2500},
		{chat.Discord, 48 * time.Hour, 10_000, 7000},
		{chat.Discord, 90 * 24 * time.Hour, 10_000, 500_000},
		{chat.Terminal, time.Hour, 10, 1500},
	} {
		since, began := time.Now().Add(-c.age), time.Now()
		rows, _ := db.Pool().Query(ctx, `
			SELECT root FROM threads WHERE platform = $1 AND active_at >= $2 AND NOT for_commands ORDER BY active_at DESC LIMIT $3`, c.platform, since, c.limit)
		want, err := pgx.CollectRows(rows, pgx.RowTo[chat.MessageID])
		must(t, err)
		scanned := time.Since(began)

		before := rowsRead(t, db)
		began = time.Now()
		got, err := db.Threads(ctx, c.platform, since, c.limit)
		must(t, err)
		took, read := time.Since(began), rowsRead(t, db)-before
		t.Logf("%+v: %d threads in %v, reading %d rows; a scan takes %v", c, len(got), took, read, scanned)
		if !slices.EqualFunc(got, want, func(thread chat.ThreadID, root chat.MessageID) bool { return thread.Root == root }) || read > c.mostRead {
			t.Errorf("%+v: got %d threads, want %d; read %d rows", c, len(got), len(want), read)
		}
	}
}

func rowsRead(t *testing.T, db *store.Store) (rows int) {
	if _, err := db.Pool().Exec(t.Context(), `SELECT pg_stat_force_next_flush()`); err != nil {
		t.Skip("counting the rows that are read takes PostgreSQL 15:", err)
	}
	must(t, db.Pool().QueryRow(t.Context(), `SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables WHERE relname IN ('threads', 'turns')`).Scan(&rows))
	return rows
}
