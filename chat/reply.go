package chat

import (
	"context"
	"errors"
	"time"
)

// ErrUndeliverable wraps a refusal that retrying cannot fix, such as an
// archived channel or a missing permission.
var ErrUndeliverable = errors.New("the platform refuses this reply for good")

// Refused reports whether an error is ErrUndeliverable.
func Refused(err error) bool { return errors.Is(err, ErrUndeliverable) }

// Delivery says where a turn's reply goes, and what an earlier attempt left.
type Delivery struct {
	// Key is unique to this reply across installations and the same on every
	// attempt: at most 20 letters, digits and dashes, to derive nonces from.
	Key string
	// Turn is the target of the reply's Stop and thumbs buttons. It is zero for
	// a notice, which has no buttons.
	Turn int64
	// Kind is why the turn exists. An answer that is not awaited gives way to those that are.
	Kind Kind
	// Question is the message being answered. Unless its kind is written, it has no
	// ID: the reply goes to its thread, or to the top of the channel when the
	// thread has no root.
	Question Message
	// Resumed says that an earlier attempt may have posted, even messages that
	// are not in Sent. The adapter looks for those before it posts anything.
	Resumed bool
	// Sent lists the reply's messages that are known to exist, in order.
	Sent []MessageID
	// Confirm returns nil while the reply is still this attempt's to change. An
	// adapter calls it just before each request that changes the reply: a process
	// that wakes from a freeze may have been replaced, and its context does not know yet.
	Confirm func() error
}

// Reply is one answer on its way to a platform. Its methods are never called
// concurrently. Text is Markdown and untrusted: the adapter splits it to fit,
// and sees that it notifies nobody and unfurls nothing.
type Reply interface {
	// Draft shows the state of a turn that is still working. An empty draft
	// asks for a sign of life. Drafts are best effort: under a rate limit Draft
	// returns at once and shows nothing. Text usually extends the last draft's,
	// but may replace it.
	Draft(ctx context.Context, draft Draft) error
	// Finish makes the thread show exactly this answer, once: it rewrites the
	// reply's messages, posts those that are missing and deletes the surplus. It
	// waits out rate limits. After an error it is called again, and continues
	// without repeating itself.
	Finish(ctx context.Context, answer Answer) error
	// Sent lists the messages that carry the reply's text so far, in order.
	Sent() []MessageID
	// Pace is the least time between drafts, except for the first words, which
	// are sent at once. An unchanged draft is repeated every DraftRefresh.
	Pace() time.Duration
}

// DraftRefresh is short enough to keep a typing indicator alive.
const DraftRefresh = 8 * time.Second

// Draft is a snapshot of a running turn.
type Draft struct {
	Text  string
	Tasks []Task
}

// TaskState is how far a tool call has come.
type TaskState string

// The states of a task.
const (
	TaskRunning TaskState = "running"
	TaskDone    TaskState = "done"
	TaskFailed  TaskState = "failed"
)

// Task is the progress of one tool call. A draft's tasks are only ever appended
// to, so the index identifies one.
type Task struct {
	// Title is untrusted plain text, such as "Searching the web: tides".
	Title string
	State TaskState
}

// Progress shows a turn's work to its asker.
type Progress interface {
	Show(text string)
	StartTask(title string) (end func(ok bool))
}

// Answer is what a turn leaves in the thread.
type Answer struct {
	// Text is never empty.
	Text string
	// Notices are the end of Text, which stays in sight if a long answer is moved to a file.
	Notices string
	// Files follow the text, each posted once however often Finish runs.
	Files []File
	// Approval, when not zero, puts Approve and Deny buttons with this target
	// under the text, in place of the thumbs. The turn later resumes the same
	// reply and replaces the text with its answer.
	Approval int64
	// Awaits says what a turn with an Approval is parked for.
	Awaits Awaited
	// AsksIfSolved puts the buttons of a help channel in place of the thumbs.
	AsksIfSolved bool
	// Mentions are the IDs of people and groups to notify. Only code and admins name them.
	Mentions []string
	// Notify says that the answer needs attention, and so must be a new message: an edit notifies nobody.
	Notify bool
	// Failed says that Text reports a failure.
	Failed bool
	// RetryAfter, if not zero, says that a limit refused the question, and when it may be asked again.
	RetryAfter time.Duration
}

// Awaited is what a parked turn needs from a person.
type Awaited int

// What a turn can wait for. A sign-in has only a Stop button.
const (
	OneDecision Awaited = iota
	ManyDecisions
	SignIn
)

// File is a file that an answer carries.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

// NamesOf lists the names of files.
func NamesOf(files []File) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return names
}
