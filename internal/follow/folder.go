package follow

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/errandbot/errand/internal/document"
)

// settleTime is the coarsest step of file systems' clocks. A file that changed
// more recently could change again, and keep its times.
const settleTime = 2 * time.Second

var (
	errEmptyFolder = errors.New("the folder is empty, as if its disk were not mounted; if that is meant, put a hidden file such as .keep in it")
	errLinkEscapes = errors.New("it is a link to something hidden or outside the folder, which is not followed")
	errIrregular   = errors.New("it is not an ordinary file")
)

// fileNote spares reading a file that has not been touched.
type fileNote struct {
	Size int64
	// Changed is the time of the last change of status, which no copy can set back.
	Changed int64
	Inode   uint64
	Digest  string
}

// folderWalk is one pass over a folder.
type folderWalk struct {
	*tally
	root          *os.Root
	leftOut       LeftOut
	linkBase      string
	before, after map[string]fileNote
	visited       map[string]bool
}

func readFolder(ctx context.Context, spec Spec, options Options, t *tally) error {
	folder, err := realPath(options.resolve(spec.Folder))
	if err != nil {
		return fmt.Errorf("cannot read the folder: %w", err)
	}
	leftOut, err := LeftOutOf(folder, options)
	if err != nil {
		return fmt.Errorf("cannot read the folder: %w", err)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return fmt.Errorf("cannot read the folder: %w", err)
	}
	defer root.Close()
	switch entries, err := fs.ReadDir(root.FS(), "."); {
	case err != nil:
		return fmt.Errorf("cannot read the folder: %w", err)
	case len(entries) == 0 && len(t.known) > 0:
		return errEmptyFolder
	}
	notes := options.cacheFor(spec) + ".json"
	w := &folderWalk{
		tally: t, root: root, leftOut: leftOut, linkBase: spec.Link,
		before: loadNotes[map[string]fileNote](notes), after: map[string]fileNote{}, visited: map[string]bool{},
	}
	if err := w.walk(ctx, ".", "."); err != nil {
		return err
	}
	// git-sync and the like point a link at a new folder, and then delete the old one.
	if !sameFolder(root, options.resolve(spec.Folder)) {
		return errors.New("the folder was replaced while it was being read")
	}
	if maps.Equal(w.before, w.after) || options.Cache == "" {
		return nil
	}
	return saveNotes(notes, w.after)
}

func sameFolder(root *os.Root, path string) bool {
	then, _ := root.Stat(".")
	now, _ := os.Stat(path)
	return os.SameFile(then, now)
}

// walk reads a folder. Its name is what people see, and target is where links lead.
func (w *folderWalk) walk(ctx context.Context, name, target string) error {
	if w.visited[target] {
		return nil
	}
	w.visited[target] = true
	entries, err := fs.ReadDir(w.root.FS(), target)
	if err != nil {
		return w.unreadable(name, err)
	}
	for _, entry := range entries {
		if isHidden(entry.Name()) {
			continue
		}
		if err := w.visit(ctx, path.Join(name, entry.Name()), path.Join(target, entry.Name()), entry.Type()); err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWalk) visit(ctx context.Context, name, target string, kind fs.FileMode) (err error) {
	if len(w.exists) > maxFiles {
		return errTooManyFiles
	}
	if kind == fs.ModeSymlink {
		target, kind, err = w.resolve(target)
		if errors.Is(err, fs.ErrNotExist) || kind.IsDir() && !strings.Contains("/"+target, "/..") {
			return nil // what it led to was removed, or is read under its own name
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case w.leftOut.Has(target):
		return nil
	case kind.IsDir():
		return w.walk(ctx, name, target)
	case isAsset(name):
		return nil
	case errors.Is(err, errLinkEscapes):
		return w.refuse(name, err)
	case err != nil:
		return w.unreadable(name, err)
	case !kind.IsRegular():
		return w.refuse(name, errIrregular)
	}
	return w.readFile(name, target)
}

// resolve follows a link within the folder. Of hidden names it may lead only to
// those that start with two dots, where Kubernetes keeps a ConfigMap's files.
func (w *folderWalk) resolve(link string) (target string, kind fs.FileMode, err error) {
	// Kubernetes deletes the old files just after turning the links to new ones.
	for range 2 {
		var info fs.FileInfo
		if target, err = filepath.EvalSymlinks(filepath.Join(w.root.Name(), link)); err != nil {
			continue
		}
		target, _ = filepath.Rel(w.root.Name(), target) // both are absolute
		if !filepath.IsLocal(target) || slices.ContainsFunc(strings.Split(target, "/"), func(part string) bool {
			return isHidden(part) && part != "." && !strings.HasPrefix(part, "..")
		}) {
			return "", 0, errLinkEscapes
		}
		if info, err = w.root.Lstat(target); err == nil {
			return target, info.Mode().Type(), nil
		}
	}
	return "", 0, err
}

func (w *folderWalk) refuse(name string, problem error) error {
	if failure, ok := errors.AsType[*fs.PathError](problem); ok {
		problem = failure.Err // the name says where
	}
	file := newFile(name, w.linkBase)
	file.Problem = problem
	return w.offer(file)
}

// unreadable reports the documents that are known under a folder, or else the name itself.
func (w *folderWalk) unreadable(name string, problem error) error {
	inside := slices.DeleteFunc(w.missing(), func(known string) bool { return name != "." && !strings.HasPrefix(known, name+"/") })
	if len(inside) == 0 {
		return w.refuse(name, problem)
	}
	for _, known := range inside {
		if err := w.refuse(known, problem); err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWalk) readFile(name, target string) error {
	file := newFile(name, w.linkBase)
	if file.Problem != nil {
		return w.offer(file)
	}
	opened, err := w.root.OpenFile(target, os.O_RDONLY|unix.O_NONBLOCK, 0) // it may have become a pipe
	if err != nil {
		return w.refuse(name, err)
	}
	defer opened.Close()
	var status unix.Stat_t
	if err := unix.Fstat(int(opened.Fd()), &status); err != nil {
		return w.refuse(name, err)
	}
	if status.Size > document.MaxBytes {
		return w.refuse(name, errTooLarge)
	}
	note := fileNote{Size: status.Size, Changed: status.Ctim.Nano(), Inode: status.Ino, Digest: w.before[name].Digest}
	settled := time.Since(time.Unix(0, note.Changed)) > settleTime
	if note != w.before[name] || !w.has(name, versionOf(file, note.Digest)) {
		if file.Data, err = readAtMost(opened, document.MaxBytes, errTooLarge); err != nil {
			return w.refuse(name, err)
		}
		note.Digest = digest(file.Data)
	}
	if settled {
		w.after[name] = note
	}
	file.Version = versionOf(file, note.Digest)
	return w.offer(file)
}
