package discord

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/cache"
	"github.com/errandbot/errand/adapters/internal/limit"
	"github.com/errandbot/errand/adapters/internal/tail"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/httpx"
)

// directory knows the bot's servers, channels and people. It asks over REST for
// whatever the gateway has not told it, so it works on every replica.
type directory struct {
	rest       *client
	state      chat.State
	configured []string

	first    atomic.Pointer[[]string]
	self     *cache.Cache[discordgo.User]
	app      *cache.Cache[application]
	joined   *cache.Cache[[]*discordgo.UserGuild]
	guilds   *cache.Cache[guild]
	channels *cache.Cache[channel]
	listings *cache.Cache[[]*discordgo.Channel]
	members  *cache.Cache[*discordgo.Member] // nil for someone who is not one
	tails    tail.Tails[*message]
}

const (
	maxAge  = 30 * time.Second
	forever = time.Duration(math.MaxInt64)
)

func newDirectory(rest *client, state chat.State, guilds []string) *directory {
	return &directory{
		rest: rest, state: state, configured: guilds,
		self: cache.New[discordgo.User](forever), app: cache.New[application](maxAge), joined: cache.New[[]*discordgo.UserGuild](maxAge),
		guilds: cache.New[guild](maxAge), channels: cache.New[channel](maxAge), listings: cache.New[[]*discordgo.Channel](maxAge),
		members: cache.New[*discordgo.Member](maxAge),
	}
}

// reset forgets servers and channels. While the gateway reports every change to them, they are kept forever.
func (d *directory) reset(maxAge time.Duration) {
	d.guilds.Reset(maxAge)
	d.channels.Reset(maxAge)
	d.tails.Clear()
}

func (d *directory) bot(ctx context.Context) (discordgo.User, error) {
	return d.self.Get(cache.Since(ctx, time.Time{}), "", func(ctx context.Context) (discordgo.User, error) { return value(d.rest.with(ctx).User("@me")) })
}

// value takes the pointer out of the result of one of discordgo's calls.
func value[T any](result *T, err error) (T, error) {
	return *cmp.Or(result, new(T)), httpx.WithoutURL(err)
}

// stateKey keeps one bot's state apart from that of another token's.
func stateKey(bot discordgo.User, name string) string { return "discord:" + bot.ID + ":" + name }

func (d *directory) application(ctx context.Context) (application, error) {
	return d.app.Get(ctx, "", func(ctx context.Context) (application, error) {
		return fetch[application](ctx, d.rest, http.MethodGet, discordgo.EndpointApplication("@me"), nil)
	})
}

func (d *directory) guild(ctx context.Context, id string) (guild, error) {
	return d.guilds.Get(ctx, id, func(ctx context.Context) (guild, error) {
		return fetch[guild](ctx, d.rest, http.MethodGet, discordgo.EndpointGuild(id), nil)
	})
}

func (d *directory) channel(ctx context.Context, guildID, id string) (channel, error) {
	if guildID == "" {
		return directChannel(id), nil
	}
	return d.channels.Get(ctx, id, func(ctx context.Context) (channel, error) {
		found, err := value(d.rest.with(ctx).Channel(id))
		return channel{found}, err
	})
}

// governing returns the channel whose permissions apply in c.
func (d *directory) governing(ctx context.Context, c channel) (channel, error) {
	if c.IsThread() {
		return d.channel(ctx, c.GuildID, c.ParentID)
	}
	return c, nil
}

func memberKey(guildID, userID string) string { return guildID + "/" + userID }

// member returns nil for someone who is not in the server.
func (d *directory) member(ctx context.Context, guildID, userID string) (*discordgo.Member, error) {
	return d.members.Get(ctx, memberKey(guildID, userID), func(ctx context.Context) (*discordgo.Member, error) {
		found, err := d.rest.with(ctx).GuildMember(guildID, userID)
		if hasCode(err, discordgo.ErrCodeUnknownMember, discordgo.ErrCodeUnknownUser) {
			return nil, nil
		}
		return found, err
	})
}

// joinedGuilds lists the servers that the bot is in.
func (d *directory) joinedGuilds(ctx context.Context) ([]*discordgo.UserGuild, error) {
	const pageSize = 200 // Discord's maximum
	return d.joined.Get(ctx, "", func(ctx context.Context) (all []*discordgo.UserGuild, err error) {
		for after := ""; ; after = all[len(all)-1].ID {
			page, err := d.rest.with(ctx).UserGuilds(pageSize, "", after, false)
			if all = append(all, page...); err != nil || len(page) < pageSize {
				return all, err
			}
		}
	})
}

// firstGuilds lists the servers that the bot was in when it was first seen in
// any. They are noted for a private app too, in case it is made public later.
func (d *directory) firstGuilds(ctx context.Context) ([]string, error) {
	if first := d.first.Load(); first != nil {
		return *first, nil
	}
	bot, err := d.bot(ctx)
	if err != nil {
		return nil, err
	}
	key := stateKey(bot, "guilds")
	stored, err := d.state.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	ids := strings.Fields(stored)
	if len(ids) == 0 {
		joined, err := d.joinedGuilds(ctx)
		if err != nil || len(joined) == 0 {
			return nil, err
		}
		for _, g := range joined {
			ids = append(ids, g.ID)
		}
		if err := d.state.Set(ctx, key, strings.Join(ids, " ")); err != nil {
			return nil, err
		}
	}
	d.first.Store(&ids)
	return ids, nil
}

// serves reports whether a server gets answers. It lets every DM through: its author is judged later.
func (d *directory) serves(ctx context.Context, guildID string) (bool, error) {
	if guildID == "" || len(d.configured) > 0 {
		return guildID == "" || slices.Contains(d.configured, guildID), nil
	}
	first, err := d.firstGuilds(ctx)
	if err != nil || slices.Contains(first, guildID) {
		return err == nil, err
	}
	app, err := d.application(ctx)
	return err == nil && !app.Public, err
}

// person describes someone in a server or, without one, in a DM. Known is their
// membership where the event gave it.
func (d *directory) person(ctx context.Context, guildID string, u discordgo.User, known *discordgo.Member) (chat.Person, error) {
	switch {
	case u.Bot:
		return personOf(u, known), nil
	case guildID == "":
		return d.correspondent(ctx, u)
	case known != nil:
		kept := *known // the message is read elsewhere
		kept.User = &u
		d.members.Put(memberKey(guildID, u.ID), &kept, time.Now())
		return personOf(u, known), nil
	}
	found, err := d.member(ctx, guildID, u.ID)
	if found != nil {
		u = *found.User
	}
	person := personOf(u, found)
	person.Stranger = found == nil
	return person, err
}

// correspondent describes someone in a DM by all the served servers they are in.
func (d *directory) correspondent(ctx context.Context, u discordgo.User) (chat.Person, error) {
	joined, err := d.joinedGuilds(ctx)
	if err != nil {
		return chat.Person{}, err
	}
	var groups, servers []string
	stranger, guest := true, true
	for _, g := range joined {
		var found *discordgo.Member
		served, err := d.serves(ctx, g.ID)
		if served {
			found, err = d.member(ctx, g.ID, u.ID)
		}
		if err != nil && !chat.Refused(err) { // the bot may have just been removed from this one
			return chat.Person{}, err
		}
		if found != nil {
			u, stranger, guest = *found.User, false, guest && found.Flags&memberIsGuest != 0
			groups = append(groups, found.Roles...)
			if found.Flags&memberIsGuest == 0 {
				servers = append(servers, g.ID)
			}
		}
	}
	person := personOf(u, nil)
	person.Groups, person.Servers, person.Stranger, person.Guest = groups, servers, stranger, guest && !stranger
	return person, nil
}

func personOf(u discordgo.User, m *discordgo.Member) chat.Person {
	person := chat.Person{ID: chat.UserID(u.ID), Name: cmp.Or(u.GlobalName, u.Username), Bot: u.Bot}
	if m != nil {
		person.Name = cmp.Or(m.Nick, person.Name)
		person.Groups = append(person.Groups, m.Roles...)
		person.Guest = m.Flags&memberIsGuest != 0
	}
	return person
}

// permissions returns what someone may do in a server's channel or thread.
func (d *directory) permissions(ctx context.Context, c channel, who chat.Person) (int64, error) {
	c, err := d.governing(ctx, c)
	if err != nil {
		return 0, err
	}
	g, err := d.guild(ctx, c.GuildID)
	return g.permissions(who, c.PermissionOverwrites), err
}

// permissions follows Discord's order: roles, then the overwrites for
// @everyone, for the person's roles together, and for the person.
func (g guild) permissions(who chat.Person, overwrites []*discordgo.PermissionOverwrite) int64 {
	var granted int64
	for _, r := range g.Roles {
		if r.ID == g.ID || slices.Contains(who.Groups, r.ID) {
			granted |= r.Permissions
		}
	}
	if g.OwnerID == string(who.ID) || granted&discordgo.PermissionAdministrator != 0 {
		return ^0
	}
	for _, ids := range [][]string{{g.ID}, who.Groups, {string(who.ID)}} {
		var allow, deny int64
		for _, overwrite := range overwrites {
			if slices.Contains(ids, overwrite.ID) {
				allow, deny = allow|overwrite.Allow, deny|overwrite.Deny
			}
		}
		granted = granted&^deny | allow
	}
	return granted
}

// may reports whether someone can enter a room and has these permissions in it.
func (d *directory) may(ctx context.Context, c channel, who chat.Person, needed int64) (bool, error) {
	if who.Stranger || c.GuildID == "" {
		return !who.Stranger, nil
	}
	needed |= discordgo.PermissionViewChannel
	granted, err := d.permissions(ctx, c, who)
	if err != nil || granted&needed != needed {
		return false, err
	}
	if !c.isPrivateThread() || granted&discordgo.PermissionManageThreads != 0 {
		return true, nil
	}
	_, err = d.rest.with(ctx).ThreadMember(c.ID, string(who.ID), false)
	if hasCode(err, discordgo.ErrCodeUnknownMember) {
		return false, nil
	}
	return err == nil, err
}

// site is a channel with what it takes to read the messages in it.
type site struct {
	channel
	about chat.Channel
	guild guild
	bot   discordgo.User
}

func (d *directory) site(ctx context.Context, c channel) (site, error) {
	bot, err := d.bot(ctx)
	s := site{channel: c, bot: bot, about: chat.Channel{Direct: c.GuildID == ""}}
	if err != nil || s.about.Direct {
		return s, err
	}
	room := c
	if c.isPublicThread() {
		if room, err = d.governing(ctx, c); err != nil {
			return s, err
		}
	}
	s.about.Name, s.about.Forum = room.Name, room.isForum()
	s.about.ByInvitation = c.isPrivateThread() || room.closedToEveryone()
	if c.isPrivateThread() {
		s.about.Parent = c.ParentID
	}
	s.guild, err = d.guild(ctx, c.GuildID)
	return s, err
}

// thread names the conversation. Root counts only at the top of a channel.
func (c channel) thread(root string) chat.ThreadID {
	switch {
	case c.isPublicThread():
		root = c.ID
	case c.isPrivateThread(), c.GuildID == "":
		root = ""
	}
	return chat.ThreadID{Room: chat.Room{Platform: chat.Discord, Workspace: c.GuildID, Channel: c.room()}, Root: chat.MessageID(root)}
}

// LookUp implements chat.Service.
func (a *Adapter) LookUp(ctx context.Context, room chat.Room, id chat.UserID) (chat.Person, error) {
	person, err := a.dir.person(cache.Fresh(ctx), room.Workspace, discordgo.User{ID: string(id)}, nil)
	return person, chat.OrOutOfSight(err)
}

// Describe implements chat.Service.
func (a *Adapter) Describe(ctx context.Context, thread chat.ThreadID, id chat.UserID, since time.Time) (chat.Person, chat.Channel, error) {
	ctx = limit.Background(cache.Since(ctx, since))
	s, person, err := a.admit(ctx, thread.Room, id, 0)
	if root := string(thread.Root); err == nil && root != "" {
		// A conversation that runs inline has its root, but no thread.
		if _, err = a.dir.channel(ctx, thread.Workspace, root); chat.Refused(err) {
			_, err = a.message(ctx, thread.Channel, root)
		}
	}
	return person, s.about, chat.OrOutOfSight(err)
}

// admit looks someone up in a room. Without those permissions they are a Stranger.
func (a *Adapter) admit(ctx context.Context, room chat.Room, id chat.UserID, needed int64) (s site, person chat.Person, err error) {
	c, err := a.dir.channel(ctx, room.Workspace, room.Channel)
	if err != nil {
		return s, person, err
	}
	if s, err = a.dir.site(ctx, c); err != nil {
		return s, person, err
	}
	if person, err = a.dir.person(ctx, c.GuildID, discordgo.User{ID: string(id)}, nil); err != nil {
		return s, person, err
	}
	allowed, err := a.dir.may(ctx, c, person, needed)
	if allowed {
		allowed, err = a.dir.serves(ctx, c.GuildID)
	}
	if person.Stranger = !allowed; allowed && c.GuildID != "" {
		granted, _ := a.dir.permissions(ctx, c, person) // may has just looked them up
		person.NoHistory = granted&discordgo.PermissionReadMessageHistory == 0
	}
	return s, person, err
}
