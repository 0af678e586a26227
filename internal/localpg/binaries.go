//go:build unix

package localpg

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	embedded "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	oldestVersion = 14
	// newVersion is downloaded for a folder that has no data yet.
	newVersion = 17
)

// The library holds a SHA-256 for each of these releases.
var downloads = map[int]embedded.PostgresVersion{15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18}

// finder locates PostgreSQL's programs.
type finder struct {
	// setting, if not empty, is the only folder to look in.
	setting string
	// patterns match the places where "postgres" may be, the best first.
	patterns []string
	download embedded.DownloadProvider
	logger   *slog.Logger
}

func systemFinder(options Options) finder {
	f := finder{
		setting: options.BinDir,
		patterns: []string{
			"/usr/lib/postgresql/*/bin/postgres",          // Debian, Ubuntu
			"/usr/pgsql-*/bin/postgres",                   // Red Hat
			"/usr/libexec/postgresql*/postgres",           // Alpine
			"/opt/homebrew/opt/postgresql@*/bin/postgres", // Homebrew
			"/usr/local/opt/postgresql@*/bin/postgres",    // Homebrew on Intel
			"/Applications/Postgres.app/Contents/Versions/*/bin/postgres",
		},
		download: embedded.DownloadProvider{Offline: options.Offline},
		logger:   options.Logger,
	}
	if onPath, err := exec.LookPath("postgres"); err == nil {
		f.patterns = slices.Insert(f.patterns, 0, onPath)
	}
	if os.Geteuid() == 0 {
		// The default is in root's home, where PostgreSQL's account cannot go.
		f.download.CacheDir = "/var/cache/errand-postgres"
	}
	return f
}

// find returns the folder of programs of a major version. Version 0 is any that is supported.
func (f finder) find(ctx context.Context, version int) (string, error) {
	if f.setting != "" {
		return f.checkSetting(ctx, version)
	}
	for _, pattern := range f.patterns {
		matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		for _, program := range slices.Backward(matches) {
			if bin, found, err := inspect(ctx, program); err == nil && suits(found, version) {
				return bin, nil
			}
		}
	}
	bin, err := f.fetch(ctx, cmp.Or(version, newVersion))
	if err != nil {
		return "", notInstalled(version, fmt.Errorf("it was not downloaded (%w)", err))
	}
	return bin, checkRuns(ctx, bin, version)
}

func notInstalled(version int, noDownload error) error {
	missing := "PostgreSQL is not installed"
	if version != 0 {
		missing = fmt.Sprintf("the data was written by PostgreSQL %d, which is not installed", version)
	}
	return fmt.Errorf("%s, and %w.\nInstall it with: %s\nOr set BOT_POSTGRES_BIN to its bin folder, or DATABASE_URL to another server",
		missing, noDownload, installCommand(packageManager(), version))
}

// checkRuns finds a download that needs a newer C library than this system's, or a library that it lacks.
func checkRuns(ctx context.Context, bin string, version int) error {
	said, err := exec.CommandContext(ctx, filepath.Join(bin, "postgres"), "--version").CombinedOutput()
	if err != nil {
		cause, _, _ := strings.Cut(string(said), "\n")
		return notInstalled(version, fmt.Errorf("the downloaded one does not run on this system (%s)", cmp.Or(cause, err.Error())))
	}
	return nil
}

func suits(found, wanted int) bool {
	return found == wanted || wanted == 0 && found >= oldestVersion
}

func (f finder) checkSetting(ctx context.Context, version int) (string, error) {
	bin, found, err := inspect(ctx, filepath.Join(f.setting, "postgres"))
	switch {
	case err != nil:
		return "", fmt.Errorf("BOT_POSTGRES_BIN must be the folder that holds postgres and initdb: %w", err)
	case suits(found, version):
		return bin, nil
	case version == 0:
		return "", fmt.Errorf("BOT_POSTGRES_BIN holds PostgreSQL %d: point it at version %d or later", found, oldestVersion)
	default:
		return "", fmt.Errorf("BOT_POSTGRES_BIN holds PostgreSQL %d, but the data was written by %d: point it at that version, or unset it", found, version)
	}
}

// inspect returns the real folder of a postgres program, and its major version.
func inspect(ctx context.Context, program string) (bin string, version int, err error) {
	if program, err = filepath.EvalSymlinks(program); err != nil {
		return "", 0, err
	}
	if bin, err = filepath.Abs(filepath.Dir(program)); err != nil {
		return "", 0, err
	}
	// Of the server's programs this one loads the fewest libraries, and it is asked at every start.
	said, err := exec.CommandContext(ctx, filepath.Join(bin, "pg_controldata"), "--version").Output()
	if err != nil {
		return "", 0, err
	}
	_, err = fmt.Sscanf(string(said), "pg_controldata (PostgreSQL) %d", &version)
	return bin, version, err
}

func (f finder) fetch(ctx context.Context, version int) (string, error) {
	release, pinned := downloads[version]
	if !pinned {
		return "", fmt.Errorf("no download of version %d is pinned", version)
	}
	request := embedded.BinaryRequest{Version: release, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH}
	cache := f.download
	cache.Offline = true
	installation, err := cache.Acquire(ctx, request)
	if err != nil && !f.download.Offline {
		f.logger.Info("PostgreSQL is not installed: downloading it, once", "version", release, "from", "github.com/theseus-rs/postgresql-binaries")
		installation, err = f.download.Acquire(ctx, request)
	}
	if err != nil {
		return "", err
	}
	if err := installation.Release(); err != nil {
		return "", err
	}
	if f.download.CacheDir != "" {
		// The library makes both folders private, and PostgreSQL runs as another user.
		for _, dir := range []string{f.download.CacheDir, filepath.Dir(installation.Dir)} {
			if err := os.Chmod(dir, 0o755); err != nil {
				return "", err
			}
		}
	}
	return filepath.Join(installation.Dir, "bin"), nil
}

func packageManager() string {
	for _, name := range []string{"apt-get", "dnf", "apk"} {
		if _, err := exec.LookPath(name); err == nil {
			return name
		}
	}
	return "brew"
}

func installCommand(manager string, version int) string {
	commands := map[string]struct{ latest, exact string }{
		"apt-get": {"sudo apt-get install postgresql", "sudo apt-get install postgresql-N"},
		"dnf":     {"sudo dnf install postgresql-server (on RHEL 9, after: sudo dnf module enable postgresql:16)", "sudo dnf install postgresqlN-server"},
		"apk":     {"sudo apk add postgresql", "sudo apk add postgresqlN"},
		"brew":    {fmt.Sprint("brew install postgresql@", newVersion), "brew install postgresql@N"},
	}[manager]
	if version == 0 {
		return commands.latest
	}
	return strings.Replace(commands.exact, "N", fmt.Sprint(version), 1)
}
