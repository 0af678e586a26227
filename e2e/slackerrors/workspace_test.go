package slackerrors

import (
	"context"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/adapters/slack"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

// patience bounds a case on a loaded machine; none passes by waiting it out.
const patience = time.Minute

// workspace is one case: a Slack in which one method fails, and its adapter.
type workspace struct {
	*testing.T
	failure
	scenario scenario
	ctx      context.Context
	core     *core
	team     string
	slack    *fakeslack.Server
	adapter  *slack.Adapter
	ana      chat.UserID
	// place is where the answer belongs, and filesAt its file if that is elsewhere.
	channel, place, filesAt fakechat.Place
	// begin and end hold the model before its first word and after it.
	begin, end gate

	fired atomic.Int32
	// asked and ended follow the question's turn. mended ends the fault, whatever its nature.
	asked, ended, mended, adapterStopped atomic.Bool

	mu      sync.Mutex
	reports []string
}

type gate struct {
	opened chan struct{}
	open   func()
}

func newGate() gate {
	opened := make(chan struct{})
	return gate{opened, sync.OnceFunc(func() { close(opened) })}
}

func (c *core) newWorkspace(t *testing.T, s scenario, f failure) *workspace {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	w := &workspace{T: t, failure: f, scenario: s, ctx: ctx, core: c, team: fmt.Sprint("T0CASE", c.cases.Add(1)), begin: newGate(), end: newGate()}
	w.slack = fakeslack.NewWorkspace(w.team)
	t.Cleanup(w.slack.Close)
	w.slack.SetRetries(patience) // so that no redelivery makes up for an event that the adapter has dropped
	w.slack.Faults().Set(w.decide)
	w.ana = w.slack.AddUser(fakechat.User{Name: "Ana"})
	w.channel = w.slack.AddChannel("general")
	w.place = w.channel
	w.adapter = slack.New(
		slack.Options{BotToken: fakeslack.BotToken, AppToken: fakeslack.AppToken, APIURL: w.slack.APIURL(), AgentView: true},
		c.state, slog.New(slog.NewJSONHandler(lineWriter(w.report), &slog.HandlerOptions{Level: slog.LevelWarn})))
	c.workspaces.Store(w.team, w)
	return w
}

func (w *workspace) run() {
	running, stop := context.WithCancel(w.ctx)
	var adapter sync.WaitGroup
	adapter.Go(func() {
		if err := w.adapter.Run(running, watchedInbox{w.core.engine, w}); err != nil {
			w.report(err.Error()) // `bot serve` ends with this
		}
		w.set(&w.adapterStopped)
	})
	defer func() {
		w.mended.Store(true)
		w.answer()
		stop()
		adapter.Wait()
		if w.Failed() {
			w.Logf("the admin was told:\n%s", strings.Join(w.allReports(), ""))
		}
	}()

	w.until("the adapter is connected", func() bool { return w.stopped() || w.slack.Connections() > 0 })
	w.scenario.play(w)
	w.until("there is an answer or a report", func() bool {
		// In this order, since a question is committed before its event is acknowledged.
		givenUp := w.stopped() || w.nature == refusal && w.reported() && w.scenario.needed && w.slack.Unacked() == 0
		return w.ended.Load() || givenUp && !w.asked.Load()
	})
	w.judge()
}

// decide is the fault of each call.
func (w *workspace) decide(call fakechat.Call) fakechat.Fault {
	switch {
	case call.Method == "", call.Method == "response_url": // these are no methods
	case !hasScenario(call.Method):
		w.Errorf("the adapter calls %s, which has no scenario", call.Method)
	case call.Method == w.scenario.down:
		return unavailable
	case call.Method == w.method && !w.faultIsOver():
		w.makeTrue()
		w.fired.Add(1)
		w.slack.Board().Touch()
		return w.fault
	}
	return fakechat.Fault{}
}

func (w *workspace) faultIsOver() bool {
	switch fired := w.fired.Load(); {
	case w.mended.Load():
		return true
	case fired == 0, w.nature == refusal:
		return false
	case w.nature == rateLimit:
		return fired >= 3
	case w.nature == badToken, w.nature == outage && w.scenario.needed:
		return w.reported()
	case w.nature == outage:
		return slices.ContainsFunc(w.slack.BotMessages(), isAnswer)
	}
	return true
}

// makeTrue brings about what a code says of a draft, since the adapter is right to believe it.
func (w *workspace) makeTrue() {
	switch w.code {
	case "message_not_in_streaming_state", "stopped_by_user":
		w.slack.ExpireStreams()
	case "message_not_found":
		for _, m := range w.slack.BotMessages() {
			if slices.Contains(m.Buttons, chat.Stop) {
				w.slack.Delete(m)
			}
		}
	}
}

func isAnswer(m fakechat.Message) bool {
	return strings.Contains(m.Text, wholeAnswer) && slices.Contains(m.Buttons, chat.ThumbsUp) && !m.Streaming
}

func (w *workspace) judge() {
	if w.fired.Load() == 0 {
		w.Error("the fault never fired")
	}
	if malformed := w.slack.Board().Refusals(); len(malformed) > 0 {
		w.Errorf("Slack refused requests: %q", malformed)
	}
	shown := w.slack.Board().Replies(w.place)
	answers := 0
	for _, m := range shown {
		switch {
		case isAnswer(m):
			answers++
		case len(m.Files) > 0, m.Only != "" && !strings.Contains(m.Text, firstWord): // a private notice cannot be removed
		case w.method == "chat.delete" && w.reported():
		default:
			w.Errorf("this is left: %+v", m)
		}
	}
	excused := w.nature == refusal && w.scenario.needed || w.nature == badToken && w.stopped()
	switch {
	case answers > 1, answers == 0 && !excused:
		w.Errorf("there are %d answers: %+v", answers, shown)
	case answers == 0 && !w.reported():
		w.Error("there is no answer, and no report that names the method and the code")
	case answers == 1 && w.scenario.tool == fileTool:
		w.judgeFile()
	}
}

// judgeFile wants the answer's file once or, if it was refused, that both the asker and the admin know.
func (w *workspace) judgeFile() {
	place, files := w.filesAt, 0
	if place == (fakechat.Place{}) {
		place = w.place
	}
	for _, m := range w.slack.Board().Replies(place) {
		files += len(m.Files)
	}
	told := slices.ContainsFunc(w.slack.Board().Replies(w.channel), saying("could not attach"))
	if refused := w.nature == refusal; refused && (files != 0 || !told || !w.reported()) || !refused && (files != 1 || told) {
		w.Errorf("there are %d files; the asker was told of a failure: %v; the admin was: %v", files, told, w.reported())
	}
}

// report takes a log line at WARN or above, or the error with which a command ends.
func (w *workspace) report(line string) {
	w.mu.Lock()
	w.reports = append(w.reports, line)
	w.mu.Unlock()
	w.slack.Board().Touch()
}

func (w *workspace) allReports() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.reports)
}

var word = regexp.MustCompile(`\w+(\.\w+)*`)

// reported says that one report names both the method and the code.
func (w *workspace) reported() bool {
	return slices.ContainsFunc(w.allReports(), func(line string) bool {
		words := word.FindAllString(line, -1)
		return slices.Contains(words, w.method) && slices.Contains(words, w.code)
	})
}

func (w *workspace) stopped() bool { return w.adapterStopped.Load() }

// set raises a flag. The board's signal serves for everything that until may wait for.
func (w *workspace) set(flag *atomic.Bool) {
	flag.Store(true)
	w.slack.Board().Touch()
}

func (w *workspace) until(what string, done func() bool) {
	w.Helper()
	for changed := w.slack.Board().Changed(); !done(); changed = w.slack.Board().Changed() {
		select {
		case <-changed:
		case <-w.ctx.Done():
			w.Fatalf("still waiting until %s, after %d faults; the bot shows %+v", what, w.fired.Load(), w.slack.Board().Replies(w.place))
		}
	}
}

// watchedInbox notes that the question has become a turn.
type watchedInbox struct {
	chat.Inbox
	workspace *workspace
}

func (in watchedInbox) Receive(ctx context.Context, m chat.Message) error {
	err := in.Inbox.Receive(context.WithoutCancel(ctx), m) // a commit that is cut short may or may not have happened
	if err == nil && m.Audience == chat.ToBot && !m.Author.Stranger {
		in.workspace.set(&in.workspace.asked)
	}
	return err
}
