package models

import (
	"net/http"
	"slices"
	"strings"
)

// quirk is a set of ways in which a model needs a different request. What a
// model accepts changes with each release and each server's flags, so quirks
// are learned from refusals and not listed by model name.
type quirk uint32

const (
	noTools quirk = 1 << iota
	noForcedChoice
	noTemperature
	noEffort
	noSerialFlag
	// staleState and staleImages belong to one conversation, and so are never remembered.
	staleState
	staleImages
	// startsThinking: the server's template opens <think> by itself, so the
	// content has only the closing tag.
	startsThinking
)

func (q quirk) String() string {
	return map[quirk]string{
		noTools:        "it has no native tool calling; describing the tools in the prompt",
		noForcedChoice: "it refuses a forced tool choice; asking for the call in words",
		noTemperature:  "it refuses the temperature setting; leaving that out",
		noEffort:       "it refuses the reasoning_effort setting; leaving that out",
		noSerialFlag:   "it refuses the parallel_calls setting; keeping only its first call",
		staleState:     "it refuses its own earlier reasoning; leaving that out",
		staleImages:    "it refuses an image; leaving out those of earlier messages",
		startsThinking: "it sends reasoning with no opening tag; holding text back until the closing tag",
	}[q]
}

func (q quirk) has(other quirk) bool { return q&other != 0 }

func (t *target) quirks() quirk  { return quirk(t.learned.Load()) }
func (t *target) learn(q quirk)  { t.learned.Or(uint32(q &^ (staleState | staleImages))) }
func (t *target) forget(q quirk) { t.learned.And(^uint32(q)) }

// diagnose returns the quirk that explains why a prompt failed, or 0.
func diagnose(failed *failure, p *prompt) quirk {
	if failed.kind == leaked {
		return startsThinking
	}
	if failed.kind == noImages && slices.ContainsFunc(p.earlier(), message.hasImages) {
		return staleImages
	}
	// OpenRouter refuses with 404, and llama.cpp with 500.
	if failed.kind != rejected && failed.kind != notFound && failed.status != http.StatusInternalServerError {
		return 0
	}
	said := strings.ToLower(failed.detail)
	switch {
	case len(p.tools) > 0 && containsAny(said, "does not support tools", "--enable-auto-tool-choice", "--jinja", "support tool use"):
		return noTools
	case p.serial && len(p.tools) > 0 && containsAny(said, "parallel_tool"):
		return noSerialFlag
	case p.forcesCall() && containsAny(said, "tool_choice", "tool choice"):
		return noForcedChoice
	case p.temperature != nil && containsAny(said, "temperature"):
		return noTemperature
	case p.effort != "" && containsAny(said, "effort", "does not support thinking"):
		return noEffort
	case p.hasState() && containsAny(said, "signature", "thinking", "encrypted", "reasoning"):
		return staleState
	}
	return 0
}

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
