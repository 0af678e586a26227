package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeweather"
)

func TestFirstWordsShowBeforeTheAnswerEnds(t *testing.T) {
	onBoth(t, func(w *world) {
		rest := w.holdAnswers(3)
		w.serve()
		thread := w.mention(w.ana, w.channel, "one two three four five").Thread()
		w.wantNotIn(w.waitFor(thread, saying("Re: one")).Text, "five")
		rest.release()
		w.answer(thread, 1)
		w.wantReplies(thread, "Re: one two three four five")
	})
}

func TestEveryAnswerArrivesUnderRateLimits(t *testing.T) {
	onBoth(t, func(w *world) {
		const questions = 200
		var channels []fakechat.Place
		for i := range 20 {
			channels = append(channels, w.AddChannel(fmt.Sprint("team-", i)))
		}
		rest := w.holdAnswers(2)
		w.serve("BOT_RATE_LIMIT=0")
		w.EnforceLimits(10)
		var threads []fakechat.Place
		for i := range questions {
			threads = append(threads, w.mention(w.ana, channels[i%len(channels)], fmt.Sprintf("question number %d.", i)).Thread())
		}
		w.until("every question is with the model", func() bool { return len(w.model.Requests()) == questions })
		rest.release()
		for i, thread := range threads {
			w.wantIn(w.answer(thread, 1).Text, fmt.Sprintf("Re: question number %d.", i))
		}
		w.settle()
		for _, thread := range threads {
			if replies := w.Board().Replies(thread); len(replies) != 1 || replies[0].Streaming {
				w.Errorf("want one finished reply, got %+v", replies)
			}
		}
	})
}

func TestMarkdownRenders(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Chunks: []string{
			"**Bold**, [a label](https://example.com/a?b=1&c=2) and `a | *b*`\n\n| Name | Page |\n|---|---|\n| Fjord | [map](https://example.com/map) |\n",
		}}))
		w.serve()
		answer := w.ask(w.ana, w.channel, "Format")
		w.wantIn(answer.Text, "**Bold**", "[a label](", "https://example.com/a?b=1&c=2", "`a | *b*`", "Fjord", "https://example.com/map")
		if w.Name() == chat.Discord {
			w.wantNotIn(answer.Text, "|---|")
		}
		w.wantReplies(answer.Place, "Bold")
	})
}

func TestItReadsTheThreadItIsBroughtInto(t *testing.T) {
	onBoth(t, func(w *world) {
		pager := w.AddUser(fakechat.User{Name: "Pager", Bot: true})
		w.serve()
		launch := w.say(w.bo, w.channel, "The launch is on 9 May").Thread()
		w.say(w.bo, launch, "cc "+w.Mention(w.ana))
		w.ask(w.ana, launch, "help")
		w.ask(w.ana, launch, "When is it?")
		w.wantIn(w.lastPrompt(), "[Bo, ", "9 May", "@Ana")
		w.wantNotIn(w.lastPrompt(), string(w.ana))

		alert := w.Say(fakechat.Post{Place: w.channel, User: pager, Alert: "Disk full on db-3"}).Thread()
		w.ask(w.ana, alert, "")
		w.wantIn(w.lastPrompt(), "Disk full on db-3", "ask what is wanted")

		w.say(w.bo, w.channel, "Lunch is at noon")
		w.ask(w.ana, w.channel, "When is lunch?")
		w.wantIn(w.lastPrompt(), "Lunch is at noon")
	})
}

func TestFollowUps(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		thread := w.ask(w.ana, w.channel, "Start").Place
		w.say(w.ana, thread, "Just us")
		w.answer(thread, 2)
		w.say(w.ana, thread, w.Mention(w.bo)+" can you review?")
		w.say(w.bo, thread, "Looks fine")
		w.say(w.ana, thread, "Thanks")
		w.ask(w.bo, thread, "Sum up")
		w.wantIn(w.lastPrompt(), "@Bo can you review?", "Looks fine", "Thanks")
		w.wantReplies(thread, "Re: Start", "Re: Just us", "Re: Sum up")

		// A thread that others were in before the bot came is not one person's.
		busy := w.say(w.bo, w.channel, "Topic").Thread()
		w.ask(w.ana, busy, "Join")
		w.settle()
		w.say(w.ana, busy, "Aside")
		w.ask(w.ana, busy, "Again")
		w.wantReplies(busy, "Re: Join", "Re: Again")
	})
}

func TestReadChannel(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		for i := range 12 {
			w.say(w.bo, w.channel, fmt.Sprintf("Update %d.", i))
		}
		w.ask(w.ana, w.channel, "Summarise today\ncall read_channel {}")
		w.wantIn(w.lastPrompt(), "Update 0.", "Update 11.")
		w.wantAudit("read_channel ok")
	})
}

func TestEditsAndDeletionsReachMemory(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		nearby := w.say(w.bo, w.channel, "nearby-secret")
		question := w.mention(w.ana, w.channel, "Budget\nis 100")
		thread := question.Thread()
		w.answer(thread, 1)
		regretted := w.mention(w.ana, thread, "Oops\npassword-here")
		w.answer(thread, 2)
		w.ask(w.ana, thread, "Say it")
		w.settle()
		w.wantIn(w.lastPrompt(), "nearby-secret")

		w.Edit(question, "Budget\nis 200")
		w.Delete(regretted)
		w.Delete(nearby)
		w.Delete(w.answer(thread, 3))
		w.until("memory has changed", func() bool {
			return w.holdsAnywhere("is 100")+w.holdsAnywhere("password-here")+w.holdsAnywhere("nearby-secret")+w.holdsAnywhere("Re: Say it") == ""
		})
		w.ask(w.ana, thread, "Now?")
		w.wantIn(w.lastPrompt(), "is 200")
		w.wantReplies(thread, "Re: Budget", "Re: Oops", "Re: Now?")
	})
}

func TestFiles(t *testing.T) {
	onBoth(t, func(w *world) {
		var picture bytes.Buffer
		w.check(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		w.serve()
		answer := w.ask(w.ana, w.channel, "Look",
			chat.File{Name: "sales.csv", MediaType: "text/csv", Data: []byte("Sales 2026;\r\n;\r\nregion;amount\r\nNorth;007\r\n")},
			chat.File{Name: "dot.png", MediaType: "image/png", Data: picture.Bytes()},
			chat.File{Name: "blob.bin", MediaType: "application/octet-stream", Data: []byte{0, 1, 2, 3, 0, 0, 255}},
			chat.File{Name: "plan.pdf", MediaType: "application/pdf", Data: []byte("<!DOCTYPE html><html><title>Sign in</title><form>Sign in</form></html>")},
			chat.File{Name: "huge.log", MediaType: "text/plain", Data: bytes.Repeat([]byte("a line of the log\n"), 20_000)},
		)
		w.wantIn(w.lastPrompt(), "North", "007", "Sales 2026")
		request := w.model.Requests()[0]
		if images := request.Messages[len(request.Messages)-1].Images; len(images) != 1 || !bytes.Equal(images[0].Data, picture.Bytes()) {
			w.Errorf("the model got %d images", len(images))
		}
		w.wantIn(strings.ReplaceAll(answer.Text, `\`, ""), "blob.bin: It could not be read", "plan.pdf: It could not be read")
		w.wantNotIn(answer.Text, "sales", "dot", "huge")

		// Someone else adds a file without addressing the bot.
		w.Say(fakechat.Post{Place: answer.Place, User: w.bo, Files: []chat.File{{Name: "more.txt", MediaType: "text/plain", Data: []byte("the appendix")}}})
		w.wantNotIn(w.ask(w.ana, answer.Place, "And that one?").Text, "blob")
		w.wantIn(w.lastPrompt(), "the appendix", "North")

		// A new question nearby does not pay for those files, but sees one shared just before it.
		w.ask(w.ana, w.channel, "Unrelated")
		w.wantNotIn(w.lastPrompt(), "North")
		w.Say(fakechat.Post{Place: w.channel, User: w.ana, Files: []chat.File{{Name: "new.txt", MediaType: "text/plain", Data: []byte("the agenda")}}})
		w.ask(w.ana, w.channel, "What is in that?")
		w.wantIn(w.lastPrompt(), "the agenda")
	})
}

func TestStopWorksFromAnyReplica(t *testing.T) {
	onBoth(t, func(w *world) {
		w.holdAnswers(2)
		w.serve()
		w.serve()
		for _, byButton := range []bool{true, false, true, false} {
			thread := w.mention(w.ana, w.channel, "a long story").Thread()
			draft := w.waitFor(thread, withButton(chat.Stop))
			if byButton {
				w.check(w.Press(draft, w.bo, chat.Stop))
				w.waitFor(thread, saying("Only the person who asked"))
				w.check(w.Press(draft, w.ana, chat.Stop))
			} else {
				w.say(w.ana, thread, "Stop!")
			}
			w.waitFor(thread, finished)
			w.wantReplies(thread, "Stopped.")
		}
	})
}

func TestAnOldStopStopsNothing(t *testing.T) {
	onBoth(t, func(w *world) {
		bot := w.serve()
		thread := w.ask(w.bo, w.channel, "Start").Place
		old := w.say(w.ana, thread, "stop")
		w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'stop')`)
		w.check(bot.Stop()) // so that only the database knows of it
		w.serve()
		rest := w.holdAnswers(0)
		w.mention(w.ana, thread, "Long")
		receive(w, rest.reached)
		w.Redeliver(old)
		w.say(w.bo, thread, "Marker")
		w.untilSQL(`EXISTS (SELECT FROM messages WHERE text = 'Marker')`)
		rest.release()
		w.wantReplies(thread, "Re: Start", "Re: Long")
	})
}

func TestThumbsAreStoredWithTheTurn(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		answer := w.ask(w.ana, w.channel, "Rate me")
		w.check(w.Press(answer, w.ana, chat.ThumbsUp))
		w.check(w.Press(answer, w.bo, chat.ThumbsDown))
		w.untilSQL(`(SELECT string_agg(f.user_name || ' ' || good, ', ' ORDER BY f.user_name) FROM feedback f JOIN turns u ON u.id = turn_id) = 'Ana true, Bo false'`)
	})
}

// slash types "/errand text" and returns its private answer.
func (w *world) slash(user chat.UserID, place fakechat.Place, text, want string) fakechat.Message {
	w.Helper()
	w.Slash(place, user, text)
	return w.waitFor(place, func(m fakechat.Message) bool { return m.Only == user && strings.Contains(m.Text, want) })
}

func TestCommandsNeedNoModel(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve("BOT_MODEL=", "OPENAI_BASE_URL=", "OPENAI_API_KEY=")
		w.slash(w.ana, w.channel, "weather Oslo", fakeweather.Temperature("Oslo"))
		w.slash(w.ana, w.channel, "calc 0.1 + 0.2", "0.3")
		w.slash(w.ana, w.channel, "help", "/research")
		w.slash(w.ana, w.channel, "usage", "0 tokens")
		w.wantIn(w.ask(w.ana, w.channel, "/weather Paris, TX").Text, "Texas", "open-meteo.com")
		w.wantIn(w.ask(w.ana, w.channel, "/search ferry times").Text, "ferry times")
		w.wantIn(w.ask(w.ana, w.channel, "/weather").Text, "such as")
		w.wantIn(w.ask(w.ana, w.channel, "Why?").Text, "No language model is connected")
		w.wantAudit("get_weather ok", "get_weather ok", "calculate ok", "web_search ok")
		w.wantReplies(w.channel)
	})
}

func TestResetStartsAfresh(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		thread := w.ask(w.ana, w.channel, "Earlier talk").Place
		w.ask(w.ana, thread, "/reset")
		w.ask(w.ana, thread, "Later talk")
		w.wantNotIn(w.lastPrompt(), "Earlier talk", "reset")

		dm := w.DM(w.ana)
		w.ask(w.ana, dm, "Earlier talk")
		w.slash(w.ana, dm, "reset", "afresh")
		w.say(w.ana, dm, "Later talk")
		w.waitFor(dm, saying("Re: Later talk"))
		w.wantNotIn(w.lastPrompt(), "Earlier talk")
	})
}

func TestDoctorAndSetup(t *testing.T) {
	onBoth(t, func(w *world) {
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Calls: []fakemodel.Call{{Name: "get_weather", Arguments: `{"location":"Oslo"}`}}}))
		report := w.run("doctor")
		w.wantIn(report, "ok    database", "ok    weather", "ok    search", "ok    model")
		w.wantIn(strings.ToLower(report), string(w.Name()))

		if w.Name() == chat.Slack {
			w.wantIn(w.run("setup", "slack"), "app_mentions:read", "https://api.slack.com/apps?new_app=1")
		} else {
			steps := w.run("setup", "discord")
			w.wantIn(steps, "https://discord.com/oauth2/authorize?client_id=", "permissions=")
			w.wantNotIn(steps, "APP_ID")
		}

		w.search.Close()
		w.model.SetScript(fakemodel.Sequence(fakemodel.Response{Text: "I would rather not."}))
		at := slices.IndexFunc(w.env, func(setting string) bool { return strings.Contains(setting, "_BOT_TOKEN=") })
		w.env[at] += "0"
		result := w.try("", "doctor")
		w.wantIn(result.stdout, "FAIL  search", "FAIL  model", "prompt mode", "FAIL  "+map[chat.Platform]string{chat.Slack: "Slack", chat.Discord: "Discord"}[w.Name()])
		if result.code != 1 {
			w.Errorf("doctor exited with %d", result.code)
		}
	})
}
