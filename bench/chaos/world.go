package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeoauth"
	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/fakeservice"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/pgtest"
)

// toolTime keeps tools running for long enough that faults strike in the middle of some.
const toolTime = 150 * time.Millisecond

const configuration = `
actions:
  - name: %[1]s
    description: Open a ticket.
    parameters: {title: {description: What is wrong}}
    url: %[3]s/%[1]s
  - name: %[2]s
    description: Close a ticket.
    parameters: {title: {description: Which one}}
    url: %[3]s/%[2]s
tools:
  %[1]s: {default: allow}
mcp: [{name: notes, url: %[4]s/mcp, auth: person, read_only: [whoami]}]
limits: {approval_wait: %[5]v}
`

// world is one installation, with everything around it.
type world struct {
	plan     plan
	fleet    *fleet
	postgres *pgtest.Cluster
	db       *pgxpool.Pool

	sites    map[chat.Platform]*site
	discord  *fakediscord.Server
	model    *fakemodel.Server
	weather  *fakeweather.Server
	search   *fakesearch.Server
	desk     *fakeservice.Server
	provider *fakeoauth.Server
	// events and external stand before the replicas' listeners of those names.
	events, external *balancer
	crowd            crowd

	dice dice
	log  logbook
	// sent has the message of each question.
	sent []fakechat.Message
	// cuedAt is where the post for each cue belongs.
	cuedAt []fakechat.Place
	// timers are the measurements of recovery that are under way.
	timers sync.WaitGroup
}

// site is a platform and who is on it.
type site struct {
	fakechat.Platform
	people                      []chat.UserID
	dms, channels, help, alerts []fakechat.Place
	// calls counts the bot's calls, and failing says that some are to fail.
	calls   atomic.Int64
	failing atomic.Bool
}

func newSite(platform fakechat.Platform, p plan) *site {
	s, cues := &site{Platform: platform}, len(p.cues)
	s.EnforceLimits(0)
	for i := range p.people {
		s.people = append(s.people, platform.AddUser(fakechat.User{Name: fmt.Sprint("Person ", i)}))
		s.dms = append(s.dms, platform.DM(s.people[i]))
	}
	for i := range p.channels {
		s.channels = append(s.channels, platform.AddChannel(fmt.Sprint("channel-", i)))
	}
	for i := range cues/cuesPerHelpChannel + 1 {
		s.help = append(s.help, platform.AddChannel(fmt.Sprint("help-", i)))
	}
	for i := range cues/cuesPerTrigger + 1 {
		s.alerts = append(s.alerts, platform.AddChannel(fmt.Sprint("alerts-", i)))
	}
	return s
}

// newDesk is the service that is written to. A request takes effect as it arrives.
func newDesk() *fakeservice.Server {
	mux := http.NewServeMux()
	desk := fakeservice.New()
	desk.Start(mux)
	mux.HandleFunc("POST /{tool}", func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			desk.Admit(r, fakeservice.Request{Service: r.PathValue("tool"), Subject: string(body)})
			fakeservice.Reply(w, http.StatusCreated, fakeservice.Object{"done": true})
		}
	})
	return desk
}

func newWorld(ctx context.Context, binary string, p plan) (*world, error) {
	slack, f := fakeslack.New(), &fleet{binary: binary, listeners: []listener{externalListener}}
	w := &world{
		plan: p, fleet: f, dice: dice{random: mathrand.New(mathrand.NewPCG(p.seed, 1))},
		discord: fakediscord.New(), model: fakemodel.New(p.respond), weather: fakeweather.New(), search: fakesearch.New(), desk: newDesk(),
		provider: fakeoauth.New(), events: newBalancer(f, eventsListener), external: newBalancer(f, externalListener),
	}
	w.sites = map[chat.Platform]*site{chat.Slack: newSite(slack, p), chat.Discord: newSite(w.discord, p)}
	if p.events {
		f.listeners = append(f.listeners, eventsListener)
		slack.SendEventsTo(w.events.Listener.Addr().String())
	}
	if p.isBrief() {
		slack.SetRetries(3*time.Second, 0, 3*time.Second, 3*time.Second, 3*time.Second)
	}
	w.model.SetRecording(false)
	for _, service := range []*fakeservice.Server{w.weather.Server, w.search.Server} {
		service.SetHook(func(fakeservice.Request) fakeservice.Fault { return fakeservice.Fault{Delay: toolTime} })
	}
	w.desk.SetHook(func(request fakeservice.Request) fakeservice.Fault {
		if request.Service == guardedTool {
			w.crowd.note(step{question: questionIn(request.Subject), act: written})
		}
		return fakeservice.Fault{Delay: toolTime}
	})
	if err := w.install(ctx); err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *world) install(ctx context.Context) (err error) {
	f := w.fleet
	if f.dir, err = os.MkdirTemp("", "errand-chaos-"); err != nil {
		return err
	}
	if w.postgres, err = pgtest.NewCluster(ctx, pgtest.Fsync); err != nil {
		return err
	}
	if w.db, err = pgxpool.New(context.WithoutCancel(ctx), w.postgres.URL()); err != nil {
		return err
	}
	f.env = slices.Concat(w.sites[chat.Slack].Env(), w.discord.Env(), w.model.Env(), w.weather.Env(), w.search.Env(), []string{
		"DATABASE_URL=" + w.postgres.URL(), "BOT_RATE_LIMIT=0", "BOT_PYTHON=off",
		"BOT_AUDIT_KEY=" + strings.Repeat(rand.Text(), 2), "BOT_SECRET_KEY=" + strings.Repeat(rand.Text(), 2),
		"BOT_EXTERNAL_LISTEN=127.0.0.1:0", "BOT_EXTERNAL_URL=https://" + externalHost,
		"SLACK_EVENTS_LISTEN=127.0.0.1:0", // this overrides the stand-in's setting, which is the balancer's address
	})
	settings := w.cueConfiguration() + fmt.Sprintf(configuration, writeTool, guardedTool, w.desk.URL, w.provider.URL, w.plan.approvalWait())
	err = errors.Join(
		os.WriteFile(filepath.Join(f.dir, "bot.yaml"), []byte(settings), 0o600),
		os.WriteFile(filepath.Join(f.dir, "leave.md"), []byte(handbook), 0o600))
	if output, failed := f.command(ctx, 0, "docs", "add", "leave.md", "--platform", "slack", "--platform", "discord").CombinedOutput(); failed != nil {
		return fmt.Errorf("bot docs add: %w: %s", errors.Join(err, failed), output)
	}
	return err
}

// warmUp starts the replicas, and has everyone greet the bot in a DM: Discord
// gives a bot no way to find a first-ever DM that it missed.
func (w *world) warmUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for slot := range replicas {
		if err := w.fleet.start(ctx, slot); err != nil {
			return err
		}
		if _, err := w.fleet.replica(slot).WaitReady(ctx); err != nil {
			return err
		}
	}
	if err := w.connectFirst(ctx); err != nil {
		return err
	}
	for _, s := range w.sites {
		for _, person := range s.people {
			s.Say(fakechat.Post{Place: s.DM(person), User: person, Text: "Hello"})
			_, err := s.Board().Wait(ctx, s.DM(person), func(replies []fakechat.Message) bool {
				return slices.ContainsFunc(repliesIn(replies), func(r reply) bool { return r.ended })
			})
			if err != nil {
				return err
			}
		}
		if s.Faults().Set(func(fakechat.Call) fakechat.Fault { return w.meetCall(s) }); w.plan.limits {
			s.EnforceLimits(1)
		}
	}
	return nil
}

func (w *world) close() error {
	w.fleet.kill()
	for _, s := range w.sites {
		s.Close()
	}
	w.model.Close()
	w.weather.Close()
	w.search.Close()
	w.desk.Close()
	w.provider.Close()
	w.events.Close()
	w.external.Close()
	if w.db != nil {
		w.db.Close()
	}
	err := os.RemoveAll(w.fleet.dir)
	if w.postgres != nil {
		err = errors.Join(err, w.postgres.Close())
	}
	return err
}
