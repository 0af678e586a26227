package terminal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/errandbot/errand/chat"
)

var unsafeInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func attach(path string) (chat.Attachment, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return chat.Attachment{}, err
	}
	info, err := os.Stat(absolute)
	if err != nil {
		return chat.Attachment{}, fmt.Errorf("cannot attach %s: %w", path, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		return chat.Attachment{}, fmt.Errorf("cannot attach %s: it is not a regular file; name one file at a time", path)
	}
	return chat.Attachment{Name: info.Name(), Size: info.Size(), Ref: absolute}, nil
}

// Download implements chat.Adapter.
func (a *Adapter) Download(_ context.Context, _ chat.Message, attachment chat.Attachment) (io.ReadCloser, error) {
	return os.Open(attachment.Ref)
}

// save returns the paths of the files that it could write.
func save(dir string, files []chat.File) ([]string, error) {
	paths := []string{}
	for _, file := range files {
		path, err := saveNew(cmp.Or(dir, "."), file)
		if err != nil {
			return paths, fmt.Errorf("the answer's file %q was not saved: %w", file.Name, err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// saveNew overwrites nothing. The name may be a model's, so it cannot leave the
// folder or make a dotfile.
func saveNew(dir string, file chat.File) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := cmp.Or(strings.TrimLeft(unsafeInName.ReplaceAllString(filepath.Base(file.Name), "-"), ".-"), "file")
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 2; ; n++ {
		path := filepath.Join(dir, name)
		out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			name = fmt.Sprintf("%s-%d%s", stem, n, extension)
			continue
		} else if err != nil {
			return "", err
		}
		_, err = out.Write(file.Data)
		return path, errors.Join(err, out.Close())
	}
}
