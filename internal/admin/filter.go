package admin

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

// filterForm is the form above a list of calls or turns.
type filterForm struct {
	Path   string
	Query  url.Values
	Filter review.Filter
	// Problem says why the filter cannot be used.
	Problem  string
	Channels []store.ActivityGroup
	now      time.Time
}

// filter reads a form, or an address. A field that is given twice has both values.
func (c *Console) filter(v *visit) (review.Filter, error) {
	list := func(name string) string { return strings.Trim(strings.Join(v.Form[name], ","), " ,") }
	since, badSince := clock.ParseSince(list("since"), c.now())
	until, badUntil := clock.ParseUntil(list("until"), c.now())
	filter := review.Filter{
		Platform: list("platform"), Channel: list("channel"), User: list("user"), Words: strings.TrimSpace(strings.Join(v.Form["q"], " ")),
		Tool: list("tool"), Status: list("status"), Approver: list("approver"),
		Kind: list("kind"), Outcome: list("outcome"), Rating: list("rating"), Model: list("model"),
		Since: since.In(c.options.Location), Until: until.In(c.options.Location), ShowDirect: v.session.ShowsDirect,
	}
	return filter, cmp.Or(badSince, badUntil, filter.Check())
}

// tidied returns a better address for the page, if there is one: without the empty
// fields that a form sends, and with the day that was pressed as a range.
func tidied(v *visit) (string, bool) {
	query := v.URL.Query()
	untidy := query.Has("day")
	if untidy {
		query["since"], query["until"], query["day"] = query["day"], query["day"], nil
	}
	for _, values := range query {
		untidy = untidy || strings.Join(values, "") == ""
	}
	return address(v.URL.Path, query), untidy
}

const suggestions = 100

func (c *Console) lastWeek() time.Time { return c.now().AddDate(0, 0, -7).Truncate(24 * time.Hour) }

func (c *Console) filterForm(v *visit) (form filterForm, err error) {
	form = filterForm{Path: v.URL.Path, Query: v.URL.Query(), now: c.now()}
	if form.Filter, err = c.filter(v); err != nil {
		form.Problem = err.Error()
	}
	if form.Filter.Before, err = v.before(); err != nil {
		return form, err
	}
	form.Channels, err = c.store.Busiest(v.Context(), store.ByChannel, c.lastWeek(), suggestions)
	return form, err
}

// With is the address of the same list with one field changed.
func (f filterForm) With(name, value string) string {
	return address(f.Path, f.Query, url.Values{name: {value}, "before": nil, "trail": nil})
}

// On is the address of the same list for one day.
func (f filterForm) On(t time.Time) string {
	date := []string{t.In(f.now.Location()).Format(time.DateOnly)}
	return address(f.Path, f.Query, url.Values{"since": date, "until": date, "before": nil, "trail": nil})
}

// option is one value of a field.
type option struct {
	Name, Value string
	Chosen      bool
}

// Days are the last seven, so that "on Tuesday" takes one click.
func (f filterForm) Days() []option {
	days := make([]option, 7)
	for ago := range days {
		start := time.Date(f.now.Year(), f.now.Month(), f.now.Day()-ago, 0, 0, 0, 0, f.now.Location())
		days[ago] = option{start.Format("Mon 2"), start.Format(time.DateOnly), f.Filter.Since.Equal(start) && f.Filter.Until.Equal(start.AddDate(0, 0, 1))}
	}
	days[0].Name = "Today"
	return days
}

// choice is a field whose values are ticked.
type choice struct {
	Label, Field string
	Options      []option
}

type choices []choice

// Ticked says that any value is.
func (all choices) Ticked() bool {
	return slices.ContainsFunc(all, func(c choice) bool { return slices.ContainsFunc(c.Options, func(o option) bool { return o.Chosen }) })
}

func newChoice(label, field, chosen string, values []string, name func(string) string) choice {
	c := choice{Label: label, Field: field}
	ticked := strings.Fields(strings.ToLower(strings.ReplaceAll(chosen, ",", " ")))
	for _, value := range values {
		c.Options = append(c.Options, option{name(value), value, slices.Contains(ticked, value)})
	}
	return c
}

func asItIs(value string) string { return value }

func (f filterForm) platforms() choice {
	return newChoice("Platform", "platform", f.Filter.Platform, review.Platforms, platformName)
}

// Field is a time as a datetime-local input takes it.
func (filterForm) Field(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("2006-01-02T15:04")
}
