package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/errandbot/errand/internal/clock"
)

const (
	// busyChannels is the size of the workspace in which scenarios are played.
	busyChannels = 20
	// meetingTime lets replicas learn of each other, and so divide the rate limits.
	meetingTime = 6 * time.Second
)

// installation is a bot with so many replicas, and how it has done so far.
type installation struct {
	result
	replicas int
	// failed names the scenarios in which it did not give everyone exactly one whole answer.
	failed []string
}

// trial is one scenario on one installation.
type trial struct {
	*installation
	scenario scenario
	stage    *stage
	err      error
}

// underLimits plays each scenario on one replica and on two of each bot. It
// prints what it could measure, even if some of it failed.
func (l *lab) underLimits(ctx context.Context, bots []bot, scenarios []scenario) error {
	var all []*installation
	for _, b := range bots {
		all = append(all, &installation{result: result{bot: b, figures: figures{}}, replicas: 1})
		b.name += " ×2"
		all = append(all, &installation{result: result{bot: b, figures: figures{}}, replicas: 2})
	}
	// Scenarios take turns. All at once, they can fill two cores, and would then measure each other.
	var failures []error
	for _, sc := range scenarios {
		if ctx.Err() != nil {
			break
		}
		log.Print(sc)
		for _, t := range l.sideBySide(ctx, sc, all) {
			if t.err != nil {
				t.failed = append(t.failed, sc.name)
				failures = append(failures, fmt.Errorf("%s failed on %s: %w", t.bot, sc, t.err))
			}
		}
	}
	printUnderLimits(os.Stdout, all)
	return errors.Join(append(failures, ctx.Err())...)
}

// sideBySide launches every bot before it plays any trial, since starting up would take the cores from those being timed.
func (l *lab) sideBySide(ctx context.Context, sc scenario, all []*installation) (trials []*trial) {
	var launching sync.WaitGroup
	for i, in := range all {
		t := &trial{installation: in, scenario: sc}
		if t.stage, t.err = l.newStage(ctx, in.bot, fmt.Sprint("trial", i), busyChannels); t.err == nil {
			launching.Go(func() { t.err = t.launch(ctx) })
		}
		trials = append(trials, t)
	}
	launching.Wait()

	var playing sync.WaitGroup
	for i, t := range trials {
		if t.stage == nil {
			continue
		}
		playing.Go(func() {
			if t.err == nil {
				t.err = t.play(ctx, meetingTime+time.Duration(i)*sc.stagger)
			}
			t.err = t.stage.close(t.err)
		})
	}
	playing.Wait()
	return trials
}

func (t *trial) launch(ctx context.Context) error {
	t.stage.platform.EnforceLimits(1)
	for range t.replicas {
		if err := t.stage.launch(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) play(ctx context.Context, delay time.Duration) error {
	if err := clock.Sleep(ctx, delay); err != nil {
		return err
	}
	w := &workspace{stage: t.stage}
	if err := t.scenario.play(ctx, w, t.figures); err != nil {
		return err
	}
	if err := w.waitIdle(ctx); err != nil {
		return err
	}
	return w.checkAnswers()
}
