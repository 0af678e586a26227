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
	alwaysThinks
	noSerialFlag
	noEncryptedReasoning
	noStreamOptions
	needsReasoningField
	staleState
	staleImages
	skippedCall
	// startsThinking: the server's template opens <think> by itself, so the
	// content has only the closing tag.
	startsThinking
	// mayStartThinking: no response has yet shown whether it does.
	mayStartThinking

	// passing quirks belong to one conversation, and so are never remembered.
	passing = staleState | staleImages | skippedCall
)

func (q quirk) String() string {
	return map[quirk]string{
		noTools:              "it has no native tool calling; describing the tools in the prompt",
		noForcedChoice:       "it refuses a forced tool choice; asking for the call in words",
		noTemperature:        "it refuses the temperature setting; leaving that out",
		noEffort:             "it refuses the reasoning_effort setting; leaving that out",
		alwaysThinks:         "it refuses so low a reasoning_effort; using low",
		noSerialFlag:         "it refuses the parallel_calls setting; keeping only its first call",
		noEncryptedReasoning: "it has no encrypted reasoning; not asking for any",
		noStreamOptions:      "it refuses stream_options; leaving that out",
		needsReasoningField:  "it wants reasoning_content in each of its messages; sending an empty one where there is none",
		staleState:           "it refuses its own earlier reasoning; leaving that out",
		staleImages:          "it refuses an image; leaving out those of earlier messages",
		skippedCall:          "it failed to make a forced call; asking for the call in words",
		startsThinking:       "it sends reasoning with no opening tag; holding text back until the closing tag",
	}[q]
}

func (q quirk) has(other quirk) bool { return q&other != 0 }

func (t *target) quirks() quirk  { return quirk(t.learned.Load()) }
func (t *target) learn(q quirk)  { t.learned.Or(uint32(q &^ passing)) }
func (t *target) forget(q quirk) { t.learned.And(^uint32(q)) }

// learnOpening draws what conclusion it can from how a response began. Untagged
// reasoning is never forgotten: a model that skips it once may go back to it.
func (t *target) learnOpening(began opening, p *prompt) {
	// Some models reason about a person's message, but not after a tool's result or in a forced call.
	couldThink := !p.afterResults && !p.forcesCall()
	switch {
	case began == untaggedThought:
		t.learn(startsThinking)
	case began == markedThought, began == noThought && couldThink:
		t.forget(mayStartThinking)
	}
}

// diagnose returns the quirk that explains why a prompt failed, or 0.
func diagnose(failed *failure, p *prompt) quirk {
	switch {
	case failed.kind == leaked:
		return startsThinking
	case failed.kind == noImages && slices.ContainsFunc(p.earlier(), message.hasImages):
		return staleImages
	case failed.kind == badCall && p.forcesCall():
		return skippedCall
	case failed.kind == rejected, failed.kind == notFound, failed.kind == overloaded && failed.status == http.StatusInternalServerError:
		// OpenRouter refuses with 404, and llama.cpp with 500.
		return diagnoseRefusal(strings.ToLower(failed.detail), p)
	}
	return 0
}

func diagnoseRefusal(said string, p *prompt) quirk {
	thinkingLevel := containsAny(said, "thinking level", "thinking_level", "only works in thinking mode")
	switch {
	case len(p.tools) > 0 && containsAny(said, "does not support tools", "--enable-auto-tool-choice", "--jinja", "support tool use"):
		return noTools
	case p.serial && len(p.tools) > 0 && containsAny(said, "parallel_tool"):
		return noSerialFlag
	case p.forcesCall() && containsAny(said, "tool_choice", "tool choice"):
		return noForcedChoice
	case p.temperature != nil && containsAny(said, "temperature"):
		return noTemperature
	case belowLow(p.effort) && thinkingLevel:
		return alwaysThinks
	case p.effort != "" && (thinkingLevel || containsAny(said, "effort", "does not support thinking", "think value")):
		return noEffort
	case containsAny(said, "encrypted content is not supported", "reasoning.encrypted_content"):
		return noEncryptedReasoning
	case containsAny(said, "stream_options", "include_usage"):
		return noStreamOptions
	case containsAny(said, "reasoning_content") && containsAny(said, "passed back", "missing"):
		return needsReasoningField
	case p.hasState() && containsAny(said, "signature", "thinking", "encrypted", "reasoning"):
		return staleState
	}
	return 0
}

func belowLow(effort string) bool { return effort == "none" || effort == "minimal" }

func containsAny(text string, phrases ...string) bool {
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) {
			return true
		}
	}
	return false
}
