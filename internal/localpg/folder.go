//go:build unix

package localpg

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// What the folder holds.
const (
	// dataDir is PostgreSQL's own, closed to other users, with the socket in it.
	dataDir = "data"
	// draftDir is where initdb works, so that dataDir is either whole or absent.
	draftDir = "data.new"
	// lockFile is locked by whoever starts the server, and the lock is inherited
	// by every PostgreSQL process: it is free exactly when none is left.
	lockFile = "lock"
	// holdersPipe is a FIFO that each user of the server keeps open. The kernel
	// closes it for one that is killed.
	holdersPipe = "holders"
	// answersFile grows by a byte for each knock that the watcher reads from holdersPipe.
	answersFile = "answers"
	logFile     = "postgres.log"
)

// A socket's path has room for 103 bytes on macOS, and its name takes 14.
const maxSocketDir = 88

// folder is the absolute path of the server's files.
type folder string

func folderIn(dir string) (folder, error) {
	if dir == "" {
		return "", errors.New("no data folder was given")
	}
	path, err := filepath.Abs(filepath.Join(dir, "postgres"))
	return folder(path), err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) create() error {
	// Root's unprivileged account must pass through; nothing inside is open to it but the data.
	if err := os.MkdirAll(string(f), 0o711); err != nil {
		return err
	}
	if err := syscall.Mkfifo(f.path(holdersPipe), 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("making a named pipe: %w; use a folder of your own on a local disk", err)
	}
	if info, err := os.Lstat(f.path(holdersPipe)); err == nil && info.Mode().Type() != fs.ModeNamedPipe {
		return fmt.Errorf("%s should be a named pipe: remove it, and it will be made again", f.path(holdersPipe))
	}
	return nil
}

func (f folder) open(name string, flag int) (*os.File, error) {
	return os.OpenFile(f.path(name), flag|syscall.O_NOFOLLOW, 0o600)
}

// tryLock returns no file when another process has the lock.
func (f folder) tryLock() (*os.File, error) {
	lock, err := f.open(lockFile, os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
		return nil, fmt.Errorf("locking %s: %w", lock.Name(), err)
	}
	return lock, nil
}

func (f folder) answers() int64 {
	info, err := os.Stat(f.path(answersFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// postmaster reads the server's process ID and state, from lines 1 and 8 of its PID file.
func (f folder) postmaster() (pid int, ready bool) {
	text, err := os.ReadFile(filepath.Join(f.path(dataDir), "postmaster.pid"))
	lines := strings.Split(string(text), "\n")
	if err != nil || len(lines) < 8 {
		return 0, false
	}
	pid, err = strconv.Atoi(lines[0])
	return pid, err == nil && strings.TrimSpace(lines[7]) == "ready"
}

// version is the major version that wrote the data, or 0 when there is no data yet.
func (f folder) version() (int, error) {
	if _, err := os.Lstat(f.path(dataDir)); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	text, err := os.ReadFile(filepath.Join(f.path(dataDir), "PG_VERSION"))
	version, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	if errors.Is(err, fs.ErrPermission) {
		return 0, err
	}
	if version == 0 {
		return 0, fmt.Errorf("%s has no readable PG_VERSION file: restore the folder from a backup, or move it away to start afresh", f.path(dataDir))
	}
	return version, nil
}

// socketDir is the path by which clients reach the socket: the data folder or,
// where that is too long or would be read as a list of hosts, a link to it.
func (f folder) socketDir() (string, error) {
	data := f.path(dataDir)
	if len(data) <= maxSocketDir && !strings.Contains(data, ",") {
		return data, nil
	}
	// Not os.TempDir, which may itself be long, and differ between processes.
	links := fmt.Sprintf("/tmp/errand-%d", os.Geteuid())
	if err := os.Mkdir(links, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(links)
	if err != nil {
		return "", err
	}
	if info.Mode() != fs.ModeDir|0o700 || int(ownerOf(info).Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s is not a private folder of this user: remove it, or choose a shorter BOT_DATA_DIR", links)
	}
	sum := sha256.Sum256([]byte(data))
	link := fmt.Sprintf("%s/%x", links, sum[:12])
	if err := os.Symlink(data, link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return link, nil
}

func ownerOf(info fs.FileInfo) *syscall.Credential {
	stat := info.Sys().(*syscall.Stat_t)
	return &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
}
