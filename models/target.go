package models

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/internal/redact"
)

// wire speaks one wire format: it sends a prompt once and feeds the reply.
// A stream that ends without setting the reply's stop reason counts as cut.
type wire interface {
	stream(ctx context.Context, p *prompt, r *reply) error
}

// target is one model on one server.
type target struct {
	address
	wire     wire
	settings Settings
	redactor redact.Redactor
	learned  atomic.Uint32
	refused  refusedTools
}

func newTarget(name string, options Options) (*target, error) {
	at, err := options.resolve(name)
	if err != nil {
		return nil, err
	}
	t := &target{address: at, settings: options.Settings, redactor: redact.New(options.Secrets()...)}
	transport := newTransport(at, options.Settings)
	switch at.api {
	case apiResponses:
		t.wire = &responsesAPI{at: at, transport: transport}
	case apiMessages:
		t.wire = &anthropicAPI{at: at, workspace: options.AnthropicWorkspace, transport: transport}
	case apiOllama:
		t.wire = &ollamaAPI{at: at, window: cmp.Or(options.OllamaContext, DefaultOllamaContext), transport: transport}
		t.learn(noForcedChoice)
	default:
		t.wire = &chat{at: at, transport: transport}
	}
	if !at.firstParty && !options.StreamFirstResponse {
		t.learn(mayStartThinking)
	}
	return t, nil
}

func (t *target) asBackend() Backend {
	return Backend{Model: client{target: t}, Name: t.name, Price: t.settings.PriceOf(t.name)}
}

// client is a target as an llms.Model. Of the call options it heeds tools, tool
// choice, the streaming function and the output limit.
type client struct {
	*target
	// trying are quirks that may explain a refusal. They are learned if the request then succeeds.
	trying    quirk
	callReady func(llms.ToolCall)
}

func (c client) Call(ctx context.Context, text string, options ...llms.CallOption) (string, error) {
	return llms.GenerateFromSinglePrompt(ctx, c, text, options...)
}

func (c client) GenerateContent(ctx context.Context, messages []llms.MessageContent, options ...llms.CallOption) (*llms.ContentResponse, error) {
	given, quirks := callOptions(options), c.quirks()|c.trying
	p, err := c.prompt(messages, given, quirks)
	if err != nil {
		return nil, err
	}
	r := newReply(ctx, given.StreamingFunc, c.callReady, p)
	var choice *llms.ContentChoice
	if err = r.salvage(c.wire.stream(ctx, p, r)); err == nil {
		choice, err = r.finish(c.name)
	}
	if err != nil {
		return nil, &unfinishedError{cmp.Or(ctx.Err(), r.callerErr, error(c.explain(err, p, quirks))), r.usage, r.size}
	}
	c.learn(c.trying)
	c.learnOpening(r.filter.opening, p)
	return &llms.ContentResponse{Choices: []*llms.ContentChoice{choice}}, nil
}

// explain makes a failure that is fit to log, and says how to adapt to it if a quirk is the cause.
func (c client) explain(err error, p *prompt, tried quirk) *failure {
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		failed = &failure{kind: cut, detail: err.Error()}
	}
	failed.at, failed.tools = c.address, p.tools
	if failed.quirk = diagnose(failed, p) &^ tried; failed.quirk != 0 {
		c.trying |= failed.quirk
		failed.adapted = c
	}
	failed.detail = shorten(c.redactor.String(failed.detail))
	return failed
}

func callOptions(options []llms.CallOption) (given llms.CallOptions) {
	for _, option := range options {
		option(&given)
	}
	return given
}
