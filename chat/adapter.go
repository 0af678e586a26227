package chat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Traits say how an adapter differs from others. The core asks these, and never a platform's name.
type Traits struct {
	// Hosted marks the adapter of a Service. The service keeps the conversation,
	// so any replica can deliver an answer, and it vouches for the IDs of people
	// and channels. Elsewhere, only the process that took a question can answer
	// it, and the caller has shown a login or token of the installation's own.
	Hosted bool
	// Schedules says that an answer can be delivered later, with nobody waiting for it.
	Schedules bool
	// RunsTools lets a person name any tool and its arguments, as `bot tool run` does.
	RunsTools bool
	// HistoryByPerson says that people who share a room may differ in their right to read its history.
	HistoryByPerson bool
}

// ErrOutOfSight says that the bot cannot see a room, thread or person. That
// does not show that anyone has left.
var ErrOutOfSight = errors.New("the bot cannot see it")

// OrOutOfSight names the refusal of a look-up as ErrOutOfSight.
func OrOutOfSight(err error) error {
	if Refused(err) {
		return fmt.Errorf("%w: %w", ErrOutOfSight, err)
	}
	return err
}

// ErrRoomGone says that a room has been deleted, or that the service denies to the bot that it exists.
var ErrRoomGone = errors.New("the room is gone")

// ErrFileGone is wrapped by a download that could never succeed.
var ErrFileGone = errors.New("the file is not available")

// Adapter is a place where the core can answer. It is safe for concurrent use.
type Adapter interface {
	Platform() Platform
	Traits() Traits
	// Serves reports whether a room is this adapter's to post in. Another process
	// on the same database may serve another workspace.
	Serves(ctx context.Context, room Room) (bool, error)
	// Reply begins or resumes a reply, and must not block. The context lasts as
	// long as the attempt, for work that the adapter starts early.
	Reply(ctx context.Context, delivery Delivery) Reply
	// Download opens one of a message's attachments. The caller limits the size.
	// It is tried again after any error but ErrFileGone.
	Download(ctx context.Context, message Message, attachment Attachment) (io.ReadCloser, error)
	// Whisper shows text to the message's author and nobody else.
	Whisper(ctx context.Context, to Message, text string) error
}

// Service is the Adapter of a chat service, which has a connection, a history
// and people. Everything but Run works on any replica, connected or not.
type Service interface {
	Adapter
	// Identity names the bot on its service, in letters and digits. Replicas with
	// the same identity can deliver each other's answers.
	Identity(ctx context.Context) (string, error)
	// Run receives messages until ctx ends, reconnecting and catching up by
	// itself. It hands over each thread's messages in order, and acknowledges
	// one only after the inbox has accepted it. It returns an error only for
	// what an admin must fix, such as a revoked token.
	Run(ctx context.Context, inbox Inbox) error
	// Ready returns nil while messages can arrive, and otherwise says why not.
	Ready() error
	// Earlier returns, oldest first, up to limit messages that came before this
	// one in its thread, always including the root; for a message that is itself
	// a root, the last ones in its channel. It does not wait out a long rate limit.
	Earlier(ctx context.Context, message Message, limit int) ([]Message, error)
	// Recent returns, oldest first, the newest limit messages of a period in the room of message, provided
	// that its author may read them: at the top or, given a root, in that thread. An error may come with some.
	Recent(ctx context.Context, message Message, root MessageID, period Period, limit int) ([]Message, error)
	// Linked returns the message that a link leads to, if that is in the room of message and its author may read it. Otherwise it returns nil.
	Linked(ctx context.Context, message Message, link string) (*Message, error)
	// Replies returns the first replies to a message at the top of a channel, as the bot sees them.
	Replies(ctx context.Context, message Message) ([]Message, error)
	// Locate returns a message with no ID at the top of the channel with this ID.
	Locate(ctx context.Context, channel string) (Message, error)
	// Transcript returns the platform's own transcript of an audio file, or "" if it has none.
	Transcript(ctx context.Context, file Attachment) (string, error)
	// LookUp returns a person as they are now, with their groups.
	LookUp(ctx context.Context, room Room, user UserID) (Person, error)
	// Describe looks up a person and a room as they have been since a time, so that
	// calls for the same time can share look-ups. Someone who has left the room is a
	// Stranger. Where the service will not say, or the thread is gone, the error is
	// ErrOutOfSight. It gives way to calls that a person is waiting for.
	Describe(ctx context.Context, thread ThreadID, user UserID, since time.Time) (Person, Channel, error)
	// Changes finds out which of some messages have been edited or deleted. Each is at the top of the room, or under one of
	// the roots. It gives way likewise and, unless it is urgent, takes only a small share. It may return ErrRoomGone.
	Changes(ctx context.Context, room Room, roots, ids []MessageID, urgent bool) (edited []Message, deleted []MessageID, err error)
	// Tell sends a person a direct message.
	Tell(ctx context.Context, user UserID, text string) error
}

// Period includes its start and not its end.
type Period struct{ Since, Until time.Time }

// Inbox is the core, as an adapter sees it. Every method is safe for concurrent
// use and to repeat, and returns nil only once its effect is committed.
type Inbox interface {
	// Watches reports, at no cost, whether messages at the top of a room can matter though they do not address the bot.
	Watches(room Room) bool
	// Interest says what Receive would make of a message. It reads only the IDs of the
	// message, its thread and its author, and its audience, which cost no look-up.
	Interest(ctx context.Context, message Message) (Interest, error)
	// Receive takes any message but the bot's own. The core decides whether it
	// is answered, kept as context or ignored.
	Receive(ctx context.Context, message Message) error
	// Edit replaces the remembered text of a message. It starts a turn only if a
	// recent message has come to address the bot.
	Edit(ctx context.Context, message Message) error
	// Delete forgets a message, the bot's own included. Where the platform does
	// not say which thread it was in, the room is enough. With no ID, it forgets
	// the whole thread.
	Delete(ctx context.Context, thread ThreadID, id MessageID) error
	// DeleteFile forgets a file that the bot posted in a message of its own, which has been deleted.
	DeleteFile(ctx context.Context, thread ThreadID, name string) error
	// Missed says that edits and deletions may have gone unheard in a room or,
	// if it names no channel, in its whole workspace.
	Missed(ctx context.Context, room Room) error
	// Act handles a button. The note, if any, is for the presser's eyes only.
	Act(ctx context.Context, action Action) (note string, err error)
}

// Interest is how much a message matters to the core.
type Interest int

// The degrees of interest.
const (
	// Ignored is talk outside the bot's threads, and a question that has been received already.
	Ignored Interest = iota
	// Context is only remembered.
	Context
	// Decisive is a question, or may decide whether other messages are.
	Decisive
)

// MaxAge is how old a message may be and still be answered, after an outage or an edit.
const MaxAge = 24 * time.Hour

// State is what a Service keeps across restarts and shares between replicas.
type State interface {
	// Get returns "" for a key that was never set.
	Get(ctx context.Context, key string) (string, error)
	Set(ctx context.Context, key, value string) error
	// Lead waits until this replica is the only one that holds the named lease,
	// then runs lead with a context that ends when the lease is lost.
	Lead(ctx context.Context, name string, lead func(context.Context) error) error
	// Threads lists the platform's threads in which the bot was active since a
	// time, the latest first.
	Threads(ctx context.Context, platform Platform, since time.Time, limit int) ([]ThreadID, error)
}

// Check is one finding of `bot doctor`.
type Check struct {
	Name string
	// Detail says what was found or, on failure, what is wrong.
	Detail string
	// Fix says how to put it right. It is empty when the check passed.
	Fix string
	// Optional marks a failure that the bot can run with.
	Optional bool
}
