package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/adapters/internal/lanes"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
)

func (w *world) stateKey(name string) string {
	return stateKey(discordgo.User{ID: string(w.fake.BotID())}, name)
}

func TestAFirstStartAnswersNothingOld(t *testing.T) {
	w := newWorld(t)
	w.mention(w.general, "old")
	w.start()
	w.received(w.mention(w.general, "new"))
	same(w, "received", texts(w.core.seen().messages), "new")
}

func TestARestartResumesAtOnce(t *testing.T) {
	w := newWorld(t)
	first := w.start()
	root := w.mention(w.general, "before")
	w.received(root)
	first.stop()

	missed := w.say(root.Thread(), "meanwhile")
	second := w.replica()
	second.identifyGap = time.Hour
	w.launch(second)
	equal(w, "thread", w.received(missed).Thread, w.received(root).Thread)
	same(w, "received", texts(w.core.seen().messages), "before", "meanwhile")
	equal(w, "IDENTIFYs", w.fake.Identifies(), 1)
}

func TestAThreadKeepsItsOrderOnceItsChannelIsKnown(t *testing.T) {
	w := newWorld(t)
	first := w.start()
	root := w.mention(w.general, "root")
	thread := root.Thread()
	w.say(thread, "seen by the first")
	w.received(w.mention(w.general, "so that nothing of the thread is replayed"))
	first.stop()

	// After a resume, the thread is looked up for its first message, and known for its second.
	committing, release := make(chan struct{}), make(chan struct{})
	w.core.setGate(func(_ context.Context, m chat.Message) error {
		if m.Text == "older" {
			close(committing)
			<-release
		}
		return nil
	})
	w.start()
	w.say(thread, "older")
	<-committing
	newer := w.say(thread, "newer")
	w.received(w.mention(w.general, "in the parent's lane"))
	close(release)
	w.received(newer)
	all := texts(w.core.seen().messages)
	same(w, "order", all[len(all)-2:], "older", "newer")
}

func TestAStandbyIsReadyAndTakesOver(t *testing.T) {
	w := newWorld(t)
	leader := w.start()
	standby := w.start()
	equal(w, "connections", w.fake.Connections(), 1)

	d, thread := w.ask(w.general)
	w.must(standby.Reply(w.ctx, d).Finish(w.ctx, chat.Answer{Text: "from the standby"}))
	same(w, "answer", w.shown(thread), "from the standby")

	leader.stop()
	w.received(w.mention(w.general, "after"))
	equal(w, "IDENTIFYs", w.fake.Identifies(), 1)
}

func TestReconnectsRepeatNothing(t *testing.T) {
	w := newWorld(t)
	w.start()
	var want []string
	for i, step := range []struct {
		cut        func()
		identifies int
	}{
		{w.fake.DropConnections, 1},
		{func() { w.fake.CloseConnections(4000) }, 1},
		{func() { w.fake.CloseConnections(closeSessionTimedOut) }, 2},
		{func() { w.fake.RefuseResume(true); w.fake.DropConnections() }, 3},
	} {
		step.cut()
		want = append(want, strconv.Itoa(i))
		w.received(w.mention(w.general, want[i]))
		equal(w, "IDENTIFYs", w.fake.Identifies(), step.identifies)
	}
	// A message that comes while catching up may be handed over twice in a row.
	same(w, "received", slices.Compact(texts(w.core.seen().messages)), want...)
}

func TestTheGatewayCanAskForANewConnection(t *testing.T) {
	w := newWorld(t)
	w.start()
	for i, frame := range []string{`{"op":7}`, `{"op":9,"d":true}`} {
		w.fake.SendFrame(frame)
		w.until("resuming", func() bool { return strings.Count(w.logs.String(), "resumed") == i+1 })
	}
	equal(w, "IDENTIFYs", w.fake.Identifies(), 1)
}

func TestARefusedResumeIsCaughtUpInOrder(t *testing.T) {
	w := newWorld(t)
	dm, private := w.fake.DM(w.ana), w.fake.AddPrivateThread(w.general, "secret", w.ana)
	closed := w.fake.AddChannel("closed")
	w.fake.Deny(closed, w.fake.BotID(), fakediscord.ViewChannel)
	ops := w.fake.AddGroup("ops", w.ana)
	first := w.start()
	w.received(w.say(dm, "hello"))
	w.received(w.mention(w.general, "answered"))
	first.stop()

	w.fake.RefuseResume(true)
	want := []string{"answered"}
	var root fakechat.Message
	for i := range 2*historyPage + 5 {
		want = append(want, strconv.Itoa(i))
		root = w.mention(w.general, strconv.Itoa(i))
	}
	w.say(root.Thread(), "in the thread")
	w.say(closed, "unseen")
	missed := []fakechat.Message{w.say(dm, "in the DM"), w.mention(private, "in private")}

	// A new message arrives while the old ones are still being read.
	release := make(chan struct{})
	w.record(func(call fakechat.Call) fakechat.Fault {
		if call.Op == fakechat.OpRead {
			return fakechat.Fault{Hold: release}
		}
		return fakechat.Fault{}
	})
	w.start()
	newer := w.say(root.Thread(), "newer")
	close(release)
	for _, said := range append(missed, newer) {
		same(w, "roles", w.received(said).Author.Groups, ops)
	}
	inGeneral := slices.DeleteFunc(slices.Clone(w.core.seen().messages), func(m chat.Message) bool { return m.Thread.Channel != w.general.Channel })
	same(w, "order", slices.Compact(texts(inGeneral)), append(want, "in the thread", "newer")...)
	equal(w, "asked for a closed channel", strings.Contains(w.logs.String(), "403"), false)
}

func TestCatchUpReachesBackADay(t *testing.T) {
	now := time.Now()
	l := newLedger(checkpoint{})
	if got := now.Sub(l.cursor("1", snowflakeAt(now.Add(-72*time.Hour))).time()).Round(time.Minute); got != 24*time.Hour {
		t.Errorf("the cursor is %v old", got)
	}
}

func TestAnUncommittedMessageSurvivesARestart(t *testing.T) {
	for _, refuseResume := range []bool{false, true} {
		t.Run(fmt.Sprint("resume refused ", refuseResume), func(t *testing.T) {
			w := newWorld(t)
			other := w.fake.AddChannel("other")
			first := w.start()
			var tries atomic.Int32
			w.core.setGate(func(_ context.Context, m chat.Message) error {
				if m.Text == "stuck" {
					tries.Add(1)
					return errors.New("the database is away")
				}
				return nil
			})
			w.mention(w.general, "stuck")
			behind := w.mention(w.general, "behind")
			w.received(w.mention(other, "elsewhere"))
			w.until("a retry", func() bool { return tries.Load() > 1 })
			first.stop()
			same(w, "received", texts(w.core.seen().messages), "elsewhere")

			w.core.setGate(nil)
			w.fake.RefuseResume(refuseResume)
			w.start()
			w.received(behind)
			got := slices.DeleteFunc(texts(w.core.seen().messages), func(text string) bool { return text == "elsewhere" })
			same(w, "received", got, "stuck", "behind")
		})
	}
}

func TestTheFloorWaitsForUnfinishedWorkAndLateServers(t *testing.T) {
	start := snowflakeAt(time.Now().Add(-time.Minute))
	l := newLedger(checkpoint{position: position{Floor: start}})
	l.await("late", true)
	l.heard(snowflakeAt(time.Now()))
	if l.checkpoint().Floor != start {
		t.Error("the floor passed a server that has not been caught up")
	}
	l.await("late", false)
	release := l.hold(l.position())
	l.heard(snowflakeAt(time.Now()))
	if l.checkpoint().Floor != start {
		t.Error("the floor passed an unfinished job")
	}
	if release(); l.checkpoint().Floor <= start {
		t.Error("the floor did not rise")
	}
}

func TestACatchUpCutShortIsTakenUpAgain(t *testing.T) {
	w := newWorld(t)
	w.start().stop()
	w.fake.RefuseResume(true)
	missed := w.mention(w.general, "missed")
	var tried atomic.Bool
	w.core.setGate(func(context.Context, chat.Message) error {
		tried.Store(true)
		return errors.New("the database is away")
	})
	second := w.start()
	w.until("a try", tried.Load)
	second.stop()

	w.core.setGate(nil)
	w.fake.RefuseResume(false)
	w.start()
	w.received(missed)
	equal(w, "IDENTIFYs", w.fake.Identifies(), 2)
}

func TestHeartbeatsContinueWhileTheInboxIsFull(t *testing.T) {
	w := newWorld(t)
	w.fake.SetHeartbeat(100 * time.Millisecond)
	w.start()
	release := make(chan struct{})
	w.core.setGate(func(ctx context.Context, _ chat.Message) error {
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	said := w.mention(w.general, "again")
	for range lanes.MaxWaiting + 10 {
		w.fake.Redeliver(said)
	}
	last, beats := w.mention(w.general, "last"), w.fake.Heartbeats()
	w.until("heartbeats", func() bool { return w.fake.Heartbeats() > beats+5 })
	close(release)
	w.received(last)
	equal(w, "deliveries", len(w.core.seen().messages), lanes.MaxWaiting+12)
}

func TestASilentSocketIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.fake.SetHeartbeat(100 * time.Millisecond)
	a := w.start()
	w.received(w.mention(w.general, "before"))
	w.fake.Silence()
	missed := w.mention(w.general, "into the silence")
	// Holding the next connection back keeps the unready spell open to view.
	release := make(chan struct{})
	w.fake.RefuseResume(true)
	w.record(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Hold: release} })
	w.until("not ready", func() bool { return a.Ready() != nil })
	close(release)
	w.received(missed)
	w.until("ready again", func() bool { return a.Ready() == nil })
}

func TestAFailingLookupDelaysEventsAndSaysSo(t *testing.T) {
	w := newWorld(t)
	a := w.start()
	w.received(w.mention(w.general, "before"))
	w.record(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Status: http.StatusServiceUnavailable} })
	_, elsewhere := w.fake.AddGuild("Elsewhere", w.ana)
	delayed := w.mention(elsewhere, "delayed")
	w.until("not ready", func() bool { return a.Ready() != nil })
	w.fake.Faults().Clear()
	w.received(delayed)
	equal(w, "Ready", a.Ready(), nil)
}

func TestFatalFailuresEndRun(t *testing.T) {
	for name, test := range map[string]struct {
		fail func(*fakediscord.Server)
		want string
	}{
		"revoked token": {(*fakediscord.Server).RevokeToken, "DISCORD_BOT_TOKEN"},
		"token revoked during a lookup": {func(f *fakediscord.Server) {
			f.Faults().Set(func(fakechat.Call) fakechat.Fault {
				f.RevokeToken()
				return fakechat.Fault{}
			})
			f.AddGuild("Elsewhere")
		}, "DISCORD_BOT_TOKEN"},
		"sharding":    {func(f *fakediscord.Server) { f.CloseConnections(closeShardingRequired) }, "too many"},
		"bad intents": {func(f *fakediscord.Server) { f.CloseConnections(closeBadIntents) }, "4013"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.start()
			test.fail(w.fake)
			if err := a.result(); err == nil || !strings.Contains(err.Error(), test.want) || a.Ready() == nil {
				t.Errorf("Run: %v; Ready: %v", err, a.Ready())
			}
			equal(w, "IDENTIFYs", w.fake.Identifies(), 1)
		})
	}
}

func TestAWrongTokenCostsOneRequest(t *testing.T) {
	w := newWorld(t)
	w.options.BotToken = "wrong"
	calls := w.record(nil)
	a := w.launch(w.replica())
	equal(w, "Run", a.result(), errBadToken)
	_, err := a.ApplicationID(w.ctx)
	equal(w, "a later call", err, errBadToken)
	same(w, "calls", calls(), "GET /users/@me")
}

func TestWithoutTheContentIntent(t *testing.T) {
	w := newWorld(t)
	first := w.start()
	w.fake.SetContentIntent(false) // closes with 4014
	w.say(w.general, "unreadable")
	w.received(w.mention(w.general, "a mention"))
	w.received(w.say(w.fake.DM(w.ana), "a DM"))
	same(w, "received", slices.Compact(texts(w.core.seen().messages)), "a mention", "a DM")
	equal(w, "warned", strings.Contains(w.logs.String(), "Message Content"), true)
	equal(w, "IDENTIFYs", w.fake.Identifies(), 2)

	first.stop()
	w.fake.SetContentIntent(true)
	w.start()
	equal(w, "once switched on", w.received(w.say(w.general, "readable")).Text, "readable")
}

func TestACrashLoopStaysUnderTheDailyIdentifyLimit(t *testing.T) {
	var record identifyRecord
	start, count := time.Now(), 0
	for now := start; now.Sub(start) < 24*time.Hour; count++ {
		record = record.spend(now)
		next := record.next(identifyGap)
		if gap := next.Sub(now); gap < identifyGap || count < 10 && gap > identifyGap {
			t.Fatalf("IDENTIFY %d is followed by a wait of %v", count, gap)
		}
		now = next
	}
	if count > 800 {
		t.Errorf("%d IDENTIFYs in a day", count)
	}
}

func TestTheIdentifyBackOffOutlivesTheProcess(t *testing.T) {
	w := newWorld(t)
	// Earlier processes have left room for exactly one more.
	almostSpent, err := json.Marshal(identifyRecord{PaidOff: time.Now().Add((identifyBurst - 1) * identifyCost)})
	w.must(err)
	w.must(w.core.Set(w.ctx, w.stateKey("identify"), string(almostSpent)))
	w.start().stop()

	w.fake.RefuseResume(true)
	a := w.launch(w.replica())
	w.until("backing off", func() bool { return strings.Contains(fmt.Sprint(a.Ready()), "too many") })
	equal(w, "IDENTIFYs", w.fake.Identifies(), 1)
}

func TestABadEventLosesOnlyItself(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.core.setGate(func(_ context.Context, m chat.Message) error {
		if m.Text == "boom" {
			panic("a handler's bug")
		}
		return nil
	})
	w.mention(w.general, "boom")
	w.fake.SendFrame(`{"op":0,"s":1,"t":"MESSAGE_CREATE","d":{"id":[]}}`)
	w.received(w.mention(w.general, "first"))
	equal(w, "IDENTIFYs", w.fake.Identifies(), 1)

	w.fake.SendFrame(`{"op":11,"d":"` + strings.Repeat("x", maxFrame) + `"}`)
	w.received(w.mention(w.general, "second"))
	equal(w, "IDENTIFYs after an oversized frame", w.fake.Identifies(), 2)
	same(w, "received", slices.Compact(texts(w.core.seen().messages)), "first", "second")
}
