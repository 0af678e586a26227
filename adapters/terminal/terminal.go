// Package terminal is the adapter behind `bot ask` and `bot chat`.
package terminal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
)

// ErrInterrupted is returned after a second Ctrl-C during one turn.
var ErrInterrupted = errors.New("interrupted")

// Options configure an Adapter.
type Options struct {
	In io.Reader
	// Out gets the answers. Prompts, notes and the paths of files go to Err.
	Out, Err io.Writer
	// Thread names the conversation.
	Thread string
	User   chat.Person
	// JSON prints each answer as one object on one line.
	JSON bool
	// Approve grants approvals when there is no terminal to ask at.
	Approve bool
	// FileDir is where answers' files are saved; empty is the working folder.
	FileDir string
	// Reminders lets the user's schedules fire here.
	Reminders bool
}

// Adapter talks to one person, one question at a time. It handles SIGINT during
// a turn, so the caller's context should not end on that signal.
type Adapter struct {
	options Options
	thread  chat.ThreadID
	// editor is nil unless a person is at the keyboard.
	editor *editor
	// approvals waits for the next turn that can ask about them.
	approvals chan approval

	mu sync.Mutex
	// screen is nil unless answers are streamed.
	screen   *screen
	current  *turn
	chatting bool
	// handled keeps a repeated Finish from printing or asking twice.
	handled map[finish]bool
}

var _ chat.Adapter = (*Adapter)(nil)

// turn is the question being waited for.
type turn struct {
	message chat.MessageID
	// id is zero until the core starts on it.
	id       int64
	answered chan chat.Answer
}

type approval struct {
	chat.Answer
	question chat.Message
}

type finish struct {
	key      string
	approval int64
}

// New makes an adapter. Nothing is read or written until Ask or Chat.
func New(options Options) *Adapter {
	a := &Adapter{
		options: options,
		thread: chat.ThreadID{
			Room: chat.Room{Platform: chat.Terminal, Channel: string(options.User.ID)},
			Root: chat.MessageID(options.Thread),
		},
		editor:    newEditor(options.In, options.Err),
		approvals: make(chan approval, 16),
		handled:   map[finish]bool{},
	}
	if !options.JSON {
		a.screen = newScreen(options.Out)
	}
	return a
}

// Platform implements chat.Adapter.
func (a *Adapter) Platform() chat.Platform { return chat.Terminal }

// Traits implements chat.Adapter.
func (a *Adapter) Traits() chat.Traits { return chat.Traits{Schedules: true, RunsTools: true} }

// Serves implements chat.Adapter.
func (a *Adapter) Serves(_ context.Context, room chat.Room) (bool, error) {
	return a.options.Reminders && room == a.thread.Room, nil
}

// Ask sends one question with the files at these paths, and prints and returns
// its answer. A failed answer is not an error.
func (a *Adapter) Ask(ctx context.Context, inbox chat.Inbox, text string, files []string) (chat.Answer, error) {
	message, err := a.message(text, files)
	if err != nil {
		return chat.Answer{}, err
	}
	interrupts := make(chan os.Signal, 2)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)

	current := &turn{message: message.ID, answered: make(chan chat.Answer, 1)}
	a.setCurrent(current)
	defer a.setCurrent(nil)
	if err := inbox.Receive(ctx, message); err != nil {
		return chat.Answer{}, fmt.Errorf("the question was not stored: %w", err)
	}
	for stopping := false; err == nil; {
		select {
		case answer := <-current.answered:
			return answer, a.print(answer)
		case request := <-a.approvals:
			err = a.decide(ctx, inbox, request, request.question.ID == message.ID)
		case <-interrupts:
			if stopping {
				return chat.Answer{}, ErrInterrupted
			}
			stopping = true
			err = a.stop(ctx, inbox, current)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return chat.Answer{}, err
}

func (a *Adapter) message(text string, files []string) (chat.Message, error) {
	message := chat.Message{
		ID:       chat.MessageID(rand.Text()),
		Thread:   a.thread,
		Channel:  chat.Channel{Direct: true},
		Author:   a.options.User,
		Audience: chat.ToBot,
		Text:     strings.TrimSpace(text),
		Time:     time.Now(),
	}
	if message.Text == "" && len(files) == 0 {
		return message, errors.New("the question is empty; write one, or attach a file")
	}
	for _, path := range files {
		attachment, err := attach(path)
		if err != nil {
			return message, err
		}
		message.Attachments = append(message.Attachments, attachment)
	}
	return message, nil
}

func (a *Adapter) setCurrent(current *turn) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = current
	a.screen.leave()
}

func (a *Adapter) stop(ctx context.Context, inbox chat.Inbox, current *turn) error {
	a.mu.Lock()
	target := current.id
	a.screen.setStatus("Stopping… Ctrl-C again to exit")
	a.mu.Unlock()
	_, err := inbox.Act(ctx, chat.Action{Verb: chat.Stop, Target: target, Thread: a.thread, By: a.options.User})
	return err
}

// decide asks about an approval. Options.Approve covers only the question that
// was asked with it, not one that an earlier run or a schedule left waiting.
func (a *Adapter) decide(ctx context.Context, inbox chat.Inbox, request approval, own bool) error {
	a.note(request.Text)
	verb := chat.Deny
	switch {
	case a.editor != nil:
		if a.editor.confirm(ctx, "Approve? [y/N] ") {
			verb = chat.Approve
		}
	case a.options.Approve && own:
		verb = chat.Approve
	default:
		a.note("Denied, because there is no terminal to ask at.")
	}
	action := chat.Action{Verb: verb, Target: request.Approval, Thread: request.question.Thread, By: a.options.User}
	objection, err := inbox.Act(ctx, action)
	if err != nil || objection == "" {
		return err
	}
	// Nobody else sees this terminal, so a request that its user may not approve would wait for ever.
	a.note(objection)
	action.Verb = chat.Deny
	_, err = inbox.Act(ctx, action)
	return err
}

// Whisper implements chat.Adapter. Only its author sees a terminal.
func (a *Adapter) Whisper(_ context.Context, _ chat.Message, text string) error {
	a.note(text)
	return nil
}

// note prints text that is not the awaited answer.
func (a *Adapter) note(text string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.screen.erase()
	fmt.Fprintln(a.Notes(), printable(text))
}

// Notes is Options.Err, for lines that may come while the person is typing.
func (a *Adapter) Notes() io.Writer { return notes{a} }

type notes struct{ *Adapter }

func (n notes) Write(line []byte) (int, error) { return n.editor.around(n.options.Err).Write(line) }
