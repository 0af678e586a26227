// Package slack connects Errand to one Slack workspace, over Socket Mode or the
// signed Events API.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	slackgo "github.com/slack-go/slack"
	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// Options are the settings of an Adapter.
type Options struct {
	BotToken string
	// AppToken selects Socket Mode. Without it the adapter serves the Events API
	// on EventsListen, and checks each request against SigningSecret.
	AppToken      string
	SigningSecret string
	// EventsListen is a host:port, by default 127.0.0.1:3000.
	EventsListen string
	// APIURL is the base of the Web API, by default Slack's own.
	APIURL string
	// AgentView says that the app was created with Slack's agent view.
	AgentView bool
}

// timing holds the waits that tests shorten.
type timing struct {
	// ping is how often the socket is probed. After two unanswered probes the
	// adapter is not ready, and after three it reconnects.
	ping time.Duration
	// hold is how long an event that fails is tried again in its place in the
	// queue, before catching up has to fetch it.
	hold time.Duration
	// save is how often the cursor is stored, and so how soon a new replica is noticed.
	save time.Duration
	// overlap keeps the cursor behind the clock, for events that are on their
	// way and clocks that differ.
	overlap time.Duration
	// abandoned is how long a replica may leave its cursor unsaved before
	// another catches up in its stead.
	abandoned time.Duration
	// stream is how long a stream is used; Slack ends it after about five minutes.
	stream time.Duration
}

var defaultTiming = timing{
	ping: 5 * time.Second, hold: 2 * time.Minute, save: time.Second,
	overlap: 15 * time.Second, abandoned: 30 * time.Second, stream: 4 * time.Minute,
}

// Adapter is Errand's presence in a workspace.
type Adapter struct {
	options   Options
	timing    timing
	state     chat.State
	log       *slog.Logger
	api       *api
	directory *directory
	budget    budget
	running   atomic.Pointer[receiver]
}

var _ chat.Service = (*Adapter)(nil)

// New makes an adapter without contacting Slack. Only Run uses the state.
func New(options Options, state chat.State, logger *slog.Logger) *Adapter {
	options.EventsListen = cmp.Or(options.EventsListen, "127.0.0.1:3000")
	options.APIURL = strings.TrimSuffix(cmp.Or(options.APIURL, slackgo.APIURL), "/") + "/"
	api := newAPI(options)
	return &Adapter{
		options: options, timing: defaultTiming, state: state, api: api, directory: &directory{api: api},
		log: logger.With("platform", chat.Slack),
	}
}

// Platform implements chat.Adapter.
func (a *Adapter) Platform() chat.Platform { return chat.Slack }

// Traits implements chat.Adapter.
func (a *Adapter) Traits() chat.Traits { return chat.Traits{Hosted: true, Schedules: true} }

// Identity implements chat.Service. It is the workspace's ID.
func (a *Adapter) Identity(ctx context.Context) (string, error) {
	self, err := a.directory.identity(ctx)
	return self.team, err
}

// Serves implements chat.Adapter.
func (a *Adapter) Serves(ctx context.Context, room chat.Room) (bool, error) {
	team, err := a.Identity(ctx)
	return err == nil && team == room.Workspace, err
}

// Ready implements chat.Service.
func (a *Adapter) Ready() error {
	r := a.running.Load()
	switch {
	case r == nil || r.links.Load() == 0:
		return errors.New("not connected to Slack")
	case a.options.AppToken != "" && time.Since(r.lastHeard()) > 2*a.timing.ping:
		return errors.New("the connection to Slack has gone silent")
	}
	return nil
}

// Run implements chat.Service.
func (a *Adapter) Run(ctx context.Context, inbox chat.Inbox) error {
	if a.options.AppToken == "" && a.options.SigningSecret == "" {
		return errors.New("set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API")
	}
	r, err := a.newReceiver(ctx, inbox)
	if err == nil {
		a.running.Store(r)
		defer a.running.Store(nil)
		err = r.run(ctx)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// receiver is one run of the adapter's inbound half.
type receiver struct {
	*Adapter
	self      identity
	inbox     chat.Inbox
	lanes     lanes
	cursor    *cursor
	committed recentSet
	commits   chan struct{} // bounds the calls to the inbox
	fatal     chan error
	links     atomic.Int32 // open sockets, or the listener
	heard     atomic.Int64 // when the socket last showed life, in Unix nanoseconds
	// repairsFailing is since when every read by repair has failed, likewise, or zero.
	repairsFailing atomic.Int64
}

const maxCommits = 64

// newReceiver waits until Slack and the database both answer.
func (a *Adapter) newReceiver(ctx context.Context, inbox chat.Inbox) (*receiver, error) {
	r := &receiver{Adapter: a, inbox: inbox, commits: make(chan struct{}, maxCommits), fatal: make(chan error, 1)}
	for pause := (clock.Backoff{Next: firstPause, Limit: 10 * time.Second}); ; {
		var err error
		if r.self, err = a.directory.identity(ctx); isRefusal(err) {
			return nil, botTokenError(err)
		}
		if err == nil {
			r.cursor, err = loadCursor(ctx, a.state, r.self.team, a.timing)
		}
		if err == nil {
			break
		}
		a.log.Warn("cannot start yet", "error", err)
		if err := pause.Wait(ctx); err != nil {
			return nil, err
		}
	}
	if missing := r.self.lacks(vitalScopes); len(missing) > 0 {
		return nil, fmt.Errorf("the Slack app lacks the scopes %s: %s", strings.Join(missing, ", "), fixScopes)
	}
	return r, nil
}

func botTokenError(err error) error {
	return fmt.Errorf("SLACK_BOT_TOKEN is refused (%w): %s", err, fixBotToken)
}

func (r *receiver) run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error {
		if r.options.AppToken != "" {
			return r.keepConnected(running)
		}
		return r.serveEvents(running)
	})
	group.Go(func() error { return r.keepCursor(running) })
	group.Go(func() error { return r.closeGaps(running) })
	group.Go(func() error {
		select {
		case err := <-r.fatal:
			return err
		case <-running.Done():
			return nil
		}
	})
	err := group.Wait()
	r.lanes.close()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := r.cursor.leave(leaving); err != nil {
		r.log.Warn("cannot store the cursor; the next start reads further back", "error", err)
	}
	return err
}

// abort ends the run with an error that an admin must fix.
func (r *receiver) abort(err error) {
	select {
	case r.fatal <- err:
	default:
	}
}

func (r *receiver) lastHeard() time.Time { return time.Unix(0, r.heard.Load()) }

// identity is the installation that the bot token belongs to.
type identity struct {
	team, teamName, enterprise string
	user, userName, bot        string
	url                        string
	scopes                     []string // nil if Slack did not say
}

func (i identity) wrote(m *message) bool {
	return string(m.User) == i.user || m.BotID != "" && m.BotID == i.bot
}

func (i identity) lacks(scopes []string) []string {
	return slices.DeleteFunc(slices.Clone(scopes), func(scope string) bool { return i.scopes == nil || slices.Contains(i.scopes, scope) })
}

func (i identity) thread(channel, root string) chat.ThreadID {
	return chat.ThreadID{Room: chat.Room{Platform: chat.Slack, Workspace: i.team, Channel: channel}, Root: chat.MessageID(root)}
}
