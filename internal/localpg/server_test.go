//go:build unix

package localpg

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const holdVariable = "LOCALPG_TEST_HOLD"

// TestMain doubles as a bot process, which holds a folder's server until its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv(holdVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	server, err := Open(context.Background(), quick(dir))
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	fmt.Println(server.URL())
	_, _ = io.Copy(io.Discard, os.Stdin)
	server.Close()
}

func quick(dir string) Options { return Options{Dir: dir, Offline: true, NoSync: true} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patience(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// openUntilEnd also checks that the server stops.
func openUntilEnd(t *testing.T, options Options) *Server {
	t.Helper()
	server, err := Open(patience(t), options)
	must(t, err)
	t.Cleanup(func() {
		server.Close()
		must(t, WaitStopped(patience(t), options.Dir))
	})
	return server
}

func query(t *testing.T, url, sql string) string {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	must(t, err)
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must(t, err)
	return string(results[len(results)-1].Rows[0][0])
}

const (
	writeNote = `CREATE TABLE notes AS SELECT 'kept' AS note; ` + readNote
	readNote  = `SELECT note FROM notes`
	startedAt = `SELECT pg_postmaster_start_time()`
)

type holder struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func startHolder(t *testing.T, program, dir string, account *syscall.Credential) holder {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), holdVariable+"="+dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: account}
	input, err := cmd.StdinPipe()
	must(t, err)
	output, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	return holder{cmd, input, bufio.NewReader(output)}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	must(t, err)
	return path
}

func (h holder) url(t *testing.T) string {
	t.Helper()
	line, _ := h.output.ReadString('\n')
	if !strings.HasPrefix(line, "postgres://") {
		rest, _ := io.ReadAll(h.output)
		t.Fatalf("the process said: %s%s", line, rest)
	}
	return strings.TrimSpace(line)
}

// signal reaches the whole process group, as a terminal's does.
func (h holder) signal(t *testing.T, signal syscall.Signal) {
	t.Helper()
	must(t, syscall.Kill(-h.Process.Pid, signal))
	h.input.Close()
	_ = h.Wait() // it reports the signal
}

func TestProcessesShareAServerUntilTheLastIsKilled(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	var holders []holder
	for range 4 {
		holders = append(holders, startHolder(t, self(t), dir, nil))
	}
	url := holders[0].url(t)
	for _, h := range holders[1:] {
		if other := h.url(t); other != url {
			t.Fatalf("two URLs: %s and %s", url, other)
		}
	}
	query(t, url, writeNote)
	started := query(t, url, startedAt)

	// Whichever of the four started the server, it goes before this one.
	last := startHolder(t, self(t), dir, nil)
	last.url(t)
	for i, h := range holders {
		h.signal(t, []syscall.Signal{syscall.SIGINT, syscall.SIGKILL}[i%2])
	}
	if query(t, url, startedAt) != started {
		t.Error("the server was restarted")
	}
	last.signal(t, syscall.SIGKILL)
	must(t, WaitStopped(patience(t), dir))
	if _, err := os.Stat(filepath.Join(dir, "postgres/data/postmaster.pid")); err == nil {
		t.Error("the shutdown was not clean")
	}
	if got := query(t, openUntilEnd(t, quick(dir)).URL(), readNote); got != "kept" {
		t.Errorf("after a restart: %q", got)
	}
}

func TestCtrlCInTheStartersTerminalMissesTheServer(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	starter := startHolder(t, self(t), dir, nil)
	started := query(t, starter.url(t), startedAt)
	server := openUntilEnd(t, quick(dir))
	starter.signal(t, syscall.SIGINT)
	if query(t, server.URL(), startedAt) != started {
		t.Error("the server was restarted")
	}
}

func TestOpeningAsTheServerStops(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for range 15 {
		server, err := Open(patience(t), quick(dir))
		must(t, err)
		query(t, server.URL(), `SELECT pg_sleep(0.01)`)
		server.Close()
	}
	must(t, WaitStopped(patience(t), dir))
}

func TestAServerThatIsKilledComesBack(t *testing.T) {
	t.Parallel()
	server := openUntilEnd(t, quick(t.TempDir()))
	query(t, server.URL(), writeNote)
	killed, _ := server.folder.postmaster()
	must(t, syscall.Kill(killed, syscall.SIGKILL))
	must(t, poll(patience(t), func() (bool, error) {
		pid, ready := server.folder.postmaster()
		return ready && pid != killed, nil
	}))
	if got := query(t, server.URL(), readNote); got != "kept" {
		t.Errorf("after recovery: %q", got)
	}
}

func TestDefaultsInAnAwkwardFolder(t *testing.T) {
	t.Parallel()
	closed := t.TempDir()
	must(t, os.Chmod(closed, 0o700))
	dir := filepath.Join(closed, strings.Repeat("a long, 'odd' $näme ", 10))
	server := openUntilEnd(t, Options{Dir: dir, Offline: true})
	link, err := server.folder.socketDir()
	must(t, err)
	defer os.Remove(link)

	got := query(t, server.URL(), `SELECT format('fsync=%s tcp=%s %s', current_setting('fsync'), current_setting('listen_addresses'), lower('ÉÅ'))`)
	if want := "fsync=on tcp= éå"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	info, err := os.Stat(link)
	must(t, err)
	if info.Mode().Perm() != 0o700 {
		t.Errorf("the socket's folder has mode %v", info.Mode())
	}
}

func TestThereIsRoomForDozensOfCommands(t *testing.T) {
	t.Parallel()
	const commands, connectionsEach = 25, 6
	server := openUntilEnd(t, quick(t.TempDir()))
	for range commands * connectionsEach {
		conn, err := pgx.Connect(t.Context(), server.URL())
		must(t, err)
		t.Cleanup(func() { conn.Close(context.Background()) })
	}
}

func TestTheURLEscapesTheFolder(t *testing.T) {
	const dir = "/Users/ana/Application Support/a+b&c=d#é%"
	config, err := pgx.ParseConfig(urlOf(dir))
	must(t, err)
	if config.Host != dir {
		t.Errorf("got %q", config.Host)
	}
}

func TestBeingKilledDuringTheFirstStartDoesNoHarm(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startHolder(t, self(t), dir, nil)
	must(t, poll(patience(t), func() (bool, error) {
		begun, err := filepath.Glob(filepath.Join(dir, "postgres/data*/PG_VERSION"))
		return len(begun) > 0, err
	}))
	first.signal(t, syscall.SIGKILL)
	query(t, openUntilEnd(t, quick(dir)).URL(), writeNote)
}

func TestDataThatCannotBeOpenedIsLeftAlone(t *testing.T) {
	for file, want := range map[string]string{"PG_VERSION": "written by PostgreSQL 9,", "other": "no readable PG_VERSION"} {
		dir := t.TempDir()
		path := filepath.Join(dir, "postgres/data", file)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte("9\n"), 0o600))
		if _, err := Open(t.Context(), quick(dir)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", file, err)
		}
		_, err := os.Stat(path)
		must(t, err)
	}
}

func TestAFailedStartQuotesPostgres(t *testing.T) {
	t.Parallel()
	options := quick(t.TempDir())
	options.MaxConnections = 1 << 30
	if _, err := Open(patience(t), options); err == nil || !strings.Contains(err.Error(), "max_connections") {
		t.Errorf("got %v", err)
	}
	query(t, openUntilEnd(t, quick(options.Dir)).URL(), writeNote)
}

func TestRootJoinsAnOrdinaryUsersServer(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root; the other tests ran as an ordinary user")
	}
	t.Parallel()
	dir, err := os.MkdirTemp("/tmp", "errand-localpg-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	account, err := accountFor(folder(dir))
	must(t, err)
	must(t, os.Chown(dir, int(account.Uid), int(account.Gid)))
	// The test's own program is in a folder that only root may enter.
	program := filepath.Join(dir, "holder")
	must(t, exec.Command("install", "-m", "755", self(t), program).Run())

	user := startHolder(t, program, dir, account)
	query(t, user.url(t), writeNote)
	server := openUntilEnd(t, quick(dir))
	user.input.Close()
	must(t, user.Wait())
	if got := query(t, server.URL(), readNote); got != "kept" {
		t.Errorf("root reads %q", got)
	}

	must(t, os.Chmod(dir, 0o711))
	stranger := startHolder(t, program, dir, &syscall.Credential{Uid: account.Uid + 1, Gid: account.Gid + 1})
	stranger.input.Close()
	said, _ := io.ReadAll(stranger.output)
	if err := stranger.Wait(); err == nil || !strings.Contains(string(said), "as the folder's owner") {
		t.Errorf("another user is told %q (%v)", said, err)
	}
}
