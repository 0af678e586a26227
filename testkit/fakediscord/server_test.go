package fakediscord_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
)

// These tests show that the fake catches the mistakes it is there to catch.

func start(t *testing.T) (*fakediscord.Server, fakechat.Place) {
	fake := fakediscord.New()
	fake.EnforceLimits(0)
	t.Cleanup(fake.Close)
	return fake, fake.AddChannel("general")
}

func send(t *testing.T, fake *fakediscord.Server, method, path, body string) (status int) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, fake.APIURL()+"v9"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	r.Header = http.Header{"Authorization": {"Bot " + fakediscord.Token}, "Content-Type": {"application/json"}, "User-Agent": {"DiscordBot (test, 1)"}}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestAnEditThatForgetsItsGuardsPingsAndUnfurls(t *testing.T) {
	fake, general := start(t)
	path := "/channels/" + general.Channel + "/messages"
	send(t, fake, http.MethodPost, path, `{"content":"@everyone <@&42> https://example.com","flags":4,"allowed_mentions":{"parse":[]}}`)
	posted := fake.Board().Replies(general)[0]
	if len(posted.Pinged) > 0 || posted.Unfurled {
		t.Errorf("guarded: %+v", posted)
	}
	send(t, fake, http.MethodPatch, path+"/"+string(posted.ID), `{"flags":0}`)
	if edited := fake.Board().Replies(general)[0]; !slices.Equal(edited.Pinged, []string{"everyone", "42"}) || !edited.Unfurled {
		t.Errorf("unguarded: %+v", edited)
	}
}

func TestMalformedMessagesAreRefused(t *testing.T) {
	fake, general := start(t)
	for i, body := range []string{
		`{"content":"` + strings.Repeat("x", 2001) + `"}`,
		`{"content":" "}`,
		`{"content":"x","nonce":"` + strings.Repeat("n", 26) + `"}`,
		`{"content":"x","flags":64}`,
		`{"content":"x","components":[{"type":1,"components":[{"type":2,"style":2,"label":"No ID"}]}]}`,
		`{"content":"x","message_reference":{"message_id":"1"}}`,
	} {
		status := send(t, fake, http.MethodPost, "/channels/"+general.Channel+"/messages", body)
		if status != http.StatusBadRequest || len(fake.Board().Refusals()) != i+1 {
			t.Errorf("%.60s: status %d", body, status)
		}
	}
}

func TestNoncesAndLimits(t *testing.T) {
	fake, general := start(t)
	post := func() int {
		return send(t, fake, http.MethodPost, "/channels/"+general.Channel+"/messages", `{"content":"x","nonce":"n","enforce_nonce":true}`)
	}
	post()
	post()
	fake.ForgetNonces()
	post()
	if n := len(fake.Board().Replies(general)); n != 2 {
		t.Errorf("%d messages, want 2", n)
	}
	fake.EnforceLimits(1)
	for calls := 1; post() != http.StatusTooManyRequests; calls++ {
		if calls > 100 {
			t.Fatal("never limited")
		}
	}
}

func TestResumeReplaysUnlessTheBotSaidGoodbye(t *testing.T) {
	fake, general := start(t)
	ana := fake.AddUser(fakechat.User{Name: "Ana"})
	type frame struct {
		Op    int             `json:"op"`
		Event string          `json:"t"`
		Data  json.RawMessage `json:"d"`
	}
	connect := func(greeting string) (*websocket.Conn, frame) {
		conn, response, err := websocket.DefaultDialer.Dial("ws"+strings.TrimSuffix(strings.TrimPrefix(fake.APIURL(), "http"), "api/")+"gateway?v=9&encoding=json", nil)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		t.Cleanup(func() { conn.Close() })
		var hello, first frame
		if conn.ReadJSON(&hello) != nil || conn.WriteMessage(websocket.TextMessage, []byte(greeting)) != nil || conn.ReadJSON(&first) != nil {
			t.Fatal("the handshake failed")
		}
		return conn, first
	}

	_, ready := connect(`{"op":2,"d":{"token":"` + fakediscord.Token + `","intents":512,"properties":{}}}`)
	var session struct {
		ID string `json:"session_id"`
	}
	if err := json.Unmarshal(ready.Data, &session); err != nil {
		t.Fatal(err)
	}
	fake.DropConnections()
	fake.Say(fakechat.Post{Place: general, User: ana, Text: "needs the content intent"})
	resume := fmt.Sprintf(`{"op":6,"d":{"token":%q,"session_id":%q,"seq":1}}`, fakediscord.Token, session.ID)
	conn, replayed := connect(resume)
	if replayed.Event != "MESSAGE_CREATE" || !strings.Contains(string(replayed.Data), `"content":""`) {
		t.Errorf("replayed %s %s", replayed.Event, replayed.Data)
	}

	_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
	for changed := fake.Board().Changed(); fake.Connections() > 0; changed = fake.Board().Changed() {
		<-changed
	}
	if _, refusal := connect(resume); refusal.Op != 9 {
		t.Errorf("opcode %d, want Invalid Session", refusal.Op)
	}
}
