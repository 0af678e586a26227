package models

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tmc/langchaingo/llms"
)

type role int

const (
	human role = iota
	assistant
)

// message is one side's turn to speak. A call carries its result, so that no
// backend can send the one without the other.
type message struct {
	role   role
	text   string
	images []llms.BinaryContent
	calls  []pastCall
	// state is this model's own form of the message, if it has one.
	state json.RawMessage
}

type pastCall struct {
	id, name, arguments string
	result              string
	answered            bool
}

// readHistory makes a conversation acceptable to every provider, whichever made
// it. It treats a message alike however many follow, which keeps prompts cached.
func readHistory(contents []llms.MessageContent, to address, keepState bool) (system string, messages []message, err error) {
	messages = make([]message, 0, len(contents)+1)
	for _, content := range contents {
		m := message{role: human}
		for _, part := range content.Parts {
			switch part := part.(type) {
			case llms.TextContent:
				m.text = paragraphs(m.text, part.Text)
			case llms.BinaryContent:
				m.images = append(m.images, part)
			case llms.ToolCall:
				function := cmp.Or(part.FunctionCall, &llms.FunctionCall{})
				m.calls = append(m.calls, pastCall{id: part.ID, name: portableName(function.Name), arguments: objectOf(function.Arguments)})
			case llms.ToolCallResponse:
				answer(messages, part)
			case State:
				if keepState && part.Model == to.name {
					m.state = part.Raw
				}
			default:
				return "", nil, fmt.Errorf("a message part of type %T cannot be sent to a model", part)
			}
		}
		switch content.Role {
		case llms.ChatMessageTypeSystem:
			system = paragraphs(system, m.text)
			continue
		case llms.ChatMessageTypeAI:
			m.role = assistant
		}
		messages = appendMessage(messages, m)
	}
	if len(messages) == 0 {
		return "", nil, errors.New("there is no message to send to the model")
	}
	if messages[0].role == assistant {
		messages = slices.Insert(messages, 0, message{role: human, text: "(The conversation so far:)"})
	}
	repairCalls(messages, to)
	return system, messages, nil
}

// appendMessage drops an empty message and joins two of the same side, because
// many chat templates insist that the sides alternate.
func appendMessage(messages []message, m message) []message {
	if m.text == "" && len(m.images)+len(m.calls) == 0 {
		return messages
	}
	if n := len(messages); n > 0 && messages[n-1].role == m.role && len(messages[n-1].calls) == 0 {
		m.text = paragraphs(messages[n-1].text, m.text)
		m.images = append(messages[n-1].images, m.images...)
		messages = messages[:n-1]
	}
	return append(messages, m)
}

// paragraphs joins texts, leaving out those that are blank.
func paragraphs(first, second string) string {
	switch {
	case strings.TrimSpace(second) == "":
		return first
	case first == "":
		return second
	}
	return first + "\n\n" + second
}

// answer gives a result to its call. One with no call is left out.
func answer(messages []message, result llms.ToolCallResponse) {
	if len(messages) == 0 {
		return
	}
	calls := messages[len(messages)-1].calls
	if i := slices.IndexFunc(calls, func(c pastCall) bool { return c.id == result.ToolCallID && !c.answered }); i >= 0 {
		calls[i].result, calls[i].answered = result.Content, true
	}
}

// repairCalls gives every call a result, and an ID that is valid and unique in the
// whole conversation.
func repairCalls(messages []message, to address) {
	uses := map[string]int{}
	mistral := to.named("stral", "mixtral") // its IDs are exactly nine letters and digits
	for i := range messages {
		m := &messages[i]
		for j := range m.calls {
			call := &m.calls[j]
			if strings.TrimSpace(call.result) == "" {
				call.result = "(no result)"
			}
			valid := isPortable(call.id, 40) && (!mistral || len(call.id) == shortID && !strings.ContainsAny(call.id, "_-"))
			uses[call.id]++
			if use := uses[call.id]; use > 1 || !valid && m.state == nil {
				sum := sha256.Sum256(fmt.Append(nil, call.id, " ", use))
				call.id = hex.EncodeToString(sum[:])[:shortID]
				if to.api == apiResponses || to.api == apiMessages {
					m.state = nil // it holds the old ID
				}
			}
		}
	}
}

// shortID is the length of the IDs that we make up.
const shortID = 9

func isNameRune(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '_' || r == '-'
}

func isPortable(name string, longest int) bool {
	return name != "" && len(name) <= longest && strings.TrimFunc(name, isNameRune) == ""
}

// unknownTool names a call in which no name could be found.
const unknownTool = "unknown"

// portableName repairs a name that a model made up.
func portableName(name string) string {
	name = strings.Map(func(r rune) rune {
		if isNameRune(r) {
			return r
		}
		return '_'
	}, cmp.Or(name, unknownTool))
	return name[:min(len(name), 64)]
}

// objectOf wraps malformed arguments: servers parse those of past calls too, and
// one bad call would fail every later request of its thread.
func objectOf(arguments string) string {
	trimmed := strings.TrimSpace(arguments)
	switch {
	case noArguments(trimmed):
		return "{}"
	case trimmed[0] == '{' && json.Valid([]byte(trimmed)):
		return arguments
	}
	return `{"malformed_arguments":` + quote(arguments) + "}"
}

// noArguments reports how servers write a call that has none. Groq sends null.
func noArguments(trimmed string) bool { return trimmed == "" || trimmed == "null" }

func quote(text string) string { return string(encode(text)) }

// encode is for values that hold only strings, numbers and JSON already checked.
func encode[T any](value T) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}
