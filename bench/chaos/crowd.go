package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

const (
	// glanceEvery is how often people look for a request or a link.
	glanceEvery = 200 * time.Millisecond
	// pressAgainAfter is how long they give a press to work. The platforms do not repeat one that is lost.
	pressAgainAfter = time.Second
)

// spot is a place on one of the platforms.
type spot struct {
	platform chat.Platform
	fakechat.Place
}

// crowd is the people, as they react to what the bot asks of them. It is safe for concurrent use.
type crowd struct {
	mu sync.Mutex
	// watched are the threads where the bot may ask something.
	watched map[spot]bool
	steps   []step
}

func (c *crowd) watch(q question, place fakechat.Place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watched == nil {
		c.watched = map[spot]bool{}
	}
	c.watched[spot{q.platform, place}] = true
}

func (c *crowd) note(s step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, s)
}

// glance visits the bot's messages in the watched threads, and wherever else a link can be sent.
func (w *world) glance(visit func(*site, fakechat.Message)) {
	w.crowd.mu.Lock()
	spots := map[spot]bool{}
	maps.Copy(spots, w.crowd.watched)
	w.crowd.mu.Unlock()
	for name, s := range w.sites {
		for _, place := range slices.Concat(s.channels, s.dms) {
			spots[spot{name, place}] = true
		}
	}
	for at := range spots {
		for _, m := range w.sites[at.platform].Board().Replies(at.Place) {
			visit(w.sites[at.platform], m)
		}
	}
}

// attend has people press buttons and follow links, until stop returns.
func (w *world) attend(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var busy sync.WaitGroup
	busy.Go(func() {
		pressed, followed := map[int]time.Time{}, map[string]bool{}
		for pause(ctx, glanceEvery) {
			w.glance(func(s *site, m fakechat.Message) {
				if slices.Contains(m.Buttons, chat.Approve) {
					w.decide(s, m, pressed)
				} else if url := linkIn(m); url != "" && !followed[url] {
					followed[url] = true
					busy.Go(func() { w.follow(ctx, s, m) })
				}
			})
		}
	})
	return func() {
		cancel()
		busy.Wait()
	}
}
