package terminal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
)

const pace = 30 * time.Millisecond

// Reply implements chat.Adapter.
func (a *Adapter) Reply(_ context.Context, delivery chat.Delivery) chat.Reply {
	r := reply{a, delivery}
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.awaited() {
		a.current.id = delivery.Turn
	}
	return r
}

type reply struct {
	adapter  *Adapter
	delivery chat.Delivery
}

func (r reply) awaited() bool {
	return r.adapter.current != nil && r.adapter.current.message == r.delivery.Question.ID
}

func (r reply) Sent() []chat.MessageID { return nil }
func (r reply) Pace() time.Duration    { return pace }

func (r reply) Draft(_ context.Context, draft chat.Draft) error {
	a := r.adapter
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.awaited() {
		a.screen.draft(draft)
	}
	return nil
}

func (r reply) Finish(_ context.Context, answer chat.Answer) error {
	a := r.adapter
	a.mu.Lock()
	defer a.mu.Unlock()
	this := finish{r.delivery.Key, answer.Approval}
	if a.handled[this] {
		return nil
	}
	switch {
	case answer.Approval != 0:
		select {
		case a.approvals <- approval{answer, r.delivery.Question}:
		default:
			return errors.New("too many approvals are waiting at the terminal")
		}
		if a.current == nil {
			fmt.Fprintln(a.editor.around(a.options.Err), "An earlier request needs approval. You will be asked with your next message.")
		}
	case r.awaited():
		select {
		case a.current.answered <- answer:
		default: // it has an answer already
		}
	default:
		// A scheduled prompt, or a question that an earlier run left behind.
		// Ask keeps its output for its own answer.
		out := a.options.Err
		if a.chatting {
			out = a.options.Out
		}
		a.screen.erase()
		if err := a.write(out, answer, r.delivery.Question.Thread, nil); err != nil {
			return fmt.Errorf("%w: %w", chat.ErrUndeliverable, err)
		}
	}
	a.handled[this] = true
	return nil
}

func (a *Adapter) print(answer chat.Answer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = nil
	return a.write(a.options.Out, answer, a.thread, a.screen)
}

// write saves an answer's files and prints it, over its draft if there is a
// screen. A file that cannot be saved does not hold the text back.
func (a *Adapter) write(out io.Writer, answer chat.Answer, thread chat.ThreadID, screen *screen) error {
	text := strings.TrimRight(printable(answer.Text), "\n")
	paths, saveErr := save(a.options.FileDir, answer.Files)
	var err error
	switch {
	case a.options.JSON:
		encoder := json.NewEncoder(a.editor.around(out))
		encoder.SetEscapeHTML(false)
		return errors.Join(saveErr, encoder.Encode(struct {
			Answer string         `json:"answer"`
			Thread chat.MessageID `json:"thread"`
			Failed bool           `json:"failed"`
			Files  []string       `json:"files"`
		}{text, thread.Root, answer.Failed, paths}))
	case screen != nil:
		screen.show(rendered(text), nil)
		screen.leave()
	default:
		if _, watched := terminalOf(out); watched {
			text = rendered(text)
		}
		_, err = fmt.Fprintln(a.editor.around(out), text)
	}
	for _, path := range paths {
		fmt.Fprintln(a.editor.around(a.options.Err), "Saved", path)
	}
	return errors.Join(saveErr, err)
}
