package fakeslack

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets   = 10
	maxAckLength = 20 << 10
	// deafAfter is how long a client may leave pings unanswered.
	deafAfter = 30 * time.Second
)

// socket is one Socket Mode connection.
type socket struct {
	conn   *websocket.Conn
	silent atomic.Bool
	wake   chan struct{}

	mu     sync.Mutex
	frames [][]byte
}

// push never blocks, so a frozen client holds up nobody else.
func (k *socket) push(frame []byte) {
	k.mu.Lock()
	k.frames = append(k.frames, frame)
	k.mu.Unlock()
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// write sends frames and pings until closed. Its errors also end the reader,
// which tidies up.
func (k *socket) write(closed <-chan struct{}, pingEvery time.Duration) {
	pings := time.NewTicker(pingEvery)
	defer pings.Stop()
	for {
		select {
		case <-closed:
			return
		case <-pings.C:
			k.control(websocket.PingMessage, "Ping from fakeslack")
		case <-k.wake:
			k.mu.Lock()
			frames := k.frames
			k.frames = nil
			k.mu.Unlock()
			for _, frame := range frames {
				if !k.silent.Load() {
					_ = k.conn.WriteMessage(websocket.TextMessage, frame)
				}
			}
		}
	}
}

func (k *socket) control(kind int, data string) {
	if !k.silent.Load() {
		_ = k.conn.WriteControl(kind, []byte(data), time.Now().Add(deafAfter))
	}
}

func (s *Server) openConnection(*call) (object, failure) {
	return object{"url": "ws" + strings.TrimPrefix(s.http.URL, "http") + "/link?ticket=" + s.newID("")}, ""
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	k := &socket{conn: conn, wake: make(chan struct{}, 1)}
	if !s.join(k) {
		_ = conn.WriteJSON(object{"type": "disconnect", "reason": "too_many_websockets"})
		return
	}
	defer s.part(k)
	closed := make(chan struct{})
	defer close(closed)
	s.with(func() { go k.write(closed, s.quirks.pingEvery) })

	alive := func(string) error { return conn.SetReadDeadline(time.Now().Add(deafAfter)) }
	conn.SetPongHandler(alive)
	conn.SetPingHandler(func(data string) error {
		k.control(websocket.PongMessage, data)
		return alive(data)
	})
	for alive("") == nil {
		_, frame, err := conn.ReadMessage()
		if err != nil {
			return
		}
		var ack struct {
			ID string `json:"envelope_id"`
		}
		if json.Unmarshal(frame, &ack) != nil || ack.ID == "" || len(frame) >= maxAckLength {
			s.board.Refuse(fmt.Sprintf("Socket Mode: not an acknowledgement: %.100s", frame))
			continue
		}
		s.settle(ack.ID, true)
	}
}

func (s *Server) join(k *socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.delivery.sockets) >= maxSockets || s.quirks.socketsFull || s.ctx.Err() != nil {
		return false
	}
	s.delivery.sockets = append(s.delivery.sockets, k)
	k.push(encode(object{"type": "hello", "num_connections": len(s.delivery.sockets), "connection_info": object{"app_id": appID}}))
	s.board.Touch()
	return true
}

func (s *Server) part(k *socket) {
	s.with(func() {
		s.delivery.sockets = slices.DeleteFunc(s.delivery.sockets, func(other *socket) bool { return other == k })
	})
	s.board.Touch()
}

// Connections implements fakechat.Platform.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.delivery.verified {
		return 1
	}
	return len(s.delivery.sockets)
}

// DropConnections implements fakechat.Platform.
func (s *Server) DropConnections() {
	s.with(func() {
		for _, k := range s.delivery.sockets {
			k.conn.Close()
		}
		s.delivery.sockets = nil
	})
	s.board.Touch()
}

// Silence keeps the present connections open, but lets no frame out of them.
// They still take their share of events. Later connections work.
func (s *Server) Silence() {
	s.with(func() {
		for _, k := range s.delivery.sockets {
			k.silent.Store(true)
		}
	})
}

// Disconnect tells the present connections that they are about to end, for a
// reason such as "warning", "refresh_requested" or "link_disabled". They are
// closed ten seconds later.
func (s *Server) Disconnect(reason string) {
	s.with(func() {
		for _, k := range s.delivery.sockets {
			k.push(encode(object{"type": "disconnect", "reason": reason}))
			time.AfterFunc(10*time.Second, func() { k.conn.Close() })
		}
	})
}
