package skill

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// What one skill may hold.
const (
	MaxFiles     = 1000
	MaxBytes     = 50 << 20
	maxFileBytes = 20 << 20
	maxDepth     = 12
)

// File is one of a skill's.
type File struct {
	// Path has slashes, and starts at the skill's folder.
	Path string
	Size int64
}

// ignored names are no part of a skill: they are where secrets and installed packages collect.
func ignored(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"node_modules", "__pycache__", "__MACOSX", "venv"}, name)
}

// Files lists the regular files, those nearest the top first. A link counts only if it stays within the skill.
func (s *Skill) Files() (files []File, err error) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, withoutPath("its folder", err)
	}
	defer root.Close()
	var size int64
	for dirs, entries := []string{"."}, 0; len(dirs) > 0; dirs = dirs[1:] {
		found, err := fs.ReadDir(root.FS(), dirs[0])
		if err != nil {
			return nil, withoutPath(dirs[0], err)
		}
		for _, entry := range found {
			name := path.Join(dirs[0], entry.Name())
			info, err := root.Stat(name)
			switch {
			case err != nil || ignored(entry.Name()):
				continue
			case info.IsDir() && strings.Count(name, "/") < maxDepth:
				dirs = append(dirs, name)
			case info.Mode().IsRegular():
				files, size = append(files, File{name, info.Size()}), size+info.Size()
			}
			if entries++; entries > MaxFiles || size > MaxBytes {
				return nil, fmt.Errorf("it holds more than %d files and folders, or %d MB: move out what it does not need", MaxFiles, MaxBytes>>20)
			}
		}
	}
	return files, nil
}

// Read returns one of the Files. No path leads out of the skill.
func (s *Skill) Read(name string) ([]byte, error) {
	if slices.ContainsFunc(strings.Split(name, "/"), ignored) {
		return nil, fmt.Errorf("%s is no part of the skill", name)
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, withoutPath("its folder", err)
	}
	defer root.Close()
	switch info, err := root.Stat(name); {
	case err != nil:
		return nil, withoutPath(name, err)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is over the limit of %d MB", name, maxFileBytes>>20)
	}
	data, err := root.ReadFile(name)
	return data, withoutPath(name, err)
}

// withoutPath keeps the machine's layout out of what a model is told.
func withoutPath(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s cannot be read: %w", name, failure.Err)
	}
	return err
}

// Text decodes a file that is UTF-8 or has a byte order mark.
func Text(data []byte) (text string, ok bool) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text = strings.ReplaceAll(string(data), "\r\n", "\n")
	return text, err == nil && utf8.ValidString(text) && !strings.Contains(text, "\x00")
}
