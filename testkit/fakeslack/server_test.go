package fakeslack_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

type result struct {
	Error, TS, URL string
	retryAfter     string
}

// call takes the arguments as name, value, name, value.
func call(t *testing.T, s *fakeslack.Server, method string, arguments ...string) result {
	t.Helper()
	form := url.Values{"token": {fakeslack.BotToken}}
	for pair := range slices.Chunk(arguments, 2) {
		form.Set(pair[0], pair[1])
	}
	response, err := http.PostForm(s.APIURL()+method, form)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	r := result{retryAfter: response.Header.Get("Retry-After")}
	if err := json.NewDecoder(response.Body).Decode(&r); err != nil {
		t.Fatal(err)
	}
	return r
}

func newServer(t *testing.T) (*fakeslack.Server, fakechat.Message) {
	s := fakeslack.New()
	t.Cleanup(s.Close)
	return s, s.Say(fakechat.Post{Place: s.AddChannel("general"), User: s.AddUser(fakechat.User{Name: "Ana"}), Text: "hello"})
}

func TestPingsAndPreviewsAreNoticed(t *testing.T) {
	s, root := newServer(t)
	for _, c := range []struct {
		arguments []string
		pinged    []string
		unfurled  bool
	}{
		{[]string{"text", "<!here> <@U1|a> <!subteam^S1> @channel &lt;!everyone&gt;"}, []string{"here", "U1", "S1"}, false},
		{[]string{"text", "@channel", "link_names", "true"}, []string{"channel"}, false},
		{[]string{"blocks", `[{"type":"section","text":{"type":"mrkdwn","text":"@here"}}]`}, []string{"here"}, false},
		{[]string{"blocks", `[{"type":"section","text":{"type":"mrkdwn","text":"@here","verbatim":true}}]`}, nil, false},
		{[]string{"blocks", `[{"type":"rich_text","elements":[{"elements":[{"type":"broadcast","range":"here"}]}]}]`}, []string{"here"}, false},
		{[]string{"markdown_text", "<!channel> `<!here>`"}, []string{"channel"}, false},
		{[]string{"markdown_text", "https://a.example", "unfurl_links", "false"}, nil, true},
		{[]string{"markdown_text", "https://a.example", "unfurl_links", "false", "unfurl_media", "false"}, nil, false},
	} {
		call(t, s, "chat.postMessage", append(c.arguments, "channel", root.Place.Channel)...)
		replies := s.Board().Replies(root.Place)
		if m := replies[len(replies)-1]; !slices.Equal(m.Pinged, c.pinged) || m.Unfurled != c.unfurled {
			t.Errorf("%q gave %+v", c.arguments, m)
		}
	}
}

func TestStreamsKeepSlacksRules(t *testing.T) {
	s, root := newServer(t)
	start := []string{"channel", root.Place.Channel, "thread_ts", string(root.ID), "markdown_text", "<!he"}
	if got := call(t, s, "chat.startStream", start...).Error; got != "missing_recipient_user_id" {
		t.Errorf("a stream for nobody gave %q", got)
	}
	ts := call(t, s, "chat.startStream", append(start, "recipient_user_id", string(root.User), "recipient_team_id", fakeslack.TeamID)...).TS
	for _, step := range [][4]string{
		{"chat.appendStream", "markdown_text", "re>", ""},
		{"chat.appendStream", "chunks", `[{"type":"markdown_text","text":"x"}]`, "streaming_mode_mismatch"},
		{"chat.appendStream", "markdown_text", strings.Repeat("x", 11999), "msg_too_long"},
		{"chat.update", "text", "x", "streaming_state_conflict"},
		{"chat.stopStream", "markdown_text", "!", ""},
		{"chat.appendStream", "markdown_text", "x", "message_not_in_streaming_state"},
		{"chat.update", "blocks", `[{"type":"markdown","text":""}]`, "invalid_blocks"},
	} {
		if got := call(t, s, step[0], "channel", root.Place.Channel, "ts", ts, step[1], step[2]).Error; got != step[3] {
			t.Errorf("%s gave %q, want %q", step[0], got, step[3])
		}
	}
	if m := s.Board().Replies(root.Thread())[0]; m.Text != "<!here>!" || !slices.Equal(m.Pinged, []string{"here"}) || m.Streaming {
		t.Errorf("got %+v", m)
	}
	if refusals := s.Board().Refusals(); len(refusals) != 4 {
		t.Errorf("refusals: %q", refusals)
	}
}

func TestRateLimits(t *testing.T) {
	s, _ := newServer(t)
	s.EnforceLimits(1)
	for i := range 21 {
		if r := call(t, s, "usergroups.list"); (r.Error == "ratelimited" && r.retryAfter != "") != (i == 20) {
			t.Errorf("call %d gave %+v", i, r)
		}
	}
}

func TestAnUnacknowledgedEventIsSentAgain(t *testing.T) {
	s, root := newServer(t)
	s.SetRetries(10*time.Millisecond, 0)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, response, err := websocket.DefaultDialer.DialContext(ctx, call(t, s, "apps.connections.open", "token", fakeslack.AppToken).URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	defer conn.Close()
	context.AfterFunc(ctx, func() { conn.Close() })

	for i, want := range []string{"hello", "events_api", "events_api"} {
		var frame struct {
			Type    string
			Attempt int `json:"retry_attempt"`
		}
		if err := conn.ReadJSON(&frame); err != nil || frame.Type != want || frame.Attempt != max(0, i-1) {
			t.Fatalf("frame %d: %+v, %v", i, frame, err)
		}
		if i == 0 {
			s.Redeliver(root)
		}
	}
}
