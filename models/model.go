package models

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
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

// Backend is a model that makes one request for each GenerateContent.
type Backend struct {
	llms.Model
	// Name is "provider/model", as people and the records see it.
	Name string
	// Price is nil when it is not known.
	Price *Price
}

// Model is the one layer of metering and retries, over a main backend and its fallbacks.
type Model struct {
	backends []Backend
	logger   *slog.Logger
	sleep    func(ctx context.Context, wait time.Duration) error
}

// Wrap returns a model that asks each backend in turn until one answers.
func Wrap(logger *slog.Logger, backends ...Backend) *Model {
	return &Model{backends: backends, logger: logger, sleep: clock.Sleep}
}

// New returns the model named "provider/model", with the configured fallback. It does no I/O.
func New(name string, options Options, logger *slog.Logger) (*Model, error) {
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
	backends := []Backend{main.asBackend()}
	if other := options.Settings.Fallback; other != "" && other != name {
		fallback, err := newTarget(other, options)
		if err != nil {
			return nil, fmt.Errorf("fallback: %w", err)
		}
		backends = append(backends, fallback.asBackend())
	}
	return Wrap(logger, backends...), nil
}

// generation is one call of Generate.
type generation struct {
	meter    Meter
	hooks    Hooks
	messages []llms.MessageContent
	options  []llms.CallOption
}

// Generate streams one response to the hooks and returns it. It never returns
// a cut response as whole.
func (m *Model) Generate(ctx context.Context, meter Meter, hooks Hooks, messages []llms.MessageContent, options ...llms.CallOption) (*llms.ContentChoice, error) {
	g := &generation{meter, hooks, messages, options}
	var failures []error
	for i, backend := range m.backends {
		if i > 0 {
			g.discard()
		}
		choice, err := m.ask(ctx, g, backend, i+1 < len(m.backends))
		if !IsFailure(err) || IsOverflow(err) {
			return choice, err
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

// ask is retry, without any tools that the provider turns out to refuse.
func (m *Model) ask(ctx context.Context, g *generation, backend Backend, hasFallback bool) (*llms.ContentChoice, error) {
	for ; ; g.discard() {
		choice, err := m.retry(ctx, g, backend, hasFallback)
		failed, ok := errors.AsType[*failure](err)
		if !ok || failed.kind != badTool {
			return choice, err
		}
		if err := m.leaveOutRefused(ctx, g.meter, backend, failed); err != nil {
			return nil, err
		}
	}
}

// retry asks one backend until it answers or there is no sense in going on.
func (m *Model) retry(ctx context.Context, g *generation, backend Backend, hasFallback bool) (*llms.ContentChoice, error) {
	if own, ok := backend.Model.(client); ok {
		own.callReady = g.hooks.CallReady
		backend.Model = own
	} else {
		backend.Model = foreign{backend.Model, backend.Name}
	}
	for attempt := 1; ; g.discard() {
		choice, err := g.request(ctx, backend)
		failed, provider := errors.AsType[*failure](err)
		if !provider || failed.kind == badTool {
			return choice, err
		}
		if failed.adapted != nil {
			m.logger.WarnContext(ctx, "adapting to the model", "model", backend.Name, "quirk", failed.quirk.String())
			backend.Model = failed.adapted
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

// request makes one metered request.
func (g *generation) request(ctx context.Context, backend Backend) (*llms.ContentChoice, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := g.meter.Allow(ctx, backend.Name); err != nil {
		return nil, err
	}
	start, written := time.Now(), 0
	stream := llms.WithStreamingFunc(func(_ context.Context, chunk []byte) error {
		if written += len(chunk); g.hooks.Text != nil {
			g.hooks.Text(string(chunk))
		}
		return nil
	})
	response, err := backend.GenerateContent(ctx, g.messages, append(slices.Clip(g.options), stream)...)

	var choice *llms.ContentChoice
	record := Request{Model: backend.Name, Start: start, Duration: time.Since(start), Err: err}
	if err == nil {
		choice = response.Choices[0]
		record.Usage, _ = choice.GenerationInfo[usageKey].(Usage)
		written += callBytes(choice.ToolCalls)
	} else if unfinished, ok := errors.AsType[*unfinishedError](err); ok {
		record.Usage, written = unfinished.usage, max(written, unfinished.written)
	}
	if !isFree(err) {
		record.Usage, record.Estimated = g.complete(record.Usage, written, err == nil)
	}
	if backend.Price != nil {
		record.Cost = new(backend.Price.of(record.Usage))
	}
	g.meter.Record(record)
	return choice, err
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
