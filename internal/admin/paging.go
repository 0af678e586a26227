package admin

import (
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
)

// pager holds the addresses around a page of a list. Either may be empty.
type pager struct {
	Newest, Older string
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

// paginate takes one row more than a page holds as the sign that there are older ones.
func paginate[Row any](v *visit, rows []Row, id func(Row) int64) ([]Row, pager) {
	var around pager
	query := v.URL.Query()
	if query.Has("before") {
		query.Del("before")
		around.Newest = address(v.URL.Path, query)
	}
	if len(rows) > pageSize {
		rows = rows[:pageSize]
		query.Set("before", strconv.FormatInt(id(rows[pageSize-1]), 10))
		around.Older = address(v.URL.Path, query)
	}
	return rows, around
}

// address leaves out what is empty.
func address(path string, query url.Values) string {
	query = maps.Clone(query)
	maps.DeleteFunc(query, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
