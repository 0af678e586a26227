package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
)

// workspace is a stage that remembers which answers each thread is owed.
type workspace struct {
	*stage

	mu   sync.Mutex
	owed map[fakechat.Place][]string
}

// question is a turn that someone asks, so long after the start.
type question struct {
	turn   *turn
	person chat.UserID
	place  fakechat.Place
	after  time.Duration
}

// askAll asks each question at its time, whether or not the earlier ones have been answered.
// One that names no person comes from someone who has only just joined.
func (w *workspace) askAll(ctx context.Context, questions []question) ([]answered, error) {
	answers := make([]answered, len(questions))
	group, ctx := errgroup.WithContext(ctx)
	for i, q := range questions {
		group.Go(func() (err error) {
			if err := clock.Sleep(ctx, q.after); err != nil {
				return err
			}
			if q.person == "" {
				q.person = w.platform.AddUser(fakechat.User{Name: fmt.Sprint("Newcomer ", i)})
			}
			answers[i], err = w.ask(ctx, q.turn, q.person, q.place)
			w.owe(answers[i].thread, q.turn)
			return err
		})
	}
	return answers, group.Wait()
}

func (w *workspace) owe(thread fakechat.Place, t *turn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.owed == nil {
		w.owed = map[fakechat.Place][]string{}
	}
	w.owed[thread] = append(w.owed[thread], t.answering.Text)
}

// checkAnswers fails unless the bot has written each answer once, in its thread, and nothing else.
func (w *workspace) checkAnswers() error {
	board := w.platform.Board()
	for thread, answers := range w.owed {
		replies := board.Replies(thread)
		if !slices.EqualFunc(replies, answers, func(reply fakechat.Message, answer string) bool {
			return strings.Count(reply.Text, answer) == 1 && !reply.Streaming
		}) {
			return fmt.Errorf("a thread should show %q, but shows %+v", answers, replies)
		}
	}
	for _, channel := range w.channels {
		if replies := board.Replies(channel); len(replies) > 0 {
			return fmt.Errorf("the bot wrote outside a thread: %+v", replies)
		}
	}
	return nil
}

// waitIdle waits until no replica has run a turn for a while. By then a draft
// that a rate limit kept has been deleted, and a second answer has had time to show.
func (w *workspace) waitIdle(ctx context.Context) error {
	const quiet = 2 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for lastBusy := time.Now(); time.Since(lastBusy) < quiet; {
		if err := clock.Sleep(ctx, quiet/4); err != nil {
			return fmt.Errorf("waiting for the last turn to end: %w", err)
		}
		for _, r := range w.replicas {
			if busy, err := r.busy(ctx); err != nil {
				return err
			} else if busy {
				lastBusy = time.Now()
			}
		}
	}
	return nil
}

func (r *replica) busy(ctx context.Context) (bool, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/metrics", nil)
	if err != nil {
		return false, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	return !strings.Contains(string(metrics), "\nerrand_turns_in_flight 0\n"), err
}
