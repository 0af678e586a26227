package admin

import (
	"net/http"

	"github.com/errandbot/errand/internal/store"
)

type eventsView struct {
	Filter  store.EventFilter
	Actions []string
	Events  []store.AuditEvent
	pager
}

func (c *Console) events(v *visit) error {
	if better, untidy := tidied(v); untidy {
		return v.redirect(better)
	}
	before, err := v.before()
	if err != nil {
		return err
	}
	page := eventsView{Filter: store.EventFilter{Action: v.field("action"), Text: v.field("q")}}
	if page.Actions, err = c.store.EventActions(v.Context()); err != nil {
		return err
	}
	if page.Events, err = c.store.FindEvents(v.Context(), page.Filter, before, pageSize+1); err != nil {
		return err
	}
	page.Events, page.pager = paginate(v, page.Events, func(event store.AuditEvent) int64 { return event.ID })
	return c.render(v, http.StatusOK, "events", "Events", page)
}
