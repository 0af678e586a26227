package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/httpx"
)

// slack-go's socketmode client is not used: it closes a connection before it
// opens the next, and never acknowledges an event that it cannot decode.

const (
	// maxRequest bounds what Slack sends at once. A message holds at most 40,000
	// characters, and an edit carries it four times.
	maxRequest   = 4 << 20
	writeTimeout = 10 * time.Second
)

// frame is what Slack sends over the socket.
type frame struct {
	Type     string          `json:"type"`
	Reason   string          `json:"reason"`
	Envelope string          `json:"envelope_id"`
	Retry    int             `json:"retry_attempt"`
	Payload  json.RawMessage `json:"payload"`
}

// keepConnected holds a Socket Mode connection until ctx ends. When Slack warns
// that one is about to end, it goes on being read while the next is opened.
func (r *receiver) keepConnected(ctx context.Context) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	pause := clock.Backoff{Next: firstPause, Limit: 30 * time.Second}
	for {
		opened := time.Now()
		conn, err := r.dial(ctx)
		if isRefusal(err) {
			return fmt.Errorf("SLACK_APP_TOKEN is refused (%w): %s", err, fixAppToken)
		}
		if err == nil {
			retiring := make(chan struct{})
			readers.Go(func() { r.read(ctx, conn, sync.OnceFunc(func() { close(retiring) })) })
			<-retiring
		} else if ctx.Err() == nil {
			r.log.Warn("cannot connect", "error", err)
		}
		if err == nil && time.Since(opened) > r.timing.ping {
			pause.Next = firstPause
		}
		if pause.Wait(ctx) != nil {
			return nil
		}
	}
}

func (a *Adapter) socketURL(ctx context.Context, wait patience) (address string, err error) {
	err = a.api.call(ctx, "apps.connections.open", wait, func(ctx context.Context) (err error) {
		_, address, err = a.api.StartSocketModeContext(ctx)
		return err
	})
	return address, err
}

func (r *receiver) dial(ctx context.Context) (*websocket.Conn, error) {
	address, err := r.socketURL(ctx, always)
	if err != nil {
		return nil, err
	}
	conn, response, err := websocket.DefaultDialer.DialContext(ctx, address, nil)
	if response != nil {
		response.Body.Close()
	}
	return conn, httpx.WithoutURL(err)
}

// read serves one connection until it ends, and calls retire as soon as another is needed.
func (r *receiver) read(ctx context.Context, conn *websocket.Conn, retire func()) {
	defer retire()
	open, closed := context.WithCancel(ctx)
	defer closed()
	acks := make(chan string, maxWaiting)
	go r.write(open, conn, acks)

	linked := false
	alive := func(string) error {
		if linked {
			r.hear()
		}
		return conn.SetReadDeadline(time.Now().Add(3 * r.timing.ping))
	}
	conn.SetReadLimit(maxRequest)
	conn.SetPongHandler(alive)
	conn.SetPingHandler(func(data string) error {
		return errors.Join(alive(data), conn.WriteControl(websocket.PongMessage, []byte(data), time.Now().Add(writeTimeout)))
	})
	for alive("") == nil {
		_, data, err := conn.ReadMessage()
		if err != nil {
			if ctx.Err() == nil {
				r.log.Info("a connection has ended", "cause", err)
			}
			break
		}
		var f frame
		if err := tolerate(json.Unmarshal(data, &f)); err != nil {
			r.log.Warn("a frame is not JSON", "error", err)
		}
		switch {
		case f.Type == "hello" && !linked:
			linked = true
			r.link()
		case f.Type == "disconnect" && f.Reason == "link_disabled":
			r.abort(errors.New("the Slack app's Socket Mode was switched off: switch it on, or unset SLACK_APP_TOKEN to use the Events API"))
		case f.Type == "disconnect":
			retire()
		case f.Envelope != "":
			r.onFrame(ctx, &f, func(ok bool) {
				if ok {
					select {
					case acks <- f.Envelope:
					default: // the socket is stuck, and Slack will send the event again
					}
				}
			})
		}
	}
	if linked {
		r.links.Add(-1)
	}
}

// write sends acknowledgements and pings, and closes the connection when ctx
// ends or it fails.
func (r *receiver) write(ctx context.Context, conn *websocket.Conn, acks <-chan string) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	pings := time.NewTicker(r.timing.ping)
	defer pings.Stop()
	for err := error(nil); err == nil; {
		select {
		case envelope := <-acks:
			err = errors.Join(conn.SetWriteDeadline(time.Now().Add(writeTimeout)), conn.WriteJSON(struct {
				Envelope string `json:"envelope_id"`
			}{envelope}))
		case <-pings.C:
			err = conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout))
		case <-ctx.Done():
			return
		}
	}
}

// onFrame routes a request. Its payload is known to be JSON, so decoding it can
// only skip fields.
func (r *receiver) onFrame(ctx context.Context, f *frame, done settle) {
	defer r.survive()
	switch f.Type {
	case "events_api":
		var c callback
		_ = json.Unmarshal(f.Payload, &c)
		r.onEvent(ctx, &c, f.Retry > 0, done)
	case "slash_commands":
		var c command
		_ = json.Unmarshal(f.Payload, &c)
		r.onCommand(ctx, c, done)
	case "interactive":
		var press interaction
		_ = json.Unmarshal(f.Payload, &press)
		r.onInteraction(ctx, &press, done)
	default:
		done(true)
	}
}
