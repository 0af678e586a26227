package admin

import (
	"fmt"
	"net/http"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

type callsView struct {
	filterForm
	Tools []store.ActivityGroup
	Calls []review.Call
	pager
}

// Choices are the form's fields that are ticked.
func (p callsView) Choices() choices {
	return choices{newChoice("Status", "status", p.Filter.Status, review.Statuses, asItIs), p.platforms()}
}

func (c *Console) calls(v *visit) (err error) {
	if better, untidy := tidied(v); untidy {
		return v.redirect(better)
	}
	var page callsView
	if page.filterForm, err = c.filterForm(v); err != nil {
		return err
	}
	if page.Tools, err = c.store.Busiest(v.Context(), store.ByTool, c.lastWeek(), suggestions); err != nil {
		return err
	}
	if page.Problem != "" {
		return c.render(v, http.StatusBadRequest, "calls", "Tool calls", page)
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
	var private []int64
	for _, call := range page.Calls {
		if call.Direct {
			private = append(private, call.ID)
		}
	}
	if err := c.recordList(v, page.Filter.Describe("calls"), private, page.Filter.Words != ""); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "calls", "Tool calls", page)
}

func (c *Console) exportCalls(v *visit) error {
	filter, err := c.filter(v)
	if err != nil {
		return refusal{http.StatusBadRequest, "This filter cannot be used: " + err.Error() + "."}
	}
	format := review.Format(v.PostFormValue("format"))
	mediaType, known := map[review.Format]string{review.CSV: csvType, review.JSONLines: "application/jsonl"}[format]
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
