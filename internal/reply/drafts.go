// Package reply is what people see of a turn: its drafts, the delivery of its
// answer, and the wording of notices.
package reply

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/markdown"
	"github.com/errandbot/errand/internal/panics"
	"github.com/errandbot/errand/internal/redact"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

const (
	// A turn that is done within signOfLifeDelay shows no progress, only its answer.
	signOfLifeDelay = 250 * time.Millisecond
	// firstWordsDelay lets an answer that arrives all at once be one message.
	firstWordsDelay = 10 * time.Millisecond
	draftTimeout    = 20 * time.Second
)

// Reply is one attempt's answer on its way. The turn only ever changes a snapshot,
// and a timer sends the latest when the platform is ready for it, so a slow platform never slows the model.
type Reply struct {
	ctx      context.Context
	adapter  chat.Adapter
	delivery chat.Delivery
	reply    chat.Reply
	journal  *journal.Journal
	redactor redact.Redactor
	logger   *slog.Logger

	// sending is held while a draft is in flight, and guards delivery.Sent and the next field.
	sending sync.Mutex
	// touched says that the platform may have something of ours.
	touched bool
	// delivered says that the answer has been shown.
	delivered bool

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

// Start begins or resumes a turn's reply. Call Stop when the attempt ends.
func Start(ctx context.Context, adapter chat.Adapter, turn *store.Turn, q chat.Question, j *journal.Journal, redactor redact.Redactor, logger *slog.Logger) *Reply {
	r := &Reply{
		ctx: ctx, adapter: adapter, journal: j, redactor: redactor, logger: logger,
		delivery: chat.Delivery{Key: q.Key("answer"), Turn: turn.ID, Kind: q.Kind, Question: q.Message, Resumed: turn.Resumed, Sent: turn.Sent, Confirm: j.Confirm},
		dirty:    true, afterPause: true, next: time.Now().Add(signOfLifeDelay),
	}
	if !q.Kind.Written() {
		r.delivery.Question.ID = "" // there is no message to reply to
	}
	r.stopped = !q.Kind.Awaited() // nobody is watching, and a draft would take the answer's notification
	r.reply = adapter.Reply(ctx, r.delivery)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = time.AfterFunc(signOfLifeDelay, r.sendDraft)
	return r
}

// Stop ends the drafts. It waits for a draft in flight: cutting it short would leave a message whose ID we never learn.
func (r *Reply) Stop() {
	r.mu.Lock()
	r.stopped = true
	r.timer.Stop()
	r.mu.Unlock()
	r.sending.Lock()
	defer r.sending.Unlock()
}

func (r *Reply) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.due()
	change()
	r.dirty = true
	if !r.due().Equal(before) {
		r.schedule()
	}
}

// due is when to send the next draft. First words go at once.
func (r *Reply) due() time.Time {
	switch {
	case !r.wordsAt.IsZero():
		return r.wordsAt.Add(firstWordsDelay)
	case r.dirty:
		return r.next
	}
	return r.refresh
}

func (r *Reply) schedule() {
	if !r.inFlight && !r.stopped {
		r.timer.Reset(time.Until(r.due()))
	}
}

// Show sets the text so far.
func (r *Reply) Show(text string) {
	r.update(func() {
		if r.afterPause && len(text) > len(r.text) {
			r.wordsAt, r.afterPause = time.Now(), false
		}
		r.text = text
	})
}

// StartTask adds a line of progress, and returns the function that ends it.
func (r *Reply) StartTask(title string) (end func(ok bool)) {
	var task int
	r.update(func() {
		task = len(r.tasks)
		r.tasks = append(r.tasks, chat.Task{Title: title, State: chat.TaskRunning})
	})
	return func(ok bool) {
		r.update(func() {
			if r.tasks[task].State, r.afterPause = chat.TaskFailed, true; ok {
				r.tasks[task].State = chat.TaskDone
			}
		})
	}
}

func (r *Reply) sendDraft() {
	r.sending.Lock()
	defer r.sending.Unlock()
	defer panics.Catch(r.logger, "showing progress", nil)
	draft, ok := r.takeDraft()
	if !ok || r.journal.Confirm() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(r.ctx, draftTimeout)
	defer cancel()
	r.touched = true
	if err := r.reply.Draft(ctx, draft); err != nil {
		r.logger.Debug("a draft was not shown", "error", err)
	}
	r.saveSent()

	next := time.Now().Add(r.reply.Pace())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.next, r.refresh, r.inFlight = next, time.Now().Add(chat.DraftRefresh), false
	r.schedule()
}

func (r *Reply) takeDraft() (chat.Draft, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return chat.Draft{}, false
	}
	draft := chat.Draft{Text: markdown.Stable(r.redactor.String(r.text)), Tasks: slices.Clone(r.tasks)}
	r.dirty, r.wordsAt, r.inFlight = false, time.Time{}, true
	if strings.TrimSpace(draft.Text) == "" {
		r.afterPause = true // nothing has been seen yet, so the next words are still the first
	}
	return draft, true
}

func (r *Reply) saveSent() {
	if sent := r.reply.Sent(); !slices.Equal(sent, r.delivery.Sent) {
		r.delivery.Sent = slices.Clone(sent)
		r.journal.Later(store.SaveSent(r.delivery.Turn, r.delivery.Sent))
	}
}
