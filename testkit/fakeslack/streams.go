package fakeslack

import (
	"slices"
	"time"
)

const streamLifetime = 5 * time.Minute

// stream is a message that grows. The call that opens it fixes whether it takes
// chunks or markdown_text.
type stream struct {
	chunked bool
	text    string
	tasks   []chunk
	blocks  []rawJSON
	expiry  *time.Timer
	ended   failure // what further calls are told
}

type chunk struct {
	Type   string    `json:"type"`
	Text   string    `json:"text"`
	ID     string    `json:"id"`
	Title  string    `json:"title"`
	Status string    `json:"status"`
	Blocks []rawJSON `json:"blocks"`
}

// extend returns the stream with a call's content added.
func (st stream) extend(c *call) (stream, failure) {
	if st.chunked && c.Get("markdown_text") != "" || !st.chunked && len(c.content.chunks) > 0 {
		return st, "streaming_mode_mismatch"
	}
	st.text += c.Get("markdown_text")
	st.tasks, st.blocks = slices.Clone(st.tasks), slices.Clip(st.blocks)
	for _, next := range c.content.chunks {
		switch next.Type {
		case "markdown_text":
			st.text += next.Text
		case "blocks":
			st.blocks = append(st.blocks, next.Blocks...)
		case "task_update":
			known := slices.Contains([]string{"pending", "in_progress", "complete", "error"}, next.Status)
			if !known || next.ID == "" || next.Title == "" || length(next.Title) > maxTaskTitle {
				return st, "invalid_chunks"
			}
			if i := slices.IndexFunc(st.tasks, func(task chunk) bool { return task.ID == next.ID }); i >= 0 {
				st.tasks[i] = next
			} else {
				st.tasks = append(st.tasks, next)
			}
		case "plan_update":
		default:
			return st, "invalid_chunks"
		}
	}
	if length(st.text) > maxMarkdown {
		return st, errTooLong
	}
	st.blocks = append(st.blocks, c.content.blocks...)
	return st, ""
}

// grow applies a call to a message's stream. Mentions are looked for in the
// whole text, so one that is split across calls counts.
func (m *message) grow(c *call) failure {
	st, failed := m.stream.extend(c)
	if failed != "" {
		return failed
	}
	var shown content
	if !shown.addBlocks(st.blocks) {
		return errBlocks
	}
	shown.text = st.text + shown.text
	shown.scanMarkdown(st.text)
	for _, task := range st.tasks {
		shown.scan(task.Title, false)
		shown.progress = append(shown.progress, task.Title)
	}
	*m.stream = st
	m.Text, m.Blocks = st.text, st.blocks
	m.show(shown)
	return ""
}

func (s *Server) startStream(c *call) (object, failure) {
	channel, failed := s.writable(c.Get("channel"))
	switch {
	case failed != "":
		return nil, failed
	case c.Get("thread_ts") == "" || c.Has("metadata") || c.Has("blocks"):
		return nil, errArguments
	case channel.byStamp[c.Get("thread_ts")] == nil:
		return nil, "invalid_thread_ts"
	case channel.peer == "" && c.Get("recipient_user_id") == "":
		return nil, "missing_recipient_user_id"
	case channel.peer == "" && c.Get("recipient_team_id") == "":
		return nil, "missing_recipient_team_id"
	}
	m := s.draft(channel, c.Get("thread_ts"), BotUser)
	m.stream, m.Streaming, m.seen.Streaming = &stream{chunked: c.Has("chunks")}, "in_progress", true
	if failed := m.grow(c); failed != "" {
		return nil, failed
	}
	m.stream.expiry = time.AfterFunc(streamLifetime, func() { s.with(func() { s.halt(m, errNotStreaming) }) })
	s.publish(m)
	return object{"channel": channel.id, "ts": m.TS}, ""
}

// continueStream applies a call to the open stream that it names.
func (s *Server) continueStream(c *call) (*message, failure) {
	m, failed := s.own(c, "message_not_owned_by_app")
	switch {
	case failed != "":
		return nil, failed
	case m.stream == nil:
		return nil, errNotStreaming
	case m.stream.ended != "":
		return nil, m.stream.ended
	}
	// A stream that was opened empty takes its mode from the first content.
	if m.stream.text == "" && c.Has("chunks") {
		m.stream.chunked = true
	}
	return m, m.grow(c)
}

func (s *Server) appendStream(c *call) (object, failure) {
	if c.Has("blocks") || c.Get("markdown_text") == "" && len(c.content.chunks) == 0 {
		return nil, errArguments
	}
	m, failed := s.continueStream(c)
	if failed != "" {
		return nil, failed
	}
	m.seen.Edits++
	s.board.Put(m.seen)
	return object{"channel": m.channel.id, "ts": m.TS}, ""
}

func (s *Server) stopStream(c *call) (object, failure) {
	m, failed := s.continueStream(c)
	if failed != "" {
		return nil, failed
	}
	m.Metadata = c.content.metadata
	if root := m.channel.byStamp[m.ThreadTS]; root != nil && root.session != "" {
		root.session = "active"
	}
	s.halt(m, errNotStreaming)
	return m.receipt(), ""
}

// halt ends a message's stream, if it has an open one.
func (s *Server) halt(m *message, why failure) {
	if m.stream == nil || m.stream.ended != "" {
		return
	}
	m.stream.expiry.Stop()
	m.stream.ended, m.Streaming, m.seen.Streaming = why, "completed", false
	s.republish(m, *m)
}
