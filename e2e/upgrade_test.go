package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/pgtest"
)

// The dump is what fillDatabase leaves on Slack with the release of schema 5. Its first line has the logged head.
const dumpFile = "testdata/schema5.sql"

var writeDump = flag.Bool("write-dump", false, "write "+dumpFile+" again; needs ERRAND_RELEASE and pg_dump")

// useRelease gives the world an empty database and the released program, which .ci/run builds.
func (w *world) useRelease() {
	if w.binary = os.Getenv("ERRAND_RELEASE"); w.binary == "" {
		w.Skip("ERRAND_RELEASE does not name a binary of the last release")
	}
	w.useEmptyDatabase()
}

func (w *world) useEmptyDatabase() {
	w.database = pgtest.EmptyURL(w.T)
	w.env = append(w.env, "DATABASE_URL="+w.database, "BOT_AUDIT_KEY=the-key-of-the-upgrade-tests-0123456789", "BOT_RATE_LIMIT=0")
	// Opened first, so that their IDs are those in the dump.
	w.DM(w.ana)
	w.DM(w.bo)
}

// stored is what a test must know of a database that the release wrote.
type stored struct {
	head string
	// thread has Ana's file, search, note and schedule.
	thread fakechat.Place
}

func fillDatabase(w *world) stored {
	w.writeFile("handbook/leave.md", "Parental leave is markdocs weeks.")
	w.run("docs", "add", "handbook")
	w.helpDesk("limits: {history_tokens: 1500}")
	unfinished := w.newBarrier()
	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		if len(request.Tools) == 0 {
			return summarising(request)
		}
		response := discreet(request)
		if strings.Contains(response.Text, "Unfinished") {
			unfinished.arrive()
			response.Hold = unfinished.held
		}
		return response
	})
	bot := w.serve()

	thread := w.ask(w.ana, w.channel, "Keep\n"+`call remember {"text": "Standup is at nine"}`+"\n"+`call schedule {"prompt": "Stretch", "cron": "0 8 * * *"}`).Place
	w.ask(w.ana, thread, "Leave\n"+`call search_docs {"query": "parental leave"}`, chat.File{Name: "sales.csv", MediaType: "text/csv", Data: []byte("region,amount\nNorth,1234\n")})
	w.ask(w.ana, w.DM(w.ana), "Note\nfact-old")
	w.until("there is a summary", func() bool {
		w.ask(w.ana, w.DM(w.ana), "Filler\n"+strings.Repeat("and so on ", 100))
		return strings.Contains(w.lastPrompt(), "SUMMARY")
	})
	head, err := bot.WaitOutput(w.ctx, regexp.MustCompile(`"head":"([1-9]\d*:\w+)"`))
	w.check(err)

	w.say(w.ana, w.DM(w.ana), callTicket)
	w.untilSQL(`EXISTS (SELECT FROM turns WHERE state = 'waiting')`)
	w.say(w.bo, w.DM(w.bo), "Unfinished\n"+`call calculate {"expression": "6*7"}`)
	receive(w, unfinished.reached)
	w.untilSQL(`(SELECT count(checkpoint) FROM turns) = 2 AND EXISTS (SELECT FROM tool_calls WHERE tool = 'calculate' AND status = 'ok')`)
	bot.Kill()
	unfinished.release()
	w.sql(`DELETE FROM nodes`) // as after five seconds without a heartbeat
	return stored{head[1], thread}
}

// wantWhole upgrades the database. It leaves it to decide to end the wait in Ana's DM.
func (w *world) wantWhole(old stored, decide func()) {
	w.binary = binary
	w.run("audit", "verify", "--head", old.head)
	w.wantAudit("remember ok", "schedule ok", "search_docs ok", "ticket waiting", "calculate ok")
	if found := w.audit("--search", "markdocs"); len(found) != 1 || found[0].Tool != "search_docs" {
		w.Errorf("searching the log found %+v", found)
	}
	w.wantIn(w.run("docs", "list"), "leave.md")
	w.model.SetScript(obliging)
	w.serve()

	w.answer(w.DM(w.bo), 1)
	decide()
	w.wantReplies(w.DM(w.bo), "= 42")
	w.ask(w.ana, w.DM(w.ana), "What do you know?")
	w.wantIn(w.lastPrompt(), "SUMMARY fact-old")

	w.ask(w.bo, old.thread, "Show me\n"+callResults)
	w.wantIn(w.lastPrompt(), "Ana: Standup is at nine", "North", "1234", "Re: Leave")
	w.wantNotIn(w.lastPrompt(), "markdocs")
	w.ask(w.ana, old.thread, "And me")
	w.wantIn(w.lastPrompt(), "markdocs")
	w.wantIn(w.ask(w.bo, w.channel, "Leave\n"+`call search_docs {"query": "parental leave"}`).Text, "markdocs")

	w.sql(`UPDATE schedules SET next_run_at = now()`)
	w.waitFor(old.thread, saying("Re: Stretch"))
	w.settle()
	w.run("forget", "--user", string(w.ana))
	w.wantGone("fact-old")
	w.run("audit", "verify", "--head", old.head)
}

func TestADatabaseOfTheReleaseOpensWhole(t *testing.T) {
	onBoth(t, func(w *world) {
		w.useRelease()
		old := fillDatabase(w)
		if *writeDump && w.Name() == chat.Slack {
			dump, err := exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", w.database).Output()
			w.check(err)
			dump = regexp.MustCompile(`(?m)^(--|\\).*\n\n*`).ReplaceAll(dump, nil)
			w.check(os.WriteFile(dumpFile, []byte("-- "+old.head+"\n"+strings.ReplaceAll(string(dump), w.dir, "/srv")), 0o600))
		}
		desk := w.helpDesk("limits: {history_tokens: 1500}")
		w.wantWhole(old, func() {
			w.check(w.Press(w.waitFor(w.DM(w.ana), withButton(chat.Approve)), w.ana, chat.Approve))
			w.waitFor(w.DM(w.ana), saying("Ana approved ticket"))
		})
		desk.want(1)
	})
}

func TestADumpOfSchema5OpensWhole(t *testing.T) {
	w, slack := onSlack(t)
	slack.WithoutScopes("channels:history") // or the bot would find that the dump's messages have been deleted
	w.useEmptyDatabase()
	dump, err := os.ReadFile(dumpFile)
	w.check(err)
	w.sql(string(dump))
	head, _, _ := strings.Cut(strings.TrimPrefix(string(dump), "-- "), "\n")

	// This workspace has the same IDs but none of the messages, and time has passed.
	thread := w.say(w.ana, w.channel, "Keep").Thread()
	w.sql(fmt.Sprintf(`
		UPDATE threads SET root = '%[1]s' WHERE root <> '';
		UPDATE schedules SET root = '%[1]s', next_run_at = now() + interval '1 day';
		UPDATE approvals SET expires_at = now() + interval '1 hour'`, thread.Thread))
	w.helpDesk("limits: {history_tokens: 1500}")
	w.wantWhole(stored{head, thread}, func() {
		w.sql(`UPDATE waits SET expires_at = now()`)
		w.waitFor(w.DM(w.ana), saying("nobody approved it in time"))
	})
}

func TestAnOldReplicaNeitherDoublesNorLosesAnAnswer(t *testing.T) {
	onBoth(t, func(w *world) {
		w.useRelease()
		desk := w.helpDesk("tools: {ticket: {default: allow}}")
		write, posted, model := desk.holdRequests(), w.holdPost("Re: posted", true), w.newBarrier()
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			if question, _ := lastQuestion(request); strings.HasPrefix(question, "midway") {
				response.Hold, response.HoldAt = model.held, 3
			} else if strings.HasPrefix(question, "before") {
				response.Hold = model.held
			}
			return response
		})
		old := w.serve()
		threads := map[string]fakechat.Place{}
		ask := func(text string) fakechat.Place {
			name := strings.Fields(text)[0]
			threads[name] = w.mention(w.ana, w.AddChannel(name), text).Thread()
			return threads[name]
		}
		ask("before\n" + `call ticket {"title": "Not yet sent"}`)
		ask("writing\n" + `call ticket {"title": "Sent once"}`)
		w.waitFor(ask("posted"), saying("Re: posted"))
		w.waitFor(ask("midway through a long answer"), saying("Re: midway"))
		receive(w, write.reached)
		w.untilSQL(`(SELECT count(*) FROM turns) = 4`)

		w.binary = binary
		w.wantIn(w.try("", "audit", "list").stderr, "an older Errand is using this database")
		w.serve()
		for _, stage := range []*barrier{write, posted, model} {
			stage.release()
		}
		for i := range 6 {
			ask(fmt.Sprint("during", i))
		}
		for _, name := range []string{"before", "writing", "posted", "midway"} {
			w.waitFor(threads[name], finished)
		}
		_ = old.Stop() // it may report that it could not use the database
		for _, thread := range threads {
			w.waitFor(thread, finished)
		}
		for name, thread := range threads {
			w.wantReplies(thread, "Re: "+name)
		}
		desk.want(2)
		w.run("audit", "verify")
	})
}
