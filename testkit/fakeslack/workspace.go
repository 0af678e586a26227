package fakeslack

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

type rawJSON = json.RawMessage

type user struct {
	fakechat.User
	team                string
	deleted, throughApp bool
	dm                  *channel
}

// wire leaves is_stranger unset: Slack sets it only for someone who shares no
// channel with the app, so the team is all that gives an outsider away.
func (u *user) wire(id string) object {
	return object{
		"id": id, "team_id": u.team, "name": strings.ToLower(u.Name), "real_name": u.Name, "tz": u.TimeZone,
		"deleted": u.deleted, "is_bot": u.Bot, "is_restricted": u.Guest,
		"profile": object{"display_name": u.Name, "real_name": u.Name},
	}
}

type group struct {
	ID     string        `json:"id"`
	Name   string        `json:"name"`
	Handle string        `json:"handle"`
	Users  []chat.UserID `json:"users,omitempty"`
}

type channel struct {
	id, name string
	peer     string // the person in a DM
	shared   bool
	groupDM  bool
	private  bool
	archived bool
	hidden   bool
	creator  string
	left     []string
	top      []*message // oldest first, without thread replies
	byStamp  map[string]*message
}

func (c *channel) kind() string {
	if c.peer != "" {
		return "im"
	}
	if c.groupDM {
		return "mpim"
	}
	return "channel"
}

func (c *channel) wire() object {
	if c.peer != "" {
		return object{"id": c.id, "is_im": true, "user": c.peer}
	}
	return object{
		"id": c.id, "name": c.name, "is_channel": !c.groupDM, "is_mpim": c.groupDM, "is_private": c.private || c.groupDM, "is_member": true, "creator": c.creator,
		"is_archived": c.archived, "is_shared": c.shared, "is_ext_shared": c.shared,
	}
}

// message is stored in the form in which Slack sends it.
type message struct {
	Type        string      `json:"type"`
	Subtype     string      `json:"subtype,omitempty"`
	User        string      `json:"user,omitempty"`
	Team        string      `json:"team,omitempty"`
	BotID       string      `json:"bot_id,omitempty"`
	BotProfile  *botProfile `json:"bot_profile,omitempty"`
	Text        string      `json:"text"`
	TS          string      `json:"ts"`
	ThreadTS    string      `json:"thread_ts,omitempty"`
	ReplyCount  int         `json:"reply_count,omitempty"`
	LatestReply string      `json:"latest_reply,omitempty"`
	Blocks      []rawJSON   `json:"blocks,omitempty"`
	Attachments []object    `json:"attachments,omitempty"`
	Files       []*file     `json:"files,omitempty"`
	Metadata    *metadata   `json:"metadata,omitempty"`
	Edited      *edited     `json:"edited,omitempty"`
	Streaming   string      `json:"streaming_state,omitempty"`

	channel *channel
	replies []*message
	seen    fakechat.Message
	buttons []button
	stream  *stream
	unfurls bool // its links get previews
	session string
}

type botProfile struct {
	Name string `json:"name"`
}

type edited struct {
	User string `json:"user"`
	TS   string `json:"ts"`
}

type metadata struct {
	EventType    string  `json:"event_type"`
	EventPayload rawJSON `json:"event_payload,omitempty"`
}

// draft makes a message that is not yet posted.
func (s *Server) draft(channel *channel, thread, author string) *message {
	m := &message{Type: "message", User: author, TS: s.newStamp(), channel: channel}
	// Slack files a reply to a reply under the root, and one to nothing at the top.
	if parent := channel.byStamp[thread]; parent != nil {
		m.ThreadTS = parent.TS
		if parent.ThreadTS != "" {
			m.ThreadTS = parent.ThreadTS
		}
	}
	m.Team = s.users[author].team
	if s.users[author].Bot || s.users[author].throughApp {
		m.BotID, m.BotProfile = "B"+author[1:], &botProfile{Name: s.users[author].Name}
	}
	m.seen = fakechat.Message{
		ID: chat.MessageID(m.TS), User: chat.UserID(author), FromBot: author == BotUser,
		Place: fakechat.Place{Channel: channel.id, Thread: chat.MessageID(m.ThreadTS)},
	}
	return m
}

// publish stores a new message, shows it and tells the app.
func (s *Server) publish(m *message) {
	m.channel.byStamp[m.TS], m.seen.Notification = m, m.Text
	if root := m.channel.byStamp[m.ThreadTS]; root != nil {
		root.replies = append(root.replies, m)
		root.ThreadTS, root.ReplyCount, root.LatestReply = root.TS, len(root.replies), m.TS
	} else {
		m.channel.top = append(m.channel.top, m)
	}
	s.board.Put(m.seen)
	s.announce(m)
}

// messageEvent is a message with the fields that only events have.
type messageEvent struct {
	message
	Channel     string `json:"channel"`
	ChannelType string `json:"channel_type,omitempty"`
	EventTS     string `json:"event_ts"`
}

func (s *Server) announce(m *message) {
	event := messageEvent{message: *m, Channel: m.channel.id, EventTS: m.TS}
	if m.channel.shared {
		event.Files = nil
		for _, f := range m.Files {
			event.Files = append(event.Files, &file{ID: f.ID, Access: "check_file_info"})
		}
	}
	s.announceMention(event)
	event.ChannelType = m.channel.kind()
	s.emit(m.channel, event)
}

func (s *Server) announceMention(event messageEvent) {
	if event.channel.peer == "" && event.User != BotUser && strings.Contains(event.Text, "<@"+BotUser+">") {
		if event.Type, event.Subtype = "app_mention", ""; s.quirks.bareMentions {
			event.Files = nil
		}
		s.emit(event.channel, event)
	}
}

// republish shows a message that has changed since before, and tells the app.
func (s *Server) republish(m *message, before message) {
	s.board.Put(m.seen)
	s.emitChange(m.channel, object{"subtype": "message_changed", "message": m, "previous_message": before})
}

func (s *Server) emitChange(channel *channel, event object) {
	stamp := s.newStamp()
	event["type"], event["hidden"], event["ts"], event["event_ts"] = "message", true, stamp, stamp
	event["channel"], event["channel_type"] = channel.id, channel.kind()
	s.emit(channel, event)
}

func (s *Server) remove(m *message) {
	s.board.Remove(m.seen.Place, m.seen.ID)
	if len(m.replies) > 0 {
		// The root of a thread leaves a tombstone, and is reported as changed.
		before := *m
		m.Subtype, m.User, m.Text = "tombstone", "USLACKBOT", "This message was deleted."
		m.Blocks, m.Attachments, m.Files = nil, nil, nil
		s.emitChange(m.channel, object{"subtype": "message_changed", "message": m, "previous_message": before})
		return
	}
	m.stream = nil
	delete(m.channel.byStamp, m.TS)
	same := func(other *message) bool { return other == m }
	if root := m.channel.byStamp[m.ThreadTS]; root != nil {
		root.replies = slices.DeleteFunc(root.replies, same)
		root.ReplyCount = len(root.replies)
	} else {
		m.channel.top = slices.DeleteFunc(m.channel.top, same)
	}
	s.emitChange(m.channel, object{"subtype": "message_deleted", "deleted_ts": m.TS, "previous_message": m})
}
