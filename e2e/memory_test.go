package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// wantGone waits until no table holds the text.
func (w *world) wantGone(text string) {
	w.Helper()
	w.until("no table holds "+text, func() bool { return w.holdsAnywhere(text) == "" })
}

// holdHistory lets each read of a channel's history take effect, and keeps back its response.
func (w *world) holdHistory() *barrier {
	b := w.newBarrier()
	w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if call.Op != fakechat.OpRead {
			return fakechat.Fault{}
		}
		return fakechat.Fault{Late: true, Served: b.arrive, Hold: b.held}
	})
	return b
}

func TestErasureWinsAgainstATurnThatQuotedThePerson(t *testing.T) {
	for name, hold := range map[string]func(*world) *barrier{
		"while the model answers":   func(w *world) *barrier { return w.holdAnswers(1) },
		"while the channel is read": (*world).holdHistory,
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(w *world) {
				w.serve()
				w.ask(w.ana, w.DM(w.ana), "Hello")
				thread := w.ask(w.bo, w.channel, "Start").Place
				w.say(w.ana, w.channel, "zebra crossing")
				held := hold(w)
				w.mention(w.bo, thread, "Today?\ncall read_channel {}")
				receive(w, held.reached)
				w.run("forget", "--user", string(w.ana))
				held.release()
				w.answer(thread, 2)
				w.settle()
				if tables := w.holdsAnywhere("zebra"); tables != "" {
					w.Errorf("her words are back in %s", tables)
				}
				w.run("audit", "verify")
			})
		})
	}
}

func TestDeletedWordsLeaveTheResultsThatQuotedThem(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		thread := w.ask(w.bo, w.channel, "Start").Place
		regretted := w.say(w.ana, w.channel, "zebra crossing")
		w.wantIn(w.ask(w.bo, thread, "Today?\ncall read_channel {}").Text, "zebra")
		w.wantIn(w.ask(w.bo, thread, "Copy\n"+callResults).Text, "zebra")
		w.Delete(regretted)
		w.untilSQL(`NOT EXISTS (SELECT FROM messages m WHERE m::text LIKE '%zebra%')`)
		w.ask(w.bo, thread, "Now?\n"+callResults)
		w.wantIn(w.lastPrompt(), "Re: Start")
		w.wantNotIn(w.lastPrompt(), "zebra")
	})
}

func TestAnEditTakesTheResultsButNotTheAnswerOrTheFactOfACall(t *testing.T) {
	onBoth(t, func(w *world) {
		w.helpDesk("tools: {ticket: {default: allow}}")
		w.model.SetScript(discreet)
		w.serve()
		thread := w.ask(w.bo, w.channel, "Start").Place
		quoted := w.say(w.ana, w.channel, "zebra crossing")
		w.ask(w.bo, thread, "File it\ncall read_channel {}\n"+`call ticket {"title": "Printer"}`)
		question := w.mention(w.bo, thread, "Sum\n"+`call calculate {"expression": "4321+1"}`)
		w.answer(thread, 3)
		w.settle()
		w.Edit(quoted, "pelican crossing")
		w.Edit(question, "Sum")
		w.untilSQL(`NOT EXISTS (SELECT FROM messages m WHERE m::text LIKE '%zebra%' OR m::text LIKE '%4321%')`)
		w.ask(w.bo, thread, "Did you file it?")
		w.wantIn(w.lastPrompt(), "Re: File it", "Re: Sum", "This call was made")
		w.wantNotIn(w.lastPrompt(), "zebra", "4321", "overheard] File it")

		w.Delete(quoted)
		w.untilSQL(`NOT EXISTS (SELECT FROM messages WHERE answer LIKE '%File it%')`)
		w.ask(w.bo, thread, "Did you?")
		w.wantIn(w.lastPrompt(), "That answer is forgotten")
		w.wantIn(string(w.model.Requests()[len(w.model.Requests())-1].Raw), `"name":"ticket","arguments":"{}"`)
	})
}

func TestAFileLeavesTheResultsOfCodeThatReadIt(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(discreet)
		w.serve()
		share := func(text string) fakechat.Message {
			shared := w.mention(w.ana, w.AddChannel(text[:4]), "Look", chat.File{Name: "pay.txt", MediaType: "text/plain", Data: []byte(text)})
			w.answer(shared.Thread(), 1)
			w.ask(w.bo, shared.Thread(), "Read\n"+`call run_code {"code": "files[0].text"}`)
			w.settle()
			return shared
		}
		w.Delete(share("pelican"))
		w.untilSQL(`NOT EXISTS (SELECT FROM messages m WHERE m::text LIKE '%pelican%')`)
		share("zebra")
		w.run("forget", "--user", string(w.ana))
		w.wantGone("zebra")
	})
}

func TestAMessageDeletedJustAfterItWasReadIsNotKept(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(discreet)
		w.serve()
		w.ask(w.bo, w.DM(w.bo), "Warm up")
		w.say(w.ana, w.channel, "Lunch is at noon")
		regretted := w.say(w.ana, w.channel, "zebra crossing")
		read := w.holdHistory()
		thread := w.mention(w.bo, w.channel, "Start").Thread()
		receive(w, read.reached)
		w.Delete(regretted)
		w.untilSQL(`EXISTS (TABLE retractions)`)
		read.release()
		w.answer(thread, 1)
		w.ask(w.bo, thread, "Now?")
		w.wantIn(w.lastPrompt(), "Lunch is at noon")
		w.wantNotIn(w.lastPrompt(), "zebra")
	})
}

func TestALongMessageStaysWhole(t *testing.T) {
	onBoth(t, func(w *world) {
		// Discord's messages are shorter, but its embeds and Slack's attachments count as their text.
		var log strings.Builder
		for i := 0; log.Len() < 10_000; i++ {
			fmt.Fprintf(&log, "line %d is fine\n", i)
		}
		w.serve()
		thread := w.Say(fakechat.Post{Place: w.channel, User: w.ana, Mention: true, Text: "My log", Alert: log.String() + "the last line"}).Thread()
		w.answer(thread, 1)
		w.ask(w.ana, thread, "How does it end?")
		w.wantIn(w.lastPrompt(), "line 0 is fine", "line 300 is fine", "the last line")
	})
}

func TestAMessageBeyondTheBudgetIsWithinReachOfCode(t *testing.T) {
	w := newWorld(t)
	w.configure("limits: {history_tokens: 4000}")
	w.model.SetScript(summarising)
	filler := strings.Repeat("nothing happened\n", 2000)
	w.run("ask", "--thread", "log", "My log\n"+filler+"zebra\n"+filler+"the last line")
	w.wantIn(w.run("ask", "--thread", "log", "Find it\n"+`call run_code {"code": "files[0].text.match(/zeb../)[0]"}`), "zebra")
	w.wantIn(w.lastPrompt(), "My log", "the last line", "message_1.txt")
}

func TestChangingAnOldMessageForgetsNothingElse(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.configure("limits: {history_tokens: 1000}\nretention: {conversations: 30d}")
		w.model.SetScript(summarising)
		bot := w.serve("BOT_RATE_LIMIT=0")
		dm := w.DM(w.ana)
		w.say(w.ana, dm, "Note\nfact-expired")
		w.say(w.ana, dm, "Note\nfact-kept")
		edited := w.say(w.ana, dm, "Note\nfact-old")
		w.answer(dm, 3)
		w.settle()
		w.sql(`
			INSERT INTO messages (thread_id, seq, message_id, user_id, user_name, voice, text, stamp)
			SELECT thread_id, seq + n, 'filler' || n, user_id, user_name, voice, CASE n WHEN 350 THEN 'fact-middle' ELSE 'filler' END, stamp
			FROM messages, generate_series(1, 700) n WHERE text LIKE '%fact-old';
			UPDATE threads SET last_seq = last_seq + 700`)
		w.ask(w.ana, dm, "What do you know?")
		w.wantIn(w.lastPrompt(), "fact-expired", "fact-kept", "fact-old", "fact-middle")

		w.Edit(edited, "Note\nfact-new")
		w.wantGone("fact-old")
		w.ask(w.ana, dm, "And now?")
		w.wantIn(w.lastPrompt(), "fact-expired", "fact-kept", "fact-new", "fact-middle")

		w.check(bot.Stop())
		w.sql(`UPDATE messages SET created_at = now() - interval '31 days' WHERE text LIKE '%fact-expired'`)
		w.serve("BOT_RATE_LIMIT=0")
		w.wantGone("fact-expired")
		w.ask(w.ana, dm, "And now?")
		w.wantIn(w.lastPrompt(), "fact-kept", "fact-new", "fact-middle")
	})
}

func TestAFailedDownloadIsTriedAgain(t *testing.T) {
	onBoth(t, func(w *world) {
		var failures atomic.Int32
		w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			if call.Op == fakechat.OpFetch && failures.Add(-1) >= 0 {
				return fakechat.Fault{Status: http.StatusServiceUnavailable}
			}
			return fakechat.Fault{}
		})
		w.serve()
		failures.Store(1)
		thread := w.ask(w.ana, w.channel, "Read", chat.File{Name: "a.txt", MediaType: "text/plain", Data: []byte("the agenda")}).Place
		w.wantIn(w.lastPrompt(), "the agenda")

		failures.Store(1000)
		w.wantIn(w.ask(w.ana, thread, "And this", chat.File{Name: "b.txt", MediaType: "text/plain", Data: []byte("the minutes")}).Text, "could not be read")
		failures.Store(0)
		w.wantNotIn(w.ask(w.ana, thread, "Try again").Text, "could not be read")
		w.wantIn(w.lastPrompt(), "the minutes")
		w.wantNotIn(w.lastPrompt(), "503")
	})
}

func TestAStoppedOrCutAnswerIsCharged(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("caps: [{per: person, period: day, tokens: 100}]")
		w.holdAnswers(3)
		w.serve()
		thread := w.mention(w.ana, w.channel, "a very long story").Thread()
		w.check(w.Press(w.waitFor(thread, saying("Re: a")), w.ana, chat.Stop))
		w.answer(thread, 1)
		w.wantIn(w.ask(w.ana, thread, "More").Text, "cap of 100 tokens")

		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "Half of an answer", Fault: fakemodel.Cut, FaultAt: 2}))
		w.ask(w.bo, w.channel, "Mine")
		w.wantIn(w.ask(w.bo, w.channel, "More").Text, "cap of 100 tokens")
		if w.sql(`SELECT count(*) >= 2 AND bool_and(estimated AND input_tokens > 100 AND output_tokens > 0) FROM model_calls`) != "t" {
			w.Errorf("the requests were charged as %s", w.sql(`SELECT json_agg(m) FROM model_calls m`))
		}
	})
}
