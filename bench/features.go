package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/errandbot/errand/chat"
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
	{"read_channel", 30, "messages", readChannel},
	{"remember", 1, "note", remember},
	{"forget", 1, "note", forget},
	{"schedule", 1, "schedule", schedule},
	{"docs-add", 30, "documents", func(ctx context.Context, w *workshop, n int) (time.Duration, error) { return w.addDocs(ctx, n) }},
	{"search_docs", 30, "documents", searchDocs},

	{"file-text", 50, "paragraphs", attachment("notes.txt", textFile)},
	{"file-csv", 1000, "rows", attachment("orders.csv", csvFile)},
	{"file-xlsx", 1000, "rows", attachment("orders.xlsx", xlsxFile)},
	{"file-docx", 50, "paragraphs", attachment("report.docx", docxFile)},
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

func fetchPage(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	address := fmt.Sprintf("%s/article/%d/%s", w.site.URL, n, w.newPlace())
	t := w.toolTurn(marker, call("fetch_url", `{"url":%q}`, address))
	t.question = "Read " + address + " first. " + t.question // an address that nobody wrote needs approval
	return w.chat(ctx, t, w.channels[0])
}

func (w *workshop) newChannel() fakechat.Place {
	return w.platform.AddChannel(strings.ToLower(w.newPlace()))
}

func readChannel(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	channel := w.newChannel()
	for i := range n {
		w.platform.Say(fakechat.Post{Place: channel, User: w.people[i%8], Text: prose(15)})
	}
	// A first turn lets the bot get through these messages' events.
	if _, err := w.chat(ctx, w.weatherTurn(), channel); err != nil {
		return 0, err
	}
	return w.chat(ctx, w.toolTurn(marker, call("read_channel", `{}`)), channel)
}

func (w *workshop) rememberTurn(n int) *turn {
	return w.toolTurn("Saved as note", repeated(n, func(int) fakemodel.Call { return call("remember", `{"text":%q}`, prose(20)) })...)
}

func remember(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	return w.chat(ctx, w.rememberTurn(n), w.newChannel())
}

func forget(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	var last atomic.Pointer[fakemodel.Request]
	saving, channel := w.rememberTurn(n), w.newChannel()
	saving.observe = func(request fakemodel.Request) { last.Store(&request) }
	if _, err := w.chat(ctx, saving, channel); err != nil {
		return 0, err
	}
	var calls []fakemodel.Call
	for _, result := range last.Load().Results() {
		_, rest, _ := strings.Cut(result.Text, "Saved as note ")
		id, _, _ := strings.Cut(rest, ".")
		calls = append(calls, call("forget", `{"id":%s}`, id))
	}
	return w.chat(ctx, w.toolTurn("Forgot note", calls...), channel)
}

// schedule asks as a new person each time, since each may have only so many.
func schedule(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	t := w.toolTurn(" runs ", repeated(n, func(i int) fakemodel.Call { return call("schedule", `{"prompt":%q,"in":"%dd"}`, prose(10), i+1) })...)
	a, err := w.ask(ctx, t, w.platform.AddUser(fakechat.User{Name: "Planner"}), w.newChannel())
	return a.whole, err
}

// addDocs leaves exactly n documents, all of them new.
func (w *workshop) addDocs(ctx context.Context, n int) (time.Duration, error) {
	if w.documents > 0 {
		if _, err := w.command(ctx, external, "removed", "docs", "remove", "--all"); err != nil {
			return 0, err
		}
	}
	dir, err := os.MkdirTemp(w.home, "docs")
	if err != nil {
		return 0, err
	}
	for i := range n {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".md")), []byte(paragraphs(20, "## Section\n\n%s\n\n")), 0o600); err != nil {
			return 0, err
		}
	}
	w.documents = n
	return w.command(ctx, external, fmt.Sprint(n, " added"), "docs", "add", dir)
}

func searchDocs(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if w.documents != n {
		if _, err := w.addDocs(ctx, n); err != nil {
			return 0, err
		}
	}
	return w.chat(ctx, w.toolTurn(marker, call("search_docs", `{"query":%q}`, prose(5))), w.channels[0])
}

func attachment(name string, generate func(size int) ([]byte, error)) timer {
	return func(ctx context.Context, w *workshop, size int) (time.Duration, error) {
		data, err := generate(size)
		if err != nil {
			return 0, err
		}
		t := w.weatherTurn()
		t.files, t.calling.Calls = []chat.File{{Name: name, MediaType: mediaTypes[filepath.Ext(name)], Data: data}}, nil
		t.informed = func(request fakemodel.Request) bool {
			question := request.Messages[len(request.Messages)-1]
			return strings.Contains(question.Text, marker) || len(question.Images) > 0
		}
		return w.chat(ctx, t, w.newChannel()) // or the bot would also read the files of earlier runs
	}
}

// wordyTurn is the weather turn with a question and an answer of n words each.
func (w *workshop) wordyTurn(n int) *turn {
	t := w.weatherTurn()
	t.question, t.answering.Text = prose(n)+" "+t.question, answerAbout(t.place, n)
	return t
}

func api(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	t := w.wordyTurn(n)
	body, err := json.Marshal(map[string]string{"userQuestion": t.question})
	if err != nil {
		return 0, err
	}
	return w.request(ctx, "/api/question", "application/json", string(body), t.answering.Text)
}

func askCommand(db database) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		t := w.wordyTurn(n)
		return w.command(ctx, db, t.answering.Text, "ask", t.question)
	}
}

func toolCommand(db database) timer {
	return func(ctx context.Context, w *workshop, n int) (time.Duration, error) {
		return w.command(ctx, db, fmt.Sprint(n*termValue), "tool", "run", "calculate", fmt.Sprintf(`{"expression":%q}`, sumOf(n)))
	}
}

// fillLog has the bot itself make calls, so that they are signed as any others.
func (w *workshop) fillLog(ctx context.Context, calls int) error {
	const perTurn = 10
	for ; w.logged < calls; w.logged += perTurn {
		t := w.toolTurn("", repeated(perTurn, func(i int) fakemodel.Call { return call("calculate", `{"expression":"1000 + %d"}`, w.logged+i) })...)
		if _, err := w.chat(ctx, t, w.channels[w.logged/perTurn%channelCount]); err != nil {
			return err
		}
	}
	return nil
}

func auditCommand(want string, args ...string) timer {
	return func(ctx context.Context, w *workshop, calls int) (time.Duration, error) {
		if err := w.fillLog(ctx, calls); err != nil {
			return 0, err
		}
		return w.command(ctx, external, want, append([]string{"audit"}, args...)...)
	}
}

func consolePage(path, form, want string) timer {
	return func(ctx context.Context, w *workshop, calls int) (time.Duration, error) {
		if err := w.fillLog(ctx, calls); err != nil {
			return 0, err
		}
		return w.request(ctx, path, formType, form, want)
	}
}
