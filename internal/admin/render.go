package admin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// views are the pages' templates, by name.
type views map[string]*template.Template

func lazyViews(zone *time.Location) func() views {
	return sync.OnceValue(func() views {
		layout := template.Must(template.New("layout.html").Funcs(template.FuncMap{
			"static": staticURL, "count": count, "millis": millis, "money": money, "percent": percent,
			"text": textutil.Printable, "excerpt": textutil.Excerpt, "pretty": pretty, "place": place, "tone": tone, "platform": platformName,
			"head":  audit.FormatHead,
			"date":  func(t time.Time) string { return t.In(zone).Format("Mon 2 Jan 2006") },
			"clock": func(t time.Time) string { return t.In(zone).Format(time.TimeOnly) },
			"when":  func(t time.Time) string { return t.In(zone).Format("Mon 2 Jan, 15:04") },
		}).ParseFS(files, "templates/layout.html"))
		all := views{}
		for _, name := range []string{"overview", "calls", "turns", "trace", "events", "signin", "error"} {
			all[name] = template.Must(template.Must(layout.Clone()).ParseFS(files, "templates/"+name+".html"))
		}
		return all
	})
}

// frame is what every page's template gets.
type frame struct {
	Name, Title string
	// Here is the page's own address, for forms that return to it.
	Here    string
	Zone    string
	Session *store.Pass
	Page    any
}

func (c *Console) render(v *visit, status int, name, title string, page any) error {
	var body bytes.Buffer
	err := c.views()[name].Execute(&body, frame{name, title, v.URL.RequestURI(), c.now().Format("MST"), v.session, page})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // It fails only if the visitor has left.
	return nil
}

func staticURL(name string) (string, error) {
	content, err := files.ReadFile("static/" + name)
	sum := sha256.Sum256(content)
	return fmt.Sprintf("/admin/static/%s?v=%x", name, sum[:6]), err
}

func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// short has one decimal, and none where it would say little.
func short(n float64) string {
	if n >= 10 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	return strings.TrimSuffix(strconv.FormatFloat(n, 'f', 1, 64), ".0")
}

func millis(ms float64) string {
	switch {
	case ms < 999.5:
		return short(ms) + " ms"
	case ms < 120e3:
		return short(ms/1e3) + " s"
	case ms < 7200e3:
		return short(ms/60e3) + " min"
	}
	return short(ms/3600e3) + " h"
}

func percent(part, whole int64) string {
	if part == 0 || whole == 0 {
		return "0%"
	}
	if 1000*part < whole {
		return "<0.1%"
	}
	return short(100*float64(part)/float64(whole)) + "%"
}

// price has no sign: the currency is whichever the configured prices are in.
func price(amount float64) string {
	switch {
	case amount >= 1000:
		return count(int64(math.Round(amount)))
	case amount >= 0.1 || amount == 0:
		return fmt.Sprintf("%.2f", amount)
	case amount < 0.0001:
		return "<0.0001"
	}
	return fmt.Sprintf("%.4f", amount)
}

// money never passes an unknown cost off as none.
func money(total store.ActivityTotal) string {
	switch {
	case total.Unpriced == 0:
		return price(total.Cost)
	case total.Cost == 0:
		return "unknown"
	}
	return price(total.Cost) + " + unknown"
}

// pretty indents JSON, unless it nests so deep that the indentation would dwarf it.
func pretty(text string) string {
	var indented bytes.Buffer
	if strings.Count(text, "[")+strings.Count(text, "{") <= 200 && json.Indent(&indented, []byte(text), "", "  ") == nil {
		text = indented.String()
	}
	return textutil.Printable(text)
}

func platformName(platform string) string {
	return cmp.Or(map[string]string{"slack": "Slack", "discord": "Discord", "terminal": "Terminal", "api": "API", "database": "Database"}[platform],
		textutil.Excerpt(platform, 20))
}

// place names a channel.
func place(id, name string, direct bool) string {
	switch {
	case direct && name != "":
		return "Private, in #" + textutil.Excerpt(name, 60)
	case direct:
		return "Direct message"
	case name != "":
		return "#" + textutil.Excerpt(name, 60)
	}
	return textutil.Excerpt(id, 60)
}

// tone is the colour of a call's status or a turn's state.
func tone(state string) string {
	switch state {
	case "ok", "answered":
		return "good"
	case "error", "invalid", "unknown", "failed", "undelivered":
		return "bad"
	case "refused", "denied", "withdrawn", "expired", "limited":
		return "warn"
	case "waiting", "approved", "running", "queued":
		return "busy"
	}
	return "plain"
}
