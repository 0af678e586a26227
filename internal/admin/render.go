package admin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools/docs"
)

// views are the pages' templates, by name.
type views map[string]*template.Template

func lazyViews(zone *time.Location) func() views {
	return sync.OnceValue(func() views {
		in := func(layout string) func(time.Time) string {
			return func(t time.Time) string { return t.In(zone).Format(layout) }
		}
		shared := template.Must(template.New("layout.html").Funcs(template.FuncMap{
			"static": staticURL, "count": count, "millis": millis, "money": money, "cost": cost, "percent": percent,
			"text": textutil.Printable, "excerpt": textutil.Excerpt, "pretty": pretty, "lines": lines, "spans": spans,
			"place": place, "tone": tone, "platform": platformName, "head": audit.FormatHead, "openTo": docs.OpenTo, "helpName": helpName,
			"date": in("Mon 2 Jan 2006"), "clock": in(time.TimeOnly), "when": in("Mon 2 Jan 2006, 15:04"),
			"confirm": func(verb, question string) confirmation { return confirmation{verb, question} },
		}).ParseFS(files, "templates/shared/*.html"))
		all := views{}
		pages, _ := fs.Glob(files, "templates/*.html") // the pattern is well-formed
		for _, page := range pages {
			all[strings.TrimSuffix(path.Base(page), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, page))
		}
		return all
	})
}

// confirmation is a button that asks before it submits its form.
type confirmation struct{ Verb, Question string }

// link is a choice among pages, or among views of one.
type link struct {
	Name, URL string
	Chosen    bool
}

// sections are the console's pages, as its navigation groups them.
var sections = []struct {
	name  string
	pages []link
}{
	{"Overview", []link{{Name: "Overview", URL: "/admin/"}}},
	{"Review", []link{
		{Name: "Conversations", URL: "/admin/turns"}, {Name: "Feedback", URL: "/admin/feedback"},
		{Name: "Help channels", URL: helpPath}, {Name: "Tool calls", URL: "/admin/calls"}, {Name: "Events", URL: "/admin/events"},
	}},
	{"Spend", []link{{Name: "Spend", URL: "/admin/spend"}}},
	{"Manage", []link{
		{Name: "Documents", URL: documentsPath}, {Name: "Channels", URL: channelsPath},
		{Name: "Schedules", URL: "/admin/schedules"}, {Name: "Notes", URL: "/admin/notes"},
		{Name: "Accounts", URL: "/admin/accounts"}, {Name: "Sessions", URL: "/admin/sessions"},
	}},
	{"Health", []link{{Name: "Health", URL: "/admin/health"}}},
}

// navigation returns the sections and, if the path is in one that has several, its pages.
func navigation(at string) (top, below []link) {
	for _, section := range sections {
		i := slices.IndexFunc(section.pages, func(page link) bool { return at == page.URL || strings.HasPrefix(at, page.URL+"/") })
		if top = append(top, link{section.name, section.pages[0].URL, i >= 0}); i >= 0 && len(section.pages) > 1 {
			below = slices.Clone(section.pages)
			below[i].Chosen = true
		}
	}
	return top, below
}

// frame is what every page's template gets.
type frame struct {
	Name, Title string
	// Here is the page's own address, for forms that return to it.
	Here            string
	Zone, Notice    string
	Session         *store.Pass
	Sections, Pages []link
	Health          health.Summary
	Page            any
}

func (c *Console) render(v *visit, status int, name, title string, page any) (err error) {
	f := frame{Name: name, Title: title, Here: v.URL.RequestURI(), Zone: zoneName(c.now()), Session: v.session, Page: page}
	if v.Method != http.MethodGet {
		f.Here = v.next()
	}
	if v.session != nil {
		f.Sections, f.Pages = navigation(v.URL.Path)
		f.Notice = c.takeNotice(v)
		if f.Health, err = c.options.Health.Summary(v.Context()); err != nil && name != "error" {
			return err
		}
	}
	var body bytes.Buffer
	if err := c.views()[name].Execute(&body, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = body.WriteTo(v.w) // It fails only if the visitor has left.
	return nil
}

// zoneName prefers "Europe/Oslo" to "CET", which would be wrong for a time in July.
func zoneName(now time.Time) string {
	return cmp.Or(strings.TrimPrefix(now.Location().String(), "Local"), "the server's time zone")
}

func staticURL(name string) (string, error) {
	content, err := files.ReadFile("static/" + name)
	sum := sha256.Sum256(content)
	return fmt.Sprintf("/admin/static/%s?v=%x", name, sum[:6]), err
}
