package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/errandbot/errand/chat"

	"github.com/errandbot/errand/models"
)

// Round is one response and the outcomes of its calls. Rounds are stored as
// JSON, in checkpoints and in memory, so a field's tag is part of the format.
type Round struct {
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Stop is one of the stop reasons of package models.
	Stop string `json:"stop,omitempty"`
	// Last marks a response that was asked to use no more tools.
	Last bool `json:"last,omitempty"`
	// Tokens counts the input and output of the requests that it took.
	Tokens int           `json:"tokens,omitempty"`
	State  *models.State `json:"state,omitempty"`
}

// Call is a request for a tool.
type Call struct {
	// ID pairs the call with its result, for the model.
	ID string `json:"id"`
	// Key is unique in the turn and survives a restart.
	Key string `json:"key,omitempty"`
	// Model is empty for a call that a Plan made.
	Model     string `json:"model,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Refusal, if not empty, is why the call must be recorded but not run.
	Refusal string `json:"refusal,omitempty"`
	Outcome
}

// MadeWith reports whether two calls came in one response, so that the model
// had seen the result of neither.
func (c Call) MadeWith(other Call) bool {
	response, _, found := strings.Cut(c.Key, "-")
	return found && strings.HasPrefix(other.Key, response+"-")
}

// Outcome is how a call ended, as the model is told.
type Outcome struct {
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Provenance covers the call's arguments as well as its result.
	chat.Provenance
	// Links are the addresses of the result's sources.
	Links []string `json:"links,omitempty"`
	// Page says that the URLs in Result count as such links too.
	Page bool `json:"page,omitempty"`
	// Skill says that Result is from a skill, and so is not marked as data.
	Skill bool `json:"skill,omitempty"`
	// Source, if not empty, names the source that has the whole of Result, or that Result is a part of.
	Source string `json:"source,omitempty"`
	// Brief, if not empty, takes the place of Result in later turns. Image is shown in this turn only.
	Brief string `json:"-"`
	Image *File  `json:"-"`
}

// ForMemory copies rounds as later turns need them. Every call has a result,
// even in a turn that was cut short, because providers insist on it.
func ForMemory(rounds []Round) []Round {
	kept := RewriteCalls(rounds, func(call *Call) {
		call.Key, call.Model, call.Refusal = "", "", ""
		if call.Result, call.Image = cmp.Or(call.Brief, call.Result), nil; call.Result == "" {
			call.Result, call.Failed = "The turn ended before this call did.", true
		}
	})
	for i, round := range kept {
		kept[i] = Round{Text: round.Text, Calls: round.Calls}
	}
	return kept
}

// RewriteCalls copies rounds, and changes each call of the copy.
func RewriteCalls(rounds []Round, rewrite func(*Call)) []Round {
	copied := slices.Clone(rounds)
	for i := range copied {
		copied[i].Calls = slices.Clone(copied[i].Calls)
		for j := range copied[i].Calls {
			rewrite(&copied[i].Calls[j])
		}
	}
	return copied
}

// Calls lists the calls of all rounds, in order.
func Calls(rounds []Round) []Call {
	var calls []Call
	for _, round := range rounds {
		calls = append(calls, round.Calls...)
	}
	return calls
}
