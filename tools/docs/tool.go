package docs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/docs/internal/passage"
)

type searchInput struct {
	Query string `json:"query" jsonschema:"A question, or key words"`
}

// Tool returns the search_docs tool.
func (l *Library) Tool() *tools.Tool {
	spec := tools.Spec{
		Name:        tools.SearchDocs,
		Description: "Search the team's own documents.",
		Effect:      tools.Read,
		Outside:     true,
		Progress:    "Searching the documents",
		Subject:     "query",
		Useful:      func(has tools.Stock) bool { return has.Documents },
	}
	return tools.New(spec, func(ctx context.Context, call tools.Call, in searchInput) (tools.Result, error) {
		if strings.TrimSpace(in.Query) == "" {
			return tools.Result{}, errors.New("query is empty; say what to look for")
		}
		if len(in.Query) > MaxQueryBytes {
			return tools.Result{}, fmt.Errorf("the query is %d bytes, and the limit is %d; keep the words that matter", len(in.Query), MaxQueryBytes)
		}
		found, err := l.Search(ctx, call.Question, in.Query)
		if err != nil {
			return tools.Result{}, err
		}
		if call.Kind == chat.Volunteered && !found.Near {
			found.Matches = nil // so no model is asked
		}
		return found.result(), nil
	})
}

// result is what a model is shown of a search, with its sources and provenance.
func (f Found) result() tools.Result {
	switch {
	case f.Closed:
		return tools.Result{Text: "No document is open to this person here. An admin can change that with `bot docs audience`."}
	case len(f.Matches) == 0:
		return tools.Result{Text: "No document that is open here has those words. Try others."}
	}
	result := tools.Result{Page: true}
	parts := []string{"The best passages follow. `read` opens a whole document by its name or link."}
	if !f.Near {
		parts[0] = "These passages are the nearest, but may not be about that. `read` opens a whole document by its name or link."
	}
	for _, match := range f.Matches {
		source := sourceOf(match)
		if !slices.Contains(result.Sources, source) {
			result.Sources = append(result.Sources, source)
		}
		if !slices.Contains(result.Provenance.Collections, match.Collection) {
			result.Provenance.Collections = append(result.Provenance.Collections, match.Collection)
		}
		heading := "**" + source.Title + "**"
		if match.Context != "" {
			heading += " (in " + match.Context + ")"
		}
		if source.URL != "" && source.URL != source.Title {
			heading += " " + source.URL
		}
		if match.StaleSince != nil {
			heading += "\n" + tools.StaleNote(*match.StaleSince)
		}
		parts = append(parts, heading+"\n"+match.Text)
	}
	result.Text = strings.Join(parts, "\n\n")
	return result
}

func sourceOf(match store.Match) tools.Source {
	source := tools.Source{Title: match.Document, URL: match.Link}
	if match.Document == match.Link { // a web page, whose address makes a poor title
		page, _, _ := strings.Cut(match.Context, passage.Separator)
		source.Title = cmp.Or(textutil.JoinFilled([]string{match.Label, page}, " – "), match.Link)
	} else if match.Label != "" {
		source.Title += ", " + match.Label
	}
	if match.Link != "" && match.Anchor != "" {
		source.URL += (&url.URL{Fragment: match.Anchor}).String()
	}
	return source
}
