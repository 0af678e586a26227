package admin

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/errandbot/errand/internal/store"
)

type threadView struct {
	// Turn is the one by which the thread was reached.
	Turn     store.TurnDetails
	Private  bool
	Hidden   bool
	Messages []store.Said
	// Earlier and Later are the addresses of other pages, or empty.
	Earlier, Later string
}

// turnOf finds the turn that the page's path names.
func (c *Console) turnOf(v *visit) (id int64, at store.TurnPlace, err error) {
	if id, err = v.id(); err != nil {
		return 0, at, err
	}
	if at, err = c.store.TurnPlace(v.Context(), id); errors.Is(err, store.ErrNotFound) {
		err = refusal{http.StatusNotFound, fmt.Sprintf("There is no turn %d.", id)}
	}
	return id, at, err
}

// safeLink passes only what a platform's own link looks like.
func safeLink(link string) string {
	if !strings.HasPrefix(link, "https://") {
		return ""
	}
	return link
}

func (c *Console) thread(v *visit) error {
	ctx := v.Context()
	id, at, err := c.turnOf(v)
	if err != nil {
		return err
	}
	turns, err := c.store.Turns(ctx, id)
	if err != nil {
		return err
	}
	page := threadView{Turn: turns[0], Private: at.Private, Hidden: at.Private && !v.session.ShowsDirect}
	page.Turn.Link, page.Turn.Question, page.Turn.Answer = safeLink(page.Turn.Link), nil, nil
	if page.Hidden {
		return c.render(v, http.StatusOK, "thread", "Conversation", page)
	}

	from, err := c.store.SeqBefore(ctx, at.Thread, int32(at.Seq), pageSize/2)
	if err != nil {
		return err
	}
	if given := v.FormValue("from"); given != "" {
		seq, err := strconv.ParseInt(given, 10, 32)
		if err != nil {
			return refusal{http.StatusBadRequest, `"from" must be the number of a message.`}
		}
		from = int32(seq)
	}
	if page.Messages, err = c.store.Conversation(ctx, at.Thread, from, math.MaxInt32, pageSize+1); err != nil {
		return err
	}
	if len(page.Messages) > pageSize {
		page.Messages, page.Later = page.Messages[:pageSize], fmt.Sprint("?from=", page.Messages[pageSize].Seq)
	}
	if earlier, err := c.store.SeqBefore(ctx, at.Thread, from, pageSize); err != nil {
		return err
	} else if earlier < from {
		page.Earlier = fmt.Sprint("?from=", earlier)
	}
	if at.Private {
		if err := c.recordLook(v, id, "opened the conversation"); err != nil {
			return err
		}
	}
	return c.render(v, http.StatusOK, "thread", "Conversation", page)
}
