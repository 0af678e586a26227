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
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	slackgo "github.com/slack-go/slack"

	"github.com/errandbot/errand/adapters/internal/lanes"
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
	// silence is how long a socket may be quiet before it is replaced. Slack pings more often.
	silence time.Duration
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
	// retries is how long Slack is sure to go on sending an event that did not arrive.
	retries time.Duration
	// rest is the least time between two checks of silences.
	rest time.Duration
	// shortGap is the longest gap, such as a socket's renewal, for which Slack's retries make a thorough search needless.
	shortGap time.Duration
}

var defaultTiming = timing{
	silence: 30 * time.Second, hold: 2 * time.Minute, save: time.Second,
	overlap: 15 * time.Second, abandoned: 30 * time.Second, stream: 4 * time.Minute,
	retries: 4 * time.Minute, rest: 10 * time.Minute, shortGap: time.Minute,
}

// Adapter is Errand's presence in a workspace.
type Adapter struct {
	options   Options
	timing    timing
	state     chat.State
	log       *slog.Logger
	api       *api
	directory *directory
	running   atomic.Pointer[receiver]
	// drafts counts those that are open.
	drafts atomic.Int32
	// streamsRefused is when Slack last said that it has no streams, in Unix seconds.
	streamsRefused atomic.Int64
}

var _ chat.Service = (*Adapter)(nil)

// New makes an adapter without contacting Slack. Only Run uses the state.
func New(options Options, state chat.State, logger *slog.Logger) *Adapter {
	options.EventsListen = cmp.Or(options.EventsListen, "127.0.0.1:3000")
	options.APIURL = strings.TrimSuffix(cmp.Or(options.APIURL, slackgo.APIURL), "/") + "/"
	api, log := newAPI(options), logger.With("platform", chat.Slack)
	return &Adapter{options: options, timing: defaultTiming, state: state, api: api, directory: newDirectory(api, log), log: log}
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
	if r := a.running.Load(); r == nil || !r.linked.Load() {
		return errors.New("not connected to Slack")
	}
	return nil
}

// Run implements chat.Service.
func (a *Adapter) Run(ctx context.Context, inbox chat.Inbox) error {
	if a.options.AppToken == "" && a.options.SigningSecret == "" {
		return errors.New("set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for the Events API")
	}
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	r := &receiver{Adapter: a, inbox: inbox, lanes: lanes.New(running, a.log), abort: abort, committed: newRecent[struct{}](), postponed: newRecent[*time.Timer]()}
	if err := r.prepare(running); err != nil {
		abort(err)
	} else {
		r.run(running)
	}
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(running)
}

// receiver is one run of the adapter's inbound half.
type receiver struct {
	*Adapter
	self   identity
	inbox  chat.Inbox
	lanes  *lanes.Lanes
	cursor *cursor
	// abort ends the run with an error that an admin must fix.
	abort func(error)
	// committed has the latest messages that this process has handed over, and postponed those that it will look at again.
	committed *lru.Cache[string, struct{}]
	postponed *lru.Cache[string, *time.Timer]
	linked    atomic.Bool  // the socket is open, or the listener
	heard     atomic.Int64 // when it last showed life, in Unix nanoseconds
	// repairsFailing is since when every read by repair has failed, likewise, or zero.
	repairsFailing atomic.Int64
}

func newRecent[V any]() *lru.Cache[string, V] {
	recent, _ := lru.New[string, V](2 * lanes.MaxWaiting) // it fails only for a size below one
	return recent
}

// prepare waits until Slack and the database both answer.
func (r *receiver) prepare(ctx context.Context) error {
	err := clock.Backoff{Next: firstPause, Limit: 10 * time.Second}.Retry(ctx, func() (err error) {
		if r.self, err = r.directory.identity(ctx); err == nil {
			r.cursor, err = loadCursor(ctx, r.state, r.self.team, r.timing)
		}
		return err
	}, func(err error) bool {
		r.log.Warn("cannot start", "error", err)
		return !chat.Refused(err) && !isBadToken(err)
	})
	if err != nil {
		return botTokenError(err)
	}
	if missing := r.self.lacks(vitalScopes); len(missing) > 0 {
		return fmt.Errorf("the Slack app lacks the scopes %s: %s", strings.Join(missing, ", "), fixScopes)
	}
	return nil
}

func botTokenError(err error) error {
	return fmt.Errorf("SLACK_BOT_TOKEN is refused (%w): %s", err, fixBotToken)
}

func (r *receiver) run(ctx context.Context) {
	r.running.Store(r)
	defer r.running.Store(nil)
	var loops sync.WaitGroup
	loops.Go(func() { r.keepCursor(ctx) })
	loops.Go(func() { r.closeGaps(ctx) })
	if r.options.AppToken != "" {
		r.abort(r.keepConnected(ctx))
	} else {
		loops.Go(func() { r.checkSilences(ctx) })
		r.abort(r.serveEvents(ctx))
	}
	loops.Wait()
	r.lanes.Wait()

	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	// With no time of saving, the other replicas, or the next start, take over at once.
	if err := r.cursor.save(leaving, time.Time{}); err != nil {
		r.log.Warn("cannot store the cursor; the next start reads further back", "error", err)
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
