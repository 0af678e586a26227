package thread

import (
	"context"
	"slices"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

// closeHistory takes out of the turn's memory what others have brought in from the room's history, if the asker may not read that.
// A summary may hold it too, so they get none, and none is written.
func (v *View) closeHistory(writer *agent.Summariser) (err error) {
	if !v.question.Author.NoHistory {
		return nil
	}
	v.closed, err = journal.Read(v.journal, func(ctx context.Context) ([]int, error) {
		return v.files.Store.FromHistory(ctx, v.turn.Thread, v.question.Author.ID)
	})
	if len(v.closed) == 0 {
		return err
	}
	memory := &v.turn.Memory
	memory.Summary, writer.Model = store.Summary{}, nil
	memory.Entries = slices.DeleteFunc(memory.Entries, func(e store.Entry) bool { return v.isClosed(e.Seq) })
	for i, entry := range memory.Entries {
		if entry.PointedAt != nil && v.isClosed(entry.PointedAt.Seq) {
			memory.Entries[i].PointedAt = nil
		}
	}
	v.Prompt.Directions += "Some earlier messages are withheld, since the asker may not read this channel's history. Say so if it matters. "
	return nil
}

func (v *View) isClosed(seq int) bool { return seq != v.turn.Seq && slices.Contains(v.closed, seq) }
