//go:build amd64 || arm64

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errandbot/errand/chat"
)

// folder is the sandbox's working folder, seen from the bot. It stays in memory
// until it is closed, so it is read once the code has ended and can change nothing.
type folder struct {
	root *os.Root
}

// receiveFolder takes the descriptor that the launcher sends before it runs any code.
func receiveFolder(control *net.UnixConn) (folder, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	_, length, _, _, err := control.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return folder{}, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:length])
	if err != nil || len(messages) == 0 {
		return folder{}, errors.New("the launcher sent no folder")
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return folder{}, err
	}
	defer unix.Close(descriptors[0])
	root, err := os.OpenRoot(fmt.Sprint("/proc/self/fd/", descriptors[0]))
	return folder{root}, err
}

func (f folder) close() { f.root.Close() }

func (f folder) write(name string, data []byte) error {
	// The code may run as another user, so the modes are set whatever the umask.
	dir := "."
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		if dir = path.Join(dir, part); f.root.Mkdir(dir, 0o700) == nil {
			if err := f.root.Chmod(dir, 0o777); err != nil {
				return err
			}
		}
	}
	if err := f.root.WriteFile(name, data, 0o600); err != nil {
		return err
	}
	return f.root.Chmod(name, 0o644)
}

// watch stops code that makes too many files. Each takes the kernel's memory, and an empty one none of the folder's size.
func (f folder) watch(ctx context.Context, most int, stop func(error)) {
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := f.checkCount(most); err != nil {
				stop(err)
			}
		}
	}
}

func (f folder) checkCount(most int) error {
	dir, err := f.root.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	var usage unix.Statfs_t
	if err := unix.Fstatfs(int(dir.Fd()), &usage); err != nil {
		return err
	}
	if usage.Files-usage.Ffree > uint64(most) {
		return fmt.Errorf("the code was stopped for making more than %d files", most)
	}
	return nil
}

// withFiles adds the regular files below out/. It follows no link and opens nothing else.
func (o Outcome) withFiles(f folder, limits Limits) (Outcome, error) {
	const maxPathBytes = 1000
	var size int64
	err := fs.WalkDir(f.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		saved, inOut := strings.CutPrefix(name, "out/")
		switch {
		case err != nil:
			return fmt.Errorf("%s cannot be read; give folders plain names and leave their permissions alone", name)
		case len(name) > maxPathBytes:
			return errors.New("the folders in out/ are nested too deeply")
		case entry.IsDir() && (inOut || name == "." || name == "out"):
			return nil
		case entry.IsDir():
			return fs.SkipDir
		case !inOut || !entry.Type().IsRegular():
			o.Ignored = append(o.Ignored, name)
			return nil
		}
		info, err := f.root.Lstat(name)
		if err != nil {
			return err
		}
		if info.Size() > limits.SavedBytes-size || len(o.Saved) == limits.SavedFiles {
			return fmt.Errorf("out/ may hold %d files, of %d MB in all; save less, or make a zip", limits.SavedFiles, limits.SavedBytes>>20)
		}
		size += info.Size()
		data, err := f.root.ReadFile(name)
		o.Saved = append(o.Saved, chat.File{Name: saved, Data: data})
		return err
	})
	if err != nil {
		return Outcome{Output: o.Output}, err
	}
	return o, nil
}
