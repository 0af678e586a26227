package chat

import (
	"context"
	"io"
	"time"
)

// Adapter is a place where the core can answer. It is safe for concurrent use.
type Adapter interface {
	Platform() Platform
	// Reply begins or resumes a reply, and must not block. The context lasts as
	// long as the attempt, for work that the adapter starts early.
	Reply(ctx context.Context, delivery Delivery) Reply
	// Download opens one of a message's attachments. The caller limits the size.
	Download(ctx context.Context, message Message, attachment Attachment) (io.ReadCloser, error)
	// Whisper shows text to the message's author and nobody else.
	Whisper(ctx context.Context, to Message, text string) error
}

// Service is the Adapter of a chat service, which has a connection, a history
// and people. Everything but Run works on any replica, connected or not.
type Service interface {
	Adapter
	// Run receives messages until ctx ends, reconnecting and catching up by
	// itself. It hands over each thread's messages in order, and acknowledges
	// one only after the inbox has accepted it. It returns an error only for
	// what an admin must mend, such as a revoked token.
	Run(ctx context.Context, inbox Inbox) error
	// Ready returns nil while messages can arrive, and otherwise says why not.
	Ready() error
	// Earlier returns, oldest first, up to limit messages that came before this
	// one in its thread, always including the root; for a message that is itself
	// a root, the last ones in its channel. It does not wait out a long rate limit.
	Earlier(ctx context.Context, message Message, limit int) ([]Message, error)
	// Recent returns, oldest first, the newest limit messages since a time in
	// the room of message, provided that its author may read them.
	Recent(ctx context.Context, message Message, since time.Time, limit int) ([]Message, error)
	// Describe looks up a person and a room as they are now. Someone who has
	// left, or may no longer use the bot there, is a Stranger.
	Describe(ctx context.Context, thread ThreadID, user UserID) (Person, Channel, error)
}

// Inbox is the core, as an adapter sees it. Every method is safe for concurrent
// use and to repeat, and returns nil only once its effect is committed.
type Inbox interface {
	// Receive takes any message but the bot's own. The core decides whether it
	// is answered, kept as context or ignored.
	Receive(ctx context.Context, message Message) error
	// Edit replaces the remembered text of a message. It never starts a turn.
	Edit(ctx context.Context, message Message) error
	// Delete forgets a message, the bot's own included. Where the platform does
	// not say which thread it was in, the room is enough. With no ID, it forgets
	// the whole thread.
	Delete(ctx context.Context, thread ThreadID, id MessageID) error
	// Act handles a button. The note, if any, is for the presser's eyes only.
	Act(ctx context.Context, action Action) (note string, err error)
}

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
	// Mend says how to put it right. It is empty when the check passed.
	Mend string
	// Optional marks a failure that the bot can run with.
	Optional bool
}
