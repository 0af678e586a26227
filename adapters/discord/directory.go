package discord

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/tail"
	"github.com/errandbot/errand/chat"
)

// directory knows the bot's servers, channels and people. It asks over REST for
// whatever the gateway has not told it, so it works on every replica.
type directory struct {
	rest       *client
	state      chat.State
	configured []string

	self     atomic.Pointer[user]
	first    atomic.Pointer[[]string]
	app      cache[application]
	joined   cache[[]guild]
	guilds   cache[guild]
	channels cache[channel]
	listings cache[[]channel]
	tails    tail.Tails[*message]
	members  cache[*member] // nil for someone who is not one
}

func newDirectory(rest *client, state chat.State, guilds []string) *directory {
	return &directory{rest: rest, state: state, configured: guilds}
}

// follow says whether gateway events keep the directory up to date from now on.
func (d *directory) follow(live bool) {
	d.guilds.reset(live)
	d.channels.reset(live)
	d.tails.Clear()
}

func (d *directory) bot(ctx context.Context) (user, error) {
	if self := d.self.Load(); self != nil {
		return *self, nil
	}
	self, err := fetch[user](ctx, d.rest, get("/users/@me"))
	if err == nil {
		d.self.Store(&self)
	}
	return self, err
}

// stateKey keeps one bot's state apart from that of another token's.
func stateKey(bot user, name string) string { return "discord:" + bot.ID + ":" + name }

func (d *directory) application(ctx context.Context) (application, error) {
	return d.app.load(ctx, "", func() (application, error) {
		return fetch[application](ctx, d.rest, get("/applications/@me"))
	})
}

func (d *directory) guild(ctx context.Context, id string) (guild, error) {
	return d.guilds.load(ctx, id, func() (guild, error) { return fetch[guild](ctx, d.rest, get("/guilds/{}", id)) })
}

func (d *directory) channel(ctx context.Context, guildID, id string) (channel, error) {
	if guildID == "" {
		return directChannel(id), nil
	}
	return d.channels.load(ctx, id, func() (channel, error) { return fetch[channel](ctx, d.rest, get("/channels/{}", id)) })
}

// governing returns the channel whose permissions apply in c.
func (d *directory) governing(ctx context.Context, c channel) (channel, error) {
	if c.isPublicThread() || c.isPrivateThread() {
		return d.channel(ctx, c.GuildID, c.ParentID)
	}
	return c, nil
}

func memberKey(guildID, userID string) string { return guildID + "/" + userID }

// member returns nil for someone who is not in the server.
func (d *directory) member(ctx context.Context, guildID, userID string) (*member, error) {
	return d.members.load(ctx, memberKey(guildID, userID), func() (*member, error) {
		found, err := fetch[*member](ctx, d.rest, get("/guilds/{}/members/{}", guildID, userID))
		if hasCode(err, discordgo.ErrCodeUnknownMember, discordgo.ErrCodeUnknownUser) {
			return nil, nil
		}
		return found, err
	})
}

// joinedGuilds lists the servers that the bot is in, with IDs and names only.
func (d *directory) joinedGuilds(ctx context.Context) ([]guild, error) {
	const pageSize = 200 // Discord's default and maximum
	return d.joined.load(ctx, "", func() ([]guild, error) {
		var all []guild
		for r := get("/users/@me/guilds"); ; {
			page, err := fetch[[]guild](ctx, d.rest, r)
			all = append(all, page...)
			if err != nil || len(page) < pageSize {
				return all, err
			}
			r.query = url.Values{"after": {page[len(page)-1].ID}}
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

// serves reports whether a server gets answers.
func (d *directory) serves(ctx context.Context, guildID string) (bool, error) {
	if len(d.configured) > 0 {
		return slices.Contains(d.configured, guildID), nil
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
func (d *directory) person(ctx context.Context, guildID string, u user, known *member) (chat.Person, error) {
	switch {
	case u.Bot:
		return personOf(u, known), nil
	case guildID == "":
		return d.correspondent(ctx, u)
	case known != nil:
		known.User = u
		d.members.put(memberKey(guildID, u.ID), known)
		return personOf(u, known), nil
	}
	found, err := d.member(ctx, guildID, u.ID)
	if found != nil {
		u = found.User
	}
	person := personOf(u, found)
	person.Stranger = found == nil
	return person, err
}

// correspondent describes someone in a DM by all the served servers they are in.
func (d *directory) correspondent(ctx context.Context, u user) (chat.Person, error) {
	joined, err := d.joinedGuilds(ctx)
	if err != nil {
		return chat.Person{}, err
	}
	var groups []string
	stranger, guest := true, true
	for _, g := range joined {
		var found *member
		served, err := d.serves(ctx, g.ID)
		if served {
			found, err = d.member(ctx, g.ID, u.ID)
		}
		if err != nil && !refused(err) { // the bot may have just been removed from this one
			return chat.Person{}, err
		}
		if found != nil {
			u, stranger, guest = found.User, false, guest && found.Flags&memberIsGuest != 0
			groups = append(groups, found.Roles...)
		}
	}
	person := personOf(u, nil)
	person.Groups, person.Stranger, person.Guest = groups, stranger, guest && !stranger
	return person, nil
}

func personOf(u user, m *member) chat.Person {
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
	return g.permissions(who, c.Overwrites), err
}

// permissions follows Discord's order: roles, then the overwrites for
// @everyone, for the person's roles together, and for the person.
func (g guild) permissions(who chat.Person, overwrites []discordgo.PermissionOverwrite) int64 {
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
	err = d.rest.do(ctx, get("/channels/{}/thread-members/{}", c.ID, string(who.ID)), nil)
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
	bot   user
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
	s.about.Name = room.Name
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
	person, err := a.dir.person(fresh(ctx), room.Workspace, user{ID: string(id)}, nil)
	return person, orOutOfSight(err)
}

// Describe implements chat.Service.
func (a *Adapter) Describe(ctx context.Context, thread chat.ThreadID, id chat.UserID) (chat.Person, chat.Channel, error) {
	ctx = fresh(ctx)
	s, person, err := a.admit(ctx, thread.Room, id, 0)
	if root := string(thread.Root); err == nil && root != "" {
		// A conversation that runs inline has its root, but no thread.
		if _, err = a.dir.channel(ctx, thread.Workspace, root); refused(err) {
			_, err = a.message(ctx, thread.Channel, root)
		}
	}
	return person, s.about, orOutOfSight(err)
}

func orOutOfSight(err error) error {
	if refused(err) {
		return fmt.Errorf("%w: %w", chat.ErrOutOfSight, err)
	}
	return err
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
	if person, err = a.dir.person(ctx, c.GuildID, user{ID: string(id)}, nil); err != nil {
		return s, person, err
	}
	allowed, err := a.dir.may(ctx, c, person, needed)
	if allowed && c.GuildID != "" {
		allowed, err = a.dir.serves(ctx, c.GuildID)
	}
	person.Stranger = !allowed
	return s, person, err
}
