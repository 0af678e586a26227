package fakemodel

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// API is a wire format.
type API string

// The wire formats, each at its usual path.
const (
	Chat      API = "chat"
	Responses API = "responses"
	Anthropic API = "anthropic"
	Ollama    API = "ollama"
)

// The roles of messages.
const (
	Human     = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Request is what a client asked, whatever the wire format.
type Request struct {
	API API
	Key string
	// Workspace is Anthropic's header.
	Workspace string
	Model     string
	System    string
	Messages  []Message
	// Tools holds the names of the tools on offer.
	Tools []string
	// ToolChoice is "", "auto", "none", "required" or a tool's name.
	ToolChoice string
	Raw        []byte

	// tools is their definitions, and schemaPath where each has its schema.
	tools      gjson.Result
	schemaPath string
}

// Message is one message. Each tool result is a message of its own.
type Message struct {
	Role   string
	Text   string
	Images []Image
	Calls  []Call
	// Answers is the call whose result is in Text.
	Answers Call

	signed bool // it carries the reasoning or signature that the server gave out
}

// Image is a decoded attachment.
type Image struct {
	MIMEType string
	Data     []byte
}

// Call is a tool call. In a Response, an empty ID is filled in.
type Call struct {
	ID, Name, Arguments string
}

// LastHuman returns the text of the last human message.
func (r Request) LastHuman() string {
	if start := r.turnStart(); start > 0 {
		return r.Messages[start-1].Text
	}
	return ""
}

// Results returns the tool messages since the last human message.
func (r Request) Results() []Message {
	var results []Message
	for _, message := range r.Messages[r.turnStart():] {
		if message.Role == Tool {
			results = append(results, message)
		}
	}
	return results
}

// Contains searches the system text, every message and every call's arguments.
func (r Request) Contains(text string) bool {
	inCall := func(call Call) bool { return strings.Contains(call.Arguments, text) }
	return strings.Contains(r.System, text) || slices.ContainsFunc(r.Messages, func(message Message) bool {
		return strings.Contains(message.Text, text) || slices.ContainsFunc(message.Calls, inCall)
	})
}

// Offers reports whether a tool is on offer.
func (r Request) Offers(tool string) bool { return slices.Contains(r.Tools, tool) }

// turnStart is the index after the last human message.
func (r Request) turnStart() int {
	for i, message := range slices.Backward(r.Messages) {
		if message.Role == Human {
			return i + 1
		}
	}
	return 0
}

// Response is what the model does. It is streamed as numbered chunks: first
// those of the text, then two for each call, with half of its arguments in
// each. A number beyond the last chunk means just before the stop reason.
// The zero Response is a well-formed answer with nothing in it.
type Response struct {
	// Text is sent a word at a time, unless Chunks gives the exact pieces.
	Text   string
	Chunks []string
	Calls  []Call
	// Reasoning comes first, in the format's own field. With calls whose IDs
	// are left to the server, it must come back for the rest of the turn.
	Reasoning string
	// Usage is estimated where it is zero.
	Usage Usage
	Stop  Stop

	FirstTokenDelay time.Duration
	// ChunkDelay passes between chunks of text.
	ChunkDelay time.Duration
	// CallDelay passes between the two halves of each call.
	CallDelay time.Duration
	// Hold, if not nil, keeps back chunk HoldAt until it yields or is closed.
	Hold   <-chan struct{}
	HoldAt int

	// Status, if not 0, is sent instead of a stream, with an error body in the
	// format's shape that holds ErrorCode and ErrorMessage.
	Status                  int
	ErrorCode, ErrorMessage string
	RetryAfter              time.Duration
	// Fault strikes instead of chunk FaultAt.
	Fault   Fault
	FaultAt int

	// Events, if not nil, are the data of the only events sent: for the quirks
	// of a particular server.
	Events []string
	// Body, if not empty, is the whole body, sent with Status or else with 200.
	Body string
}

// Usage counts tokens. Cached ones are part of Input.
type Usage struct {
	Input, Cached, Output int
}

// Stop is why a response ends.
type Stop int

// The reasons to stop. Finished is the end of the answer or of the calls.
const (
	Finished Stop = iota
	Length
	Refusal
)

// Fault is a way for a response to fail.
type Fault int

const (
	// Cut ends the body cleanly, without a stop reason.
	Cut Fault = iota + 1
	// Abort drops the connection.
	Abort
	// Stall sends nothing more until the client leaves.
	Stall
	// StreamError reports overload inside the stream.
	StreamError
	// Empty finishes properly with no text and no calls.
	Empty
	// Overflow refuses the prompt as too long.
	Overflow
)

// Sequence is a script that plays responses in order, then repeats the last.
func Sequence(responses ...Response) func(Request) Response {
	queue := make(chan Response, len(responses))
	for _, response := range responses {
		queue <- response
	}
	return func(Request) Response {
		select {
		case response := <-queue:
			return response
		default:
			return responses[len(responses)-1]
		}
	}
}
