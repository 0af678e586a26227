//go:build unix

package localpg

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

// installed lays out programs as Debian does, which only tell their version.
func installed(t *testing.T, versions ...int) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, version := range versions {
		bin := fmt.Sprintf("%s/%d/bin", root, version)
		must(t, os.MkdirAll(bin, 0o700))
		for _, name := range []string{"postgres", "pg_controldata"} {
			script := fmt.Sprintf("#!/bin/sh\necho '%s (PostgreSQL) %d.4 (Debian %[2]d.4-1)'\n", name, version)
			must(t, os.WriteFile(filepath.Join(bin, name), []byte(script), 0o700))
		}
	}
	return root
}

func TestTheVersionOfTheDataIsChosen(t *testing.T) {
	root := installed(t, 9, 15, 16)
	f := finder{patterns: []string{root + "/*/bin/postgres"}, download: embedded.DownloadProvider{Offline: true, CacheDir: t.TempDir()}}
	for version, want := range map[int]string{0: "/16/bin", 15: "/15/bin"} {
		if got, err := f.find(t.Context(), version); got != root+want {
			t.Errorf("version %d: got %q, %v", version, got, err)
		}
	}
	if _, err := f.find(t.Context(), 17); err == nil || !strings.Contains(err.Error(), installCommand(packageManager(), 17)) {
		t.Errorf("a missing version: %v", err)
	}
}

func TestAWrongSettingIsNotPassedOver(t *testing.T) {
	root := installed(t, 12, 15, 16)
	for _, c := range []struct {
		setting string
		version int
		want    string
	}{
		{"/16/bin", 15, "holds PostgreSQL 16, but the data was written by 15"},
		{"/12/bin", 0, "version 14 or later"},
		{"/16", 0, "must be the folder that holds postgres"},
	} {
		f := finder{setting: root + c.setting, patterns: []string{root + "/*/bin/postgres"}}
		if _, err := f.find(t.Context(), c.version); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", c.setting, err)
		}
	}
}

// Only the genuine archive passes the pinned checksum, so a stand-in can show only the refusal.
func TestADownloadThatIsNotThePinnedOneIsRefused(t *testing.T) {
	var asked atomic.Value
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path)
		fmt.Fprint(w, "something else")
	}))
	defer mirror.Close()
	f := finder{download: embedded.DownloadProvider{BaseURL: mirror.URL, CacheDir: t.TempDir()}, logger: slog.New(slog.DiscardHandler)}

	_, err := f.find(t.Context(), 0)
	if err == nil || !strings.Contains(err.Error(), "SHA-256 mismatch") || !strings.Contains(err.Error(), installCommand(packageManager(), 0)) {
		t.Errorf("got %v", err)
	}
	if path, _ := asked.Load().(string); !strings.Contains(path, "postgresql-"+string(downloads[newVersion])) {
		t.Errorf("asked for %q", path)
	}
}

func TestInstallCommandsNameTheVersion(t *testing.T) {
	for manager, want := range map[string]string{
		"apt-get": "sudo apt-get install postgresql-15",
		"dnf":     "sudo dnf install postgresql15-server",
		"brew":    "brew install postgresql@15",
	} {
		if got := installCommand(manager, 15); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADownloadThatCannotBeLoadedLeadsToTheInstallCommand(t *testing.T) {
	bin := installed(t, 17) + "/17/bin"
	must(t, checkRuns(t.Context(), bin, 0))

	const loader = "libc.so.6: version GLIBC_2.36 not found"
	must(t, os.WriteFile(filepath.Join(bin, "postgres"), []byte("#!/bin/sh\necho '"+loader+"' >&2; exit 1\n"), 0o700))
	err := checkRuns(t.Context(), bin, 0)
	if err == nil || !strings.Contains(err.Error(), loader) || !strings.Contains(err.Error(), installCommand(packageManager(), 0)) {
		t.Errorf("got %v", err)
	}
}
