package httpapi

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
)

// core hands what it gets to the test, which plays the turn.
type core struct {
	chat.Inbox
	err      error
	messages chan chat.Message
	actions  chan chat.Action
}

func (c *core) Receive(_ context.Context, message chat.Message) error {
	c.messages <- message
	return c.err
}

func (c *core) Act(_ context.Context, action chat.Action) (string, error) {
	c.actions <- action
	return "", nil
}

type fixture struct {
	*testing.T
	*core
	adapter *Adapter
	handler http.Handler
}

func newFixture(t *testing.T) fixture {
	f := fixture{T: t, core: &core{messages: make(chan chat.Message, 9), actions: make(chan chat.Action, 9)}, adapter: New("secret")}
	f.handler = f.adapter.Handler(f.core)
	return f
}

// ask returns the question as the core got it, and a function that waits for the response.
func (f fixture) ask(ctx context.Context, body string) (chat.Message, func() *httptest.ResponseRecorder) {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/api/question", strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer secret")
	w, done := httptest.NewRecorder(), make(chan struct{})
	go func() {
		defer close(done)
		f.handler.ServeHTTP(w, r)
	}()
	return <-f.messages, func() *httptest.ResponseRecorder {
		<-done
		return w
	}
}

func (f fixture) reply(question chat.Message, turn int64) chat.Reply {
	return f.adapter.Reply(f.Context(), chat.Delivery{Turn: turn, Question: question})
}

func (f fixture) finish(question chat.Message, answer chat.Answer) {
	f.Helper()
	if err := f.reply(question, 1).Finish(f.Context(), answer); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) expect(w *httptest.ResponseRecorder, status int, body string) {
	f.Helper()
	if w.Code != status || !strings.Contains(w.Body.String(), body) {
		f.Errorf("got %d %s, want %d %s", w.Code, w.Body, status, body)
	}
}

const question = `{"userQuestion": "hi", "thread_id": "t"}`

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	for _, c := range []struct {
		method, authorization, body string
		status                      int
		want                        string
	}{
		{"POST", "", question, 401, "Bearer"},
		{"POST", "Bearer secre", question, 401, "Bearer"},
		{"POST", "Basic secret", question, 401, "Bearer"},
		{"GET", "Bearer secret", "", 405, "POST"},
		{"POST", "bearer secret", "", 400, "one JSON object"},
		{"POST", "Bearer secret", "[]", 400, "one JSON object"},
		{"POST", "Bearer secret", question + question, 400, "one JSON object"},
		{"POST", "Bearer secret", `{"userQuestion": " "}`, 400, "userQuestion is missing"},
		{"POST", "Bearer secret", `{"userQuestion": "a", "thread_id": 5}`, 400, "thread_id must be a string"},
		{"POST", "Bearer secret", `{"userQuestion": "a", "threadId": "t"}`, 400, "threadId"},
		{"POST", "Bearer secret", `{"userQuestion": "a", "thread_id": "slack/T1/C1"}`, 400, "thread_id must be at most"},
		{"POST", "Bearer secret", strings.Repeat(" ", maxBodyBytes) + question, 413, "256 KB"},
	} {
		r, w := httptest.NewRequest(c.method, "/", strings.NewReader(c.body)), httptest.NewRecorder()
		r.Header.Set("Authorization", c.authorization)
		f.handler.ServeHTTP(w, r)
		f.expect(w, c.status, c.want)
	}
	r, w := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(question)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer ")
	New("").Handler(f.core).ServeHTTP(w, r)
	f.expect(w, 401, "Bearer")
	if len(f.messages) > 0 {
		t.Error("a refused request reached the inbox")
	}
}

func TestEachRequestGetsItsOwnAnswer(t *testing.T) {
	f := newFixture(t)
	named, first := f.ask(t.Context(), question)
	fresh, second := f.ask(t.Context(), `{"userQuestion": "hello"}`)
	if named.Thread != (chat.ThreadID{Room: chat.Room{Platform: chat.API, Channel: "t"}}) || named.Author.ID != "api" || named.Text != "hi" || named.Audience != chat.ToBot || named.Channel != (chat.Channel{}) {
		t.Errorf("got %+v", named)
	}
	if err := f.adapter.Whisper(t.Context(), fresh, "Psst."); err != nil {
		t.Fatal(err)
	}
	f.finish(fresh, chat.Answer{Text: "two"})
	f.finish(named, chat.Answer{Text: "one", Files: []chat.File{{Name: "a.png", MediaType: "image/png", Data: []byte("abc")}}})
	f.expect(first(), 200, `{"answer":"one","thread_id":"t","files":[{"name":"a.png","media_type":"image/png","data":"YWJj"}]}`)
	f.expect(second(), 200, `{"answer":"Psst.\n\ntwo","thread_id":"`+fresh.Thread.Channel+`"}`)
}

func TestFailures(t *testing.T) {
	f := newFixture(t)
	message, response := f.ask(t.Context(), question)
	f.finish(message, chat.Answer{Text: "The model is down.", Failed: true})
	f.expect(response(), 502, `{"error":"The model is down.","thread_id":"t"}`)

	f.err = errors.New("connection refused")
	_, response = f.ask(t.Context(), question)
	f.expect(response(), 503, "database")
}

func TestAnApprovalIsDenied(t *testing.T) {
	f := newFixture(t)
	message, response := f.ask(t.Context(), question)
	f.finish(message, chat.Answer{Text: "May I?", Approval: 7})
	if got := <-f.actions; got.Verb != chat.Deny || got.Target != 7 || got.Thread != message.Thread || got.By.ID != "api" {
		t.Errorf("got %+v", got)
	}
	f.finish(message, chat.Answer{Text: "Not done."})
	f.expect(response(), 200, `"answer":"Not done."`)
}

func TestAClientThatLeavesStopsOnlyItsOwnTurn(t *testing.T) {
	for _, queued := range []bool{false, true} {
		f := newFixture(t)
		ctx, leave := context.WithCancel(t.Context())
		message, response := f.ask(ctx, question)
		var reply chat.Reply
		if !queued {
			reply = f.reply(message, 5)
		}
		leave()
		response()
		if queued {
			reply = f.reply(message, 5)
		}
		if got := <-f.actions; got.Verb != chat.Stop || got.Target != 5 {
			t.Errorf("queued %v: got %+v", queued, got)
		}
		if err := reply.Finish(t.Context(), chat.Answer{Text: "Stopped."}); !errors.Is(err, chat.ErrUndeliverable) {
			t.Errorf("queued %v: Finish gave %v", queued, err)
		}
	}
}

func TestStream(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(f.handler)
	defer server.Close()
	r, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, strings.NewReader(question))
	r.Header.Set("Authorization", "Bearer secret")
	r.Header.Set("Accept", eventStream)
	response, err := server.Client().Do(r)
	if err != nil || response.Header.Get("Content-Type") != eventStream {
		t.Fatalf("got %v, %v", response, err)
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	expect := func(want string) {
		t.Helper()
		got := make([]byte, len(want))
		if _, err := io.ReadFull(body, got); err != nil || string(got) != want {
			t.Fatalf("got %q, %v; want %q", got, err, want)
		}
	}
	expect(": waiting\n\n")

	message := <-f.messages
	reply := f.reply(message, 1)
	tasks := []chat.Task{{Title: "Searching", State: chat.TaskRunning}}
	for _, step := range []struct{ text, want string }{
		{"Let me", "event: task\n" + `data: {"index":0,"title":"Searching","state":"running"}` + "\n\nevent: delta\n" + `data: {"text":"Let me"}`},
		{"Let me\n\nevent: x", "event: delta\n" + `data: {"text":"\n\nevent: x"}`},
		{"It is", "event: replace\n" + `data: {"text":"It is"}`},
	} {
		if err := reply.Draft(t.Context(), chat.Draft{Text: step.text, Tasks: tasks}); err != nil {
			t.Fatal(err)
		}
		expect(step.want + "\n\n")
	}
	f.finish(message, chat.Answer{Text: "It is so."})
	expect("event: delta\n" + `data: {"text":" so."}` + "\n\nevent: answer\n" + `data: {"answer":"It is so.","thread_id":"t"}` + "\n\n")
	if _, err := body.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("after the answer: %v", err)
	}
}
