package slack

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

func (w *world) draft(reply chat.Reply, text string, tasks ...chat.Task) {
	w.Helper()
	w.must(reply.Draft(w.Context(), chat.Draft{Text: text, Tasks: tasks}))
}

func (w *world) finish(reply chat.Reply, text string, files ...chat.File) {
	w.Helper()
	w.must(reply.Finish(w.Context(), chat.Answer{Text: text, Files: files}))
}

// resume is the next attempt, in a process that knows only what was stored.
func (w *world) resume(delivery chat.Delivery, sent ...chat.MessageID) chat.Reply {
	delivery.Resumed, delivery.Sent = true, sent
	return w.adapter().Reply(w.Context(), delivery)
}

// longAnswer has n paragraphs, of which each fills a message.
func longAnswer(n int) (string, []string) {
	var paragraphs []string
	for i := range n {
		paragraphs = append(paragraphs, fmt.Sprint(i, strings.Repeat(" word", 2000)))
	}
	return strings.Join(paragraphs, "\n\n"), paragraphs
}

func (w *world) shows(place fakechat.Place, want ...string) {
	w.Helper()
	replies := w.slack.Board().Replies(place)
	if !slices.EqualFunc(replies, want, func(m fakechat.Message, text string) bool { return m.Text == text && !m.Streaming }) {
		for _, m := range replies {
			w.Logf("%.30q, streaming %t", m.Text, m.Streaming)
		}
		w.Fatalf("want %d finished messages", len(want))
	}
}

func TestAnAnswerWithoutADraftIsOneCall(t *testing.T) {
	w := newWorld(t)
	var calls []string
	w.slack.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		calls = append(calls, call.Method)
		return fakechat.Fault{}
	})
	w.options.AgentView = true
	delivery, thread := w.ask(w.general)
	reply := w.adapter().Reply(t.Context(), delivery)
	const text = "**Yes**, see [this](https://example.com/?a=1&b=2)."
	w.finish(reply, text)
	w.finish(reply, text)
	same(t, "sent", reply.Sent(), w.answered(thread, text).ID)
	same(t, "calls", calls, "chat.postMessage")
}

func TestAStreamShowsLifeTasksAndWords(t *testing.T) {
	w := newWorld(t)
	delivery, thread := w.ask(w.general)
	reply := w.adapter().Reply(t.Context(), delivery)
	w.draft(reply, "")
	w.draft(reply, "")
	equal(t, "streaming", w.only(thread).Streaming, true)
	same(t, "buttons", w.only(thread).Buttons, chat.Stop)

	task := chat.Task{Title: "Searching the web: tides", State: chat.TaskRunning}
	w.draft(reply, "", task)
	task.State = chat.TaskDone
	w.draft(reply, "High", task)
	w.draft(reply, "High tide", task)
	same(t, "progress", w.only(thread).Progress, task.Title)
	equal(t, "text", w.only(thread).Text, "High tide")
	equal(t, "appends", w.slack.Calls("chat.appendStream"), 3)

	w.finish(reply, "High tide is at six.")
	w.answered(thread, "High tide is at six.")
}

func TestAStreamThatCannotGoOnBecomesEdits(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*world, *Adapter, chat.Reply)
		next  string
	}{
		"expired":  {func(w *world, _ *Adapter, _ chat.Reply) { w.slack.ExpireStreams() }, "One two three"},
		"aged":     {func(_ *world, a *Adapter, _ chat.Reply) { a.timing.stream = 0 }, "One two three"},
		"replaced": {func(*world, *Adapter, chat.Reply) {}, "Something else"},
		"an append may have landed": {func(w *world, _ *Adapter, reply chat.Reply) {
			w.failNth("chat.appendStream", 1, lostResponse)
			_ = reply.Draft(w.Context(), chat.Draft{Text: "One two"})
		}, "One two three"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := w.adapter()
			delivery, thread := w.ask(w.general)
			reply := a.Reply(t.Context(), delivery)
			w.draft(reply, "One")
			c.spoil(w, a, reply)
			w.draft(reply, c.next)
			w.shows(thread, c.next)
			same(t, "buttons", w.only(thread).Buttons, chat.Stop)
			w.finish(reply, "The end.")
			w.answered(thread, "The end.")
		})
	}
}

func TestWithoutStreamsADraftIsPostedAndEdited(t *testing.T) {
	for name, spoil := range map[string]func(*world){
		"unavailable":  func(w *world) { w.slack.DisableStreams() },
		"rate limited": func(w *world) { w.failAll(limitedLong, "chat.startStream") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			spoil(w)
			a := w.adapter()
			for _, place := range []fakechat.Place{w.general, w.general, w.slack.DM(w.ana)} {
				delivery, thread := w.ask(place)
				reply := a.Reply(t.Context(), delivery)
				w.draft(reply, "")
				same(t, "a sign of life", w.only(thread).Progress, "Working…")
				w.draft(reply, "One", chat.Task{Title: "Counting", State: chat.TaskDone})
				w.shows(thread, "One")
				same(t, "progress", w.only(thread).Progress, "✓ Counting")
				equal(t, "paced for edits", reply.Pace() >= editPace, true)
				w.finish(reply, "One two.")
				w.answered(thread, "One two.")
			}
			equal(t, "attempts at a stream", w.slack.Calls("chat.startStream"), 1)
		})
	}
}

func TestNothingPingsOrUnfurls(t *testing.T) {
	w := newWorld(t)
	text := "<!channel> @here <@" + string(w.ana) + "> <!subteam^S123> https://example.com/leak"
	a := w.adapter()
	for _, place := range []fakechat.Place{w.general, w.slack.DM(w.ana)} {
		delivery, thread := w.ask(place)
		reply := a.Reply(t.Context(), delivery)
		for end := 0; end < len(text); end += 4 {
			w.draft(reply, text[:end], chat.Task{Title: strings.Repeat(text, 9), State: chat.TaskRunning})
		}
		w.finish(reply, text)
		w.must(a.Whisper(t.Context(), delivery.Question, text))
		for _, m := range append(w.slack.Board().Replies(thread), w.slack.Board().Replies(place)...) {
			if len(m.Pinged) > 0 || m.Unfurled || !strings.Contains(m.Text, "example.com/leak") {
				t.Errorf("%+v", m)
			}
		}
	}
}

func TestARateLimitOnPartTwoResumesThere(t *testing.T) {
	w := newWorld(t)
	text, parts := longAnswer(4)
	delivery, thread := w.ask(w.general)
	w.failNth("chat.postMessage", 2, fakechat.Fault{Status: 429, RetryAfter: time.Second})
	w.finish(w.adapter().Reply(t.Context(), delivery), text)
	w.shows(thread, parts...)
	equal(t, "posts", w.slack.Calls("chat.postMessage"), 5)
	for i, m := range w.slack.Board().Replies(thread) {
		equal(t, "has buttons", len(m.Buttons) > 0, i == 3)
	}
}

func TestAnAnswerDoesNotWaitForALimitOnItsDraft(t *testing.T) {
	for _, method := range []string{"chat.stopStream", "chat.update"} {
		t.Run(method, func(t *testing.T) {
			w := newWorld(t)
			a := w.adapter()
			delivery, thread := w.ask(w.general)
			reply := a.Reply(t.Context(), delivery)
			w.draft(reply, "One")
			w.failAll(limitedLong, method)
			w.finish(reply, "One two.")
			same(t, "sent", reply.Sent(), w.answered(thread, "One two.").ID)

			delivery, _ = w.ask(w.general)
			w.draft(a.Reply(t.Context(), delivery), "One")
			equal(t, "calls of "+method, w.slack.Calls(method), 1)
		})
	}
}

// The limits run in real time here, so an answer that had to wait for one of a
// minute's would show as a 429 on its post or its update.
func TestTwoHundredAnswersFitTheDocumentedLimits(t *testing.T) {
	w := newWorld(t)
	a := w.adapter()
	var channels []fakechat.Place
	for i := range 25 {
		channels = append(channels, w.slack.AddChannel(fmt.Sprint("room", i)))
	}
	w.slack.EnforceLimits(1)
	var drafting, finishing sync.WaitGroup
	var threads []fakechat.Place
	drafting.Add(200)
	for i := range 200 {
		delivery, thread := w.ask(channels[i%len(channels)])
		threads = append(threads, thread)
		finishing.Go(func() {
			reply := a.Reply(t.Context(), delivery)
			for words := range 12 {
				if err := reply.Draft(t.Context(), chat.Draft{Text: strings.Repeat("word ", words)}); err != nil {
					t.Error(err)
				}
			}
			drafting.Done()
			drafting.Wait()
			if err := reply.Finish(t.Context(), chat.Answer{Text: "The answer."}); err != nil {
				t.Error(err)
			}
		})
	}
	finishing.Wait()
	for _, thread := range threads {
		w.answered(thread, "The answer.")
	}
	streams := w.slack.Calls("chat.startStream")
	equal(t, "streams", streams, 18)
	equal(t, "stops", w.slack.Calls("chat.stopStream"), streams)
	equal(t, "posts", w.slack.Calls("chat.postMessage"), 200-streams)
	if updates := w.slack.Calls("chat.update"); updates > 50 {
		t.Errorf("%d updates", updates)
	}
}

func TestAnswersQueueForOneChannelsLimit(t *testing.T) {
	w := newWorld(t)
	a := w.adapter()
	w.slack.EnforceLimits(10)
	var all sync.WaitGroup
	var threads []fakechat.Place
	for range 30 {
		delivery, thread := w.ask(w.general)
		threads = append(threads, thread)
		all.Go(func() {
			if err := a.Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Yes."}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	for _, thread := range threads {
		w.answered(thread, "Yes.")
	}
}

// Each call of a whole reply fails in turn, before or after it takes effect, and
// the reply is carried on by the same process or by one that knows nothing.
func TestAnyOneFailureLeavesExactlyTheAnswer(t *testing.T) {
	w := newWorld(t)
	text, parts := longAnswer(2)
	chart := chat.File{Name: "chart.png", Data: []byte("picture")}
	for variant := range 8 {
		late, crash, direct := variant&1 != 0, variant&2 != 0, variant&4 != 0
		for n, struck := 1, true; struck; n++ {
			struck = false
			place := w.general
			if direct {
				place = w.slack.DM(w.slack.AddUser(fakechat.User{Name: "Bo"}))
			}
			delivery, thread := w.ask(place)
			calls := 0
			w.slack.Faults().Set(func(fakechat.Call) fakechat.Fault {
				if calls++; calls != n {
					return fakechat.Fault{}
				}
				struck = true
				return fakechat.Fault{Status: 500, Late: late}
			})
			reply := w.adapter().Reply(t.Context(), delivery)
			for _, step := range []func() error{
				func() error { return reply.Draft(t.Context(), chat.Draft{}) },
				func() error { return reply.Draft(t.Context(), chat.Draft{Text: "0 word"}) },
				func() error {
					return reply.Finish(t.Context(), chat.Answer{Text: text, Files: []chat.File{chart, chart}})
				},
			} {
				if step() != nil {
					if crash {
						reply = w.resume(delivery)
					}
					w.must(step())
				}
			}
			w.shows(thread, parts[0], parts[1], "", "")
			for _, m := range w.slack.Board().Replies(thread)[2:] {
				equal(t, "file", string(m.Files[0].Data), "picture")
			}
		}
	}
}

func TestResumingAdoptsWhatIsOursAndNothingElse(t *testing.T) {
	w := newWorld(t)
	long, _ := longAnswer(3)
	delivery, thread := w.ask(w.general)
	notice, neighbour := delivery, delivery
	notice.Key, notice.Turn = "notice", 0
	neighbour.Key, neighbour.Turn = "neighbour", 99
	w.draft(w.adapter().Reply(t.Context(), neighbour), "Another turn's stream")
	w.draft(w.adapter().Reply(t.Context(), delivery), "An orphaned stream")
	w.finish(w.resume(notice), "A notice")
	w.finish(w.adapter().Reply(t.Context(), delivery), long)

	w.finish(w.resume(delivery), "Short.")
	w.finish(w.resume(neighbour), "Next.")
	w.shows(thread, "Next.", "Short.", "A notice")
	same(t, "a notice's buttons", w.slack.Board().Replies(thread)[2].Buttons)

	updates := w.slack.Calls("chat.update")
	w.finish(w.resume(delivery), "Short.")
	equal(t, "updates to an answer that stands", w.slack.Calls("chat.update"), updates)
}

func TestAScheduledAnswerGoesToTheTopOfItsChannelOnce(t *testing.T) {
	w := newWorld(t)
	delivery := chat.Delivery{Confirm: stillOurs, Key: "k", Turn: 1, Question: chat.Message{Thread: threadAt(w.general), Author: chat.Person{ID: w.ana}}}
	w.draft(w.adapter().Reply(t.Context(), delivery), "Good")
	w.finish(w.resume(delivery), "Good morning.")
	w.answered(w.general, "Good morning.")
}

func TestADeletedDraftIsPostedAgain(t *testing.T) {
	w := newWorld(t)
	delivery, thread := w.ask(w.general)
	reply := w.adapter().Reply(t.Context(), delivery)
	w.draft(reply, "One")
	w.slack.Delete(w.only(thread))
	w.finish(reply, "One two.")
	w.answered(thread, "One two.")
}

func TestRefusedMarkdownIsSentPlain(t *testing.T) {
	w := newWorld(t)
	w.slack.RefuseMarkdown()
	text, _ := longAnswer(1)
	delivery, thread := w.ask(w.general)
	w.finish(w.adapter().Reply(t.Context(), delivery), text)
	same(t, "words", strings.Fields(w.only(thread).Text), strings.Fields(text)...)
	same(t, "buttons", w.only(thread).Buttons, chat.ThumbsUp, chat.ThumbsDown)
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	w.slack.WithoutScopes("files:write")
	delivery, thread := w.ask(w.general)
	w.finish(w.adapter().Reply(t.Context(), delivery), "Here.", chat.File{Name: "chart.png", Data: []byte("x")})
	w.answered(thread, "Here.")
	if note := w.only(w.general); note.Only != w.ana || !strings.Contains(note.Text, "could not attach") {
		t.Errorf("note: %+v", note)
	}

	w.slack.Archive(w.general)
	if err := w.adapter().Reply(t.Context(), delivery).Finish(t.Context(), chat.Answer{Text: "Late."}); !errors.Is(err, chat.ErrUndeliverable) {
		t.Errorf("an archived channel gave %v", err)
	}
}
