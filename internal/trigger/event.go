package trigger

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/textutil"
)

// Event is one thing that a trigger is to act on. Its strings are valid UTF-8 without NULs.
type Event struct {
	// ID is 32 hex digits, and is the same when the event is delivered again. Two triggers may share one.
	ID string
	// RepeatWindow, unless zero, is how long after its first delivery the same ID
	// is a repeat. Later it is a new event: the same alert can fire again next week.
	RepeatWindow time.Duration
	// Key is shared by events that belong in one thread. It is empty if the event
	// has none, and is otherwise one line of at most 200 characters.
	Key string
	// KeyError says why the key could not be worked out. The event then goes on without one.
	KeyError error
	// Text is the payload for a model, in at most MaxText bytes. It is outside content.
	Text string
}

// ErrFiltered means that the trigger's filter does not want the event.
var ErrFiltered = errors.New("the filter does not match")

// errPing means that GitHub is only trying a new webhook.
var errPing = errors.New("it is GitHub's ping")

// FromMessage makes an event of a post that the trigger is Watching. The error
// is ErrFiltered, or says why the filter could not be worked out.
func (s *Spec) FromMessage(m chat.Message) (Event, error) {
	lines := []string{m.Text}
	for _, file := range m.Attachments {
		lines = append(lines, "(Attached: "+file.Name+")")
	}
	text := strings.Join(lines, "\n")
	event, err := s.evaluate(scope{Payload: map[string]any{"text": text, "author": m.Author.Name, "link": m.Link}})
	if err != nil {
		return Event{}, err
	}
	event.ID, event.Text = digest([]byte(m.Key("trigger"))), fitText(text)
	return event, nil
}

// fromRequest makes an event of a webhook whose sender has been checked.
func (s *Spec) fromRequest(header http.Header, body []byte) (Event, error) {
	payload, isText := decodePayload(body)
	values := scope{Payload: payload, Headers: header.Clone()}
	values.Headers.Del("Authorization") // a key is stored and shown
	switch s.Webhook.Signature {
	case GitHub:
		if values.Event = header.Get("X-GitHub-Event"); values.Event == "ping" {
			return Event{}, errPing
		}
	case Standard:
		values.Event, _ = field(payload, "type").(string)
	}
	event, err := s.evaluate(values)
	if err != nil {
		return Event{}, err
	}
	event.ID, event.RepeatWindow = s.Webhook.identify(header, body)
	switch {
	case isText:
		event.Text = fitText(string(body))
	case s.Webhook.Signature == GitHub:
		heading := strings.TrimSpace("GitHub event "+textutil.Excerpt(values.Event, 60)) + ", without its API links:\n"
		event.Text = fitJSON(heading, withoutAPILinks(payload))
	default:
		event.Text = fitJSON("", payload)
	}
	return event, nil
}

// evaluate applies the filter, and fills in the key.
func (s *Spec) evaluate(values scope) (Event, error) {
	if s.filter != nil {
		result, err := s.filter.run(values)
		if err != nil {
			return Event{}, fmt.Errorf("the filter failed: %w", err)
		}
		wanted, isBool := result.(bool)
		if !isBool && result != nil {
			return Event{}, errors.New("the filter gives neither true nor false: compare its value with something, as in `!= nil`")
		}
		if !wanted {
			return Event{}, ErrFiltered
		}
	}
	if s.key == nil {
		return Event{}, nil
	}
	key, err := s.key.run(values)
	return Event{Key: keyOf(key), KeyError: err}, nil
}

// keyOf keeps a key readable, and keeps different values apart however long they are.
func keyOf(value any) string {
	if value == nil {
		return ""
	}
	whole, isText := value.(string)
	if !isText {
		encoded, _ := json.Marshal(value) // what JSON cannot hold makes no key
		whole = string(encoded)
	}
	if shown := textutil.Excerpt(whole, 160); shown != whole {
		return shown + " " + digest([]byte(whole))
	}
	return whole
}
