package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/errandbot/errand/internal/clock"
)

const (
	baseIntents   = int(discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages)
	contentIntent = int(discordgo.IntentMessageContent)

	// maxFrame is several times the largest event, a big server's GUILD_CREATE.
	maxFrame      = 16 << 20
	socketTimeout = 15 * time.Second
)

const (
	opDispatch       = 0
	opHeartbeat      = 1
	opIdentify       = 2
	opResume         = 6
	opReconnect      = 7
	opInvalidSession = 9
	opHello          = 10
)

const (
	// closeResumable is ours: closing with 1000 or 1001 would end the session.
	closeResumable        = 4000
	closeNotAuthenticated = 4003
	closeBadToken         = 4004
	closeBadSequence      = 4007
	closeSessionTimedOut  = 4009
	closeBadShard         = 4010
	closeShardingRequired = 4011
	closeBadVersion       = 4012
	closeBadIntents       = 4013
	closeIntentNotAllowed = 4014
)

var errSessionEnded = errors.New("the session cannot be resumed")

// stayConnected returns when ctx ends, or with a fatal error.
func (o *leader) stayConnected(ctx context.Context) error {
	initial := clock.Backoff{Next: 100 * time.Millisecond, Limit: 30 * time.Second}
	for pause := initial; ; {
		began := time.Now()
		err := o.connect(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if o.Ready() == nil && time.Since(began) > time.Second {
			pause = initial
		}
		o.setReady(fmt.Errorf("%w: %w", errNotConnected, err))
		if err := o.recoverFrom(err); err != nil {
			return err
		}
		o.logger.Info("reconnecting to the gateway", "cause", err)
		if pause.Wait(ctx) != nil {
			return nil
		}
	}
}

// recoverFrom prepares the next connection, or returns why there can be none.
func (o *leader) recoverFrom(err error) error {
	switch {
	case isFatal(err):
		return err
	case websocket.IsCloseError(err, closeBadToken):
		return errBadToken
	case websocket.IsCloseError(err, closeIntentNotAllowed) && o.intents&contentIntent != 0:
		o.dropContentIntent()
	case websocket.IsCloseError(err, closeShardingRequired):
		return fatalError{errors.New("the bot is in too many Discord servers for one connection, and Errand does not shard: remove it from some")}
	case websocket.IsCloseError(err, closeBadShard, closeBadVersion, closeBadIntents, closeIntentNotAllowed):
		return fatalError{fmt.Errorf("the Discord gateway refuses this version of Errand, which needs upgrading: %w", err)}
	case websocket.IsCloseError(err, closeNotAuthenticated, closeBadSequence, closeSessionTimedOut),
		errors.Is(err, errSessionEnded),
		errors.Is(err, websocket.ErrReadLimit): // resuming would bring the same frame again
		o.ledger.update(func(p *position) { p.Session = session{} })
	}
	return nil
}

// connect runs one connection, and returns why it ended.
func (o *leader) connect(ctx context.Context) error {
	at := o.ledger.position()
	resume := at.Session.ID != "" && at.Session.Intents == o.intents
	address := at.Session.URL
	var record identifyRecord
	if !resume || address == "" {
		gateway, err := o.rest.with(ctx).GatewayBot()
		if err == nil && !resume {
			record, err = o.awaitIdentify(ctx, gateway.SessionStartLimit)
		}
		if err != nil {
			return err
		}
		address = gateway.URL
	}

	s, err := dial(ctx, address)
	if err != nil {
		// If the session's own host is gone, the main one may still know it.
		o.ledger.update(func(p *position) { p.Session.URL = "" })
		return err
	}
	defer s.close()
	if resume {
		s.seq.Store(at.Seq)
		err = s.send(opResume, greeting{Token: o.rest.token, SessionID: at.Session.ID, Seq: &at.Seq})
	} else if err = o.store(ctx, "identify", record.spend(time.Now())); err == nil {
		err = s.send(opIdentify, greeting{Token: o.rest.token, Intents: o.intents, Properties: json.RawMessage(properties)})
	}
	for err == nil {
		err = o.receive(ctx, s)
	}
	return err
}

// greeting starts a session or resumes one.
type greeting struct {
	Token      string          `json:"token"`
	SessionID  string          `json:"session_id,omitempty"`
	Seq        *int64          `json:"seq,omitempty"`
	Intents    int             `json:"intents,omitempty"`
	Properties json.RawMessage `json:"properties,omitempty"`
}

const properties = `{"os": "` + runtime.GOOS + `", "browser": "errand", "device": "errand"}`

func (o *leader) receive(ctx context.Context, s *socket) error {
	f, err := s.read()
	if err != nil {
		return err
	}
	switch f.Operation {
	case opDispatch:
		s.seq.Store(f.Sequence)
		return o.dispatch(ctx, f)
	case opHeartbeat:
		return s.beat()
	case opReconnect:
		return errors.New("the gateway asked for a new connection")
	case opInvalidSession:
		if string(f.RawData) == "true" {
			return errors.New("the gateway asked for the session to be resumed")
		}
		return errSessionEnded
	default:
		return nil
	}
}

// socket is a gateway connection. It beats by itself, however long its reader
// is held up.
type socket struct {
	conn *websocket.Conn
	seq  atomic.Int64
	// silence is how long a read may take. Every heartbeat is acknowledged, so a
	// live connection is never quiet for much more than one interval.
	silence time.Duration
	writing sync.Mutex
	stop    context.CancelFunc
	helpers sync.WaitGroup
}

// dial connects, and returns once the gateway has said hello.
func dial(ctx context.Context, address string) (*socket, error) {
	dialCtx, cancel := context.WithTimeout(ctx, socketTimeout)
	defer cancel()
	conn, response, err := websocket.DefaultDialer.DialContext(dialCtx, address+"?v="+apiVersion+"&encoding=json", nil)
	if response != nil {
		response.Body.Close()
	}
	if err != nil {
		return nil, err
	}
	conn.SetReadLimit(maxFrame)
	s := &socket{conn: conn, silence: socketTimeout}
	ctx, s.stop = context.WithCancel(ctx)
	s.helpers.Go(func() {
		<-ctx.Done()
		_ = conn.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(closeResumable, ""), time.Now().Add(time.Second))
		conn.Close()
	})

	interval, err := s.hello()
	if err != nil {
		s.close()
		return nil, err
	}
	s.silence = interval + min(2*interval, socketTimeout)
	s.helpers.Go(func() {
		// A failed write needs no handling here: the reader fails too.
		for wait := rand.N(interval); clock.Sleep(ctx, wait) == nil && s.beat() == nil; {
			wait = interval
		}
	})
	return s, nil
}

func (s *socket) hello() (interval time.Duration, err error) {
	f, err := s.read()
	if err != nil {
		return 0, err
	}
	var hello struct {
		Interval float64 `json:"heartbeat_interval"`
	}
	if f.Operation != opHello || json.Unmarshal(f.RawData, &hello) != nil || hello.Interval < 1 {
		return 0, fmt.Errorf("the gateway began with opcode %d, not a valid hello", f.Operation)
	}
	return time.Duration(hello.Interval) * time.Millisecond, nil
}

func (s *socket) read() (f discordgo.Event, err error) {
	_ = s.conn.SetReadDeadline(time.Now().Add(s.silence))
	_, data, err := s.conn.ReadMessage()
	if err != nil {
		return f, err
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return f, fmt.Errorf("%w: unreadable frame: %w", errSessionEnded, err)
	}
	return f, nil
}

func (s *socket) send(op int, data any) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = s.conn.SetWriteDeadline(time.Now().Add(socketTimeout))
	return s.conn.WriteJSON(struct {
		Op   int `json:"op"`
		Data any `json:"d"`
	}{op, data})
}

func (s *socket) beat() error {
	if seq := s.seq.Load(); seq != 0 {
		return s.send(opHeartbeat, seq)
	}
	return s.send(opHeartbeat, nil)
}

func (s *socket) close() {
	s.stop()
	s.helpers.Wait()
}
