// Chaos sends messages to three replicas of the real program while it breaks
// them and everything around them, and then counts what went wrong.
//
//	go run ./bench/chaos -seed 1
//
// The seed fixes the messages and the schedule of faults, but not how the
// processes interleave, so a seed that failed once may pass the next time.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/errandbot/errand/testkit/rig"
)

const maxMessages = 100_000

func main() {
	if err := command(); err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func command() error {
	seed := flag.Uint64("seed", 1, "what the messages, the faults and the defaults of the other flags are drawn from")
	var asked conditions
	flag.BoolVar(&asked.events, "events", false, "use Slack's Events API, and not Socket Mode (default: with an even seed)")
	flag.BoolVar(&asked.limits, "limits", false, "enforce the platforms' real rate limits (default: with seeds 3, 4, 7, 8 and so on)")
	messages := flag.Int("messages", 0, "how many messages to send (default: as many as take about 2.5 minutes)")
	flag.Parse()
	if *messages < 0 || *messages > maxMessages {
		return fmt.Errorf("-messages must be from 1 to %d", maxMessages)
	}
	c := conditionsOf(*seed)
	flag.Visit(func(f *flag.Flag) {
		switch f.Name {
		case "events":
			c.events = asked.events
		case "limits":
			c.limits = asked.limits
		}
	})

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	dir, err := os.MkdirTemp("", "errand-chaos-build-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, err := rig.Build(ctx, dir)
	if err == nil {
		_, err = run(ctx, binary, newPlan(*seed, c, cmp.Or(*messages, c.fullLoad())), os.Stdout)
	}
	return err
}

// run carries out a plan and prints its report. It fails unless every count is
// zero, and then keeps the replicas' logs.
func run(ctx context.Context, binary string, p plan, out io.Writer) (v verdict, err error) {
	fmt.Fprintf(out, "Seed %d, %v: %d messages, %d help questions, webhooks and reminders, and %d faults in %v.\n",
		p.seed, p.conditions, len(p.questions), len(p.cues), len(p.faults), p.length.Round(time.Second))
	ctx, cancel := context.WithTimeout(ctx, p.length+15*time.Minute)
	defer cancel()
	w, err := newWorld(ctx, binary, p)
	if err != nil {
		return v, err
	}
	defer func() {
		if err != nil {
			logs, saveErr := w.fleet.saveLogs()
			err = errors.Join(fmt.Errorf("%w; the logs are in %s", err, logs), saveErr)
		}
		err = errors.Join(err, w.close())
	}()
	if err := w.warmUp(ctx); err != nil {
		return v, err
	}

	stopAttending := w.attend(ctx)
	defer stopAttending()
	if err := w.play(ctx); err != nil {
		return v, err
	}
	settling := time.Now()
	if err := w.settle(ctx); err != nil {
		return v, err
	}
	fmt.Fprintf(out, "Waited %v more for it to settle.\n", time.Since(settling).Round(time.Second))
	stopAttending()
	seen, err := w.record(ctx)
	if err != nil {
		return v, err
	}
	v = judge(seen)
	w.report(ctx, out, v)
	if len(v.offences) > 0 {
		return v, fmt.Errorf("seed %d is not clean", p.seed)
	}
	return v, nil
}
