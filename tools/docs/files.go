package docs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/document"
	"github.com/errandbot/errand/internal/follow"
)

// file is something that was named, or found in a folder.
type file struct {
	// path is absolute. name starts at the folder that was added, so that a
	// citation shows nothing else of the server.
	path, name string
	// root is the path that was added. renamed says that name starts above that, to tell it from another's.
	root    string
	renamed bool
	// problem is why it cannot be read, if that is already known.
	problem error
	// isFolder marks one that could not be listed.
	isFolder bool
}

// findFiles fails if one of the paths does not exist, which is more likely a
// typing mistake than a wish to drop its documents.
func findFiles(paths, private []string) ([]file, error) {
	var files []file
	for _, given := range paths {
		root, err := filepath.Abs(given)
		if err != nil {
			return nil, err
		}
		info, err := os.Stat(root)
		if err != nil {
			return nil, fmt.Errorf("cannot add %s: %w", given, errors.Unwrap(err))
		}
		if !info.IsDir() {
			files = append(files, file{path: root, name: filepath.Base(root), root: root, problem: irregular(info.Mode())})
			continue
		}
		inside, err := filesUnder(root, private)
		if err != nil {
			return nil, err
		}
		files = append(files, inside...)
	}
	slices.SortStableFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	return slices.CompactFunc(files, func(a, b file) bool { return a.path == b.path }), nil
}

// nameApart starts the names under a root at the folders above it, as far up as it takes to tell its files from the collection's others.
func nameApart(files []file, known byPath, gone []string) {
	paths, byRoot := map[string]bool{}, map[string][]*file{}
	for path := range known {
		paths[path] = true
	}
	for _, path := range gone {
		delete(paths, path)
	}
	for i, f := range files {
		paths[f.path], byRoot[f.root] = true, append(byRoot[f.root], &files[i])
	}
	endings := map[string]int{}
	for path := range paths {
		for _, rest, more := strings.Cut(path, "/"); more && filepath.IsAbs(path); _, rest, more = strings.Cut(rest, "/") {
			endings[rest]++
		}
	}
	isShared := func(f *file) bool { return endings[f.name] > 1 }
	for root, inside := range byRoot {
		for above := filepath.Dir(root); above != "/" && slices.ContainsFunc(inside, isShared); above = filepath.Dir(above) {
			for _, f := range inside {
				f.name, f.renamed = path.Join(filepath.Base(above), f.name), true
			}
		}
	}
}

// filesUnder passes over hidden files and folders, and the bot's own.
func filesUnder(root string, private []string) ([]file, error) {
	realRoot, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	opened, err := os.OpenRoot(realRoot)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	leftOut, err := follow.LeftOutOf(realRoot, follow.Options{Private: private})
	if err != nil {
		return nil, fmt.Errorf("cannot add %s: %w", root, err)
	}
	var files []file
	entered := map[string]bool{".": true}
	var walk func(folder string)
	walk = func(folder string) {
		entries, err := os.ReadDir(filepath.Join(root, folder))
		if err != nil {
			files = append(files, file{path: filepath.Join(root, folder), name: path.Join(filepath.Base(root), folder), root: root, problem: err, isFolder: true})
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			name := path.Join(folder, entry.Name())
			found := file{path: filepath.Join(root, name), name: path.Join(filepath.Base(root), name), root: root}
			target, mode, err := follow.Resolve(opened, name)
			switch {
			case errors.Is(err, fs.ErrNotExist): // a link to what has been removed
			case leftOut.Has(target):
			case err != nil || !mode.IsDir():
				found.problem = cmp.Or(err, irregular(mode))
				files = append(files, found)
			case !entered[target]:
				entered[target] = true
				walk(name)
			}
		}
	}
	walk(".")
	return files, nil
}

func irregular(mode fs.FileMode) error {
	if mode.IsRegular() {
		return nil
	}
	return errors.New("it is not an ordinary file")
}

// goneFrom returns the documents under these paths whose files no longer exist.
// Those in a folder that merely cannot be read are not among them.
func goneFrom(paths []string, known byPath) []string {
	var gone []string
	for _, given := range paths {
		root, _ := filepath.Abs(given) // findFiles has checked it
		for path := range known {
			if !within(path, root) {
				continue
			}
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				gone = append(gone, path)
			}
		}
	}
	return sortedSet(gone)
}

func (f file) read() ([]byte, error) {
	if f.problem != nil {
		return nil, f.problem
	}
	if !utf8.ValidString(f.path) {
		return nil, errors.New("its name is not valid UTF-8; rename it")
	}
	if info, err := os.Stat(f.path); err == nil && info.Size() > document.MaxBytes {
		return nil, fmt.Errorf("it is over the limit of %d MB; split it", document.MaxBytes>>20)
	}
	return os.ReadFile(f.path)
}
