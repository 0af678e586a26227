package models

import (
	"fmt"
	"strings"
)

// The format is the one that most open models were trained on.
const toolInstructions = `You can call these tools:
<tools>
%s</tools>
Many messages need no tool: answer those at once, in plain words. If a tool's description fits the request, write exactly this, outside any code block, and then stop:
<tool_call>
{"name": "the tool's name", "arguments": {...}}
</tool_call>
The name is one of: %s.
%s Once their results have come, answer in plain words.`

// afterResults follows a round's results. Without it, a small model makes the same call again.
const afterResults = "If that is enough, tell me the answer in your own words."

// defuse keeps a tool's output from passing for markup.
var defuse = strings.NewReplacer("<tool_", "&lt;tool_", "</tool_", "&lt;/tool_")

// describeTools moves the tools into the system text, for a model with no
// native tool calling.
func (p *prompt) describeTools() {
	var list strings.Builder
	var names []string
	for _, tool := range p.tools {
		names = append(names, tool.Name)
		list.Write(encode(tool))
		list.WriteByte('\n')
	}
	howMany := "You may write several calls in a row."
	if p.reading.oneCall {
		howMany = "Write one call at a time."
	}
	p.system = paragraphs(p.system, fmt.Sprintf(toolInstructions, list.String(), strings.Join(names, ", "), howMany))
	p.reading.textCalls = true
	p.withholdTools()
}

// withholdTools offers no tools natively. Past calls and results become text,
// since some providers refuse them in a request that defines no tools.
//
// A small model copies the markup that it sees in place of answering. So results
// have none, and calls have it only while the model may write another.
func (p *prompt) withholdTools() {
	flat := make([]message, 0, len(p.messages))
	for _, m := range p.messages {
		var calls, results []string
		for _, call := range m.calls {
			label := call.name
			if p.reading.textCalls {
				calls = append(calls, fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", call.name, call.arguments))
			} else {
				label = fmt.Sprintf("Your call of %s with %s", call.name, call.arguments)
			}
			results = append(results, label+" returned:\n"+defuse.Replace(call.result))
		}
		if len(results) > 0 {
			results = append(results, afterResults)
		}
		flat = appendMessage(flat, message{role: m.role, text: paragraphs(m.text, strings.Join(calls, "\n")), images: m.images})
		flat = appendMessage(flat, message{role: human, text: strings.Join(results, "\n\n")})
	}
	p.messages, p.tools, p.choice = flat, nil, ""
}
