package command

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/errandbot/errand/agent"
)

// Script steers the agent for a command. The zero Script leaves everything to the model.
type Script struct {
	// Plan is agent.Task.Plan, and Directions follow the question in the prompt.
	Plan       func(done []agent.Round) (agent.Round, bool)
	Directions string
	// Verbatim says that the answer is a tool's result, so that no model is needed.
	Verbatim bool
}

func withTool(tool, parameter string) func(context.Context, Commands, Request) (Result, error) {
	return func(_ context.Context, _ Commands, r Request) (Result, error) {
		return runTool(tool, oneArgument(parameter, r.argument))
	}
}

// anyTool is how `bot tool run` reaches the gate.
func anyTool(_ context.Context, _ Commands, r Request) (Result, error) {
	return runTool(cutWord(r.argument))
}

func runTool(tool, arguments string) (Result, error) {
	return Result{Script: Script{Verbatim: true, Plan: func(done []agent.Round) (agent.Round, bool) {
		if len(done) == 0 {
			return agent.Round{Calls: []agent.Call{plannedCall("command", tool, arguments)}}, true
		}
		return agent.Round{Text: done[0].Calls[0].Result}, true
	}}}, nil
}

func oneArgument(name, value string) string {
	data, _ := json.Marshal(map[string]string{name: value}) // strings always encode
	return string(data)
}

// plannedCall has a fixed key, so that a resumed turn finds its result.
func plannedCall(key, tool, arguments string) agent.Call {
	return agent.Call{ID: "call_" + key, Key: key, Name: tool, Arguments: arguments}
}

const (
	researchPages   = 4
	briefDirections = `Write a brief on that topic for someone who must decide, from the results below only. Use these headings:
**Bottom line** (two sentences), **Findings** (each with a link to its source), **Options and trade-offs**, **Open questions**.
Say where sources disagree, and which pages could not be read.`
)

// research is a fixed pipeline: search, read the best pages together, write a brief.
func research(_ context.Context, _ Commands, r Request) (Result, error) {
	return Result{Script: Script{Directions: briefDirections, Plan: func(done []agent.Round) (agent.Round, bool) {
		if len(done) == 0 {
			return agent.Round{Calls: []agent.Call{plannedCall("search", "web_search", oneArgument("query", r.argument))}}, true
		}
		if len(done) > 1 {
			return agent.Round{}, false
		}
		search := done[0].Calls[0]
		if len(search.Links) == 0 {
			return agent.Round{Text: "I have nothing to write a brief from. " + search.Result}, true
		}
		var reading agent.Round
		for i, link := range search.Links[:min(len(search.Links), researchPages)] {
			reading.Calls = append(reading.Calls, plannedCall(fmt.Sprintf("page%d", i), "fetch_url", oneArgument("url", link)))
		}
		return reading, true
	}}}, nil
}
