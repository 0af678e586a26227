package trigger

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

// Whatever the keys, a storm of one minute loses no event, keeps each key in one thread, and stays within the pace.
func TestStorms(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys, start := 1+random.IntN(1<<(seed%11)), time.Now()
		var pending []store.Pending
		var latest []store.Span
		roots, sent, taken := map[string]chat.MessageID{}, 0, 0
		for now := start; now.Sub(start) < time.Minute || len(pending) > 0; now = now.Add(time.Second / 2) {
			for i := 0; i < 9 && now.Sub(start) < time.Minute; i++ {
				sent++
				pending = append(pending, store.Pending{ID: int64(sent), Key: fmt.Sprint(random.IntN(keys)), Received: now})
			}
			for i := range pending {
				pending[i].Root = roots[pending[i].Key]
			}
			batch := NextBatch(pending, latest, now)
			if len(batch) == 0 {
				continue
			}
			for _, event := range batch {
				if event.Root != batch[0].Root {
					t.Fatalf("seed %d: one batch is for two threads", seed)
				} else if event.Root == "" {
					roots[event.Key] = chat.MessageID(fmt.Sprint(len(latest) + 1))
				}
			}
			ids := batch.IDs()
			pending = slices.DeleteFunc(pending, func(e store.Pending) bool { return slices.Contains(ids, e.ID) })
			latest, taken = slices.Insert(latest, 0, store.Span{Created: now, Finished: now}), taken+len(batch)
		}
		if taken != sent || len(latest) > 20 {
			t.Errorf("seed %d: %d turns took %d of %d events", seed, len(latest), taken, sent)
		}
	}
}

func TestTwoBotsAllButStopAndNewsIsNeverHeld(t *testing.T) {
	start := time.Now()
	last, count, turns := store.Span{Created: start, Finished: start}, 0, 1
	for {
		echo := last.Finished.Add(time.Second)
		next, due := Echoes(count, last, echo)
		if due.IsZero() {
			due = echo
		}
		if due.Sub(start) > 24*time.Hour || turns > 100 {
			break
		}
		last, count, turns = store.Span{Created: due, Finished: due.Add(time.Second)}, next, turns+1
	}
	if turns != 17 {
		t.Errorf("a day of echoes made %d turns, want 17", turns)
	}
	if next, due := Echoes(count, last, last.Finished.Add(3*time.Minute)); next != 0 || !due.IsZero() {
		t.Errorf("news counts as echo %d, and is held until %v", next, due)
	}
	if next, due := Echoes(count, last, last.Created.Add(-time.Second)); next != count || !due.IsZero() {
		t.Errorf("a post from before the last turn counts as echo %d, and is held until %v", next, due)
	}
}
