// Chaos sends messages to three replicas of the real program while it breaks
// them and everything around them, and then counts what went wrong.
//
//	go run ./bench/chaos -seed 1
//
// The seed fixes the messages and the schedule of faults, but not how the
// processes interleave, so a seed that failed once may pass the next time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const maxMessages = 100_000

func main() {
	seed := flag.Uint64("seed", 1, "what the messages and faults are drawn from")
	messages := flag.Int("messages", 10_000, "how many messages to send")
	flag.Parse()
	if *messages < 1 || *messages > maxMessages {
		fmt.Fprintf(os.Stderr, "chaos: -messages must be from 1 to %d\n", maxMessages)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	_, err := run(ctx, newPlan(*seed, *messages), os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

// run carries out a plan and prints its report. It fails unless every count is
// zero, and then keeps the replicas' logs.
func run(ctx context.Context, p plan, out io.Writer) (v verdict, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.length+15*time.Minute)
	defer cancel()
	w, err := newWorld(ctx, p)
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

	fmt.Fprintf(out, "Seed %d: %d messages, %d help questions, webhooks and reminders, and %d faults in %v.\n",
		p.seed, len(p.questions), len(p.cues), len(p.faults), p.length.Round(time.Second))
	if err := w.play(ctx); err != nil {
		return v, err
	}
	settling := time.Now()
	if err := w.settle(ctx); err != nil {
		return v, err
	}
	fmt.Fprintf(out, "Waited %v more for it to settle.\n", time.Since(settling).Round(time.Second))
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
