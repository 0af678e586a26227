package models

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
)

// Anthropic requires an output limit, and counts thinking against it.
const defaultAnthropicTokens = 16_000

// anthropicAPI speaks Anthropic's Messages API.
type anthropicAPI struct {
	model   string
	service anthropic.MessageService
}

func newAnthropic(at address, workspace string, transport *transport) *anthropicAPI {
	options := []option.RequestOption{
		option.WithBaseURL(at.BaseURL), option.WithAPIKey(cmp.Or(at.Key, "none")),
		option.WithHTTPClient(transport), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if workspace != "" {
		options = append(options, option.WithHeader("anthropic-workspace-id", workspace))
	}
	return &anthropicAPI{model: at.model, service: anthropic.NewMessageService(options...)}
}

func (a *anthropicAPI) stream(ctx context.Context, p *prompt, r *reply) error {
	events := a.service.NewStreaming(ctx, a.request(p))
	defer events.Close()
	reader := anthropicReader{reply: r, byIndex: map[int64]*anthropicBlock{}}
	for r.err == nil && r.stop == "" && events.Next() {
		reader.event(events.Current())
	}
	if inStream, ok := errors.AsType[*anthropic.Error](events.Err()); ok {
		return classify(0, inStream.RawJSON())
	}
	return cmp.Or(r.err, events.Err())
}

// request marks three places for the cache: the system text with the tools,
// which all threads share; the past exchanges, for the thread's next turn; and
// the end, for this turn's next round.
func (a *anthropicAPI) request(p *prompt) anthropic.MessageNewParams {
	cache := anthropic.NewCacheControlEphemeralParam()
	request := anthropic.MessageNewParams{
		Model:        a.model,
		MaxTokens:    int64(cmp.Or(p.maxTokens, defaultAnthropicTokens)),
		CacheControl: cache,
		ToolChoice:   anthropicChoice(p),
	}
	if p.system != "" {
		request.System = []anthropic.TextBlockParam{{Text: p.system, CacheControl: cache}}
	}
	var lastAnswer *anthropic.TextBlockParam
	for _, m := range p.messages {
		blocks := anthropicBlocks(m)
		if m.role == human {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(blocks...))
			continue
		}
		request.Messages = append(request.Messages, anthropic.NewAssistantMessage(blocks...))
		var results []anthropic.ContentBlockParamUnion
		for _, call := range m.calls {
			results = append(results, anthropic.NewToolResultBlock(call.id, call.result, false))
		}
		if results != nil {
			request.Messages = append(request.Messages, anthropic.NewUserMessage(results...))
		} else {
			lastAnswer = blocks[0].OfText
		}
	}
	if lastAnswer != nil {
		lastAnswer.CacheControl = cache
	}
	for _, offered := range p.tools {
		request.Tools = append(request.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name:        offered.Name,
			Description: param.NewOpt(offered.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](offered.Parameters),
		}})
	}
	request.OutputConfig.Effort = anthropic.OutputConfigEffort(p.effort)
	if belowLow(p.effort) {
		request.OutputConfig.Effort = anthropic.OutputConfigEffortLow
	}
	if p.temperature != nil { // gone from the SDK, though older models take it
		request.SetExtraFields(map[string]any{"temperature": *p.temperature})
	}
	return request
}

func anthropicChoice(p *prompt) (choice anthropic.ToolChoiceUnionParam) {
	var serial param.Opt[bool]
	if p.serial {
		serial = param.NewOpt(true)
	}
	switch p.choice {
	case "":
		if p.serial && len(p.tools) > 0 {
			choice.OfAuto = &anthropic.ToolChoiceAutoParam{DisableParallelToolUse: serial}
		}
	case choiceNone:
		choice.OfNone = new(anthropic.NewToolChoiceNoneParam())
	case choiceRequired:
		choice.OfAny = &anthropic.ToolChoiceAnyParam{DisableParallelToolUse: serial}
	default:
		choice.OfTool = &anthropic.ToolChoiceToolParam{Name: p.choice, DisableParallelToolUse: serial}
	}
	return choice
}

func anthropicBlocks(m message) (blocks []anthropic.ContentBlockParamUnion) {
	for _, item := range m.items() {
		blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](item))
	}
	if blocks != nil {
		return blocks
	}
	for _, image := range m.images {
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MIMEType, base64.StdEncoding.EncodeToString(image.Data)))
	}
	if m.text != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.text))
	}
	for _, call := range m.calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.id, json.RawMessage(call.arguments), call.name))
	}
	return blocks
}

// anthropicReader collects blocks itself, because the SDK's accumulator copies
// the whole text for each delta and refuses blocks that start out of order.
type anthropicReader struct {
	reply   *reply
	blocks  []*anthropicBlock
	byIndex map[int64]*anthropicBlock
	// uncached is the input that the cache had no part in.
	uncached int
}

type anthropicBlock struct {
	kind, start string
	text        strings.Builder
	signature   string
	call        *call
	// input is the arguments, if a gateway sent them whole with the start.
	input string
}

func (s *anthropicReader) event(event anthropic.MessageStreamEventUnion) {
	r, block := s.reply, s.byIndex[event.Index]
	switch event.Type {
	case "message_start":
		usage := event.Message.Usage
		s.count(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.OutputTokens)
	case "content_block_start":
		s.start(event.Index, &event.ContentBlock)
	case "content_block_delta":
		if block == nil {
			r.fail(cut, "a delta came for a block that never started")
			return
		}
		delta := event.Delta
		block.text.WriteString(delta.Text + delta.Thinking)
		block.signature = cmp.Or(delta.Signature, block.signature)
		r.text(delta.Text)
		r.reasoning(delta.Thinking)
		if block.call != nil {
			r.addArguments(block.call, delta.PartialJSON)
		}
	case "message_delta":
		usage := event.Usage
		s.count(usage.InputTokens, usage.CacheReadInputTokens, usage.CacheCreationInputTokens, usage.OutputTokens)
		if event.Delta.StopReason != "" {
			s.end(event.Delta.StopReason)
		}
	}
}

func (s *anthropicReader) start(index int64, start *anthropic.ContentBlockStartEventContentBlockUnion) {
	block := &anthropicBlock{kind: start.Type, start: start.RawJSON()}
	s.reply.accept(len(block.start))
	s.blocks, s.byIndex[index] = append(s.blocks, block), block
	block.text.WriteString(start.Text + start.Thinking)
	s.reply.text(start.Text)
	if start.Type == "tool_use" {
		block.call, block.input = s.reply.beginCall(start.ID, start.Name), start.JSON.Input.Raw()
	}
}

// count takes running totals, of which each event has only some.
func (s *anthropicReader) count(uncached, read, written, output int64) {
	usage := &s.reply.usage
	s.uncached = cmp.Or(int(uncached), s.uncached)
	usage.Cached = cmp.Or(int(read), usage.Cached)
	usage.CacheWrite = cmp.Or(int(written), usage.CacheWrite)
	usage.Output = cmp.Or(int(output), usage.Output)
	usage.Input = s.uncached + usage.Cached + usage.CacheWrite
}

func (s *anthropicReader) end(reason anthropic.StopReason) {
	r := s.reply
	switch reason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded, anthropic.StopReasonPauseTurn:
		r.stop = StopLength
		return
	case anthropic.StopReasonRefusal:
		r.stop = StopRefusal
		return
	}
	r.stop = StopEnd
	var items []json.RawMessage
	for _, block := range s.blocks {
		text := block.text.String()
		switch c := block.call; {
		case c != nil:
			if c.arguments.Len() == 0 {
				r.addArguments(c, block.input)
			}
			items = append(items, encode(anthropic.NewToolUseBlock(c.id, json.RawMessage(objectOf(c.arguments.String())), c.name)))
		case block.kind != "text" || strings.TrimSpace(text) != "": // a blank block would be refused
			items = append(items, withStrings(block.start, block.kind, text, block.signature))
		}
	}
	if slices.ContainsFunc(s.blocks, func(block *anthropicBlock) bool { return strings.HasSuffix(block.kind, "thinking") }) {
		r.keepItems(items)
	}
}
