package turn

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
)

const compactTimeout = 3 * time.Minute

// compactIfNeeded shrinks a thread's memory in the background, a little before
// it outgrows the budget. If that fails, prompts are trimmed meanwhile and the
// next turn tries again.
func (a *attempt) compactIfNeeded(rounds []agent.Round) {
	latest := agent.Exchange{Said: agent.Said{Text: a.question.Text}, Rounds: rounds}
	if a.question.Slash != "" || agent.Tokens(a.history)+agent.Tokens([]agent.Exchange{latest}) <= a.HistoryTokens*9/10 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.compacting[a.id.Thread] {
		return
	}
	a.compacting[a.id.Thread] = true
	a.background.Go(func() {
		defer func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			delete(a.compacting, a.id.Thread)
		}()
		defer a.survivePanic("summarising", nil)
		ctx, cancel := context.WithTimeout(a.life, compactTimeout)
		defer cancel()
		if err := a.compact(ctx); err != nil && a.life.Err() == nil {
			a.logger.Warn("could not summarise a long thread", "error", err)
		}
	})
}

func (a *attempt) compact(ctx context.Context) error {
	memory, err := a.Store.LoadMemory(ctx, a.id, a.loading().MaxEntries)
	if err != nil || len(memory.Entries) == 0 || memory.Entries[len(memory.Entries)-1].Seq != a.turn.Seq {
		return err
	}
	history, err := exchangesOf(memory.Entries)
	if err != nil {
		return err
	}
	for i, entry := range memory.Entries {
		if entry.Files != nil {
			for _, attachment := range entry.Files.Attachments {
				history[i].Files = append(history[i].Files, agent.File{Name: attachment.Name})
			}
		}
	}

	var writes []store.Write
	flush := func() error {
		pending := writes
		writes = nil
		return a.Store.Apply(ctx, pending...)
	}
	meter := &meter{runner: a.Runner, asked: a.question, record: func(w ...store.Write) { writes = append(writes, w...) }, flush: flush}
	summary := agent.Summary{Text: memory.Summary, Outside: memory.SummaryOutside}
	compaction, err := agent.Compact(ctx, a.model(), meter, summary, history, a.HistoryTokens)

	// What was done before an error is still worth keeping.
	if compaction.Summarised > 0 {
		// First, so that the thread is locked before its messages, as everywhere.
		writes = slices.Insert(writes, 0, store.SaveSummary(a.id.Thread, memory.Revision, history[compaction.Summarised-1].Seq,
			a.Redactor.String(compaction.Summary.Text), compaction.Summary.Outside))
	}
	for _, exchange := range compaction.Shortened {
		writes = append(writes, store.SaveShortened(a.id.Thread, exchange.Seq, a.encode(exchange.Rounds)))
	}
	return errors.Join(err, flush())
}
