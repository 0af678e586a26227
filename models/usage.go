package models

import (
	"encoding/json"
	"errors"

	"github.com/tmc/langchaingo/llms"
)

// Estimates, for what a provider did not count.
const (
	bytesPerToken  = 4
	tokensPerImage = 1000
)

// unfinishedError is an error with what the request had used by then.
type unfinishedError struct {
	error
	usage Usage
	// written counts the bytes of the response, reasoning and arguments included.
	written int
}

func (e *unfinishedError) Unwrap() error { return e.error }

// isFree reports whether a request failed before any model worked on it.
func isFree(err error) bool {
	failed, ok := errors.AsType[*failure](err)
	return ok && (failed.turnedAway || failed.kind == unreachable || failed.kind == notAnAPI)
}

// complete estimates what the provider did not report. Providers count at the
// end of a response, and charge for one that never gets there.
func (g *generation) complete(reported Usage, written int, finished bool) (usage Usage, estimated bool) {
	if finished && reported != (Usage{}) {
		return reported, false
	}
	usage = reported
	if usage.Input == 0 {
		usage.Input = g.promptTokens()
	}
	usage.Output = max(usage.Output, (written+bytesPerToken-1)/bytesPerToken)
	return usage, usage != reported
}

func (g *generation) promptTokens() int {
	definitions, _ := json.Marshal(callOptions(g.options).Tools) // a tool that does not encode failed the request
	size := len(definitions)
	for _, message := range g.messages {
		for _, part := range message.Parts {
			switch part := part.(type) {
			case llms.TextContent:
				size += len(part.Text)
			case llms.ToolCall:
				size += callBytes([]llms.ToolCall{part})
			case llms.ToolCallResponse:
				size += len(part.Content)
			case llms.BinaryContent:
				size += tokensPerImage * bytesPerToken
			}
		}
	}
	return size / bytesPerToken
}

func callBytes(calls []llms.ToolCall) (size int) {
	for _, call := range calls {
		if call.FunctionCall != nil {
			size += len(call.FunctionCall.Name) + len(call.FunctionCall.Arguments)
		}
	}
	return size
}
