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

// progress shows a running turn. The turn only ever changes a snapshot, and a
// timer sends the latest when the platform is ready for it, so a slow platform
// never slows the model.
type progress struct {
	ctx     context.Context
	attempt *attempt
	reply   chat.Reply

	// sending is held while a draft is in flight, and guards the next two fields.
	sending sync.Mutex
	// saved are the reply's messages that the journal knows of.
	saved []chat.MessageID
	// touched says that the platform may have something of ours.
	touched bool

	mu    sync.Mutex
	text  string
	tasks []chat.Task
	dirty bool
	// wordsAt is when words that nobody has seen yet began; afterPause says that the next ones are such words.
	wordsAt    time.Time
	afterPause bool
	// next is the earliest time for a changed draft, and refresh for the same one again.
	next, refresh time.Time
	timer         *time.Timer
	// The timer rests while a draft is in flight, and once stopped.
	inFlight, stopped bool
}

func (a *attempt) startProgress(ctx context.Context) *progress {
	p := &progress{
		ctx: ctx, attempt: a, reply: a.adapter.Reply(ctx, a.delivery(a.resumed(), a.turn.Sent)), saved: a.turn.Sent,
		dirty: true, afterPause: true, next: time.Now().Add(signOfLifeDelay),
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(signOfLifeDelay, p.show)
	return p
}

// stop waits for a draft in flight: cutting it short would leave a message whose ID we never learn.
func (p *progress) stop() {
	p.mu.Lock()
	p.stopped = true
	p.timer.Stop()
	p.mu.Unlock()
	p.sending.Lock()
	defer p.sending.Unlock()
}

func (p *progress) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.due()
	change()
	p.dirty = true
	if !p.due().Equal(before) {
		p.schedule()
	}
}

// due is when to send the next draft. First words go at once.
func (p *progress) due() time.Time {
	switch {
	case !p.wordsAt.IsZero():
		return p.wordsAt.Add(firstWordsDelay)
	case p.dirty:
		return p.next
	}
	return p.refresh
}

func (p *progress) schedule() {
	if !p.inFlight && !p.stopped {
		p.timer.Reset(time.Until(p.due()))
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

func (p *progress) show() {
	p.sending.Lock()
	defer p.sending.Unlock()
	defer p.attempt.survivePanic("showing progress", nil)
	draft, ok := p.takeDraft()
	if !ok || p.attempt.journal.confirm() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(p.ctx, draftTimeout)
	defer cancel()
	p.touched = true
	if err := p.reply.Draft(ctx, draft); err != nil {
		p.attempt.logger.Debug("a draft was not shown", "error", err)
	}
	p.saveSent()

	next := time.Now().Add(p.reply.Pace())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.next, p.refresh, p.inFlight = next, time.Now().Add(chat.DraftRefresh), false
	p.schedule()
}

func (p *progress) takeDraft() (chat.Draft, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped {
		return chat.Draft{}, false
	}
	draft := chat.Draft{Text: markdown.Stable(p.attempt.Redactor.String(p.text)), Tasks: slices.Clone(p.tasks)}
	p.dirty, p.wordsAt, p.inFlight = false, time.Time{}, true
	if strings.TrimSpace(draft.Text) == "" {
		p.afterPause = true // nothing has been seen yet, so the next words are still the first
	}
	return draft, true
}

func (p *progress) saveSent() {
	if sent := p.reply.Sent(); !slices.Equal(sent, p.saved) {
		p.saved = slices.Clone(sent)
		p.attempt.journal.later(store.SaveSent(p.attempt.id.Turn, p.saved))
	}
}
