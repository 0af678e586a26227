// Package models connects Errand to language models. Every backend is a
// langchaingo llms.Model that streams visible text to the StreamingFunc and
// returns one choice, or an error; it never returns a cut response as whole.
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

// Hooks report what happens during one GenerateContent. They are called from
// its goroutine, in order with the StreamingFunc, and any may be nil.
type Hooks struct {
	// Before is called before each request to a provider, with the name of its
	// model. An error ends GenerateContent with that error.
	Before func(model string) error
	// CallReady is called once for a tool call whose arguments are whole, which
	// may be before the response ends. Its ID is unique in the response and
	// equals that of the call in the returned choice. A call whose arguments are
	// not JSON appears only in the choice.
	CallReady func(call llms.ToolCall)
	// Discard says that the text and calls reported so far belong to a failed
	// request, and that another follows.
	Discard func()
	// After is called after each request to a provider, failed or not.
	After func(request Request)
}

type hooksKey struct{}

// WithHooks attaches hooks to a call. They cannot be a CallOption, because
// langchaingo's own clients send unknown options to the provider.
func WithHooks(ctx context.Context, hooks Hooks) context.Context {
	return context.WithValue(ctx, hooksKey{}, hooks)
}

// Request is the record of one request to a provider.
type Request struct {
	// Model is "provider/model".
	Model    string
	Start    time.Time
	Duration time.Duration
	Usage    Usage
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

const stateKey = "state"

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
