package trigger

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The examples that GitHub's documentation and the Standard Webhooks libraries publish.
const (
	githubSecret    = "It's a Secret to Everybody"
	githubBody      = "Hello, World!"
	githubSignature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"

	standardSecret    = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	standardID        = "msg_p5jXN8AQM9LWM0D4loKWxJek"
	standardTime      = 1614265330
	standardBody      = `{"test": 2432232314}`
	standardSignature = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
)

type receiver struct {
	mux    http.ServeMux
	events []Event
	fail   error
}

func receive(t *testing.T, change func(*Spec)) *receiver {
	r := &receiver{}
	r.mux.Handle(Pattern, Set{ready(t, change)}.Handler(func(_ context.Context, _ *Spec, event Event) error {
		r.events = append(r.events, event)
		return r.fail
	}, slog.New(slog.DiscardHandler)))
	return r
}

// post checks the status, and that only an event that deserved it got through.
func (r *receiver) post(t *testing.T, want int, name, body string, headers ...string) {
	t.Helper()
	request := httptest.NewRequest(http.MethodPost, "/hooks/"+cmp.Or(name, "alerts"), io.MultiReader(strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	before, response := len(r.events), httptest.NewRecorder()
	r.mux.ServeHTTP(response, request)
	if reached := len(r.events) > before; response.Code != want || reached != (want == 202 || want == 503) {
		t.Fatalf("want %d, got %d %s; reached: %v", want, response.Code, response.Body, reached)
	}
}

func TestGitHub(t *testing.T) {
	r := receive(t, func(s *Spec) { s.Webhook = Webhook{GitHub, githubSecret} })
	signed := "X-Hub-Signature-256: " + githubSignature
	r.post(t, 401, "", githubBody)
	r.post(t, 401, "", githubBody+" ", signed)
	r.post(t, 200, "", githubBody, signed, "X-GitHub-Event: ping")
	r.post(t, 202, "", githubBody, signed, "X-GitHub-Delivery: one")
	r.post(t, 202, "", githubBody, signed, "X-GitHub-Delivery: two")

	form, mac := "payload=%7B%22action%22%3A%22opened%22%7D", hmac.New(sha256.New, []byte(githubSecret))
	mac.Write([]byte(form))
	r.post(t, 202, "", form, fmt.Sprintf("X-Hub-Signature-256: sha256=%x", mac.Sum(nil)), "X-GitHub-Delivery: two")
	if e := r.events; e[0].ID != e[1].ID || e[0].RepeatWindow != 0 || e[1].ID == e[2].ID || !strings.HasSuffix(e[2].Text, `{"action":"opened"}`) {
		t.Errorf("%+v", e)
	}
}

func TestStandardWebhooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := receive(t, func(s *Spec) { s.Webhook = Webhook{Standard, standardSecret} })
		post := func(want int, prefix, id, signatures string) {
			t.Helper()
			r.post(t, want, "", standardBody, prefix+"-id: "+id, fmt.Sprint(prefix, "-timestamp: ", standardTime), prefix+"-signature: "+signatures)
		}
		post(401, "webhook", standardID, standardSignature) // from the future
		time.Sleep(time.Until(time.Unix(standardTime, 0)) + 4*time.Minute)
		post(202, "webhook", standardID, standardSignature)
		post(202, "svix", standardID, "v1,b2xk v1a,b3RoZXI= "+standardSignature)
		post(401, "webhook", "msg_other", standardSignature)
		post(401, "webhook", standardID, "v1,b2xk")
		time.Sleep(2 * time.Minute)
		post(401, "webhook", standardID, standardSignature)
		if e := r.events; e[0].ID != e[1].ID || e[0].RepeatWindow != 0 {
			t.Errorf("%+v", e)
		}
	})
}

func TestBearer(t *testing.T) {
	r := receive(t, func(s *Spec) { s.Filter = `payload.level > 1` })
	const body, allowed = `{"level":2}`, "Authorization: bearer " + token
	r.post(t, 202, "", body, allowed)
	r.post(t, 202, "", body, allowed, "Idempotency-Key: 1")
	r.post(t, 202, "", body, allowed, "Idempotency-Key: 2")
	if e := r.events; e[0].RepeatWindow != RetryWindow || e[1].RepeatWindow != 0 || e[1].ID == e[2].ID {
		t.Errorf("%+v", e)
	}
	r.post(t, 401, "", body)
	r.post(t, 401, "", body, allowed+"x")
	r.post(t, 404, "other", body, allowed)
	r.post(t, 413, "", strings.Repeat(" ", MaxBody)+body, allowed)
	r.post(t, 415, "", body, allowed, "Content-Encoding: gzip")
	r.post(t, 200, "", `{"level":1}`, allowed)
	r.post(t, 422, "", `{"level":"high"}`, allowed)
	r.fail = errors.New("the database is down")
	r.post(t, 503, "", body, allowed)
}

func TestATriggerThatWatchesABotIsNoWebhook(t *testing.T) {
	receive(t, func(s *Spec) { s.Webhook, s.From = Webhook{}, "B1" }).post(t, 404, "", "{}", "Authorization: Bearer ")
}

// oneConnection is a listener in memory, so that deadlines follow the test's clock.
type oneConnection struct {
	net.Listener
	waiting chan net.Conn
	once    sync.Once
}

func (l *oneConnection) Accept() (net.Conn, error) {
	if conn, ok := <-l.waiting; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *oneConnection) Close() error {
	l.once.Do(func() { close(l.waiting) })
	return nil
}

func TestASlowSenderIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := receive(t, func(*Spec) {})
		client, conn := net.Pipe()
		listener := &oneConnection{waiting: make(chan net.Conn, 1)}
		listener.waiting <- conn
		server := &http.Server{Handler: &r.mux}
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
		fmt.Fprintf(client, "POST /hooks/alerts HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: 9\r\n\r\n{", token)
		if response, _ := io.ReadAll(client); !strings.HasPrefix(string(response), "HTTP/1.1 408") || len(r.events) > 0 {
			t.Errorf("%s", response)
		}
	})
}
