package admin_test

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/testkit/audittest"
	"github.com/errandbot/errand/tools/docs"
)

var seeded = flag.Int("calls", 20_000, "how many tool calls, and turns, BenchmarkConsole seeds")

// seed spreads turns over 30 days, 200 channels and 2,000 people, each with one
// model call and one tool call. A result has 40 words from a vocabulary of
// 100,000, where w0 is the commonest, and a few that are planted to be hard to search for.
func seed(b *testing.B, db audittest.DB, calls int) {
	db.Exec(`INSERT INTO threads (platform, workspace, channel, root) SELECT 'slack', 'T1', 'C', n FROM generate_series(1, $1::int / 4 + 1) n`, calls)
	db.Exec(`
		INSERT INTO turns (thread_id, seq, message_id, platform, channel, channel_name, user_id, user_name, direct, link, queue,
			state, outcome, created_at, finished_at)
		SELECT n / 4 + 1, n % 4, n, CASE WHEN room % 3 = 0 THEN 'discord' ELSE 'slack' END, 'C' || room, 'room' || room, 'U' || who, 'Person ' || who,
			room % 10 = 9, '', '', 'done', CASE WHEN n % 97 = 0 THEN 'failed' ELSE 'answered' END, at, at + exp(random() * 5) * interval '0.3 seconds'
		FROM (
			SELECT n, floor(200 * random() ^ 2)::int AS room, floor(2000 * random() ^ 2)::int AS who, now() - (1 - n::float8 / $1) * interval '30 days' AS at
			FROM generate_series(1, $1::int) n
		) random`, calls)
	db.Exec(`INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp, answer)
		SELECT thread_id, seq, message_id, user_id, user_name, 'member', 'What is the weather?', '', 'Snow.' FROM turns`)
	db.Exec(`INSERT INTO model_calls (turn_id, model, started_at, duration_ms, input_tokens, cached_tokens, output_tokens, cost, error)
		SELECT id, 'm', created_at, 900, 1500, 1000, 80, 0.001, '' FROM turns
		UNION ALL SELECT NULL, 'm', created_at, 900, 5000, 0, 300, 0.002, '' FROM turns WHERE id % 50 = 0`)

	db.Exec(`
		INSERT INTO spending SELECT (created_at AT TIME ZONE 'UTC')::date, platform, channel, user_id, 1580 * count(*), 0.001 * count(*), 0 FROM turns GROUP BY 1, 2, 3, 4 ORDER BY 1;
		INSERT INTO feedback (turn_id, user_id, user_name, good, comment) SELECT id, user_id, user_name, id % 100 > 0, '' FROM turns WHERE id % 20 = 0;
		INSERT INTO help_questions (turn_id, channel, created_at, result, counts)
		SELECT id, channel, created_at, (ARRAY['skipped', 'skipped', 'unanswered', 'answered', 'solved'])[1 + id % 5], false FROM turns WHERE channel IN ('C0', 'C1', 'C2', 'C3')`)

	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := rand.NewZipf(random, 1.1, 2, 100_000)
	db.Exec(`CREATE UNLOGGED TABLE texts (id bigint PRIMARY KEY, result text, voucher bytea)`)
	_, err := db.Pool().CopyFrom(b.Context(), pgx.Identifier{"texts"}, []string{"id", "result", "voucher"}, pgx.CopyFromSlice(calls, func(i int) ([]any, error) {
		var result strings.Builder
		result.WriteString([]string{"always even", "always odd"}[i%2])
		if i < calls/3 {
			result.WriteString(" ancient")
		}
		if i == 2 {
			result.WriteString(" needle")
		}
		for range 40 {
			fmt.Fprintf(&result, " w%d", vocabulary.Uint64())
		}
		return []any{i + 1, result.String(), db.Log.Vouch(int64(i+1), "1")}, nil
	}))
	if err != nil {
		b.Fatal(err)
	}
	db.Exec(`
		INSERT INTO tool_calls (turn_id, call_key, voucher, started_at, platform, workspace, channel, channel_name, direct, user_id, user_name,
			model, tool, effect, arguments, result, status, duration_ms, finished_at)
		SELECT id, '1', voucher, created_at, platform, 'T1', channel, channel_name, direct, user_id, user_name, 'm', 'tool' || floor(12 * random() ^ 2), 'read',
			'{"query":"q' || id || '"}', result, CASE WHEN id % 20 = 0 THEN 'error' ELSE 'ok' END, 100, finished_at
		FROM turns JOIN texts USING (id) ORDER BY id`)
	db.Exec(`DROP TABLE texts`)
	db.Exec(`ANALYZE`)
}

// seedManaged adds what the pages under Manage list, and events, in proportion to the turns.
func seedManaged(b *testing.B, db audittest.DB, turns int) {
	db.Exec(`
		INSERT INTO notes (platform, workspace, channel, user_id, user_name, text) SELECT platform, 'T1', channel, user_id, user_name, 'Note ' || id FROM turns WHERE id % 200 = 0;
		INSERT INTO schedules (platform, workspace, channel, root, channel_name, direct, user_id, user_name, prompt, cron, time_zone, next_run_at)
		SELECT platform, 'T1', channel, '', channel_name, false, user_id, user_name, 'Report ' || id, '0 8 * * *', 'UTC', now() + interval '1 day' FROM turns WHERE id % 200 = 1;
		INSERT INTO grants (server, platform, user_id, sealed) SELECT DISTINCT 'linear', platform, user_id, ''::bytea FROM turns WHERE id % 200 = 2;
		INSERT INTO channel_settings (place, instructions, model, help) SELECT platform || ':' || channel, 'Be brief.', '', '' FROM turns WHERE id % 1000 = 3`)
	library := docs.New(db.Store, docs.Options{})
	err := db.InTx(b.Context(), func(tx *store.Store) error {
		collection, err := tx.EnsureCollection(b.Context(), docs.DefaultCollection, &policy.Audience{Platforms: []string{"api"}}, false)
		for n := 0; n < max(1, turns/500) && err == nil; n++ {
			var file docs.Prepared
			if file, err = library.Prepare(b.Context(), fmt.Sprintf("guide%d.md", n), fmt.Appendf(nil, "# Guide\n\nHow to return item i%d.", n)); err == nil {
				err = tx.Do(b.Context(), file.Put(collection.ID)...)
			}
		}
		for n := 0; n < turns/50 && err == nil; n++ {
			err = db.Log.In(tx).Record(b.Context(), store.Event{Actor: fmt.Sprint("Admin ", n%10), Action: "dm-view", Detail: "opened the trace", Turn: int64(n + 1)})
		}
		return err
	})
	if err != nil {
		b.Fatal(err)
	}
}

// BenchmarkConsole times whole pages over HTTP, then verification and export.
func BenchmarkConsole(b *testing.B) {
	db := audittest.New(b)
	seed(b, db, *seeded)
	seedManaged(b, db, *seeded)
	// Sealing can be done only once, and the others take long.
	once := func(name string, work func() error) {
		timed := sync.OnceValues(func() (time.Duration, error) {
			start := time.Now()
			err := work()
			return time.Since(start), err
		})
		b.Run(name, func(b *testing.B) {
			took, err := timed()
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(took.Seconds(), "s")
		})
	}
	once("seal", func() error { return db.Log.Seal(b.Context()) })
	once("index", func() error {
		return cmp.Or(review.Refresh(b.Context(), db.Store), db.Do(b.Context(), store.SumPastDays()))
	})
	db.Seal()
	db.Exec(`VACUUM ANALYZE`)

	caps := []policy.Cap{{Scope: policy.Person, Period: policy.Day, Cost: 5}, {Scope: policy.InChannel, Period: policy.Month, Cost: 500}}
	s := serve(b, db, admin.Options{Token: token, Policy: &policy.Policy{Spending: caps}})
	s.post("/admin/sign-in", "token", token)
	// The month that has most of the turns.
	spend := "spend?period=" + time.Now().UTC().AddDate(0, 0, -15).Format("2006-01")
	for _, page := range []struct{ name, path string }{
		{"overview 24h", ""}, {"overview 30d", "?period=30d"}, {"turns", "turns"}, {"trace", "turns/77"}, {"events", "events"},
		{"thread", "turns/77/thread"}, {"turns by word", "turns?q=weather"}, {"turns by filters", "turns?user=U0&channel=room0&outcome=failed,stopped"},
		{"turns by rating", "turns?rating=down"}, {"turns of no such kind", "turns?kind=triggered"}, {"feedback", "feedback"},
		{"help", "help"}, {"help with no match", "help?show=shadow"}, {"health", "health"}, {"feedback handled", "feedback?show=handled"},
		{"events by action", "events?action=sign-in"}, {"events with no match", "events?q=absent"},
		{"documents", "documents"}, {"documents with no match", "documents?name=absent"}, {"document", "documents/1"},
		{"collection", "documents/collection?name=default"}, {"try a search", "documents/search?q=return+i0&channel=api"},
		{"channels", "channels"}, {"channel settings", "channels/slack:C1"}, {"sessions", "sessions"},
		{"schedules", "schedules"}, {"schedules with no match", "schedules?name=absent"}, {"notes", "notes"}, {"notes with no match", "notes?name=absent"},
		{"accounts", "accounts"}, {"accounts with no match", "accounts?name=absent"}, {"spend by trigger", spend + "&by=trigger"},
		{"spend by person", spend}, {"spend by channel", spend + "&by=channel"}, {"spend by model", spend + "&by=model"},
		{"spend of a person", spend + "&by=person&platform=slack&id=U0"}, {"spend of a channel", spend + "&by=channel&platform=discord&id=C0"},
		{"calls", "calls"}, {"deep page", "calls?before=5000"}, {"one day", "calls?since=21d&until=20d"},
		{"person", "calls?user=Person+1999"}, {"channel", "calls?channel=room0"}, {"no such status", "calls?status=denied"},
		{"five filters", "calls?platform=slack&channel=room1&user=U0&tool=tool0&status=error"},
		{"word in all", "calls?q=always"}, {"word in some", "calls?q=w5000"}, {"word in one", "calls?q=needle"}, {"word in none", "calls?q=absent"},
		{"word in old rows", "calls?q=ancient"}, {"words that never meet", "calls?q=even+odd"},
		{"words and filters", "calls?q=w0+w300&platform=slack&tool=tool3&status=ok&since=25d"},
		{"everything common and no match", "calls?q=always+w0+w1+even+odd&platform=slack&status=ok"},
	} {
		b.Run(page.name, func(b *testing.B) {
			s.t = b
			var slowest time.Duration
			fastest := time.Hour
			for b.Loop() {
				start := time.Now()
				s.get("/admin/" + page.path).is(http.StatusOK)
				fastest, slowest = min(fastest, time.Since(start)), max(slowest, time.Since(start))
			}
			b.ReportMetric(fastest.Seconds()*1000, "fastest-ms")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
		})
	}

	once("verify", func() error {
		report, err := db.Log.Verify(b.Context())
		if err == nil && (report.ProblemCount > 0 || report.Sealed < int64(*seeded)) {
			return fmt.Errorf("got %+v", report)
		}
		return err
	})
	for _, format := range []review.Format{review.CSV, review.JSONLines} {
		once("export "+string(format), func() error {
			return review.Export(b.Context(), db.Store, db.Log, io.Discard, format, review.Filter{ShowDirect: true}, "benchmark")
		})
	}
}
