package models

import (
	"fmt"
	"strings"
)

// The format is the one that most open models were trained on. It does not name
// the results' tag, since a small model then writes its calls in that.
const toolInstructions = `You can call these tools:
<tools>
%s</tools>
Many messages need no tool: answer those at once, in plain words. If a tool's description fits the request, write exactly this, outside any code block, and then stop:
<tool_call>
{"name": "the tool's name", "arguments": {...}}
</tool_call>
The name is one of: %s.
%s Once their results have come, answer in plain words.`

// defuse keeps a tool's output from closing its tag or passing for a call.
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
func (p *prompt) withholdTools() {
	flat := make([]message, 0, len(p.messages))
	for _, m := range p.messages {
		var calls, results []string
		for _, call := range m.calls {
			calls = append(calls, fmt.Sprintf("<tool_call>\n{\"name\": %q, \"arguments\": %s}\n</tool_call>", call.name, call.arguments))
			results = append(results, "<tool_response>\n"+defuse.Replace(call.result)+"\n</tool_response>")
		}
		flat = appendMessage(flat, message{role: m.role, text: paragraphs(m.text, strings.Join(calls, "\n")), images: m.images})
		flat = appendMessage(flat, message{role: human, text: strings.Join(results, "\n")})
	}
	p.messages, p.tools, p.choice = flat, nil, ""
}
