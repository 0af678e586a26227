package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
)

const (
	eventStream  = "text/event-stream"
	writeTimeout = 30 * time.Second
)

// stream writes server-sent events, and remembers what the client has seen.
type stream struct {
	w http.ResponseWriter
	// started says that the status has been sent.
	started bool
	text    string
	tasks   []chat.Task
}

type textEvent struct {
	Text string `json:"text"`
}

type taskEvent struct {
	Index int            `json:"index"`
	Title string         `json:"title"`
	State chat.TaskState `json:"state"`
}

func (s *stream) draft(draft chat.Draft) error {
	var events strings.Builder
	for i, task := range draft.Tasks {
		if i >= len(s.tasks) || s.tasks[i] != task {
			events.WriteString(event("task", taskEvent{i, task.Title, task.State}))
		}
	}
	s.tasks = append(s.tasks[:0], draft.Tasks...)
	return s.write(events.String() + s.advance(draft.Text))
}

// advance returns the event that brings the client's text up to date.
func (s *stream) advance(text string) string {
	added, extends := strings.CutPrefix(text, s.text)
	s.text = text
	switch {
	case !extends:
		return event("replace", textEvent{text})
	case added != "":
		return event("delta", textEvent{added})
	}
	return ""
}

func (s *stream) finish(body response) {
	events := event("error", body)
	if body.Error == "" {
		events = s.advance(body.Answer) + event("answer", body)
	}
	_ = s.write(events) // it fails only when the client is gone
}

func (s *stream) write(events string) error {
	if !s.started {
		s.started = true
		s.w.Header().Set("Content-Type", eventStream)
		s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	}
	extendDeadline(s.w)
	if _, err := io.WriteString(s.w, events); err != nil {
		return err
	}
	return http.NewResponseController(s.w).Flush()
}

// event cannot be forged by its data, since JSON holds no raw line break.
func event[T textEvent | taskEvent | response](name string, data T) string {
	encoded, _ := json.Marshal(data) // these types always encode
	return fmt.Sprintf("event: %s\ndata: %s\n\n", name, encoded)
}

// extendDeadline lets a turn outlast the server's write timeout, but not a client that has stopped reading.
func extendDeadline(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
}
