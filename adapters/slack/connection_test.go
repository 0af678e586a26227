package slack

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

func TestASilentSocketIsNotReadyAndIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.timing.silence = time.Second
	w.slack.PingEvery(50 * time.Millisecond)
	a := w.start()
	reconnect := make(chan struct{})
	w.failAll(fakechat.Fault{Hold: reconnect}, "apps.connections.open")
	w.slack.Silence()
	w.mention(w.general, "into the silence")
	w.until("it is not ready", func() bool { return a.Ready() != nil })
	close(reconnect)
	w.received("into the silence")
	w.until("it is ready again", func() bool { return a.Ready() == nil })
}

// socketmode closes a connection before it opens the next.
func TestWhatIsSaidDuringARefreshIsCaughtUp(t *testing.T) {
	w := newWorld(t)
	w.start()
	reconnect := make(chan struct{})
	w.failAll(fakechat.Fault{Hold: reconnect}, "apps.connections.open")
	w.slack.Disconnect("warning")
	w.until("the connection ends", func() bool { return w.slack.Connections() == 0 })
	w.mention(w.general, "meanwhile")
	close(reconnect)
	w.received("meanwhile")
}

func TestRunEndsForWhatAnAdminMustFix(t *testing.T) {
	for want, spoil := range map[string]func(*world){
		"SLACK_BOT_TOKEN":      func(w *world) { w.options.BotToken = "xoxb-revoked" },
		"SLACK_APP_TOKEN":      func(w *world) { w.options.AppToken = "xapp-revoked" },
		"SLACK_SIGNING_SECRET": func(w *world) { w.options.AppToken = "" },
		"users:read":           func(w *world) { w.slack.WithoutScopes("users:read") },
	} {
		t.Run(want, func(t *testing.T) {
			w := newWorld(t)
			spoil(w)
			if err := w.adapter().Run(t.Context(), w.core); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "-revoked") {
				t.Errorf("Run gave %v", err)
			}
			if !slices.ContainsFunc(w.adapter().Check(t.Context()), func(c chat.Check) bool { return c.Fix != "" && !c.Optional }) {
				t.Error("Check found nothing wrong")
			}
		})
	}
}

func TestRunOutlastsAnOutageAtStart(t *testing.T) {
	w := newWorld(t)
	w.failNth("auth.test", 1, broken)
	w.start()
	w.mention(w.general, "hello")
	w.received("hello")
}

func TestCheckTellsOptionalScopesApart(t *testing.T) {
	w := newWorld(t)
	w.slack.WithoutScopes("usergroups:read")
	failed := slices.DeleteFunc(w.adapter().Check(t.Context()), func(c chat.Check) bool { return c.Fix == "" })
	if len(failed) != 1 || !failed[0].Optional || failed[0].Detail != "missing usergroups:read" {
		t.Errorf("failed checks: %+v", failed)
	}
}

func TestTheLinkHoldsTheManifest(t *testing.T) {
	for _, agentView := range []bool{false, true} {
		link, err := url.Parse(CreateAppURL(agentView))
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range []string{Manifest(agentView), link.Query().Get("manifest_json")} {
			equal(t, "is JSON", json.Valid([]byte(text)), true)
			for _, word := range []string{"agent_view", "assistant:write", "agent_session_stopped"} {
				equal(t, "has "+word, strings.Contains(text, word), agentView)
			}
			for _, scope := range requiredScopes {
				equal(t, "has "+scope, strings.Contains(text, `"`+scope+`"`), true)
			}
		}
	}
}

func (w *world) useEventsAPI() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.must(listener.Close())
	w.options.AppToken, w.options.SigningSecret, w.options.EventsListen = "", fakeslack.SigningSecret, listener.Addr().String()
	w.slack.SendEventsTo(w.options.EventsListen)
}

func TestTheEventsAPICarriesMessagesCommandsAndPresses(t *testing.T) {
	w := newWorld(t)
	w.useEventsAPI()
	a := w.start()
	w.until("the URL is verified", func() bool { return w.slack.Connections() == 1 })
	delivery, thread := w.ask(w.general)
	w.slack.Slash(w.general, w.ana, "calc 1 &lt; 2")
	w.must(a.Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Yes."}))
	w.must(w.slack.Press(w.only(thread), w.ana, chat.ThumbsUp))
	w.settle()
	same(t, "messages", slices.Sorted(slices.Values(w.core.texts())), "/calc 1 < 2", "a question")
	equal(t, "presses", len(locked(w.core, &w.core.actions)), 1)
}

func TestTheEventsAPIRefuses(t *testing.T) {
	w := newWorld(t)
	w.useEventsAPI()
	w.timing.hold = 0
	w.core.intercept(func(m chat.Message) error {
		if m.Text == "unlucky" {
			return errDatabaseAway
		}
		return nil
	})
	w.start()
	event := func(text string) string {
		return fmt.Sprintf(`{"type":"event_callback","event":{"type":"message","channel":%q,"user":%q,"ts":%q,"text":%q}}`,
			w.general.Channel, w.ana, stampOf(time.Now()), "<@U0ERRAND> "+text)
	}
	good, huge, unlucky := event("hello"), event(strings.Repeat("x", maxRequest)), event("unlucky")
	foreign := strings.Replace(event("foreign"), `"event":`, `"authorizations":[{"team_id":"T0ELSE"}],"event":`, 1)
	for _, c := range []struct {
		name, body, signed string
		age                time.Duration
		want               int
	}{
		{"unsigned", good, "", 0, http.StatusUnauthorized},
		{"altered", good, unlucky, 0, http.StatusUnauthorized},
		{"stale", good, good, 6 * time.Minute, http.StatusUnauthorized},
		{"too large", huge, huge, 0, http.StatusRequestEntityTooLarge},
		{"not JSON", "{", "{", 0, http.StatusBadRequest},
		{"not stored", unlucky, unlucky, 0, http.StatusServiceUnavailable},
		{"another workspace's", foreign, foreign, 0, http.StatusOK},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+w.options.EventsListen, strings.NewReader(c.body))
		w.must(err)
		request.Header.Set("Content-Type", "application/json")
		if c.signed != "" {
			fakeslack.Sign(request.Header, c.signed, time.Now().Add(-c.age))
		}
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		response.Body.Close()
		equal(t, c.name, response.StatusCode, c.want)
	}
	same(t, "messages", w.core.texts())
}

func TestAFirstStartAnswersNothingOldAndARestartCatchesUp(t *testing.T) {
	w := newWorld(t)
	dm, busy := w.slack.DM(w.ana), w.slack.AddChannel("busy")
	buried := w.mention(busy, "old")
	for range pageSize + 1 {
		w.say(busy, "old")
	}
	nearby := w.mention(w.general, "old")
	w.core.threads = []chat.ThreadID{threadAt(buried.Thread())}
	w.run(w.adapter())()

	root := w.mention(w.general, "a root")
	w.say(root.Thread(), "its reply")
	w.mention(nearby.Thread(), "in a thread that the bot has never seen")
	w.say(buried.Thread(), "in an active thread")
	var inDM []string
	for i := range pageSize + 5 {
		inDM = append(inDM, w.say(dm, fmt.Sprint("dm ", i)).Text)
	}
	w.failNth("conversations.history", 2, broken)
	a := w.start()
	w.until("the gap is closed", func() bool { return len(w.core.texts()) >= 4+len(inDM) && a.running.Load().cursor.currentGap() == nil })

	texts := w.core.texts()
	equal(t, "messages", len(texts), 4+len(inDM))
	equal(t, "anything old", slices.Contains(texts, "old"), false)
	equal(t, "a root comes before its reply", slices.Index(texts, "a root") < slices.Index(texts, "its reply"), true)
	same(t, "the DM", slices.DeleteFunc(texts, func(text string) bool { return !strings.HasPrefix(text, "dm ") }), inDM...)
	equal(t, "a DM's root", w.received("dm 0").Thread.Root, "")
}

func TestAFirstStartIgnoresRetriesOfOldEvents(t *testing.T) {
	w := newWorld(t)
	w.slack.SetRetries(time.Minute, slices.Repeat([]time.Duration{5 * time.Millisecond}, 20000)...)
	var retried atomic.Bool
	w.slack.SendEvent(fmt.Appendf(nil, `{"type":"message","channel":%q,"user":%q,"ts":%q,"text":"<@U0ERRAND> old"}`,
		w.general.Channel, w.ana, stampOf(time.Now().Add(-time.Minute))))
	w.slack.SendEvent(fmt.Appendf(nil, `{"type":"message","channel":%q,"user":%q,"ts":%q,"text":"<@U0ERRAND> new"}`,
		w.general.Channel, w.ana, stampOf(time.Now().Add(time.Hour))))
	w.core.intercept(func(chat.Message) error { retried.Store(true); return nil })
	w.start()
	w.until("the retries arrive", retried.Load)
	w.mention(w.general, "live")
	w.settle()
	same(t, "messages", slices.Sorted(slices.Values(w.core.texts())), "live", "new")
}

func TestMissedMessagesGetInBeforeANewOne(t *testing.T) {
	w := newWorld(t)
	root := w.mention(w.general, "old")
	w.core.threads = []chat.ThreadID{threadAt(root.Thread())}
	w.run(w.adapter())()
	dm := w.slack.DM(w.ana)
	w.say(root.Thread(), "missed in the thread")
	w.say(dm, "missed in the DM")
	w.failAll(fakechat.Fault{Hold: make(chan struct{})}, "users.conversations") // the sweep never gets there
	w.start()
	w.say(root.Thread(), "new in the thread")
	w.settle()
	w.say(dm, "new in the DM")
	w.settle()
	same(t, "order", w.core.texts(), "missed in the thread", "new in the thread", "missed in the DM", "new in the DM")
}

func TestReconnectsDoNotRepeatAMessage(t *testing.T) {
	w := newWorld(t)
	a := w.start()
	w.mention(w.general, "once")
	w.settle()
	for i := range 3 {
		w.slack.DropConnections()
		w.mention(w.general, fmt.Sprint("meanwhile ", i))
		w.received(fmt.Sprint("meanwhile ", i))
		w.until("the gap is closed", func() bool { return a.Ready() == nil && a.running.Load().cursor.currentGap() == nil })
	}
	equal(t, "messages", len(w.core.texts()), 4)
	if calls := locked(w.core, &w.core.calls); calls > 4+3 { // one that races with the sweep may come twice
		t.Errorf("the inbox was called %d times", calls)
	}
}

// runEager runs an adapter whose cursor follows the clock closely, so that only
// the rules hold it back. It returns once there is no gap.
func (w *world) runEager() (c *cursor, stop func()) {
	w.timing.save, w.timing.overlap = 5*time.Millisecond, 0
	a := w.adapter()
	stop = w.run(a)
	c = a.running.Load().cursor
	w.until("the gap is closed", func() bool { return c.currentGap() == nil })
	return c, stop
}

func TestTheCursorFollowsWhatWasCommitted(t *testing.T) {
	w := newWorld(t)
	c, stop := w.runEager()
	said := timeOf(string(w.mention(w.general, "before").ID))
	w.until("the cursor passes it", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.through.After(said)
	})
	stop()
	w.mention(w.general, "while down")
	w.start()
	w.received("while down")
	equal(t, "commits", locked(w.core, &w.core.calls), 2)
}

func TestTheCursorNeverPassesAnUncommittedMessage(t *testing.T) {
	for name, hold := range map[string]time.Duration{"still waiting": time.Hour, "given up": 0} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.timing.hold = hold
			var tried atomic.Bool
			w.core.intercept(func(m chat.Message) error {
				if m.Text == "unlucky" {
					tried.Store(true)
					return errDatabaseAway
				}
				return nil
			})
			_, stop := w.runEager()
			w.mention(w.general, "unlucky")
			w.until("it has failed", tried.Load)
			w.mention(w.slack.AddChannel("other"), "later")
			w.received("later")
			w.twoSaves()
			w.core.away.Store(true) // so that, as in a crash, nothing more is stored
			stop()

			w.core.away.Store(false)
			w.core.before.Store(nil)
			w.start()
			w.received("unlucky")
		})
	}
}

func TestWhatWasGivenUpInAnOutageIsFetchedAfterIt(t *testing.T) {
	w := newWorld(t)
	w.timing.hold = 0
	a := w.start()
	w.core.away.Store(true)
	w.mention(w.general, "during the outage")
	w.until("a gap opens", func() bool { return a.running.Load().cursor.currentGap() != nil })
	w.core.away.Store(false)
	w.received("during the outage")
}

func TestAReplicaTakesOverTheCursorOfOneThatDied(t *testing.T) {
	w := newWorld(t)
	hourAgo := time.Now().Add(-time.Hour)
	before := time.Now().Add(-time.Second)
	w.mention(w.general, "taken by the other")
	w.storeCursors(map[string]position{})
	w.runEager()
	same(t, "messages so far", w.core.texts())

	w.until("the message arrives", func() bool {
		w.storeCursors(map[string]position{"other": {Through: before, Saved: hourAgo}})
		return len(w.core.texts()) == 1
	})
}

func TestAReplicaCoversForOneThatIsAliveButCommitsNothing(t *testing.T) {
	w := newWorld(t)
	stuckSince := time.Now().Add(-time.Minute)
	w.mention(w.general, "taken by the other")
	w.storeCursors(map[string]position{})
	w.runEager()
	same(t, "messages so far", w.core.texts())

	w.until("the message arrives", func() bool {
		w.storeCursors(map[string]position{"other": {Through: stuckSince, Saved: time.Now().Add(time.Hour)}})
		return len(w.core.texts()) == 1
	})
}

func TestCatchingUpIsBoundedInAge(t *testing.T) {
	state := &core{settings: map[string]string{
		"slack.cursors.T1": `{"born":"2020-01-01T00:00:00Z","replicas":{"gone":{"through":"2020-06-01T00:00:00Z"}}}`,
	}}
	earliest := time.Now().Add(-chat.MaxAge)
	c, err := loadCursor(t.Context(), state, "T1", defaultTiming)
	if err != nil {
		t.Fatal(err)
	}
	if since := c.currentGap().since; since.Before(earliest) || since.After(time.Now().Add(-chat.MaxAge)) {
		t.Errorf("catching up from %v", since)
	}
}

func TestWhatAProxyLostIsFetched(t *testing.T) {
	w := newWorld(t)
	w.useEventsAPI()
	var down atomic.Bool
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: w.options.EventsListen})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		if down.Load() {
			response.WriteHeader(http.StatusBadGateway)
		} else {
			forward.ServeHTTP(response, request)
		}
	}))
	t.Cleanup(proxy.Close)
	w.slack.SendEventsTo(proxy.Listener.Addr().String())
	w.timing.save, w.timing.retries, w.timing.rest = 10*time.Millisecond, 50*time.Millisecond, 50*time.Millisecond
	a := w.adapter()
	warnings := w.warningsOf(a)
	w.run(a)
	w.until("the URL is verified", func() bool { return w.slack.Connections() == 1 })
	root := w.mention(w.general, "before")
	w.received("before")

	down.Store(true)
	w.say(root.Thread(), "a follow-up")
	w.say(w.slack.DM(w.ana), "in a DM")
	w.received("a follow-up")
	w.received("in a DM")
	equal(t, "the admin is told", strings.Contains(warnings(), "did not arrive"), true)
}

func TestAQuietWorkspaceHasNoGap(t *testing.T) {
	w := newWorld(t)
	w.useEventsAPI()
	w.timing.save, w.timing.retries, w.timing.rest = 10*time.Millisecond, time.Second, 10*time.Millisecond
	a := w.adapter()
	warnings := w.warningsOf(a)
	w.run(a)
	w.until("the URL is verified", func() bool { return w.slack.Connections() == 1 })
	w.say(w.general, "small talk")
	w.settle()
	w.until("the silence has been checked twice", func() bool { return w.slack.Calls("users.conversations") > 2 })
	equal(t, "warnings", warnings(), "")
}

func TestALongGapIsSearchedFurtherAndTheRestIsReported(t *testing.T) {
	w := newWorld(t)
	w.timing.shortGap = 0
	var buried fakechat.Message
	for i := range maxPage + 1 {
		if m := w.say(w.general, "old"); i == 2 {
			buried = m
		}
	}
	w.run(w.adapter())()

	w.mention(buried.Thread(), "far down")
	a := w.adapter()
	warnings := w.warningsOf(a)
	w.run(a)
	w.received("far down")
	w.until("the admin is told", func() bool { return strings.Contains(warnings(), w.general.Channel) })
}

func TestASilenceOutlivesARestart(t *testing.T) {
	w := newWorld(t)
	w.useEventsAPI()
	w.timing.save, w.timing.retries, w.timing.overlap, w.timing.rest = 10*time.Millisecond, 50*time.Millisecond, time.Millisecond, time.Hour
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	w.slack.SendEventsTo(proxy.Listener.Addr().String())
	a := w.adapter()
	stop := w.run(a)
	w.until("the start's gap is closed", func() bool { return a.running.Load().cursor.currentGap() == nil })
	lost := timeOf(string(w.mention(w.general, "lost").ID))
	w.until("the silence holds it", func() bool {
		return slices.ContainsFunc(a.running.Load().cursor.uncheckedSilences(), func(s silence) bool { return s.holds(lost) })
	})
	stop()
	same(t, "messages", w.core.texts())

	w.timing.rest = 10 * time.Millisecond
	w.start()
	w.received("lost")
}
