package adapters_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/testkit/fakechat"
)

func TestAShortAnswerIsOneMessage(t *testing.T) {
	onEach(t, func(w *world) {
		for _, drafts := range [][]chat.Draft{nil, {{}}, {{}, {Text: "It is"}}, {{Text: "It is 4 °C."}}, {{Text: "Let me look."}, {Text: "It"}}} {
			delivery, place := w.ask()
			reply := w.adapter.Reply(w.ctx, delivery)
			for _, draft := range drafts {
				w.must(reply.Draft(w.ctx, draft))
			}
			w.finish(reply, chat.Answer{Text: "It is 4 °C."})
			w.finish(reply, chat.Answer{Text: "It is 4 °C."})
			replies := w.expectAnswer(place, "It is 4 °C.")
			equal(w, "messages", len(replies), 1)
			same(w, "sent", reply.Sent(), ids(replies)...)
			same(w, "buttons", replies[0].Buttons, chat.ThumbsUp, chat.ThumbsDown)
			equal(w, "has a pace", reply.Pace() > 0, true)
		}
	})
}

func TestDraftsShowWordsAndProgress(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		reply := w.adapter.Reply(w.ctx, delivery)
		tasks := []chat.Task{{Title: "Searching the web: tides", State: chat.TaskRunning}}
		w.show(reply, place, chat.Draft{Tasks: tasks}, func(m fakechat.Message) bool {
			return strings.Contains(strings.Join(m.Progress, "\n"), "Searching the web: tides")
		})
		w.show(reply, place, chat.Draft{Text: "High tide", Tasks: []chat.Task{{Title: tasks[0].Title, State: chat.TaskDone}}}, saying("High tide"))
		w.finish(reply, chat.Answer{Text: "High tide is at six."})
		equal(w, "messages", len(w.expectAnswer(place, "High tide is at six.")), 1)
	})
}

func TestANoticeHasNoButtons(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		delivery.Turn = 0
		w.finish(w.adapter.Reply(w.ctx, delivery), chat.Answer{Text: "Slow down.", Failed: true})
		same(w, "buttons", w.expectAnswer(place, "Slow down.")[0].Buttons)
	})
}

func TestAScheduledPromptGoesWhereItWasMade(t *testing.T) {
	onEach(t, func(w *world) {
		prompt, place := w.thread()
		prompt.ID = ""
		w.finish(w.replica().Reply(w.ctx, w.deliveryFor(prompt)), chat.Answer{Text: "reminder"})
		w.expectAnswer(place, "answer reminder")
		prompt.Thread.Root = ""
		w.finish(w.replica().Reply(w.ctx, w.deliveryFor(prompt)), chat.Answer{Text: "digest"})
		w.expectAnswer(w.general, "digest")
	})
}

func TestLongCodeIsSplitWithItsFences(t *testing.T) {
	onEach(t, func(w *world) {
		code := strings.ReplaceAll(w.words(3), " ", "😀\n")
		delivery, place := w.ask()
		reply := w.adapter.Reply(w.ctx, delivery)
		w.must(reply.Draft(w.ctx, chat.Draft{Text: "```go\nword0"}))
		w.finish(reply, chat.Answer{Text: "```go\n" + code + "```"})
		var shown strings.Builder
		for _, m := range w.replies(place) {
			inner, opened := strings.CutPrefix(strings.TrimSpace(m.Text), "```go\n")
			inner, closed := strings.CutSuffix(inner, "```")
			equal(w, "fenced", opened && closed, true)
			shown.WriteString(inner)
		}
		equal(w, "the code is whole", shown.String() == code, true)
		same(w, "sent", reply.Sent(), ids(w.replies(place))...)
	})
}

func TestFormattingSurvives(t *testing.T) {
	onEach(t, func(w *world) {
		const link = "[docs](https://example.test/?a=1&b=2)"
		delivery, place := w.ask()
		w.finish(w.adapter.Reply(w.ctx, delivery), chat.Answer{Text: "**Bold** `a < b && c`\n\n| Name | Page |\n|---|---|\n| Go | " + link + " |"})
		text := w.replies(place)[0].Text
		for _, want := range []string{"**Bold**", "`a < b && c`", link} {
			if !strings.Contains(text, want) || strings.Contains(text, "```") {
				w.Errorf("%q does not render in %q", want, text)
			}
		}
	})
}

func TestNothingPingsOrUnfurls(t *testing.T) {
	onEach(t, func(w *world) {
		hostile := fmt.Sprintf("@everyone @here <!channel> <!subteam^%s> <@&%[1]s> %s https://example.test/a ![x](https://example.test/b.png) end", w.group, w.platform.Mention(w.bo))
		delivery, place := w.ask()
		reply := w.adapter.Reply(w.ctx, delivery)
		tasks := []chat.Task{{Title: hostile, State: chat.TaskRunning}}
		for end := 1; end < len(hostile); end += 3 {
			w.must(reply.Draft(w.ctx, chat.Draft{Text: markdown.Stable(hostile[:end]), Tasks: tasks}))
		}
		w.finish(reply, chat.Answer{Text: hostile, Approval: 1})
		delivery.Resumed, delivery.Sent = true, reply.Sent()
		w.finish(w.adapter.Reply(w.ctx, delivery), chat.Answer{Text: "Again " + hostile, Files: []chat.File{{Name: "<!here> @everyone.txt", MediaType: "text/plain", Data: []byte("x")}}})
		w.must(w.adapter.Whisper(w.ctx, delivery.Question, hostile))

		equal(w, "answered", slices.ContainsFunc(w.replies(place), saying("Again")), true)
		for _, m := range slices.Concat(w.replies(place), w.replies(w.general), w.replies(w.platform.DM(w.ana))) {
			if len(m.Pinged) > 0 || m.Unfurled {
				w.Errorf("got %+v", m)
			}
		}
	})
}

func TestAFaultOnPartTwoOfFourRepeatsNothing(t *testing.T) {
	for name, fault := range map[string]fakechat.Fault{
		"rate limit":    {Status: http.StatusTooManyRequests, RetryAfter: time.Second},
		"outage":        {Status: http.StatusServiceUnavailable},
		"lost response": {Status: http.StatusBadGateway, Late: true},
	} {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(w *world) {
				delivery, place := w.ask()
				fired := w.failPost(2, fault)
				reply, answer := w.adapter.Reply(w.ctx, delivery), chat.Answer{Text: w.words(4)}
				if fault.Status == http.StatusTooManyRequests {
					w.must(reply.Finish(w.ctx, answer)) // it waits by itself
				} else {
					w.finish(reply, answer)
				}
				replies := w.expectAnswer(place, answer.Text)
				equal(w, "the fault fired on one of several parts", fired() && len(replies) >= 4, true)
				same(w, "sent", reply.Sent(), ids(replies)...)
			})
		})
	}
}

func TestADraftWhoseResponseIsLostIsNotDoubled(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		fired := w.failPost(1, fakechat.Fault{Status: http.StatusBadGateway, Late: true})
		reply := w.adapter.Reply(w.ctx, delivery)
		w.until("the draft is posted", func() bool {
			_ = reply.Draft(w.ctx, chat.Draft{Text: "It is"}) // the core carries on after an error
			return fired()
		})
		w.finish(reply, chat.Answer{Text: "It is late."})
		w.expectAnswer(place, "It is late.")
	})
}

func TestADraftDoesNotWaitOutARateLimit(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		w.platform.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			if call.Op == fakechat.OpPost {
				return fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Hour}
			}
			return fakechat.Fault{}
		})
		reply := w.adapter.Reply(w.ctx, delivery)
		for range 3 {
			_ = reply.Draft(w.ctx, chat.Draft{Text: "words"}) // it may say why it showed nothing
		}
		w.must(w.ctx.Err())
		equal(w, "messages", len(w.replies(place)), 0)
	})
}

func TestAnotherReplicaFinishesAReply(t *testing.T) {
	attempts := map[string]func(*world, chat.Reply, fakechat.Place){
		"nothing posted": func(*world, chat.Reply, fakechat.Place) {},
		"a draft": func(w *world, reply chat.Reply, place fakechat.Place) {
			w.show(reply, place, chat.Draft{Text: "Half an"}, saying("Half an"))
		},
		"the same answer": func(w *world, reply chat.Reply, _ fakechat.Place) {
			w.finish(reply, chat.Answer{Text: w.words(2)})
		},
		"a shorter answer": func(w *world, reply chat.Reply, _ fakechat.Place) {
			w.finish(reply, chat.Answer{Text: "Short."})
		},
		"a longer answer": func(w *world, reply chat.Reply, _ fakechat.Place) {
			w.finish(reply, chat.Answer{Text: "Other " + w.words(4)})
		},
	}
	for name, attempt := range attempts {
		for _, known := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, sent known %v", name, known), func(t *testing.T) {
				onEach(t, func(w *world) {
					// The earlier answer in the thread must not be taken for this reply.
					_, place := w.thread()
					delivery := w.deliveryFor(w.received(w.mention(place, "more")))
					first := w.adapter.Reply(w.ctx, delivery)
					attempt(w, first, place)
					if delivery.Resumed = true; known {
						delivery.Sent = first.Sent()
					}
					second := w.replica().Reply(w.ctx, delivery)
					w.finish(second, chat.Answer{Text: w.words(2)})
					replies := w.expectAnswer(place, "answer "+w.words(2))
					same(w, "sent", second.Sent(), ids(replies[1:])...)
				})
			})
		}
	}
}

func TestSurplusDraftsAreDeleted(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		reply := w.adapter.Reply(w.ctx, delivery)
		w.show(reply, place, chat.Draft{Text: w.words(3)}, saying("word0"))
		w.finish(reply, chat.Answer{Text: "Stopped."})
		equal(w, "messages", len(w.expectAnswer(place, "Stopped.")), 1)
	})
}

func TestFilesArePostedOnce(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		answer := chat.Answer{Text: "Here.", Files: []chat.File{
			{Name: "chart.png", MediaType: "image/png", Data: []byte("picture")},
			{Name: "rows.csv", MediaType: "text/csv", Data: []byte("a,b")},
		}}
		reply := w.adapter.Reply(w.ctx, delivery)
		w.finish(reply, answer)
		w.finish(reply, answer)
		delivery.Resumed = true
		w.finish(w.replica().Reply(w.ctx, delivery), answer)

		var files []string
		for _, m := range w.expectAnswer(place, "Here.") {
			files = append(files, each(m.Files, func(f chat.File) string { return f.Name + " " + string(f.Data) })...)
		}
		same(w, "files", files, "chart.png picture", "rows.csv a,b")
	})
}

func TestADraftThatLandsLateCannotOverwriteTheAnswer(t *testing.T) {
	onEach(t, func(w *world) {
		delivery, place := w.ask()
		reply := w.adapter.Reply(w.ctx, delivery)
		w.show(reply, place, chat.Draft{Text: "Half"}, saying("Half"))
		draft := w.replies(place)[0].ID
		w.platform.Faults().Set(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Hold: make(chan struct{})} })
		impatient, cancel := context.WithTimeout(w.ctx, 200*time.Millisecond)
		defer cancel()
		equal(w, "the edit is abandoned", reply.Draft(impatient, chat.Draft{Text: "Half an"}) != nil, true)
		w.platform.Faults().Clear()
		w.finish(reply, chat.Answer{Text: "Half an answer no more."})
		equal(w, "the answer is the message that the edit was for", w.expectAnswer(place, "Half an answer no more.")[0].ID == draft, false)
	})
}
