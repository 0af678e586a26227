//go:build unix

package localpg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
)

const (
	superuser  = "postgres"
	maxLogSize = 1 << 20
	// Each bot process takes several, and a script may run dozens of commands at once.
	maxConnections = 300
)

// watchAndExec becomes PostgreSQL, after forking a watcher that belongs to no
// bot process. The watcher answers each knock on the holders' pipe (5) in the
// answers file (6), and asks for a fast shutdown when the last holder is gone.
// The ID in $$ cannot be reused meanwhile, as it names the watcher's session.
// TERM is for a server so young that it still ignores INT, as background jobs do.
const watchAndExec = `(while read -r _; do echo; done <&5 >&6; kill -TERM $$; kill -INT $$) 3<&- 4<&- &
exec "$@" 5<&- 6>&-`

// startIfStopped reports whether it started the server, which is then ready.
func (s *Server) startIfStopped(ctx context.Context) (bool, error) {
	lock, err := s.folder.tryLock()
	if lock == nil {
		return false, err
	}
	defer lock.Close()

	version, err := s.folder.version()
	if err != nil {
		return false, err
	}
	bin, err := systemFinder(s.options).find(ctx, version)
	if err != nil {
		return false, err
	}
	account, err := accountFor(s.folder)
	if err != nil {
		return false, err
	}
	launcher := launcher{Server: s, bin: bin, account: account, lock: lock}
	if version == 0 {
		if err := launcher.initialise(ctx); err != nil {
			return false, err
		}
	}
	err = launcher.start(ctx)
	return err == nil, err
}

// accountFor chooses whom PostgreSQL runs as, since it refuses to run as root.
// Nil is the current user.
func accountFor(f folder) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	if info, err := os.Stat(f.path(dataDir)); err == nil {
		if owner := ownerOf(info); owner.Uid != 0 {
			return owner, nil
		}
		return nil, fmt.Errorf("%s belongs to root, as whom PostgreSQL does not run: give it to another user with chown -R", f.path(dataDir))
	}
	for _, name := range []string{"postgres", "nobody"} {
		if account, err := user.Lookup(name); err == nil {
			uid, uidErr := strconv.Atoi(account.Uid)
			gid, gidErr := strconv.Atoi(account.Gid)
			return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
		}
	}
	return nil, errors.New("PostgreSQL does not run as root: run the bot as another user, or add one with `useradd --system postgres`")
}

// launcher runs PostgreSQL's programs while it has the folder's lock.
type launcher struct {
	*Server
	bin     string
	account *syscall.Credential
	lock    *os.File
}

// command runs a program on a data folder, in a session of its own, out of
// reach of the terminal's signals. It inherits the lock (3) and the folder (4),
// and none of the bot's environment.
func (l launcher) command(ctx context.Context, data *os.File, program string, args ...string) *exec.Cmd {
	path := data.Name()
	if l.account != nil && runtime.GOOS == "linux" {
		// By descriptor, the account reaches the folder even below one that only root may enter.
		path = "/proc/self/fd/4"
	}
	cmd := exec.CommandContext(ctx, program, append(args, "-D", path)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LC_ALL=C", "TZ=UTC"}
	cmd.ExtraFiles = []*os.File{l.lock, data}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: l.account}
	return cmd
}

func (l launcher) initialise(ctx context.Context) error {
	l.options.Logger.Info("creating the built-in database", "folder", string(l.folder))
	// No server ever ran on a draft, so one that was left behind holds no data.
	path := l.folder.path(draftDir)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	draft, err := l.folder.open(draftDir, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer draft.Close()
	if l.account != nil {
		if err := draft.Chown(int(l.account.Uid), int(l.account.Gid)); err != nil {
			return err
		}
	}

	// Sorting by bytes survives upgrades of the C library. Letters are classed by
	// Unicode, so that searches fold case beyond ASCII.
	letters := "C.UTF-8"
	if runtime.GOOS == "darwin" {
		letters = "en_US.UTF-8"
	}
	args := []string{"--username=" + superuser, "--auth=trust", "--encoding=UTF8", "--locale=C", "--lc-ctype=" + letters}
	if l.options.NoSync {
		args = append(args, "--no-sync")
	}
	cmd := l.command(ctx, draft, filepath.Join(l.bin, "initdb"), args...)
	var complaints strings.Builder
	cmd.Stderr = &complaints
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("initdb failed%s: %w\n%s", l.asWhom(), err, strings.TrimSpace(complaints.String()))
	}
	if err := os.Rename(path, l.folder.path(dataDir)); err != nil {
		return err
	}
	// Were the rename lost in a power cut, live data would be taken for a draft.
	parent, err := os.Open(string(l.folder))
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

func (l launcher) start(ctx context.Context) error {
	data, err := os.Open(l.folder.path(dataDir))
	if err != nil {
		return err
	}
	defer data.Close()
	holders, err := l.folder.open(holdersPipe, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer holders.Close()
	answers, err := l.folder.open(answersFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer answers.Close()
	log, err := l.folder.open(logFile, os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	defer log.Close()
	logStart, err := log.Seek(0, io.SeekEnd)
	if logStart > maxLogSize {
		logStart, err = 0, log.Truncate(0)
	}
	if err != nil {
		return err
	}

	args := append([]string{"-c", watchAndExec, "errand-postgres", filepath.Join(l.bin, "postgres")}, l.settings()...)
	cmd := l.command(context.WithoutCancel(ctx), data, "/bin/sh", args...)
	cmd.ExtraFiles = append(cmd.ExtraFiles, holders, answers)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()

	return poll(ctx, func() (bool, error) {
		select {
		case err := <-exited:
			said, _ := io.ReadAll(io.NewSectionReader(log, logStart, 4096))
			return false, fmt.Errorf("PostgreSQL stopped while starting%s (%w):\n%s", l.asWhom(), cmp.Or(err, errors.New("it was asked to")), strings.TrimSpace(string(said)))
		default:
			if pid, ready := l.folder.postmaster(); !ready || pid != cmd.Process.Pid {
				return false, nil
			}
			return l.accepts(ctx)
		}
	})
}

func (l launcher) settings() []string {
	settings := []string{
		"--listen_addresses=",
		"--port=5432",
		// Relative to the data folder, so that its length does not matter.
		"--unix_socket_directories=.",
		"--unix_socket_permissions=0700",
		"--cluster_name=errand",
		"--max_connections=" + strconv.Itoa(cmp.Or(l.options.MaxConnections, maxConnections)),
		// An error's detail can quote a row, and so a message.
		"--log_error_verbosity=terse",
		"--log_checkpoints=off",
		// Compiling a query takes longer than any of ours.
		"--jit=off",
	}
	if l.options.NoSync {
		settings = append(settings, "--fsync=off", "--full_page_writes=off")
	}
	return settings
}

func (l launcher) asWhom() string {
	if l.account == nil {
		return ""
	}
	return fmt.Sprintf(" as user %d, who must be able to reach %s", l.account.Uid, l.bin)
}
