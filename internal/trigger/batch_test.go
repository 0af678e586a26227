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
		random, spec := rand.New(rand.NewPCG(seed, 0)), Spec{Webhook: Webhook{Signature: Bearer}}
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
			batch := spec.NextBatch(pending, latest, now)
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

func TestAnEchoIsHeldUntilThereIsNews(t *testing.T) {
	spec, now := Spec{From: "pager"}, time.Now()
	var latest []store.Span
	for i := range TurnsJudged {
		at := now.Add(-time.Duration(i+1) * time.Minute)
		latest = append(latest, store.Span{Created: at, Finished: at})
	}
	echo, later := []store.Pending{{ID: 1, Received: now}}, now.Add(time.Hour)
	if len(spec.NextBatch(echo, latest[:TurnsJudged-1], now)) == 0 || len(spec.NextBatch(echo, latest, later)) > 0 {
		t.Error("an echo must be held after so many turns, and not before")
	}
	if len(spec.NextBatch(append(echo, store.Pending{ID: 2, Received: later}), latest, later)) == 0 {
		t.Error("news must release it")
	}
}
