// Package spend records requests to models, and holds them to the spending
// caps. The sums are in Postgres, so the caps hold across replicas.
package spend

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/health"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/models"
)

// Meters makes a meter for each piece of work.
type Meters struct {
	Store    *store.Store
	Policy   *policy.Policy
	Metrics  *metrics.Metrics
	Health   *health.Models
	Redactor redact.Redactor
}

// Writer takes a meter's records, and may put them off until Flush.
type Writer interface {
	Later(writes ...store.Statement)
	Flush(writes ...store.Statement) error
}

// For returns a meter that charges a message's author. The turn is zero for a summary.
func (ms Meters) For(asked chat.Message, turn int64, writer Writer) models.Meter {
	return meter{ms, asked, turn, writer}
}

type meter struct {
	Meters
	asked  chat.Message
	turn   int64
	writer Writer
}

// Payer is who is charged for a message. A private thread counts as its channel, so that it cannot escape a cap.
func Payer(m chat.Message) store.Scope {
	return store.Scope{Platform: string(m.Thread.Platform), Channel: cmp.Or(m.Channel.Parent, m.Thread.Channel), User: string(m.Author.ID)}
}

// Spent sums the current period for a message's author, its channel or everyone.
func Spent(ctx context.Context, st *store.Store, m chat.Message, per policy.Scope, period policy.Period) (store.Spent, error) {
	var scope store.Scope
	switch all := Payer(m); per {
	case policy.Person:
		scope = store.Scope{Platform: all.Platform, User: all.User}
	case policy.InChannel:
		scope = store.Scope{Platform: all.Platform, Channel: all.Channel}
	}
	start, _ := period.Around(time.Now())
	return st.SpentSince(ctx, scope, start)
}

func (m meter) Allow(ctx context.Context, model string) error {
	for i, limit := range m.Policy.Caps(m.asked) {
		if i == 0 {
			if err := m.writer.Flush(); err != nil {
				return err
			}
		}
		spent, err := Spent(ctx, m.Store, m.asked, limit.Scope, limit.Period)
		switch {
		case err != nil:
			return err
		case limit.Tokens > 0 && spent.Tokens >= limit.Tokens:
			return reply.CapReached(limit, fmt.Sprintf("%d tokens", limit.Tokens))
		case limit.Cost > 0 && spent.Cost >= limit.Cost:
			return reply.CapReached(limit, fmt.Sprintf("%.2f in cost", limit.Cost))
		}
	}
	m.Health.Begin(model)
	return nil
}

func (m meter) Record(request models.Request) {
	m.Health.End(request)
	// A provider's nonsense must not make the turn impossible to store.
	sane := func(tokens int) int64 { return int64(min(max(tokens, 0), 100_000_000)) }
	status, usage := "ok", request.Usage
	call := store.ModelCall{
		Model: request.Model, Started: request.Start, DurationMS: store.Milliseconds(request.Duration),
		Input: sane(usage.Input), Cached: sane(usage.Cached), Output: sane(usage.Output), Estimated: request.Estimated, Cost: request.Cost,
	}
	if request.Err != nil {
		call.Error, status = textutil.Shorten(m.Redactor.String(request.Err.Error()), 1000), "error"
	}
	m.writer.Later(store.RecordModelCall(Payer(m.asked), m.turn, call))

	m.Metrics.ModelCalls.WithLabelValues(request.Model, status).Observe(request.Duration.Seconds())
	m.Metrics.Tokens.WithLabelValues(request.Model, "input").Add(float64(call.Input))
	m.Metrics.Tokens.WithLabelValues(request.Model, "cached").Add(float64(call.Cached))
	m.Metrics.Tokens.WithLabelValues(request.Model, "output").Add(float64(call.Output))
}
