package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
)

const consoleToken = "admin-token-0123456789-abcdefghijklmn"

// serveConsole starts a replica, and signs in to it with the token.
func (w *world) serveConsole(env ...string) visitor {
	w.Helper()
	return w.visit(w.serve(append(env, "BOT_ADMIN_TOKEN="+consoleToken)...), url.Values{"token": {consoleToken}})
}

// until polls a page for a text, and returns the page.
func (v visitor) until(path, text string) (page string) {
	v.w.Helper()
	v.w.until(path+" has "+text, func() bool { page = v.get(path); return strings.Contains(page, text) })
	return page
}

func TestPrivateRoomsAreHiddenAndAThumbDownTakesAComment(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		platform := w.Platform.(interface {
			AddPrivateChannel(string) fakechat.Place
			Submit(chat.UserID, string) error
		})
		hr := platform.AddPrivateChannel("hr")
		admin := w.serveConsole()
		w.ask(w.ana, hr, "zebra one\n"+`call remember {"text": "zebra note"}`)
		w.slash(w.ana, w.channel, "calc 4321 + 1", "4322")
		if discord, ok := w.Platform.(*fakediscord.Server); ok {
			w.mention(w.ana, discord.AddPrivateThread(w.channel, "aside", w.ana), "zebra two")
			w.untilSQL(`(SELECT count(*) FROM turns) = 3`)
		}
		answer := w.ask(w.ana, w.channel, "In the open")
		w.settle()
		for _, path := range []string{"/admin/turns", "/admin/turns/1", "/admin/turns/1/thread", "/admin/turns/2", "/admin/calls", "/admin/notes"} {
			page := admin.get(path)
			w.wantIn(page, "Show private content")
			w.wantNotIn(page, "zebra", "4321 + 1")
		}
		w.wantIn(admin.get("/admin/turns"), "In the open", "#hr (private)")

		w.check(w.Press(answer, w.bo, chat.ThumbsDown))
		w.until("a modal is open", func() bool { return platform.Submit(w.bo, "It missed the walrus") == nil })
		w.wantIn(admin.until("/admin/feedback", "It missed the walrus"), "In the open", "Bo")
		w.wantIn(admin.get("/admin/turns?q=walrus&rating=down"), "In the open")
		w.run("forget", "--user", string(w.bo))
		w.wantNotIn(w.holdsAnywhere("walrus"), "feedback", "search")
	})
}

func TestATraceHasTheQuestionAsAskedAndWhatTheModelWasShown(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	w.helpDesk("tools: {get_weather: {only: [" + w.member(w.ana) + "]}}")
	admin := w.serveConsole()
	w.say(w.bo, w.channel, "Some talk before")
	question := w.mention(w.ana, w.channel, "The printer is on fire\n"+`call ticket {"title": "printer"}`)
	thread := question.Thread()
	w.check(w.Press(w.waitFor(thread, withButton(chat.Approve)), w.ana, chat.Approve))
	w.answer(thread, 1)
	w.ask(w.ana, thread, "Cold?\n"+callWeather, chat.File{Name: "plan.txt", MediaType: "text/plain", Data: []byte("Bring a coat")})
	w.ask(w.bo, thread, "And me?")
	w.settle()
	w.wantIn(admin.get("/admin/turns/1"), "earlier messages: 1", "Some talk before")
	w.wantIn(admin.get("/admin/turns/2"), "plan.txt", "Bring a coat")
	w.wantNotIn(admin.get("/admin/turns/2"), "withheld")
	w.wantIn(admin.get("/admin/turns/3"), "earlier messages: 3", "calls withheld: 1", "<code>get_weather</code>")

	w.Edit(question, "Thanks, all is well")
	w.wantIn(admin.until("/admin/turns/1", "It now says"), `<p class="prose">The printer is on fire`, "all is well")
	w.Delete(question)
	w.until("the old words are gone", func() bool { return w.holdsAnywhere("on fire") == "" })
}

func TestHealthNamesEachOutageOnEveryReplica(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	admin := w.serveConsole()
	w.wantIn(admin.get("/admin/"), "Getting started")
	w.ask(w.ana, w.channel, "Sum\n"+`call calculate {"expression": "1 + 1"}`)
	w.settle()
	w.wantNotIn(admin.get("/admin/"), "Getting started", "banner bad")
	check := func() string { return admin.post("/admin/health", url.Values{"next": {"/admin/health"}}) }
	w.wantIn(check(), "Nothing is down", "it answered its last request", "intact")

	w.Faults().Set(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Code: "invalid_auth"} })
	w.wantIn(check(), "Down: Slack", "invalid_auth")
	w.Faults().Clear()
	w.wantIn(check(), "Nothing is down")

	// Only the second replica has this model, and only it is asked.
	refusing := fakemodel.New(fakemodel.Sequence(fakemodel.Response{Status: http.StatusUnauthorized}))
	w.Cleanup(refusing.Close)
	second := w.serve(append(refusing.Env(), "BOT_API_TOKEN="+apiToken)...)
	w.request(http.MethodPost, second.url+"/api/question", apiToken, `{"userQuestion": "Hi"}`)
	w.wantIn(admin.until("/admin/health", "refused my API key"), "OPENAI_API_KEY", "Only on")
	w.wantIn(admin.get("/admin/notes"), "banner bad")
	second.Kill()
	w.sql(`UPDATE nodes SET beat_at = beat_at - interval '1 minute' WHERE id = '` + regexp.MustCompile(`node-\w+`).FindString(second.Output()) + `'`)
	w.wantIn(admin.get("/admin/health"), "Nothing is down", "1 of 2 fell silent")

	w.untilSQL(`NOT EXISTS (SELECT FROM backlog)`)
	w.sql(`UPDATE tool_calls SET result = '3'`)
	check()
	w.wantIn(admin.get("/admin/spend"), "banner bad", "call 1 was changed")
}

func TestHealthNamesAnMCPServerASourceAndAChannelsModel(t *testing.T) {
	w := newWorld(t).connect(fakediscord.New())
	w.EnforceLimits(0)
	folder := filepath.Dir(w.writeFile("policies/pay.md", "Salaries are paid monthly."))
	w.configure(`{mcp: [{name: dead, command: "false"}], sources: [{name: policies, folder: %q}]}`, folder)
	admin := w.serveConsole("BOT_RATE_LIMIT=0")
	check := func() string { return admin.post("/admin/health", url.Values{"next": {"/admin/health"}}) }
	w.wantIn(admin.until("/admin/health", "Down: MCP server dead"), "Check its command")

	admin.until("/admin/documents", "policies/pay.md")
	w.check(os.RemoveAll(folder))
	w.wantIn(admin.post("/admin/sources/policies", nil), "It keeps its last version")
	w.wantIn(check(), "Warning: Source policies", "cannot read the folder")

	w.model.SetScript(func(r fakemodel.Request) fakemodel.Response {
		if r.Model == "typo" {
			return fakemodel.Response{Status: http.StatusNotFound}
		}
		return obliging(r)
	})
	path := "/admin/channels/" + w.member(w.channel.Channel)
	admin.post(path, url.Values{"model": {"openai/typo"}})
	w.until("the model is asked", func() bool { return strings.Contains(w.ask(w.ana, w.channel, "Hello").Text, "typo") })
	w.wantIn(check(), "Down: Model openai/typo", "under Channels, for "+w.member(w.channel.Channel))
	w.wantNotIn(admin.post(path, url.Values{"restore": {"0"}, "version": {"1"}}), "Model openai/typo")

	w.Faults().Set(func(fakechat.Call) fakechat.Fault { return fakechat.Fault{Status: http.StatusServiceUnavailable} })
	w.wantIn(check(), "Down: Discord", "503")
	w.Faults().Clear()
}

func TestAPrivateHelpChannelStaysHiddenWhenItsHelpersAreCalled(t *testing.T) {
	w, slack := onSlack(t)
	hr := slack.AddPrivateChannel("hr")
	w.configure("channels: {%q: {answer: questions, helpers: [%s]}}", w.member(hr.Channel), w.member(w.bo))
	w.run("docs", "add", w.writeFile("leave.md", "# Vacation\n\nEveryone gets 27 vacation days a year."), "--channel", hr.Channel)
	admin := w.serveConsole()
	w.ask(w.ana, hr, "Note\n"+`call remember {"text": "zebra note"}`)
	w.model.SetScript(fromTheHandbook)
	thread := w.say(w.ana, hr, leaveQuestion).Thread()
	w.check(w.Press(w.waitFor(thread, withButton(chat.NeedHelp)), w.ana, chat.NeedHelp))
	w.untilSQL(`EXISTS (SELECT FROM latest_turns JOIN turns ON id = turn_id WHERE kind = 'escalated')`)
	for _, path := range []string{"/admin/notes", "/admin/turns", "/admin/help"} {
		page := admin.get(path)
		w.wantIn(page, "#hr (private)")
		w.wantNotIn(page, "zebra", "vacation", "I still need help")
	}
}

func TestWhatWasPrivateBeforeAnUpgradeIsHidden(t *testing.T) {
	w, slack := onSlack(t)
	hr := slack.AddPrivateChannel("hr")
	w.useRelease()
	old := w.serve()
	w.slash(w.ana, w.channel, "calc 4321 + 1", "4322")
	w.ask(w.ana, hr, "zebra\n"+`call remember {"text": "zebra note"}`)
	w.ask(w.ana, w.channel, "In the open")
	w.settle()
	w.stop(old)

	w.binary = binary
	admin := w.serveConsole()
	w.ask(w.ana, hr, "Hello")
	w.untilSQL(`EXISTS (SELECT FROM latest_turns WHERE last_private > 0)`)
	w.wantIn(admin.get("/admin/turns"), "In the open")
	for _, path := range []string{"/admin/turns", "/admin/calls", "/admin/notes"} {
		w.wantNotIn(admin.get(path), "zebra", "4321 + 1")
	}
	w.run("audit", "verify")
}

func TestASchedulesRunIsHiddenOnceItsChannelIsPrivate(t *testing.T) {
	w, slack := onSlack(t)
	admin := w.serveConsole()
	thread := w.ask(w.ana, slack.AddPrivateChannel("hr"), callDaily).Place
	w.untilSQL(`EXISTS (SELECT FROM latest_turns)`)
	// As if the channel had been public when the schedule was made.
	w.sql(`UPDATE turns SET direct = false; DELETE FROM latest_turns; UPDATE schedules SET place = '{}', next_run_at = now()`)
	w.waitFor(thread, saying("Re: Report"))
	w.settle()
	w.wantNotIn(admin.get("/admin/turns"), "Re: Report")
}
