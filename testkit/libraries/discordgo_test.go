package libraries

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
)

type transport func(*http.Request) (*http.Response, error)

func (send transport) RoundTrip(r *http.Request) (*http.Response, error) { return send(r) }

// sessionAt has discordgo's own defaults, but sends every request to a server of the test's.
func sessionAt(t *testing.T, address string) *discordgo.Session {
	server, err := url.Parse(address)
	check(t, err)
	session, err := discordgo.New("Bot " + fakediscord.Token)
	check(t, err)
	session.Client.Transport = transport(func(r *http.Request) (*http.Response, error) {
		r = r.Clone(r.Context())
		r.URL.Scheme, r.URL.Host, r.Host = server.Scheme, server.Host, ""
		return http.DefaultTransport.RoundTrip(r)
	})
	return session
}

// scriptedGateway says hello, takes the IDENTIFY, and leaves the rest to the script.
func scriptedGateway(t *testing.T, script func(*websocket.Conn)) *discordgo.Session {
	gateway := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer conn.Close()
		send(conn, `{"op": 10, "d": {"heartbeat_interval": 41250}}`)
		if _, _, err := conn.ReadMessage(); err == nil {
			script(conn)
		}
	})
	session := sessionAt(t, answering(t, fmt.Sprintf(`{"url": "ws%s"}`, strings.TrimPrefix(gateway, "http"))))
	session.ShouldReconnectOnError = false // nothing can stop that loop, and it would outlive the server
	return session
}

func send(conn *websocket.Conn, frame string) {
	_ = conn.WriteMessage(websocket.TextMessage, []byte(frame)) // the test then misses what it waits for
}

// readToEnd returns why a connection ended.
func readToEnd(conn *websocket.Conn) (err error) {
	for err == nil {
		_, _, err = conn.ReadMessage()
	}
	return err
}

const ourGateway = "if its other gateway faults are fixed too, delete ours in adapters/discord/gateway.go"

// Discord forgets a session that is closed with 1000, and with it the events that a resume would replay.
func TestDiscordgoEndsTheSessionThatItShouldResume(t *testing.T) {
	t.Parallel()
	ended := make(chan error, 1)
	session := scriptedGateway(t, func(conn *websocket.Conn) {
		send(conn, `{"op": 0, "s": 1, "t": "READY", "d": {"session_id": "a", "user": {"id": "1"}}}`)
		conn.SetCloseHandler(func(int, string) error { return nil })
		_ = conn.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(4000, "unknown error; try resuming"))
		ended <- readToEnd(conn)
	})
	check(t, session.Open())
	if err := receive(t, "the client to hang up", ended); !websocket.IsCloseError(err, websocket.CloseNormalClosure) {
		t.Errorf("discordgo now keeps its session after an error (%v): %s", err, ourGateway)
	}
}

func TestDiscordgoOpensWithoutBeingReady(t *testing.T) {
	t.Parallel()
	session := scriptedGateway(t, func(conn *websocket.Conn) {
		send(conn, `{"op": 9, "d": false}`) // Invalid Session
		_ = conn.SetReadDeadline(time.Now().Add(patience))
		_ = readToEnd(conn)
	})
	defer session.Close()
	if err := session.Open(); err != nil {
		t.Errorf("discordgo's Open now waits for READY (%v): %s", err, ourGateway)
	}
}

func TestDiscordgoFailsAPageOverAnUnknownComponent(t *testing.T) {
	t.Parallel()
	read := func(component string) error {
		page := `[{"id": "2", "content": "Hello"}, {"id": "1", "components": [` + component + `]}]`
		_, err := sessionAt(t, answering(t, page)).ChannelMessages("1", 100, "", "", "")
		return err
	}
	check(t, read(`{"type": 1, "components": [{"type": 2, "style": 1, "custom_id": "a"}]}`))
	// Discord keeps adding kinds, so it is not enough for a release to know today's.
	if read(`{"type": 99, "content": "Something new"}`) == nil {
		t.Error("discordgo now decodes a message with unknown components: delete our message and component in adapters/discord/wire.go, once it has forwards too")
	}
}

func hasJSONField(of reflect.Type, name string) bool {
	for _, field := range reflect.VisibleFields(of) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name {
			return true
		}
	}
	return false
}

func TestDiscordgoLacksFields(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		of               reflect.Type
		has, lacks, ours string
	}{
		{reflect.TypeFor[discordgo.MessageSend](), "content", "nonce", "outgoing"},
		{reflect.TypeFor[discordgo.MessageSend](), "content", "enforce_nonce", "outgoing"},
		{reflect.TypeFor[discordgo.Role](), "managed", "tags", "role and guild"},
		{reflect.TypeFor[discordgo.Message](), "message_reference", "message_snapshots", "message"},
		{reflect.TypeFor[discordgo.Application](), "bot_public", "interactions_endpoint_url", "application"},
	} {
		if !hasJSONField(c.of, c.has) {
			t.Errorf("%s has no %s, so this test no longer sees its fields", c.of, c.has)
		}
		if hasJSONField(c.of, c.lacks) {
			t.Errorf("%s now has %s: see if our %s in adapters/discord/wire.go can be deleted", c.of, c.lacks, c.ours)
		}
	}
}

func TestDiscordgoRepeatsAPostAfterABadGateway(t *testing.T) {
	t.Parallel()
	discord := fakediscord.New()
	defer discord.Close()
	general := discord.AddChannel("general")
	var failed atomic.Bool
	discord.Faults().Set(func(fakechat.Call) fakechat.Fault {
		if failed.Swap(true) {
			return fakechat.Fault{}
		}
		return fakechat.Fault{Status: http.StatusBadGateway, Late: true}
	})
	_, err := sessionAt(t, discord.APIURL()).ChannelMessageSend(general.Channel, "Once")
	switch copies := len(discord.Board().Replies(general)); copies {
	case 0:
		t.Fatalf("nothing was posted: %v", err)
	case 1:
		t.Error("discordgo now leaves a failed post to its caller: delete our retrying in adapters/discord/rest.go")
	}
}

// The test runs on a fake clock, which a real connection would hold up, so its server is a transport.
func TestDiscordgoSleepsThroughACancelledContext(t *testing.T) {
	t.Parallel()
	const wait = time.Hour
	for name, limited := range map[string]func(http.ResponseWriter){
		"after a 429": func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusTooManyRequests)
			fmt.Fprintf(w, `{"retry_after": %g}`, wait.Seconds())
		},
		"on a spent bucket": func(w http.ResponseWriter) {
			w.Header().Set("X-RateLimit-Remaining", "0")
			w.Header().Set("X-RateLimit-Reset-After", fmt.Sprint(wait.Seconds()))
			fmt.Fprint(w, "{}")
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			session := sessionAt(t, "")
			session.Client = &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
				if err := r.Context().Err(); err != nil {
					return nil, err
				}
				response := httptest.NewRecorder()
				limited(response)
				return response.Result(), nil
			})}
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			began := time.Now()
			var err error
			for tries := 0; tries < 2 && err == nil; tries++ { // the first call only learns that the bucket is spent
				_, err = session.Channel("1", discordgo.WithContext(ctx))
			}
			if !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("%s, the call ended with %v", name, err)
			}
			if time.Since(began) < wait {
				t.Errorf("discordgo now stops waiting %s when its context ends: delete our waiting in adapters/discord/rest.go", name)
			}
		})
	}
}
