package models

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/internal/redact"
)

// backend speaks one wire format: it sends a prompt once and feeds the reply.
// A stream that ends without setting the reply's stop reason counts as cut.
type backend interface {
	stream(ctx context.Context, p *prompt, r *reply) error
}

// target is one model on one server.
type target struct {
	address
	backend  backend
	settings Settings
	redactor redact.Redactor
	learned  atomic.Uint32
}

func newTarget(name string, options Options) (*target, error) {
	at, err := options.resolve(name)
	if err != nil {
		return nil, err
	}
	t := &target{address: at, settings: options.Settings, redactor: redact.New(options.Secrets()...)}
	client := newTransport(at, options.Settings)
	switch at.api {
	case apiResponses:
		t.backend = newResponses(at, client)
	case apiMessages:
		t.backend = newAnthropic(at, client)
	default:
		t.backend = &chat{at: at, transport: client}
	}
	if at.ignoresChoice {
		t.learn(noForcedChoice)
	}
	if at.named("deepseek-r1", "qwq", "thinking") {
		t.learn(startsThinking)
	}
	return t, nil
}

// ask makes one request, and reports it to the hooks.
func (t *target) ask(ctx context.Context, g *generation, p *prompt) (*llms.ContentChoice, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if g.hooks.Before != nil {
		if err := g.hooks.Before(t.name); err != nil {
			return nil, err
		}
	}
	start := time.Now()
	r := newReply(ctx, g, p)
	var choice *llms.ContentChoice
	err := t.backend.stream(ctx, p, r)
	if failed, ok := errors.AsType[*failure](err); ok && failed.kind == filtered {
		r.stop, err = StopRefusal, nil
	}
	if err == nil {
		choice, err = r.finish(t.name)
	}
	if err != nil {
		err = t.blame(ctx, r, err)
	} else if r.filter.neverThought {
		t.forget(startsThinking)
	}
	if g.hooks.After != nil {
		g.hooks.After(Request{Model: t.name, Start: start, Duration: time.Since(start), Usage: r.usage, Cost: t.cost(r.usage, err), Err: err})
	}
	return choice, err
}

// blame returns the caller's own error where there is one, and otherwise a
// failure that is fit to log.
func (t *target) blame(ctx context.Context, r *reply, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if r.callerErr != nil {
		return r.callerErr
	}
	failed, ok := errors.AsType[*failure](err)
	if !ok {
		failed = &failure{kind: cut, detail: err.Error()}
	}
	failed.at = t.address
	failed.detail = shorten(t.redactor.String(failed.detail))
	return failed
}

// cost is unknown without a price, and also when the server did work but counted
// no tokens. A request that it turned away is free.
func (t *target) cost(usage Usage, err error) *float64 {
	failed, _ := errors.AsType[*failure](err)
	free := failed != nil && failed.turnedAway
	price, ok := t.settings.Prices[t.name]
	if !ok {
		price, ok = t.settings.Prices[t.model]
	}
	if !ok || usage == (Usage{}) && !free {
		return nil
	}
	return new(price.of(usage))
}
