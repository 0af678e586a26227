package admin

import (
	"net/http"
	"strings"

	"github.com/errandbot/errand/internal/review"
	"github.com/errandbot/errand/internal/store"
)

type turnsView struct {
	Turns []turnView
	// Words is the search, and Problem what is wrong with it.
	Words, Problem string
	pager
}

// turnView is a turn as the visitor may see it.
type turnView struct {
	store.TurnDetails
	Hidden bool
}

func showTurn(turn store.TurnDetails, showDirect bool) turnView {
	view := turnView{TurnDetails: turn, Hidden: turn.Direct && !showDirect && !turn.Erased}
	if turn.Direct && !showDirect {
		view.Question, view.Answer = nil, nil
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

// turns never shows or searches what was asked in a direct message. Its trace does, and records that.
func (c *Console) turns(v *visit) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	page := turnsView{Words: strings.TrimSpace(v.FormValue("q"))}
	filter := review.Filter{Words: page.Words, Before: before}
	if err := filter.Check(); err != nil {
		page.Problem = err.Error()
		return c.render(v, http.StatusBadRequest, "turns", "Turns", page)
	}
	var turns []store.TurnDetails
	if page.Words == "" {
		turns, err = c.store.TurnsBefore(v.Context(), before, pageSize+1)
	} else {
		turns, err = review.FindTurns(v.Context(), c.store, filter, pageSize+1)
	}
	if err != nil {
		return err
	}
	turns, page.pager = paginate(v, turns, func(turn store.TurnDetails) int64 { return turn.ID })
	for _, turn := range turns {
		page.Turns = append(page.Turns, showTurn(turn, false))
	}
	return c.render(v, http.StatusOK, "turns", "Turns", page)
}
