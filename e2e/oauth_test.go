package e2e

import (
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeoauth"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/rig"
)

const externalHost = "errand.test"

// serveSignIns starts a replica, and returns the address of its external listener too.
func (w *world) serveSignIns() (replica, string) {
	w.Helper()
	bot := w.serve("BOT_EXTERNAL_URL=https://"+externalHost, "BOT_EXTERNAL_LISTEN=127.0.0.1:0")
	match, err := bot.WaitOutput(w.ctx, regexp.MustCompile(`"external_listen":"([^"]+)"`))
	w.check(err)
	return bot, match[1]
}

func browserAt(listener, user string) *fakeoauth.Browser {
	browser := fakeoauth.NewBrowser(user)
	browser.Routes[externalHost] = listener
	return browser
}

// whisperedLink waits for a link that only one person can see: in a thread, at the top of its channel or in their DM.
func (w *world) whisperedLink(user chat.UserID, place fakechat.Place) string {
	w.Helper()
	for {
		changed := w.Board().Changed()
		private := slices.DeleteFunc(slices.Concat(w.Board().Replies(place), w.Board().Replies(fakechat.Place{Channel: place.Channel})), func(m fakechat.Message) bool { return m.Only != user })
		for _, m := range append(private, w.Board().Replies(w.DM(user))...) {
			if link := signInLink.FindString(m.Text); link != "" {
				return link
			}
		}
		receive(w, changed)
	}
}

func (w *world) notesServer(auth string) *fakeoauth.Server {
	provider := fakeoauth.New()
	w.Cleanup(provider.Close)
	w.configure(`mcp: [{name: notes, url: %s/mcp, auth: %s, read_only: [whoami, echo]}]`, provider.URL, auth)
	return provider
}

func TestConnectListDisconnectAndForget(t *testing.T) {
	onBoth(t, func(w *world) {
		provider := w.notesServer("person")
		bot, listener := w.serveSignIns()
		for name, user := range map[string]chat.UserID{"ana": w.ana, "bo": w.bo} {
			asked := w.mention(user, w.channel, "connect notes")
			w.check(browserAt(listener, name).SignIn(w.ctx, w.whisperedLink(user, asked.Thread())))
			w.wantNotIn(w.answer(asked.Thread(), 1).Text, "/connect/")
			w.wantIn(w.ask(user, w.DM(user), "Mine?\ncall notes_whoami {}\ncall notes_echo {}").Text, "notes of "+name, "redacted")
		}
		w.wantIn(w.ask(w.ana, w.channel, "accounts").Text, "connected as you")
		w.wantIn(w.ask(w.ana, w.channel, "connect nopes").Text, "one of these accounts: notes")
		for _, token := range provider.Tokens() {
			w.wantNotIn(bot.Output()+w.lastPrompt(), token)
			if tables := w.holdsAnywhere(token); tables != "" {
				w.Errorf("a token is in %s", tables)
			}
		}
		for _, path := range []string{"/", "/admin/", "/metrics", "/healthz"} {
			if status, _ := w.get("http://" + listener + path); status != http.StatusNotFound {
				w.Errorf("the external listener answered %s with %d", path, status)
			}
		}

		w.wantIn(w.ask(w.ana, w.channel, "disconnect notes").Text, "revoked and deleted")
		w.wantIn(w.ask(w.ana, w.channel, "accounts").Text, "not connected")
		w.wantIn(w.run("forget", "--user", w.member(w.bo)), "connected accounts: 1")
		if left := w.sql(`SELECT (SELECT count(*) FROM grants) + (SELECT count(*) FROM sign_ins)`); left != "0" || provider.Counts().Revocations != 2 {
			w.Errorf("%s rows are left; %+v", left, provider.Counts())
		}
	})
}

func TestConnectingFromTheTerminal(t *testing.T) {
	w := newWorld(t)
	w.notesServer("shared")
	w.wantIn(w.try("", "tool", "run", "notes_connect").stdout, "bot connect notes")
	connect := func(user string) {
		if output, ok := w.connectAsAdmin(fakeoauth.NewBrowser(user), "notes"); !ok {
			t.Fatal(output)
		}
		w.wantIn(w.run("tool", "run", "notes_whoami"), "notes of "+user)
	}
	connect("admin")
	w.wantIn(w.try("", "connect", "--new-key").stderr, "nothing was deleted")

	w.env = append(w.env, "BOT_SECRET_KEY=not-the-generated-key")
	w.wantIn(w.try("", "serve").stderr, "the same BOT_SECRET_KEY")
	w.wantIn(w.try("", "doctor").stdout, "the same BOT_SECRET_KEY")
	w.untilSQL(`EXISTS (SELECT FROM grants)`)
	w.run("connect", "--new-key")
	w.notesServer("person")
	connect("me")
	w.wantIn(w.try("", "doctor").stdout, "MCP server notes: offers sign-in; people connected: 1", "BOT_EXTERNAL_URL")
	w.wantIn(w.run("connect", "notes", "--remove"), "Revoked")
}

// fastMCP starts a server that others wrote, whose tokens must be renewed every two seconds, and work only until then.
func (w *world) fastMCP(python string) *rig.Process {
	address := w.freeAddress()
	_, port, _ := net.SplitHostPort(address)
	script, err := filepath.Abs("testdata/notes_server.py")
	w.check(err)
	server, err := rig.Start(rig.Command(w.ctx, w.dir, nil, python, script, port, "2"))
	w.check(err)
	w.Cleanup(func() {
		if server.Kill(); w.Failed() {
			w.Log(server.Output())
		}
	})
	_, err = server.WaitOutput(w.ctx, regexp.MustCompile("Uvicorn running"))
	w.check(err)
	w.configure(`mcp: [{name: notes, url: "http://%s/mcp", auth: person, read_only: [whoami]}]`, address)
	return server
}

func TestTwoPeopleAtFastMCP(t *testing.T) {
	python := os.Getenv("ERRAND_FASTMCP")
	if python == "" {
		t.Skip("ERRAND_FASTMCP is not set")
	}
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	w.env = append(w.env, "BOT_RATE_LIMIT=0")
	server := w.fastMCP(python)

	// The only replica dies while Ana is at the provider, and one of two new ones gets her back.
	doomed, listener := w.serveSignIns()
	thread := w.mention(w.ana, w.channel, "Connect me\ncall notes_connect {}").Thread()
	ana := browserAt(listener, "ana")
	authorization, err := ana.Begin(w.ctx, w.whisperedLink(w.ana, thread))
	w.check(err)
	w.untilSQL(`EXISTS (SELECT FROM turns WHERE state = 'waiting')`)
	doomed.Kill()
	one, first := w.serveSignIns()
	two, second := w.serveSignIns()
	callback, err := ana.Consent(w.ctx, authorization)
	w.check(err)
	ana.Routes[externalHost] = first
	w.check(ana.Finish(w.ctx, callback))
	w.wantIn(w.answer(thread, 1).Text, "now available")

	const question = "My notes?\ncall notes_whoami {}"
	w.mention(w.bo, thread, question)
	w.check(browserAt(second, "bo").SignIn(w.ctx, w.whisperedLink(w.bo, thread)))
	w.wantIn(w.answer(thread, 2).Text, "notes of bo")

	rotated := func(name string) bool { return strings.Count(server.Output(), "rotated for "+name) >= 3 }
	w.until("both have had three new tokens", func() bool {
		for _, p := range []struct {
			id          chat.UserID
			name, other string
		}{{w.ana, "ana", "bo"}, {w.bo, "bo", "ana"}} {
			direct := w.Say(fakechat.Post{Place: w.DM(p.id), User: p.id, Text: question}) // at the same time, and so perhaps on the other replica
			answer := w.ask(p.id, thread, question).Text
			w.wantIn(answer, "notes of "+p.name)
			w.wantNotIn(answer, "notes of "+p.other)
			w.settle()
			for _, reply := range w.Board().Replies(direct.Place) {
				w.wantIn(reply.Text, "notes of "+p.name)
			}
		}
		return rotated("ana") && rotated("bo") || w.Failed()
	})

	// What the room saw in an answer stays, but no result of Ana's reaches Bo's turn.
	w.ask(w.bo, thread, "What did Ana get?")
	requests := w.model.Requests()
	for _, message := range requests[len(requests)-1].Messages {
		if message.Role == fakemodel.Tool {
			w.wantNotIn(message.Text, "notes of ana")
		}
	}
	w.wantIn(w.ask(w.bo, thread, "disconnect notes").Text, "revoked and deleted")
	w.wantIn(server.Output(), "revoked for bo")
	for _, bot := range []replica{one, two} {
		w.wantIn(bot.Output(), "turn ended")
		w.wantNotIn(bot.Output(), "test_access_token", "test_refresh_token")
	}
	if tables := w.holdsAnywhere("test_access_token"); tables != "" {
		t.Errorf("a token is in %s", tables)
	}
}

func TestWhatAServerTellsOnePersonReachesNobodyElse(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	provider, narrow := w.notesServer("person"), w.AddChannel("narrow")
	w.configure(`{mcp: [{name: notes, url: %s/mcp, auth: person}], channels: {"slack:%s": {tools: [notes_whoami]}}}`, provider.URL, narrow.Channel)
	_, listener := w.serveSignIns()
	signIn := func(user chat.UserID, name string) {
		thread := w.mention(user, w.channel, "Connect\ncall notes_connect {}").Thread()
		w.check(browserAt(listener, name).SignIn(w.ctx, w.whisperedLink(user, thread)))
		w.wantIn(w.answer(thread, 1).Text, "now available")
	}
	sentFor := func(user chat.UserID, place fakechat.Place) string {
		w.ask(user, place, "Hello")
		requests := w.model.Requests()
		return string(requests[len(requests)-1].Raw)
	}

	signIn(w.ana, "ana")
	unconnected := sentFor(w.bo, w.channel)
	w.wantIn(unconnected, "Connect to notes")
	w.wantNotIn(unconnected, "Signed in as", "notes_whoami")
	unconnected = sentFor(w.bo, narrow)
	w.wantIn(unconnected, "notes_whoami")
	w.wantNotIn(unconnected, "Signed in as", "notes_write")

	signIn(w.bo, "bo")
	anas, bos := sentFor(w.ana, w.channel), sentFor(w.bo, w.channel)
	w.wantIn(anas, "notes_whoami", fakeoauth.Instructions+" Signed in as ana.")
	w.wantNotIn(anas, "Signed in as bo", "Connect to notes")
	w.wantIn(bos, "notes_whoami", "Signed in as bo")
	w.wantNotIn(bos, "Signed in as ana")

	w.run("forget", "--user", w.member(w.bo))
	if left := w.sql(`SELECT count(*) FROM (SELECT listing FROM tool_lists UNION ALL SELECT listing FROM grants) l WHERE position('as bo' IN listing) > 0`); left != "0" {
		t.Errorf("%s listings still name Bo", left)
	}
}
