package admin

import (
	"net/http"

	"github.com/errandbot/errand/internal/store"
)

type eventsView struct {
	Events []store.AuditEvent
	pager
	Chain store.Chain
	// Last is the head's seal, if it is still kept.
	Last     []store.Seal
	Unsealed int64
}

func (c *Console) events(v *visit) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	var page eventsView
	if page.Events, err = c.store.EventsBefore(v.Context(), before, pageSize+1); err != nil {
		return err
	}
	page.Events, page.pager = paginate(v, page.Events, func(event store.AuditEvent) int64 { return event.ID })
	if page.Chain, err = c.store.Chain(v.Context()); err != nil {
		return err
	}
	if page.Last, err = c.store.Seals(v.Context(), page.Chain.Head.Position-1, 1); err != nil {
		return err
	}
	backlog, err := c.store.Backlog(v.Context(), page.Chain.Now)
	if err != nil {
		return err
	}
	page.Unsealed = backlog.Count
	return c.render(v, http.StatusOK, "events", "Events", page)
}
