package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/rig"
)

// patience bounds a test on a loaded machine; no test passes by waiting it out.
const patience = 2 * time.Minute

var (
	buildFlags []string
	binary     string
)

func TestMain(m *testing.M) {
	// These tests mostly wait. The command line still overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	dir, err := os.MkdirTemp("", "errand-e2e")
	if err == nil {
		defer os.RemoveAll(dir)
		binary, err = rig.Build(context.Background(), dir, buildFlags...)
	}
	if err != nil {
		panic(err)
	}
	pgtest.Main(m)
}

// watchSources looks at every source file. Go caches a test's result until a
// file that it looked at changes, and cannot see what the build in TestMain read.
var watchSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".git" || entry.Name() == "node_modules") && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	})
})

// world is one installation, with everything around it.
type world struct {
	*testing.T
	ctx      context.Context
	binary   string
	dir      string
	database string
	env      []string
	model    *fakemodel.Server
	weather  *fakeweather.Server
	search   *fakesearch.Server

	// These are set in a world with a chat platform.
	fakechat.Platform
	channel fakechat.Place
	ana, bo chat.UserID
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	w := &world{
		T: t, ctx: ctx, binary: binary, dir: t.TempDir(), database: pgtest.URL(t),
		model: fakemodel.New(obliging), weather: fakeweather.New(), search: fakesearch.New(),
	}
	w.check(watchSources())
	w.env = slices.Concat([]string{"DATABASE_URL=" + w.database, "BOT_TIMEZONE=UTC"}, w.model.Env(), w.weather.Env(), w.search.Env())
	t.Cleanup(func() {
		if refusals := w.model.Refusals(); len(refusals) > 0 {
			t.Errorf("the model refused requests: %q", refusals)
		}
		w.model.Close()
		w.weather.Close()
		w.search.Close()
	})
	return w
}

func (w *world) connect(platform fakechat.Platform) *world {
	w.Platform = platform
	w.env = append(w.env, platform.Env()...)
	w.channel = platform.AddChannel("general")
	w.ana = platform.AddUser(fakechat.User{Name: "Ana", TimeZone: "Europe/Oslo"})
	w.bo = platform.AddUser(fakechat.User{Name: "Bo"})
	w.Cleanup(func() {
		if refusals := platform.Board().Refusals(); len(refusals) > 0 {
			w.Errorf("%s refused requests: %q", platform.Name(), refusals)
		}
		platform.Close()
	})
	return w
}

// onBoth runs a test on Slack and on Discord.
func onBoth(t *testing.T, test func(w *world)) {
	t.Parallel()
	t.Run("slack", func(t *testing.T) { test(newWorld(t).connect(fakeslack.New())) })
	t.Run("discord", func(t *testing.T) { test(newWorld(t).connect(fakediscord.New())) })
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) writeFile(name, content string) string {
	path := filepath.Join(w.dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// configure writes bot.yaml.
func (w *world) configure(format string, args ...any) {
	w.writeFile("bot.yaml", fmt.Sprintf(format, args...))
}

// member is how bot.yaml names a person, group or channel.
func (w *world) member(id any) string { return fmt.Sprintf("%s:%s", w.Name(), id) }

// replica is a running `bot serve`.
type replica struct {
	*rig.Process
	url string
}

// start starts a replica.
func (w *world) start(env ...string) *rig.Process {
	w.Helper()
	process, err := rig.Start(rig.Command(context.Background(), w.dir, slices.Concat(w.env, env), w.binary, "serve"))
	w.check(err)
	w.Cleanup(func() {
		process.Kill()
		if output := process.Output(); strings.Contains(output, "DATA RACE") || w.Failed() {
			w.Errorf("the bot's log:\n%s", output)
		}
	})
	return process
}

// serve starts a replica and waits until it is ready.
func (w *world) serve(env ...string) replica {
	w.Helper()
	process := w.start(env...)
	url, err := process.WaitReady(w.ctx)
	w.check(err)
	for w.Platform != nil {
		changed := w.Board().Changed()
		if w.Connections() > 0 {
			break
		}
		receive(w, changed)
	}
	return replica{process, url}
}

type ran struct {
	stdout, stderr string
	code           int
}

// try runs a command of the program to its end.
func (w *world) try(stdin string, args ...string) ran {
	w.Helper()
	var stdout, stderr bytes.Buffer
	cmd := rig.Command(w.ctx, w.dir, w.env, w.binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			w.Fatal(err)
		}
	}
	return ran{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// run is try for a command that must succeed.
func (w *world) run(args ...string) string {
	w.Helper()
	result := w.try("", args...)
	if result.code != 0 {
		w.Fatalf("bot %q: %+v", args, result)
	}
	return result.stdout
}

type auditRow struct {
	ID                                    int64
	Platform, Channel, User, Tool, Status string
	Arguments, Result                     string
	line                                  string
}

// audit returns `bot audit list --json`, oldest first.
func (w *world) audit(filters ...string) []auditRow {
	w.Helper()
	var rows []auditRow
	for line := range strings.Lines(w.run(append([]string{"audit", "list", "--json"}, filters...)...)) {
		row := auditRow{line: line}
		w.check(json.Unmarshal([]byte(line), &row))
		rows = append(rows, row)
	}
	slices.SortFunc(rows, func(a, b auditRow) int { return int(a.ID - b.ID) })
	return rows
}

// wantAudit checks the whole audit log, as "tool status" in any order.
func (w *world) wantAudit(want ...string) {
	w.Helper()
	var got []string
	for _, row := range w.audit() {
		got = append(got, row.Tool+" "+row.Status)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.Errorf("the audit log has %q, want %q", got, want)
	}
}

// sql runs statements behind the program's back, and returns the first value of the last, as text.
func (w *world) sql(statements string) string {
	w.Helper()
	conn, err := pgx.Connect(w.ctx, w.database)
	w.check(err)
	defer conn.Close(w.ctx)
	results, err := conn.PgConn().Exec(w.ctx, statements).ReadAll()
	w.check(err)
	if rows := results[len(results)-1].Rows; len(rows) > 0 {
		return string(rows[0][0])
	}
	return ""
}

// until polls for what gives no signal: the state of the database, or of a probe.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for !done() {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-w.ctx.Done():
			w.Fatalf("still waiting until %s", what)
		}
	}
}

func (w *world) untilSQL(condition string) {
	w.Helper()
	w.until(condition, func() bool { return w.sql("SELECT "+condition) == "t" })
}

// settle waits until every committed turn is done.
func (w *world) settle() {
	w.Helper()
	w.untilSQL("NOT EXISTS (SELECT FROM turns WHERE state <> 'done')")
}

// holdsAnywhere names the tables that hold text.
func (w *world) holdsAnywhere(text string) string {
	w.Helper()
	return w.sql(`SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'
		AND query_to_xml(format('SELECT t::text FROM %I t', tablename), true, false, '')::text LIKE '%` + text + `%'`)
}

func receive[T any](w *world, signal <-chan T) T {
	w.Helper()
	select {
	case value := <-signal:
		return value
	case <-w.ctx.Done():
		w.Fatal("a signal never came")
		panic("unreachable")
	}
}

func (w *world) wantIn(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (w *world) wantNotIn(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}
