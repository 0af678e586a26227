package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/rig"
)

func searching(query string) string {
	return fmt.Sprintf("Search\ncall search_docs {\"query\": %q}", query)
}

func reading(name string) string { return fmt.Sprintf("Read\ncall read {\"source\": %q}", name) }

func (w *world) useEmbeddings(synonyms ...string) *fakemodel.Embeddings {
	server := fakemodel.NewEmbeddings(synonyms...)
	w.Cleanup(server.Close)
	w.env = append(w.env, server.Env()...)
	return server
}

// commit commits all that is in a folder, which it makes a repository if need be.
func (w *world) commit(folder string) {
	w.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		w.Skip("git is not installed")
	}
	for _, args := range []string{"init -b main", "add -A", "-c user.name=Ana -c user.email=ana@example.com commit -m Change"} {
		if output, err := rig.Command(w.ctx, filepath.Join(w.dir, folder), nil, "git", strings.Fields(args)...).CombinedOutput(); err != nil {
			w.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
}

func TestACommitChangesTheCitedAnswer(t *testing.T) {
	w, _ := onSlack(t)
	w.useEmbeddings("holidays vacation")
	w.writeFile("repo/leave.md", "# Leave\n\n## Paid vacation\n\nVacation lasts 25 days.\n\n## Sickness\n\nCall your manager.\n")
	w.writeFile("repo/old.md", "Fax the vacation form.")
	w.commit("repo")
	w.configure(`sources: [{name: handbook, git: repo, link: "https://git.example/hb/blob/main", every: 1s}]`)
	w.serve("BOT_RATE_LIMIT=0")
	embedded := func(text string) {
		w.untilSQL(`EXISTS (SELECT FROM passages WHERE text LIKE '%` + text + `%') AND (SELECT count(*) > 0 FROM followed WHERE synced_at > (SELECT max(added_at) FROM documents))
			AND NOT EXISTS (SELECT FROM shards WHERE built_from <> revision OR embedded < passages)`)
	}

	embedded("25 days")
	before, cited, _ := strings.Cut(w.ask(w.ana, w.channel, searching("holidays")).Text, "Sources:")
	w.wantIn(before, "25 days", "Fax")
	w.wantIn(cited, "https://git.example/hb/blob/main/leave.md#paid-vacation")

	w.writeFile("repo/leave.md", "# Leave\n\n## Annual vacation\n\nVacation lasts 30 days.\n\n## Sickness\n\nCall your manager.\n")
	w.check(os.Remove(filepath.Join(w.dir, "repo/old.md")))
	w.commit("repo")
	embedded("30 days")
	after, cited, _ := strings.Cut(w.ask(w.ana, w.channel, searching("holidays")).Text, "Sources:")
	w.wantIn(after, "30 days")
	w.wantNotIn(after, "25 days", "Fax")
	w.wantIn(cited, "https://git.example/hb/blob/main/leave.md#annual-vacation")
	for _, name := range []string{"handbook/leave.md", "https://git.example/hb/blob/main/leave.md#sickness"} {
		w.wantIn(w.ask(w.ana, w.channel, reading(name)).Text, "30 days", "Call your manager", "Sources:")
	}

	w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
		if response := obliging(request); response.Text == "" {
			return response
		}
		return fakemodel.Response{Text: "Six weeks, says leave.md."}
	})
	w.wantIn(w.ask(w.ana, w.channel, searching("holidays")).Text, "leave.md#annual-vacation")
}

func TestAWebsiteThatFailsKeepsItsPagesAndShowsAsStale(t *testing.T) {
	w := newWorld(t)
	var down atomic.Bool
	site := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		switch {
		case down.Load():
			out.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/help/":
			fmt.Fprint(out, `<html><title>Help</title><body><h2 id="wifi-1">Wireless</h2><p>The network is called Attic.</p></body></html>`)
		default:
			http.NotFound(out, r)
		}
	}))
	defer site.Close()
	w.configure("fetch: {allow: [127.0.0.1]}\nsources: [{name: help, website: %s/help/}]", site.URL)
	search := func() string { return w.run("tool", "run", "search_docs", `{"query": "network"}`) }

	w.wantIn(w.run("docs", "sync"), "help: 1 added")
	w.wantIn(search(), "Attic", site.URL+"/help/#wifi-1")
	down.Store(true)
	w.wantIn(w.try("", "docs", "sync").stderr, "source help is stale")
	w.wantIn(search(), "Attic", "may be out of date")
	w.wantIn(w.run("docs", "list"), "source help: stale")
	w.wantIn(w.try("", "doctor").stdout, "source help: stale", "only word search answers")
}

func TestTheBotsOwnFilesAreNoDocuments(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "BOT_DATA_DIR=data")
	w.writeFile("data/notes.txt", "private")
	w.writeFile("settings.env", "BOT_RATE_LIMIT=0")
	w.check(os.Symlink("settings.env", filepath.Join(w.dir, ".env")))
	w.writeFile("leave.md", "Vacation lasts 25 days.")
	w.configure("sources: [{name: here, folder: .}]")
	w.run("docs", "sync")
	w.run("docs", "add", ".")
	listed := w.run("docs", "list")
	w.wantIn(listed, "here/leave.md", filepath.Base(w.dir)+"/leave.md")
	w.wantNotIn(listed, "bot.yaml", "notes.txt", "settings.env")

	w.configure("sources: [{name: default, folder: ., audience: {platforms: [discord]}}]")
	w.wantIn(w.try("", "docs", "sync").stderr, "added by hand")
	w.wantIn(w.try("", "doctor").stdout, "FAIL", "added by hand")
}

func TestWordsAnswerWhenTheModelCannotBeFetched(t *testing.T) {
	w := newWorld(t)
	hub := httptest.NewServer(http.NotFoundHandler())
	defer hub.Close()
	w.env = append(w.env, "BOT_EMBEDDING_MODEL=", "HF_ENDPOINT="+hub.URL)
	w.writeFile("handbook/leave.md", "Vacation lasts 25 days.")
	added := w.try("", "docs", "add", "handbook")
	if w.wantIn(added.stderr, "Only word search answers", "404"); added.code != 0 {
		t.Errorf("got %+v", added)
	}
	w.wantIn(w.run("docs", "list"), "only word search answers", "cannot download")
	w.wantIn(w.run("tool", "run", "search_docs", `{"query": "vacation"}`), "25 days")

	w.useEmbeddings("holidays vacation")
	w.wantIn(w.try("", "docs", "add", "handbook").stderr, "Embedding [", "1/1 passages")
	w.wantIn(w.run("docs", "list"), "by words and meaning")
	w.wantIn(w.run("tool", "run", "search_docs", `{"query": "holidays"}`), "25 days")
}

func TestAChannelWithItsOwnModelSendsNoQueryToAnotherProvider(t *testing.T) {
	w, _ := onSlack(t)
	embeddings, legal := w.useEmbeddings(), w.AddChannel("legal")
	w.configure("channels: {%s: {model: openai/own}}", w.member(legal.Channel))
	w.writeFile("handbook/leave.md", "Vacation lasts 25 days.")
	w.run("docs", "add", "handbook")
	w.serve()
	w.wantIn(w.ask(w.ana, legal, searching("secret vacation")).Text, "25 days")
	w.ask(w.ana, w.channel, searching("open vacation"))
	w.wantIn(fmt.Sprint(embeddings.Requests()), "open vacation")
	w.wantNotIn(fmt.Sprint(embeddings.Requests()), "secret")
}

func TestDocumentsReachNoSecondServerUntilAnAdminSaysSo(t *testing.T) {
	w, _ := onSlack(t)
	discord := fakediscord.New()
	w.Cleanup(discord.Close)
	public := *w
	public.Platform = discord
	member, outsider := discord.AddUser(fakechat.User{Name: "Member"}), discord.AddUser(fakechat.User{Name: "Outsider"})
	discord.Kick(outsider)
	discord.AddGuild("Another", outsider)
	w.writeFile("handbook/pay.md", "The salary is markpay.")
	w.writeFile("faq/hours.md", "The salary office opens at markhours.")
	w.run("docs", "add", "handbook")
	w.env = slices.Concat(w.env, discord.Env())
	w.wantIn(w.run("docs", "add", "faq", "--collection", "faq"), "Nobody can search it in chat", "bot docs audience")
	w.serve()
	public.until("Discord is connected", func() bool { return discord.Connections() > 0 })

	inSlack := w.ask(w.ana, w.DM(w.ana), searching("salary")).Text
	w.wantIn(inSlack, "markpay")
	w.wantNotIn(inSlack, "markhours")
	both := searching("salary") + "\n" + reading("handbook/pay.md") + "\n" + reading("faq/hours.md")
	w.wantNotIn(public.ask(member, discord.DM(member), both).Text, "markpay", "markhours")

	w.run("docs", "audience", "--collection", "faq", "--server", "discord:"+discord.GuildID())
	opened := public.ask(member, discord.DM(member), both).Text
	w.wantIn(opened, "markhours")
	w.wantNotIn(opened, "markpay")
	w.wantNotIn(public.ask(outsider, discord.DM(outsider), both).Text, "markpay", "markhours")
}

func TestADocumentOpensOnlyForThoseWhoCouldFindIt(t *testing.T) {
	w, _ := onSlack(t)
	cy := w.AddUser(fakechat.User{Name: "Cy"})
	w.writeFile("hr/pay.md", "The salary is markpay.")
	w.run("docs", "add", "hr", "--group", w.member(w.AddGroup("payroll", w.ana, cy)))
	w.configure("tools: {search_docs: {deny: [%s]}}", w.member(cy))
	w.model.SetScript(discreet)
	w.serve()

	thread := w.ask(w.ana, w.channel, reading("hr/pay.md")).Place
	w.wantIn(w.lastPrompt(), "markpay")
	w.ask(w.bo, thread, reading("hr/pay.md")+"\n"+callResults)
	w.wantNotIn(w.lastPrompt(), "markpay")
	w.ask(cy, thread, reading("hr/pay.md")+"\n"+callResults)
	w.wantNotIn(w.lastPrompt(), "markpay")
}

func TestAnUpgradeOpensDocumentsToNoSecondServer(t *testing.T) {
	w, _ := onSlack(t)
	w.useEmptyDatabase()
	dump, err := os.ReadFile(dumpFile)
	w.check(err)
	w.sql(string(dump))
	w.sql(`INSERT INTO collections (name, channels) VALUES ('hr', '{C0HR}')`)
	discord := fakediscord.New()
	w.Cleanup(discord.Close)
	w.env = slices.Concat(w.env, discord.Env())
	w.serve()

	w.wantIn(w.ask(w.bo, w.channel, searching("parental leave")).Text, "No document is open")
	w.wantIn(w.run("docs", "list"), "collection default: nobody can search it in chat")
	w.wantIn(w.sql(`SELECT audience FROM collections WHERE name = 'hr'`), `{"channels": ["C0HR"]}`)
	w.run("docs", "audience", "--platform", "slack")
	w.wantIn(w.ask(w.bo, w.channel, reading("handbook/leave.md")).Text, "markdocs")
}
