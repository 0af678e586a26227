package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	spendPath   = "/admin/spend"
	monthLayout = "2006-01"
)

// spendQuery is a page's address, read. Its periods are the days and months of UTC, as those of the caps are.
type spendQuery struct {
	review.Spending
	// Period is a month or a day, and PeriodName the same in words.
	Period, PeriodName string
}

func readSpendQuery(v *visit) (q spendQuery, err error) {
	q.Period = cmp.Or(v.field("period"), time.Now().UTC().Format(monthLayout))
	if day, err := time.Parse(time.DateOnly, q.Period); err == nil {
		q.Days, q.PeriodName = daysOf(policy.Day, day), day.Format("2 January 2006")
	} else if month, err := time.Parse(monthLayout, q.Period); err == nil {
		q.Days, q.PeriodName = daysOf(policy.Month, month), month.Format("January 2006")
	} else {
		return q, refusal{http.StatusBadRequest, "The period must be a month, such as 2027-01, or a day, such as 2027-01-31."}
	}
	if q.By = cmp.Or(store.Dimension(v.field("by")), store.ByPerson); !slices.Contains(spendDimensions, q.By) {
		return q, refusal{http.StatusBadRequest, `"by" must be person, channel, model or trigger.`}
	}
	if key := v.field("id"); key != "" {
		q.Of = store.Spender{Per: q.By, Platform: v.field("platform"), Key: key}
		if q.By == review.ByTrigger {
			q.Of.Per = store.ByPerson // which is how it is charged
		}
	}
	return q, nil
}

var spendDimensions = []store.Dimension{store.ByPerson, store.ByChannel, store.ByModel, review.ByTrigger}

func daysOf(period policy.Period, t time.Time) store.Days {
	from, until := period.Around(t)
	return store.Days{From: from, Until: until}
}

func dimensionOf(who store.Spender) string {
	if review.IsTrigger(who) {
		return string(review.ByTrigger)
	}
	return string(who.Per)
}

func spendFields(period string, of store.Spender) url.Values {
	return url.Values{"period": {period}, "by": {dimensionOf(of)}, "platform": {of.Platform}, "id": {of.Key}}
}

// fields are the page's own, for another period.
func (q spendQuery) fields(period string) url.Values {
	return spendFields(period, cmp.Or(q.Of, store.Spender{Per: q.By}))
}

// Periods are today, and the months around the one on show.
func (q spendQuery) Periods() (links []link) {
	now := time.Now().UTC()
	add := func(name, period string) {
		links = append(links, link{name, address(spendPath, q.fields(period)), period == q.Period})
	}
	shown, _ := policy.Month.Around(q.Days.From)
	add("← "+shown.AddDate(0, -1, 0).Format("Jan"), shown.AddDate(0, -1, 0).Format(monthLayout))
	if shown.Format(monthLayout) != now.Format(monthLayout) {
		add(shown.Format("Jan 2006"), shown.Format(monthLayout))
	}
	if next := shown.AddDate(0, 1, 0); next.Format(monthLayout) < now.Format(monthLayout) {
		add(next.Format("Jan")+" →", next.Format(monthLayout))
	}
	add("This month", now.Format(monthLayout))
	add("Today", now.Format(time.DateOnly))
	return links
}

// Dimensions are the ways to divide everyone's spending.
func (q spendQuery) Dimensions() (links []link) {
	for _, by := range spendDimensions {
		links = append(links, link{"By " + string(by), address(spendPath, spendFields(q.Period, store.Spender{Per: by})), by == q.By})
	}
	return links
}

// ExportURL carries the page's choice to the export.
func (q spendQuery) ExportURL() string { return address(spendPath+"/export", q.fields(q.Period)) }

// TurnsURL lists the conversations behind the page.
func (q spendQuery) TurnsURL() string {
	query := url.Values{"since": {q.Days.From.Format(time.RFC3339)}, "until": {q.Days.Until.Format(time.RFC3339)}, "platform": {q.Of.Platform}}
	query.Set(strings.Replace(string(q.Of.Per), string(store.ByPerson), "user", 1), q.Of.Key)
	if q.By == review.ByTrigger {
		query.Set("kind", string(chat.Triggered))
	}
	return address("/admin/turns", query)
}

type spendView struct {
	spendQuery
	// Whole is the spender on show, or the installation.
	Whole spender
	Chart chart
	Rows  []spender
	// More counts the rows that only the export has.
	More int64
}

// spender is a row of the page. Width is a percentage of the first row's spending.
type spender struct {
	store.Share
	Name, URL string
	Width     float64
	Caps      []capUse
}

// Capped says that some row has a cap.
func (p spendView) Capped() bool {
	return slices.ContainsFunc(p.Rows, func(row spender) bool { return len(row.Caps) > 0 })
}

func (c *Console) spend(v *visit) error {
	const listed = 100

	ctx := v.Context()
	q, err := readSpendQuery(v)
	if err != nil {
		return err
	}
	var shares []store.Share
	var days []store.Spent
	// On a large installation each of these takes a good part of a page's time.
	var reading errgroup.Group
	reading.Go(func() (err error) { shares, err = q.Shares(ctx, c.store); return err })
	reading.Go(func() (err error) { days, err = q.ByDay(ctx, c.store); return err })
	if err := reading.Wait(); err != nil {
		return err
	}
	whole := store.Share{Spender: q.Of}
	for _, day := range days {
		whole.Spent = review.Add(whole.Spent, day)
	}
	page := spendView{spendQuery: q, Chart: spendChart(q.Days.From, days, whole.Cost > 0), More: int64(max(len(shares)-listed, 0))}
	rows, err := c.spenders(ctx, q, append([]store.Share{whole}, shares[:min(len(shares), listed)]...))
	if err != nil {
		return err
	}
	if err := c.addCaps(ctx, rows[:1]); err != nil {
		return err
	}
	if page.Whole, page.Rows = rows[0], rows[1:]; q.Of.Per == "" { // elsewhere a row is only a part of what its caps count
		if err := c.addCaps(ctx, page.Rows); err != nil {
			return err
		}
	}
	for i, row := range page.Rows {
		if page.Rows[i].Width = 100 * float64(row.Tokens) / float64(max(page.Rows[0].Tokens, 1)); page.Rows[0].Cost > 0 {
			page.Rows[i].Width = 100 * row.Cost / page.Rows[0].Cost
		}
	}
	return c.render(v, http.StatusOK, "spend", "Spend", page)
}

func (c *Console) spenders(ctx context.Context, q spendQuery, shares []store.Share) ([]spender, error) {
	who := make([]store.Spender, len(shares))
	for i, share := range shares {
		who[i] = share.Spender
	}
	names, err := c.store.NamesOf(ctx, who)
	rows := make([]spender, len(names))
	for i, share := range shares[:len(names)] {
		row := spender{Share: share, Name: textutil.Excerpt(share.Key, 80), URL: address(spendPath, spendFields(q.Period, share.Spender))}
		switch name := names[i]; {
		case review.IsTrigger(share.Spender): // its ID says what it is
		case share.Per == store.ByPerson:
			row.Name = cmp.Or(textutil.Excerpt(name.User, 60), row.Name)
		case share.Per == store.ByChannel && share.Key == "":
			row.Name, row.URL = "All threads", ""
		case share.Per == store.ByChannel && name.Direct && name.Channel == "" && name.User != "":
			row.Name = "Direct message: " + textutil.Excerpt(name.User, 60)
		case share.Per == store.ByChannel:
			row.Name = place(share.Key, name.Channel, false)
		}
		rows[i] = row
	}
	return rows, err
}

// spendChart plots cost or, where nothing has a price, tokens.
func spendChart(from time.Time, days []store.Spent, priced bool) chart {
	labels := make([]string, len(days))
	for i := range days {
		labels[i] = from.AddDate(0, 0, i).Format("2 Jan")
	}
	if !priced {
		return newChart("Tokens", labels, days, axisCount, func(s store.Spent) column { return column{value: float64(s.Tokens), Note: count(s.Tokens) + " tokens"} })
	}
	return newChart("Cost", labels, days, axisPrice, func(s store.Spent) column { return column{value: s.Cost, Note: cost(s)} })
}

func (c *Console) exportSpending(v *visit) error {
	q, err := readSpendQuery(v)
	if err != nil {
		return err
	}
	shares, err := q.Shares(v.Context(), c.store)
	if err != nil {
		return err
	}
	rows, err := c.spenders(v.Context(), q, shares)
	if err != nil {
		return err
	}
	detail := fmt.Sprintf("spending in %s by %s", q.Period, q.By)
	if q.Of.Per != "" {
		detail = fmt.Sprintf("spending in %s of %s %q", q.Period, q.By, q.Of.Platform+" "+q.Of.Key)
	}
	if err := c.record(v, store.Event{Action: "export", Detail: detail}); err != nil {
		return err
	}
	table := review.AppendCSV(nil, "period", "per", "platform", "id", "name", "tokens", "unpriced_tokens", "cost")
	for _, row := range rows {
		table = review.AppendCSV(table, q.Period, dimensionOf(row.Spender), row.Platform, row.Key, row.Name,
			strconv.FormatInt(row.Tokens, 10), strconv.FormatInt(row.Unpriced, 10), strconv.FormatFloat(row.Cost, 'f', 6, 64))
	}
	file := download{w: v.w, mediaType: csvType, name: "errand-spending-" + q.Period + ".csv"}
	_, _ = file.Write(table) // It fails only if the visitor has left.
	return nil
}
