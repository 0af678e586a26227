package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/rig"
)

// These tests cover the platforms and models that differ from the usual ones.

func onSlack(t *testing.T) (*world, *fakeslack.Server) {
	slack := fakeslack.New()
	return newWorld(t).connect(slack), slack
}

func TestTheEventsAPICarriesMessagesCommandsAndButtons(t *testing.T) {
	w, slack := newWorld(t), fakeslack.New()
	free, err := new(net.ListenConfig).Listen(w.ctx, "tcp", "127.0.0.1:0")
	w.check(err)
	w.check(free.Close())
	slack.SendEventsTo(free.Addr().String())
	w.connect(slack).serve()

	question := w.mention(w.ana, w.channel, "Weather\n"+callWeather)
	w.Redeliver(question)
	w.check(w.Press(w.answer(question.Thread(), 1), w.ana, chat.ThumbsUp))
	w.untilSQL("EXISTS (SELECT FROM feedback)")
	w.slash(w.ana, w.channel, "calc 6 * 7", "42")
	w.wantReplies(question.Thread(), fakeweather.Temperature("Oslo"))
}

func TestTheAgentViewShowsStatusAndStopsATurn(t *testing.T) {
	w, slack := onSlack(t)
	w.holdAnswers(2)
	w.serve("SLACK_AGENT_VIEW=true")
	dm := w.DM(w.ana)
	slack.SendEvent(fmt.Appendf(nil, `{"type":"app_home_opened","tab":"messages","channel":%q,"user":%q}`, dm.Channel, w.ana))
	w.until("prompts are suggested", func() bool { return slack.Calls("assistant.threads.setSuggestedPrompts") > 0 })

	thread := w.mention(w.ana, w.channel, "a long story").Thread()
	w.until("the status says so", func() bool { return slack.SessionStatus(thread) == "processing" })
	slack.StopSession(thread, w.ana)
	w.wantReplies(thread, "Stopped.")
	w.until("the status is reset", func() bool { return slack.SessionStatus(thread) == "active" })
}

func TestAnAnswerOutlivesItsSlackStream(t *testing.T) {
	w, slack := onSlack(t)
	rest := w.holdAnswers(3)
	w.serve()
	thread := w.mention(w.ana, w.channel, "one two three four").Thread()
	if draft := w.waitFor(thread, saying("Re: one")); !draft.Streaming {
		t.Fatalf("the draft is not a stream: %+v", draft)
	}
	slack.ExpireStreams()
	rest.release()
	w.wantReplies(thread, "Re: one two three four")
}

func TestSlackWithoutStreamsGetsEdits(t *testing.T) {
	w, slack := onSlack(t)
	slack.DisableStreams()
	rest := w.holdAnswers(3)
	w.serve()
	thread := w.mention(w.ana, w.channel, "one two three four").Thread()
	w.wantNotIn(w.waitFor(thread, saying("Re: one")).Text, "four")
	rest.release()
	w.wantReplies(thread, "Re: one two three four")
}

func TestDiscordWithoutTheContentIntent(t *testing.T) {
	discord := fakediscord.New()
	discord.SetContentIntent(false)
	w := newWorld(t).connect(discord)
	bot := w.serve()
	thread := w.ask(w.ana, w.channel, "Mentioned").Place
	w.say(w.ana, thread, "Unreadable")
	w.ask(w.ana, thread, "Again")
	w.wantReplies(thread, "Re: Mentioned", "Re: Again")
	w.wantIn(w.ask(w.ana, w.DM(w.ana), "Direct").Text, "Re: Direct")
	w.wantIn(w.ask(w.ana, w.channel, "Today?\ncall read_channel {}").Text, "Message Content intent is off")
	w.wantIn(bot.Output(), "Message Content intent is off")
	w.wantIn(w.try("", "doctor").stdout, "note  Discord intents", "Switch on Message Content Intent")
}

func TestADeletedDiscordThreadIsForgotten(t *testing.T) {
	discord := fakediscord.New()
	w := newWorld(t).connect(discord)
	w.serve()
	file := chat.File{Name: "r.txt", MediaType: "text/plain; charset=ISO-8859-1", Data: []byte("Récapitulatif")}
	thread := w.ask(w.ana, w.channel, "Doomed", file).Place
	w.wantIn(w.lastPrompt(), "Récapitulatif") // whatever charset Discord guessed
	w.ask(w.ana, w.DM(w.ana), "Spared")
	discord.DeleteThread(thread)
	w.until("the thread is forgotten", func() bool { return w.holdsAnywhere("Doomed")+w.holdsAnywhere("capitulatif") == "" })
	w.wantIn(w.holdsAnywhere("Spared"), "messages")
}

func TestARateLimitInTheMiddleOfALongAnswerRepeatsNothing(t *testing.T) {
	onBoth(t, func(w *world) {
		lines := map[chat.Platform]int{chat.Slack: 400, chat.Discord: 70}[w.Name()] // four messages
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "Line %d. %s\n\n", i, strings.Repeat("word ", 18))
		}
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Chunks: []string{text.String()}}))
		var limited atomic.Bool
		w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			second := call.Op == fakechat.OpPost && strings.Contains(call.Text, fmt.Sprintf("Line %d.", lines*2/5))
			if second && !limited.Swap(true) {
				return fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Second}
			}
			return fakechat.Fault{}
		})
		w.serve()
		thread := w.ask(w.ana, w.channel, "At length").Place
		w.settle()
		var shown []string
		for _, reply := range w.Board().Replies(thread) {
			shown = append(shown, strings.Fields(reply.Text)...)
		}
		if !limited.Load() || !slices.Equal(shown, strings.Fields(text.String())) {
			w.Errorf("limited: %v; the thread shows %q", limited.Load(), shown)
		}
	})
}

func TestPromptModeCallsTools(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			switch {
			case len(request.Tools) > 0:
				return fakemodel.Response{Status: http.StatusBadRequest, ErrorMessage: "fake-model does not support tools"}
			case strings.Contains(request.LastHuman(), fakeweather.Temperature("Oslo")):
				return fakemodel.Response{Text: "It is mild."}
			}
			return fakemodel.Response{Chunks: []string{"<tool", `_call>{"name": "get_weather", "arguments": {"location": "Oslo", "days": "2"}}`, "</tool_call>"}}
		})
		w.serve()
		answer := w.ask(w.ana, w.channel, "Weather?")
		w.wantReplies(answer.Place, "It is mild.")
		w.wantNotIn(answer.Text, "tool")
		w.wantIn(w.lastPrompt(), "<tools>", `"name":"get_weather"`)
		w.wantAudit("get_weather ok")
	})
}

func TestTheFallbackTakesOverInTheMiddleOfATurn(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("model: {fallback: anthropic/claude-spare}")
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			if request.API == fakemodel.Chat && len(request.Results()) > 0 {
				return fakemodel.Response{Text: "A false start that breaks off", Fault: fakemodel.StreamError, FaultAt: 3}
			}
			return obliging(request)
		})
		w.env = append(w.env, "ANTHROPIC_API_KEY=sk-ant-test-key", "ANTHROPIC_BASE_URL="+w.model.URL())
		w.serve()
		answer := w.ask(w.ana, w.channel, "Weather\n"+callWeather)
		w.wantReplies(answer.Place, fakeweather.Temperature("Oslo"))
		w.wantNotIn(answer.Text, "false start")
		w.wantAudit("get_weather ok")
		w.wantIn(w.sql("SELECT string_agg(model, ' ' ORDER BY started_at) FROM model_calls"), strings.Repeat(fakemodel.Model+" ", 4)+"anthropic/claude-spare")
	})
}

func TestARefusedImageDoesNotEndTheConversation(t *testing.T) {
	onBoth(t, func(w *world) {
		var picture bytes.Buffer
		w.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			if slices.ContainsFunc(request.Messages, func(m fakemodel.Message) bool { return len(m.Images) > 0 }) {
				return fakemodel.Response{Status: http.StatusBadRequest, ErrorMessage: "This model does not support image input"}
			}
			return obliging(request)
		})
		w.serve()
		dm := w.DM(w.ana)
		w.ask(w.ana, dm, "Look", chat.File{Name: "dot.png", MediaType: "image/png", Data: picture.Bytes()})
		w.ask(w.ana, dm, "Never mind")
		w.wantReplies(dm, "could not take that image", "Re: Never mind")
	})
}

func TestCtrlCStopsATurnAtTheTerminal(t *testing.T) {
	w := newWorld(t)
	rest := w.holdAnswers(2)
	asking, err := rig.Start(rig.Command(w.ctx, w.dir, w.env, binary, "ask", "a long story"))
	w.check(err)
	receive(w, rest.reached)
	process, err := os.FindProcess(asking.PID())
	w.check(err)
	w.check(process.Signal(os.Interrupt))
	receive(w, asking.Done())
	w.wantIn(asking.Output(), "Stopped.")
	w.wantNotIn(asking.Output(), "story", "\x1b")
}

func TestAFileAtTheTerminalKeepsItsOwnEncoding(t *testing.T) {
	w := newWorld(t)
	w.run("ask", "--file", w.writeFile("menu.html", "<meta charset=windows-1252><p>caf\xe9 au lait"), "Read")
	w.wantIn(w.lastPrompt(), "café au lait")
}
