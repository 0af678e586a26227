package admin

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// maxTrail keeps an address short. Further back than this, Newer leads to the newest page.
const maxTrail = 40

// pager holds the addresses around a page of a list. Any may be empty.
type pager struct {
	Newest, Newer, Older string
}

// before is the ID that ended the previous page.
func (v *visit) before() (int64, error) {
	if v.FormValue("before") == "" {
		return math.MaxInt64, nil
	}
	id, err := strconv.ParseInt(v.FormValue("before"), 10, 64)
	if err != nil || id < 1 {
		return 0, refusal{http.StatusBadRequest, `"before" must be the number of a row.`}
	}
	return id, nil
}

// paginate takes one row more than a page holds as the sign that there are older ones. Lists are read
// only towards the past, so an address carries the trail of the pages that led to it, the nearest first.
func paginate[Row any](v *visit, rows []Row, id func(Row) int64) ([]Row, pager) {
	query := v.URL.Query()
	trail := strings.Fields(query.Get("before") + " " + query.Get("trail"))
	at := func(trail []string) string {
		before, rest, _ := strings.Cut(strings.Join(trail[:min(len(trail), maxTrail)], " "), " ")
		return address(v.URL.Path, query, url.Values{"before": {before}, "trail": {rest}})
	}
	var around pager
	if len(trail) > 0 {
		around.Newer = at(trail[1:])
	}
	if len(trail) > 1 {
		around.Newest = at(nil)
	}
	if len(rows) > pageSize {
		rows = rows[:pageSize]
		around.Older = at(slices.Insert(trail, 0, strconv.FormatInt(id(rows[pageSize-1]), 10)))
	}
	return rows, around
}

// address lets later queries replace the fields of earlier ones, and leaves out what is empty.
func address(path string, queries ...url.Values) string {
	merged := url.Values{}
	for _, query := range queries {
		maps.Copy(merged, query)
	}
	maps.DeleteFunc(merged, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return (&url.URL{Path: path, RawQuery: merged.Encode()}).String()
}
