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
	env      []string
	platform fakechat.Platform
	model    *fakemodel.Server
	weather  *fakeweather.Server
	search   *fakesearch.Server
	channels []fakechat.Place
	people   []chat.UserID

	process *rig.Process
	// url is Errand's own listener.
	url string
	// idleMB is the bot's memory once connected, before its first message.
	idleMB float64
}

// start returns a bot that is connected and warmed up.
func (l *lab) start(ctx context.Context, b bot, env ...string) (*stage, error) {
	database, err := l.postgres.freshDatabase(ctx)
	if err != nil {
		return nil, err
	}
	home, err := os.MkdirTemp(l.dir, b.name)
	if err != nil {
		return nil, err
	}
	s := &stage{lab: l, bot: b, home: home, platform: b.platform(), weather: fakeweather.New(), search: fakesearch.New()}
	s.model = fakemodel.New(s.respond)
	s.model.SetRecording(false)
	for i := range channelCount {
		s.channels = append(s.channels, s.platform.AddChannel(fmt.Sprint("channel-", i)))
	}
	for i := range peopleCount {
		s.people = append(s.people, s.platform.AddUser(fakechat.User{Name: fmt.Sprint("Person ", i)}))
	}
	s.env = slices.Concat([]string{"DATABASE_URL=" + database, "BOT_RATE_LIMIT=0", "OPENAI_API_KEY=fake-model-key"},
		s.model.Env(), s.weather.Env(), s.search.Env(), env)

	err = s.launch(ctx)
	if err == nil {
		_, err = s.inSequence(ctx, warmUpTurns)
	}
	if err != nil {
		return nil, s.close(err)
	}
	return s, nil
}

func (s *stage) launch(ctx context.Context) (err error) {
	program, argument := cmp.Or(s.bot.binary, s.binary), "serve"
	if s.bot.isPeer() {
		program, argument = s.peers.node, filepath.Join(s.peers.dir, s.bot.script)
	}
	if s.process, err = rig.Start(rig.Command(ctx, s.home, slices.Concat(s.env, s.platform.Env()), program, argument)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if !s.bot.isPeer() {
		if s.url, err = s.process.WaitReady(ctx); err != nil {
			return err
		}
	}
	for changed := s.platform.Board().Changed(); s.platform.Connections() == 0; changed = s.platform.Board().Changed() {
		select {
		case <-changed:
		case <-s.process.Done():
			return errors.New("the bot ended before it connected")
		case <-ctx.Done():
			return fmt.Errorf("waiting for the bot to connect: %w", ctx.Err())
		}
	}
	time.Sleep(250 * time.Millisecond) // for whatever a bot does on connecting
	s.idleMB, err = megabytes(s.process.PID(), residentNow)
	return err
}

// close returns the outcome of the stage's work, with what may explain a failure.
// A malformed request is a failure too.
func (s *stage) close(outcome error) error {
	if refusals := slices.Concat(s.model.Refusals(), s.platform.Board().Refusals()); len(refusals) > 0 {
		outcome = errors.Join(outcome, fmt.Errorf("the fakes refused %d requests, first: %s", len(refusals), refusals[0]))
	}
	if s.process != nil {
		s.process.Kill()
		if output := s.process.Output(); outcome != nil {
			outcome = fmt.Errorf("%w\nThe bot's last output:\n%s", outcome, output[max(len(output)-2000, 0):])
		}
	}
	s.platform.Close()
	s.model.Close()
	s.weather.Close()
	s.search.Close()
	return outcome
}
