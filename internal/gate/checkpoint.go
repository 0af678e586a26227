package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
)

// checkpoint is a turn's work so far, apart from the text of results, which the audit log has. It is stored as JSON.
type checkpoint struct {
	Rounds []agent.Round `json:"rounds"`
	// Results lack their text, and go by the call's key.
	Results map[string]kept `json:"extras"`
	// Worked is the time that attempts have spent on the turn.
	Worked time.Duration `json:"worked"`
}

// Checkpoint implements agent.Host.
func (g *Gate) Checkpoint(rounds []agent.Round) {
	g.change(func() {
		// A resumed turn passes through its earlier rounds again.
		if len(rounds) <= len(g.saved.Rounds) {
			return
		}
		g.saved.Rounds = agent.RewriteCalls(rounds, func(call *agent.Call) {
			// Storing it takes the secret out, and what is left must never be run.
			if call.Outcome = (agent.Outcome{}); g.keeper.Redactor.Finds(call.Arguments) {
				call.Refusal = holdsSecret
			}
		})
	})
}

func (g *Gate) change(edit func()) {
	g.mu.Lock()
	edit()
	g.mu.Unlock()
	g.journal.SetCheckpoint(g.saveCheckpoint)
}

func (g *Gate) saveCheckpoint() store.Statement {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.saved.Worked = time.Since(g.Start)
	return store.SaveCheckpoint(g.turn.ID, redact.JSON(g.keeper.Redactor, g.saved))
}

// Record is what is known of a call: its newest audit row, which is zero if it has none, and the rest of its result.
type Record struct {
	Row    store.Call
	Result kept
}

// Record returns the record of the call with this key.
func (g *Gate) Record(key string) Record {
	g.mu.Lock()
	defer g.mu.Unlock()
	record := Record{Result: g.saved.Results[key]}
	for _, row := range g.rows {
		if strings.HasPrefix(row.Key, key+".") {
			record.Row = row
		}
	}
	if record.Result.Provenance.By == "" { // the call never came to the gate, or did so before provenance was kept
		record.Result.Provenance = chat.Provenance{By: g.question.Author.ID, Personal: true, Outside: record.Row.Result != ""}
	}
	return record
}

// outcome is a call's record as the model is told of it.
func (g *Gate) outcome(key string) agent.Outcome {
	record := g.Record(key)
	outcome := agent.Outcome{Result: record.Row.Result, Failed: record.Row.Status != store.CallOK, Provenance: record.Result.Provenance}
	if !outcome.Failed {
		outcome.Source, outcome.Brief = record.Result.Source, record.Result.Brief
		outcome.Result = strings.TrimSuffix(outcome.Result, manifest(record.Result.Saved))
	}
	if g.turn.Retracted && len(outcome.Quotes) > 0 {
		outcome.Result, outcome.Failed, outcome.Quotes, outcome.Source, outcome.Brief = overtaken, true, nil, "", ""
	}
	outcome.Page, outcome.Skill = record.Result.Page, record.Result.Skill
	for _, source := range record.Result.Sources {
		if source.URL != "" {
			outcome.Links = append(outcome.Links, source.URL)
		}
	}
	return outcome
}

// Resume returns the rounds of earlier attempts, for the agent to go through again.
func (g *Gate) Resume() []agent.Round {
	g.mu.Lock()
	defer g.mu.Unlock()
	return agent.RewriteCalls(g.saved.Rounds, func(*agent.Call) {})
}

// callsAfter returns those that follow a call in its response.
func (g *Gate) callsAfter(key string) []agent.Call {
	for _, round := range g.Resume() {
		if i := slices.IndexFunc(round.Calls, func(call agent.Call) bool { return call.Key == key }); i >= 0 {
			return round.Calls[i+1:]
		}
	}
	return nil
}

// Recall fills in the outcomes that are on record, and runs nothing.
func (g *Gate) Recall(rounds []agent.Round) []agent.Round {
	return agent.RewriteCalls(rounds, func(call *agent.Call) {
		if call.Outcome = g.outcome(call.Key); call.Result == holdsSecret {
			call.Arguments = "{}" // they may spell it with escapes, which redaction misses
		}
	})
}
