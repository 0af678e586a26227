package admin

import (
	"net/http"

	"github.com/errandbot/errand/internal/store"
)

type turnsView struct {
	Turns []turnView
	pager
}

// turnView is a turn as the visitor may see it.
type turnView struct {
	store.TraceTurn
	Hidden bool
}

func showTurn(turn store.TraceTurn, showDirect bool) turnView {
	view := turnView{TraceTurn: turn, Hidden: turn.Direct && !showDirect && !turn.Erased}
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

// turns never shows what was asked in a direct message. Its trace does, and records that.
func (c *Console) turns(v *visit) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	turns, err := c.store.TraceTurnsBefore(v.Context(), before, pageSize+1)
	if err != nil {
		return err
	}
	var page turnsView
	turns, page.pager = paginate(v, turns, func(turn store.TraceTurn) int64 { return turn.ID })
	for _, turn := range turns {
		page.Turns = append(page.Turns, showTurn(turn, false))
	}
	return c.render(v, http.StatusOK, "turns", "Turns", page)
}
