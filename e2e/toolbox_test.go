package e2e

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakesearch"
)

func TestCodeReadsTheThreadsFilesAndChartsArePosted(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		sheet := chat.File{Name: "sales.csv", MediaType: "text/csv", Data: []byte("region,amount\nNorth,1200\nSouth,5\nNorth,34\n")}
		answer := w.ask(w.ana, w.channel, "Sum\n"+`call calculate {"expression": "(44232 + 13312 / (232 - 32)) * 5"}`, sheet)
		w.wantIn(answer.Text, "221492.8")

		total := w.ask(w.ana, answer.Place, "Total\n"+
			`call run_code {"code": "[tables[0].rows.filter(function(r) { return r.region == 'North' }).reduce(function(s, r) { return s + Number(r.amount) }, 0), toolResults[0].tool]"}`)
		w.wantIn(total.Text[len("Re: Total"):], "1234", "calculate")

		w.ask(w.ana, answer.Place, "Draw\n"+`call make_chart {"type": "bar", "title": "Sales", "labels": ["North", "South"], "series": [{"name": "2026", "values": [1234, 5]}]}`)
		posted := w.waitFor(answer.Place, func(m fakechat.Message) bool { return len(m.Files) > 0 })
		_, err := png.Decode(bytes.NewReader(posted.Files[0].Data))
		w.check(err)
		w.wantAudit("calculate ok", "run_code ok", "make_chart ok")
	})
}

// website serves an article at every path, and counts its visitors.
func (w *world) website() (url string, visits *atomic.Int32) {
	visits = new(atomic.Int32)
	site := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		rw.Header().Set("Content-Type", "text/html")
		fmt.Fprintf(rw, `<title>Page</title><article><p>Body of %s.</p><a href="/inner">More</a></article>`, r.URL.Path[1:])
	}))
	w.Cleanup(site.Close)
	return site.URL, visits
}

func TestOnlyOfferedAddressesOpenUnasked(t *testing.T) {
	onBoth(t, func(w *world) {
		site, visits := w.website()
		w.configure("fetch: {allow: [127.0.0.1]}")
		w.serve()
		answer := w.ask(w.ana, w.channel, "Read\n"+`call fetch_url {"url": "`+site+`/written"}`)
		w.wantIn(answer.Text, "Body of written")

		w.model.SetScript(calling("fetch_url", `{"url":"`+site+`/written?leak=everything"}`))
		w.mention(w.ana, answer.Place, "Go on")
		request := w.waitFor(answer.Place, withButton(chat.Approve))
		w.wantIn(request.Text, "leak=everything")
		w.check(w.Press(request, w.ana, chat.Deny))
		w.answer(answer.Place, 2)
		if n := visits.Load(); n != 1 {
			w.Errorf("the site had %d visits", n)
		}
		w.wantAudit("fetch_url ok", "fetch_url denied")
	})
}

func TestPrivateAddressesAreRefusedByDefault(t *testing.T) {
	w := newWorld(t)
	site, visits := w.website()
	result := w.try("", "tool", "run", "fetch_url", `{"url": "`+site+`/x"}`)
	if result.code != 1 || visits.Load() != 0 {
		t.Errorf("after %d visits: %+v", visits.Load(), result)
	}
	w.wantAudit("fetch_url error")
}

func TestResearch(t *testing.T) {
	onBoth(t, func(w *world) {
		site, _ := w.website()
		w.search.SetPages(fakesearch.Page{Title: "One", URL: site + "/one", Snippet: "first"}, fakesearch.Page{Title: "Two", URL: site + "/two", Snippet: "second"})
		w.configure("fetch: {allow: [127.0.0.1]}")
		w.serve()
		answer := w.ask(w.ana, w.channel, "/research heat pumps")
		w.wantIn(w.lastPrompt(), "Body of one", "Body of two", "Bottom line")
		w.wantIn(answer.Text, "Sources:", site+"/two")
		w.wantAudit("web_search ok", "fetch_url ok", "fetch_url ok")
		if n := len(w.model.Requests()); n != 1 {
			w.Errorf("the model was asked %d times", n)
		}
	})
}

func TestDocuments(t *testing.T) {
	onBoth(t, func(w *world) {
		guest := w.AddUser(fakechat.User{Name: "Guest", Guest: true})
		finance := w.AddChannel("finance")
		w.writeFile("handbook/leave.md", "# Leave\n\n## Parents\n\nParental leave lasts eighteen weeks.\n")
		w.writeFile("pay/bands.txt", "Parental leave is paid at ninety percent.\n")
		w.wantIn(w.run("docs", "add", "handbook"), "1 added")
		w.run("docs", "add", "pay", "--collection", "pay", "--channel", finance.Channel)
		w.wantIn(w.run("docs", "list"), "leave.md", finance.Channel)
		w.serve()

		const question = "Leave?\n" + `call search_docs {"query": "how long is the parental leave?"}`
		open := w.ask(w.ana, w.channel, question).Text
		w.wantIn(open, "eighteen weeks", "Sources:", "Parents")
		w.wantNotIn(open, "ninety")
		w.wantIn(w.ask(w.ana, finance, question).Text, "ninety")
		if w.Name() == chat.Slack {
			w.wantNotIn(w.ask(guest, w.channel, question).Text, "eighteen")
		}
		w.run("docs", "remove", "handbook")
		w.wantNotIn(w.ask(w.ana, w.channel, question).Text, "eighteen")
	})
}

func TestNotes(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.ask(w.ana, w.channel, "Keep\n"+`call remember {"text": "Standup is at nine"}`)
		w.ask(w.bo, w.channel, "When?")
		w.wantIn(w.lastPrompt(), "Ana: Standup is at nine")

		id := regexp.MustCompile(`\*\*(\d+)\*\*`).FindStringSubmatch(w.slash(w.bo, w.channel, "memory", "Standup is at nine").Text)[1]
		w.ask(w.bo, w.channel, "/memory forget "+id)
		w.wantIn(w.ask(w.bo, w.channel, "/memory").Text, "no notes")

		// Once the thread holds text from the web, a note needs approval.
		thread := w.ask(w.ana, w.channel, "Look\n"+callSearch).Place
		w.mention(w.ana, thread, "Keep\n"+`call remember {"text": "Planted"}`)
		w.check(w.Press(w.waitFor(thread, withButton(chat.Approve)), w.ana, chat.Approve))
		w.answer(thread, 2)
		w.wantIn(w.ask(w.bo, w.channel, "/memory").Text, "Planted")
	})
}

func TestAScheduleFiresOnceWhereItWasMade(t *testing.T) {
	onBoth(t, func(w *world) {
		first := w.serve()
		thread := w.ask(w.ana, w.channel, "Remind me\n"+`call schedule {"prompt": "Stretch", "in": "20m"}`).Place
		w.ask(w.ana, w.DM(w.ana), "Meanwhile")
		w.check(first.Stop())
		w.serve()
		w.serve()
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.answer(thread, 2)
		w.untilSQL(`NOT EXISTS (SELECT FROM schedules)`)
		w.wantReplies(thread, "Re: Remind me", "Re: Stretch")
		w.wantReplies(w.DM(w.ana), "Re: Meanwhile")
	})
}

func TestAScheduleCannotSmuggleAnAddress(t *testing.T) {
	w := newWorld(t)
	w.model.SetScript(calling("schedule", `{"prompt": "Read example.com/status.", "in": "1h"}`))
	w.run("ask", "Watch https://example.com/status")
	w.run("ask", "Remind me")
	w.wantAudit("schedule ok", "schedule denied")
}

func TestOnlyWhatTheModelHasReadNeedsApproval(t *testing.T) {
	w := newWorld(t)
	w.run("ask", "Both\n"+callSearch+"\n"+`call remember {"text": "Unprompted"}`)
	w.wantAudit("web_search ok", "remember ok")
}

func TestAScheduleOutlastsAPlatformOutage(t *testing.T) {
	onBoth(t, func(w *world) {
		bot := w.serve()
		thread := w.ask(w.ana, w.channel, "Remind me\n"+`call schedule {"prompt": "reset", "in": "20m"}`).Place
		w.check(bot.Stop())
		w.serve()
		var failures atomic.Int32
		w.Faults().Set(func(fakechat.Call) fakechat.Fault {
			if failures.Add(1) <= 3 {
				return fakechat.Fault{Status: http.StatusServiceUnavailable}
			}
			return fakechat.Fault{}
		})
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.answer(thread, 2)
		w.wantReplies(thread, "Re: Remind me", "Re: reset")
		w.untilSQL(`(SELECT max(crashes) FROM turns) = 0`)
	})
}

func TestAScheduleRunsWithItsMakersCurrentPermissions(t *testing.T) {
	onBoth(t, func(w *world) {
		bot := w.serve()
		thread := w.ask(w.ana, w.channel, "Daily\n"+`call schedule {"prompt": "Report", "cron": "0 8 * * 1-5"}`).Place
		w.wantAudit("schedule ok")
		w.check(bot.Stop())
		w.configure("blocked: [%s]", w.member(w.ana))
		w.serve()
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.untilSQL(`NOT EXISTS (SELECT FROM schedules)`)
		w.wantReplies(thread, "Re: Daily")
	})
}

func TestMCP(t *testing.T) {
	onBoth(t, func(w *world) {
		type words struct {
			Text string `json:"text"`
		}
		server := mcp.NewServer(&mcp.Implementation{Name: "wiki"}, nil)
		for _, name := range []string{"find", "publish", "purge"} {
			mcp.AddTool(server, &mcp.Tool{Name: name, Description: name}, func(_ context.Context, _ *mcp.CallToolRequest, in words) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name + " got " + in.Text}}}, nil, nil
			})
		}
		wiki := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
		w.Cleanup(wiki.Close)
		w.configure(`
mcp:
  - {name: wiki, url: %s, tools: [find, publish], read_only: [find]}
  - {name: dead, command: "false"}`, wiki.URL)
		w.serve()

		thread := w.ask(w.ana, w.channel, "Find\n"+`call wiki_find {"text": "tides"}`).Place
		w.mention(w.ana, thread, "Publish\n"+`call wiki_publish {"text": "news"}`)
		w.check(w.Press(w.waitFor(thread, withButton(chat.Approve)), w.ana, chat.Approve))
		w.answer(thread, 2)
		w.wantReplies(thread, "find got tides", "publish got news")
		if offered := w.model.Requests()[0].Tools; slices.ContainsFunc(offered, func(name string) bool { return strings.Contains(name, "purge") }) {
			w.Errorf("offered %q", offered)
		}
	})
}
