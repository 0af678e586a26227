//go:build unix

package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	pollInterval = 2 * time.Millisecond
	// Long enough for a first download, or for recovery after a power cut.
	startTimeout = 10 * time.Minute
	// A server that is still up this long after a knock was not about to stop:
	// it has lost its watcher, and is used as it is.
	answerTimeout = 5 * time.Second
	// How often a server that died is looked for, and started again.
	reviveInterval = time.Second
)

// Server is one process's hold on the folder's PostgreSQL server.
type Server struct {
	options Options
	folder  folder
	url     string
	hold    *os.File

	stopKeeping context.CancelFunc
	keeper      sync.WaitGroup
}

// Open joins the folder's server, starting it first if it is not running, and
// creating the database if there is none. It never deletes data. The context
// bounds only the wait.
func Open(ctx context.Context, options Options) (*Server, error) {
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	server, err := open(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("starting the built-in database in %s: %w", options.Dir, err)
	}
	return server, nil
}

func open(ctx context.Context, options Options) (*Server, error) {
	folder, err := folderIn(options.Dir)
	if err != nil {
		return nil, err
	}
	if err := folder.create(); err != nil {
		return nil, err
	}
	socketDir, err := folder.socketDir()
	if err != nil {
		return nil, err
	}
	hold, err := folder.open(holdersPipe, os.O_RDWR)
	if errors.Is(err, fs.ErrPermission) {
		return nil, fmt.Errorf("%w; run the bot as the folder's owner, or set BOT_DATA_DIR to a folder of your own", err)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, folder: folder, url: urlOf(socketDir), hold: hold}
	if err := s.joinOrStart(ctx); err != nil {
		hold.Close()
		return nil, err
	}
	keeping, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopKeeping = stop
	s.keeper.Go(func() { s.keep(keeping) })
	return s, nil
}

// urlOf spells out what PGPORT and PGSSLMODE could otherwise change.
func urlOf(socketDir string) string {
	return "postgres://" + superuser + "@/postgres?port=5432&sslmode=disable&host=" + strings.ReplaceAll(url.QueryEscape(socketDir), "+", "%20")
}

// URL is the same for every start on a folder, and works in any process of this user.
func (s *Server) URL() string { return s.url }

// Close lets go of the server. If no other process holds it, it shuts down in
// the background; WaitStopped waits for that.
func (s *Server) Close() {
	s.stopKeeping()
	s.keeper.Wait()
	s.hold.Close()
}

// Crash ends the server without a checkpoint and closes s, for tests of recovery.
func (s *Server) Crash() error {
	s.stopKeeping()
	s.keeper.Wait()
	defer s.hold.Close()
	pid, ready := s.folder.postmaster()
	if !ready {
		return errors.New("the database is not running")
	}
	return syscall.Kill(pid, syscall.SIGQUIT)
}

// WaitStopped returns once no process of the server in dir is left.
func WaitStopped(ctx context.Context, dir string) error {
	folder, err := folderIn(dir)
	if err != nil {
		return err
	}
	return poll(ctx, func() (bool, error) {
		lock, err := folder.tryLock()
		if lock == nil {
			return false, err
		}
		return true, lock.Close()
	})
}

// joinOrStart knocks because a server that looks ready may be an instant from
// stopping. A watcher that answers has seen this process's hold.
func (s *Server) joinOrStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout,
		fmt.Errorf("PostgreSQL was not ready after %v: see %s", startTimeout, s.folder.path(logFile)))
	defer cancel()

	answers := s.folder.answers()
	if _, err := s.hold.WriteString("\n"); err != nil {
		return err
	}
	lastDown := time.Now()
	return poll(ctx, func() (bool, error) {
		if started, err := s.startIfStopped(ctx); started || err != nil {
			return started, err
		}
		if _, ready := s.folder.postmaster(); !ready {
			lastDown = time.Now()
			return false, nil
		}
		if s.folder.answers() == answers && time.Since(lastDown) < answerTimeout {
			return false, nil
		}
		return s.accepts(ctx)
	})
}

// accepts connects, since a server that was killed leaves a file that says "ready".
func (s *Server) accepts(ctx context.Context) (bool, error) {
	conn, err := pgconn.Connect(ctx, s.url)
	if err == nil {
		return true, conn.Close(ctx)
	}
	// Class 57 is "starting up" and "shutting down"; other refusals will not pass.
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code[:2] != "57" {
		return false, refusal
	}
	return false, nil
}

// keep starts the server again if it dies, as it may when memory runs out.
func (s *Server) keep(ctx context.Context) {
	ticker := time.NewTicker(reviveInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// A cleaner of /tmp may have taken the link to a long folder.
		_, linkErr := s.folder.socketDir()
		started, err := s.startIfStopped(ctx)
		if err = errors.Join(linkErr, err); err != nil && ctx.Err() == nil {
			s.options.Logger.Error("the built-in database is not available", "error", err)
		} else if started {
			s.options.Logger.Warn("the built-in database had stopped, and was started again", "log", s.folder.path(logFile))
		}
	}
}

func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}
