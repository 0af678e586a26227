// Package tracing exports each turn as one OpenTelemetry trace, under the GenAI conventions.
// No span holds a message, an argument, a result, an error's text or a person's name.
package tracing

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/errandbot/errand/internal/store"
)

const scope = "github.com/errandbot/errand"

// Tracer traces turns. A nil one does nothing, at no cost.
type Tracer struct{ provider *sdk.TracerProvider }

// Open exports over OTLP/HTTP, as the process's OTEL_* variables say.
func Open(ctx context.Context, version, node string, logger *slog.Logger) (*Tracer, error) {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("cannot export traces", "error", err) }))
	exporter, err := otlptracehttp.New(ctx)
	service, resourceErr := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "errand"), attribute.String("service.version", version), attribute.String("service.instance.id", node),
	), resource.WithFromEnv())
	if err := errors.Join(err, resourceErr); err != nil {
		return nil, err
	}
	return &Tracer{sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(service), sdk.WithIDGenerator(turnIDs{}))}, nil
}

// Close sends what is left.
func (t *Tracer) Close(ctx context.Context) error { return t.provider.Shutdown(ctx) }

// turnIDs derives a trace's IDs from its question, so that every attempt on any replica joins it, and nothing has to be stored.
type turnIDs struct{}

type questionKey struct{}

func (turnIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	key, _ := ctx.Value(questionKey{}).(string)
	sum := sha256.Sum256([]byte(key))
	return trace.TraceID(sum[:16]), trace.SpanID(sum[16:24])
}

func (turnIDs) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	binary.BigEndian.PutUint64(id[:], rand.Uint64()|1)
	return id
}

// Attempt has the spans of one attempt at a turn. A nil one does nothing.
type Attempt struct{ turn, attempt trace.Span }

// Begin returns a context under which the attempt's work is traced.
func (t *Tracer) Begin(ctx context.Context, turn *store.Turn) (context.Context, *Attempt) {
	if t == nil {
		return ctx, nil
	}
	a, tracer := new(Attempt), t.provider.Tracer(scope)
	// Every attempt starts the turn's span, and only the one that ends the turn exports it.
	ctx, a.turn = tracer.Start(context.WithValue(ctx, questionKey{}, turn.Message.Key("trace")), "invoke_agent Errand",
		trace.WithNewRoot(), trace.WithTimestamp(turn.Created), trace.WithAttributes(
			attribute.String("gen_ai.operation.name", "invoke_agent"), attribute.String("gen_ai.agent.name", "Errand"),
			attribute.String("gen_ai.conversation.id", strconv.FormatInt(turn.Thread, 10)), attribute.Int64("errand.turn.id", turn.ID),
			attribute.String("errand.turn.kind", string(turn.Kind)), attribute.String("errand.platform", string(turn.Message.Thread.Platform)),
		))
	ctx, a.attempt = tracer.Start(ctx, "attempt", trace.WithAttributes(attribute.Int("errand.turn.crashes", turn.Crashes)))
	return ctx, a
}

// End ends the attempt.
func (a *Attempt) End() {
	if a != nil {
		a.attempt.End()
	}
}

// EndTurn exports the turn's own span.
func (a *Attempt) EndTurn(outcome store.Outcome) {
	if a == nil {
		return
	}
	a.attempt.End()
	if a.turn.SetAttributes(attribute.String("errand.turn.outcome", string(outcome))); outcome == store.Failed || outcome == store.Undelivered {
		fail(a.turn, string(outcome))
	}
	a.turn.End()
}

func fail(span trace.Span, kind string) {
	span.SetStatus(codes.Error, "")
	span.SetAttributes(attribute.String("error.type", kind))
}
