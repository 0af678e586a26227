package admin

import (
	"context"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

// mostShown is more messages than a prompt holds.
const mostShown = 2000

// shownView is what a turn's prompt held, as far as that is still kept.
type shownView struct {
	store.Shown
	Messages []shownMessage
	// Count is how many messages were shown. Those that are not in Messages have been deleted since.
	Count int
	Kept  []store.Note
}

type shownMessage struct {
	store.Said
	// Withheld names the tools whose calls were left out of its answer.
	Withheld []string
}

// Gone counts the messages and notes that were shown, and are no longer kept.
func (s shownView) Gone() int { return s.Count - len(s.Messages) + len(s.Notes) - len(s.Kept) }

func (c *Console) shown(ctx context.Context, at store.TurnPlace) (*shownView, error) {
	if at.Shown == nil {
		return nil, nil
	}
	view := &shownView{Shown: *at.Shown}
	notes, err := c.store.Notes(ctx, at.Room)
	view.Kept = slices.DeleteFunc(notes, func(note store.Note) bool { return !slices.Contains(view.Notes, note.ID) })
	if err != nil || len(view.Runs) == 0 {
		return view, err
	}
	// A message that the question points at can be far from the rest, and out of order.
	for _, run := range view.Runs {
		view.Count += run[1] - run[0] + 1
	}
	for _, span := range joined(view.Runs) {
		messages, err := c.store.Conversation(ctx, at.Thread, int32(span[0]), int32(span[1]), mostShown)
		if err != nil {
			return nil, err
		}
		for _, said := range messages {
			if slices.ContainsFunc(view.Runs, func(run [2]int) bool { return run[0] <= said.Seq && said.Seq <= run[1] }) {
				view.Messages = append(view.Messages, shownMessage{said, view.withheldAt(said.Seq)})
			}
		}
	}
	return view, nil
}

// joined makes one span of runs that follow each other closely, so that they take one query.
func joined(runs [][2]int) (spans [][2]int) {
	const gap = 20
	for _, run := range runs {
		if last := len(spans) - 1; last >= 0 && run[0] > spans[last][1] && run[0] <= spans[last][1]+gap {
			spans[last][1] = run[1]
		} else {
			spans = append(spans, run)
		}
	}
	return spans
}

func (s shownView) withheldAt(seq int) (tools []string) {
	for _, call := range s.Withheld {
		if call.Seq == seq {
			tools = append(tools, call.Tool)
		}
	}
	return tools
}
