package admin

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

type feedbackView struct {
	Handled    bool
	Open       int64
	Complaints []complaintView
	pager
}

type complaintView struct {
	store.Complaint
	Of turnView
}

func (c *Console) feedback(v *visit) error {
	ctx, page := v.Context(), feedbackView{Handled: v.FormValue("show") == "handled"}
	before, err := v.before()
	if err != nil {
		return err
	}
	if page.Open, err = c.store.OpenComplaints(ctx); err != nil {
		return err
	}
	complaints, err := c.store.Complaints(ctx, page.Handled, before, pageSize+1)
	if err != nil {
		return err
	}
	complaints, page.pager = paginate(v, complaints, func(complaint store.Complaint) int64 { return complaint.ID })
	var ids []int64
	for _, complaint := range complaints {
		ids = append(ids, complaint.Turn)
	}
	turns, err := c.store.Turns(ctx, ids...)
	if err != nil {
		return err
	}
	views, err := c.showTurns(v, turns, "turns with a thumb down", false)
	if err != nil {
		return err
	}
	for _, complaint := range complaints {
		turn := views[slices.IndexFunc(views, func(turn turnView) bool { return turn.ID == complaint.Turn })]
		if turn.Hidden {
			complaint.Comment = ""
		}
		page.Complaints = append(page.Complaints, complaintView{complaint, turn})
	}
	return c.render(v, http.StatusOK, "feedback", "Feedback", page)
}

func (c *Console) markComplaint(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	made, handled := change{action: "feedback handled", subject: fmt.Sprint("thumb down ", id), before: "open", after: "handled"}, true
	if v.PostFormValue("do") == "reopen" {
		made.action, made.before, made.after, handled = "feedback reopened", made.after, made.before, false
	}
	err = c.apply(v, func(tx *store.Store) (_ change, err error) {
		made.turn, err = tx.MarkComplaint(v.Context(), id, v.seen(), handled)
		return made, err
	})
	return c.done(v, err, fmt.Sprintf("The feedback on turn %d is now %s.", made.turn, made.after))
}
