package fakediscord

import (
	"maps"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// GuildID is the ID of the first server.
func (s *Server) GuildID() string {
	defer s.lock()()
	return s.guilds[0].ID.String()
}

// BotRoleID is the role that Discord manages for the bot in the first server.
func (s *Server) BotRoleID() string {
	defer s.lock()()
	return s.guilds[0].Roles[1].ID.String()
}

// AddGuild adds the bot to another server, and returns its ID and its channel.
func (s *Server) AddGuild(name string, members ...chat.UserID) (string, fakechat.Place) {
	defer s.lock()()
	g := s.newGuild(name)
	for _, who := range members {
		g.join(s.user(who))
	}
	s.dispatch(intentGuilds, "GUILD_CREATE", s.guildCreate(g))
	return g.ID.String(), s.newChannel(g, textChannel, "general").place()
}

// AddForum adds a channel where every message starts a thread.
func (s *Server) AddForum(name string) fakechat.Place {
	defer s.lock()()
	return s.newChannel(s.guilds[0], forumChannel, name).place()
}

// AddPrivateThread adds a thread that only the bot and these members can see.
func (s *Server) AddPrivateThread(parent fakechat.Place, name string, members ...chat.UserID) fakechat.Place {
	defer s.lock()()
	c := s.newThread(s.at(parent, s.bot), s.nextID(), privateThread, name, s.bot)
	c.invited = []id{s.bot.ID}
	for _, who := range members {
		c.invited = append(c.invited, parseID(who))
	}
	return c.place()
}

// Archive closes a thread until someone posts in it or reopens it.
func (s *Server) Archive(thread fakechat.Place) {
	defer s.lock()()
	s.setArchived(s.at(thread, s.bot), true)
}

// DeleteThread deletes a thread with one event, and none for its messages.
func (s *Server) DeleteThread(thread fakechat.Place) {
	defer s.lock()()
	c := s.at(thread, s.bot)
	delete(s.channels, c.ID)
	s.dispatch(intentGuilds, "THREAD_DELETE", struct {
		ID       id  `json:"id"`
		Type     int `json:"type"`
		GuildID  id  `json:"guild_id"`
		ParentID id  `json:"parent_id"`
	}{c.ID, c.Type, c.GuildID, c.ParentID})
}

// RemoveChannel implements fakechat.Platform. Its threads go with it.
func (s *Server) RemoveChannel(place fakechat.Place) {
	defer s.lock()()
	removed := s.at(place, s.bot)
	maps.DeleteFunc(s.channels, func(_ id, c *channel) bool { return c == removed || c.ParentID == removed.ID })
	s.dispatch(intentGuilds, "CHANNEL_DELETE", removed)
}

// SetNick gives a member of the first server a nickname.
func (s *Server) SetNick(who chat.UserID, nick string) {
	defer s.lock()()
	must(s.guilds[0].members[parseID(who)], "member", who).Nick = nick
}

// Kick removes someone from the first server.
func (s *Server) Kick(who chat.UserID) {
	defer s.lock()()
	delete(s.guilds[0].members, parseID(who))
}

// Deny takes permissions from a person or the bot in a channel and its threads.
func (s *Server) Deny(place fakechat.Place, who chat.UserID, denied Permission) {
	defer s.lock()()
	c := s.at(fakechat.Place{Channel: place.Channel}, s.bot)
	c.Overwrites = append(c.Overwrites, overwrite{ID: parseID(who), Type: 1, Deny: denied})
	s.dispatch(intentGuilds, "CHANNEL_UPDATE", c)
}

// DenyEveryone takes permissions from everyone in the first server.
func (s *Server) DenyEveryone(denied Permission) {
	defer s.lock()()
	g := s.guilds[0]
	g.Roles[0].Permissions &^= denied
	s.dispatch(intentGuilds, "GUILD_ROLE_UPDATE", roleEvent{g.ID, g.Roles[0]})
}

// SetPublic says whether anyone may add the app to a server.
func (s *Server) SetPublic(public bool) {
	defer s.lock()()
	s.public = public
}

// SetContentIntent switches the Message Content intent in the developer portal.
// Switching it off closes the connections that use it.
func (s *Server) SetContentIntent(on bool) {
	defer s.lock()()
	s.contentOff = !on
	for session := range s.listeners(intentContent) {
		if !on {
			s.endSession(session, closeDisallowedIntent)
		}
	}
}

// RevokeToken makes the bot's token invalid, and closes its connections.
func (s *Server) RevokeToken() {
	defer s.lock()()
	s.revoked = true
	for _, session := range s.sessions {
		s.endSession(session, closeBadToken)
	}
}

// RefuseResume makes every RESUME fail with Invalid Session, or work again.
func (s *Server) RefuseResume(refuse bool) {
	defer s.lock()()
	s.refuseResume = refuse
}

// SetHeartbeat sets the interval for later connections. One that misses several
// in a row is closed.
func (s *Server) SetHeartbeat(interval time.Duration) {
	defer s.lock()()
	s.heartbeat = interval
}

// Silence leaves the present connections open, but sends them nothing more.
func (s *Server) Silence() {
	defer s.lock()()
	for c := range s.conns {
		c.silent = true
		s.detach(c)
	}
}

// CloseConnections closes them all with a close code.
func (s *Server) CloseConnections(code int) {
	defer s.lock()()
	for c := range s.conns {
		s.hangUp(c, code)
	}
}

// DropConnections implements fakechat.Platform.
func (s *Server) DropConnections() {
	defer s.lock()()
	for c := range s.conns {
		s.detach(c)
		c.socket.Close()
	}
}

// SendFrame sends every connection a frame as it is, such as `{"op":7}`.
func (s *Server) SendFrame(frame string) {
	defer s.lock()()
	for c := range s.conns {
		c.send([]byte(frame))
	}
}

// Connections implements fakechat.Platform.
func (s *Server) Connections() int {
	defer s.lock()()
	n := 0
	for c := range s.conns {
		if c.session != nil {
			n++
		}
	}
	return n
}

// Identifies counts the IDENTIFYs so far, refused ones included.
func (s *Server) Identifies() int {
	defer s.lock()()
	return s.identifies
}

// Heartbeats counts the heartbeats so far. Board().Changed() fires at each.
func (s *Server) Heartbeats() int {
	defer s.lock()()
	return s.heartbeats
}

// Commands lists the registered commands. Board().Changed() fires at each.
func (s *Server) Commands() []string {
	defer s.lock()()
	var names []string
	for _, c := range s.commands {
		names = append(names, c.Name)
	}
	return names
}

// ForgetNonces acts as if the few minutes that Discord keeps them had passed.
func (s *Server) ForgetNonces() {
	defer s.lock()()
	clear(s.nonces)
}

// ExpireInteractions acts as if the tokens of all interactions so far had expired.
func (s *Server) ExpireInteractions() {
	defer s.lock()()
	for _, in := range s.interactions {
		in.expired = true
	}
}

// ExpireLinks makes every file link given out so far stop working.
func (s *Server) ExpireLinks() {
	defer s.lock()()
	s.signature++
	for _, a := range s.files {
		s.sign(a)
	}
}

// ServeSignInPage makes every file link answer 200 with a sign-in page.
func (s *Server) ServeSignInPage(on bool) {
	defer s.lock()()
	s.signInPage = on
}
