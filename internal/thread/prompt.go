package thread

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/skill"
	"github.com/errandbot/errand/internal/source"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/internal/turn/journal"
	"github.com/errandbot/errand/tools"
)

// What the model is told in place of a result or an answer.
const (
	withheld        = "Withheld: this call was made, but with rights that the current asker does not have. They may know only what the answer to it said."
	forgottenResult = "This call was made. Its arguments and result are forgotten, because a message that the turn used was changed or deleted."
	forgottenAnswer = "(I answered this. That answer is forgotten, because it or a message that it used was deleted.)"
)

// Reader makes each asker's view of a thread.
type Reader struct {
	Rights    Rights
	Summaries Summaries
	Skills    skill.Library
	// Location is the time zone of people whose platform does not give one.
	Location *time.Location
	Logger   *slog.Logger
}

// Open gathers what the model may see for a turn, with the room's notes and the question's files.
// If history does not fit the summariser's budget, its oldest part is summarised first.
func (r Reader) Open(ctx context.Context, q chat.Question, files *Files, writer agent.Summariser) (*View, error) {
	turn, j, own := files.Turn, files.Journal, zone{q.Author.Location(r.Location)}
	view := &View{
		rights: r.Rights, files: files, turn: turn, question: q, journal: j,
		zone: zoneOf(turn.Memory.Entries, own), seen: chat.Provenance{By: q.Author.ID},
	}
	view.Prompt.Situation = situation(q)
	if q.Kind != chat.Volunteered { // which can only search documents
		view.skills = r.Skills.In(r.Rights.Policy.SkillFolders(q.Message))
		view.Prompt.Skills = view.skills.Offer()
	}
	view.addAsker(own)
	if err := view.closeHistory(&writer); err != nil {
		return view, err
	}
	entries, summary := turn.Memory.Entries, turn.Memory.Summary
	exchanges, err := exchangesOf(entries, q.Author.ID, view.zone)
	if err != nil {
		return view, err
	}
	for _, note := range turn.Notes {
		outside := note.Outside || r.Rights.blocked(q, note.User)
		view.Prompt.Notes = append(view.Prompt.Notes, agent.Note{ID: note.ID, Author: note.UserName, Text: note.Text, Outside: outside})
	}
	for i, entry := range entries {
		exchanges[i].Outside = exchanges[i].Outside || r.Rights.blocked(q, entry.User)
	}
	view.History = exchanges[:len(exchanges)-1]
	history, err := r.withhold(j, q, view.History)
	if err != nil {
		return view, err
	}

	shown, me := agent.Fit(history, writer.Budget), viewer{id: q.Author.ID}
	if dropped := len(history) - len(shown); dropped > 0 || !me.sees(summary.Provenance) {
		through := summary.Last
		if _, old := agent.Compact(history, writer.Budget); dropped > 0 {
			through = history[max(old, dropped)-1].Seq
		}
		if err := j.Flush(); err != nil { // what was just read from the platform
			return view, err
		}
		if updated, err := r.Summaries.update(ctx, writer, me, turn.Thread, through); err == nil {
			summary = updated
			// The root of a thread that the bot has just joined is usually what the question is about.
			shown = agent.Fit(slices.DeleteFunc(slices.Clone(history), func(e agent.Exchange) bool {
				return e.Seq <= summary.Last && (!turn.First || e.Seq != history[0].Seq)
			}), writer.Budget)
		} else {
			r.Logger.Warn("could not summarise a long thread", "turn", turn.ID, "error", err)
			view.Prompt.Directions += "The start of this conversation could not be included. Say so if it matters. "
		}
	}
	if me.sees(summary.Provenance) {
		view.Prompt.Summary = agent.Summary{Text: summary.Text, Outside: summary.Provenance.Outside}
		view.seen = view.seen.DerivedFrom(summary.Provenance)
	}

	partial := summary.Text != "" || len(shown) < len(history)
	if shown, err = view.withPointedAt(shown); err != nil {
		return view, err
	}
	shown = slices.Concat(shown, exchanges[len(exchanges)-1:])
	if partial || slices.ContainsFunc(entries, func(entry store.Entry) bool { return entry.Files != nil }) {
		err = view.addSources(ctx, shown, partial)
	}
	view.Prompt.History, view.Prompt.Question = shown[:len(shown)-1], shown[len(shown)-1].Said
	return view, err
}

// withPointedAt brings back the message that the question points at, if it has left the prompt.
func (v *View) withPointedAt(shown []agent.Exchange) ([]agent.Exchange, error) {
	about := v.turn.Memory.Entries[len(v.turn.Memory.Entries)-1].PointedAt
	if about == nil || slices.ContainsFunc(shown, func(e agent.Exchange) bool { return e.Seq == about.Seq }) {
		return shown, nil
	}
	spoken, err := journal.Read(v.journal, func(ctx context.Context) ([]store.Spoken, error) {
		return v.files.Store.Transcript(ctx, v.turn.Thread, about.Seq, about.Seq)
	})
	for _, m := range spoken {
		said := agent.Said{Speaker: m.Speaker, Stamp: v.zone.restamp(m.Stamp), Text: m.Text, Outside: true}
		if about.Speaker == "" {
			said.Speaker, said.Text = "You, earlier", m.Answer
		}
		said.Text = source.Source{Name: agent.LongMessageName(about.Seq), Text: said.Text}.Page(0, tools.DefaultShownBytes)
		shown = append(slices.Clip(shown), agent.Exchange{Seq: about.Seq, Said: said})
	}
	return shown, err
}

func (v *View) addSources(ctx context.Context, shown []agent.Exchange, partial bool) error {
	listed, err := journal.Read(v.journal, v.sources)
	if err != nil {
		return err
	}
	if partial {
		v.listEarlier(listed, shown)
	}
	for _, l := range listed {
		if l.kind == savedFile && l.name != l.result.Name {
			v.Prompt.Directions += fmt.Sprintf("The file that you saved as %q is now %q. ", l.result.Name, l.name)
		}
	}
	return v.attach(ctx, listed, shown)
}

// situation is the same for a whole thread, so that the start of its prompts is too.
func situation(q chat.Question) string {
	if !q.Traits.Hosted {
		return fmt.Sprintf("This conversation is through the %s, with one person. You can act only through your tools.", q.Thread.Platform)
	}
	// People name channels, so a name must not pass for the admin's words.
	place := fmt.Sprintf("the channel %q, where others read along", textutil.Excerpt(q.Channel.Name, 40))
	switch {
	case q.Channel.Direct:
		place = "a direct message"
	case q.Private:
		place = fmt.Sprintf("the channel %q, but only the asker sees this", textutil.Excerpt(q.Channel.Name, 40))
	case q.Channel.Shared:
		place += ", outsiders too"
	}
	platform := strings.ToUpper(string(q.Thread.Platform[:1])) + string(q.Thread.Platform[1:])
	return fmt.Sprintf("You are on %s, in %s. Unless a tool does it, you cannot see or post elsewhere, notify anyone or react.", platform, place)
}

// Surround adds messages that are not in memory, after the last answer and so before any message that the question points at.
func (v *View) Surround(entries []store.Entry) {
	entries = slices.DeleteFunc(entries, func(entry store.Entry) bool {
		return slices.ContainsFunc(v.turn.Memory.Entries, func(known store.Entry) bool { return known.ID == entry.ID })
	})
	v.surrounded = len(entries) > 0
	exchanges, _ := exchangesOf(entries, v.seen.By, v.zone) // they have no rounds to decode
	at := len(v.Prompt.History)
	for at > 0 && v.Prompt.History[at-1].Rounds == nil {
		at--
	}
	v.Prompt.History = slices.Insert(v.Prompt.History, at, exchanges...)
}

// withhold takes out of a history the calls that the asker may not see. What the room saw stays.
func (r Reader) withhold(j *journal.Journal, q chat.Question, history []agent.Exchange) ([]agent.Exchange, error) {
	var calls []agent.Call
	for _, exchange := range history {
		calls = append(calls, agent.Calls(exchange.Rounds)...)
	}
	withCollections := slices.ContainsFunc(calls, func(call agent.Call) bool { return len(call.Collections) > 0 })
	v, err := journal.Read(j, func(ctx context.Context) (viewer, error) { return r.Rights.viewer(ctx, q, withCollections) })
	hidden := func(call agent.Call) bool {
		tool := r.Rights.Tools.Find(call.Name)
		return !v.sees(call.Provenance) || call.By != v.id && tool != nil && tool.AskersOwn
	}
	if !slices.ContainsFunc(calls, hidden) {
		return history, err
	}
	history = slices.Clone(history)
	for i := range history {
		history[i].Rounds = agent.RewriteCalls(history[i].Rounds, func(call *agent.Call) {
			if hidden(*call) {
				// The answer may have been steered by the result, so it still counts as outside content.
				call.Arguments, call.Outcome = "{}", agent.Outcome{Result: withheld, Failed: call.Failed, Provenance: chat.Provenance{Outside: call.Outside}}
			}
		})
	}
	return history, err
}

// exchangesOf trusts a guest's words only in that guest's own turn.
func exchangesOf(entries []store.Entry, asker chat.UserID, z zone) ([]agent.Exchange, error) {
	exchanges := make([]agent.Exchange, len(entries))
	for i, entry := range entries {
		exchange := &exchanges[i]
		exchange.Seq, exchange.Said = entry.Seq, agent.Said{Speaker: entry.Speaker, Stamp: z.restamp(entry.Stamp), Text: entry.Text}
		exchange.Outside = entry.Voice != store.Member && (entry.Voice != store.Guest || entry.User != asker)
		if entry.Voice == store.Self {
			exchange.Speaker = "You, earlier"
		}
		if about := entry.PointedAt; about != nil {
			// One that is loaded speaks for itself.
			loaded := slices.ContainsFunc(entries, func(other store.Entry) bool { return other.Seq == about.Seq })
			exchange.About = &agent.Said{Speaker: cmp.Or(about.Speaker, "you"), Text: about.Start, Outside: !loaded}
		}
		if entry.Rounds == nil {
			exchange.Rounds = forgottenRounds(entry.Forgotten)
			continue
		}
		if err := json.Unmarshal(entry.Rounds, &exchange.Rounds); err != nil {
			return nil, err
		}
		for _, round := range exchange.Rounds {
			for c := range round.Calls {
				if call := &round.Calls[c]; call.By == "" { // stored before provenance was kept
					call.By, call.Personal = entry.User, true
				}
			}
		}
	}
	return exchanges, nil
}

// forgottenRounds keep the model from taking a question for unanswered, or making a call twice.
func forgottenRounds(left *store.Forgotten) (rounds []agent.Round) {
	if left == nil {
		return nil
	}
	for i, tool := range left.Tools {
		outcome := agent.Outcome{Result: forgottenResult, Provenance: chat.Provenance{Outside: true}}
		rounds = append(rounds, agent.Round{Calls: []agent.Call{{ID: fmt.Sprint("forgotten", i), Name: tool, Arguments: "{}", Outcome: outcome}}})
	}
	return append(rounds, agent.Round{Text: cmp.Or(left.Answer, forgottenAnswer)})
}
