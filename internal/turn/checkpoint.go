package turn

import (
	"encoding/json"
	"sync"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/tools"
)

// checkpoint is a turn's work so far, apart from the text of tool results,
// which the audit log has. It is stored as JSON.
type checkpoint struct {
	Rounds []agent.Round `json:"rounds"`
	// Extras are the sources, credits and files of results, by the call's key.
	Extras map[string]tools.Result `json:"extras"`

	mu sync.Mutex
	// changed queues the checkpoint in the journal.
	changed func()
}

func (a *attempt) openCheckpoint() (*checkpoint, error) {
	c := &checkpoint{Extras: map[string]tools.Result{}}
	write := func() store.Write {
		c.mu.Lock()
		defer c.mu.Unlock()
		return store.SaveCheckpoint(a.id.Turn, a.encode(c))
	}
	c.changed = func() { a.journal.setCheckpoint(write) }
	if a.turn.Checkpoint == nil {
		return c, nil
	}
	return c, json.Unmarshal(a.turn.Checkpoint, c)
}

func (c *checkpoint) setRounds(rounds []agent.Round) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A resumed turn passes through its earlier rounds again.
	if len(rounds) > len(c.Rounds) {
		c.Rounds = agent.WithoutOutcomes(rounds)
		c.changed()
	}
}

func (c *checkpoint) setExtras(key string, result tools.Result) {
	if len(result.Sources) == 0 && len(result.Files) == 0 && result.Credit == "" {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	result.Text = ""
	c.Extras[key] = result
	c.changed()
}

func (c *checkpoint) extras(key string) tools.Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Extras[key]
}
