package admin

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools/docs"
)

// trialView is a search of the documents, as someone in a channel would get it.
type trialView struct {
	Query, Place, As, Groups string
	Channels                 []store.KnownChannel
	Problem                  string
	Found                    *docs.Found
}

// Askers are those whom a search can be tried as.
func (p trialView) Askers() []option {
	return []option{{"A member", "", p.As == ""}, {"A guest", "guest", p.As == "guest"}, {"Nobody: a help channel or trigger", "unasked", p.As == "unasked"}}
}

func (c *Console) trial(v *visit) (err error) {
	page := trialView{Query: v.field("q"), Place: v.field("channel"), As: v.field("as"), Groups: v.field("groups")}
	if page.Channels, err = c.store.KnownChannels(v.Context()); err != nil {
		return err
	}
	if page.Query == "" {
		return c.render(v, http.StatusOK, "trial", "Try a search", page)
	}
	asker, err := c.askerIn(v.Context(), page)
	if err != nil {
		page.Problem = c.options.Redactor.String(err.Error())
		return c.render(v, http.StatusBadRequest, "trial", "Try a search", page)
	}
	found, err := c.options.Library.Search(v.Context(), asker, page.Query)
	if err != nil {
		return err
	}
	documents := make([]store.Document, len(found.Matches))
	for i, match := range found.Matches {
		documents[i] = store.Document{Collection: match.Collection, Name: match.Document}
	}
	if err := c.recordReading(v, documents...); err != nil {
		return err
	}
	page.Found = &found
	return c.render(v, http.StatusOK, "trial", "Try a search", page)
}

// askerIn asks the platform about the channel, since its server and whether outsiders share it both count. Its error is for the visitor.
func (c *Console) askerIn(ctx context.Context, trial trialView) (q chat.Question, err error) {
	if trial.Place == string(chat.API) {
		q.Thread.Platform = chat.API
		return q, nil
	}
	room, err := roomAt(policy.Place(trial.Place))
	if err != nil {
		return q, err
	}
	i := slices.IndexFunc(c.options.Services, func(s chat.Service) bool { return s.Platform() == room.Platform })
	if i < 0 {
		return q, fmt.Errorf("%s is not connected", platformName(string(room.Platform)))
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	if q.Message, err = c.options.Services[i].Locate(ctx, room.Channel); err != nil {
		return q, fmt.Errorf("that channel cannot be looked up: %w", err)
	}
	q.Kind, q.Traits, q.Author = chat.Asked, c.options.Services[i].Traits(), chat.Person{Guest: trial.As == "guest"}
	for group := range strings.FieldsSeq(strings.ReplaceAll(trial.Groups, ",", " ")) {
		q.Author.Groups = append(q.Author.Groups, strings.TrimPrefix(group, string(room.Platform)+":"))
	}
	if trial.As == "unasked" {
		q.Kind = chat.Volunteered
	}
	return q, nil
}
