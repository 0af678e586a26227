package fakediscord

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/gorilla/websocket"
)

const (
	opHeartbeat = 1
	opIdentify  = 2
	opPresence  = 3
	opResume    = 6

	closeUnknown          = 4000
	closeUnknownOpcode    = 4001
	closeDecodeError      = 4002
	closeNotAuthenticated = 4003
	closeBadToken         = 4004
	closeAuthenticated    = 4005
	closeInvalidSeq       = 4007
	closeSessionTimedOut  = 4009
	closeInvalidVersion   = 4012
	closeInvalidIntent    = 4013
	closeDisallowedIntent = 4014

	maxClientFrame = 4096
)

// conn is one gateway connection. Server.mu guards it.
type conn struct {
	socket    *websocket.Conn
	version   int
	session   *session
	silent    bool
	outbox    [][]byte
	closeCode int
	wake      chan struct{}
}

// send never blocks, so that a slow bot holds up nobody.
func (c *conn) send(frame []byte) {
	if !c.silent && c.closeCode == 0 {
		c.outbox = append(c.outbox, frame)
		c.nudge()
	}
}

func (c *conn) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (s *Server) hangUp(c *conn, code int) {
	s.detach(c)
	if c.closeCode == 0 {
		c.closeCode = code
		c.nudge()
	}
}

// reject hangs up over something that a correct bot never sends.
func (s *Server) reject(c *conn, code int, reason string) {
	s.board.Refuse("gateway: " + reason)
	s.hangUp(c, code)
}

func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{}).Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer socket.Close()
	query := r.URL.Query()
	c := &conn{socket: socket, wake: make(chan struct{}, 1)}
	c.version, _ = strconv.Atoi(query.Get("v"))

	s.mu.Lock()
	s.conns[c] = struct{}{}
	interval := s.heartbeat
	switch {
	case c.version != 9 && c.version != 10:
		s.reject(c, closeInvalidVersion, "unknown version")
	case query.Get("encoding") != "json", query.Has("compress"):
		s.reject(c, closeDecodeError, "the fake speaks plain JSON only")
	default:
		c.send(fmt.Appendf(nil, `{"op":10,"d":{"heartbeat_interval":%d}}`, interval.Milliseconds()))
	}
	s.mu.Unlock()

	done := make(chan struct{})
	defer close(done)
	go s.write(c, done)
	// The slack is for a bot on a busy machine.
	overdue := time.AfterFunc(3*interval+2*time.Second, func() {
		defer s.lock()()
		s.hangUp(c, closeUnknown)
	})
	defer overdue.Stop()
	for {
		_, data, err := socket.ReadMessage()
		if err != nil {
			s.disconnected(c, err)
			return
		}
		if s.receive(c, data) == opHeartbeat {
			overdue.Reset(3*interval + 2*time.Second)
		}
	}
}

func (s *Server) write(c *conn, done <-chan struct{}) {
	for {
		select {
		case <-c.wake:
		case <-done:
			return
		}
		s.mu.Lock()
		frames, code := c.outbox, c.closeCode
		c.outbox = nil
		s.mu.Unlock()
		for _, frame := range frames {
			if c.socket.WriteMessage(websocket.TextMessage, frame) != nil {
				return
			}
		}
		if code != 0 {
			// The reader waits a little for the bot's own close frame.
			_ = c.socket.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(code, ""))
			_ = c.socket.NetConn().SetReadDeadline(time.Now().Add(5 * time.Second))
			return
		}
	}
}

func (s *Server) disconnected(c *conn, cause error) {
	defer s.lock()()
	if c.session != nil && websocket.IsCloseError(cause, websocket.CloseNormalClosure, websocket.CloseGoingAway) {
		delete(s.sessions, c.session.id)
	}
	s.detach(c)
	delete(s.conns, c)
}

// receive handles one frame from the bot, and returns its opcode.
func (s *Server) receive(c *conn, data []byte) int {
	defer s.lock()()
	var frame struct {
		Op   int             `json:"op"`
		Data json.RawMessage `json:"d"`
	}
	switch err := json.Unmarshal(data, &frame); {
	case c.silent, c.closeCode != 0:
	case err != nil, len(data) > maxClientFrame:
		s.reject(c, closeDecodeError, "unreadable or oversized frame")
	case frame.Op == opHeartbeat:
		s.heartbeats++
		s.board.Touch()
		c.send([]byte(`{"op":11}`))
	case frame.Op == opIdentify, frame.Op == opResume:
		s.greet(c, frame.Op, frame.Data)
	case frame.Op != opPresence:
		s.reject(c, closeUnknownOpcode, "unknown opcode "+strconv.Itoa(frame.Op))
	case c.session == nil:
		s.reject(c, closeNotAuthenticated, "presence before IDENTIFY")
	}
	return frame.Op
}

func (s *Server) greet(c *conn, op int, data json.RawMessage) {
	if op == opIdentify {
		s.identifies++
	}
	var hello greeting
	switch err := json.Unmarshal(data, &hello); {
	case err != nil:
		s.reject(c, closeDecodeError, err.Error())
	case c.session != nil:
		s.reject(c, closeAuthenticated, "a second IDENTIFY or RESUME")
	case s.revoked, hello.Token != Token && hello.Token != "Bot "+Token:
		s.hangUp(c, closeBadToken)
	case op == opIdentify:
		s.identify(c, hello)
	default:
		s.resume(c, hello)
	}
}
