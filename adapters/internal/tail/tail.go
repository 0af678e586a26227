// Package tail keeps the last few messages of each channel as their events
// arrive. An adapter that hears every event can then give a new thread its
// context without a request, which would cost time and a scarce rate limit.
package tail

import (
	"cmp"
	"slices"
	"sync"
)

const perChannel, maxChannels = 16, 500

// Tails holds, for each channel, a run of messages with none missing between
// them. The zero value is ready.
type Tails[M any] struct {
	mu       sync.Mutex
	channels map[string][]entry[M]
}

type entry[M any] struct {
	id      string
	message M
}

// position works for Slack's timestamps and Discord's snowflakes: both are
// numbers that grow with time.
func position[M any](run []entry[M], id string) (int, bool) {
	return slices.BinarySearchFunc(run, id, func(e entry[M], id string) int {
		return cmp.Or(cmp.Compare(len(e.id), len(id)), cmp.Compare(e.id, id))
	})
}

// Add takes a new message. One that is older than the run is a late delivery,
// and may have a gap after it.
func (t *Tails[M]) Add(channel, id string, message M) {
	t.mu.Lock()
	defer t.mu.Unlock()
	run, known := t.channels[channel]
	if t.channels == nil || !known && len(t.channels) >= maxChannels {
		t.channels = map[string][]entry[M]{}
	}
	if i, held := position(run, id); !held && (i > 0 || len(run) == 0) {
		run = slices.Insert(run, i, entry[M]{id, message})
		t.channels[channel] = slices.Delete(run, 0, max(len(run)-perChannel, 0))
	}
}

// Replace takes a new version of a message, if it is held.
func (t *Tails[M]) Replace(channel, id string, message M) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i, held := position(t.channels[channel], id); held {
		t.channels[channel][i].message = message
	}
}

// Drop forgets a channel's run if it holds a message that is gone, or changed in an unknown way.
func (t *Tails[M]) Drop(channel, id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, held := position(t.channels[channel], id); held {
		delete(t.channels, channel)
	}
}

// Clear forgets everything, because events may have been missed.
func (t *Tails[M]) Clear() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.channels = nil
}

// Before returns the n messages before an ID, oldest first, or nil if it has fewer.
func (t *Tails[M]) Before(channel, id string, n int) []M {
	t.mu.Lock()
	defer t.mu.Unlock()
	end, _ := position(t.channels[channel], id)
	if end < n {
		return nil
	}
	messages := make([]M, n)
	for i, entry := range t.channels[channel][end-n : end] {
		messages[i] = entry.message
	}
	return messages
}
