package turn

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// conversation is the thread as a tool may see it: the prompt, and this turn's
// calls so far.
type conversation struct {
	store  *store.Store
	thread int64
	seq    int
	prompt *agent.Prompt

	mu    sync.Mutex
	calls []agent.Call
}

var _ tools.Conversation = (*conversation)(nil)

func (c *conversation) add(call agent.Call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, call)
}

func (c *conversation) allCalls() []agent.Call {
	var calls []agent.Call
	for _, exchange := range c.prompt.History {
		calls = append(calls, agent.Calls(exchange.Rounds)...)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return append(calls, c.calls...)
}

// holdsOutside reports whether the model may have read text from outside the
// team before it made this call.
func (c *conversation) holdsOutside(call agent.Call) bool {
	return c.prompt.HoldsOutside() ||
		slices.ContainsFunc(c.allCalls(), func(other agent.Call) bool { return other.Outside && !other.MadeWith(call) })
}

func (c *conversation) Offered(url string) bool {
	return wroteURL(c.prompt.Question.Text, url) ||
		slices.ContainsFunc(c.prompt.History, func(exchange agent.Exchange) bool { return !exchange.Outside && wroteURL(exchange.Text, url) }) ||
		slices.ContainsFunc(c.allCalls(), func(call agent.Call) bool { return slices.Contains(call.Links, url) })
}

// wroteURL reports whether text holds the whole of url. People leave out the
// scheme and the last slash, and put punctuation around it.
func wroteURL(text, url string) bool {
	_, bare, _ := strings.Cut(url, "://")
	if bare = strings.TrimSuffix(bare, "/"); bare == "" {
		return false
	}
	for word := range strings.FieldsFuncSeq(strings.ReplaceAll(text, "](", " "), func(r rune) bool { return r <= ' ' || strings.ContainsRune(`<>"|`+"`", r) }) {
		word = strings.TrimLeft(word, "(['*_")
		if !tools.LooksLikeAddress(word) {
			continue
		}
		word = strings.TrimPrefix(strings.TrimPrefix(word, "https://"), "http://")
		if rest, found := strings.CutPrefix(word, bare); found && strings.Trim(rest, "/.,;:!?)]'*_") == "" {
			return true
		}
	}
	return false
}

func (c *conversation) Files(ctx context.Context) ([]tools.Attached, error) {
	stored, err := c.store.AttachedTexts(ctx, c.thread, c.seq, maxFiles)
	if err != nil {
		return nil, err
	}
	files := make([]tools.Attached, len(stored))
	for i, file := range stored {
		files[i] = tools.Attached{Name: file.Name, Text: file.Text}
		if err := json.Unmarshal(file.Tables, &files[i].Tables); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (c *conversation) Results() []tools.Earlier {
	var results []tools.Earlier
	for _, call := range c.allCalls() {
		if !call.Failed {
			results = append(results, tools.Earlier{Tool: call.Name, Text: call.Result})
		}
	}
	return results
}
