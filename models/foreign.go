package models

import (
	"cmp"
	"context"
	"crypto/rand"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
	"github.com/tmc/langchaingo/llms"
)

// foreign makes an llms.Model from another package behave as this package's
// own do. langchaingo's backends differ in how they report text, usage, stops and errors.
type foreign struct {
	llms.Model
	name string
}

func (f foreign) GenerateContent(ctx context.Context, messages []llms.MessageContent, options ...llms.CallOption) (*llms.ContentResponse, error) {
	stream := callOptions(options).StreamingFunc
	textOnly := llms.WithStreamingFunc(func(ctx context.Context, chunk []byte) error {
		// The OpenAI backend streams the pieces of tool calls to the same function, as JSON.
		if len(chunk) == 0 || chunk[0] == '[' && gjson.GetBytes(chunk, "0.function").IsObject() {
			return nil
		}
		return stream(ctx, chunk)
	})
	response, err := f.Model.GenerateContent(ctx, withoutState(messages), append(slices.Clip(options), textOnly)...)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), f.failure(err))
	}
	choice := merge(response.Choices)
	if choice.StopReason == StopEnd && choice.Content == "" {
		return nil, &failure{kind: empty, at: f.address(), detail: "the response had no text and no calls"}
	}
	return &llms.ContentResponse{Choices: []*llms.ContentChoice{choice}}, nil
}

func (f foreign) address() address {
	return address{name: f.name, keyVariable: "its key", urlVariable: "its address"}
}

// langchaingo's clients give the status only in an error's text.
var statusInError = regexp.MustCompile(`status(?: code)?:? (\d{3})`)

func (f foreign) failure(err error) error {
	failed := &failure{kind: cut, detail: err.Error()}
	if match := statusInError.FindStringSubmatch(err.Error()); match != nil {
		status, _ := strconv.Atoi(match[1]) // three digits
		failed = classify(status, err.Error())
		failed.turnedAway = true
	}
	failed.at, failed.detail = f.address(), shorten(failed.detail)
	return failed
}

func withoutState(messages []llms.MessageContent) []llms.MessageContent {
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Parts = slices.DeleteFunc(slices.Clone(messages[i].Parts), func(part llms.ContentPart) bool {
			_, isState := part.(State)
			return isState
		})
	}
	return messages
}

// merge makes one choice of a response, which some backends give as a choice for each block.
func merge(choices []*llms.ContentChoice) *llms.ContentChoice {
	merged := &llms.ContentChoice{StopReason: StopEnd, GenerationInfo: map[string]any{}}
	for _, choice := range choices {
		merged.Content += choice.Content
		for _, call := range choice.ToolCalls {
			call.ID = cmp.Or(call.ID, rand.Text()[:shortID])
			merged.ToolCalls, merged.StopReason = append(merged.ToolCalls, call), StopTools
		}
		merged.GenerationInfo[usageKey] = Usage{
			Input:  count(choice, "PromptTokens", "InputTokens", "input_tokens"),
			Cached: count(choice, "PromptCachedTokens"),
			Output: count(choice, "CompletionTokens", "OutputTokens", "output_tokens"),
		}
		switch choice.StopReason {
		case "length", "max_tokens", "FinishReasonMaxTokens":
			merged.ToolCalls, merged.StopReason = nil, StopLength
		case "refusal", "content_filter", "FinishReasonSafety":
			merged.ToolCalls, merged.StopReason = nil, StopRefusal
		}
	}
	return merged
}

// count returns the first of these numbers that a backend reports.
func count(choice *llms.ContentChoice, keys ...string) int {
	for _, key := range keys {
		switch n := choice.GenerationInfo[key].(type) {
		case int:
			return n
		case int32:
			return int(n)
		}
	}
	return 0
}
