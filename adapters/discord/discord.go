// Package discord connects Errand to Discord. One replica at a time holds the
// gateway and receives; every replica answers over REST.
//
// Conversations map to chat.ThreadID as follows. Workspace is the server.
//
//	message in a channel   Channel: the channel   Root: the message
//	public thread          Channel: its parent    Root: the thread
//	private thread, DM     Channel: itself        Root: none
//
// A thread takes the ID of the message that it was started from, so the first
// two agree.
package discord

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/chat"
)

// Options are the adapter's settings.
type Options struct {
	BotToken string
	// APIURL ends in "/api/". Empty means Discord's own.
	APIURL string
	// Guilds lists the servers that get answers. Empty means every server if
	// the app is private, and otherwise those it was in when first seen in any.
	Guilds []string
}

// Adapter is Errand's chat.Service for Discord.
type Adapter struct {
	rest   *client
	dir    *directory
	state  chat.State
	logger *slog.Logger

	identifyGap time.Duration
	unready     atomic.Pointer[error]
}

var _ chat.Service = (*Adapter)(nil)

// New returns an adapter that has not yet spoken to Discord. State may be nil
// if only ApplicationID and Check will be called.
func New(options Options, state chat.State, logger *slog.Logger) *Adapter {
	rest := newClient(cmp.Or(options.APIURL, "https://discord.com/api/"), options.BotToken)
	a := &Adapter{
		rest:        rest,
		dir:         newDirectory(rest, state, options.Guilds),
		state:       state,
		logger:      logger.With("platform", chat.Discord),
		identifyGap: identifyGap,
	}
	a.setReady(errNotConnected)
	return a
}

// Platform implements chat.Adapter.
func (a *Adapter) Platform() chat.Platform { return chat.Discord }

// Traits implements chat.Adapter.
func (a *Adapter) Traits() chat.Traits {
	return chat.Traits{Hosted: true, Schedules: true, HistoryByPerson: true}
}

// Identity implements chat.Service. It is the ID of the bot's user.
func (a *Adapter) Identity(ctx context.Context) (string, error) {
	bot, err := a.dir.bot(ctx)
	return bot.ID, err
}

// Serves implements chat.Adapter. A DM belongs to no server, so every bot claims it.
func (a *Adapter) Serves(ctx context.Context, room chat.Room) (bool, error) {
	if room.Workspace == "" {
		return true, nil
	}
	joined, err := a.dir.joinedGuilds(ctx)
	return slices.ContainsFunc(joined, func(g *discordgo.UserGuild) bool { return g.ID == room.Workspace }), err
}

var errNotConnected = errors.New("not connected to Discord's gateway")

// Ready implements chat.Service. A replica that stands by is ready too.
func (a *Adapter) Ready() error { return *a.unready.Load() }

func (a *Adapter) setReady(problem error) { a.unready.Store(&problem) }
