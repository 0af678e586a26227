package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
)

// event is a dispatch on its way to the lanes.
type event struct {
	discordgo.Event
	// before is the position from which the event would be received again.
	before position
}

// dispatch updates the directory at once, and queues all that needs the inbox.
func (o *leader) dispatch(ctx context.Context, f discordgo.Event) error {
	e := event{Event: f, before: o.ledger.position()}
	release := o.ledger.hold(e.before)
	var stalled bool
	var fatal error
	// An outage may last, but it is the same for every event, so none is given up.
	o.lanes.Run(lanes.Job{Patience: forever, Do: func(ctx context.Context) error {
		err := o.route(ctx, e)
		if isFatal(err) { // Discord's own close frame would never be read
			fatal = err
			return nil
		}
		if err != nil && !chat.Refused(err) {
			stalled = true
			o.setReady(fmt.Errorf("events from Discord are held up: %w", err))
		}
		return err
	}})
	if err := cmp.Or(fatal, ctx.Err()); err != nil {
		return err
	}
	if stalled {
		o.setReady(nil)
	}
	o.ledger.update(func(p *position) { p.Seq = f.Sequence })
	release()
	return nil
}

// accessEvents may open a channel to the bot again, after messages that it did not hear.
var accessEvents = []string{"GUILD_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE", "GUILD_MEMBER_UPDATE", "CHANNEL_UPDATE"}

func (o *leader) route(ctx context.Context, e event) error {
	if slices.Contains(accessEvents, e.Type) {
		o.dir.tails.Clear()
	}
	switch e.Type {
	case "READY":
		return handle(ctx, o, e, o.onReady)
	case "RESUMED":
		o.setReady(nil)
		o.logger.Info("resumed the gateway session")
	case "GUILD_CREATE":
		return handle(ctx, o, e, o.onGuild)
	case "GUILD_DELETE":
		return handle(ctx, o, e, o.onGuildGone)
	case "GUILD_UPDATE", "GUILD_ROLE_CREATE", "GUILD_ROLE_UPDATE", "GUILD_ROLE_DELETE":
		return handle(ctx, o, e, o.onGuildChange)
	case "CHANNEL_CREATE", "CHANNEL_UPDATE", "THREAD_CREATE", "THREAD_UPDATE":
		return handle(ctx, o, e, o.onChannel)
	case "CHANNEL_DELETE", "THREAD_DELETE":
		return handle(ctx, o, e, o.onChannelGone)
	case "MESSAGE_CREATE":
		return handle(ctx, o, e, o.onMessage)
	case "MESSAGE_UPDATE":
		return handle(ctx, o, e, o.onEdit)
	case "MESSAGE_DELETE", "MESSAGE_DELETE_BULK":
		return handle(ctx, o, e, o.onDelete)
	case "INTERACTION_CREATE":
		return handle(ctx, o, e, o.onInteraction)
	}
	return nil
}

func handle[T any](ctx context.Context, o *leader, e event, handler func(context.Context, event, *T) error) error {
	var payload T
	if err := json.Unmarshal(e.RawData, &payload); err != nil {
		o.logger.Warn("skipped an unreadable event", "event", e.Type, "error", err)
		return nil
	}
	return handler(ctx, e, &payload)
}

// job keeps the checkpoint before an event until its work is done, or too late to matter.
func (o *leader) job(ctx context.Context, e event, work func(context.Context) error) lanes.Job {
	release := o.ledger.hold(e.before)
	return lanes.Job{Do: work, Patience: chat.MaxAge, Done: func(bool) {
		if ctx.Err() == nil {
			release()
		}
	}}
}

// queue waits for room, and the gateway is not read meanwhile.
func (o *leader) queue(ctx context.Context, e event, lane string, work func(context.Context) error) {
	for job := o.job(ctx, e, work); !o.lanes.Add(lane, job) && ctx.Err() == nil; {
		_ = clock.Sleep(ctx, 10*time.Millisecond) // the loop looks at ctx
	}
}

// queueIn queues work for a channel, if its server gets answers. A public
// thread shares its parent's lane, which keeps it behind its root. One that was
// unknown, as after a takeover, stays in a lane of its own until that is empty.
func (o *leader) queueIn(ctx context.Context, e event, guildID, channelID string, work func(context.Context, channel) error) error {
	if served, err := o.dir.serves(ctx, guildID); !served {
		return err
	}
	lane := channelID
	if known, ok := o.dir.channels.Peek(ctx, channelID); ok && !o.lanes.Has(channelID) {
		lane = known.room()
	}
	o.queue(ctx, e, lane, func(ctx context.Context) error {
		c, err := o.dir.channel(ctx, guildID, channelID)
		if err != nil {
			return err
		}
		return work(ctx, c)
	})
	return nil
}

type readyEvent struct {
	SessionID string  `json:"session_id"`
	ResumeURL string  `json:"resume_gateway_url"`
	Guilds    []guild `json:"guilds"`
}

// onReady begins a session, which replays nothing. DMs are caught up here, and
// each server when it reports in, always ahead of its new messages.
func (o *leader) onReady(ctx context.Context, e event, ready *readyEvent) error {
	const dmAge, threadsRead, dmsRead = 90 * 24 * time.Hour, 10_000, 200
	threads, err := o.state.Threads(ctx, chat.Discord, time.Now().Add(-dmAge), threadsRead)
	if err != nil {
		return err
	}
	o.dir.reset(forever)
	o.ledger.update(func(p *position) {
		p.Session, p.Awaited = session{ID: ready.SessionID, URL: ready.ResumeURL, Intents: o.intents}, nil
		for _, g := range ready.Guilds {
			p.Awaited = append(p.Awaited, g.ID)
		}
	})
	o.recheck(ctx, e, "")
	dms := slices.DeleteFunc(slices.Clone(threads), func(t chat.ThreadID) bool { return t.Workspace != "" })
	for _, dm := range dms[:min(len(dms), dmsRead)] {
		o.catchUp(ctx, e, directChannel(dm.Channel))
	}
	o.setReady(nil)
	o.logger.Info("connected to the gateway", "bot", o.bot.Username, "servers", len(ready.Guilds))
	return nil
}

type guildEvent struct {
	guild
	Unavailable bool               `json:"unavailable"`
	Channels    []channel          `json:"channels"`
	Threads     []channel          `json:"threads"`
	Members     []discordgo.Member `json:"members"`
}

func (o *leader) onGuild(ctx context.Context, e event, g *guildEvent) error {
	if g.Unavailable {
		return nil
	}
	// The bot may have just been added, and the app just made public.
	joining := !slices.Contains(e.before.Awaited, g.ID)
	o.dir.joined.Forget("")
	if joining {
		o.dir.app.Forget("")
	}
	served, err := o.dir.serves(ctx, g.ID)
	if err != nil {
		return err
	}
	defer o.ledger.await(g.ID, false)
	if !served {
		o.logger.Warn("ignoring a server; list it in DISCORD_GUILDS to answer there", "server", g.ID)
		return nil
	}
	o.recheck(ctx, e, g.ID)
	o.dir.guilds.Put(g.ID, g.guild, time.Now())
	for _, c := range slices.Concat(g.Channels, g.Threads) {
		c.GuildID = g.ID
		o.dir.channels.Put(c.ID, c, time.Now())
		missed := !joining && !c.isForum() && parseSnowflake(c.LastMessageID) > o.ledger.cursor(c.ID, e.before.Floor)
		if missed && o.canRead(ctx, c, g.Members) {
			o.catchUp(ctx, e, c)
		}
	}
	return nil
}

// recheck has the memory of a server, or of the DMs, compared with Discord: a new session replays no edit or deletion.
func (o *leader) recheck(ctx context.Context, e event, guildID string) {
	o.lanes.Run(o.job(ctx, e, func(ctx context.Context) error {
		return o.inbox.Missed(ctx, chat.Room{Platform: chat.Discord, Workspace: guildID})
	}))
}

// canRead spares a 403 for each channel that is closed to the bot.
func (o *leader) canRead(ctx context.Context, c channel, members []discordgo.Member) bool {
	i := slices.IndexFunc(members, func(m discordgo.Member) bool { return m.User != nil && m.User.ID == o.bot.ID })
	if i < 0 {
		return true
	}
	granted, err := o.dir.permissions(ctx, c, personOf(o.bot, &members[i]))
	return err != nil || granted&readPermissions == readPermissions
}

// onGuildGone handles an outage, after which the server reports in again, and
// the bot's removal.
func (o *leader) onGuildGone(_ context.Context, _ event, g *guildEvent) error {
	o.ledger.await(g.ID, g.Unavailable)
	o.dir.joined.Forget("")
	o.dir.guilds.Forget(g.ID)
	return nil
}

// subject is the IDs that an event is about.
type subject struct {
	ID        string   `json:"id"`
	IDs       []string `json:"ids"`
	GuildID   string   `json:"guild_id"`
	ChannelID string   `json:"channel_id"`
}

func (o *leader) onGuildChange(_ context.Context, _ event, changed *subject) error {
	o.dir.guilds.Forget(changed.ID)
	o.dir.guilds.Forget(changed.GuildID)
	return nil
}

// onChannelGone is all the notice there is: Discord reports no deletion for each message.
func (o *leader) onChannelGone(ctx context.Context, e event, c *channel) error {
	o.dir.channels.Forget(c.ID)
	o.queue(ctx, e, c.room(), func(ctx context.Context) error {
		if c.IsThread() {
			return o.inbox.Delete(ctx, c.thread(""), "")
		}
		return o.inbox.Missed(ctx, c.thread("").Room)
	})
	return nil
}

func (o *leader) onChannel(_ context.Context, _ event, c *channel) error {
	o.dir.channels.Put(c.ID, *c, time.Now())
	return nil
}

func (o *leader) onMessage(ctx context.Context, e event, m *message) error {
	o.ledger.heard(parseSnowflake(m.ID))
	if c, known := o.dir.channels.Peek(ctx, m.ChannelID); known && m.spoken() && m.GuildID != "" && !c.IsThread() {
		o.dir.tails.Add(m.ChannelID, m.ID, m)
	}
	if !m.spoken() || m.Author.ID == o.bot.ID {
		return nil
	}
	return o.queueIn(ctx, e, m.GuildID, m.ChannelID, func(ctx context.Context, c channel) error { return o.deliver(ctx, c, m) })
}

func (o *leader) deliver(ctx context.Context, c channel, m *message) error {
	received, ok, err := o.normalise(ctx, c, m)
	if ok && (received.Audience == chat.ToBot || !blank(received)) {
		err = o.inbox.Receive(ctx, received)
	}
	if err == nil {
		o.ledger.committed(c.ID, parseSnowflake(m.ID))
	}
	return err
}

func (o *leader) catchUp(ctx context.Context, e event, c channel) {
	o.queue(ctx, e, c.room(), func(ctx context.Context) error {
		for m, err := range o.messagesAfter(ctx, c.ID, o.ledger.cursor(c.ID, e.before.Floor)) {
			if err == nil {
				err = lanes.Shield(ctx, o.logger, func(ctx context.Context) error { return o.deliver(ctx, c, m) })
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// onEdit ignores updates that nobody typed: a link preview, a pin, a new thread.
func (o *leader) onEdit(ctx context.Context, e event, m *message) error {
	if m.Author.ID != "" {
		o.dir.tails.Replace(m.ChannelID, m.ID, m)
	} else { // only a part of the message
		o.dir.tails.Drop(m.ChannelID, m.ID)
	}
	if m.Edited.IsZero() || !m.spoken() || m.Author.ID == o.bot.ID {
		return nil
	}
	return o.queueIn(ctx, e, m.GuildID, m.ChannelID, func(ctx context.Context, c channel) error {
		edited, ok, err := o.normalise(ctx, c, m)
		if !ok {
			return err
		}
		return o.inbox.Edit(ctx, edited)
	})
}

func (o *leader) onDelete(ctx context.Context, e event, deleted *subject) error {
	if deleted.ID != "" {
		deleted.IDs = []string{deleted.ID}
	}
	for _, id := range deleted.IDs {
		o.dir.tails.Drop(deleted.ChannelID, id)
	}
	return o.queueIn(ctx, e, deleted.GuildID, deleted.ChannelID, func(ctx context.Context, c channel) error {
		for _, id := range deleted.IDs {
			if err := o.inbox.Delete(ctx, c.thread(""), chat.MessageID(id)); err != nil {
				return err
			}
		}
		return nil
	})
}
