package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// How much the bot reads when it is first mentioned.
const (
	earlierInThread  = 100
	earlierInChannel = 5
	earlierTimeout   = 5 * time.Second
	// maxContextBytes keeps one huge message from crowding the rest out of the prompt.
	maxContextBytes = 8000
)

// prompt gathers what the model may see. All of it comes from the turn's own room.
func (a *attempt) prompt(ctx context.Context) (agent.Prompt, error) {
	memory := a.turn.Memory
	prompt := agent.Prompt{
		Persona:      a.Persona,
		Instructions: a.Policy.Channel(a.question).Instructions,
		Notes:        noteLines(a.turn.Notes),
		Summary:      agent.Summary{Text: memory.Summary, Outside: memory.SummaryOutside},
	}
	entries := memory.Entries
	exchanges, err := exchangesOf(entries)
	if err != nil {
		return prompt, err
	}
	last := len(exchanges) - 1
	a.history = exchanges[:last]

	shown := slices.Concat(fit(a.history, a.HistoryTokens), exchanges[last:])
	if err := a.attachFiles(ctx, shown, entries); err != nil {
		return prompt, err
	}
	prompt.History, prompt.Question = shown[:len(shown)-1], shown[len(shown)-1].Said

	switch {
	case store.IsScheduled(a.question.ID):
		prompt.Directions = "That prompt was scheduled earlier and is due now. Carry it out; for a reminder, just give the reminder."
	case time.Since(a.question.Time) > 2*time.Minute && a.turn.Checkpoint == nil:
		prompt.Directions = "It is now " + stamp(time.Now(), a.question.Author.Location(a.Location)) + ". "
	}
	return prompt, nil
}

// fit keeps the root of a thread that the bot has only just joined, however
// long the thread is: it is usually what the thread is about.
func fit(history []agent.Exchange, budget int) []agent.Exchange {
	if len(history) == 0 || history[0].Seq > 0 {
		return agent.Fit(history, budget)
	}
	return slices.Concat(history[:1], agent.Fit(history[1:], budget-agent.Tokens(history[:1])))
}

func exchangesOf(entries []store.Entry) ([]agent.Exchange, error) {
	exchanges := make([]agent.Exchange, len(entries))
	for i, entry := range entries {
		exchanges[i] = agent.Exchange{Seq: entry.Seq, Said: agent.Said{
			Speaker: entry.Speaker, Stamp: entry.Stamp, Text: entry.Text, Outside: entry.Voice != store.Member,
		}}
		if entry.Voice == store.Self {
			exchanges[i].Speaker = "You, earlier"
		}
		if i < len(entries)-1 && len(entry.Text) > maxContextBytes {
			exchanges[i].Text = textutil.Shorten(entry.Text, maxContextBytes) + " (shortened)"
		}
		if entry.Rounds != nil {
			if err := json.Unmarshal(entry.Rounds, &exchanges[i].Rounds); err != nil {
				return nil, errors.Join(errInternal, err)
			}
		}
	}
	return exchanges, nil
}

func noteLines(notes []store.Note) string {
	var lines strings.Builder
	for _, note := range notes {
		fmt.Fprintf(&lines, "%d: %s\n", note.ID, note.Text)
	}
	return lines.String()
}

// readEarlier reads what was said before the bot was brought in, and remembers it.
func (a *attempt) readEarlier(ctx context.Context) []store.Entry {
	service, ok := a.adapter.(chat.Service)
	wholeDM := a.question.Channel.Direct && a.question.Thread.Root == ""
	if !ok || wholeDM || a.question.Slash != "" || store.IsScheduled(a.question.ID) {
		return nil
	}
	inThread, limit := a.question.Thread.Root != a.question.ID, earlierInChannel
	if inThread {
		limit = earlierInThread
	}
	ctx, cancel := context.WithTimeout(ctx, earlierTimeout)
	defer cancel()
	messages, err := service.Earlier(ctx, a.question, limit)
	if err != nil {
		if inThread {
			a.logger.Warn("could not read a thread's earlier messages", "error", err)
			a.notices = append(a.notices, "I could not read the earlier messages in this thread.")
			// Who else is here is unknown, so only mentions are answered.
			a.journal.later(store.MarkCrowded(a.id.Thread))
		}
		return nil
	}

	var earlier []store.Heard
	crowded := false
	for i, message := range messages {
		other := message.Author.ID != a.question.Author.ID
		// At the top of a channel, only files that the asker has just put there are what is asked about.
		justShared := !other && i == len(messages)-1 && message.Audience != chat.ToBot && a.question.Time.Sub(message.Time) < 10*time.Minute
		if !inThread && !justShared {
			message.Attachments = nil
		}
		crowded = crowded || inThread && other && !message.Author.Bot && !message.Author.Self
		if message.Text != "" || len(message.Attachments) > 0 {
			earlier = append(earlier, a.heard(message))
		}
	}
	if crowded {
		a.journal.later(store.MarkCrowded(a.id.Thread))
	}
	if len(earlier) == 0 {
		return nil
	}
	write, entries := store.SaveEarlier(a.id.Thread, earlier)
	a.journal.later(write)
	return entries
}
