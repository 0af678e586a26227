package admin_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/errandbot/errand/internal/admin"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/testkit/audittest"
)

var shots = flag.String("shots", "", "a folder in which to save a picture of each page")

func (b tab) click(selector chromedp.CSS) {
	b.t.Helper()
	b.follow(chromedp.Click(selector))
}

// press focuses a control and presses Enter, as someone without a mouse does.
func (b tab) press(selector chromedp.CSS) chromedp.Action[chromedp.Void] {
	return chromedp.SendKeys(selector, "\r")
}

func (b tab) shows(texts ...string) {
	b.t.Helper()
	page := b.eval("document.body.innerText")
	for _, text := range texts {
		if !strings.Contains(page, text) {
			b.t.Errorf("%s does not show %q:\n%s", b.eval("location"), text, page)
		}
	}
}

// examine checks the open page on a wide light screen, and on a dark phone: that it fits and, given axe-core, that it is accessible.
func (b tab) examine(name string) {
	b.t.Helper()
	if nodeModules != "" {
		axe, err := os.ReadFile(filepath.Join(nodeModules, "axe-core", "axe.min.js"))
		if err != nil {
			b.t.Fatal(err)
		}
		b.eval("(() => {" + string(axe) + "\n})()")
	}
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{360, "dark"}, {1280, "light"}} {
		b.do(chromedp.EmulateViewport(screen.width, 800))
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}},
		}); err != nil {
			b.t.Fatal(err)
		}
		if b.eval("document.documentElement.scrollWidth > innerWidth") != "false" {
			b.t.Errorf("%s is wider than %d pixels", name, screen.width)
		}
		if nodeModules != "" {
			found, err := chromedp.Call(b.ctx, runtime.Evaluate, runtime.EvaluateParams{AwaitPromise: new(true), Expression: `axe.run({resultTypes: ["violations"]})
				.then(r => r.violations.map(v => v.impact + " " + v.id + ": " + v.nodes[0].html + " " + v.nodes[0].failureSummary).join("\n"))`})
			if err != nil || string(found.Result.Value) != `""` {
				b.t.Errorf("axe-core on %s, %s: %s %v", name, screen.scheme, found.Result.Value, err)
			}
		}
		if *shots != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			if err != nil || os.WriteFile(filepath.Join(*shots, fmt.Sprintf("%s-%s.png", name, screen.scheme)), picture, 0o600) != nil {
				b.t.Fatalf("no picture of %s: %v", name, err)
			}
		}
	}
}

func (b tab) signIn(s site) {
	b.t.Helper()
	b.do(chromedp.Navigate(s.url + "/admin/"))
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=token]"), token+"\r"))
}

func demoOptions(db audittest.DB) admin.Options {
	return admin.Options{
		Token: token, Model: "openai/gpt-5-mini",
		Policy: &policy.Policy{Admins: policy.Admins{"slack:U1"}, Spending: []policy.Cap{
			{Scope: policy.Person, Period: policy.Day, Cost: 0.2}, {Scope: policy.Installation, Period: policy.Month, Cost: 50},
		}, Channels: map[policy.Place]policy.Channel{"slack:C7": {Model: "ollama/qwen3"}}},
		Health: finding(db,
			health.Finding{Name: "Slack", State: health.Fine, Detail: "connected"}, health.Finding{Name: "Discord", State: health.Fine, Detail: "connected"},
			health.Finding{Name: "Model openai/gpt-5-mini", State: health.Fine, Detail: "it answered its last request"},
			health.Finding{Name: "Database", State: health.Fine, Detail: "connected"}, health.Finding{Name: health.ChainName, State: health.Fine, Detail: "intact"}),
	}
}

// Running axe-core takes long, so the empty pages get it only along with their pictures.
func TestEveryPageFitsAndIsAccessible(t *testing.T) {
	b := openChromium(t)
	db := audittest.New(t)
	visit := func(s site, suffix string, paths []string) {
		for _, path := range paths {
			b.do(chromedp.Navigate(s.url + path))
			b.examine(strings.NewReplacer("/admin/", "page-", "/", "-", "?", "-", "&", "-", ":", "-").Replace(path) + suffix)
		}
	}
	if *shots != "" {
		empty := serve(t, db, admin.Options{Token: token, Policy: &policy.Policy{}, Health: finding(db,
			health.Finding{Name: "MCP server linear", State: health.Down, Detail: "nobody has signed in to it", Fix: "Run `bot connect linear`."})})
		visit(empty, "-empty", []string{"/admin/sign-in"})
		b.signIn(empty)
		visit(empty, "-empty", append([]string{"/admin/nothing"}, everyPage...))
		b.click(".account button")
	}
	addDemo(db)
	options := demoOptions(db)
	options.Library = following(t, db)
	s := serve(t, db, options)
	s.post("/admin/sign-in", "token", token)
	s.upload("default", "returns.md", "# Returns\n\nCustomers have 30 days from delivery to return an item.")
	s.post("/admin/channels/slack:C7", "instructions", "Answer as the support team.", "help", "shadow")
	b.signIn(s)
	visit(s, "", append([]string{
		"/admin/turns/1", "/admin/turns/3", "/admin/turns/2/thread", "/admin/spend?by=person&platform=slack&id=U1",
		"/admin/documents/1", "/admin/documents/collection?name=default", "/admin/documents/search?q=return&channel=api", "/admin/channels/slack:C7",
	}, everyPage...))
}

func TestReviewAndManageInABrowser(t *testing.T) {
	b := openChromium(t)
	db := audittest.New(t)
	addDemo(db)
	s := serve(t, db, demoOptions(db))
	b.signIn(s)
	open := func(path string) { b.do(chromedp.Navigate(s.url + path)) }
	confirm := func() {
		b.do(b.press(".rows summary"))
		b.follow(b.press(".rows .danger"))
	}

	b.click(`a[href="/admin/feedback"]`)
	b.shows("It has been 30 days since March.", "Open: 1")
	b.follow(b.press(`.rows a[href*=thread]`))
	b.shows("Refund order 10442", "It now says: Thanks, sorted.", "And for sale items?")
	b.follow(b.press(`#turn-3 a`))
	b.shows("terms.pdf", "The arguments and result of issue_refund", "Refunds over 200")
	open("/admin/feedback")
	b.follow(b.press(`[value=handle]`))
	b.shows("is now handled", "Nothing to work through")

	// What is typed and ticked, but not yet applied, counts for a day and for an export.
	open("/admin/calls")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=approver]"), "zoe"), b.press(".filters summary"), chromedp.Click(chromedp.CSS("[value=ok]")), chromedp.Click(chromedp.CSS("[value=error]")))
	if rows := b.download(`[value=csv]`); len(rows) != 2 || rows[0][0] != "id" || !slices.Contains(rows[1], "issue_refund") {
		t.Errorf("exported %.200q", rows)
	}
	b.click(`[name=day]`)
	if rows, ticked := b.eval(`document.querySelectorAll("tbody tr").length`), b.eval(`document.querySelectorAll(":checked").length`); rows != "1" || ticked != "2" {
		t.Errorf("%s has %s rows and %s ticks", b.eval("location"), rows, ticked)
	}
	b.click(".what a")
	b.do(b.press(".whole-text summary"))
	if b.eval(`[...document.querySelectorAll("pre")].some(p => p.scrollHeight > p.clientHeight)`) != "false" {
		t.Error("a long result is still cut")
	}

	open("/admin/spend")
	b.click(".spenders a")
	b.shows("By channel")
	if rows := b.download(`form[action*=export] button`); len(rows) < 2 || rows[1][1] != "channel" {
		t.Errorf("exported %q", rows)
	}

	open("/admin/schedules?name=support")
	b.follow(b.press("[value=pause]"))
	b.shows("Schedule 1 is paused.", "Resume", "Tue 3 Jul 2029, 08:00 Asia/Tokyo")
	confirm()
	b.shows("Schedule 1 is cancelled.", "No schedules match")
	open("/admin/notes")
	confirm()
	b.shows("Note 2 is deleted.")
	open("/admin/accounts")
	confirm()
	b.shows("The account is disconnected")
	other := signedIn(t, db)
	open("/admin/sessions")
	b.follow(b.press(".rows button"))
	other.get("/admin/").goesTo("/admin/sign-in")
	open("/admin/events")
	b.shows("schedule paused", "schedule cancelled", "note deleted", "account revoked", "session revoked", "feedback handled")
	open("/admin/health")
	b.follow(b.press("main button"))
	b.shows("Checked just now")
}

func TestDocumentsAndChannelsInABrowser(t *testing.T) {
	b := openChromium(t)
	s := serve(t, audittest.New(t), admin.Options{Token: token})
	b.signIn(s)
	file := filepath.Join(t.TempDir(), "café rota.md")
	if err := os.WriteFile(file, []byte("# Rota\n\nAna feeds the walrus."), 0o600); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.Navigate(s.url + "/admin/documents/collection"))
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=name]"), "ops"), chromedp.Click(chromedp.CSS("[value=api]")), chromedp.SendKeys(chromedp.CSS("[name=groups]"), "ops\r"))
	b.shows(`"ops" is not a group ID`)
	b.follow(chromedp.SetValue(chromedp.CSS("[name=groups]"), "slack:S1"), b.press(".primary"))
	b.shows("Collection ops is open to group S1, api.")
	b.follow(chromedp.SetValue(chromedp.CSS("select"), "ops"), chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{file}), b.press(".primary"))
	b.shows("Files added to ops: 1")
	b.click(`[href$=search]`)
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=q]"), "walrus"), chromedp.SendKeys(chromedp.CSS("[name=channel]"), "api\r"))
	b.click(".rows a")
	b.click(".rows a")
	b.shows("café rota.md", "Ana feeds the walrus.")
	b.do(b.press("summary"))
	b.follow(b.press(".danger"))
	b.shows("The document is removed.", "No documents.")

	b.do(chromedp.Navigate(s.url + "/admin/channels"))
	b.follow(chromedp.SendKeys(chromedp.CSS("[name=name]"), "slack:C9\r"))
	b.follow(chromedp.SendKeys(chromedp.CSS("textarea"), "Be brief."), chromedp.Click(chromedp.CSS("[value=shadow]")), b.press(".primary"))
	b.shows("Saved.", "Questions, in shadow · the default model")
	b.follow(b.press("[name=restore]"))
	if left := b.eval(`document.querySelector("textarea").value + document.querySelector(":checked").value`); left != "" {
		t.Errorf("after undoing, the form has %q", left)
	}
}
