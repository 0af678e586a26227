package admin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

type traceView struct {
	turnView
	// HidesSome says that something is hidden, as the calls of a personal account are even in a public channel.
	HidesSome bool
	// Said is the question with its files, and Shown the rest of the prompt. Either is nil if it is hidden or not kept.
	Said                  *store.Said
	Shown                 *shownView
	Complaints            []store.Complaint
	Steps                 []step
	Ratings               []store.Rating
	Events                []store.AuditEvent
	Input, Cached, Output int64
	Spent                 store.ActivityTotal
}

// step is a model call or a tool call, on the turn's timeline.
type step struct {
	Model *store.ModelCall
	Spent store.ActivityTotal
	Call  *review.Call

	start, end time.Time
	// Offset is the time since the question, and Waited the time until a decision, in milliseconds.
	Offset, Waited float64
	// The bar has a pale part for the wait, from Left, and a solid one, from Active; all in percent of the turn.
	Left, Pale, Active, Width float64
}

func (c *Console) trace(v *visit) error {
	ctx := v.Context()
	id, at, err := c.turnOf(v)
	if err != nil {
		return err
	}
	trace, err := c.store.Trace(ctx, id)
	if err != nil {
		return err
	}
	// A channel may have been made private since, and the trace shows other messages of its thread.
	private := at.Private || slices.ContainsFunc(trace.Calls, func(call store.Call) bool { return call.Direct })
	if private && v.session.ShowsDirect {
		if err := c.recordLook(v, id, "opened the trace"); err != nil {
			return err
		}
	}
	page := showTrace(trace, private, v.session.ShowsDirect)
	if page.HidesSome = private && !v.session.ShowsDirect; !at.Private || v.session.ShowsDirect {
		if err := c.addContext(ctx, &page, at); err != nil {
			return err
		}
	}
	return c.render(v, http.StatusOK, "trace", fmt.Sprintf("Turn %d", id), page)
}

func (c *Console) addContext(ctx context.Context, page *traceView, at store.TurnPlace) (err error) {
	if page.Shown, err = c.shown(ctx, at); err != nil {
		return err
	}
	if page.Complaints, err = c.store.TurnComplaints(ctx, page.ID); err != nil {
		return err
	}
	said, err := c.store.Conversation(ctx, at.Thread, int32(at.Seq), int32(at.Seq), 1)
	if len(said) > 0 {
		page.Said = &said[0]
	}
	return err
}

func showTrace(trace store.Trace, private, showDirect bool) traceView {
	page := traceView{turnView: showTurn(trace.TurnDetails, store.TurnLabels{}, showDirect), Ratings: trace.Ratings, Events: trace.Events}
	page.Link = safeLink(page.Link)
	for _, call := range trace.ModelCalls {
		if call.Error != "" && private && !showDirect {
			call.Error = "The error is hidden, since it may quote the conversation."
		}
		var spent store.ActivityTotal
		if call.Cost == nil {
			spent.Unpriced = 1
		} else {
			spent.Cost = *call.Cost
		}
		add(&page.Spent, spent)
		page.Input, page.Cached, page.Output = page.Input+call.Input, page.Cached+call.Cached, page.Output+call.Output
		end := call.Started.Add(time.Duration(call.DurationMS * float64(time.Millisecond)))
		page.Steps = append(page.Steps, step{Model: &call, Spent: spent, start: call.Started, end: end})
	}
	for _, call := range trace.Calls {
		call.Direct = call.Direct || trace.Direct
		end := time.Now()
		if call.Finished != nil {
			end = *call.Finished
		}
		page.Steps = append(page.Steps, step{Call: new(review.Show(call, showDirect)), start: call.Started, end: end})
	}
	layOut(page.Steps, trace.TurnDetails)
	return page
}

func layOut(steps []step, turn store.TurnDetails) {
	slices.SortStableFunc(steps, func(a, b step) int { return a.start.Compare(b.start) })
	span := time.Millisecond
	if turn.Finished != nil {
		span = max(span, turn.Finished.Sub(turn.Created))
	}
	for _, s := range steps {
		span = max(span, s.end.Sub(turn.Created))
	}
	const thinnest = 0.8
	at := func(t time.Time) float64 { return 100 * max(0, t.Sub(turn.Created).Seconds()) / span.Seconds() }
	for i := range steps {
		s := &steps[i]
		active := s.start
		if s.Call != nil && s.Call.Decided != nil {
			active = *s.Call.Decided
		}
		s.Offset, s.Waited = max(0, s.start.Sub(turn.Created).Seconds()*1000), active.Sub(s.start).Seconds()*1000
		s.Left, s.Active = at(s.start), min(100-thinnest, at(active))
		s.Pale, s.Width = at(s.end)-s.Left, max(thinnest, at(s.end)-s.Active)
	}
}
