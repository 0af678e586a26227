package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/store"
)

// ChainName is the part that the audit log's sealing and verification are found under.
const ChainName = "Audit chain"

// Service is a chat service that can be examined.
type Service interface {
	chat.Service
	// Ping makes one cheap call to its API.
	Ping(ctx context.Context) error
	Check(ctx context.Context) []chat.Check
}

// Platform watches a service's connection, its API, and whether it takes answers.
func Platform(service Service, st *store.Store) []Probe {
	platform := string(service.Platform())
	name := strings.ToUpper(platform[:1]) + platform[1:]
	fix := fmt.Sprintf("The bot keeps trying, and catches up afterwards. Check the network and %s's status; `bot doctor` checks the tokens.", name)

	api := func(ctx context.Context) []Finding {
		err := cmp.Or(service.Ping(ctx), service.Ready())
		if err == nil {
			return nil
		}
		checks := service.Check(ctx)
		if i := slices.IndexFunc(checks, func(c chat.Check) bool { return c.Fix != "" && !c.Optional }); i >= 0 {
			return []Finding{{Name: name, State: Down, Detail: checks[i].Name + ": " + checks[i].Detail, Fix: checks[i].Fix}}
		}
		if service.Ready() != nil {
			return nil // the connection's own finding says so, and ends the moment that it is back
		}
		return []Finding{{Name: name, State: Down, Detail: "its API fails: " + err.Error(), Fix: fix}}
	}
	connection := func(context.Context) []Finding {
		if err := service.Ready(); err != nil {
			return []Finding{{Name: name, State: Down, Detail: err.Error(), Fix: fix}}
		}
		return []Finding{{Name: name, State: Fine, Detail: "connected"}}
	}
	delivery := func(ctx context.Context) []Finding {
		refused, _ := st.Undelivered(ctx, platform) // the database has a probe of its own
		if refused == 0 {
			return nil
		}
		found := Finding{
			Name: name, State: Warning, Detail: fmt.Sprintf("it refused the latest answers: %d in a row", refused),
			Fix: "Check that the bot may post in those channels. Conversations with the outcome “undelivered” show which.",
		}
		if refused >= 3 {
			found.State = Down
		}
		return []Finding{found}
	}
	return []Probe{{Look: api, Every: 15 * time.Second}, {Look: connection}, {Look: delivery, Every: 5 * time.Second}}
}

// Database watches Postgres, and the work that waits there.
func Database(st *store.Store, log *audit.Log) []Probe {
	const name = "Database"
	// A page that shows findings has just read from the database.
	reached := func(context.Context) []Finding { return []Finding{{Name: name, State: Fine, Detail: "connected"}} }
	arrears := func(ctx context.Context) (found []Finding) {
		began := time.Now()
		arrears, err := st.Arrears(ctx, time.Minute, 15*time.Second)
		if err != nil || time.Since(began) > 2*time.Second {
			return []Finding{{Name: name, State: Warning, Detail: "it was slow or out of reach just now", Fix: "Check the load on Postgres, its disk and its log."}}
		}
		if arrears.Questions > 0 {
			found = append(found, Finding{
				Name: "Questions", State: Warning, Detail: fmt.Sprintf("unanswered for over a minute: %d", arrears.Questions),
				Fix: "They are answered once the model and the platform respond. If both are well, raise BOT_MAX_TURNS or add a replica.",
			})
		}
		if arrears.Unindexed > 10*store.PageSize {
			found = append(found, Finding{
				Name: "Search and totals", State: Warning, Detail: "they are behind the log, as they are for a while after an upgrade",
				Fix: "They catch up by themselves. If they do not, the bot's log has the cause.",
			})
		}
		if arrears.Unsealed {
			found = append(found, Finding{
				Name: ChainName, State: Down, Detail: "sealing has stopped: " + cmp.Or(log.SealingProblem(), "finished rows have waited for over 15 seconds"),
				Fix: "Calls are still recorded, but a change to those rows would go unnoticed. If no cause is named here, look for a lock on the table chain.",
			})
		}
		return found
	}
	return []Probe{{Look: reached}, {Look: arrears, Every: 5 * time.Second}}
}

// Chain verifies the whole audit log again and again. Each replica does so for itself, since
// a verdict that was read from the database could be forged by whoever changed the log.
func Chain(log *audit.Log) []Probe {
	// head is the last one that passed. The chain must go on through it, which shows a database that was put back.
	var head store.ChainMark
	verify := func(ctx context.Context) []Finding {
		found := Finding{Name: ChainName, At: time.Now()}
		switch report, err := log.VerifyAfter(ctx, head); {
		case err != nil:
			found.State, found.Detail, found.Fix = Warning, "it could not be verified: "+err.Error(), "It is tried again shortly."
		case report.ProblemCount > 0:
			// With no time, so that another replica's later success cannot outdate it.
			found.State, found.At = Down, time.Time{}
			found.Detail = fmt.Sprintf("it fails verification: %s (problems in all: %d)", report.Problems[0], report.ProblemCount)
			found.Fix = "Something other than Errand has changed the database. Find out who can write to it, and compare those rows with a backup. `bot audit verify` lists them."
		default:
			head, found.State, found.Detail = report.Head, Fine, fmt.Sprintf("intact; rows verified: %d", report.Sealed)
		}
		return []Finding{found}
	}
	pending := func(context.Context) []Finding {
		return []Finding{{Name: ChainName, Detail: "it has not been verified since the bot started"}}
	}
	return []Probe{{Look: pending}, {Look: verify, Every: 15 * time.Second, Heavy: true}}
}
