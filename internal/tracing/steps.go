package tracing

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/models"
)

// step records work that has just ended, under the attempt of ctx. Failure, if not empty, is the kind of its error.
func step(ctx context.Context, name string, kind trace.SpanKind, start time.Time, failure string, attributes ...attribute.KeyValue) {
	_, span := trace.SpanFromContext(ctx).TracerProvider().Tracer(scope).Start(ctx, name,
		trace.WithSpanKind(kind), trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	if failure != "" {
		fail(span, failure)
	}
	span.End()
}

func traced(ctx context.Context) bool { return trace.SpanFromContext(ctx).SpanContext().IsSampled() }

// failure is the conventions' name for an error that has no class.
func failure(err error) string {
	if err != nil {
		return "_OTHER"
	}
	return ""
}

// ToolCall records a call that has run.
func ToolCall(ctx context.Context, row store.Call, start time.Time) {
	if !traced(ctx) {
		return
	}
	var failure string
	if row.Status != store.CallOK {
		failure = string(row.Status)
	}
	step(ctx, "execute_tool "+row.Tool, trace.SpanKindInternal, start, failure,
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", row.Tool),
		attribute.String("gen_ai.tool.type", "function"), attribute.String("gen_ai.tool.call.id", row.Key), attribute.String("errand.tool.effect", row.Effect))
}

// Delivery records the posting of an answer.
func Delivery(ctx context.Context, start time.Time, err error) {
	if traced(ctx) {
		step(ctx, "deliver", trace.SpanKindClient, start, failure(err))
	}
}

// Metered returns a meter that also records each request to a chat model.
func Metered(ctx context.Context, inner models.Meter) models.Meter {
	if !traced(ctx) {
		return inner
	}
	return meter{inner, ctx}
}

type meter struct {
	models.Meter
	ctx context.Context
}

// providerNames are the conventions' names, where they differ from ours.
var providerNames = map[string]string{"azure": "azure.ai.openai", "gemini": "gcp.gemini"}

func (m meter) Record(request models.Request) {
	m.Meter.Record(request)
	provider, model, _ := strings.Cut(request.Model, "/")
	step(m.ctx, "chat "+model, trace.SpanKindClient, request.Start, failure(request.Err),
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.provider.name", cmp.Or(providerNames[provider], provider)),
		attribute.String("gen_ai.request.model", model), attribute.Int("gen_ai.usage.input_tokens", request.Usage.Input),
		attribute.Int("gen_ai.usage.output_tokens", request.Usage.Output), attribute.Int("gen_ai.usage.cache_read.input_tokens", request.Usage.Cached))
}
