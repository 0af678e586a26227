// Package fakediscord is a strict stand-in for Discord's gateway and REST API,
// versions 9 and 10, on loopback.
//
// It starts with one server, which the bot has joined through a private app
// that has the Message Content intent. A fakechat.Place with Thread set is the
// public thread on that message; a private thread is a Place of its own.
package fakediscord

import (
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// Token is the only bot token that the fake accepts.
const Token = "fake-discord-bot-token"

// Server is a fake Discord. It is safe for concurrent use.
type Server struct {
	address string
	http    *http.Server
	board   fakechat.Board
	faults  fakechat.Faults

	mu           sync.Mutex
	lastID       id
	bot          *user
	guilds       []*guild
	users        map[id]*user
	channels     map[id]*channel
	dms          map[id]*channel // by person
	files        map[id]*attachment
	nonces       map[string]*message
	interactions map[string]*interaction // by token
	modal        *modal
	commands     []command
	sessions     map[string]*session
	conns        map[*conn]struct{}
	limits       rateLimits

	public, contentOff, revoked bool
	refuseResume, signInPage    bool
	heartbeat                   time.Duration
	identifies, heartbeats      int
	signature                   int
}

var _ fakechat.Platform = (*Server)(nil)

// New starts a fake. Close it when done.
func New() *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic("fakediscord: " + err.Error())
	}
	s := &Server{
		address:      listener.Addr().String(),
		users:        map[id]*user{},
		channels:     map[id]*channel{},
		dms:          map[id]*channel{},
		files:        map[id]*attachment{},
		nonces:       map[string]*message{},
		interactions: map[string]*interaction{},
		sessions:     map[string]*session{},
		conns:        map[*conn]struct{}{},
		limits:       rateLimits{speedup: 1, windows: map[string]*window{}},
		heartbeat:    41250 * time.Millisecond,
	}
	s.bot = s.newUser("Errand", true)
	s.newGuild("Team")
	s.http = &http.Server{Handler: s.routes()}
	go func() { _ = s.http.Serve(listener) }()
	return s
}

// Close implements fakechat.Platform.
func (s *Server) Close() {
	s.http.Close()
	s.DropConnections()
}

// Name implements fakechat.Platform.
func (s *Server) Name() chat.Platform { return chat.Discord }

// APIURL is the value for DISCORD_API_URL.
func (s *Server) APIURL() string { return "http://" + s.address + "/api/" }

// Env implements fakechat.Platform.
func (s *Server) Env() []string {
	return []string{"DISCORD_BOT_TOKEN=" + Token, "DISCORD_API_URL=" + s.APIURL()}
}

// Board implements fakechat.Platform.
func (s *Server) Board() *fakechat.Board { return &s.board }

// Faults implements fakechat.Platform.
func (s *Server) Faults() *fakechat.Faults { return &s.faults }

// BotID is the bot's user ID, and its application's.
func (s *Server) BotID() chat.UserID { return chat.UserID(s.bot.ID.String()) }

// lock is used as `defer s.lock()()`.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}
