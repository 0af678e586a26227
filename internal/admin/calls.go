package admin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

type callsView struct {
	Query   url.Values
	Filter  review.Filter
	Problem string
	Calls   []review.Call
	pager
	now time.Time

	Platforms       []string
	Statuses        []store.CallStatus
	Tools, Channels []store.ActivityGroup
}

// With is the address of the same list with one filter changed.
func (p callsView) With(name, value string) string { return p.with(url.Values{name: {value}}) }

// On is the address of the same list for one day.
func (p callsView) On(t time.Time) string {
	date := []string{t.In(p.now.Location()).Format(time.DateOnly)}
	return p.with(url.Values{"since": date, "until": date})
}

// day is a link to the same list for one day.
type day struct {
	Name, URL string
	Chosen    bool
}

// Days are the last seven, so that "on Tuesday" takes one click.
func (p callsView) Days() []day {
	days := make([]day, 7)
	for ago := range days {
		start := time.Date(p.now.Year(), p.now.Month(), p.now.Day()-ago, 0, 0, 0, 0, p.now.Location())
		days[ago] = day{start.Format("Mon 2"), p.On(start), p.Filter.Since.Equal(start) && p.Filter.Until.Equal(start.AddDate(0, 0, 1))}
	}
	days[0].Name = "Today"
	return days
}

func (p callsView) with(changes url.Values) string {
	query := maps.Clone(p.Query)
	query.Del("before")
	maps.Copy(query, changes)
	return address("/admin/calls", query)
}

// ExportURL carries the filter to the export.
func (p callsView) ExportURL() string { return address("/admin/export", p.Query) }

// Field is a time as a datetime-local input takes it.
func (callsView) Field(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("2006-01-02T15:04")
}

func (c *Console) filter(v *visit) (review.Filter, error) {
	query := v.URL.Query()
	get := func(name string) string { return strings.TrimSpace(query.Get(name)) }
	since, badSince := clock.ParseSince(get("since"), c.now())
	until, badUntil := clock.ParseUntil(get("until"), c.now())
	filter := review.Filter{
		Platform: get("platform"), Channel: get("channel"), User: get("user"), Tool: get("tool"), Status: get("status"), Words: get("q"),
		Since: since.In(c.options.Location), Until: until.In(c.options.Location), ShowDirect: v.session.ShowsDirect,
	}
	return filter, cmp.Or(badSince, badUntil, filter.Check())
}

func (c *Console) calls(v *visit) (err error) {
	page := callsView{
		Query: v.URL.Query(), now: c.now(), Statuses: review.Statuses,
		Platforms: []string{string(chat.Slack), string(chat.Discord), string(chat.Terminal), string(chat.API)},
	}
	// A form sends its empty fields too, which would clutter an address that people share.
	if slices.ContainsFunc(slices.Collect(maps.Keys(page.Query)), func(name string) bool { return page.Query.Get(name) == "" }) {
		return v.redirect(address("/admin/calls", page.Query))
	}

	const suggestions = 100
	lastWeek := c.now().AddDate(0, 0, -7).Truncate(24 * time.Hour)
	if page.Tools, err = c.store.Busiest(v.Context(), store.ByTool, lastWeek, suggestions); err != nil {
		return err
	}
	if page.Channels, err = c.store.Busiest(v.Context(), store.ByChannel, lastWeek, suggestions); err != nil {
		return err
	}
	if page.Filter, err = c.filter(v); err != nil {
		page.Problem = err.Error()
		return c.render(v, http.StatusBadRequest, "calls", "Tool calls", page)
	}
	if page.Filter.Before, err = v.before(); err != nil {
		return err
	}
	for call, err := range review.Find(v.Context(), c.store, page.Filter) {
		if err != nil {
			return err
		}
		if page.Calls = append(page.Calls, call); len(page.Calls) > pageSize {
			break
		}
	}
	page.Calls, page.pager = paginate(v, page.Calls, func(call review.Call) int64 { return call.ID })
	if err := c.recordDirectCalls(v, page); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "calls", "Tool calls", page)
}

// recordDirectCalls also records a search that found none: that is something learnt about them too.
func (c *Console) recordDirectCalls(v *visit, page callsView) error {
	var ids []int64
	for _, call := range page.Calls {
		if call.Direct {
			ids = append(ids, call.ID)
		}
	}
	if !page.Filter.ShowDirect || len(ids) == 0 && page.Filter.Words == "" {
		return nil
	}
	return c.record(v, store.Event{Action: "dm-view", Detail: fmt.Sprintf("listed %s; from direct messages: %v", page.Filter, ids)})
}

func (c *Console) export(v *visit) error {
	filter, err := c.filter(v)
	if err != nil {
		return refusal{http.StatusBadRequest, err.Error()}
	}
	format := review.Format(v.PostFormValue("format"))
	mediaType, known := map[review.Format]string{review.CSV: "text/csv; charset=utf-8", review.JSONLines: "application/jsonl"}[format]
	if !known {
		return refusal{http.StatusBadRequest, "The format must be csv or jsonl."}
	}
	file := download{w: v.w, mediaType: mediaType, name: fmt.Sprintf("errand-calls-%s.%s", c.now().Format("20060102-1504"), format)}
	err = review.Export(v.Context(), c.store, c.log, &file, format, filter, v.actor())
	if err == nil {
		file.begin()
	} else if file.begun {
		c.logger.Warn("an export was cut short", "error", err)
		panic(http.ErrAbortHandler) // So that the browser does not take part of the file for all of it.
	}
	return err
}

// download sends its headers late, so that an early failure can still be a page.
type download struct {
	w               http.ResponseWriter
	mediaType, name string
	begun           bool
}

func (d *download) begin() {
	if !d.begun {
		d.begun = true
		d.w.Header().Set("Content-Type", d.mediaType)
		d.w.Header().Set("Content-Disposition", `attachment; filename="`+d.name+`"`)
	}
}

// Write lets an export take as long as it needs, for as long as the browser reads.
func (d *download) Write(chunk []byte) (int, error) {
	d.begin()
	err := http.NewResponseController(d.w).SetWriteDeadline(time.Now().Add(time.Minute))
	if err != nil && !errors.Is(err, http.ErrNotSupported) {
		return 0, err
	}
	return d.w.Write(chunk)
}
