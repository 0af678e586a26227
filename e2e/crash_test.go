package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/pgtest"
)

// holdPost holds the first post that has this text: before it takes effect or, if late, after.
func (w *world) holdPost(text string, late bool) *barrier {
	b := w.newBarrier()
	var taken atomic.Bool
	w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if call.Op != fakechat.OpPost || !strings.Contains(call.Text, text) || taken.Swap(true) {
			return fakechat.Fault{}
		}
		b.arrive()
		return fakechat.Fault{Late: late, Hold: b.held}
	})
	return b
}

func TestKilledAtEveryStage(t *testing.T) {
	onBoth(t, func(w *world) {
		desk := w.helpDesk("tools: {ticket: {allow: [" + w.member(w.ana) + "]}}")
		write, read, posted := desk.holdRequests(), w.holdService(w.search.Server), w.holdPost("Re: posted", true)
		model := w.newBarrier()
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			switch question, results := lastQuestion(request); {
			case strings.HasPrefix(question, "before"), strings.HasPrefix(question, "after") && len(results) > 0:
				response.Hold = model.held
			case strings.HasPrefix(question, "midway"):
				response.Hold, response.HoldAt = model.held, 3
			}
			return response
		})
		bot := w.serve()

		// Each in a channel of its own, so that none is context for another.
		ask := func(text string) fakechat.Place {
			return w.mention(w.ana, w.AddChannel(strings.Fields(text)[0]), text).Thread()
		}
		before := ask("before\n" + `call calculate {"expression": "6*7"}`)
		reading := ask("reading\n" + callSearch)
		writing := ask("writing\n" + `call ticket {"title": "Once only"}`)
		after := ask("after\n" + callWeather)
		midway := ask("midway through a long answer")
		w.mention(w.ana, midway, "queued")
		unheard := ask("posted")
		for _, stage := range []*barrier{write, read, posted} {
			receive(w, stage.reached)
		}
		w.waitFor(midway, saying("Re: midway"))
		w.waitFor(unheard, saying("Re: posted"))
		w.untilSQL(`(SELECT count(*) FROM turns) = 7 AND EXISTS (SELECT FROM tool_calls WHERE tool = 'get_weather' AND status = 'ok')
			AND (SELECT count(checkpoint) FROM turns) >= 3`)
		forecasts := len(w.weather.Requests())

		bot.Kill()
		for _, stage := range []*barrier{write, read, posted, model} {
			stage.release()
		}
		w.serve()
		w.wantReplies(before, "42")
		w.wantIn(w.answer(reading, 1).Text, "Sources:")
		w.wantReplies(writing, "I do not know whether ticket took effect")
		w.wantReplies(after, fakeweather.Temperature("Oslo"))
		w.wantReplies(midway, "Re: midway through a long answer", "Re: queued")
		w.wantReplies(unheard, "Re: posted")
		desk.want(1)
		if len(w.weather.Requests()) != forecasts {
			w.Error("a finished tool ran again")
		}
		w.wantAudit("calculate ok", "web_search interrupted", "web_search ok", "ticket unknown", "get_weather ok")
		w.run("audit", "verify")
	})
}

func TestARollingRestartHandsOver(t *testing.T) {
	onBoth(t, func(w *world) {
		rest := w.holdAnswers(2)
		old := w.serve()
		thread := w.mention(w.ana, w.channel, "slow answer\n"+callWeather).Thread()
		w.waitFor(thread, saying("Re:"))
		w.serve()
		w.check(old.Stop())
		rest.release()
		w.ask(w.bo, w.channel, "Later")
		w.wantReplies(thread, "Re: slow answer")
		w.untilSQL(`(SELECT max(crashes) FROM turns) = 0`)
		w.wantAudit("get_weather ok")
	})
}

func TestShutdownAnswersAnAPICallerWhoIsStillWaiting(t *testing.T) {
	w := newWorld(t)
	rest := w.holdAnswers(0)
	bot := w.serve("BOT_API_TOKEN=" + apiToken)
	stopped := make(chan error, 1)
	go func() {
		<-rest.reached
		stopped <- bot.Stop()
	}()
	if status, body := w.request(http.MethodPost, bot.url+"/api/question", apiToken, `{"userQuestion": "Slow"}`); status != http.StatusServiceUnavailable {
		t.Errorf("got %d %s", status, body)
	}
	w.check(receive(w, stopped))
}

func TestAFrozenReplicaThatWakesLeavesNoTrace(t *testing.T) {
	onBoth(t, func(w *world) {
		post := w.holdPost("Re: frozen", false)
		frozen := w.serve()
		thread := w.mention(w.ana, w.channel, "frozen").Thread()
		receive(w, post.reached)
		frozen.Freeze()
		w.serve()
		w.waitFor(thread, finished)
		w.settle()
		ended := w.sql(`SELECT turns::text FROM turns`)

		post.release()
		frozen.Thaw()
		w.until("the woken replica is idle", func() bool {
			_, metrics := w.get(frozen.url + "/metrics")
			return strings.Contains(metrics, "errand_turns_in_flight 0")
		})
		w.wantReplies(thread, "Re: frozen")
		if now := w.sql(`SELECT turns::text FROM turns`); now != ended {
			w.Errorf("the woken replica changed the turn from %s to %s", ended, now)
		}
	})
}

func TestPostgresGoesAway(t *testing.T) {
	onBoth(t, func(w *world) {
		cluster, err := pgtest.NewCluster(w.ctx, pgtest.NoFsync)
		w.check(err)
		w.Cleanup(func() { w.check(cluster.Close()) })
		w.database = cluster.URL()
		w.env = append(w.env, "DATABASE_URL="+w.database)
		model := w.newBarrier()
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			model.arrive()
			response := obliging(request)
			response.Hold = model.held
			return response
		})
		bot := w.serve()
		inFlight := w.mention(w.ana, w.channel, "In flight\n"+callWeather).Thread()
		receive(w, model.reached)

		w.check(cluster.Crash())
		model.release()
		during := w.mention(w.bo, w.channel, "During").Thread()
		w.until("the bot has noticed", func() bool { return strings.Contains(bot.Output(), "the database is out of reach") })
		if status, report := w.get(bot.url + "/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(report, "database: out of reach") {
			w.Errorf("/readyz says %d %q", status, report)
		}
		if len(w.weather.Requests()) > 0 {
			w.Error("a tool ran with no database")
		}

		w.check(cluster.Start(context.Background()))
		w.answer(inFlight, 1)
		w.answer(during, 1)
		w.wantReplies(inFlight, fakeweather.Temperature("Oslo"))
		w.wantReplies(during, "Re: During")
		w.wantAudit("get_weather ok")
	})
}

func TestMissedMessagesAreCaughtUpButNotOnAFirstStart(t *testing.T) {
	onBoth(t, func(w *world) {
		old := w.mention(w.ana, w.channel, "Before the bot existed").Thread()
		bot := w.serve()
		thread := w.ask(w.ana, w.channel, "Hello").Place
		w.ask(w.ana, w.DM(w.ana), "Hello")
		w.check(bot.Stop())

		missed := w.mention(w.bo, w.channel, "Missed").Thread()
		w.say(w.ana, thread, "Missed follow-up")
		w.say(w.ana, w.DM(w.ana), "Missed DM")
		w.serve()
		w.answer(missed, 1)
		w.answer(thread, 2)
		w.answer(w.DM(w.ana), 2)

		for i := range 3 {
			w.DropConnections()
			w.ask(w.bo, w.channel, fmt.Sprint("Reconnect ", i))
		}
		w.wantReplies(missed, "Re: Missed")
		w.wantReplies(thread, "Re: Hello", "Re: Missed follow-up")
		w.wantReplies(w.DM(w.ana), "Re: Hello", "Re: Missed DM")
		w.wantReplies(old)
	})
}

func TestATurnThatKillsTheProcessEndsAloneWithANotice(t *testing.T) {
	onBoth(t, func(w *world) {
		poisoned := make(chan struct{}, 10)
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			if strings.Contains(response.Text, "Poison") {
				poisoned <- struct{}{}
				response.Fault = fakemodel.Stall
			} else if strings.Contains(response.Text, "Bystander") {
				response.FirstTokenDelay = 2 * time.Second // so it is in flight whenever it starts together with the other
			}
			return response
		})
		elsewhere := w.AddChannel("elsewhere")
		bot := w.serve().Process
		bystander := w.mention(w.bo, elsewhere, "Bystander").Thread()
		w.untilSQL(`EXISTS (TABLE turns)`)
		poison := w.mention(w.ana, w.channel, "Poison").Thread()
		for range 6 {
			receive(w, poisoned)
			bot.Kill()
			w.sql(`DELETE FROM nodes`) // as after five seconds without a heartbeat
			bot = w.start()
		}
		w.answer(poison, 1)
		w.wantReplies(bystander, "Re: Bystander")
		w.ask(w.ana, poison, "Next")
		w.wantReplies(poison, "have given up", "Re: Next")
	})
}

func TestABusyChannelCannotStarveTheRest(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		const flood = 60
		quiet := w.AddChannel("quiet")
		rest := w.holdAnswers(0)
		w.serve("BOT_MAX_TURNS=2", "BOT_RATE_LIMIT=0")
		for range flood {
			w.mention(w.bo, w.channel, "Flood")
		}
		w.untilSQL(fmt.Sprintf("(SELECT count(*) FROM turns) = %d", flood))
		w.mention(w.ana, quiet, "Quiet")
		w.untilSQL(fmt.Sprintf("(SELECT count(*) FROM turns) = %d", flood+1))
		if n := len(w.model.Requests()); n > 2 {
			w.Errorf("%d turns were in flight", n)
		}
		rest.release()
		w.settle()
		place := slices.IndexFunc(w.model.Requests(), func(request fakemodel.Request) bool { return request.Contains("Quiet") })
		if place < 0 || place > flood/4 {
			w.Errorf("the quiet channel's turn came in place %d", place)
		}
	})
}

func TestAnAnswerWaitsForAPlatformThatIsDown(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		var failures atomic.Int32
		w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			if call.Op == fakechat.OpPost && failures.Add(1) <= 3 {
				return fakechat.Fault{Status: http.StatusBadGateway, Late: failures.Load() == 3}
			}
			return fakechat.Fault{}
		})
		thread := w.mention(w.ana, w.channel, "Persist").Thread()
		w.waitFor(thread, withButton(chat.ThumbsUp))
		w.wantReplies(thread, "Re: Persist")
		w.untilSQL(`(SELECT max(crashes) FROM turns) = 0`)
	})
}
