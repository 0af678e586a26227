// Package httpapi is the adapter behind POST /api/question.
package httpapi

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
)

const (
	pace = 50 * time.Millisecond
	// stopTimeout bounds stopping a turn whose request, and so whose context, is gone.
	stopTimeout = 10 * time.Second
)

var (
	// caller is the author of every question: the token says no more than that.
	caller = chat.Person{ID: "api", Name: "API"}

	errNoClient = fmt.Errorf("%w: no client is waiting for it", chat.ErrUndeliverable)
)

// Adapter answers the requests that are open on this process.
type Adapter struct {
	// tokenHash is compared in place of the token, so that its length does not show.
	tokenHash [sha256.Size]byte

	mu      sync.Mutex
	inbox   chat.Inbox
	waiting map[chat.MessageID]*exchange
}

var _ chat.Adapter = (*Adapter)(nil)

// exchange joins a request to the reply that the core writes for it.
type exchange struct {
	// drafts holds only the latest, so that a slow client never holds up the turn.
	drafts  chan chat.Draft
	answers chan chat.Answer
	closed  chan struct{}

	// Adapter.mu guards these.
	turn     int64
	whispers string
}

// New makes an adapter for callers who hold the token. An empty token admits nobody.
func New(token string) *Adapter {
	return &Adapter{tokenHash: sha256.Sum256([]byte(token)), waiting: map[chat.MessageID]*exchange{}}
}

// Platform implements chat.Adapter.
func (a *Adapter) Platform() chat.Platform { return chat.API }

// Traits implements chat.Adapter.
func (a *Adapter) Traits() chat.Traits { return chat.Traits{} }

// Serves implements chat.Adapter. A request ends with its answer, which leaves nowhere to post.
func (a *Adapter) Serves(context.Context, chat.Room) (bool, error) { return false, nil }

// Download implements chat.Adapter. Questions carry no files.
func (a *Adapter) Download(context.Context, chat.Message, chat.Attachment) (io.ReadCloser, error) {
	return nil, errors.New("the HTTP API takes no attachments")
}

// Whisper implements chat.Adapter. The text is put before the answer, which
// only the caller sees.
func (a *Adapter) Whisper(_ context.Context, to chat.Message, text string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := a.waiting[to.ID]
	if waiting == nil {
		return errNoClient
	}
	waiting.whispers += text + "\n\n"
	return nil
}

// Reply implements chat.Adapter.
func (a *Adapter) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := a.waiting[delivery.Question.ID]
	if waiting != nil {
		waiting.turn = delivery.Turn
	} else if a.inbox != nil {
		// The client left while the turn was queued, or before a restart.
		go stop(ctx, a.inbox, delivery.Question.Thread, delivery.Turn)
	}
	return reply{waiting}
}

func (a *Adapter) open(id chat.MessageID) *exchange {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting[id] = &exchange{drafts: make(chan chat.Draft, 1), answers: make(chan chat.Answer), closed: make(chan struct{})}
	return a.waiting[id]
}

// close ends an exchange, after which its fields no longer change.
func (a *Adapter) close(id chat.MessageID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	close(a.waiting[id].closed)
	delete(a.waiting, id)
}

// stop names its turn: without one it would stop another request in the thread.
func stop(ctx context.Context, inbox chat.Inbox, thread chat.ThreadID, turn int64) {
	if turn == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	// Should this fail, the turn runs to its end and finds nobody to answer.
	_, _ = inbox.Act(ctx, chat.Action{Verb: chat.Stop, Target: turn, Thread: thread, By: caller})
}

// reply has no exchange when nobody is waiting.
type reply struct{ *exchange }

func (r reply) Sent() []chat.MessageID { return nil }
func (r reply) Pace() time.Duration    { return pace }

func (r reply) Draft(_ context.Context, draft chat.Draft) error {
	if r.exchange == nil {
		return nil
	}
	select {
	case <-r.drafts:
	default:
	}
	select {
	case r.drafts <- chat.Draft{Text: draft.Text, Tasks: slices.Clone(draft.Tasks)}:
	default:
	}
	return nil
}

func (r reply) Finish(ctx context.Context, answer chat.Answer) error {
	if r.exchange == nil {
		return errNoClient
	}
	select {
	case r.answers <- answer:
		return nil
	case <-r.closed:
		return errNoClient
	case <-ctx.Done():
		return ctx.Err()
	}
}
