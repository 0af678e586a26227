package fakeslack

import (
	"net/http"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// writable finds a channel that the bot can post to. A person's ID names their DM.
func (s *Server) writable(id string) (*channel, failure) {
	channel := s.channels[id]
	if s.users[id] != nil {
		channel = s.dm(id)
	}
	switch {
	case channel == nil, channel.hidden:
		return nil, "channel_not_found"
	case channel.archived:
		return nil, "is_archived"
	}
	return channel, ""
}

// own finds the message of the bot's that a call names.
func (s *Server) own(c *call, foreign failure) (*message, failure) {
	channel, failed := s.writable(c.Get("channel"))
	if failed != "" {
		return nil, failed
	}
	m := channel.byStamp[c.Get("ts")]
	switch {
	case m == nil || m.seen.Only != "":
		return nil, "message_not_found"
	case m.User != BotUser:
		return nil, foreign
	}
	return m, ""
}

func (c *call) checkBody() failure {
	switch {
	case c.Get("markdown_text") != "" && len(c.content.blocks) > 0:
		return "markdown_text_conflict"
	case c.content.text == "" && len(c.content.blocks) == 0:
		return "no_text"
	}
	return ""
}

func (m *message) fill(c *call) {
	m.Text, m.Blocks = c.Get("text")+c.Get("markdown_text"), c.content.blocks
	if c.content.metadata != nil {
		m.Metadata = c.content.metadata
	}
	m.show(c.content)
}

func (m *message) receipt() object { return object{"channel": m.channel.id, "ts": m.TS, "message": m} }

func (s *Server) compose(c *call) (*message, failure) {
	channel, failed := s.writable(c.Get("channel"))
	if failed == "" {
		failed = c.checkBody()
	}
	if failed != "" {
		return nil, failed
	}
	return s.draft(channel, c.Get("thread_ts"), BotUser), ""
}

func (s *Server) postMessage(c *call) (object, failure) {
	m, failed := s.compose(c)
	if failed != "" {
		return nil, failed
	}
	m.unfurls = !c.isNot("unfurl_links") || !c.isNot("unfurl_media")
	m.fill(c)
	s.publish(m)
	return m.receipt(), ""
}

func (s *Server) postEphemeral(c *call) (object, failure) {
	m, failed := s.compose(c)
	if failed != "" {
		return nil, failed
	}
	if s.users[c.Get("user")] == nil || slices.Contains(m.channel.left, c.Get("user")) {
		return nil, "user_not_in_channel"
	}
	// Slack accepts one for a thread that has no replies yet, and shows it to nobody.
	if root := m.channel.byStamp[m.ThreadTS]; root == nil || len(root.replies) > 0 {
		s.whisper(m, c, c.Get("user"))
	}
	return object{"message_ts": m.TS}, ""
}

// whisper shows a message to one person. It is in no history and raises no event.
func (s *Server) whisper(m *message, c *call, to string) {
	m.seen.Only = chat.UserID(to)
	m.fill(c)
	m.channel.byStamp[m.TS] = m
	s.board.Put(m.seen)
}

// update has no unfurl flags: the message keeps those it was posted with.
func (s *Server) update(c *call) (object, failure) {
	m, failed := s.own(c, "cant_update_message")
	if failed == "" {
		failed = c.checkBody()
	}
	switch {
	case failed != "":
		return nil, failed
	case m.seen.Streaming:
		return nil, "streaming_state_conflict"
	case length(c.Get("text")) > maxUpdateText:
		return nil, errTooLong
	}
	before := *m
	m.fill(c)
	m.Edited = &edited{User: BotUser, TS: s.newStamp()}
	m.seen.Edits++
	s.republish(m, before)
	return m.receipt(), ""
}

func (s *Server) deleteMessage(c *call) (object, failure) {
	m, failed := s.own(c, "cant_delete_message")
	if failed != "" {
		return nil, failed
	}
	s.remove(m)
	return object{"channel": m.channel.id, "ts": m.TS}, ""
}

func (s *Server) setStatus(c *call) (object, failure) {
	channel, failed := s.writable(c.Get("channel_id"))
	if failed != "" {
		return nil, failed
	}
	root := channel.byStamp[c.Get("thread_ts")]
	if root == nil {
		return nil, "invalid_thread_ts"
	}
	root.session = c.Get("status")
	if channel.peer != "" && root.ThreadTS == "" {
		s.board.Stir(root.seen.Place)
	}
	s.board.Stir(root.seen.Thread())
	return object{"status": root.session}, ""
}

func (s *Server) setPrompts(c *call) (object, failure) {
	if c.Get("prompts") == "" {
		return nil, errArguments
	}
	_, failed := s.writable(c.Get("channel_id"))
	return object{}, failed
}

// hook is a response URL, good for five messages in thirty minutes.
type hook struct {
	channel *channel
	user    string
	made    time.Time
	uses    int
}

func (s *Server) newHook(channel *channel, user string) string {
	id := s.newID("H")
	s.hooks[id] = &hook{channel: channel, user: user, made: time.Now()}
	return s.http.URL + "/hooks/" + id
}

// serveHook always adds a message: Slack ignores replace_original after a slash
// command, and the fake does not model it after a press.
func (s *Server) serveHook(w http.ResponseWriter, r *http.Request) {
	c, err := readCall(r)
	if err != nil || c.badContent != "" || c.checkBody() != "" {
		s.board.Refuse("response_url: malformed message")
		http.Error(w, "invalid_payload", http.StatusBadRequest)
		return
	}
	s.with(func() { s.calls["response_url"]++ })
	s.faults.Serve(w, r, fakechat.Call{Op: fakechat.OpPost, Method: "response_url", Text: c.content.text}, func(w http.ResponseWriter) {
		s.mu.Lock()
		defer s.mu.Unlock()
		h := s.hooks[r.PathValue("id")]
		switch {
		case h == nil || time.Since(h.made) > 30*time.Minute:
			http.Error(w, "expired_url", http.StatusNotFound)
			return
		case h.uses >= 5:
			http.Error(w, "used_url", http.StatusNotFound)
			return
		case c.content.markdown:
			http.Error(w, "rollup_error", http.StatusInternalServerError)
			return
		}
		h.uses++
		m := s.draft(h.channel, c.Get("thread_ts"), BotUser)
		if c.Get("response_type") == "in_channel" {
			m.fill(c)
			s.publish(m)
		} else {
			s.whisper(m, c, h.user)
		}
		_, _ = w.Write([]byte("ok"))
	}, fail)
}
