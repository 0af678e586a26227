package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// These tests have the platforms refuse and limit as the real ones do.

// fail spoils every call whose method has this in its name.
func (w *world) fail(method string, fault fakechat.Fault) {
	w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if strings.Contains(call.Method, method) {
			return fault
		}
		return fakechat.Fault{}
	})
}

func (w *world) logged(bot replica, pattern string) {
	w.Helper()
	_, err := bot.WaitOutput(w.ctx, regexp.MustCompile(pattern))
	w.check(err)
}

func (w *world) crowd(n int) (people []chat.UserID) {
	for i := range n {
		people = append(people, w.AddUser(fakechat.User{Name: fmt.Sprint("Person", i)}))
	}
	return people
}

func TestTalkThatIsNotForTheBotCostsNoCalls(t *testing.T) {
	w, slack := onSlack(t)
	w.serve()
	theirs := w.say(w.bo, w.channel, "Lunch?").Thread()
	var thanks strings.Builder
	for _, person := range w.crowd(150) {
		w.say(person, w.channel, "Morning")
		w.Edit(w.say(person, theirs, "Yes"), "Yes, "+w.Mention(person))
		thanks.WriteString(w.Mention(person))
	}
	w.say(w.bo, w.channel, thanks.String())
	w.until("all is acknowledged", func() bool { return slack.Unacked() == 0 })
	if calls := slack.Calls("users.info") + slack.Calls("users.list") + slack.Calls("conversations.info") + slack.Calls("conversations.replies"); calls != 0 {
		t.Errorf("small talk cost %d calls", calls)
	}

	// Names that a question needs come from one list, and leave the askers their look-ups.
	w.ask(w.ana, w.channel, "Thank "+thanks.String())
	w.wantIn(w.lastPrompt(), "@Person0@", "@Person149")
	if calls := slack.Calls("users.info"); calls > 30 {
		t.Errorf("one question cost %d look-ups", calls)
	}
}

func TestCommandsAndPressesDoNotQueueBehindMessages(t *testing.T) {
	w, _ := onSlack(t)
	w.serve()
	dm := w.DM(w.ana)
	answer := w.ask(w.ana, dm, "Hello")
	w.slash(w.ana, dm, "calc 1 + 1", "2")
	w.fail("users.info", fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Hour})
	w.say(w.bo, dm, "This waits for a look-up")
	w.slash(w.ana, dm, "calc 6 * 7", "42")
	w.check(w.Press(answer, w.ana, chat.ThumbsUp))
	w.untilSQL("EXISTS (TABLE feedback)")
}

func TestSchedulesThatFallDueTogetherShareTheirLookUps(t *testing.T) {
	w, slack := onSlack(t)
	w.serve()
	w.ask(w.ana, w.channel, callDaily)
	rooms := []string{w.AddChannel("a").Channel, w.AddChannel("b").Channel, w.AddChannel("c").Channel, w.AddChannel("d").Channel, w.AddChannel("e").Channel}
	var rows []string
	for i, person := range w.crowd(40) {
		rows = append(rows, fmt.Sprintf("('%s', '%s')", rooms[i%len(rooms)], person))
	}
	w.sql(`CREATE TEMP TABLE copies AS SELECT s.*, v.room, v.person, row_number() OVER () n FROM schedules s, (VALUES ` + strings.Join(rows, ",") + `) v (room, person);
		UPDATE copies SET id = 100 + n, channel = room, user_id = person, maker = json_build_object('id', person), root = '', next_run_at = now();
		ALTER TABLE copies DROP room, DROP person, DROP n;
		INSERT INTO schedules OVERRIDING SYSTEM VALUE TABLE copies`)
	w.untilSQL(`(SELECT count(*) FROM turns WHERE kind = 'scheduled' AND outcome = 'answered') = 40`)
	if groups, members := slack.Calls("usergroups.list"), slack.Calls("conversations.members"); groups > 3 || members > 2*len(rooms) {
		t.Errorf("groups were listed %d times, and members %d", groups, members)
	}
}

func TestEveryoneInARushSeesASignOfLife(t *testing.T) {
	onBoth(t, func(w *world) {
		hold := w.holdAnswers(0)
		w.serve()
		rooms := []fakechat.Place{w.channel, w.AddChannel("b"), w.AddChannel("c"), w.AddChannel("d"), w.AddChannel("e"), w.AddChannel("f"), w.AddChannel("g")}
		var threads []fakechat.Place
		for i, person := range w.crowd(56) { // more than Slack has edits for in a minute
			threads = append(threads, w.mention(person, rooms[i%len(rooms)], "Hello").Thread())
		}
		w.until("all have seen something", func() bool {
			return !slices.ContainsFunc(threads, func(thread fakechat.Place) bool { return w.Board().Stirred(thread).IsZero() })
		})
		hold.release()
		for _, thread := range threads {
			w.answer(thread, 1)
		}
	})
}

func TestAPrivateAnswerKeepsItsLinksWhereTheBotIsNoMember(t *testing.T) {
	w, slack := onSlack(t)
	w.configure("admins: [%s]", w.member(w.ana))
	w.serve()
	w.Slash(w.channel, w.ana, "admin")
	w.waitFor(w.channel, saying("[Sign in to the console](http"))
	secret := w.AddChannel("secret")
	slack.Hide(secret, true)
	w.Slash(secret, w.ana, "admin")
	w.waitFor(secret, saying("|Sign in to the console>"))

	// The invitation is noticed at once.
	slack.Hide(secret, false)
	w.ask(w.ana, secret, "Hello")
	w.untilSQL(`EXISTS (SELECT FROM turns WHERE channel_name = 'secret' AND NOT direct)`)
}

func TestWhatNeedsAttentionNotifiesWithItsText(t *testing.T) {
	onBoth(t, func(w *world) {
		w.helpDesk("")
		w.serve()
		drafted := func(place fakechat.Place, hold *barrier) {
			w.waitFor(place, withButton(chat.Stop))
			hold.release()
		}
		hold := w.holdAnswers(1)
		w.say(w.ana, w.DM(w.ana), "Will it rain")
		drafted(w.DM(w.ana), hold)
		w.wantIn(w.answer(w.DM(w.ana), 1).Notification, "Re: Will it rain")
		w.wantReplies(w.DM(w.ana), "Re: Will it rain")

		hold = w.newBarrier()
		w.model.SetScript(func(fakemodel.Request) fakemodel.Response {
			return fakemodel.Response{Text: "Filing it now.", Hold: hold.held, HoldAt: 1, Calls: []fakemodel.Call{{Name: "ticket", Arguments: `{"title": "Printer"}`}}}
		})
		thread := w.mention(w.ana, w.channel, "File it").Thread()
		drafted(thread, hold)
		w.wantIn(w.waitFor(thread, withButton(chat.Approve)).Notification, "May I run ticket?")

		w.model.SetScript(obliging)
		thread = w.ask(w.bo, w.channel, "Later\n"+`call schedule {"prompt": "Call the vet", "in": "1h"}`).Place
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			time.Sleep(400 * time.Millisecond) // long enough for a draft
			return obliging(request)
		})
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.wantIn(w.answer(thread, 2).Notification, "Call the vet")
	})
}

func TestAnAnswerIsPostedAfreshIfItsDraftCannotBeEdited(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		for _, code := range map[chat.Platform][]string{
			chat.Slack: {"update_failed", "external_channel_migrating", "block_mismatch"}, chat.Discord: {"30046", "200000"},
		}[w.Name()] {
			hold := w.holdAnswers(1)
			thread := w.mention(w.ana, w.channel, "Is it so").Thread()
			w.waitFor(thread, withButton(chat.Stop))
			w.fail(map[chat.Platform]string{chat.Slack: "chat.update", chat.Discord: "PATCH"}[w.Name()], fakechat.Fault{Code: code})
			hold.release()
			w.answer(thread, 1)
			w.wantReplies(thread, "Re: Is it so")
			w.Faults().Clear()
		}
	})
}

func TestAnAnswerOutlastsAChangeOfToken(t *testing.T) {
	w, _ := onSlack(t)
	bot := w.serve()
	w.fail("chat.", fakechat.Fault{Code: "invalid_auth"})
	thread := w.mention(w.ana, w.channel, "Hello").Thread()
	w.logged(bot, "trying again.*invalid_auth")
	w.Faults().Clear()
	w.answer(thread, 1)
	w.wantReplies(thread, "Re: Hello")
}

func TestAnAskerIsToldWhenTheirAnswerIsRefused(t *testing.T) {
	w, _ := onSlack(t)
	w.serve()
	w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if call.Method == "chat.postMessage" || call.Method == "chat.startStream" {
			return fakechat.Fault{Code: "restricted_action_read_only_channel"}
		}
		return fakechat.Fault{}
	})
	w.mention(w.ana, w.channel, "Hello")
	w.wantIn(w.waitFor(w.channel, saying("could not post my answer")).Text, "read")
}

func TestALimitOnThreadsGivesAnInlineAnswerThatAResumedAttemptFinds(t *testing.T) {
	w := newWorld(t).connect(fakediscord.New())
	w.holdAnswers(1)
	bot := w.serve()
	w.fail("/threads", fakechat.Fault{Status: http.StatusTooManyRequests, RetryAfter: 250 * time.Second})
	question := w.mention(w.ana, w.channel, "Is it so")
	w.waitFor(w.channel, withButton(chat.Stop))
	bot.Kill()
	w.Faults().Clear()
	w.model.SetScript(obliging)
	w.sql(`UPDATE turns SET sent = '{}'`)
	w.serve()
	w.answer(w.channel, 1)
	w.wantReplies(w.channel, "Re: Is it so")
	w.wantReplies(question.Thread())
}

func TestAMentionKeepsItsFileWhicheverTwinComes(t *testing.T) {
	w, slack := onSlack(t)
	file := chat.File{Name: "plan.txt", MediaType: "text/plain", Data: []byte("pelican")}
	slack.SendBareMentions()
	slack.SetRetries(patience)
	early := w.mention(w.ana, w.channel, "Only the bare twin", file)
	w.serve()
	w.ask(w.ana, w.channel, "Both twins", file)
	w.wantIn(w.lastPrompt(), "Both twins", "pelican")

	slack.SendEvent(fmt.Appendf(nil, `{"type": "app_mention", "channel": %q, "user": %q, "ts": %q, "text": "<@U0ERRAND> Only the bare twin"}`, w.channel.Channel, w.ana, early.ID))
	w.answer(early.Thread(), 1)
	w.wantIn(w.lastPrompt(), "Only the bare twin", "pelican")
}

func TestGroupsWorkWithATokenForAnOrganisationOrDoctorSaysWhyNot(t *testing.T) {
	w, slack := onSlack(t)
	slack.InstallForOrganisation()
	w.configure("tools: {calculate: {deny: [%s]}}", w.member(w.AddGroup("interns", w.bo)))
	bot := w.serve()
	const sum = "Sum\n" + `call calculate {"expression": "6*7"}`
	w.wantIn(w.ask(w.ana, w.channel, sum).Text, "42")
	w.check(bot.Stop())

	w.fail("usergroups.list", fakechat.Fault{Code: "missing_argument"})
	w.wantIn(w.try("", "doctor").stdout, "FAIL  Slack user groups: usergroups.list: missing_argument")
	w.serve()
	w.wantIn(w.ask(w.bo, w.channel, sum).Text, "has not allowed")
}

func TestAPersonWhoPostsThroughAnAppIsAnswered(t *testing.T) {
	w, slack := onSlack(t)
	slack.PostThroughApp(w.ana)
	w.serve()
	pager := w.mention(w.AddUser(fakechat.User{Name: "Pager", Bot: true}), w.channel, "Beep")
	w.wantIn(w.ask(w.ana, w.channel, "Hello").Text, "Re: Hello")
	w.wantReplies(pager.Thread())
}

func TestAnAnswerWithTooManyBlocksIsSplitSmaller(t *testing.T) {
	w, _ := onSlack(t)
	var long strings.Builder
	for i := range 60 {
		fmt.Fprintf(&long, "## Step %d\n\nDo **this** with care, and then go on.\n\n", i)
	}
	w.model.SetScript(func(fakemodel.Request) fakemodel.Response { return fakemodel.Response{Text: long.String()} })
	w.serve()
	var shown []string
	for _, part := range w.Board().Replies(w.ask(w.ana, w.channel, "How?").Place) {
		shown = append(shown, strings.Fields(part.Text)...)
	}
	if !slices.Equal(shown, strings.Fields(long.String())) {
		t.Errorf("the thread shows %q", shown)
	}
}

func TestRefusedStreamsAndSocketsAreLogged(t *testing.T) {
	w, slack := onSlack(t)
	hold := w.holdAnswers(1)
	slack.DisableStreams()
	bot := w.serve()
	w.waitFor(w.mention(w.ana, w.channel, "Is it so").Thread(), withButton(chat.Stop))
	hold.release()
	w.logged(bot, "a stream was refused.*unknown_method")
	slack.FillSockets(true)
	w.DropConnections()
	w.logged(bot, "too_many_websockets")
}

func TestDoctorTriesALiveChannelAndLeavesNothing(t *testing.T) {
	onBoth(t, func(w *world) {
		var posts atomic.Int32
		w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			if call.Op == fakechat.OpPost {
				posts.Add(1)
			}
			return fakechat.Fault{}
		})
		w.wantIn(w.try("", "doctor", "--live", w.channel.Channel).stdout,
			"ok    live: post", "ok    live: stream", "ok    live: edit", "ok    live: upload", "ok    live: read back", "ok    live: clean up")
		if left := w.Board().Count(); left != 0 || posts.Load() < 2 {
			w.Errorf("%d posts, of which %d are left", posts.Load(), left)
		}

		method, code := "chat.update", "cant_update_message"
		if w.Name() == chat.Discord {
			method, code = "PATCH /channels/{channel}/messages", "30046"
		}
		w.fail(method, fakechat.Fault{Code: code})
		w.wantIn(w.try("", "doctor", "--live", w.member(w.channel.Channel)).stdout, "note  live: edit: only by a way round", code, "ok    live: clean up")
		w.wantIn(w.try("", "doctor", "--live", w.member("1234")).stdout, "FAIL  live: channel")
	})
}
