package admin

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

// period is a stretch of time that the overview can cover, in spans of an hour or a day.
type period struct {
	ID, Name string
	spans    int
	span     time.Duration
	layout   string
}

var periods = []period{
	{"24h", "24 hours", 24, time.Hour, "15:04"}, {"7d", "7 days", 7, 24 * time.Hour, "2 Jan"}, {"30d", "30 days", 30, 24 * time.Hour, "2 Jan"},
}

// spansUntil returns when each span starts, and what it is called. Totals are kept by the hour,
// so the first begins with the hour in which the period does, and the last ends with the present hour.
func (p period) spansUntil(now time.Time) (starts []time.Time, labels []string) {
	first := now.Add(-time.Duration(p.spans) * p.span).Truncate(time.Hour)
	for i := range p.spans + int(time.Hour/p.span) { // an hour more is a column of its own only among hours
		start := first.Add(time.Duration(i) * p.span)
		starts, labels = append(starts, start), append(labels, start.Format(p.layout))
	}
	return starts, labels
}

type overviewView struct {
	Periods []period
	Period  period
	Start   time.Time
	Since   string
	Steps   setup
	// Complaints counts the thumbs down that nobody has handled.
	Complaints int64

	Total                        span
	Turns, Errors, Latency, Cost chart
	Tools, Channels              []share

	Waiting   []review.Call
	Schedules []scheduleView
	// MoreWaiting and MoreSchedules say that the lists were cut.
	MoreWaiting, MoreSchedules bool
}

// share is a row of a ranking. Width is a percentage of the first row's count.
type share struct {
	store.ActivityGroup
	Width, MeanMS float64
}

func (c *Console) overview(v *visit) error {
	const ranked, listed = 12, 8

	chosen := slices.IndexFunc(periods, func(p period) bool { return p.ID == cmp.Or(v.FormValue("period"), periods[0].ID) })
	if chosen < 0 {
		return refusal{http.StatusBadRequest, "The period must be 24h, 7d or 30d."}
	}
	page := overviewView{Periods: periods, Period: periods[chosen]}
	starts, labels := page.Period.spansUntil(c.now())
	page.Start, page.Since = starts[0], starts[0].Format(time.RFC3339)

	activity, err := c.store.ActivityOverTime(v.Context(), starts)
	if err != nil {
		return err
	}
	page.plot(activity, labels)
	tools, err := c.store.Busiest(v.Context(), store.ByTool, starts[0], ranked)
	if err != nil {
		return err
	}
	channels, err := c.store.Busiest(v.Context(), store.ByChannel, starts[0], ranked)
	if err != nil {
		return err
	}
	page.Tools, page.Channels = rank(tools), rank(channels)

	// The overview shows nothing private, whatever the session may see.
	waiting, err := c.store.WaitingCalls(v.Context(), listed+1)
	if err != nil {
		return err
	}
	if page.Waiting, err = review.ShowAll(v.Context(), c.store, waiting[:min(len(waiting), listed)], false); err != nil {
		return err
	}
	schedules, err := c.store.Schedules(v.Context(), listed+1)
	if err != nil {
		return err
	}
	if page.Schedules, err = c.showSchedules(v.Context(), schedules[:min(len(schedules), listed)], false); err != nil {
		return err
	}
	page.MoreWaiting, page.MoreSchedules = len(waiting) > listed, len(schedules) > listed
	if page.Steps, err = c.setup(v.Context()); err != nil {
		return err
	}
	if page.Complaints, err = c.store.OpenComplaints(v.Context()); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "overview", "Overview", page)
}

func rank(groups []store.ActivityGroup) []share {
	shares := make([]share, len(groups))
	for i, group := range groups {
		shares[i] = share{group, max(1, 100*float64(group.Count)/float64(groups[0].Count)), meanMS(group.ActivityTotal)}
	}
	return shares
}

// span sums the turns of a stretch of time.
type span struct {
	store.ActivityTotal
	// speeds are in order, fastest first.
	speeds []store.ActivitySlice
}

func add(sum *store.ActivityTotal, more store.ActivityTotal) {
	sum.Count += more.Count
	sum.Errors += more.Errors
	sum.Cost += more.Cost
	sum.Unpriced += more.Unpriced
}

func (s *span) include(slice store.ActivitySlice) {
	add(&s.ActivityTotal, slice.ActivityTotal)
	s.speeds = append(s.speeds, slice)
}

func meanMS(total store.ActivityTotal) float64 { return total.TotalMS / float64(max(1, total.Count)) }

// Within is how many milliseconds that share of the turns took at most.
func (s span) Within(share float64) float64 {
	var seen int64
	for _, speed := range s.speeds {
		if seen += speed.Count; seen > 0 && float64(seen) >= share*float64(s.Count) {
			return meanMS(speed.ActivityTotal)
		}
	}
	return 0
}

func (p *overviewView) plot(activity []store.ActivitySlice, labels []string) {
	slices.SortFunc(activity, func(a, b store.ActivitySlice) int {
		return cmp.Compare(meanMS(a.ActivityTotal), meanMS(b.ActivityTotal))
	})
	spans := make([]span, len(labels))
	for _, slice := range activity {
		spans[slice.Span].include(slice)
		p.Total.include(slice)
	}
	p.Turns = newChart("Questions", labels, spans, axisCount, func(s span) column {
		return column{value: float64(s.Count), Note: count(s.Count) + " questions"}
	})
	p.Errors = newChart("Failed", labels, spans, axisCount, func(s span) column {
		return column{value: float64(s.Errors), Note: count(s.Errors) + " failed"}
	})
	p.Latency = newChart("Time to answer", labels, spans, millis, func(s span) column {
		if s.Count == 0 {
			return column{Note: "no questions"}
		}
		return column{value: s.Within(0.5), behind: s.Within(0.95), Note: "median " + millis(s.Within(0.5)) + ", 95% within " + millis(s.Within(0.95))}
	})
	p.Cost = newChart("Cost", labels, spans, axisPrice, func(s span) column {
		return column{value: s.Cost, Note: money(s.ActivityTotal)}
	})
}
