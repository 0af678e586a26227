package trigger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

const (
	// MaxPending is how many events of one trigger may wait for a turn.
	MaxPending = 20_000
	// KeyLife is how long after its last event a key keeps its thread.
	KeyLife = 7 * 24 * time.Hour
	// DeliveryLife is how long a repeat is recognised.
	DeliveryLife = 30 * 24 * time.Hour
	// MaxPostponed is how many turns of one trigger may wait for the platform to take their posts before its events wait too.
	MaxPostponed = 3
	// PostLife is how long such a turn is tried again.
	PostLife = 7 * 24 * time.Hour
	// TurnsJudged is how many of a trigger's latest turns decide whether it may start another.
	TurnsJudged = burst

	// An echo is a bot's post within echoTime of our last answer. So many in a row are answered at once.
	echoTime, freeEchoes = 2 * time.Minute, 7

	// A trigger may start burst turns in a minute, and beyond those one after each pause.
	burst, pause = 5, 20 * time.Second

	// A model is shown so many events of a batch, and the keys of so many more.
	mostShown, mostKeys = 12, 100
)

// TurnsFree is how many turns a trigger may start now, given its latest, the newest first.
func TurnsFree(latest []store.Span, now time.Time) int {
	free := burst
	for _, turn := range latest {
		if now.Sub(turn.Created) < time.Minute {
			free--
		}
	}
	if free <= 0 && now.Sub(latest[0].Created) >= pause {
		return 1
	}
	return max(free, 0)
}

// Echoes judges the newest post of a watched bot, given the trigger's last turn and how many turns in a row were for echoes.
// It returns that count with the next turn, and when that turn may start. The wait doubles with each echo, so two bots that
// answer each other all but stop, while a real alert that only looks like an echo is late and not lost.
func Echoes(before int, last store.Span, newest time.Time) (count int, due time.Time) {
	const mostDoublings = 12 // nearly six days
	switch {
	case newest.Before(last.Created): // it was released together with the post of that turn
		return before, time.Time{}
	case newest.Sub(last.Finished) > echoTime:
		return 0, time.Time{}
	case before < freeEchoes:
		return before + 1, time.Time{}
	}
	return before + 1, last.Finished.Add(echoTime << min(before-freeEchoes, mostDoublings))
}

// RetryDelay is how long a turn of this age waits after the platform has refused its post. Platforms count refused calls against the bot.
func RetryDelay(age time.Duration) time.Duration {
	return min(max(age/4, 15*time.Second), 5*time.Minute)
}

// Batch is the events of one turn, oldest first. They share a thread.
type Batch []store.Pending

// NextBatch returns the oldest pending event with all that belong in its thread, or nothing if they must wait.
// When more keys need a new thread than there are turns free, they all share one.
func NextBatch(pending []store.Pending, latest []store.Span, now time.Time) Batch {
	free := TurnsFree(latest, now)
	if len(pending) == 0 || free == 0 {
		return nil
	}
	first := pending[0]
	batch := slices.DeleteFunc(slices.Clone(pending), func(e store.Pending) bool { return e.Root != first.Root })
	if first.Root != "" || Batch(batch).subjects() > free {
		return batch
	}
	return slices.DeleteFunc(batch, func(e store.Pending) bool { return e.ID != first.ID && (e.Key == "" || e.Key != first.Key) })
}

// subjects counts the keys, and each event that has none.
func (b Batch) subjects() int {
	keys, counts := b.keys()
	return len(keys) + max(counts[""]-1, 0)
}

// keys returns them in the order in which they first came, and how many events each has.
func (b Batch) keys() (keys []string, counts map[string]int) {
	counts = map[string]int{}
	for _, event := range b {
		if counts[event.Key]++; counts[event.Key] == 1 {
			keys = append(keys, event.Key)
		}
	}
	return keys, counts
}

// IDs lists those of the events.
func (b Batch) IDs() (ids []int64) {
	for _, event := range b {
		ids = append(ids, event.ID)
	}
	return ids
}

// Shown is the events that a model reads: the first, which often has the cause, and the last, which have the present state.
func (b Batch) Shown() Batch {
	if len(b) <= mostShown {
		return b
	}
	return slices.Concat(b[:mostShown/2], b[len(b)-mostShown/2:])
}

// Word fits the messages of the events that are Shown into the room that one may take, and adds one that says what is left out.
func (b Batch) Word(shown []chat.Message) []chat.Message {
	room := MaxText
	for i := range shown {
		m, share := &shown[i], room/(len(shown)-i)
		if len(m.Text) > share {
			m.Text = textutil.Shorten(m.Text, share) + " (cut, since so many events came together)"
		}
		room -= min(len(m.Text), share)
	}
	if len(b) == len(shown) {
		return shown
	}
	last := shown[len(shown)-1]
	text := fmt.Sprintf("%d events came together. Only the first %d and the last %[2]d are above.", len(b), mostShown/2)
	if keys, counts := b.keys(); len(keys) > 1 {
		lines := []string{fmt.Sprintf("%s They have %d keys:", text, len(keys))}
		for _, key := range keys[:min(len(keys), mostKeys)] {
			lines = append(lines, fmt.Sprintf("%q: %d", key, counts[key]))
		}
		if text = strings.Join(lines, "\n"); len(keys) > mostKeys {
			text += "\nand more"
		}
	}
	return append(shown, chat.Message{ID: countPrefix + last.ID, Author: chat.Person{ID: last.Author.ID, Name: "count", Bot: true}, Time: last.Time, Text: text})
}

// countPrefix starts the ID of the message that Word adds.
const countPrefix = "events:"

// LatestEvent returns the text of the last event in the memory of a trigger's turn, or "" if that has been deleted.
func LatestEvent(entries []store.Entry) string {
	for _, entry := range slices.Backward(entries[:max(len(entries)-1, 0)]) { // the last is the prompt
		if entry.Voice != store.Outside {
			break
		}
		if !strings.HasPrefix(string(entry.ID), countPrefix) {
			return entry.Text
		}
	}
	return ""
}
