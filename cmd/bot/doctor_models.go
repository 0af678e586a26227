package main

import (
	"context"
	"slices"
	"strings"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/models"
)

// toolsInBatch is about as many as a thread keeps loaded, and well below OpenAI's limit of 128.
const toolsInBatch = 40

func (d *doctor) checkModels() {
	// Each must work by itself, so none may lean on the fallback.
	names := append(d.config.Policy.Models(), d.config.Model, d.config.Models.Settings.Fallback)
	options := d.config.Models
	options.Settings.Fallback = ""
	if d.config.Model == "" {
		d.report(chat.Check{Name: "model", Detail: "none is connected", Fix: "Run `bot setup`, or set OPENAI_API_KEY, ANTHROPIC_API_KEY, GEMINI_API_KEY or BOT_MODEL=ollama/MODEL."})
	}
	batches, err := d.everyTool()
	if err != nil {
		d.report(chat.Check{Name: "tools", Detail: err.Error(), Fix: "Fix what that names. The models are checked once this passes."})
		return
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if name != "" {
			d.report(d.checkModel(name, options, batches)...)
		}
	}
}

// everyTool describes the installation's tools as a turn does, since a provider may refuse any of them.
// Each batch has the built-in tools, one of which the model is asked to call.
func (d *doctor) everyTool() (batches [][]llms.Tool, err error) {
	if err := d.awaitMCP(); err != nil {
		return nil, err
	}
	registry, err := d.toolbox(nil)
	if err != nil {
		return nil, err
	}
	var builtIn, grouped []llms.Tool
	for _, tool := range registry.All() {
		if definition := agent.Definition(tool.Name, tool.Description, tool.Parameters); tool.Group == "" {
			builtIn = append(builtIn, definition)
		} else {
			grouped = append(grouped, definition)
		}
	}
	if len(grouped) == 0 {
		return [][]llms.Tool{builtIn}, nil
	}
	for batch := range slices.Chunk(grouped, toolsInBatch) {
		batches = append(batches, slices.Concat(builtIn, batch))
	}
	return batches, nil
}

// checkModel asks for a tool call with each batch, until one fails. The tools are only described, and never run.
func (d *doctor) checkModel(name string, options models.Options, batches [][]llms.Tool) []chat.Check {
	check := chat.Check{Name: "model " + name, Detail: "answers, and calls tools"}
	model, err := models.New(name, options, d.logger)
	if err != nil {
		check.Detail, check.Fix = err.Error(), "See docs/models.md."
		return []chat.Check{check}
	}
	question := []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "Use the tool to get the weather in Oslo.")}
	for i := 0; i < len(batches) && check.Fix == ""; i++ {
		d.withTimeout(func(ctx context.Context) {
			switch choice, err := model.Generate(ctx, unmetered{}, models.Hooks{}, question, llms.WithTools(batches[i])); {
			case err != nil:
				check.Detail, check.Fix = strings.TrimPrefix(err.Error(), name+": "), models.Explain(err)
			case len(choice.ToolCalls) == 0:
				check.Detail, check.Fix = "answers, but did not call the tool", "Choose a model that calls tools, or use prompt mode; see docs/models.md."
			}
		})
	}
	checks := []chat.Check{check}
	for _, tool := range model.RefusedTools() {
		checks = append(checks, chat.Check{
			Name: "tool " + tool.Name, Detail: "left out for " + name + ", whose provider refuses it: " + tool.Reason,
			Fix: "Have its schema corrected, or take it off its MCP server's tools list in bot.yaml. The other tools work.",
		})
	}
	return checks
}

// unmetered is the meter of the doctor's own requests, which must work without a database.
type unmetered struct{}

func (unmetered) Allow(context.Context, string) error { return nil }
func (unmetered) Record(models.Request)               {}
