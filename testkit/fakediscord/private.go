package fakediscord

import "github.com/errandbot/errand/testkit/fakechat"

// AddPrivateChannel adds a channel that is closed to @everyone, and open to each present member.
func (s *Server) AddPrivateChannel(name string) fakechat.Place {
	place := s.AddChannel(name)
	defer s.lock()()
	c := s.at(place, s.bot)
	c.Overwrites = append(c.Overwrites, overwrite{ID: c.GuildID, Deny: ViewChannel})
	for member := range s.guilds[0].members {
		c.Overwrites = append(c.Overwrites, overwrite{ID: member, Type: 1, Allow: ViewChannel})
	}
	s.dispatch(intentGuilds, "CHANNEL_UPDATE", c)
	return place
}
