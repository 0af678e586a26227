package models

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tmc/langchaingo/llms"
)

// prompt is one request, fitted to one model but in no wire format yet.
type prompt struct {
	system   string
	messages []message
	// afterResults: the model is to go on from the results of its calls.
	afterResults bool
	// tools are offered natively. Choice, which goes with them, is "" for auto.
	tools  []tool
	choice string
	serial bool

	temperature *float64
	effort      string
	maxTokens   int
	// quirks are for what only one wire format has.
	quirks quirk

	reading reading
}

// reading says how to read the reply to a prompt.
type reading struct {
	// callable names the tools that markup in the text may call.
	callable []string
	// textCalls: markup is the only way to call, so nothing is left to wait for.
	textCalls      bool
	oneCall        bool
	startsThinking bool
	// mayStartThinking: show no text until it is known not to be reasoning.
	mayStartThinking bool
	// stateless: the next request will differ from this one before its end, and
	// signatures that are bound to the conversation would then be refused.
	stateless bool
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

func (t *target) prompt(messages []llms.MessageContent, options llms.CallOptions, quirks quirk) (*prompt, error) {
	p := &prompt{
		maxTokens: cmp.Or(options.MaxTokens, t.settings.MaxOutputTokens),
		serial:    t.settings.serial() && !quirks.has(noSerialFlag),
		quirks:    quirks,
		reading:   reading{oneCall: t.settings.serial(), startsThinking: quirks.has(startsThinking), mayStartThinking: quirks.has(mayStartThinking)},
	}
	if !quirks.has(noTemperature) {
		p.temperature = t.settings.Temperature
	}
	if !quirks.has(noEffort) {
		p.effort = t.settings.ReasoningEffort
	}
	if quirks.has(alwaysThinks) && belowLow(p.effort) {
		p.effort = "low"
	}
	var err error
	if p.system, p.messages, err = readHistory(messages, t.address, !quirks.has(staleState)); err != nil {
		return nil, err
	}
	p.afterResults = len(p.messages[len(p.messages)-1].calls) > 0
	if quirks.has(staleImages) {
		p.dropEarlierImages()
	}
	if p.tools, err = readTools(options.Tools); err != nil {
		return nil, err
	}
	p.tools = t.refused.without(p.tools)
	p.choose(options.ToolChoice, t.settings.ToolChoice)

	if p.forcesCall() && quirks.has(noForcedChoice|skippedCall|noTools) {
		p.askForCall()
	}
	switch {
	case len(p.tools) == 0, p.choice == choiceNone && (t.api == apiOllama || quirks.has(noTools)):
		p.withholdTools()
	case quirks.has(noTools):
		p.describeTools()
	}
	return p, nil
}

func readTools(offered []llms.Tool) ([]tool, error) {
	tools := make([]tool, 0, len(offered))
	for _, offer := range offered {
		function := offer.Function
		schema, raw := function.Parameters.(json.RawMessage)
		if !raw && function.Parameters != nil {
			var err error
			if schema, err = json.Marshal(function.Parameters); err != nil {
				return nil, fmt.Errorf("the schema of %s: %w", function.Name, err)
			}
		}
		if len(schema) == 0 {
			schema = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		tools = append(tools, tool{function.Name, function.Description, schema})
	}
	return tools, nil
}

// choose settles the tool choice: the caller's, or in a turn's first round the
// configured one. A named tool may be off in this channel, and is then not forced.
func (p *prompt) choose(given any, configured string) {
	choice, _ := given.(string)
	if named, ok := given.(llms.ToolChoice); ok && named.Function != nil {
		choice = named.Function.Name
	}
	if choice == choiceNone {
		p.choice = choiceNone
		return
	}
	if (choice == "" || choice == choiceAuto) && p.messages[len(p.messages)-1].role == human {
		choice = configured
	}
	for _, tool := range p.tools {
		p.reading.callable = append(p.reading.callable, tool.Name)
	}
	if choice == choiceRequired && len(p.tools) > 0 || slices.Contains(p.reading.callable, choice) {
		p.choice = choice
	}
}

func (p *prompt) forcesCall() bool { return p.choice != "" && p.choice != choiceNone }

// askForCall stands in for a forced choice.
func (p *prompt) askForCall() {
	wanted := "the tool " + p.choice
	if p.choice == choiceRequired {
		wanted = "at least one tool"
	}
	p.messages = appendMessage(p.messages, message{role: human, text: "(Call " + wanted + " before you answer.)"})
	p.choice, p.reading.stateless = "", true
}

// earlier is the messages before the last one of a person's.
func (p *prompt) earlier() []message {
	for i, m := range slices.Backward(p.messages) {
		if m.role == human {
			return p.messages[:i]
		}
	}
	return nil
}

func (m message) hasImages() bool { return len(m.images) > 0 }

// dropEarlierImages keeps one refused image from failing every later turn of its thread.
func (p *prompt) dropEarlierImages() {
	for i, m := range p.earlier() {
		if m.hasImages() {
			p.messages[i].images, p.messages[i].text = nil, paragraphs(m.text, "(The images of this message cannot be shown to you.)")
		}
	}
}

func (p *prompt) hasState() bool {
	return slices.ContainsFunc(p.messages, func(m message) bool { return m.state != nil })
}
