package thread

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/tools"
)

// View is a thread as one asker may see it, with this turn's calls so far.
type View struct {
	Prompt agent.Prompt
	// Notices go under the answer, such as the name of a file that was skipped.
	Notices []string
	// History is all that was loaded, shown or not, for judging the size of the thread's memory.
	History []agent.Exchange

	rights   Rights
	files    *Files
	turn     *store.Turn
	question chat.Question
	journal  *journal.Journal
	zone     zone
	skills   skill.Set
	// surrounded says that the prompt holds messages that are not in memory.
	surrounded bool
	// closed are the entries that the asker may not read.
	closed []int
	// seen has the restrictions of the summary, and of the sources that are listed with it.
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
	// read and copied are what Quotes returns, and opened has the restrictions of sources. The view's lock guards them.
	read, copied []chat.Quote
	opened       chat.Provenance
	// reserved says that the call has memory for what it opens.
	reserved atomic.Bool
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
	c.view.mu.Lock()
	seen := c.view.seen.DerivedFrom(c.opened)
	c.view.mu.Unlock()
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
	inFiles := func(said agent.Said) bool {
		return slices.ContainsFunc(said.Files, func(file agent.File) bool { return tools.HoldsURL(file.Text, url) })
	}
	inSaid := func(e agent.Exchange) bool { return !e.Outside && (tools.HoldsURL(e.Text, url) || inFiles(e.Said)) }
	inResult := func(call agent.Call) bool {
		return slices.Contains(call.Links, url) || call.Page && tools.HoldsURL(call.Result, url)
	}
	return tools.HoldsURL(prompt.Question.Text, url) || inFiles(prompt.Question) || slices.ContainsFunc(prompt.History, inSaid) || slices.ContainsFunc(c.calls(), inResult)
}

// Results implements tools.Conversation.
func (c *CallView) Results(ctx context.Context) (results []tools.Earlier, err error) {
	for _, call := range c.calls() {
		if call.Failed || call.Result == withheld || call.Result == forgottenResult {
			continue
		}
		if c.inherit(call.Provenance); call.Source != "" && call.Name != "read" {
			if whole, err := c.Open(ctx, call.Source); err == nil { // or it has been forgotten just now
				call.Result = whole.Text
			}
		}
		results = append(results, tools.Earlier{Tool: call.Name, Text: call.Result})
	}
	return results, ctx.Err()
}

func (c *CallView) inherit(from chat.Provenance) {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	c.opened, c.copied = c.opened.DerivedFrom(from), append(c.copied, from.Quotes...)
}

func (c *CallView) quote(message chat.Quote) {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	c.read = append(c.read, message)
}

// Quotes returns the messages whose words or files the tool has read, and those that it got through earlier results.
func (c *CallView) Quotes() (read, copied []chat.Quote) {
	c.view.mu.Lock()
	defer c.view.mu.Unlock()
	distinct := func(quotes []chat.Quote) []chat.Quote {
		return slices.Compact(slices.SortedFunc(slices.Values(quotes), func(a, b chat.Quote) int { return cmp.Compare(a.Message, b.Message) }))
	}
	return distinct(c.read), distinct(c.copied)
}
