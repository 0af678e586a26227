package models

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
)

// The Responses API refuses a lower output limit.
const minResponsesTokens = 16

// responsesAPI speaks OpenAI's Responses API. It uses the SDK's responses
// package only: the root package would add 14 MB to the binary.
type responsesAPI struct {
	model   string
	service responses.ResponseService
}

func newResponses(at address, transport *transport) *responsesAPI {
	return &responsesAPI{model: at.model, service: responses.NewResponseService(
		option.WithBaseURL(at.BaseURL), option.WithAPIKey(cmp.Or(at.Key, "none")),
		option.WithHTTPClient(transport), option.WithMaxRetries(0),
	)}
}

func (a *responsesAPI) stream(ctx context.Context, p *prompt, r *reply) error {
	events := a.service.NewStreaming(ctx, a.request(p))
	defer events.Close()
	reader := responsesReader{reply: r, calls: map[string]*call{}}
	for r.err == nil && r.stop == "" && events.Next() {
		reader.event(events.Current())
	}
	if inStream, ok := errors.AsType[*ssestream.StreamError](events.Err()); ok {
		return classify(0, string(inStream.Event.Data))
	}
	return cmp.Or(r.err, events.Err())
}

func (a *responsesAPI) request(p *prompt) responses.ResponseNewParams {
	// Requests with the same key go to the same cache: here, those of one thread.
	thread := sha256.Sum256([]byte(p.system + p.messages[0].text))
	request := responses.ResponseNewParams{
		Model:          a.model,
		Input:          responses.ResponseNewParamsInputUnion{OfInputItemList: responsesInput(p.messages)},
		Store:          param.NewOpt(false), // by default OpenAI keeps the conversation
		PromptCacheKey: param.NewOpt(hex.EncodeToString(thread[:16])),
		Reasoning:      shared.ReasoningParam{Effort: shared.ReasoningEffort(p.effort)},
	}
	if !p.quirks.has(noEncryptedReasoning) {
		request.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if p.system != "" {
		request.Instructions = param.NewOpt(p.system)
	}
	if p.temperature != nil {
		request.Temperature = param.NewOpt(*p.temperature)
	}
	if p.maxTokens > 0 {
		request.MaxOutputTokens = param.NewOpt(int64(max(p.maxTokens, minResponsesTokens)))
	}
	for _, offered := range p.tools {
		// Strict mode, the default, would make every optional argument required.
		function := &responses.FunctionToolParam{Name: offered.Name, Description: param.NewOpt(offered.Description), Strict: param.NewOpt(false)}
		function.SetExtraFields(map[string]any{"parameters": offered.Parameters})
		request.Tools = append(request.Tools, responses.ToolUnionParam{OfFunction: function})
	}
	switch p.choice {
	case "":
	case choiceNone, choiceRequired:
		request.ToolChoice.OfToolChoiceMode = param.NewOpt(responses.ToolChoiceOptions(p.choice))
	default:
		request.ToolChoice.OfFunctionTool = &responses.ToolChoiceFunctionParam{Name: p.choice}
	}
	if p.serial && len(p.tools) > 0 {
		request.ParallelToolCalls = param.NewOpt(false)
	}
	return request
}

func responsesInput(messages []message) responses.ResponseInputParam {
	var input responses.ResponseInputParam
	for _, m := range messages {
		input = append(input, responsesItems(m)...)
		for _, call := range m.calls {
			result := responses.ResponseInputItemParamOfFunctionCallOutput(call.result)
			result.OfFunctionCallOutput.CallID = param.NewOpt(call.id)
			input = append(input, result)
		}
	}
	return input
}

func responsesItems(m message) (items responses.ResponseInputParam) {
	for _, item := range m.items() {
		items = append(items, param.Override[responses.ResponseInputItemUnionParam](item))
	}
	if items != nil {
		return items
	}
	if m.role == human {
		var content responses.ResponseInputMessageContentListParam
		if m.text != "" {
			content = append(content, responses.ResponseInputContentParamOfInputText(m.text))
		}
		for _, image := range m.images {
			part := responses.ResponseInputImageParam{ImageURL: param.NewOpt(image.String()), Detail: responses.ResponseInputImageDetailAuto}
			content = append(content, responses.ResponseInputContentUnionParam{OfInputImage: &part})
		}
		return append(items, responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleUser))
	}
	if m.text != "" {
		text := responses.ResponseInputItemParamOfMessage(m.text, responses.EasyInputMessageRoleAssistant)
		text.OfMessage.Type = responses.EasyInputMessageTypeMessage // llama.cpp needs it
		items = append(items, text)
	}
	for _, call := range m.calls {
		items = append(items, responses.ResponseInputItemParamOfFunctionCall(call.arguments, call.id, call.name))
	}
	return items
}

type responsesReader struct {
	reply *reply
	// calls are found by item ID, since llama.cpp sends no output index.
	calls  map[string]*call
	latest *call
	items  []json.RawMessage
	// opaque: the items hold more than the text and calls can say.
	opaque  bool
	refused bool
	// spoke: a message has begun, so that another starts a new paragraph.
	spoke bool
}

func (s *responsesReader) event(event responses.ResponseStreamEventUnion) {
	r := s.reply
	switch event.Type {
	case "response.output_text.delta":
		r.text(event.Delta)
	case "response.refusal.delta":
		s.refused = true
		r.text(event.Delta)
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		r.reasoning(event.Delta)
	case "response.output_item.added":
		s.itemAdded(event.Item)
	case "response.function_call_arguments.delta":
		if c := cmp.Or(s.calls[event.ItemID], s.latest); c != nil {
			r.addArguments(c, event.Delta)
		}
	case "response.output_item.done":
		s.itemDone(event.Item)
	case "response.completed", "response.incomplete", "response.failed":
		s.end(event.Type, &event.Response)
	case "error":
		r.err = classify(0, event.RawJSON())
	}
}

func (s *responsesReader) itemAdded(item responses.ResponseOutputItemUnion) {
	switch item.Type {
	case "function_call":
		s.callOf(item)
	case "message":
		if s.spoke {
			s.reply.text("\n\n")
		}
		s.spoke = true
	}
}

func (s *responsesReader) callOf(item responses.ResponseOutputItemUnion) *call {
	c := cmp.Or(s.calls[item.ID], s.calls["call "+item.CallID])
	if c == nil {
		c = s.reply.beginCall(item.CallID, item.Name)
		s.latest = c
		if item.ID != "" {
			s.calls[item.ID] = c
		} else {
			s.calls["call "+item.CallID] = c
		}
	}
	return c
}

func (s *responsesReader) itemDone(item responses.ResponseOutputItemUnion) {
	raw := json.RawMessage(item.RawJSON())
	switch item.Type {
	case "function_call":
		c := s.callOf(item)
		if c.arguments.Len() == 0 {
			s.reply.addArguments(c, item.Arguments.OfString)
		}
		raw = withStrings(item.RawJSON(), "arguments", objectOf(c.arguments.String()), "")
	case "reasoning":
		// With nothing stored, an item that lacks its content would be refused.
		if item.EncryptedContent == "" && len(item.Content) == 0 || !s.reply.accept(len(item.EncryptedContent)) {
			return
		}
		s.opaque = true
	case "message":
		s.opaque = s.opaque || item.Phase != ""
	}
	s.items = append(s.items, raw)
}

func (s *responsesReader) end(event string, response *responses.Response) {
	r, usage := s.reply, response.Usage
	r.usage = Usage{
		Input:      int(usage.InputTokens),
		Cached:     int(usage.InputTokensDetails.CachedTokens),
		CacheWrite: int(usage.InputTokensDetails.CacheWriteTokens),
		Output:     int(usage.OutputTokens),
	}
	switch {
	case event == "response.failed":
		r.err = classify(0, response.Error.RawJSON())
	case s.refused || response.IncompleteDetails.Reason == "content_filter":
		r.stop = StopRefusal
	case event == "response.incomplete" || response.Status == responses.ResponseStatusIncomplete:
		r.stop = StopLength
	default:
		r.stop = StopEnd
	}
	if s.opaque {
		r.keepItems(s.items)
	}
}
