package turn

import (
	"cmp"
	"context"
	"slices"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/tools"
)

// script steers the agent for a command. The zero script leaves all to the model.
type script struct {
	plan       func(done []agent.Round) (agent.Round, bool)
	directions string
	// verbatim says that the answer is a tool's result, which shows its own sources.
	verbatim bool
}

// host is an attempt as the agent sees it.
type host struct {
	*gate
	*meter
	progress   *progress
	checkpoint *checkpoint
}

func (h host) Show(text string)                { h.progress.setText(text) }
func (h host) Checkpoint(rounds []agent.Round) { h.checkpoint.setRounds(rounds) }

// converse runs the agent, from the turn's checkpoint if it has one.
func (a *attempt) converse(ctx context.Context, script script) ending {
	var err error
	if a.checkpoint, err = a.openCheckpoint(); err != nil {
		return a.internalFailure(err)
	}
	var prompt agent.Prompt
	gate, err := a.openGate(&prompt)
	if err = cmp.Or(err, a.halt); err == nil {
		prompt, err = a.prompt(ctx)
		prompt.Directions += script.directions
	}
	if err != nil {
		return a.conclude(agent.Result{Rounds: gate.recall(a.checkpoint.Rounds)}, gate, script, cmp.Or(context.Cause(ctx), err))
	}

	result, err := agent.Run(ctx, agent.Task{
		Model:  a.model(),
		Prompt: prompt,
		Tools:  a.offeredTools(gate.tools),
		Limits: a.Limits,
		Resume: agent.WithoutOutcomes(a.checkpoint.Rounds),
		Plan:   script.plan,
	}, host{gate, a.meter(), a.progress, a.checkpoint})
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return a.conclude(result, gate, script, err)
}

// model is nil when none is connected.
func (a *attempt) model() llms.Model {
	return a.Models[cmp.Or(a.Policy.Channel(a.question).Model, a.DefaultModel)]
}

// availableTools are those that can work where the question was asked.
func (a *attempt) availableTools() []*tools.Tool {
	return slices.DeleteFunc(a.Tools.All(), func(tool *tools.Tool) bool {
		return tool.Available != nil && !tool.Available(a.question)
	})
}

// offeredTools leaves out what the asker may not use.
func (a *attempt) offeredTools(available []*tools.Tool) []*tools.Tool {
	return slices.DeleteFunc(slices.Clone(available), func(tool *tools.Tool) bool {
		return a.Policy.Tool(a.question, tool.Name).Verdict == policy.Deny
	})
}
