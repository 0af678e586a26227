package fakeslack

import "github.com/errandbot/errand/testkit/fakechat"

// AddPrivateChannel adds a channel that only those invited can read. Everyone in the tests is.
func (s *Server) AddPrivateChannel(name string) fakechat.Place {
	place := s.AddChannel(name)
	s.with(func() { s.channels[place.Channel].private = true })
	return place
}
