package admin

import (
	"fmt"
	"net/http"
	"unicode/utf8"

	"github.com/errandbot/errand/internal/store"
)

type notesView struct {
	Name  string
	Notes []store.RoomNote
	pager
}

func (c *Console) notes(v *visit) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	page := notesView{Name: v.name()}
	if page.Notes, err = c.store.FindNotes(v.Context(), page.Name, before, pageSize+1); err != nil {
		return err
	}
	page.Notes, page.pager = paginate(v, page.Notes, func(note store.RoomNote) int64 { return note.ID })
	var private []int64
	for i, note := range page.Notes {
		if !note.Private {
			continue
		}
		if private = append(private, note.ID); !v.session.ShowsDirect {
			page.Notes[i].Text = ""
		}
	}
	if err := c.recordList(v, "notes", private, false); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "notes", "Notes", page)
}

func (c *Console) deleteNote(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	err = c.apply(v, func(tx *store.Store) (change, error) {
		note, err := tx.TakeNote(v.Context(), id)
		return change{
			action: "note deleted", subject: fmt.Sprintf("note %d of %s %s in %s", id, note.Platform, note.User, note.Channel),
			before: fmt.Sprintf("%d characters", utf8.RuneCountInString(note.Text)), after: "deleted",
		}, err
	})
	return c.done(v, err, fmt.Sprintf("Note %d is deleted.", id))
}
