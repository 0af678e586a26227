package models

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/internal/clock"
)

const (
	maxAttempts  = 3
	firstBackoff = 400 * time.Millisecond
	// A provider that asks for a longer wait than these has failed.
	longestWait             = time.Minute
	longestWaitWithFallback = 5 * time.Second
)

// model is the one retry layer, over a main model and perhaps a fallback.
type model struct {
	targets []*target
	logger  *slog.Logger
	sleep   func(ctx context.Context, wait time.Duration) error
}

// New returns the model named "provider/model", with retries and the configured
// fallback. It does no I/O. Of the call options, the model heeds tools, tool
// choice, the streaming function and the output limit.
func New(name string, options Options, logger *slog.Logger) (llms.Model, error) {
	if err := options.Settings.Validate(); err != nil {
		return nil, err
	}
	main, err := newTarget(name, options)
	if err != nil {
		return nil, err
	}
	if options.Settings.ToolMode == modePrompt {
		main.learn(noTools)
	}
	m := &model{targets: []*target{main}, logger: logger, sleep: clock.Sleep}
	if other := options.Settings.Fallback; other != "" && other != name {
		fallback, err := newTarget(other, options)
		if err != nil {
			return nil, fmt.Errorf("fallback: %w", err)
		}
		m.targets = append(m.targets, fallback)
	}
	return m, nil
}

func (m *model) Call(ctx context.Context, text string, options ...llms.CallOption) (string, error) {
	return llms.GenerateFromSinglePrompt(ctx, m, text, options...)
}

// generation is one GenerateContent.
type generation struct {
	messages []llms.MessageContent
	options  llms.CallOptions
	hooks    Hooks
}

func (m *model) GenerateContent(ctx context.Context, messages []llms.MessageContent, options ...llms.CallOption) (*llms.ContentResponse, error) {
	g := &generation{messages: messages}
	g.hooks, _ = ctx.Value(hooksKey{}).(Hooks)
	for _, option := range options {
		option(&g.options)
	}
	var failures []error
	for i, target := range m.targets {
		if i > 0 {
			g.discard()
		}
		choice, err := m.persist(ctx, g, target, i+1 < len(m.targets))
		if err == nil {
			return &llms.ContentResponse{Choices: []*llms.ContentChoice{choice}}, nil
		}
		if _, provider := errors.AsType[*failure](err); !provider || IsOverflow(err) {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// persist asks one model until it answers or there is no sense in going on.
func (m *model) persist(ctx context.Context, g *generation, t *target, hasFallback bool) (*llms.ContentChoice, error) {
	known := t.quirks()
	quirks := known
	for attempt := 1; ; g.discard() {
		p, err := t.prompt(g, quirks)
		if err != nil {
			return nil, err
		}
		choice, err := t.ask(ctx, g, p)
		if err == nil {
			// Only now is it sure that the change was what helped.
			t.learn(quirks &^ known)
			return choice, nil
		}
		failed, provider := errors.AsType[*failure](err)
		if !provider {
			return nil, err
		}
		if quirk := diagnose(failed, p) &^ quirks; quirk != 0 {
			m.logger.WarnContext(ctx, "adapting to the model", "model", t.name, "quirk", quirk.String())
			quirks |= quirk
			continue
		}
		wait, again := backoff(ctx, failed, attempt, hasFallback)
		m.logger.WarnContext(ctx, "a request to the model failed", "error", err, "attempt", attempt, "retry", again)
		if !again {
			return nil, err
		}
		if err := m.sleep(ctx, wait); err != nil {
			return nil, err
		}
		attempt++
	}
}

func (g *generation) discard() {
	if g.hooks.Discard != nil {
		g.hooks.Discard()
	}
}

// backoff says whether to repeat a request, and when.
func backoff(ctx context.Context, failed *failure, attempt int, hasFallback bool) (time.Duration, bool) {
	// A stall has already cost minutes of the person's time.
	tooSlow := failed.kind == stalled && (hasFallback || attempt > 1)
	if !failed.kind.transient || attempt >= maxAttempts || tooSlow {
		return 0, false
	}
	// Jitter keeps turns that failed together from returning together.
	ceiling := firstBackoff * time.Duration(attempt*attempt)
	wait := max(failed.retryAfter, ceiling/2) + rand.N(ceiling/2)
	if deadline, ok := ctx.Deadline(); ok && wait >= time.Until(deadline) {
		return 0, false
	}
	if hasFallback {
		return wait, failed.retryAfter <= longestWaitWithFallback
	}
	return wait, failed.retryAfter <= longestWait
}
