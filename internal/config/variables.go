package config

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // People's zones must resolve on machines that have no zone files.

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/internal/oauth"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/tools/search"
	"github.com/errandbot/errand/tools/weather"
)

// The most workers that a River queue takes.
const mostTurns = 10_000

func (c *Config) readServer(env *environment) {
	c.Listen = env.address("BOT_LISTEN", "127.0.0.1:8080")
	if c.PublicURL = env.url("BOT_PUBLIC_URL"); c.PublicURL == "" {
		host, port, _ := net.SplitHostPort(c.Listen) // a wrong address is already refused
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		c.PublicURL = "http://" + net.JoinHostPort(host, port)
	}
	c.adminToken = env.ownSecret("BOT_ADMIN_TOKEN")
	c.auditKey = env.ownSecret("BOT_AUDIT_KEY")
	c.secretKey = env.ownSecret("BOT_SECRET_KEY")
	c.APIToken = env.ownSecret("BOT_API_TOKEN")
	c.RateLimit = env.number("BOT_RATE_LIMIT", 30, 0, 1_000_000)
	c.MaxTurns = env.number("BOT_MAX_TURNS", 256, 1, mostTurns)

	if level := env.text("BOT_LOG_LEVEL", "info"); c.LogLevel.UnmarshalText([]byte(level)) != nil {
		env.refuse("BOT_LOG_LEVEL", "is %q: use debug, info, warn or error", level)
	}
	c.TimeZone = machineZone(env)
	if name := env.text("BOT_TIMEZONE", ""); name != "" {
		var err error
		if c.TimeZone, err = time.LoadLocation(name); err != nil {
			env.refuse("BOT_TIMEZONE", "is %q: use a name such as Europe/Oslo, America/New_York or UTC", name)
		}
	}
}

func (c *Config) readExternal(env *environment) {
	if env.text("BOT_EXTERNAL_LISTEN", "") != "" {
		c.ExternalListen = env.address("BOT_EXTERNAL_LISTEN", "127.0.0.1:8081")
	}
	c.ExternalURL = env.url("BOT_EXTERNAL_URL")
	switch hasURL := env.text("BOT_EXTERNAL_URL", "") != ""; {
	case hasURL && c.ExternalListen == "":
		env.refuse("BOT_EXTERNAL_URL", "needs BOT_EXTERNAL_LISTEN, the address that it leads to, such as 127.0.0.1:8081")
	case c.ExternalURL != "" && !oauth.Secure(c.ExternalURL):
		env.refuse("BOT_EXTERNAL_URL", "must start with https://, unless it is on localhost: sign-ins pass through it")
	}
}

// machineZone prefers the zone's real name to "Local", which a schedule would
// store, and another replica would read as its own.
func machineZone(env *environment) *time.Location {
	name := strings.TrimPrefix(env.text("TZ", ""), ":")
	if name == "" {
		link, _ := os.Readlink("/etc/localtime") // with no link, there is no name
		_, name, _ = strings.Cut(link, "zoneinfo/")
	}
	if zone, err := time.LoadLocation(name); name != "" && err == nil {
		return zone
	}
	return time.Local
}

func (c *Config) readStorage(env *environment) {
	if c.DataDir = env.path("BOT_DATA_DIR"); c.DataDir == "" {
		c.DataDir = defaultDataDir(env, runtime.GOOS, os.Geteuid() == 0)
	}
	if !filepath.IsAbs(c.DataDir) {
		env.refuse("BOT_DATA_DIR", "is needed, because this user has no home folder: set it to a folder for the bot's data")
	} else if info, err := os.Stat(c.DataDir); err == nil && !info.IsDir() {
		env.refuse("BOT_DATA_DIR", "must be a folder, and %s is a file", c.DataDir)
	}
	c.LocalPG = localpg.Options{Dir: c.DataDir, BinDir: env.path("BOT_POSTGRES_BIN")}

	if c.DatabaseURL = env.text("DATABASE_URL", ""); c.DatabaseURL == "" {
		return
	}
	env.keepSecret(env.text("PGPASSWORD", ""))
	// The parser's own words can quote part of a password.
	database, err := pgconn.ParseConfig(c.DatabaseURL)
	if missing, ok := errors.AsType[*fs.PathError](err); ok {
		env.refuse("DATABASE_URL", "names a file that cannot be read: %v", missing)
	} else if err != nil {
		env.refuse("DATABASE_URL", "cannot be read: write postgres://user:password@host:5432/database, with any of @ : / ? # %% in the password percent-encoded, and check its options")
	} else {
		env.keepSecret(database.Password)
	}
}

// defaultDataDir is relative when there is no home to put it in.
func defaultDataDir(env *environment, system string, root bool) string {
	home, xdg := env.text("HOME", "."), env.text("XDG_DATA_HOME", "")
	switch {
	case system == "windows":
		return filepath.Join(env.text("LOCALAPPDATA", ""), "errand")
	case system == "darwin" && root:
		return "/Library/Application Support/errand"
	case root:
		return "/var/lib/errand"
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, "errand")
	case system == "darwin":
		return filepath.Join(home, "Library/Application Support/errand")
	default:
		return filepath.Join(home, ".local/share/errand")
	}
}

func (c *Config) readProviders(env *environment) {
	endpoint := func(key, url string) models.Endpoint {
		return models.Endpoint{Key: env.secret(key), BaseURL: env.url(url)}
	}
	c.Models = models.Options{
		OpenAI:          endpoint("OPENAI_API_KEY", "OPENAI_BASE_URL"),
		Anthropic:       endpoint("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
		Gemini:          endpoint("GEMINI_API_KEY", "GEMINI_BASE_URL"),
		Azure:           endpoint("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"),
		Transcription:   endpoint("BOT_TRANSCRIPTION_KEY", "BOT_TRANSCRIPTION_URL"),
		AzureDeployment: env.text("AZURE_OPENAI_DEPLOYMENT", ""),
		// Ollama's own variable, which need not be a URL.
		Ollama: models.Endpoint{Key: env.secret("OLLAMA_API_KEY"), BaseURL: env.text("OLLAMA_HOST", "")},

		AnthropicWorkspace:  env.headerValue("ANTHROPIC_WORKSPACE_ID"),
		OllamaContext:       env.number("OLLAMA_CONTEXT_LENGTH", models.DefaultOllamaContext, 0, 1<<24),
		StreamFirstResponse: env.flag("BOT_STREAM_FIRST_RESPONSE"),
	}
	env.keepPassword(c.Models.Ollama.BaseURL)
}

func (c *Config) readPython(env *environment) {
	switch c.Python = env.text("BOT_PYTHON", "python3"); {
	case c.Python == "off":
		c.Python = ""
	case strings.Contains(c.Python, "/"):
		c.Python = env.path("BOT_PYTHON")
	}
	paths := []string{c.DataDir, c.File, env.workDir, filepath.Join(env.workDir, ".env"), env.text("HOME", "")}
	c.Private = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) })
}

func (c *Config) readTools(env *environment) {
	origin := func(name string) string {
		value := env.url(name)
		if strings.HasSuffix(value, "/v1") {
			env.refuse(name, "ends in /v1: leave that out")
		}
		return value
	}
	c.Weather = weather.Options{
		APIKey:       env.secret("OPEN_METEO_API_KEY"),
		ForecastURL:  origin("OPEN_METEO_URL"),
		GeocodingURL: origin("OPEN_METEO_GEOCODING_URL"),
		WttrURL:      env.url("WTTR_URL"),
	}
	c.Search = search.Options{
		SearXNGURL: env.url("SEARXNG_URL"),
		TavilyKey:  env.secret("TAVILY_API_KEY"),
		TavilyURL:  env.url("TAVILY_URL"),
		BraveKey:   env.secret("BRAVE_API_KEY"),
		BraveURL:   origin("BRAVE_URL"),
	}
}
