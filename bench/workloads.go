package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/fakeservice"
	"github.com/errandbot/errand/testkit/fakeweather"
)

type workload struct {
	name     string
	run      func(context.Context, *stage, figures) error
	env      []string
	oursOnly bool
	// repeated marks a short workload, which a noisy moment could decide.
	repeated bool
	// onRequest marks one that takes minutes, and much disk.
	onRequest bool
}

func (w workload) String() string { return w.name }

var workloads = []workload{
	{name: "latency", run: latency, repeated: true},
	{name: "throughput", run: throughput, repeated: true},
	// Only Bolt reads STREAM_BUFFER. Without it, it holds back the first 256 characters.
	{name: "realistic", run: realistic, env: []string{"STREAM_BUFFER=1"}},
	{name: "long-thread", run: longThread},
	{name: "waiting", run: waiting, env: []string{fmt.Sprint("BOT_MAX_TURNS=", waitingTurns)}, oursOnly: true},
	{name: "prompt", run: promptSize},
	{name: "spreadsheet", run: spreadsheet, oursOnly: true},
	{name: "images", run: images, oursOnly: true},
	{name: "many-tools", run: manyTools, oursOnly: true},
	{name: "finding", run: finding, oursOnly: true, onRequest: true},
	{name: "many-sheets", run: manySheets, oursOnly: true, onRequest: true},
	{name: "many-photos", run: manyPhotos, oursOnly: true, onRequest: true},
}

const (
	waitingTurns = 5000
	// firstWordsFloorMS is the realistic turn, if each tool starts as soon as its arguments are whole.
	firstWordsFloorMS = 2080
	bytesPerToken     = 4
)

// latency is 200 turns in sequence, each in a new thread.
func latency(ctx context.Context, s *stage, f figures) error {
	times, err := s.inSequence(ctx, 200)
	if err != nil {
		return err
	}
	f[latencyP50], f[latencyP99] = percentile(times, 50), percentile(times, 99)
	return nil
}

func (s *stage) inSequence(ctx context.Context, turns int) ([]time.Duration, error) {
	var times []time.Duration
	for range turns {
		a, err := s.ask(ctx, s.weatherTurn(), s.people[0], s.channels[0])
		if err != nil {
			return nil, err
		}
		times = append(times, a.whole)
	}
	return times, nil
}

// throughput is the same turn, 64 at a time for 10 s, over 50 channels. Turns
// that are still running by then do not count, but must be answered too.
func throughput(ctx context.Context, s *stage, f figures) error {
	var (
		started, finished atomic.Int64
		over              atomic.Bool
	)
	before, err := s.cpuTimes(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for _, person := range s.people {
		group.Go(func() error {
			for !over.Load() {
				if _, err := s.ask(ctx, s.weatherTurn(), person, s.channels[started.Add(1)%channelCount]); err != nil {
					return err
				}
				finished.Add(1)
			}
			return nil
		})
	}
	select {
	case <-time.After(10 * time.Second):
	case <-ctx.Done():
	}
	turns, elapsed := float64(finished.Load()), time.Since(start)
	after, err := s.cpuTimes(ctx)
	over.Store(true)
	if err := errors.Join(err, group.Wait()); err != nil {
		return err
	}
	peak, err := megabytes(s.replicas[0].PID(), residentPeak)
	if err != nil {
		return err
	}
	f[turnsPerSecond] = turns / elapsed.Seconds()
	f[botCPU] = milliseconds(after.bot-before.bot) / turns
	f[postgresCPU] = milliseconds(after.postgres-before.postgres) / turns
	f[harnessCPU] = milliseconds(after.harness-before.harness) / turns
	f[idleMemory], f[idleOwnMemory], f[peakMemory] = s.idleMB, s.idleOwnMB, peak
	return nil
}

// realistic has a model that takes 300 ms to its first token and then sends 50
// a second, three calls of 20 tokens each, and tools whose requests take 300 ms.
func realistic(ctx context.Context, s *stage, f figures) error {
	const firstToken, token = 300 * time.Millisecond, 20 * time.Millisecond

	slow := func(fakeservice.Request) fakeservice.Fault { return fakeservice.Fault{Delay: 300 * time.Millisecond} }
	s.weather.SetHook(slow)
	s.search.SetHook(slow)
	var times []time.Duration
	for range 5 {
		t, other := s.weatherTurn(), s.newPlace()
		query := "events in " + t.place
		t.calling = fakemodel.Response{
			Calls: []fakemodel.Call{weatherCall(t.place), weatherCall(other), {Name: "web_search", Arguments: `{"query":"` + query + `"}`}},
			// A call's time includes its first token, so the last of the 60 comes at 1,480 ms.
			FirstTokenDelay: firstToken - token, CallDelay: 20 * token,
		}
		t.answering = fakemodel.Response{Text: answerAbout(t.place, 100), FirstTokenDelay: firstToken, ChunkDelay: token}
		t.informed = func(request fakemodel.Request) bool {
			return hasResult(request, fakeweather.Shows, t.place) && hasResult(request, fakeweather.Shows, other) && hasResult(request, fakesearch.Shows, query)
		}
		a, err := s.ask(ctx, t, s.people[0], s.channels[0])
		if err != nil {
			return err
		}
		times = append(times, a.firstWords)
	}
	f[firstWords] = percentile(times, 50)
	return nil
}

// longThread is the latency turn, 200 times in one thread, and for Errand 2,000 times.
func longThread(ctx context.Context, s *stage, f figures) error {
	turns := 2000
	if s.bot.isPeer() {
		turns = 200
	}
	var (
		times           []time.Duration
		tokens, recalls []float64
	)
	thread := s.channels[0]
	for i := range turns {
		var request atomic.Pointer[fakemodel.Request]
		t := s.weatherTurn()
		t.observe = func(r fakemodel.Request) { request.Store(&r) }
		a, err := s.ask(ctx, t, s.people[0], thread)
		if err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
		thread, times = a.thread, append(times, a.whole)
		tokens = append(tokens, float64(len(request.Load().Raw)/bytesPerToken))
		recalls = append(recalls, earlierAnswers(request.Load()))
		// Chat SDK can lose a message that arrives as a turn ends, so every bot gets time to finish.
		time.Sleep(a.whole)
	}
	f[turn5], f[turn200] = percentile(times[2:7], 50), percentile(times[195:200], 50)
	f[tokens200], f[recalled200] = tokens[199], recalls[199]
	if turns == 2000 {
		// The prompt grows and is summarised in cycles, so single turns cannot be compared.
		f[earlyCycles], f[lateCycles] = percentile(times[200:400], 50), percentile(times[1800:], 50)
		f[lateTurnsP99] = percentile(times[200:], 99)
		f[tokens2000], f[recalled2000], f[fewestRecalled] = tokens[1999], recalls[1999], slices.Min(recalls[200:])
		f[summaryCount] = float64(s.summaries.Load())
	}
	return nil
}

func earlierAnswers(request *fakemodel.Request) (n float64) {
	for _, message := range request.Messages {
		if message.Role == fakemodel.Assistant && len(message.Calls) == 0 {
			n++
		}
	}
	return n
}

// waiting has the model hold 5,000 turns, which arrive 64 at a time, and then answer them all.
func waiting(ctx context.Context, s *stage, f figures) error {
	var held atomic.Int64
	arriving, release := make(chan struct{}, peopleCount), make(chan struct{})
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		for i := range waitingTurns {
			select {
			case arriving <- struct{}{}:
			case <-ctx.Done():
				return ctx.Err()
			}
			t := s.weatherTurn()
			t.grace = 10 * time.Minute // it waits for all the others
			arrive := sync.OnceFunc(func() { held.Add(1); <-arriving })
			t.observe, t.calling.Hold = func(fakemodel.Request) { arrive() }, release
			group.Go(func() error {
				_, err := s.ask(ctx, t, s.people[i%peopleCount], s.channels[i%channelCount])
				return err
			})
		}
		return nil
	})
	var connections int
	group.Go(func() error {
		for all := false; !all; {
			time.Sleep(250 * time.Millisecond)
			all = held.Load() == waitingTurns
			n, err := s.postgres.connections(ctx)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			connections = max(connections, n)
		}
		defer close(release)
		memory, err := megabytes(s.replicas[0].PID(), residentPeak)
		if err == nil {
			f[waitingMemory], f[waitingConnections] = memory, float64(connections)
		}
		return err
	})
	if err := group.Wait(); err != nil {
		return fmt.Errorf("after %d turns reached the model: %w", held.Load(), err)
	}
	peak, err := megabytes(s.replicas[0].PID(), residentPeak)
	if err != nil {
		return err
	}
	f[drainingMemory] = peak
	return nil
}

// promptSize is what a bot adds to every request.
func promptSize(ctx context.Context, s *stage, f figures) error {
	s.model.SetRecording(true)
	if _, err := s.inSequence(ctx, 1); err != nil {
		return err
	}
	request := s.model.Requests()[0]
	f[systemBytes], f[schemaBytes] = float64(len(request.System)), float64(len(gjson.GetBytes(request.Raw, "tools").Raw))
	f[toolCount], f[promptTokens] = float64(len(request.Tools)), math.Round((f[systemBytes]+f[schemaBytes])/bytesPerToken)
	return nil
}

// percentile is by nearest rank, in milliseconds.
func percentile(times []time.Duration, percent int) float64 {
	return milliseconds(slices.Sorted(slices.Values(times))[(len(times)*percent+99)/100-1])
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
