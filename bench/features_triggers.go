package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// hookCount gives every run of the two webhook features its own trigger, since each may start only five turns in a minute.
const hookCount = 2 * 2 * (1 + repeats)

type hook struct {
	name    string
	channel fakechat.Place
}

func (h hook) config() string {
	return fmt.Sprintf(`
  - {name: %s, channel: "slack:%s", prompt: Triage this., tools: [get_weather], webhook: {signature: bearer, secret: %s},
     filter: payload.level == "error", key: payload.host}`, h.name, h.channel.Channel, benchToken)
}

// event has n records, and is new each time, so that it is no repeat.
func event(t *turn, n int) string {
	records := repeated(n, func(i int) string { return fmt.Sprintf(`{"id":%d,"text":%q}`, i, prose(10)) })
	return fmt.Sprintf(`{"level":"error","host":"db-1","place":%q,"records":[%s]}`, t.place, strings.Join(records, ","))
}

func (w *workshop) eventTurn() *turn {
	return w.directTurn(func(request fakemodel.Request) bool { return strings.Contains(request.LastHuman(), marker) })
}

func (w *workshop) deliver(ctx context.Context, h hook, body string) error {
	_, err := w.send(ctx, w.hooksURL+h.name, "application/json", body)
	return err
}

// firstEvent takes an unused trigger, and times an event to its answer.
func (w *workshop) firstEvent(ctx context.Context, records int) (hook, time.Duration, error) {
	if len(w.hooks) == 0 {
		return hook{}, 0, errors.New("no trigger is left; name each webhook feature only once")
	}
	h, t := w.hooks[0], w.eventTurn()
	w.hooks = w.hooks[1:]
	body, start := event(t, records), time.Now()
	if err := w.deliver(ctx, h, body); err != nil {
		return h, 0, err
	}
	a, err := w.await(ctx, t, h.channel, 0, start)
	return h, a.whole, err
}

func webhook(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	_, took, err := w.firstEvent(ctx, n)
	return took, err
}

// webhookBurst times n events of one key, from eight senders, to the answer that covers the last.
// The model is busy until all have arrived, as a real one would be.
func webhookBurst(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	h, _, err := w.firstEvent(ctx, 1)
	if err != nil {
		return 0, err
	}
	early, last, arrived := w.eventTurn(), w.eventTurn(), make(chan struct{})
	early.answering.Hold = arrived
	var senders errgroup.Group
	senders.SetLimit(8)
	start := time.Now()
	for range n - 1 {
		senders.Go(func() error { return w.deliver(ctx, h, event(early, 1)) })
	}
	err = errors.Join(senders.Wait(), w.deliver(ctx, h, event(last, 1)))
	close(arrived)
	if err != nil {
		return 0, err
	}
	a, err := w.await(ctx, last, w.platform.Board().Replies(h.channel)[0].Thread(), 0, start)
	return a.whole, err
}

func triggerTest(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if err := w.writeFile("event.json", event(w.eventTurn(), n)); err != nil {
		return 0, err
	}
	return w.configured(ctx, "triggers:"+hook{"alerts", w.channels[0]}.config(), marker, "trigger", "test", "alerts", "event.json")
}
