// Tasks gives everyday tasks to the real program, with the model that the usual
// variables name, and checks each result by code.
//
//	BOT_MODEL=ollama/qwen3 go run ./bench/tasks
//
// Only the model is real. Chat, weather, search and web pages are stand-ins.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
	"time"
)

type options struct {
	// modelEnv has the variables that choose the model, and settings is the value of "model" in bot.yaml.
	modelEnv []string
	settings string
	turnTime time.Duration
	rounds   int
	explain  bool
}

func main() {
	if err := command(); err != nil {
		fmt.Fprintln(os.Stderr, "tasks:", err)
		os.Exit(1)
	}
}

func command() error {
	o := options{modelEnv: modelEnv(os.Environ())}
	pattern := flag.String("run", "", "run only the tasks whose names match this regular expression")
	flag.BoolVar(&o.explain, "failures", false, "print the requests, tool calls and answers of each task that fails")
	flag.StringVar(&o.settings, "settings", "{}", "the model's settings as in bot.yaml, such as '{temperature: 0}'")
	flag.DurationVar(&o.turnTime, "turn-time", 5*time.Minute, "how long one answer may take")
	flag.IntVar(&o.rounds, "rounds", 8, "how many of an answer's responses may call tools")
	flag.Parse()
	chosen, err := choose(*pattern)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s, err := newStage(ctx, o)
	if err != nil {
		return err
	}
	_, err = run(ctx, s, chosen, os.Stdout)
	return errors.Join(err, s.close())
}

func choose(pattern string) ([]task, error) {
	names, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	chosen := slices.DeleteFunc(allTasks(), func(t task) bool { return !names.MatchString(t.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no task's name matches %q; docs/tasks.md lists them", pattern)
	}
	return chosen, nil
}

// run gives the tasks one at a time, so that each has the model to itself, and prints a line for each.
func run(ctx context.Context, s *stage, tasks []task, out io.Writer) (score, error) {
	var total score
	printHeading(out)
	for _, t := range tasks {
		r, err := s.perform(ctx, t)
		if err != nil {
			return total, fmt.Errorf("%s: %w", t.name, err)
		}
		fault := t.judge(r)
		total.add(r, fault)
		printRow(out, t, r, fault)
		if fault != nil && s.explain {
			printExchange(out, r)
		}
	}
	total.print(out)
	return total, nil
}
