package admin_test

import (
	"context"
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/testkit/audittest"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func openChromium(t *testing.T) tab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("this test needs chromium on PATH")
	}
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute), chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return tab{t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// follow takes steps that lead to another page, and waits for it.
func (b tab) follow(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if _, err := chromedp.RunResponse(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// showsAsText checks that each field is on the page as it was written, and made no element.
func (b tab) showsAsText(fields ...string) {
	b.t.Helper()
	text := b.eval("document.body.innerText")
	for _, field := range fields {
		if !strings.Contains(text, hostile(field)) {
			b.t.Errorf("%s does not show the %s as text:\n%s", b.eval("location"), field, text)
		}
	}
	if made := b.eval(`document.querySelectorAll("script, [onload], [href^='javascript']").length`); made != "0" || strings.Contains(text, "\u202e") {
		b.t.Errorf("%s has %s hostile elements, or text that runs backwards", b.eval("location"), made)
	}
}

func hostile(field string) string { return `="'><svg onload=x()>` + field + `<script>` }

func TestInABrowser(t *testing.T) {
	b := openChromium(t)
	db := audittest.New(t)
	id := db.Add(turn{
		User: hostile("uid"), UserName: hostile("user"), Channel: hostile("cid"), ChannelName: hostile("channel"),
		Question: hostile("question") + "\u202e", Answer: hostile("answer"), Link: "javascript:x()",
	}, call{Tool: hostile("tool"), Arguments: hostile("arguments"), Result: hostile("result") + strings.Repeat("W", 300)})
	db.Exec(`UPDATE tool_calls SET decided_by = $1, decided_by_name = $2, decided_at = now()`, hostile("did"), hostile("decider"))
	db.Exec(`INSERT INTO feedback (turn_id, user_id, user_name, good) VALUES ($1, 'U2', $2, true)`, id, hostile("f"))
	db.Exec(`INSERT INTO events (actor, action, detail, turn_id) VALUES ($1, $2, $3, $4)`, hostile("actor"), hostile("action"), hostile("detail"), id)
	addModelCall(db, id, hostile("model"), nil, hostile("error"))
	addPending(db, id, "send", hostile("pending"))
	db.Add(turn{}, call{Arguments: "ordinary"})
	db.Add(turn{Channel: "D1", Direct: true, Question: hostile("private")})
	db.Seal()
	s := serve(t, db, admin.Options{Token: token, Health: finding(db, health.Finding{Name: "Slack", State: health.Down, Detail: hostile("health")})})

	b.do(chromedp.Navigate(s.url + "/admin/calls"))
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=token]"), token+"\r"))
	if rows := b.eval(`document.querySelectorAll("tbody tr").length`); rows != "3" {
		t.Fatalf("after signing in, %s has %s rows", b.eval("location"), rows)
	}
	if layout := b.eval(`getComputedStyle(document.querySelector("main")).display`); layout != "grid" {
		t.Error("the style sheet was not applied")
	}

	b.follow(chromedp.SendKeys(chromedp.CSS("[name=user]"), hostile("user")), chromedp.SendKeys(chromedp.CSS("[name=q]"), hostile("arguments")+"\r"))
	b.showsAsText("user", "channel", "tool", "arguments", "result", "decider")
	if rows, field := b.eval(`document.querySelectorAll("tbody tr").length`), b.eval(`document.querySelector("[name=q]").value`); rows != "1" || field != hostile("arguments") {
		t.Errorf("the filter left %s rows, and %q in its field", rows, field)
	}

	rows := b.download(`[value=csv]`)
	if len(rows) != 2 || rows[1][slices.Index(rows[0], "arguments")] != "'"+hostile("arguments") {
		t.Errorf("exported %q", rows)
	}

	b.follow(chromedp.Click(chromedp.CSS(".what a")))
	b.showsAsText("user", "channel", "question", "answer", "tool", "arguments", "result", "decider", "did", "f", "model", "error", "actor", "detail", "pending")

	b.do(chromedp.Navigate(s.url + "/admin/turns/3"))
	b.follow(chromedp.Click(chromedp.CSS("#reveal")))
	b.showsAsText("private")

	b.do(chromedp.EmulateViewport(360, 740))
	for path, fields := range map[string][]string{
		"/admin/": {"health", "tool", "channel", "pending", "user"}, "/admin/calls": {"result"}, "/admin/turns/1": {"result"},
		"/admin/turns": {"question", "answer", "user", "channel"}, "/admin/events": {"actor", "action", "detail"},
		"/admin/turns/1/thread": {"question", "answer", "user"}, "/admin/schedules": {"pending", "user", "channel"}, "/admin/health": {"health"},
	} {
		b.do(chromedp.Navigate(s.url + path))
		b.showsAsText(fields...)
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			t.Errorf("%s is wider than a phone", path)
		}
	}
}

func (b tab) download(button chromedp.CSS) [][]string {
	b.t.Helper()
	folder := b.t.TempDir()
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: folder, EventsEnabled: new(true),
	})
	if err != nil {
		b.t.Fatal(err)
	}
	progress := chromedp.Events(b.ctx, browser.DownloadProgress)
	b.do(chromedp.Click(button))
	for event, err := range progress {
		if err != nil {
			b.t.Fatal(err)
		}
		if event.State == browser.DownloadProgressStateInProgress {
			continue
		}
		file, err := os.ReadFile(filepath.Join(folder, event.GUID))
		text, marked := strings.CutPrefix(string(file), "\ufeff")
		if err != nil || !marked {
			b.t.Fatalf("the file has no byte order mark: %v", err)
		}
		rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
		if err != nil {
			b.t.Fatal(err)
		}
		return rows
	}
	return nil
}
