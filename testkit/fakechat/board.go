package fakechat

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
)

// Board holds the messages of a fake platform. The zero value is ready.
type Board struct {
	mu       sync.Mutex
	places   map[Place]*shelf
	changed  signal
	refusals []string
}

type shelf struct {
	messages []Message
	// stirred is when the bot first showed anything here.
	stirred time.Time
	changed signal
}

// signal is a channel that is closed at the next change.
type signal struct{ next chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

func (b *Board) shelf(place Place) *shelf {
	if b.places == nil {
		b.places = map[Place]*shelf{}
	}
	if b.places[place] == nil {
		b.places[place] = &shelf{}
	}
	return b.places[place]
}

// Put adds a message, or replaces the one with its ID.
func (b *Board) Put(message Message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shelf := b.shelf(message.Place)
	if i := slices.IndexFunc(shelf.messages, func(m Message) bool { return m.ID == message.ID }); i >= 0 {
		shelf.messages[i] = message
	} else {
		shelf.messages = append(shelf.messages, message)
	}
	if message.FromBot {
		shelf.stirred = cmp.Or(shelf.stirred, time.Now())
	}
	shelf.changed.fire()
	b.changed.fire()
}

// Stir records a sign of life that is no message: typing, or a status line.
func (b *Board) Stir(place Place) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shelf := b.shelf(place)
	shelf.stirred = cmp.Or(shelf.stirred, time.Now())
	shelf.changed.fire()
	b.changed.fire()
}

// Stirred returns when the bot first showed a message or another sign of life at a place, or the zero time.
func (b *Board) Stirred(place Place) time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.shelf(place).stirred
}

// Remove deletes a message.
func (b *Board) Remove(place Place, id chat.MessageID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shelf := b.shelf(place)
	shelf.messages = slices.DeleteFunc(shelf.messages, func(m Message) bool { return m.ID == id })
	shelf.changed.fire()
	b.changed.fire()
}

// Messages returns everything at a place, oldest first.
func (b *Board) Messages(place Place) []Message {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.shelf(place).messages)
}

// Count is the number of messages everywhere.
func (b *Board) Count() (n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, shelf := range b.places {
		n += len(shelf.messages)
	}
	return n
}

// Replies returns the bot's messages at a place, oldest first.
func (b *Board) Replies(place Place) []Message {
	replies, _ := b.replies(place)
	return replies
}

func (b *Board) replies(place Place) ([]Message, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	shelf := b.shelf(place)
	var replies []Message
	for _, message := range shelf.messages {
		if message.FromBot {
			replies = append(replies, message)
		}
	}
	return replies, shelf.changed.wait()
}

// Wait returns the bot's messages at a place once they satisfy done.
func (b *Board) Wait(ctx context.Context, place Place, done func(replies []Message) bool) ([]Message, error) {
	for {
		replies, changed := b.replies(place)
		if done(replies) {
			return replies, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return replies, fmt.Errorf("waiting at %v, where the bot has written %+v: %w", place, replies, ctx.Err())
		}
	}
}

// Changed returns a channel that is closed at the next change anywhere.
func (b *Board) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed.wait()
}

// Touch reports a change that is not a message, such as a new connection.
func (b *Board) Touch() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed.fire()
}

// Refuse records a malformed request: one that a correct bot never sends.
func (b *Board) Refuse(reason string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusals = append(b.refusals, reason)
}

// Refusals lists the malformed requests so far.
func (b *Board) Refusals() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.refusals)
}
