package trigger

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
)

const token = "a-token-of-enough-length"

func ready(t *testing.T, change func(*Spec)) *Spec {
	t.Helper()
	spec := Spec{Name: "alerts", Channel: "slack:C1", Prompt: "Explain it.", Webhook: Webhook{Bearer, token}}
	change(&spec)
	if err := spec.Validate(); err != nil {
		t.Fatal(err)
	}
	set, err := NewSet([]Spec{spec})
	if err != nil {
		t.Fatal(err)
	}
	return set[0]
}

func TestValidate(t *testing.T) {
	for want, change := range map[string]func(*Spec){
		"name must":          func(s *Spec) { s.Name = "a/b" },
		"one channel":        func(s *Spec) { s.Channel = "slack" },
		"prompt is missing":  func(s *Spec) { s.Prompt = " " },
		"beside webhook":     func(s *Spec) { s.From = "B1" },
		"nothing starts it":  func(s *Spec) { s.Webhook = Webhook{} },
		"approvers is empty": func(s *Spec) { s.Approvers = policy.Who{} },
		"not all of slack":   func(s *Spec) { s.Approvers = policy.Who{"slack"} },
		"start from payload": func(s *Spec) { s.Filter = `action == "opened"` },
		"true or false":      func(s *Spec) { s.Filter = `event + "x"` },
		"key cannot be used": func(s *Spec) { s.Key = `payload.(` },
		"github, standard":   func(s *Spec) { s.Webhook.Signature = "hmac" },
		"secret is missing":  func(s *Spec) { s.Webhook.Secret = "" },
		"too short":          func(s *Spec) { s.Webhook.Secret = "abc" },
		"whsec_":             func(s *Spec) { s.Webhook.Signature = Standard },
	} {
		spec := *ready(t, func(*Spec) {})
		change(&spec)
		if err := errors.Join(spec.Validate(), spec.Webhook.Validate()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestFilters(t *testing.T) {
	const body = `{"action":"opened","count":5,"ratio":0.5,"id":1234567890123456789,"none":[],"alerts":[{"labels":{"severity":"page"}},{}]}`
	for filter, want := range map[string]bool{
		`payload.action == "opened" && payload.count > 3 && payload.ratio < 1`: true,
		`payload.id == 1234567890123456788`:                                    false,
		`headers["x-source"] == "ci" && headers.Authorization == nil`:          true,
		`any(payload.alerts, .labels.severity == "page")`:                      true,
		`all(payload.alerts, .labels.severity == "page")`:                      false,
		`payload.alerts[-2].labels.severity in ["page", "high"]`:               true,
		`"page" in map(payload.alerts, .labels.severity)`:                      true,
		`len(filter(payload.alerts, .labels != nil)) == 1`:                     true,
		`split(payload.action, "e")[0] == "op"`:                                true,
		// Each of these reads something that is not there.
		`payload.issue.user.login == "ana"`:                      false,
		`payload.pull_request.draft`:                             false,
		`!payload.pull_request?.draft`:                           true,
		`payload.none[0].name == "x" || payload.action.x == nil`: true,
		`payload.size > 3 || payload.size <= 3`:                  false,
		`payload.merged || payload.count == 5`:                   true,
		`any(payload.labels, .name == "bug") || true`:            true,
		`any(payload.alerts, .silenced)`:                         false,
		`lower(payload.title) contains "x" || len(payload.y)==0`: true,
		`payload.title matches "x" || "a" in payload.tags`:       false,
		`(payload.size ?? 7) == 7`:                               true,
	} {
		_, err := ready(t, func(s *Spec) { s.Filter = filter }).fromRequest(http.Header{"X-Source": {"ci"}, "Authorization": {token}}, []byte(body))
		if err != nil && !errors.Is(err, ErrFiltered) || (err == nil) != want {
			t.Errorf("%s: want %v, got %v", filter, want, err)
		}
	}
}

func TestALoopWithinALoopIsBounded(t *testing.T) {
	spec := ready(t, func(s *Spec) { s.Filter = `any(payload, any(payload, # == 1))` })
	if _, err := spec.fromRequest(nil, []byte("["+strings.Repeat("0,", 50_000)+"0]")); err == nil || !strings.Contains(err.Error(), "more than") {
		t.Fatal(err)
	}
}

func TestKeys(t *testing.T) {
	long := strings.Repeat("é", 500)
	body := fmt.Appendf(nil, `{"id":1234567890123456789,"repo":"a/b","x":"%s1","y":"%[1]s2"}`, long)
	eventFor := func(key string) Event {
		event, err := ready(t, func(s *Spec) { s.Key = key }).fromRequest(nil, body)
		if err != nil {
			t.Fatal(err)
		}
		return event
	}
	for key, want := range map[string]string{`payload.id`: "1234567890123456789", `payload.a.b`: "", `[payload.repo, payload.n]`: `["a/b",null]`} {
		if got := eventFor(key); got.Key != want || got.KeyError != nil {
			t.Errorf("%s gives %+v", key, got)
		}
	}
	if x, y := eventFor("payload.x").Key, eventFor("payload.y").Key; x == y || utf8.RuneCountInString(x) > 200 {
		t.Errorf("long keys: %q and %q", x, y)
	}
	if got := eventFor(`payload.repo + payload.id`); got.Key != "" || got.KeyError == nil || got.Text == "" {
		t.Errorf("a key that fails: %+v", got)
	}
}

func TestBodies(t *testing.T) {
	spec := ready(t, func(s *Spec) { s.Key = "payload.host ?? payload.text" })
	for body, want := range map[string]Event{
		"\ufeff{\"host\": \"<db>\"}\r\n":      {Key: "<db>", Text: `{"host":"<db>"}`},
		"host=db+1&n=2":                       {Key: "db 1", Text: `{"host":"db 1","n":"2"}`},
		"payload=%7B%22host%22%3A%22db%22%7D": {Key: "db", Text: `{"host":"db"}`},
		"disk=full on db":                     {Key: "disk=full on db", Text: "disk=full on db"},
	} {
		if got, err := spec.fromRequest(nil, []byte(body)); err != nil || got.Key != want.Key || got.Text != want.Text {
			t.Errorf("%q gives %+v, %v", body, got, err)
		}
	}
}

func TestABigPayloadKeepsEveryFieldAndSaysWhatIsCut(t *testing.T) {
	alert := `{"labels":{"alertname":"DiskFull","instance":"db-1.example.com:9100"}}`
	body := `{"alerts":[` + strings.Repeat(alert+",", 999) + alert + `],"log":"` + strings.Repeat("x", 100_000) + `","status":"firing"}`
	event, _ := ready(t, func(*Spec) {}).fromRequest(nil, []byte(body))
	for _, want := range []string{`"status":"firing"`, "more of 1000 are left out", "it has 100000 bytes"} {
		if !strings.Contains(event.Text, want) || len(event.Text) > MaxText || !json.Valid([]byte(event.Text)) {
			t.Errorf("%d bytes, which should hold %s", len(event.Text), want)
		}
	}
}

func TestAnyBodyMakesAnEventThatCanBeStored(t *testing.T) {
	spec := ready(t, func(s *Spec) { s.Key = "payload.a ?? payload.text" })
	pieces := []string{`{"a":`, `"`, `}`, `[`, `]`, `1e999`, `\u0000`, "\x00", "\xff", "a=", "&", "%00", "%ff", "語", strings.Repeat("é", 7000)}
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		var body []byte
		for range random.IntN(7) {
			body = append(body, pieces[random.IntN(len(pieces))]...)
		}
		event, err := spec.fromRequest(nil, body)
		if both := event.Key + event.Text; err != nil || event.Text == "" || len(event.Text) > MaxText || !utf8.ValidString(both) || strings.Contains(both, "\x00") {
			t.Fatalf("%.80q gives %.80q, %v", body, both, err)
		}
	}
}

func TestWatchingABot(t *testing.T) {
	post := chat.Message{
		ID: "1", Thread: chat.ThreadID{Room: chat.Room{Platform: chat.Slack, Channel: "C1"}, Root: "1"},
		Author: chat.Person{ID: "B1", Name: "Grafana", Bot: true}, Text: "[FIRING] disk",
	}
	for _, from := range []string{"B1", "slack:B1", "grafana"} {
		spec := ready(t, func(s *Spec) { s.Webhook, s.From, s.Filter = Webhook{}, from, `payload.text contains "FIRING"` })
		if event, err := spec.FromMessage(post); len(Set{spec}.Watching(post)) != 1 || err != nil || event.Text != post.Text {
			t.Errorf("from %s: %+v, %v", from, event, err)
		}
		for name, change := range map[string]func(*chat.Message){
			"a person of that name": func(m *chat.Message) { m.Author.Bot = false },
			"another bot":           func(m *chat.Message) { m.Author.ID, m.Author.Name = "B2", "CI" },
			"ourselves":             func(m *chat.Message) { m.Author.Self = true },
			"a reply":               func(m *chat.Message) { m.ID = "2" },
			"another channel":       func(m *chat.Message) { m.Thread.Channel = "C2" },
		} {
			other := post
			if change(&other); len(Set{spec}.Watching(other)) > 0 {
				t.Errorf("from %s watches %s", from, name)
			}
		}
	}
}

func TestExplain(t *testing.T) {
	spec := ready(t, func(s *Spec) {
		s.Webhook.Signature, s.Filter, s.Key = GitHub, `event == "issues"`, "payload.issue.number"
	})
	body := []byte(`{"issue":{"number":7,"url":"https://api.github.com/repos/a/b/issues/7","html_url":"https://github.com/a/b/issues/7"}}`)
	got, err := spec.Explain(http.Header{"X-Github-Event": {"issues"}}, body)
	for _, want := range []string{"run in slack:C1", "Key:       7", "Tools:     none", "Explain it.", "GitHub event issues", `{"issue":{"html_url":"https://github.com/a/b/issues/7","number":7}}`} {
		if err != nil || !strings.Contains(got, want) {
			t.Errorf("no %q in %s (%v)", want, got, err)
		}
	}
	if got, _ := spec.Explain(nil, body); !strings.Contains(got, "Nothing would happen") || !strings.Contains(got, "none was given") {
		t.Error(got)
	}
}
