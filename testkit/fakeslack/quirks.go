package fakeslack

import (
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// quirks are the ways in which a workspace can differ from the usual one.
type quirks struct {
	noStreams         bool
	noMarkdown        bool
	signInPage        bool
	bareMentions      bool
	socketsFull       bool
	wholeOrganisation bool
	missingScopes     []string
	pingEvery         time.Duration
}

var allScopes = []string{
	"app_mentions:read", "assistant:write", "channels:history", "channels:read", "chat:write", "commands",
	"files:read", "files:write", "groups:history", "groups:read", "im:history", "im:read", "im:write",
	"mpim:history", "mpim:read", "reactions:write", "usergroups:read", "users:read",
}

func (q quirks) granted(scope string) bool { return !slices.Contains(q.missingScopes, scope) }

func (s *Server) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// DisableStreams makes the streaming methods unknown, as on GovSlack.
func (s *Server) DisableStreams() { s.with(func() { s.quirks.noStreams = true }) }

// RefuseMarkdown rejects markdown blocks, as Slack does with one that expands
// to more blocks than a message holds.
func (s *Server) RefuseMarkdown() { s.with(func() { s.quirks.noMarkdown = true }) }

// ServeSignInPage answers every file download with a sign-in page and status 200.
func (s *Server) ServeSignInPage() { s.with(func() { s.quirks.signInPage = true }) }

// WithoutScopes takes scopes from the bot token, and gives back all others.
func (s *Server) WithoutScopes(scopes ...string) { s.with(func() { s.quirks.missingScopes = scopes }) }

// SendBareMentions leaves the files out of app_mention events, as Slack sometimes does.
func (s *Server) SendBareMentions() { s.with(func() { s.quirks.bareMentions = true }) }

// FillSockets turns new connections away, as when an app has ten, or stops doing so.
func (s *Server) FillSockets(full bool) { s.with(func() { s.quirks.socketsFull = full }) }

// InstallForOrganisation makes the token one that must name its workspace when it lists anything.
func (s *Server) InstallForOrganisation() { s.with(func() { s.quirks.wholeOrganisation = true }) }

// PingEvery sets how often later connections are pinged.
func (s *Server) PingEvery(interval time.Duration) { s.with(func() { s.quirks.pingEvery = interval }) }

// Hide makes a channel private with the bot outside it, or invites the bot.
func (s *Server) Hide(place fakechat.Place, hidden bool) {
	s.with(func() { s.channels[place.Channel].hidden = hidden })
}

// PostThroughApp makes a person's later messages come through an app with their own token.
func (s *Server) PostThroughApp(id chat.UserID) {
	s.with(func() { s.users[string(id)].throughApp = true })
}

// ExpireStreams ends every open stream, as Slack does after five minutes.
func (s *Server) ExpireStreams() {
	s.with(func() {
		for _, channel := range s.channels {
			for _, message := range channel.byStamp {
				s.halt(message, errNotStreaming)
			}
		}
	})
}

// AddSharedChannel adds a Slack Connect channel. Events from it name files only by ID.
func (s *Server) AddSharedChannel(name string) fakechat.Place {
	place := s.AddChannel(name)
	s.with(func() { s.channels[place.Channel].shared = true })
	return place
}

// Leave takes a person out of a channel.
func (s *Server) Leave(place fakechat.Place, id chat.UserID) {
	s.with(func() { s.channels[place.Channel].left = append(s.channels[place.Channel].left, string(id)) })
}

// Deactivate closes a person's account.
func (s *Server) Deactivate(id chat.UserID) {
	s.with(func() {
		s.users[string(id)].deleted = true
		s.emit(nil, object{"type": "user_change", "user": s.users[string(id)].wire(string(id))})
	})
}

// Archive closes a channel to new messages.
func (s *Server) Archive(place fakechat.Place) {
	s.with(func() { s.channels[place.Channel].archived = true })
}

// SessionStatus is the agent status that the bot last set for a thread.
func (s *Server) SessionStatus(place fakechat.Place) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.channels[place.Channel].byStamp[string(place.Thread)].session
}

// StopSession presses the agent view's own stop button in a thread.
func (s *Server) StopSession(place fakechat.Place, id chat.UserID) {
	s.with(func() {
		channel := s.channels[place.Channel]
		for _, reply := range channel.byStamp[string(place.Thread)].replies {
			s.halt(reply, errStoppedByUser)
		}
		s.emit(channel, object{"type": "agent_session_stopped", "channel": channel.id, "thread_ts": place.Thread, "user": id})
	})
}

// SendEvent delivers any inner event, for shapes that Say does not produce.
func (s *Server) SendEvent(event []byte) { s.with(func() { s.emit(nil, rawJSON(event)) }) }

// AddGroupDM adds a DM among several people and the bot.
func (s *Server) AddGroupDM() fakechat.Place {
	place := s.AddChannel("mpdm-ana--bo--errand-1")
	s.with(func() { s.channels[place.Channel].groupDM = true })
	return place
}
