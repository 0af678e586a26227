package discord

import (
	"container/list"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
)

// disorder is how far Discord may deliver channels out of step with each other.
const disorder = 5 * time.Second

// session is what it takes to resume.
type session struct {
	ID      string `json:"id,omitempty"`
	URL     string `json:"url,omitempty"`
	Intents int    `json:"intents,omitempty"`
}

// position is a point in the stream of events.
type position struct {
	Session session `json:"session"`
	Seq     int64   `json:"seq"`
	// Floor is the message ID up to which no channel needs catching up.
	Floor snowflake `json:"floor"`
	// Awaited lists servers that are yet to report in. Until they have been
	// caught up, Floor must stay.
	Awaited []string `json:"awaited,omitempty"`
}

// checkpoint is the stored form of a ledger.
type checkpoint struct {
	position
	// Cursors has the last committed message of each channel that is past Floor.
	Cursors map[string]snowflake `json:"cursors,omitempty"`
}

// ledger tracks how far events have been received and how far committed. Each
// unfinished job holds the position from before its event, and the oldest of
// those is what gets stored: whoever starts from it meets the event again.
type ledger struct {
	mu       sync.Mutex
	received position
	held     list.List
	cursors  map[string]snowflake
}

func newLedger(from checkpoint) *ledger {
	l := &ledger{received: from.position, cursors: map[string]snowflake{}}
	maps.Copy(l.cursors, from.Cursors)
	return l
}

func (l *ledger) position() position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.received
}

func (l *ledger) update(change func(*position)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.received)
}

// hold keeps the checkpoint at or before a position until release is called.
// Positions must be held in the order they were reached.
func (l *ledger) hold(at position) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.held.PushBack(at)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.held.Remove(entry)
	}
}

// heard raises the floor on the evidence of a new message, by Discord's clock.
func (l *ledger) heard(id snowflake) {
	l.update(func(p *position) {
		if len(p.Awaited) == 0 {
			p.Floor = max(p.Floor, snowflakeAt(id.time().Add(-disorder)))
		}
	})
}

func (l *ledger) await(guildID string, awaited bool) {
	l.update(func(p *position) {
		// Held positions share the old slice.
		p.Awaited = slices.DeleteFunc(slices.Clone(p.Awaited), func(id string) bool { return id == guildID })
		if awaited {
			p.Awaited = append(p.Awaited, guildID)
		}
	})
}

func (l *ledger) committed(channelID string, id snowflake) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cursors[channelID] = max(l.cursors[channelID], id)
}

// cursor is the ID after which a channel's messages may have been missed.
func (l *ledger) cursor(channelID string, floor snowflake) snowflake {
	l.mu.Lock()
	defer l.mu.Unlock()
	return max(l.cursors[channelID], floor, oldestWanted())
}

func oldestWanted() snowflake { return snowflakeAt(time.Now().Add(-chat.MaxAge)) }

func (l *ledger) checkpoint() checkpoint {
	l.mu.Lock()
	defer l.mu.Unlock()
	safe := l.received
	if oldest := l.held.Front(); oldest != nil {
		safe = oldest.Value.(position)
	}
	floor := max(safe.Floor, oldestWanted())
	maps.DeleteFunc(l.cursors, func(_ string, id snowflake) bool { return id <= floor })
	return checkpoint{position: safe, Cursors: maps.Clone(l.cursors)}
}
