package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/errandbot/errand/internal/store"
)

// noticeCookie carries the outcome of a change to the page that follows it.
const noticeCookie = "errand_notice"

var errChanged = refusal{http.StatusConflict, "It has been changed or removed since you opened the page, so nothing was done. Go back to see how it is now."}

// record adds an event in the name of the visit's admin.
func (c *Console) record(v *visit, event store.Event) error {
	event.Actor = v.actor()
	return c.log.Record(v.Context(), event)
}

// recordLook comes before a page shows private content. What cannot be recorded is not shown.
func (c *Console) recordLook(v *visit, turn int64, detail string) error {
	return c.record(v, store.Event{Action: "dm-view", Detail: detail, Turn: turn})
}

// recordList is recordLook for a list, given its private rows. It also records a search
// that found none, since that is something learnt about them too.
func (c *Console) recordList(v *visit, list string, private []int64, searched bool) error {
	if !v.session.ShowsDirect || len(private) == 0 && !searched {
		return nil
	}
	return c.recordLook(v, 0, fmt.Sprintf("listed %s; private: %v", list, private))
}

// commit makes a change together with its event, or neither.
func (c *Console) commit(ctx context.Context, event store.Event, change func(tx *store.Store) error) error {
	return c.store.InTx(ctx, func(tx *store.Store) error {
		if err := change(tx); err != nil {
			return err
		}
		return c.log.In(tx).Record(ctx, event)
	})
}

// change is what an admin did to one thing. It goes into an event, which cannot
// be erased, so it describes things by their IDs and quotes nobody's words.
type change struct {
	action, subject, before, after string
	turn                           int64
}

// apply commits a change together with its event. Apply must find things as the
// admin saw them, or return store.ErrNotFound: someone else has then come first.
func (c *Console) apply(v *visit, apply func(tx *store.Store) (change, error)) error {
	err := c.store.InTx(v.Context(), func(tx *store.Store) error {
		made, err := apply(tx)
		if err != nil {
			return err
		}
		detail := fmt.Sprintf("%s: %s → %s", made.subject, made.before, made.after)
		return c.log.In(tx).Record(v.Context(), store.Event{Actor: v.actor(), Action: made.action, Detail: detail, Turn: made.turn})
	})
	if errors.Is(err, store.ErrNotFound) {
		return errChanged
	}
	return err
}

// done returns to the form's page, with a notice, unless the change failed.
func (c *Console) done(v *visit, err error, notice string) error {
	if err != nil {
		return err
	}
	c.setCookie(v, noticeCookie, url.QueryEscape(notice), time.Minute)
	return v.redirect(v.next())
}

// takeNotice returns what done left, once.
func (c *Console) takeNotice(v *visit) string {
	cookie, err := v.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	c.setCookie(v, noticeCookie, "", -time.Second)
	notice, _ := url.QueryUnescape(cookie.Value) // a damaged one is empty
	return notice
}
