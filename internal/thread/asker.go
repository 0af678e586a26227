package thread

import (
	"slices"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/preference"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/store"
)

// addAsker tells the model what is particular to the asker. That follows the question, so the start of the prompt stays the same for everyone.
func (v *View) addAsker(own zone) {
	q, entries := v.question, v.turn.Memory.Entries
	local := own.stamp(q.Time)
	if local[:len(stampLayout)] != v.zone.stamp(q.Time)[:len(stampLayout)] {
		v.Prompt.Directions += "For the asker it is " + local + ". "
	}
	v.Prompt.Directions += preference.Directions(q)
	// The question was stamped before its asker's preferences were known, and later turns take their zone from that stamp.
	if len(q.Preferences) > 0 && entries[len(entries)-1].Stamp != local {
		v.journal.Later(store.Restamp(v.turn.Thread, v.turn.Seq, local))
	}
}

// HoldsOthers reports whether the model may have read anything that the asker did not write, other than the admin's words.
func (c *CallView) HoldsOthers() bool {
	v := c.view
	asker := v.question.Author.ID
	return c.HoldsOutside() || v.surrounded || v.Prompt.Summary.Text != "" && v.question.SeenByOthers() ||
		slices.ContainsFunc(v.turn.Notes, func(note store.Note) bool { return note.User != asker }) ||
		slices.ContainsFunc(v.turn.Memory.Entries, func(entry store.Entry) bool {
			return entry.User != asker && (entry.Voice != store.Self || v.question.SeenByOthers())
		}) ||
		slices.ContainsFunc(c.calls(), func(call agent.Call) bool { return len(call.Quotes) > 0 })
}

// Skills returns those of the room.
func (c *CallView) Skills() skill.Set { return c.view.skills }
