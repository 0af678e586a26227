package turn

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/store"
)

const (
	// A turn that is done within signOfLifeDelay shows no progress, only its answer.
	signOfLifeDelay = 250 * time.Millisecond
	// firstWordsDelay lets an answer that arrives all at once be one message.
	firstWordsDelay = 10 * time.Millisecond
	draftTimeout    = 20 * time.Second
)

// progress shows a running turn. The turn only ever changes a snapshot, and one
// goroutine sends the latest when the platform is ready for it, so a slow
// platform never slows the model.
type progress struct {
	attempt *attempt
	reply   chat.Reply
	// saved are the reply's messages that the journal knows of.
	saved []chat.MessageID
	// touched says that the platform may have something of ours.
	touched bool

	changed chan struct{}
	quit    chan struct{}
	done    chan struct{}
	// stop waits for a draft in flight: cutting it short would leave a message whose ID we never learn.
	stop func()

	mu    sync.Mutex
	text  string
	tasks []chat.Task
	dirty bool
	// wordsAt is when words that nobody has seen yet began; afterPause says that the next ones are such words.
	wordsAt    time.Time
	afterPause bool
}

func (a *attempt) startProgress(ctx context.Context) *progress {
	p := &progress{
		attempt: a, reply: a.adapter.Reply(ctx, a.delivery(a.resumed(), a.turn.Sent)), saved: a.turn.Sent,
		changed: make(chan struct{}, 1), quit: make(chan struct{}), done: make(chan struct{}),
		dirty: true, afterPause: true,
	}
	p.stop = sync.OnceFunc(func() {
		close(p.quit)
		<-p.done
	})
	go p.keepShowing(ctx)
	return p
}

func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	wasDirty, wordsAt := p.dirty, p.wordsAt
	change()
	p.dirty = true
	if !wasDirty || !p.wordsAt.Equal(wordsAt) {
		select {
		case p.changed <- struct{}{}:
		default:
		}
	}
}

func (p *progress) setText(text string) {
	p.update(func() {
		if p.afterPause && len(text) > len(p.text) {
			p.wordsAt, p.afterPause = time.Now(), false
		}
		p.text = text
	})
}

func (p *progress) currentText() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text
}

func (p *progress) startTask(title string) (task int) {
	p.update(func() {
		task = len(p.tasks)
		p.tasks = append(p.tasks, chat.Task{Title: title, State: chat.TaskRunning})
	})
	return task
}

func (p *progress) endTask(task int, state chat.TaskState) {
	p.update(func() { p.tasks[task].State, p.afterPause = state, true })
}

func (p *progress) keepShowing(ctx context.Context) {
	defer close(p.done)
	defer p.attempt.survivePanic("showing progress", nil)

	next := time.Now().Add(signOfLifeDelay)
	refresh := next
	timer := time.NewTimer(signOfLifeDelay)
	defer timer.Stop()
	for {
		select {
		case <-p.quit:
			return
		case <-p.changed:
		case <-timer.C:
			if p.attempt.journal.confirm() != nil {
				return
			}
			p.show(ctx)
			next, refresh = time.Now().Add(p.reply.Pace()), time.Now().Add(chat.DraftRefresh)
		}
		timer.Reset(time.Until(p.due(next, refresh)))
	}
}

// due is when to send the next draft: first words at once, other changes at
// next, and the same draft again at refresh.
func (p *progress) due(next, refresh time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.wordsAt.IsZero():
		return p.wordsAt.Add(firstWordsDelay)
	case p.dirty:
		return next
	}
	return refresh
}

func (p *progress) show(ctx context.Context) {
	p.mu.Lock()
	draft := chat.Draft{Text: p.text, Tasks: slices.Clone(p.tasks)}
	p.dirty, p.wordsAt = false, time.Time{}
	p.mu.Unlock()

	draft.Text = markdown.Stable(p.attempt.Redactor.String(draft.Text))
	if strings.TrimSpace(draft.Text) == "" {
		// Nothing has been seen yet, so the next words are still the first.
		p.mu.Lock()
		p.afterPause = true
		p.mu.Unlock()
	}
	ctx, cancel := context.WithTimeout(ctx, draftTimeout)
	defer cancel()
	p.touched = true
	if err := p.reply.Draft(ctx, draft); err != nil {
		p.attempt.logger.Debug("a draft was not shown", "error", err)
	}
	p.saveSent()
}

func (p *progress) saveSent() {
	if sent := p.reply.Sent(); !slices.Equal(sent, p.saved) {
		p.saved = slices.Clone(sent)
		p.attempt.journal.later(store.SaveSent(p.attempt.id.Turn, p.saved))
	}
}
