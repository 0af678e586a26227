package follow

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"
)

var errBadName = errors.New("its name is not valid UTF-8; rename it")

// isAsset reports whether a name is that of an image, a font, an archive or the
// like. Documents are kept among many of these, and nobody expects them searched.
func isAsset(name string) bool {
	return slices.Contains(assetExtensions, strings.ToLower(path.Ext(name)))
}

var assetExtensions = []string{
	".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".heic", ".bmp", ".tif", ".tiff", ".svg", ".ico", ".psd",
	".mp3", ".m4a", ".wav", ".ogg", ".mp4", ".mov", ".webm", ".css", ".woff", ".woff2", ".ttf", ".otf", ".eot",
	".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".jar", ".exe", ".dmg", ".deb", ".rpm", ".iso", ".wasm", ".pyc",
}

// isHidden also covers the lock files that Office leaves beside an open document.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") }

// newFile describes a file of a folder or repository, without its content.
func newFile(name, linkBase string) Document {
	file := Document{Name: strings.ToValidUTF8(name, "\ufffd")}
	if !utf8.ValidString(name) {
		file.Problem = errBadName
	}
	if linkBase != "" {
		file.Link = strings.TrimSuffix(linkBase, "/") + "/" + escapePath(name)
	}
	return file
}

// versionOf changes with the link too, so that citations follow a change of settings.
func versionOf(file Document, contentHash string) string {
	return digest([]byte(contentHash + file.Link))
}

func escapePath(name string) string { return strings.ReplaceAll(url.PathEscape(name), "%2F", "/") }

// readAtMost gives tooLarge for more than limit bytes.
func readAtMost(r io.Reader, limit int64, tooLarge error) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

// loadNotes returns what an earlier Read saved, or else the zero value.
func loadNotes[T any](file string) (notes T) {
	var saved T
	if data, err := os.ReadFile(file); err != nil || json.Unmarshal(data, &saved) != nil {
		return notes
	}
	return saved
}

// saveNotes need not be atomic: half a file is no JSON, and counts as none.
func saveNotes[T any](file string, notes T) error {
	data, err := json.Marshal(notes)
	if err == nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600))
	}
	if err != nil {
		return fmt.Errorf("cannot write to the cache: %w", err)
	}
	return nil
}
