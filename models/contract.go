// Package models connects Errand to language models. A Model puts metering,
// retries and a fallback around any langchaingo llms.Model: the four wire
// formats in this package, or one of langchaingo's own.
package models

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/tmc/langchaingo/llms"
)

// The values of a choice's StopReason. Only StopTools comes with calls: a
// response that hit the output limit or was refused has lost them all, even those
// reported to CallReady, and may have no text either.
const (
	StopEnd     = "end"
	StopTools   = "tools"
	StopLength  = "length"
	StopRefusal = "refusal"
)

// Meter is told of each request to a provider, and may forbid it.
type Meter interface {
	// Allow is called before each request. An error ends Generate with that error.
	Allow(ctx context.Context, model string) error
	// Record is called after each request, failed or not.
	Record(request Request)
}

// Hooks report a response while it arrives. They are called from the goroutine
// of Generate, and any may be nil.
type Hooks struct {
	// Text is called with each piece of visible text.
	Text func(chunk string)
	// CallReady is called once for a tool call whose arguments are whole, which
	// may be before the response ends. Its ID is unique in the response and
	// equals that of the call in the returned choice. A call whose arguments are
	// not JSON, or that comes from one of langchaingo's backends, appears only in the choice.
	CallReady func(call llms.ToolCall)
	// Discard says that the text and calls reported so far belong to a failed
	// request, and that another follows.
	Discard func()
}

// Request is the record of one request to a provider.
type Request struct {
	// Model is "provider/model".
	Model    string
	Start    time.Time
	Duration time.Duration
	Usage    Usage
	// Estimated says that the provider did not report all of Usage, as when a response is cut.
	Estimated bool
	// Cost is in the currency of the configured prices; nil when unknown.
	Cost *float64
	Err  error
}

// Usage counts tokens. Those read from the prompt cache (Cached) and written to
// it (CacheWrite) are part of Input; reasoning is part of Output.
type Usage struct {
	Input, Cached, CacheWrite, Output int
}

// State is a response in its provider's own form, with the signatures and
// encrypted reasoning that the provider wants back during the same turn. Append
// it to the parts of that assistant message; other models ignore it.
type State struct {
	llms.TextContent // makes State a ContentPart

	Model string
	Raw   json.RawMessage
}

// storedState is State without TextContent, whose JSON methods would take over.
type storedState struct {
	Model string          `json:"model"`
	Raw   json.RawMessage `json:"raw"`
}

// MarshalJSON lets a checkpoint hold the state.
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(storedState{s.Model, s.Raw}) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *State) UnmarshalJSON(data []byte) error {
	var stored storedState
	err := json.Unmarshal(data, &stored)
	*s = State{Model: stored.Model, Raw: stored.Raw}
	return err
}

// The keys of a choice's GenerationInfo.
const (
	stateKey = "state"
	usageKey = "usage"
)

// StateOf returns the state that came with a choice, or nil.
func StateOf(choice *llms.ContentChoice) *State {
	state, _ := choice.GenerationInfo[stateKey].(*State)
	return state
}

// IsOverflow reports whether a provider refused a prompt as too long.
func IsOverflow(err error) bool {
	var failure *llms.Error
	return errors.As(err, &failure) && failure.Code == llms.ErrCodeTokenLimit
}
