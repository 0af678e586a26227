package models

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tmc/langchaingo/llms"
)

// RefusedTool is a tool that a model is not offered, because its provider turns
// away every request that has it.
type RefusedTool struct {
	Name string
	// Reason is in the provider's words.
	Reason string

	schema []byte
}

// RefusedTools lists the tools that have been left out so far, for any backend.
func (m *Model) RefusedTools() []RefusedTool {
	var all []RefusedTool
	for _, backend := range m.backends {
		if own, ok := backend.Model.(client); ok {
			all = append(all, own.refused.list()...)
		}
	}
	return all
}

// refusedTools is what one target has refused. It is safe for concurrent use.
type refusedTools struct {
	mu    sync.Mutex
	tools []RefusedTool
}

func (r *refusedTools) list() []RefusedTool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tools // only ever appended to
}

func (r *refusedTools) add(refused tool, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.ContainsFunc(r.tools, refused.is) {
		r.tools = append(r.tools, RefusedTool{refused.Name, reason, refused.Parameters})
	}
}

func (r *refusedTools) without(tools []tool) []tool {
	refused := r.list()
	if len(refused) == 0 {
		return tools
	}
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return slices.ContainsFunc(refused, t.is) })
}

// is compares the schema too, so that a tool whose server corrects it comes back.
func (t tool) is(refused RefusedTool) bool {
	return t.Name == refused.Name && bytes.Equal(t.Parameters, refused.schema)
}

// leaveOutRefused answers a failure of the kind badTool. It returns nil if the
// request is worth making again, with fewer tools.
func (m *Model) leaveOutRefused(ctx context.Context, meter Meter, backend Backend, failed *failure) error {
	if own, ok := backend.Model.(client); ok && len(failed.tools) > 0 {
		if err := m.findRefused(ctx, meter, backend, &own.refused, failed.tools); err != nil {
			return err
		}
		if len(own.refused.without(failed.tools)) < len(failed.tools) {
			return nil
		}
	}
	m.logger.WarnContext(ctx, "a request to the model failed, and no one tool is the cause", "error", failed)
	return failed
}

// findRefused halves the tools until those at fault stand alone. Some servers,
// such as llama.cpp and Ollama, do not say which they mean, and the rest each
// have their own way. A refused request is free, and these others are short.
func (m *Model) findRefused(ctx context.Context, meter Meter, backend Backend, refused *refusedTools, tools []tool) error {
	if len(tools) == 0 {
		return nil
	}
	offered := make([]llms.Tool, len(tools))
	for i, t := range tools {
		offered[i] = llms.Tool{Type: "function", Function: &llms.FunctionDefinition{Name: t.Name, Description: t.Description, Parameters: t.Parameters}}
	}
	trial := &generation{
		meter:    meter,
		messages: []llms.MessageContent{llms.TextParts(llms.ChatMessageTypeHuman, "Say OK.")},
		options:  []llms.CallOption{llms.WithTools(offered), llms.WithMaxTokens(minResponsesTokens)},
	}
	_, err := m.retry(ctx, trial, backend, false)
	failed, ok := errors.AsType[*failure](err)
	switch {
	case !ok || failed.kind != badTool:
		return err
	case len(tools) == 1:
		refused.add(tools[0], failed.detail)
		m.logger.WarnContext(ctx, "leaving out a tool that the model's provider refuses",
			"model", backend.Name, "tool", tools[0].Name, "reason", failed.detail)
		return nil
	}
	half := len(tools) / 2
	if err := m.findRefused(ctx, meter, backend, refused, tools[:half]); err != nil {
		return err
	}
	return m.findRefused(ctx, meter, backend, refused, tools[half:])
}
