//go:build unix

package store_test

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/migrations"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/rig"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// behindPgBouncer returns the URL of an empty database, through a PgBouncer with these settings.
func behindPgBouncer(t *testing.T, settings string) string {
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			t.Skip("pgbouncer is not installed")
		}
	}
	server, err := pgconn.ParseConfig(pgtest.EmptyURL(t))
	must(t, err)
	dir, err := os.MkdirTemp("", "errand-pooler") // shorter than t.TempDir, for the socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	ini := filepath.Join(dir, "pgbouncer.ini")
	must(t, os.WriteFile(ini, fmt.Appendf(nil, "[databases]\nerrand = host=%s dbname=%s user=%s\n[pgbouncer]\nauth_type = any\nunix_socket_dir = %s\n%s\n",
		server.Host, server.Database, server.User, dir, settings), 0o600))

	cmd := rig.Command(t.Context(), dir, nil, program, ini)
	if os.Geteuid() == 0 { // which PgBouncer refuses, so it runs as the owner of Postgres's socket
		owner, err := exec.Command("stat", "-Lc%U", server.Host).Output()
		must(t, err)
		name := strings.TrimSpace(string(owner))
		must(t, exec.Command("chown", "-R", name, dir).Run())
		must(t, os.Chmod(filepath.Join(server.Host, "..", ".."), 0o711))
		cmd.Args = append(cmd.Args, "--user", name)
	}
	pooler, err := rig.Start(cmd)
	must(t, err)
	t.Cleanup(pooler.Kill)
	_, err = pooler.WaitOutput(t.Context(), regexp.MustCompile("process up"))
	must(t, err)
	return "postgres://errand@/errand?port=6432&host=" + url.QueryEscape(dir)
}

func TestPgBouncerInSessionMode(t *testing.T) {
	db, err := store.Open(t.Context(), behindPgBouncer(t, "pool_mode = session"), migrations.SpareOlder)
	must(t, err)
	defer db.Close()
	heart, err := db.ForHeartbeats(t.Context())
	must(t, err)
	defer heart.Close()
	must(t, heart.Do(t.Context(), store.Beat("one")))
	must(t, db.CheckWritable(t.Context()))

	for s, want := range map[*store.Store]string{db: "5s on", heart: "5s off"} {
		var got string
		must(t, s.Pool().QueryRow(t.Context(), `SELECT current_setting('idle_in_transaction_session_timeout') || ' ' || current_setting('synchronous_commit')`).Scan(&got))
		if got != want {
			t.Errorf("the settings are %q, want %q", got, want)
		}
	}
}

func TestPgBouncerInOtherModesIsRefused(t *testing.T) {
	for _, settings := range []string{"pool_mode = transaction", "pool_mode = statement", "pool_mode = transaction\nserver_round_robin = 1"} {
		address := behindPgBouncer(t, settings)
		if !strings.Contains(settings, "statement") {
			warm(t, address)
		}
		db, err := store.Open(t.Context(), address, migrations.SpareOlder)
		if err == nil {
			db.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "pool_mode = session") {
			t.Errorf("%q: got %v", settings, err)
		}
	}
}

// warm leaves the pooler with several idle server connections, as other clients would.
func warm(t *testing.T, address string) {
	var conns []*pgconn.PgConn
	for range 3 {
		conn, err := pgconn.Connect(t.Context(), address)
		must(t, err)
		must(t, conn.Exec(t.Context(), "BEGIN").Close())
		conns = append(conns, conn)
	}
	for _, conn := range conns {
		must(t, conn.Exec(t.Context(), "COMMIT").Close())
		must(t, conn.Close(t.Context()))
	}
}
