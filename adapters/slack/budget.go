package slack

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Every draft is a debt: its answer will cost a chat.update and, if it is a
// stream, a chat.stopStream. Those are limited for the whole workspace, whereas
// an answer with no draft costs one post, which is limited for its channel alone.
// So no more drafts are open than one minute's limits can settle.
const (
	updatesPerMinute = 50
	appendsPerMinute = 100
	maxDrafts        = 32
	maxStreams       = 16 // of the 20 that can be stopped in a minute
)

// budget shares Slack's documented limits among the replies of one process.
// What other replicas spend shows up as 429s.
type budget struct {
	drafts, streams slots
	// streamsRefused is when Slack last said that it has no streams, in Unix seconds.
	streamsRefused atomic.Int64

	mu      sync.Mutex
	updates [updatesPerMinute]time.Time // the latest ones, as a ring
	next    int
}

// slots counts what is in use.
type slots struct{ used atomic.Int32 }

// take returns nil if limit slots are in use. The slot is freed by release, or when ctx ends.
func (s *slots) take(ctx context.Context, limit int32) (release func()) {
	if s.used.Add(1) > limit {
		s.used.Add(-1)
		return nil
	}
	stop := context.AfterFunc(ctx, func() { s.used.Add(-1) })
	return func() {
		if stop() {
			s.used.Add(-1)
		}
	}
}

func (b *budget) spendUpdate() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spend()
}

func (b *budget) spend() {
	b.updates[b.next] = time.Now()
	b.next = (b.next + 1) % len(b.updates)
}

// spendOnProgress grants an update only if one is left for each open draft's answer.
func (b *budget) spendOnProgress() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	reserved := min(int(b.drafts.used.Load()), len(b.updates)-1)
	if time.Since(b.updates[(b.next+reserved)%len(b.updates)]) < time.Minute {
		return false
	}
	b.spend()
	return true
}

// streamPace gives each open stream an equal share of the appends.
func (b *budget) streamPace() time.Duration {
	return time.Duration(max(1, b.streams.used.Load())) * time.Minute / appendsPerMinute
}
