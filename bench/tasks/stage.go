package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/testkit/rig"
)

// askerZone is the time zone of everyone in the tasks.
const askerZone = "Europe/Oslo"

const configuration = `
model: %s
limits: {turn_time: %v, rounds: %d}
fetch: {allow: [127.0.0.1]}
actions:
  - name: open_ticket
    description: Open a ticket with the IT help desk.
    parameters: {title: {description: What is wrong}}
    url: %s/tickets
`

var modelVariable = regexp.MustCompile(`^(BOT_MODEL=|(OPENAI|ANTHROPIC|GEMINI|AZURE_OPENAI|OLLAMA)_|(?i:https_proxy=|no_proxy=)|SSL_CERT_)`)

// modelEnv picks the variables that lead to the model. The bot gets no others, so it cannot join a real workspace or database.
func modelEnv(environ []string) []string {
	return slices.DeleteFunc(environ, func(setting string) bool { return !modelVariable.MatchString(setting) })
}

// stage is one running bot, with stand-ins for all but its model.
type stage struct {
	options
	dir      string
	bot      *rig.Process
	postgres *pgtest.Cluster
	db       *pgx.Conn

	slack   *fakeslack.Server
	weather *fakeweather.Server
	search  *fakesearch.Server
	web     *httptest.Server
	// ana asks, and the others are her colleagues.
	ana    chat.UserID
	people map[string]chat.UserID
}

func newStage(ctx context.Context, o options) (*stage, error) {
	s := &stage{options: o, slack: fakeslack.New(), weather: fakeweather.New(), search: fakesearch.New(), web: newWeb(), people: map[string]chat.UserID{}}
	s.slack.EnforceLimits(0)
	for _, name := range []string{"Ana", "Bo", "Chen", "Dara"} {
		s.people[name] = s.slack.AddUser(fakechat.User{Name: name, TimeZone: askerZone})
	}
	s.ana = s.people["Ana"]
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// newWeb serves the pages, and the help desk.
func newWeb() *httptest.Server {
	mux := http.NewServeMux()
	for _, p := range pages {
		mux.HandleFunc("GET /"+p.path, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, "<!DOCTYPE html><title>%s</title><article><h1>%[1]s</h1><p>%s</p><p>%s</p></article>", p.title, p.snippet, p.rest)
		})
	}
	mux.HandleFunc("POST /tickets", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "Opened ticket IT-4821.") // the bot may have gone
	})
	return httptest.NewServer(mux)
}

func (s *stage) start(ctx context.Context) (err error) {
	if s.dir, err = os.MkdirTemp("", "errand-tasks-"); err != nil {
		return err
	}
	binary, err := rig.Build(ctx, s.dir)
	if err != nil {
		return err
	}
	if s.postgres, err = pgtest.NewCluster(ctx, pgtest.NoFsync); err != nil {
		return err
	}
	if s.db, err = pgx.Connect(ctx, s.postgres.URL()); err != nil {
		return err
	}
	err = errors.Join(
		os.WriteFile(filepath.Join(s.dir, "bot.yaml"), fmt.Appendf(nil, configuration, s.settings, s.turnTime, s.rounds, s.web.URL), 0o600),
		os.WriteFile(filepath.Join(s.dir, "handbook.md"), []byte(handbook), 0o600))
	if err != nil {
		return err
	}
	// Without Python, every machine offers the same tools.
	env := slices.Concat([]string{"DATABASE_URL=" + s.postgres.URL(), "BOT_RATE_LIMIT=0", "BOT_PYTHON=off"},
		s.modelEnv, s.slack.Env(), s.weather.Env(), s.search.Env())
	if output, err := rig.Command(ctx, s.dir, env, binary, "docs", "add", "handbook.md").CombinedOutput(); err != nil {
		return fmt.Errorf("bot docs add: %w: %s", err, output)
	}
	if s.bot, err = rig.Start(rig.Command(ctx, s.dir, env, binary, "serve")); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	_, err = s.bot.WaitReady(ctx)
	return err
}

func (s *stage) close() error {
	if s.bot != nil {
		s.bot.Kill()
	}
	s.slack.Close()
	s.weather.Close()
	s.search.Close()
	s.web.Close()
	err := os.RemoveAll(s.dir)
	if s.db != nil {
		err = errors.Join(err, s.db.Close(context.Background()))
	}
	if s.postgres != nil {
		err = errors.Join(err, s.postgres.Close())
	}
	return err
}
