package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
)

const (
	// stallTime without progress ends the wait for answers. Slack's last
	// retry of an event comes five minutes after the one before.
	stallTime = 330 * time.Second
	// quietTime is how long all must stay well, in case a duplicate is on its way.
	quietTime = 2 * time.Second
)

// play sends the messages and injects the faults, each at its time.
func (w *world) play(ctx context.Context) error {
	defer w.timers.Wait()
	start := time.Now()
	// The group's own context would end the timers as soon as the last fault is over.
	var group errgroup.Group
	group.Go(func() error { return w.talk(ctx, start) })
	group.Go(func() error { return w.giveCues(ctx, start) })

	tracks := map[string][]fault{}
	for _, f := range w.plan.faults {
		tracks[f.occupies()] = append(tracks[f.occupies()], f)
	}
	for _, track := range tracks {
		group.Go(func() error {
			for _, f := range track {
				if !pause(ctx, time.Until(start.Add(f.at))) {
					return ctx.Err()
				}
				if err := w.inject(ctx, f); err != nil {
					return fmt.Errorf("%s: %w", f.name, err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (w *world) inject(ctx context.Context, f fault) error {
	if f.target == aReplica {
		if err := w.fleet.replica(f.replica).checkAlive(); err != nil {
			return err
		}
	}
	began := time.Now()
	err := f.inject(w, ctx, f)
	w.log.note(episode{f, began, time.Now()})
	return err
}

func (w *world) talk(ctx context.Context, start time.Time) error {
	threads := map[int]fakechat.Place{}
	for _, q := range w.plan.questions {
		if !pause(ctx, time.Until(start.Add(q.at))) {
			return ctx.Err()
		}
		s := w.sites[q.platform]
		place, followsUp := threads[q.thread]
		switch {
		case q.thread == 0:
			place = s.DM(s.people[q.person])
		case !followsUp:
			place = s.channels[q.channel]
		}
		post := fakechat.Post{Place: place, User: s.people[q.person], Mention: q.mention, Text: q.text()}
		if q.attaches {
			post.Files = []chat.File{q.attachment()}
		}
		message := s.Say(post)
		threads[q.thread] = message.Thread()
		w.sent = append(w.sent, message)
		if q.calls(guardedTool) || q.calls(accountTool) {
			w.crowd.watch(q, w.placeOf(q))
		}
		if q.redeliver != 0 {
			w.log.add("messages redelivered")
			w.timers.Go(func() {
				if pause(ctx, q.redeliver) {
					s.Redeliver(message)
				}
			})
		}
	}
	return nil
}

// settle waits until nothing is owed and the replicas are idle, or nothing has
// got better for stallTime.
func (w *world) settle(ctx context.Context) error {
	least, improved, wasBusy := len(w.sent)+len(w.cuedAt), time.Now(), time.Now()
	for time.Since(wasBusy) < quietTime && time.Since(improved) < stallTime {
		if !pause(ctx, 500*time.Millisecond) {
			return ctx.Err()
		}
		showings, _ := w.showings(ctx) // the next query fails too
		v := judge(outcome{threads: w.threads(), showings: showings})
		owed := len(v.of(lost)) + len(v.of(half))
		if owed < least {
			least, improved = owed, time.Now()
		}
		var working bool
		err := w.db.QueryRow(ctx, `SELECT EXISTS (SELECT FROM turns WHERE state <> 'done')`).Scan(&working)
		if owed > 0 || err != nil || working || !w.fleet.idle() {
			wasBusy = time.Now()
		}
	}
	return nil
}

// timeRecovery measures how long the turns of a node that was just killed wait
// until another attempt has started on each.
func (w *world) timeRecovery(ctx context.Context, victim string) {
	r := recovery{killed: time.Now()}
	w.timers.Go(func() {
		orphans := []int64{}
		for pause(ctx, 100*time.Millisecond) && time.Since(r.killed) < stallTime {
			var waiting []int64
			err := w.db.QueryRow(ctx, `
				SELECT coalesce(array_agg(u.id), '{}') FROM head_turns u JOIN threads t ON t.id = u.thread_id
				WHERE t.owner = $1 OR t.owner IS NULL AND u.id = ANY($2)`,
				victim, orphans).Scan(&waiting)
			if err != nil {
				continue // Postgres is down too
			}
			if orphans, r.turns = waiting, max(r.turns, len(waiting)); len(waiting) == 0 {
				break
			}
		}
		r.took = time.Since(r.killed)
		w.log.recovered(r)
	})
}

// pause returns false if the run ends first.
func pause(ctx context.Context, d time.Duration) bool { return clock.Sleep(ctx, d) == nil }
