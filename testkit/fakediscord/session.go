package fakediscord

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"
)

const (
	intentGuilds         = 1 << 0
	intentMembers        = 1 << 1
	intentPresences      = 1 << 8
	intentGuildMessages  = 1 << 9
	intentDirectMessages = 1 << 12
	intentContent        = 1 << 15
	knownIntents         = 1<<26 - 1

	// A session that has lost its connection can be resumed for this long, from
	// at least this many events back.
	sessionLinger = 3 * time.Minute
	replayLength  = 10_000
)

// session is a numbered stream of events, which outlives a connection.
type session struct {
	id      string
	intents int
	seq     int
	replay  [][]byte // the frames that end at seq
	conn    *conn
	leftAt  time.Time
}

func (s *session) emit(event string, data json.RawMessage) {
	s.seq++
	frame := fmt.Appendf(nil, `{"t":%q,"s":%d,"op":0,"d":%s}`, event, s.seq, data)
	if s.replay = append(s.replay, frame); len(s.replay) > replayLength {
		s.replay[0], s.replay = nil, s.replay[1:]
	}
	if s.conn != nil {
		s.conn.send(frame)
	}
}

// listeners yields the sessions that have an intent, and ends those left too long.
func (s *Server) listeners(intent int) iter.Seq[*session] {
	return func(yield func(*session) bool) {
		for _, session := range s.sessions {
			if session.conn == nil && time.Since(session.leftAt) > sessionLinger {
				delete(s.sessions, session.id)
			} else if session.intents&intent == intent && !yield(session) {
				return
			}
		}
	}
}

func (s *Server) dispatch(intent int, event string, data any) {
	for session := range s.listeners(intent) {
		session.emit(event, encode(data))
	}
}

func (s *Server) bind(c *conn, session *session) {
	if session.conn != nil {
		s.hangUp(session.conn, closeUnknown)
	}
	c.session, session.conn = session, c
	s.board.Touch()
}

func (s *Server) detach(c *conn) {
	if c.session != nil {
		c.session.conn, c.session.leftAt = nil, time.Now()
		c.session = nil
		s.board.Touch()
	}
}

func (s *Server) endSession(session *session, code int) {
	delete(s.sessions, session.id)
	if session.conn != nil {
		s.hangUp(session.conn, code)
	}
}

// greeting is the data of an IDENTIFY or a RESUME.
type greeting struct {
	Token      string    `json:"token"`
	Intents    *int      `json:"intents"`
	Properties *struct{} `json:"properties"`
	SessionID  string    `json:"session_id"`
	Seq        int       `json:"seq"`
}

const invalidSession = `{"op":9,"d":false}`

func (s *Server) identify(c *conn, hello greeting) {
	switch {
	case hello.Properties == nil:
		s.reject(c, closeDecodeError, "IDENTIFY without properties")
		return
	case hello.Intents == nil, *hello.Intents&^knownIntents != 0:
		s.reject(c, closeInvalidIntent, "IDENTIFY without valid intents")
		return
	case *hello.Intents&(intentMembers|intentPresences) != 0, *hello.Intents&intentContent != 0 && s.contentOff:
		s.hangUp(c, closeDisallowedIntent)
		return
	case !s.limits.identify():
		c.send([]byte(invalidSession))
		return
	}
	session := &session{id: "session-" + s.nextID().String(), intents: *hello.Intents}
	s.sessions[session.id] = session
	s.bind(c, session)

	type unavailable struct {
		ID          id   `json:"id"`
		Unavailable bool `json:"unavailable"`
	}
	ready := struct {
		Version     int           `json:"v"`
		User        *user         `json:"user"`
		Guilds      []unavailable `json:"guilds"`
		SessionID   string        `json:"session_id"`
		ResumeURL   string        `json:"resume_gateway_url"`
		Application application   `json:"application"`
	}{c.version, s.bot, nil, session.id, "ws://" + s.address + "/resume", s.application()}
	for _, g := range s.guilds {
		ready.Guilds = append(ready.Guilds, unavailable{g.ID, true})
	}
	session.emit("READY", encode(ready))
	for _, g := range s.guilds {
		if session.intents&intentGuilds != 0 {
			session.emit("GUILD_CREATE", encode(s.guildCreate(g)))
		}
	}
}

func (s *Server) resume(c *conn, hello greeting) {
	session := s.sessions[hello.SessionID]
	switch {
	case session == nil:
		c.send([]byte(invalidSession))
	case hello.Seq > session.seq:
		s.reject(c, closeInvalidSeq, "RESUME from a sequence number that was never sent")
	case s.refuseResume, session.seq-hello.Seq > len(session.replay):
		s.endSession(session, closeSessionTimedOut)
		c.send([]byte(invalidSession))
	default:
		s.bind(c, session)
		for _, frame := range session.replay[len(session.replay)-(session.seq-hello.Seq):] {
			c.send(frame)
		}
		session.emit("RESUMED", json.RawMessage("{}"))
	}
}

type guildCreate struct {
	*guild
	JoinedAt    time.Time  `json:"joined_at"`
	MemberCount int        `json:"member_count"`
	Members     []*member  `json:"members"`
	Channels    []*channel `json:"channels"`
	Threads     []*channel `json:"threads"`
}

// guildCreate lists only the bot among the members, as for any bot without the
// Presences intent, and only the active threads that it can see.
func (s *Server) guildCreate(g *guild) guildCreate {
	self := g.members[s.bot.ID]
	event := guildCreate{guild: g, JoinedAt: self.JoinedAt, MemberCount: len(g.members), Members: []*member{self}, Channels: []*channel{}, Threads: []*channel{}}
	for _, c := range g.channels {
		if c.parent == nil {
			event.Channels = append(event.Channels, c)
		} else if !c.Thread.Archived && c.allows(s.bot.ID, ViewChannel) {
			event.Threads = append(event.Threads, c)
		}
	}
	return event
}
