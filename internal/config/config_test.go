package config

import (
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/errandbot/errand/internal/erase"
)

type files map[string]string

// load works in a new folder, with the data folder inside it.
func load(t *testing.T, content files, environ ...string) (*Config, error) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range content {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(append([]string{"BOT_DATA_DIR=data"}, environ...), dir)
}

func mustLoad(t *testing.T, content files, environ ...string) *Config {
	t.Helper()
	c, err := load(t, content, environ...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func fromRoot(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// wantProblems expects exactly these lines, each given by its start.
func wantProblems(t *testing.T, err error, starts ...string) {
	t.Helper()
	if err == nil || !slices.EqualFunc(strings.Split(err.Error(), "\n"), starts, strings.HasPrefix) {
		t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(starts, "\n"))
	}
}

func TestDefaults(t *testing.T) {
	c := mustLoad(t, nil, "TZ=Asia/Tokyo")
	if c.Slack != nil || c.Discord != nil || c.Model != "" || c.File != "" || c.APIToken != "" || len(c.Warnings) != 0 {
		t.Errorf("something is on: %+v", c)
	}
	equal(t, []string{c.Listen, c.PublicURL, c.TimeZone.String()}, []string{"127.0.0.1:8080", "http://127.0.0.1:8080", "Asia/Tokyo"})
	equal(t, []int{c.RateLimit, c.MaxTurns, c.Limits.Agent().Rounds}, []int{30, 256, 8})
	equal(t, c.Retention, erase.Retention{})
	if _, err := os.Stat(c.DataDir); err == nil {
		t.Error("loading made the data folder")
	}
}

func TestVariablesBecomeOptions(t *testing.T) {
	c := mustLoad(t, files{".env": "\uFEFFexport SLACK_BOT_TOKEN=\"xoxb-1\"\r\nBOT_RATE_LIMIT=5\r\nBOT_MAX_TURNS=9\r\nDISCORD_TOKEN=x\r\n"},
		"SLACK_APP_TOKEN=xapp-1\n", "SLACK_API_URL=http://127.0.0.1:1/api", "SLACK_AGENT_VIEW=true",
		"DISCORD_BOT_TOKEN=a.b.c", "DISCORD_GUILDS=1, 2", "BOT_RATE_LIMIT=0", "BOT_MAX_TURNS=",
		"ANTHROPIC_API_KEY=k", "BOT_FALLBACK_MODEL=ollama/qwen3", "SEARXNG_URL=http://searxng:8080/",
		"BOT_LISTEN=:9000", "BOT_LOG_LEVEL=DEBUG", "HOME=/home/ana", "BOT_DATA_DIR=~/bot")
	equal(t, c.Slack, &Slack{BotToken: "xoxb-1", AppToken: "xapp-1", EventsListen: "127.0.0.1:3000", APIURL: "http://127.0.0.1:1/api/", AgentView: true})
	equal(t, c.Discord, &Discord{BotToken: "a.b.c", Guilds: []string{"1", "2"}})
	equal(t, []int{c.RateLimit, c.MaxTurns}, []int{0, 9})
	equal(t, []string{strings.Split(c.Model, "/")[0], c.Models.Settings.Fallback, c.Search.SearXNGURL, c.PublicURL, c.LocalPG.Dir},
		[]string{"anthropic", "ollama/qwen3", "http://searxng:8080", "http://127.0.0.1:9000", "/home/ana/bot"})
	equal(t, c.LogLevel, slog.LevelDebug)
	equal(t, c.Warnings, []string{".env:4: DISCORD_TOKEN is not a setting, and is ignored: see .env.example"})
}

func TestAWrongVariableIsNamed(t *testing.T) {
	for environ, want := range map[string]string{
		"SLACK_BOT_TOKEN=xapp-1;SLACK_APP_TOKEN=xoxb-1":                           "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped",
		"SLACK_BOT_TOKEN=xoxp-1;SLACK_APP_TOKEN=xapp-1":                           "SLACK_BOT_TOKEN must be set to the Bot User",
		"SLACK_BOT_TOKEN=xoxb-1;SLACK_APP_TOKEN=abc":                              "SLACK_APP_TOKEN must start with xapp-",
		"SLACK_BOT_TOKEN=xoxb-1;SLACK_SIGNING_SECRET=xapp-1":                      "SLACK_SIGNING_SECRET holds a token",
		"SLACK_BOT_TOKEN=xoxb-1;SLACK_SIGNING_SECRET=s;BOT_LISTEN=127.0.0.1:3000": "SLACK_EVENTS_LISTEN is the same as BOT_LISTEN",

		"SLACK_BOT_TOKEN=xoxb-1":                                      "SLACK_BOT_TOKEN alone receives no messages",
		"SLACK_APP_TOKEN=xapp-1":                                      "SLACK_BOT_TOKEN must be set",
		"BOT_EXTERNAL_LISTEN=:8081":                                   "BOT_EXTERNAL_LISTEN needs a trigger in bot.yaml, or BOT_EXTERNAL_URL",
		"BOT_EXTERNAL_URL=https://a.example":                          "BOT_EXTERNAL_URL needs BOT_EXTERNAL_LISTEN",
		"BOT_EXTERNAL_LISTEN=:8081;BOT_EXTERNAL_URL=http://a.example": "BOT_EXTERNAL_URL must start with https://",
		"SLACK_AGENT_VIEW=maybe":                                      `SLACK_AGENT_VIEW is "maybe"`,
		"DISCORD_API_URL=https://discord.com":                         "DISCORD_API_URL must end in /api/",
		"DISCORD_BOT_TOKEN=Bot a.b.c":                                 "DISCORD_BOT_TOKEN holds a space",
		"DISCORD_BOT_TOKEN=112233445566778899":                        "DISCORD_BOT_TOKEN is not a Discord bot token",
		"DISCORD_GUILDS=1,Home":                                       `DISCORD_GUILDS holds "Home"`,
		"OPENAI_BASE_URL=localhost:8000":                              "OPENAI_BASE_URL is not a base URL",
		"OPEN_METEO_URL=http://meteo/v1":                              "OPEN_METEO_URL ends in /v1",
		"BOT_MODEL=gpt":                                               "BOT_MODEL cannot be used",
		"BOT_FALLBACK_MODEL=anthropic/x":                              "BOT_FALLBACK_MODEL cannot be used: the model anthropic/x needs ANTHROPIC_API_KEY",
		"BOT_ADMIN_TOKEN=admin":                                       "BOT_ADMIN_TOKEN is too short",
		"BOT_API_TOKEN=123456":                                        "BOT_API_TOKEN is too short",
		"BOT_LISTEN=8080":                                             `BOT_LISTEN is "8080": write host:port`,
		"BOT_MAX_TURNS=0":                                             `BOT_MAX_TURNS is "0"`,
		"BOT_TIMEZONE=Oslo":                                           `BOT_TIMEZONE is "Oslo"`,
		"BOT_LOG_LEVEL=loud":                                          `BOT_LOG_LEVEL is "loud"`,
		"BOT_CONFIG=/missing.yaml":                                    "open /missing.yaml: no such file",
		"DATABASE_URL=mysql://db":                                     "DATABASE_URL cannot be read",
	} {
		_, err := load(t, nil, strings.Split(environ, ";")...)
		wantProblems(t, err, want)
	}
}

func TestAllProblemsComeAtOnceAndWithoutSecrets(t *testing.T) {
	_, err := load(t, files{
		".env":     "hunter2-alone\nBOT_RATE_LIMIT=many\nDATABASE_URL=postgres://u:hunter2/x@db:port/d\nMY_TOKEN=hunter2-hunter2\n",
		"bot.yaml": "limits:\n  rounds: ${MY_TOKEN}\n",
	})
	wantProblems(t, err, ".env:1: write NAME=value", ".env:2: BOT_RATE_LIMIT", ".env:3: DATABASE_URL", "bot.yaml:2: rounds")
	if err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is in: %v", err)
	}
}

func TestTheDefaultDataFolder(t *testing.T) {
	for _, c := range []struct {
		system  string
		root    bool
		environ []string
		want    string
	}{
		{"linux", false, []string{"HOME=/h"}, "/h/.local/share/errand"},
		{"linux", false, []string{"HOME=/h", "XDG_DATA_HOME=/x"}, "/x/errand"},
		{"linux", false, []string{"HOME=/h", "XDG_DATA_HOME=here"}, "/h/.local/share/errand"},
		{"linux", true, []string{"HOME=/root"}, "/var/lib/errand"},
		{"darwin", false, []string{"HOME=/h"}, "/h/Library/Application Support/errand"},
	} {
		equal(t, defaultDataDir(newEnvironment(c.environ, t.TempDir()), c.system, c.root), c.want)
	}
}

func TestGeneratedSecretsAreSharedAndPrivate(t *testing.T) {
	dir := "BOT_DATA_DIR=" + filepath.Join(t.TempDir(), "new", "folder")
	keys := make([]string, 16)
	var starts sync.WaitGroup
	for i := range keys {
		c := mustLoad(t, nil, dir)
		starts.Go(func() { keys[i], _ = c.AuditKey() })
	}
	starts.Wait()
	if len(slices.Compact(keys)) != 1 || len(keys[0]) < 32 {
		t.Fatalf("keys: %q", keys)
	}

	c := mustLoad(t, nil, dir)
	secrets := c.Secrets()
	token, err := c.AdminToken()
	if err != nil || token == keys[0] || !slices.Contains(secrets, token) || !slices.Contains(secrets, keys[0]) {
		t.Errorf("token %q, %v; secrets %q", token, err, secrets)
	}
	kept, _ := os.ReadDir(c.DataDir)
	equal(t, len(kept), 3)
	for _, entry := range kept {
		info, _ := entry.Info()
		equal(t, info.Mode(), 0o600)
	}

	given, _ := mustLoad(t, nil, dir, "BOT_AUDIT_KEY=0123456789abcdef").AuditKey()
	equal(t, given, "0123456789abcdef")
}

func TestEverySettingIsInTheExampleAndTheManual(t *testing.T) {
	example, manual := fromRoot(t, ".env.example"), fromRoot(t, "docs/configuration.md")
	uncommented := regexp.MustCompile(`(?m)^# ([A-Z_]+=)`).ReplaceAllString(example, "$1")
	equal(t, mustLoad(t, files{".env": uncommented}).Warnings, nil)

	env := newEnvironment(nil, t.TempDir())
	new(Config).read(env)
	for name := range env.used {
		if slices.Contains([]string{"HOME", "TZ", "XDG_DATA_HOME"}, name) {
			continue
		}
		if !strings.Contains(example, name+"=") || !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("%s is missing from .env.example or docs/configuration.md", name)
		}
	}
}
