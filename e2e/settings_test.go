package e2e

import (
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakeslack"
)

func TestWhatIsSetInTheConsoleReachesAnotherReplica(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	guide := w.writeFile("guide.md", "# Returns\n\nCustomers have thirty days to return an item.")
	w.run("docs", "add", guide, "--channel", w.channel.Channel)
	here := w.serveConsole("BOT_RATE_LIMIT=0")
	elsewhere := w.serveConsole("SLACK_BOT_TOKEN=", "SLACK_APP_TOKEN=") // so that only the first answers
	other := w.AddChannel("other")
	w.wantIn(here.get("/admin/documents/search?q=return&channel="+w.member(w.channel.Channel)), "thirty days")
	w.wantIn(here.get("/admin/documents/search?q=return&channel="+w.member(other.Channel)), "No collection is open")

	path := "/admin/channels/" + w.member(w.channel.Channel)
	w.wantIn(elsewhere.post(path, url.Values{"model": {"nobody/model"}}), "the model cannot be used")
	elsewhere.post(path, url.Values{"instructions": {"Answer in haiku."}, "model": {"openai/small-model"}, "help": {"shadow"}})
	asks := func(want func(fakemodel.Request) bool) func() bool {
		return func() bool {
			w.ask(w.bo, w.channel, "Hello")
			return want(w.model.Requests()[len(w.model.Requests())-1])
		}
	}
	w.until("the change is obeyed", asks(func(r fakemodel.Request) bool { return r.Model == "small-model" && strings.Contains(r.System, "haiku") }))
	w.say(w.ana, w.channel, "Morning all!")
	here.until("/admin/help?show=silent", "Morning all!")

	elsewhere.post(path, url.Values{"restore": {"0"}, "version": {"1"}})
	w.until("the change is undone", asks(func(r fakemodel.Request) bool {
		return r.Model != "small-model" && !strings.Contains(r.System, "haiku")
	}))
}

func TestSIGHUPReloadsAGoodFileAndLeavesABadOne(t *testing.T) {
	w := newWorld(t).connect(fakeslack.New())
	w.EnforceLimits(0)
	w.configure("admins: [%s]", w.member(w.ana))
	bot := w.serve()
	ana := w.visit(bot, w.linkFor(w.ana))
	reload := func(file, logged string) {
		w.Helper()
		w.configure("%s", file)
		w.check(syscall.Kill(bot.PID(), syscall.SIGHUP))
		_, err := bot.WaitOutput(w.ctx, regexp.MustCompile(logged))
		w.check(err)
	}
	reload("admins: []\nlimits: {rouns: 3}", "not reloaded.*rouns")
	reload("admins: []\ntools: {web_serach: {deny: [slack]}}", "not reloaded.*web_serach")
	w.wantIn(ana.get("/admin/events"), "reload refused")

	reload("channels: {slack: {instructions: Answer in haiku.}}", "settings reloaded")
	w.wantNotIn(ana.get("/admin/"), "Sign out")
	w.ask(w.ana, w.channel, "Hello")
	w.wantIn(w.model.Requests()[0].System, "haiku")
	w.wantIn(w.sql(`SELECT detail FROM events WHERE action = 'settings reloaded'`), " → SHA-256")
	w.check(bot.Stop())
}
