// Package read is the read tool, which opens the thread's sources.
package read

import (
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
		switch query := source.ParseQuery(in.Find); {
		case err != nil:
			return tools.Result{}, err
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
	}))
}
