package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/models"
)

// capReached is an error whose text is for the person.
type capReached string

func (c capReached) Error() string { return string(c) }

// meter records requests to models, and holds them to the spending caps. The
// sums are in Postgres, so the caps hold across replicas.
type meter struct {
	runner *Runner
	asked  chat.Message
	// turn is zero for a summary.
	turn int64
	// record may put a write off until flush.
	record func(...store.Write)
	flush  func() error
}

func (a *attempt) meter() *meter {
	return &meter{runner: a.Runner, asked: a.question, turn: a.id.Turn, record: a.journal.later, flush: func() error { return a.journal.commit() }}
}

// BeforeModel implements agent.Meter.
func (m *meter) BeforeModel(ctx context.Context) error {
	caps := m.runner.Policy.Caps(m.asked)
	if len(caps) == 0 {
		return nil
	}
	if err := m.flush(); err != nil {
		return errors.Join(errInternal, err)
	}
	for _, limit := range caps {
		spending, err := m.runner.Store.SpendingSince(ctx, m.asked, periodStart(limit.Period))
		if err != nil {
			return errors.Join(errInternal, err)
		}
		spent, whose := share(spending, limit.Scope)
		var reached string
		switch {
		case limit.Tokens > 0 && spent.Tokens >= limit.Tokens:
			reached = fmt.Sprintf("%d tokens", limit.Tokens)
		case limit.Cost > 0 && spent.Cost >= limit.Cost:
			reached = fmt.Sprintf("%.2f in cost", limit.Cost)
		default:
			continue
		}
		return capReached(fmt.Sprintf("%s cap of %s a %s has been reached. It starts again with the next %[3]s (UTC), or an admin can raise it.",
			whose, reached, limit.Period))
	}
	return nil
}

func share(spending store.Spending, scope policy.Scope) (spent store.Spent, whose string) {
	switch scope {
	case policy.Person:
		return spending.Person, "Your"
	case policy.InChannel:
		return spending.Channel, "This channel's"
	}
	return spending.Installation, "This installation's"
}

func periodStart(period policy.Period) time.Time {
	year, month, day := time.Now().UTC().Date()
	if period == policy.Month {
		day = 1
	}
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// AfterModel implements agent.Meter.
func (m *meter) AfterModel(request models.Request) {
	// A provider's nonsense must not make the turn impossible to store.
	sane := func(tokens int) int { return min(max(tokens, 0), 100_000_000) }
	status := "ok"
	call := store.ModelCall{
		Turn: m.turn, Model: request.Model, Start: request.Start, Duration: request.Duration,
		Input: sane(request.Usage.Input), Cached: sane(request.Usage.Cached), Output: sane(request.Usage.Output), Cost: request.Cost,
	}
	if request.Err != nil {
		call.Error, status = textutil.Shorten(m.runner.Redactor.String(request.Err.Error()), 1000), "error"
	}
	m.record(store.RecordModelCall(m.asked, call))

	metrics := m.runner.Metrics
	metrics.ModelCalls.WithLabelValues(request.Model, status).Observe(request.Duration.Seconds())
	metrics.Tokens.WithLabelValues(request.Model, "input").Add(float64(call.Input))
	metrics.Tokens.WithLabelValues(request.Model, "cached").Add(float64(call.Cached))
	metrics.Tokens.WithLabelValues(request.Model, "output").Add(float64(call.Output))
}
