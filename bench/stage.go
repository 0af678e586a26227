package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/fakesearch"
	"github.com/errandbot/errand/testkit/fakeweather"
	"github.com/errandbot/errand/testkit/rig"
)

const (
	channelCount = 50
	peopleCount  = 64
	warmUpTurns  = 20
	// patience is how long a start or a turn may take before it has failed.
	patience = 2 * time.Minute
)

// stage is one running bot, with a database and fake servers of its own.
type stage struct {
	*lab
	script
	bot      bot
	home     string
	database string
	env      []string
	platform fakechat.Platform
	model    *fakemodel.Server
	weather  *fakeweather.Server
	search   *fakesearch.Server
	channels []fakechat.Place
	people   []chat.UserID

	replicas []*replica
	// idleMB is the bot's memory once connected, before its first message. idleOwnMB leaves out
	// the pages of its executable, of which the kernel maps more or fewer by how it has them cached.
	idleMB, idleOwnMB float64
}

// replica is one process of a bot.
type replica struct {
	*rig.Process
	// url is Errand's own listener.
	url string
}

// start returns a bot that is connected and warmed up.
func (l *lab) start(ctx context.Context, b bot, env ...string) (*stage, error) {
	s, err := l.newStage(ctx, b, soleDatabase, channelCount, env...)
	if err != nil {
		return nil, err
	}
	s.people = s.addPeople(peopleCount)
	if err = s.launch(ctx); err == nil {
		time.Sleep(250 * time.Millisecond) // for whatever a bot does on connecting
		s.idleMB, err = megabytes(s.replicas[0].PID(), residentNow)
	}
	if err == nil {
		s.idleOwnMB, err = megabytes(s.replicas[0].PID(), residentOwn)
	}
	if err == nil {
		_, err = s.inSequence(ctx, warmUpTurns)
	}
	if err != nil {
		return nil, s.close(err)
	}
	return s, nil
}

// newStage makes all that a bot needs, but does not launch it.
func (l *lab) newStage(ctx context.Context, b bot, databaseName string, channels int, env ...string) (*stage, error) {
	database, err := l.postgres.freshDatabase(ctx, databaseName)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(l.dir, b.name)
	if err != nil {
		return nil, err
	}
	s := &stage{lab: l, bot: b, home: home, database: database, platform: b.platform(), weather: fakeweather.New(), search: fakesearch.New()}
	s.model = fakemodel.New(s.respond)
	s.model.SetRecording(false)
	for i := range channels {
		s.channels = append(s.channels, s.platform.AddChannel(fmt.Sprint("channel-", i)))
	}
	s.env = slices.Concat([]string{"DATABASE_URL=" + database, "BOT_RATE_LIMIT=0", "OPENAI_API_KEY=fake-model-key"},
		s.model.Env(), s.weather.Env(), s.search.Env(), env)
	return s, nil
}

func (s *stage) addPeople(n int) (people []chat.UserID) {
	for i := range n {
		people = append(people, s.platform.AddUser(fakechat.User{Name: fmt.Sprint("Person ", i)}))
	}
	return people
}

// launch adds a replica, and returns once it is ready and the bot is connected.
func (s *stage) launch(ctx context.Context) error {
	program, argument := cmp.Or(s.bot.binary, s.binary), "serve"
	if s.bot.isPeer() {
		program, argument = s.peers.node, filepath.Join(s.peers.dir, s.bot.script)
	}
	process, err := rig.Start(rig.Command(ctx, s.home, slices.Concat(s.env, s.platform.Env()), program, argument))
	if err != nil {
		return err
	}
	r := &replica{Process: process}
	s.replicas = append(s.replicas, r)
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !s.bot.isPeer() {
		if r.url, err = r.WaitReady(ctx); err != nil {
			return err
		}
	}
	for changed := s.platform.Board().Changed(); s.platform.Connections() == 0; changed = s.platform.Board().Changed() {
		select {
		case <-changed:
		case <-r.Done():
			return errors.New("the bot ended before it connected")
		case <-ctx.Done():
			return fmt.Errorf("waiting for the bot to connect: %w", ctx.Err())
		}
	}
	return nil
}

// close returns the outcome of the stage's work, with what may explain a failure.
// A malformed request is a failure too.
func (s *stage) close(outcome error) error {
	if refusals := slices.Concat(s.model.Refusals(), s.platform.Board().Refusals()); len(refusals) > 0 {
		outcome = errors.Join(outcome, fmt.Errorf("the fakes refused %d requests, first: %s", len(refusals), refusals[0]))
	}
	for _, r := range s.replicas {
		r.Kill()
		if output := r.Output(); outcome != nil {
			outcome = fmt.Errorf("%w\nThe bot's last output:\n%s", outcome, output[max(len(output)-2000, 0):])
		}
	}
	s.platform.Close()
	s.model.Close()
	s.weather.Close()
	s.search.Close()
	return outcome
}
