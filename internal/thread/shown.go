package thread

import (
	"slices"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
)

// Shown describes the view's prompt, for the turn's trace.
func (v *View) Shown() *store.Shown {
	prompt := &v.Prompt
	shown := store.Shown{Summary: prompt.Summary.Text != "", LeftOut: len(v.History)}
	shown.SummaryWithheld = !shown.Summary && v.turn.Memory.Summary.Text != ""
	for _, note := range prompt.Notes {
		shown.Notes = append(shown.Notes, note.ID)
	}
	about := v.turn.Memory.Entries[len(v.turn.Memory.Entries)-1].PointedAt
	for _, exchange := range prompt.History {
		_, loaded := slices.BinarySearchFunc(v.History, exchange.Seq, func(e agent.Exchange, seq int) int { return e.Seq - seq })
		if loaded {
			shown.LeftOut--
		} else if about == nil || about.Seq != exchange.Seq {
			shown.Nearby++
			continue
		}
		if last := len(shown.Runs) - 1; last >= 0 && shown.Runs[last][1]+1 == exchange.Seq {
			shown.Runs[last][1]++
		} else {
			shown.Runs = append(shown.Runs, [2]int{exchange.Seq, exchange.Seq})
		}
		for _, call := range agent.Calls(exchange.Rounds) {
			if call.Result == withheld {
				shown.Withheld = append(shown.Withheld, store.Withheld{Seq: exchange.Seq, Tool: call.Name})
			}
		}
	}
	return &shown
}
