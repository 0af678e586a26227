package models

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"
)

type markerKind int

const (
	// thought opens reasoning.
	thought markerKind = iota
	// strayClose ends reasoning that was never opened.
	strayClose
	// toolCall opens one or more calls.
	toolCall
	// bareCall opens JSON that is a call only if it is all about a known tool.
	bareCall
	// invention opens a tool result that the model made up. What follows rests
	// on it, so it runs to the end.
	invention
	// noise is a control token with nothing inside.
	noise
)

// marker is markup that open models write, and that a server passes on as content
// when it has no parser for it. With no close, it runs to the end.
type marker struct {
	kind        markerKind
	open, close string
}

var (
	think = &marker{thought, "<think>", "</think>"}

	markers = []*marker{
		think,
		{thought, "<thinking>", "</thinking>"},
		{thought, "<thought>", "</thought>"},
		{thought, "<reasoning>", "</reasoning>"},
		{thought, "[THINK]", "[/THINK]"},
		{thought, "◁think▷", "◁/think▷"},
		{thought, "<|channel>thought", "<channel|>"},
		{thought, "<|channel|>analysis<|message|>", "<|end|>"},
		{strayClose, "</think>", ""},
		{noise, "<|start|>assistant", ""},
		{noise, "<|channel|>final<|message|>", ""},
		{toolCall, "<tool_call>", "</tool_call>"},
		{toolCall, "<function=", "</function>"},
		{toolCall, "<function_calls>", "</function_calls>"},
		{toolCall, "[TOOL_CALLS]", ""},
		{toolCall, "<|python_tag|>", ""},
		{toolCall, "<|channel|>commentary to=", ""},
		{toolCall, "<|tool_call>", "<tool_call|>"},
		{toolCall, "<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"},
		{toolCall, "<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"},
		{bareCall, `{"name":`, ""},
		{invention, "<tool_response>", ""},
	}
)

// markerStarts holds the first byte of every marker.
const markerStarts = "<[{\xe2"

// parseCalls reads what stood between a call's tags. What cannot be understood
// still becomes a call, a malformed one, so that the model is told of its mistake.
func parseCalls(body string, known []string) []llms.FunctionCall {
	body = strings.TrimSpace(body)
	if calls := parseJSONCalls(body); len(calls) > 0 {
		return calls
	}
	name := unknownTool
	for word := range strings.FieldsFuncSeq(body, func(r rune) bool { return !isNameRune(r) }) {
		if slices.Contains(known, word) {
			name = word
			break
		}
	}
	if isJSONStart(body) {
		return []llms.FunctionCall{{Name: name, Arguments: "malformed call: " + body}}
	}
	return []llms.FunctionCall{{Name: name, Arguments: looseArguments(body)}}
}

func isJSONStart(text string) bool { return text != "" && (text[0] == '{' || text[0] == '[') }

// parseJSONCalls reads {"name": …, "arguments": …}, or a list of those.
func parseJSONCalls(body string) []llms.FunctionCall {
	if !json.Valid([]byte(body)) {
		return nil
	}
	var calls []llms.FunctionCall
	for _, item := range gjson.Parse(body).Array() {
		if function := item.Get("function"); function.IsObject() {
			item = function
		}
		name := item.Get("name").Str
		if name == "" {
			return nil
		}
		// String unquotes arguments that came as a string, and leaves an object alone.
		arguments := cmp.Or(item.Get("arguments").String(), item.Get("parameters").String(), item.Get("args").String(), "{}")
		calls = append(calls, llms.FunctionCall{Name: name, Arguments: arguments})
	}
	return calls
}

// isBareCall tells a call from an answer that happens to be JSON with a name.
func isBareCall(body string, known []string) bool {
	calls := parseJSONCalls(body)
	return len(calls) == 1 && slices.Contains(known, calls[0].Name) && !gjson.Get(body, "description").Exists()
}

var taggedArgument = regexp.MustCompile(`(?s)<(?:parameter=|parameter name="|arg_key>)([\w-]+)(?:"?>|</arg_key>\s*<arg_value>)\n?(.*?)\n?</(?:parameter|arg_value)>`)

// looseArguments reads the arguments of the first call in the formats that put
// the name outside the JSON, or use tags. Tagged values stay strings, which the
// tool's schema then converts.
func looseArguments(body string) string {
	body, _, _ = strings.Cut(body, "</function>")
	body, _, _ = strings.Cut(body, "</invoke>")
	if matches := taggedArgument.FindAllStringSubmatch(body, -1); matches != nil {
		arguments := map[string]string{}
		for _, match := range matches {
			arguments[match[1]] = match[2]
		}
		return string(encode(arguments))
	}
	if start := strings.IndexByte(body, '{'); start >= 0 {
		used, _ := new(valueScanner).scan(body[start:])
		return body[start : start+used]
	}
	if strings.Contains(body, "(") {
		return "malformed call: " + body
	}
	return "{}"
}
