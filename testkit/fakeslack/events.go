package fakeslack

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// delivery is how events reach the app.
type delivery struct {
	sockets  []*socket
	next     int    // whose turn it is among the sockets
	target   string // the Events API's host:port, in place of sockets
	verified bool   // the target has answered the challenge
	deadline time.Duration
	retries  []time.Duration
	unacked  map[string]*envelope
	last     map[string]chan struct{} // by channel, closed when its last request is over
}

// envelope is an event, a command or a button press. Only events are retried.
type envelope struct {
	kind    string
	channel string
	payload rawJSON
	form    string // the HTTP body, for what is not an event
	attempt int
	timer   *time.Timer
}

// SetRetries replaces Slack's own schedule, which is three seconds to
// acknowledge and retries at once, after a minute and after five.
func (s *Server) SetRetries(deadline time.Duration, delays ...time.Duration) {
	s.with(func() { s.delivery.deadline, s.delivery.retries = deadline, delays })
}

// Unacked counts the deliveries that are within their deadline and not yet
// acknowledged. Board().Changed() fires when it falls to zero.
func (s *Server) Unacked() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.delivery.unacked)
}

// SendEventsTo switches to the Events API, with the app listening on a loopback
// host:port. It counts as one connection once the app has answered the
// url_verification challenge. Unlike Slack, it sends a channel's events one at
// a time, so that tests can rely on their order.
func (s *Server) SendEventsTo(address string) {
	s.with(func() { s.delivery.target = address })
	challenge := &envelope{payload: encode(object{"type": "url_verification", "challenge": "prove-it"})}
	go func() {
		for s.ctx.Err() == nil {
			if body, ok := s.request(s.ctx, address, challenge, 0); ok && strings.Contains(body, "prove-it") {
				s.with(func() { s.delivery.verified = true })
				s.board.Touch()
				return
			}
			time.Sleep(20 * time.Millisecond)
		}
	}()
}

type callback struct {
	Type           string  `json:"type"`
	TeamID         string  `json:"team_id"`
	AppID          string  `json:"api_app_id"`
	EventID        string  `json:"event_id"`
	EventTime      int64   `json:"event_time"`
	Event          any     `json:"event"`
	Authorizations rawJSON `json:"authorizations"`
	Shared         bool    `json:"is_ext_shared_channel"`
}

const authorizations = `[{"enterprise_id":null,"team_id":%q,"user_id":"` + BotUser + `","is_bot":true,"is_enterprise_install":false}]`

// emit sends an event. The channel is nil for one that belongs to none.
func (s *Server) emit(channel *channel, event any) {
	outer := callback{
		Type: "event_callback", TeamID: s.team, AppID: appID, EventID: s.newID("Ev"),
		EventTime: time.Now().Unix(), Event: event, Authorizations: fmt.Appendf(nil, authorizations, s.team),
	}
	e := &envelope{kind: "events_api"}
	if channel != nil {
		e.channel = channel.id
		if channel.shared {
			outer.Shared, outer.TeamID = true, otherTeam
		}
	}
	e.payload = encode(outer)
	s.send(e)
}

// send makes one attempt at delivery.
func (s *Server) send(e *envelope) {
	d := &s.delivery
	if s.ctx.Err() != nil {
		return
	}
	if d.target == "" && len(d.sockets) == 0 {
		s.retry(e)
		return
	}
	id := s.newID("envelope-")
	d.unacked[id] = e
	e.timer = time.AfterFunc(d.deadline, func() { s.settle(id, false) })
	if d.target != "" {
		s.post(id, e)
		return
	}
	d.next++
	d.sockets[d.next%len(d.sockets)].push(fmt.Appendf(nil,
		`{"envelope_id":%q,"type":%q,"accepts_response_payload":%t,"retry_attempt":%d,"payload":%s}`,
		id, e.kind, e.form != "", e.attempt, e.payload))
}

// settle ends an attempt. An acknowledgement after the deadline counts for nothing.
func (s *Server) settle(id string, acked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.delivery.unacked[id]
	if e == nil {
		return
	}
	e.timer.Stop()
	delete(s.delivery.unacked, id)
	if !acked {
		s.retry(e)
	}
	if len(s.delivery.unacked) == 0 {
		s.board.Touch()
	}
}

func (s *Server) retry(e *envelope) {
	if e.form != "" || e.attempt >= len(s.delivery.retries) {
		return
	}
	delay := s.delivery.retries[e.attempt]
	e.attempt++
	if delay == 0 {
		s.send(e)
		return
	}
	time.AfterFunc(delay, func() { s.with(func() { s.send(e) }) })
}

func (s *Server) post(id string, e *envelope) {
	d := &s.delivery
	previous, over := d.last[e.channel], make(chan struct{})
	d.last[e.channel] = over
	target, deadline, attempt := d.target, d.deadline, e.attempt
	go func() {
		defer close(over)
		if previous != nil {
			<-previous
		}
		ctx, cancel := context.WithTimeout(s.ctx, deadline)
		defer cancel()
		_, ok := s.request(ctx, target, e, attempt)
		s.settle(id, ok)
	}()
}

func (s *Server) request(ctx context.Context, target string, e *envelope, attempt int) (answer string, ok bool) {
	body, mediaType := string(e.payload), "application/json"
	if e.form != "" {
		body, mediaType = e.form, "application/x-www-form-urlencoded"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+target+"/slack/events", strings.NewReader(body))
	if err != nil {
		return "", false
	}
	request.Header.Set("Content-Type", mediaType)
	if attempt > 0 {
		request.Header.Set("X-Slack-Retry-Num", strconv.Itoa(attempt))
	}
	Sign(request.Header, body, time.Now())
	response, err := s.client.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return string(data), err == nil && response.StatusCode/100 == 2
}

// Sign sets the headers with which Slack vouches for a body.
func Sign(header http.Header, body string, at time.Time) {
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(SigningSecret))
	mac.Write([]byte("v0:" + stamp + ":" + body))
	header.Set("X-Slack-Request-Timestamp", stamp)
	header.Set("X-Slack-Signature", "v0="+hex.EncodeToString(mac.Sum(nil)))
}
