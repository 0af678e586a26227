package health

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tmc/langchaingo/llms"

	"github.com/errandbot/errand/models"
)

// slowAfter is how long a model may have requests open, and end none, before that is shown.
const slowAfter = 30 * time.Second

// Models judges each model by the requests that turns make, since asking one costs money. A nil Models watches nothing.
type Models struct {
	mu     sync.Mutex
	byName map[string]*watched
}

type watched struct {
	last Finding
	// listed says that it was named from the start.
	listed bool
	open   int
	// moved is when a request last ended, or the first of those that are open began.
	moved time.Time
}

// WatchModels lists these models even before they are asked.
func WatchModels(names ...string) *Models {
	m := &Models{byName: map[string]*watched{}}
	for _, name := range names {
		if name != "" {
			m.of(name).listed = true
		}
	}
	return m
}

func (m *Models) of(name string) *watched {
	if m.byName[name] == nil {
		m.byName[name] = &watched{last: Finding{Name: "Model " + name, Detail: "it has not been asked since the bot started"}}
	}
	return m.byName[name]
}

// Begin notes the start of a request, which End must follow.
func (m *Models) Begin(name string) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	model := m.of(name)
	if model.open++; model.open == 1 {
		model.moved = time.Now()
	}
}

// End notes how a request went. It never keeps the provider's words, which may quote a private conversation.
func (m *Models) End(request models.Request) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	model := m.of(request.Model)
	model.open, model.moved = max(model.open-1, 0), time.Now()
	// To the minute, so that a busy replica need not report again after each request.
	name, at := model.last.Name, model.moved.Truncate(time.Minute)
	switch err := request.Err; {
	case err == nil:
		model.last = Finding{Name: name, State: Fine, Detail: "it answered its last request", At: at}
	case models.IsOverflow(err), llms.IsContentFilterError(err): // these are about one conversation
	case models.IsFailure(err), errors.Is(err, context.DeadlineExceeded):
		model.last = Finding{Name: name, State: Down, Detail: "its last request failed", Fix: models.Explain(err), At: at}
	}
}

// Probe reports on every model.
func (m *Models) Probe() Probe {
	return Probe{Look: func(context.Context) (found []Finding) {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, name := range slices.Sorted(maps.Keys(m.byName)) {
			model := m.byName[name]
			last := model.last
			if !model.listed {
				last.Model = name
			}
			if found = append(found, last); model.open > 0 && time.Since(model.moved) > slowAfter {
				found = append(found, Finding{
					Name: last.Name, State: Warning, Detail: "it has finished no request in the last 30 seconds, while some are open",
					Fix: "See the provider's status, or the load on its server. BOT_FALLBACK_MODEL names a model to ask when this one fails.",
				})
			}
		}
		return found
	}}
}
