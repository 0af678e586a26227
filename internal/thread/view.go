package thread

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// View is a thread as one asker may see it, with this turn's calls so far.
type View struct {
	Prompt agent.Prompt
	// Notices go under the answer, such as the name of a file that was skipped.
	Notices []string
	// History is all that was loaded, shown or not, for judging the size of the thread's memory.
	History []agent.Exchange

	store *store.Store
	turn  *store.Turn
	// seen has the restrictions of the summary.
	seen chat.Provenance

	mu    sync.Mutex
	calls []agent.Call
}

// Add makes a finished call part of the conversation.
func (v *View) Add(call agent.Call) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.calls = append(v.calls, call)
}

// CallView is the tools.Conversation of one call.
type CallView struct {
	view *View
	call agent.Call
	// read and copied are what Quotes returns. The view's lock guards them.
	read, copied []chat.Quote
}

// For returns the view of one call.
func (v *View) For(call agent.Call) *CallView { return &CallView{view: v, call: call} }

func (c *CallView) calls() (calls []agent.Call) {
	for _, exchange := range c.view.Prompt.History {
		calls = append(calls, agent.Calls(exchange.Rounds)...)
	}
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	return append(calls, c.view.calls...)
}

// Seen returns the restrictions of everything that the model or the tool can have read so far.
func (c *CallView) Seen() chat.Provenance {
	seen := c.view.seen
	for _, call := range c.calls() {
		seen = seen.DerivedFrom(call.Provenance)
	}
	return seen
}

// HoldsOutside reports whether the model may have read text from outside the team before it made the call.
func (c *CallView) HoldsOutside() bool {
	return c.view.Prompt.HoldsOutside() || slices.ContainsFunc(c.calls(), func(other agent.Call) bool { return other.Outside && !other.MadeWith(c.call) })
}

// Offered implements tools.Conversation.
func (c *CallView) Offered(url string) bool {
	prompt := &c.view.Prompt
	return tools.HoldsURL(prompt.Question.Text, url) ||
		slices.ContainsFunc(prompt.History, func(exchange agent.Exchange) bool { return !exchange.Outside && tools.HoldsURL(exchange.Text, url) }) ||
		slices.ContainsFunc(c.calls(), func(call agent.Call) bool { return slices.Contains(call.Links, url) })
}

// Files implements tools.Conversation.
func (c *CallView) Files(ctx context.Context) ([]tools.Attached, error) {
	stored, err := c.view.store.WholeTexts(ctx, c.view.turn.Thread, c.view.turn.Seq, agent.LongMessage, maxFiles)
	files := make([]tools.Attached, len(stored))
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	for i, file := range stored {
		c.read = append(c.read, chat.Quote{Message: file.Message, Author: file.Author})
		files[i] = tools.Attached{Name: cmp.Or(file.Name, agent.LongMessageName(file.Seq)), Text: file.Text}
		err = cmp.Or(err, json.Unmarshal(file.Tables, &files[i].Tables))
	}
	return files, err
}

// Results implements tools.Conversation.
func (c *CallView) Results() (results []tools.Earlier) {
	var quotes []chat.Quote
	for _, call := range c.calls() {
		if !call.Failed && call.Result != withheld && call.Result != forgottenResult {
			results, quotes = append(results, tools.Earlier{Tool: call.Name, Text: call.Result}), append(quotes, call.Quotes...)
		}
	}
	slices.SortFunc(quotes, func(a, b chat.Quote) int { return cmp.Compare(a.Message, b.Message) })
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	c.copied = slices.Compact(quotes)
	return results
}

// Quotes returns the messages whose files the tool has read, and those whose words it got through Results.
func (c *CallView) Quotes() (read, copied []chat.Quote) {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	return c.read, c.copied
}
