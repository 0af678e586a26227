package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// Those that read the log come first, since the others add to it.
var features = []feature{
	{"audit-list", 1000, "calls logged", auditCommand("calculate", "list")},
	{"audit-search", 1000, "calls logged", auditCommand("calculate", "list", "--search", "1007")},
	{"audit-export", 1000, "calls logged", auditCommand("calculate", "export")},
	{"audit-verify", 1000, "calls logged", auditCommand("", "verify")},
	{"console-overview", 1000, "calls logged", consolePage("/admin/", "", "calculate")},
	{"console-calls", 1000, "calls logged", consolePage("/admin/calls", "", "calculate")},
	{"console-turns", 1000, "calls logged", consolePage("/admin/turns", "", "/admin/turns/")},
	{"console-trace", 1000, "calls logged", consolePage("/admin/turns/1", "", "get_weather")},
	{"console-events", 1000, "calls logged", consolePage("/admin/events", "", "sign-in")},
	{"console-export", 1000, "calls logged", consolePage("/admin/export", "format=csv", "calculate")},
	{"console-search", 1000, "calls logged", consolePage("/admin/turns?q=Town0000001", "", `/admin/turns/1"`)},
	{"console-spend", 1000, "calls logged", consolePage("/admin/spend", "", "Person 0")},
	{"console-health", 1000, "calls logged", consolePage("/admin/health", "", "Audit chain")},
	{"console-thread", 10, "turns", consoleThread},
	{"console-help", 50, "messages", consoleHelp},
	{"questions", 50, "messages", listQuestions},

	{"get_weather", 1, "call", tool(func(w *workshop, n int) ([]fakemodel.Call, string) {
		return repeated(n, func(int) fakemodel.Call { return weatherCall(w.newPlace()) }), "Testland"
	})},
	{"web_search", 1, "call", tool(func(w *workshop, n int) ([]fakemodel.Call, string) {
		return repeated(n, func(int) fakemodel.Call { return call("web_search", `{"query":%q}`, w.newPlace()) }), "Finding 1"
	})},
	{"calculate", 20, "terms", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		return []fakemodel.Call{call("calculate", `{"expression":%q}`, sumOf(n))}, fmt.Sprint(n * termValue)
	})},
	{"run_code", 100_000, "steps", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		return []fakemodel.Call{call("run_code", `{"code":"var s = 0; for (var i = 1; i <= %d; i++) s += i; s"}`, n)}, fmt.Sprint(n * (n + 1) / 2)
	})},
	{"run_code-python", 100_000, "steps", python},
	{"write_file", 1000, "words", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		return []fakemodel.Call{call("write_file", `{"name":"notes.md","content":%q}`, prose(n))}, "Saved `notes.md`"
	})},
	{"preferences", 1, "call", asNewcomer("Saved your style", func(int) fakemodel.Call { return call("preferences", `{"name":"style","value":%q}`, prose(8)) })},
	{"make_chart", 30, "points", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		labels := repeated(n, func(i int) string { return fmt.Sprintf(`"Day %d"`, i) })
		values := repeated(n, func(i int) string { return fmt.Sprint(i * i % 97) })
		return []fakemodel.Call{call("make_chart", `{"type":"line","title":"Orders","labels":[%s],"series":[{"name":"Web","values":[%s]}]}`,
			strings.Join(labels, ","), strings.Join(values, ","))}, "chart is attached"
	})},
	{"mcp", 200, "words", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		return []fakemodel.Call{call("wiki_echo", `{"text":%q}`, prose(n))}, marker
	})},
	{"action", 1, "call", tool(func(_ *workshop, n int) ([]fakemodel.Call, string) {
		return repeated(n, func(i int) fakemodel.Call { return call("lookup", `{"id":"%d"}`, i) }), marker
	})},
	{"fetch_url", 50, "paragraphs", fetchPage},
	{"find_tools", 50, "tools", findTools},
	{"skill", 10, "paragraphs", openSkill},
	{"read", 500, "paragraphs", findInFile},
	{"remember", 1, "note", remember},
	{"forget", 1, "note", forget},
	{"schedule", 1, "schedule", asNewcomer(" runs ", func(i int) fakemodel.Call { return call("schedule", `{"prompt":%q,"in":"%dd"}`, prose(10), i+1) })},
	{"reminder", 1, "reminder", asNewcomer(" runs ", func(i int) fakemodel.Call { return call("schedule", `{"text":%q,"in":"%dd"}`, prose(10), i+1) })},

	{"webhook", 50, "records", webhook},
	{"webhook-burst", 50, "events", webhookBurst},
	{"trigger-test", 50, "records", triggerTest},

	{"docs-add", 30, "documents", func(ctx context.Context, w *workshop, n int) (time.Duration, error) { return w.addDocs(ctx, n) }},
	{"docs-list", 30, "documents", withDocs(listDocs)},
	{"search_docs", 30, "documents", withDocs(searchDocs)},
	{"api-search_docs", 30, "documents", withDocs(searchDocsByAPI)},
	{"help-answer", 30, "documents", withDocs(helpAnswer)},
	{"console-documents", 30, "documents", withDocs(consoleDocuments)},
	{"console-trial", 30, "documents", withDocs(consoleTrial)},
	{"console-upload", 3, "documents", consoleUpload},
	{"sync-folder", 20, "documents", firstSync("folder")},
	{"sync-folder-unchanged", 20, "documents", unchangedSync("folder")},
	{"sync-git", 20, "documents", firstSync("git")},
	{"sync-git-unchanged", 20, "documents", unchangedSync("git")},

	// These follow help-answer, which would wait for the share of Slack's limit that they use.
	{"read_channel", 25, "messages", readChannel(`{}`)},
	{"read_channel-words", 100, "messages", readChannel(`{"query":"pelican"}`)},
	{"join-thread", 90, "messages", joinThread},

	{"file-text", 50, "paragraphs", attachment("notes.txt", textFile)},
	{"file-csv", 1000, "rows", attachment("orders.csv", csvFile)},
	{"file-xlsx", 1000, "rows", attachment("orders.xlsx", xlsxFile)},
	{"file-docx", 50, "paragraphs", attachment("report.docx", docxFile)},
	{"file-pptx", 20, "slides", attachment("talk.pptx", pptxFile)},
	{"file-pdf", 10, "pages", attachment("report.pdf", pdfFile)},
	{"file-image", 300_000, "pixels", attachment("photo.jpg", jpegFile)},

	{"api", 100, "words", api},
	{"ask", 100, "words", askCommand(external)},
	{"ask-embedded", 100, "words", askCommand(embedded)},
	{"tool-run", 20, "terms", toolCommand(external)},
	{"tool-run-embedded", 20, "terms", toolCommand(embedded)},
}

func call(name, format string, args ...any) fakemodel.Call {
	return fakemodel.Call{Name: name, Arguments: fmt.Sprintf(format, args...)}
}

// toolTurn counts only if the result of every call holds want.
func (s *script) toolTurn(want string, calls ...fakemodel.Call) *turn {
	t := s.weatherTurn()
	t.calling.Calls = calls
	t.informed = func(request fakemodel.Request) bool {
		return !slices.ContainsFunc(request.Results(), func(result fakemodel.Message) bool { return !strings.Contains(result.Text, want) })
	}
	return t
}

// directTurn makes no call, and counts only if informed accepts its request.
func (s *script) directTurn(informed func(fakemodel.Request) bool) *turn {
	t := s.weatherTurn()
	t.calling.Calls, t.informed = nil, informed
	return t
}

func (w *workshop) chat(ctx context.Context, t *turn, channel fakechat.Place) (time.Duration, error) {
	a, err := w.ask(ctx, t, w.people[0], channel)
	return a.whole, err
}

func tool(plan func(w *workshop, size int) (calls []fakemodel.Call, want string)) timer {
	return func(ctx context.Context, w *workshop, size int) (time.Duration, error) {
		calls, want := plan(w, size)
		return w.chat(ctx, w.toolTurn(want, calls...), w.channels[0])
	}
}
