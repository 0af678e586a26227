package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

// scenario is a busy time in a workspace, played under the platform's rate limits.
type scenario struct {
	name string
	play func(context.Context, *workspace, figures) error
	// stagger is how far apart the installations start it, so that their busiest moments do not coincide.
	stagger time.Duration
}

func (s scenario) String() string { return s.name }

var scenarios = []scenario{
	{name: "small-talk", play: smallTalk, stagger: 400 * time.Millisecond},
	{name: "crowd", play: crowdInOneChannel, stagger: 400 * time.Millisecond},
	{name: "spread-crowd", play: crowdInManyChannels, stagger: 400 * time.Millisecond},
	{name: "schedules", play: dueSchedules, stagger: 4 * time.Second},
}

// slowModel is how long the model takes over each question of a crowd.
const slowModel = 10 * time.Second

// smallTalk has 800 people each say one thing to nobody within 30 s, half of them
// in the threads of the first 20. Then one question comes in the channel, and one in such a thread.
func smallTalk(ctx context.Context, w *workspace, f figures) error {
	const people, threadCount, period = 800, 20, 30 * time.Second

	var threads []fakechat.Place
	start := time.Now()
	for i, person := range w.addPeople(people) {
		if err := clock.Sleep(ctx, time.Until(start.Add(period*time.Duration(i)/people))); err != nil {
			return err
		}
		post := fakechat.Post{Place: w.channels[0], User: person, Text: prose(12)}
		if i >= threadCount && i%2 == 1 {
			post.Place = threads[i/2%threadCount]
		}
		if said := w.platform.Say(post); i < threadCount {
			threads = append(threads, said.Thread())
		}
	}
	answers, err := w.askAll(ctx, []question{{turn: w.weatherTurn(), place: w.channels[0]}, {turn: w.weatherTurn(), place: threads[0]}})
	if err != nil {
		return err
	}
	f[afterTalk], f[afterTalkInThread] = milliseconds(answers[0].whole), milliseconds(answers[1].whole)
	return nil
}

func crowdInOneChannel(ctx context.Context, w *workspace, f figures) error {
	signs, wholes, err := w.crowd(ctx, w.channels[:1])
	if err != nil {
		return err
	}
	f[stirredInOne], f[slowestSignInOne] = percentWithin(signs, time.Second), milliseconds(slices.Max(signs))
	f[medianInOne] = percentile(wholes, 50) / 1000
	return nil
}

func crowdInManyChannels(ctx context.Context, w *workspace, f figures) error {
	signs, wholes, err := w.crowd(ctx, w.channels)
	if err != nil {
		return err
	}
	f[stirredInMany], f[slowestSignInMany] = percentWithin(signs, time.Second), milliseconds(slices.Max(signs))
	f[medianInMany], f[slowestInMany] = percentile(wholes, 50)/1000, slices.Max(wholes).Seconds()
	return nil
}

// crowd has 100 people ask at random moments of a minute, the same in every run. The model is silent for
// half of its time, so the sign of life must be the bot's own. It writes for the rest, so drafts compete for the limits.
func (w *workspace) crowd(ctx context.Context, channels []fakechat.Place) (signs, wholes []time.Duration, err error) {
	const people, words = 100, 51

	var questions []question
	random := rand.New(rand.NewPCG(1, 1))
	for i, person := range w.addPeople(people) {
		t := w.weatherTurn()
		t.calling.Calls, t.informed = nil, func(fakemodel.Request) bool { return true }
		t.answering = fakemodel.Response{Text: answerAbout(t.place, words), FirstTokenDelay: slowModel / 2, ChunkDelay: slowModel / 2 / (words - 1)}
		questions = append(questions, question{t, person, channels[i%len(channels)], time.Duration(random.Int64N(int64(time.Minute)))})
	}
	answers, err := w.askAll(ctx, questions)
	for _, a := range answers {
		signs, wholes = append(signs, a.signOfLife), append(wholes, a.whole)
	}
	return signs, wholes, err
}

func percentWithin(times []time.Duration, limit time.Duration) float64 {
	within := 0
	for _, t := range times {
		if t <= limit {
			within++
		}
	}
	return 100 * float64(within) / float64(len(times))
}

// dueSchedules has 150 people's daily schedules fall due together, while newcomers ask in the same channels.
func dueSchedules(ctx context.Context, w *workspace, f figures) error {
	const people = 150

	runs, threads, err := w.makeSchedules(ctx, people)
	if err != nil {
		return err
	}
	// The bot counts its own calls over a minute, and those that made the schedules must not be held against their runs.
	if err := clock.Sleep(ctx, time.Minute); err != nil {
		return err
	}
	due, err := w.bringSchedulesForward(ctx, people)
	if err != nil {
		return err
	}

	var group errgroup.Group
	arrivals := make([]time.Duration, people)
	for i, t := range runs {
		w.owe(threads[i], t)
		group.Go(func() error {
			a, err := w.await(ctx, t, threads[i], 1, due)
			arrivals[i] = a.whole
			return err
		})
	}
	// They are closest together at first, since the bot notices the schedules within half a second.
	var questions []question
	for i, ms := range []int{250, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000, 9000, 15000} {
		questions = append(questions, question{turn: w.weatherTurn(), place: w.channels[i], after: time.Duration(ms) * time.Millisecond})
	}
	answers, err := w.askAll(ctx, questions)
	if err == nil {
		for _, a := range answers {
			f[besideSchedules] = max(f[besideSchedules], milliseconds(a.whole))
		}
	}
	if err := errors.Join(err, group.Wait()); err != nil {
		return err
	}
	f[lastSchedule] = slices.Max(arrivals).Seconds()
	return nil
}

// makeSchedules has n people each ask for a daily forecast, which works with any build's schema.
// It returns the turn that each schedule will start, and its thread. The limits are lifted meanwhile, to save time.
func (w *workspace) makeSchedules(ctx context.Context, n int) (runs []*turn, threads []fakechat.Place, err error) {
	w.platform.EnforceLimits(0)
	defer w.platform.EnforceLimits(1)
	farOff := time.Now().UTC().Add(12 * time.Hour).Hour()
	for i, person := range w.addPeople(n) {
		run := w.weatherTurn()
		t := w.toolTurn(" runs ", call("schedule", `{"prompt":%q,"cron":"0 %d * * *","time_zone":"UTC"}`, run.question, farOff))
		a, err := w.ask(ctx, t, person, w.channels[i%len(w.channels)])
		if err != nil {
			return nil, nil, err
		}
		w.owe(a.thread, t)
		runs, threads = append(runs, run), append(threads, a.thread)
	}
	return runs, threads, nil
}

// bringSchedulesForward makes all n due now. Left to cron, every trial's would fall on the same whole minute.
func (w *workspace) bringSchedulesForward(ctx context.Context, n int64) (time.Time, error) {
	db, err := pgx.Connect(ctx, w.database)
	if err != nil {
		return time.Time{}, err
	}
	defer db.Close(ctx)
	now := time.Now()
	changed, err := db.Exec(ctx, `UPDATE schedules SET next_run_at = $1`, now)
	if err == nil && changed.RowsAffected() != n {
		err = fmt.Errorf("there are %d schedules, not %d", changed.RowsAffected(), n)
	}
	return now, err
}
