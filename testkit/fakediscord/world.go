package fakediscord

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/fakechat"
)

// id is a snowflake, which JSON carries as a string.
type id uint64

const epoch = 1420070400000

func parseID[T ~string](text T) id {
	n, _ := strconv.ParseUint(string(text), 10, 64)
	return id(n)
}

func (i id) String() string               { return strconv.FormatUint(uint64(i), 10) }
func (i id) MarshalText() ([]byte, error) { return []byte(i.String()), nil }
func (i id) time() time.Time              { return time.UnixMilli(int64(i>>22) + epoch).UTC() }

func (i *id) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 64)
	*i = id(n)
	return err
}

func (s *Server) nextID() id {
	s.lastID = max(s.lastID+1, id(time.Now().UnixMilli()-epoch)<<22)
	return s.lastID
}

// Permission is a set of Discord's permission bits.
type Permission int64

// The permissions that the fake enforces. Everyone has them all at first.
const (
	ViewChannel         Permission = 1 << 10
	SendMessages        Permission = 1 << 11
	EmbedLinks          Permission = 1 << 14
	AttachFiles         Permission = 1 << 15
	ReadHistory         Permission = 1 << 16
	MentionEveryone     Permission = 1 << 17
	CreatePublicThreads Permission = 1 << 35
	SendInThreads       Permission = 1 << 38

	allPermissions = ViewChannel | SendMessages | EmbedLinks | AttachFiles | ReadHistory | MentionEveryone | CreatePublicThreads | SendInThreads
)

// The types below are Discord's payloads, with the fake's own state unexported.

type user struct {
	ID            id      `json:"id"`
	Username      string  `json:"username"`
	GlobalName    string  `json:"global_name,omitempty"`
	Discriminator string  `json:"discriminator"`
	Avatar        *string `json:"avatar"`
	Bot           bool    `json:"bot,omitempty"`
}

type member struct {
	User     *user     `json:"user,omitempty"`
	Nick     string    `json:"nick,omitempty"`
	Roles    []id      `json:"roles"`
	JoinedAt time.Time `json:"joined_at"`
	Flags    int       `json:"flags"`
	Deaf     bool      `json:"deaf"`
	Mute     bool      `json:"mute"`
}

// partial is the form that a message carries, without the user.
func (m *member) partial() *member {
	if m == nil {
		return nil
	}
	partial := *m
	partial.User = nil
	return &partial
}

type role struct {
	ID          id         `json:"id"`
	Name        string     `json:"name"`
	Permissions Permission `json:"permissions,string"`
	Position    int        `json:"position"`
	Managed     bool       `json:"managed"`
	Tags        struct {
		BotID id `json:"bot_id"`
	} `json:"tags,omitzero"`
}

type guild struct {
	ID      id      `json:"id"`
	Name    string  `json:"name"`
	OwnerID id      `json:"owner_id"`
	Roles   []*role `json:"roles"` // @everyone, the bot's, then the rest

	members  map[id]*member
	channels []*channel
}

const (
	textChannel   = 0
	dmChannel     = 1
	publicThread  = 11
	privateThread = 12
	forumChannel  = 15
)

type channel struct {
	ID            id             `json:"id"`
	Type          int            `json:"type"`
	GuildID       id             `json:"guild_id,omitempty"`
	ParentID      id             `json:"parent_id,omitempty"`
	OwnerID       id             `json:"owner_id,omitempty"`
	Name          string         `json:"name,omitempty"`
	LastMessageID id             `json:"last_message_id,omitempty"`
	Overwrites    []overwrite    `json:"permission_overwrites,omitzero"`
	Recipients    []*user        `json:"recipients,omitempty"`
	Thread        threadMetadata `json:"thread_metadata,omitzero"`

	guild    *guild
	parent   *channel
	invited  []id       // a private thread's members
	messages []*message // oldest first
}

type threadMetadata struct {
	Archived    bool      `json:"archived"`
	Locked      bool      `json:"locked"`
	AutoArchive int       `json:"auto_archive_duration"`
	ChangedAt   time.Time `json:"archive_timestamp"`
}

type overwrite struct {
	ID    id         `json:"id"`
	Type  int        `json:"type"` // 0 for a role, 1 for a member
	Allow Permission `json:"allow,string"`
	Deny  Permission `json:"deny,string"`
}

func (s *Server) newUser(name string, bot bool) *user {
	u := &user{ID: s.nextID(), Username: name, Discriminator: "0", Bot: bot}
	if !bot {
		u.Username, u.GlobalName = strings.ToLower(name), name
	}
	s.users[u.ID] = u
	return u
}

func (s *Server) newGuild(name string) *guild {
	g := &guild{ID: s.nextID(), Name: name, OwnerID: s.newUser("Owner", false).ID, members: map[id]*member{}}
	managed := &role{ID: s.nextID(), Name: s.bot.Username, Position: 1, Managed: true}
	managed.Tags.BotID = s.bot.ID
	g.Roles = []*role{{ID: g.ID, Name: "@everyone", Permissions: allPermissions}, managed}
	g.join(s.bot).Roles = []id{managed.ID}
	s.guilds = append(s.guilds, g)
	return g
}

func (g *guild) join(u *user) *member {
	g.members[u.ID] = &member{User: u, Roles: []id{}, JoinedAt: time.Now().UTC()}
	return g.members[u.ID]
}

func (s *Server) newChannel(g *guild, kind int, name string) *channel {
	c := &channel{ID: s.nextID(), Type: kind, GuildID: g.ID, Name: name, Overwrites: []overwrite{}, guild: g}
	s.channels[c.ID], g.channels = c, append(g.channels, c)
	s.dispatch(intentGuilds, "CHANNEL_CREATE", c)
	return c
}

func (s *Server) newThread(parent *channel, threadID id, kind int, name string, owner *user) *channel {
	c := &channel{
		ID: threadID, Type: kind, GuildID: parent.GuildID, ParentID: parent.ID, OwnerID: owner.ID, Name: name,
		Thread: threadMetadata{AutoArchive: 4320, ChangedAt: time.Now().UTC()},
		guild:  parent.guild, parent: parent,
	}
	s.channels[c.ID], c.guild.channels = c, append(c.guild.channels, c)
	s.dispatch(intentGuilds, "THREAD_CREATE", c)
	return c
}

// startThread also does what Discord does besides: it flags the root, and opens
// the thread with a pointer to it.
func (s *Server) startThread(root *message, name string, owner *user) *channel {
	c := s.newThread(root.channel, root.ID, publicThread, name, owner)
	root.Flags |= flagHasThread
	s.announce("MESSAGE_UPDATE", root)
	pointer := s.newMessage(c, owner)
	pointer.Type = typeThreadStarter
	pointer.refer(root)
	s.publish(pointer)
	return c
}

func (s *Server) setArchived(c *channel, archived bool) {
	if c.Thread.Archived != archived {
		c.Thread.Archived = archived
		s.dispatch(intentGuilds, "THREAD_UPDATE", c)
	}
}

func (s *Server) dm(u *user) *channel {
	if s.dms[u.ID] == nil {
		c := &channel{ID: s.nextID(), Type: dmChannel, Recipients: []*user{u}}
		s.dms[u.ID], s.channels[c.ID] = c, c
	}
	return s.dms[u.ID]
}

func (c *channel) member(userID id) *member {
	if c.guild == nil {
		return nil
	}
	return c.guild.members[userID]
}

// allows applies roles, then the overwrites for @everyone, roles and the member.
func (c *channel) allows(userID id, needed Permission) bool {
	if c.guild == nil {
		return true
	}
	m := c.member(userID)
	if m == nil || c.Type == privateThread && !slices.Contains(c.invited, userID) {
		return false
	}
	var granted Permission
	for _, r := range c.guild.Roles {
		if r.ID == c.GuildID || slices.Contains(m.Roles, r.ID) {
			granted |= r.Permissions
		}
	}
	for _, targets := range [][]id{{c.GuildID}, m.Roles, {userID}} {
		var allow, deny Permission
		for _, o := range cmp.Or(c.parent, c).Overwrites {
			if slices.Contains(targets, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		granted = granted&^deny | allow
	}
	needed |= ViewChannel
	return granted&needed == needed
}

func (c *channel) place() fakechat.Place {
	if c.Type == publicThread {
		return fakechat.Place{Channel: c.ParentID.String(), Thread: messageID(c.ID)}
	}
	return fakechat.Place{Channel: c.ID.String()}
}

// index is where a message is, or would be.
func (c *channel) index(target id) (int, bool) {
	return slices.BinarySearchFunc(c.messages, target, func(m *message, target id) int { return cmp.Compare(m.ID, target) })
}

func (c *channel) message(target id) *message {
	if i, ok := c.index(target); ok {
		return c.messages[i]
	}
	return nil
}

// at finds a place's channel, and starts its thread if need be. A DM or a
// private thread has no threads, and stands for them itself.
func (s *Server) at(place fakechat.Place, by *user) *channel {
	c := must(s.channels[parseID(place.Channel)], "channel", place.Channel)
	if place.Thread == "" || c.guild == nil || c.parent != nil {
		return c
	}
	if thread := s.channels[parseID(place.Thread)]; thread != nil {
		return thread
	}
	return s.startThread(must(c.message(parseID(place.Thread)), "message", place.Thread), "Thread", by)
}

// must catches a test that names something which it never made.
func must[T any, ID ~string](found *T, kind string, name ID) *T {
	if found == nil {
		panic(fmt.Sprintf("fakediscord: there is no %s %q", kind, name))
	}
	return found
}
