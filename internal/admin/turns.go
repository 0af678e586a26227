package admin

import (
	"net/http"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

type turnsView struct {
	filterForm
	Turns []turnView
	pager
}

// Choices are the form's fields that are ticked.
func (p turnsView) Choices() choices {
	thumb := func(rating string) string { return map[string]string{"up": "helpful", "down": "not helpful"}[rating] }
	return choices{
		newChoice("Outcome", "outcome", p.Filter.Outcome, review.Outcomes, asItIs), newChoice("Rating", "rating", p.Filter.Rating, review.Ratings, thumb),
		newChoice("Kind", "kind", p.Filter.Kind, review.Kinds, asItIs), p.platforms(),
	}
}

// turnView is a turn as the visitor may see it.
type turnView struct {
	store.TurnDetails
	store.TurnLabels
	Hidden bool
}

func showTurn(turn store.TurnDetails, labels store.TurnLabels, showDirect bool) turnView {
	view := turnView{TurnDetails: turn, TurnLabels: labels, Hidden: turn.Direct && !showDirect && !turn.Erased}
	if turn.Direct && !showDirect {
		view.Question, view.Answer, view.Asked, view.Comments = nil, nil, "", nil
	}
	return view
}

// Took is empty while the turn is unfinished.
func (t turnView) Took() string {
	if t.Finished == nil {
		return ""
	}
	return millis(t.Finished.Sub(t.Created).Seconds() * 1000)
}

// showTurns makes the rows of a list, and records the look if some are private.
func (c *Console) showTurns(v *visit, turns []store.TurnDetails, list string, searched bool) (views []turnView, err error) {
	var ids, private []int64
	for _, turn := range turns {
		if ids = append(ids, turn.ID); turn.Direct {
			private = append(private, turn.ID)
		}
	}
	labels, err := c.store.TurnLabels(v.Context(), ids)
	if err != nil {
		return nil, err
	}
	for _, turn := range turns {
		views = append(views, showTurn(turn, labels[turn.ID], v.session.ShowsDirect))
	}
	return views, c.recordList(v, list, private, searched)
}

func (c *Console) turns(v *visit) (err error) {
	if better, untidy := tidied(v); untidy {
		return v.redirect(better)
	}
	var page turnsView
	if page.filterForm, err = c.filterForm(v); err != nil {
		return err
	}
	if page.Problem != "" {
		return c.render(v, http.StatusBadRequest, "turns", "Conversations", page)
	}
	turns, err := review.FindTurns(v.Context(), c.store, page.Filter, pageSize+1)
	if err != nil {
		return err
	}
	turns, page.pager = paginate(v, turns, func(turn store.TurnDetails) int64 { return turn.ID })
	if page.Turns, err = c.showTurns(v, turns, page.Filter.Describe("turns"), page.Filter.Words != ""); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "turns", "Conversations", page)
}
