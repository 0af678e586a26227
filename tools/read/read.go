// Package read is the read tool, which opens the thread's sources and the team's documents.
package read

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/tools"
)

type input struct {
	Source string `json:"source"`
	Find   string `json:"find,omitempty" jsonschema:"Words"`
	From   int    `json:"from,omitempty" jsonschema:"Byte"`
}

// New returns the tool.
func New() *tools.Tool {
	return tools.New(tools.Spec{
		Name:        "read",
		Description: "Open or search this thread's files, pages and results, or a link to a message here.",
		Effect:      tools.Read,
		Outside:     true,
		Timeout:     2 * time.Minute, // a large source may have to wait for memory
		Progress:    "Reading",
		Subject:     "source",
	}, withSkills(func(ctx context.Context, call tools.Call, in input) (tools.Result, error) {
		s, err := call.Conversation.Open(ctx, in.Source)
		if err != nil {
			return tools.Result{}, err
		}
		result, err := show(s, in)
		if s.Document != nil && err == nil {
			result = cite(result, s)
		}
		return result, err
	}))
}

func show(s source.Source, in input) (tools.Result, error) {
	switch query := source.ParseQuery(in.Find); {
	case s.HasPictures && s.Text == "":
		return tools.Result{Text: "The image follows.", Image: s.Name}, nil
	case in.From < 0 || in.From >= len(s.Text):
		return tools.Result{}, fmt.Errorf("from must be below %d, where it ends", len(s.Text))
	case len(query) > 0:
		return tools.Result{Text: s.Find(query, in.From), PartOf: s.Name, Page: s.IsPage}, nil
	}
	result := tools.Result{Text: s.Page(in.From, source.PageBytes), PartOf: s.Name, Page: s.IsPage}
	if s.HasPictures && in.From == 0 {
		result.Image = s.Name
	}
	return result, nil
}

// cite has one of the team's documents listed under the answer, as a page is that the model chose to open.
func cite(result tools.Result, s source.Source) tools.Result {
	result.Address, result.Sources = cmp.Or(s.Document.Link, s.Name), []tools.Source{{Title: s.Name, URL: s.Document.Link}}
	if since := s.Document.StaleSince; since != nil {
		result.Text = tools.StaleNote(*since) + "\n" + result.Text
	}
	return result
}
