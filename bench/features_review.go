package main

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/errandbot/errand/testkit/fakemodel"
)

// fillLog has the bot itself make calls, so that they are signed as any others.
func (w *workshop) fillLog(ctx context.Context, calls int) error {
	const perTurn = 10
	for ; w.logged < calls; w.logged += perTurn {
		t := w.toolTurn("", repeated(perTurn, func(i int) fakemodel.Call { return call("calculate", `{"expression":"1000 + %d"}`, w.logged+i) })...)
		if _, err := w.chat(ctx, t, w.channels[w.logged/perTurn%channelCount]); err != nil {
			return err
		}
	}
	return nil
}

func auditCommand(want string, args ...string) timer {
	return func(ctx context.Context, w *workshop, calls int) (time.Duration, error) {
		if err := w.fillLog(ctx, calls); err != nil {
			return 0, err
		}
		return w.command(ctx, external, want, append([]string{"audit"}, args...)...)
	}
}

func consolePage(path, form, want string) timer {
	return func(ctx context.Context, w *workshop, calls int) (time.Duration, error) {
		if err := w.fillLog(ctx, calls); err != nil {
			return 0, err
		}
		return w.request(ctx, path, formType, form, want)
	}
}

var turnLink = regexp.MustCompile(`/admin/turns/\d+`)

func consoleThread(ctx context.Context, w *workshop, turns int) (time.Duration, error) {
	for ; w.threadTurns < turns; w.threadTurns++ {
		t := w.weatherTurn()
		a, err := w.ask(ctx, t, w.people[0], cmp.Or(w.thread, w.channels[0]))
		if err != nil {
			return 0, err
		}
		w.thread, w.threadEnd = a.thread, t.place
	}
	found, err := w.send(ctx, w.replicas[0].url+"/admin/turns?q="+w.threadEnd, "", "")
	if err != nil {
		return 0, err
	}
	return w.request(ctx, string(turnLink.Find(found))+"/thread", "", "", w.threadEnd)
}

// fillHelp posts greetings, which no limit holds back.
func (w *workshop) fillHelp(ctx context.Context, messages int) error {
	more := max(messages-w.greetings, 0)
	w.greetings += more
	return w.chatter(ctx, w.helpChannel, slices.Repeat([]string{"Good morning everyone!"}, more))
}

func consoleHelp(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if err := w.fillHelp(ctx, n); err != nil {
		return 0, err
	}
	return w.request(ctx, "/admin/help", "", "", "#help-desk")
}

func listQuestions(ctx context.Context, w *workshop, n int) (time.Duration, error) {
	if err := w.fillHelp(ctx, n); err != nil {
		return 0, err
	}
	return w.command(ctx, external, "skipped: greeting", "questions", "--limit", fmt.Sprint(n))
}
