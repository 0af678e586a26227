// Package docs keeps the team's documents, and holds the tool that searches them.
package docs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

const (
	maxResults    = 5
	maxQueryBytes = 1000
)

type searchInput struct {
	Query string `json:"query" jsonschema:"Words likely to be in the passage"`
}

// Search returns the search_docs tool.
func Search(db *store.Store) *tools.Tool {
	spec := tools.Spec{
		Name:        "search_docs",
		Description: "Search the team's own documents.",
		Effect:      tools.Read,
		Outside:     true,
		Progress:    "Searching the documents",
		Subject:     "query",
	}
	return tools.New(spec, func(ctx context.Context, call tools.Call, in searchInput) (tools.Result, error) {
		if strings.TrimSpace(in.Query) == "" {
			return tools.Result{}, errors.New("query is empty; say what to look for")
		}
		if len(in.Query) > maxQueryBytes {
			return tools.Result{}, fmt.Errorf("the query is %d bytes, and the limit is %d; keep the words that matter", len(in.Query), maxQueryBytes)
		}
		matches, err := db.SearchPassages(ctx, readership(call.Message), in.Query, maxResults)
		if err != nil {
			return tools.Result{}, err
		}
		return present(matches), nil
	})
}

// readership goes by channel ID alone, since anyone can give a channel a name.
func readership(message chat.Message) store.Readership {
	who := store.Readership{Open: !message.Author.Guest && !message.Author.Stranger && !message.Channel.Shared}
	// In these two the caller chooses the ID, too.
	if platform := message.Thread.Platform; platform != chat.API && platform != chat.Terminal {
		who.Channels = []string{message.Thread.Channel, message.Channel.Parent}
	}
	return who
}

func present(matches []store.Match) tools.Result {
	if len(matches) == 0 {
		return tools.Result{Text: "No document that is open here has those words. Try others."}
	}
	var result tools.Result
	var passages []string
	for _, match := range matches {
		source := tools.Source{Title: match.Document}
		if match.Label != "" {
			source.Title += ", " + match.Label
		}
		passages = append(passages, "**"+source.Title+"**\n"+match.Text)
		if !slices.Contains(result.Sources, source) {
			result.Sources = append(result.Sources, source)
		}
	}
	result.Text = strings.Join(passages, "\n\n")
	return result
}
