package health

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/errandbot/errand/internal/store"
)

const (
	// missedFor is how long a replica that fell silent stays on show.
	missedFor = 10 * time.Minute
	// outdatedAfter is how much later than a failure a success must be, to show that the failure has passed.
	outdatedAfter = time.Minute
)

// Report is what one replica says of itself. It is stored as JSON.
type Report struct {
	Host     string    `json:"host"`
	Version  string    `json:"version"`
	Started  time.Time `json:"started"`
	Findings []Finding `json:"findings"`
}

// Replica is one `bot serve`.
type Replica struct {
	Report
	Node        string
	Seen        time.Time
	Alive, This bool
}

// Part is the finding that matters most, among those of all replicas for one name.
type Part struct {
	Finding
	// Only names the replicas that have a problem, if others do not.
	Only []string
}

// Summary is the health of an installation.
type Summary struct {
	Parts    []Part
	Replicas []Replica
}

// Down returns the parts that do not work.
func (s Summary) Down() []Part {
	return slices.DeleteFunc(slices.Clone(s.Parts), func(p Part) bool { return p.State < Down })
}

// Warnings returns the parts that work, but not well.
func (s Summary) Warnings() []Part {
	return slices.DeleteFunc(slices.Clone(s.Parts), func(p Part) bool { return p.State != Warning })
}

// Summary gathers the findings of this replica and of the others.
func (m *Monitor) Summary(ctx context.Context) (Summary, error) {
	rows, err := m.options.Store.Replicas(ctx, missedFor)
	replicas := []Replica{{Report: m.report(ctx), Node: m.options.Node, Seen: time.Now(), Alive: true, This: true}}
	for _, row := range rows {
		replica := Replica{Node: row.Node, Seen: row.Seen, Alive: row.Alive}
		if row.Node != m.options.Node && json.Unmarshal(row.Report, &replica.Report) == nil {
			replicas = append(replicas, replica)
		}
	}
	summary := summarise(replicas)
	if err == nil {
		summary.Parts, err = m.placeModels(ctx, summary.Parts)
	}
	return summary, err
}

// placeModels says in which channels a failing model was set. One that has been taken
// out of them all is dropped: it will not be asked again, and so would be down for good.
func (m *Monitor) placeModels(ctx context.Context, parts []Part) (kept []Part, err error) {
	for _, part := range parts {
		if part.Model != "" && part.State == Down {
			switch places, err := m.options.Store.PlacesOfModel(ctx, part.Model); {
			case errors.Is(err, store.ErrNotFound):
			case err != nil:
				return parts, err
			case places == "":
				continue
			default:
				part.Fix += " It is set under Channels, for " + places + "."
			}
		}
		kept = append(kept, part)
	}
	return kept, nil
}

func summarise(replicas []Replica) Summary {
	summary := Summary{Replicas: replicas}
	alive := slices.DeleteFunc(slices.Clone(replicas), func(r Replica) bool { return !r.Alive })
	for _, replica := range alive {
		for _, finding := range replica.Findings {
			if !slices.ContainsFunc(summary.Parts, func(p Part) bool { return p.Name == finding.Name }) {
				summary.Parts = append(summary.Parts, partOf(finding.Name, alive))
			}
		}
	}
	if silent := len(replicas) - len(alive); silent > 0 {
		summary.Parts = append(summary.Parts, Part{Finding: Finding{
			Name: "Replicas", State: Warning, Detail: fmt.Sprintf("%d of %d fell silent without signing off, and the others have taken over", silent, len(replicas)),
			Fix: "See its log: it has crashed, was killed, or cannot reach the database.",
		}})
	}
	return summary
}

func partOf(name string, replicas []Replica) Part {
	var worked time.Time
	for _, replica := range replicas {
		for _, f := range replica.Findings {
			if f.Name == name && f.State == Fine && f.At.After(worked) {
				worked = f.At
			}
		}
	}
	part := Part{Finding: Finding{State: Unknown - 1}}
	for _, replica := range replicas {
		troubled := false
		for _, f := range replica.Findings {
			if f.Name != name || !f.At.IsZero() && worked.Sub(f.At) > outdatedAfter {
				continue
			}
			if troubled = troubled || f.State > Fine; f.State > part.State || f.State == part.State && f.At.After(part.At) {
				part.Finding = f
			}
		}
		if troubled {
			part.Only = append(part.Only, fmt.Sprintf("%s (%s)", replica.Host, replica.Node))
		}
	}
	if len(part.Only) == len(replicas) {
		part.Only = nil
	}
	return part
}
