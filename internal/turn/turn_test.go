package turn_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/tools"
)

// These tests need tools and adapters that misbehave, which the program does not
// have. Package e2e covers the rest.

func TestMain(m *testing.M) { pgtest.Main(m) }

// desk is an adapter that hands each answer to whoever asked.
type desk struct {
	*testing.T
	db      *store.Store
	log     *audit.Log
	engine  *turn.Engine
	waiting sync.Map
	finish  func(chat.Answer)
}

func (*desk) Platform() chat.Platform                                 { return chat.Terminal }
func (*desk) Traits() chat.Traits                                     { return chat.Traits{Schedules: true, RunsTools: true} }
func (*desk) Serves(_ context.Context, asked chat.Room) (bool, error) { return asked == room, nil }
func (*desk) Whisper(context.Context, chat.Message, string) error     { return nil }
func (*desk) Download(context.Context, chat.Message, chat.Attachment) (io.ReadCloser, error) {
	panic("a fault in a handler")
}

func (d *desk) Reply(_ context.Context, delivery chat.Delivery) chat.Reply {
	answers, _ := d.waiting.LoadOrStore(delivery.Question.ID, make(chan chat.Answer, 100))
	return slip{d, answers.(chan chat.Answer)}
}

type slip struct {
	desk    *desk
	answers chan chat.Answer
}

func (slip) Draft(context.Context, chat.Draft) error { return nil }
func (slip) Sent() []chat.MessageID                  { return nil }
func (slip) Pace() time.Duration                     { return time.Second }
func (s slip) Finish(_ context.Context, answer chat.Answer) error {
	if s.desk.finish != nil {
		s.desk.finish(answer)
	}
	s.answers <- answer
	return nil
}

func newDesk(t *testing.T, toolbox func(*store.Store) []*tools.Tool) *desk {
	t.Parallel()
	d := &desk{T: t, db: pgtest.Store(t)}
	d.start(toolbox)
	return d
}

// start adds a replica, which becomes the one that takes messages.
func (d *desk) start(toolbox func(*store.Store) []*tools.Tool) {
	t, logger := d.T, slog.New(slog.DiscardHandler)
	self, err := node.Join(t.Context(), d.db, logger)
	d.check(err)
	t.Cleanup(self.Leave)
	d.log, err = audit.Open(t.Context(), d.db, "a key that is long enough", logger)
	d.check(err)
	registry, err := tools.NewRegistry(toolbox(d.db))
	d.check(err)
	d.engine, err = turn.Start(t.Context(), turn.Options{
		Store: d.db, Node: self, Audit: d.log, Local: []chat.Adapter{d}, Tools: registry, Policy: &policy.Policy{},
		Limits: agent.Limits{Rounds: 3, Repeats: 3, Tokens: 1000, Time: time.Minute}, HistoryTokens: 1000,
		Model:        func(policy.Channel) *models.Model { return nil },
		ApprovalWait: time.Minute, MaxTurns: 20, Location: time.UTC, Metrics: metrics.New(), Logger: logger,
	})
	d.check(err)
	engine := d.engine
	t.Cleanup(func() { engine.Stop(context.Background()) })
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

var room = chat.Room{Platform: chat.Terminal, Channel: "ana"}

func (d *desk) send(thread, id, text string, attachments ...chat.Attachment) <-chan chat.Answer {
	answers := make(chan chat.Answer, 2)
	d.waiting.Store(chat.MessageID(id), answers)
	err := d.engine.Receive(d.Context(), chat.Message{
		ID: chat.MessageID(id), Thread: chat.ThreadID{Room: room, Root: chat.MessageID(thread)},
		Author: chat.Person{ID: "ana", Name: "Ana"}, Audience: chat.ToBot, Text: text, Attachments: attachments,
	})
	if err != nil {
		answers <- chat.Answer{Text: err.Error(), Failed: true}
	}
	return answers
}

type nothing struct{}

func tool(spec tools.Spec, run func(ctx context.Context, call tools.Call) error) *tools.Tool {
	return tools.New(spec, func(ctx context.Context, call tools.Call, _ nothing) (tools.Result, error) {
		return tools.Result{Text: "fine"}, run(ctx, call)
	})
}

func noTools(*store.Store) []*tools.Tool { return nil }

func TestAToolThatPanicsOrHangsFailsOneCall(t *testing.T) {
	never := make(chan struct{})
	defer close(never)
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{
			tool(tools.Spec{Name: "panics", Effect: tools.Read}, func(context.Context, tools.Call) error { panic("oh") }),
			tool(tools.Spec{Name: "hangs", Effect: tools.Read, Timeout: time.Millisecond}, func(context.Context, tools.Call) error { <-never; return nil }),
			tool(tools.Spec{Name: "works", Effect: tools.Read}, func(context.Context, tools.Call) error { return nil }),
		}
	})
	for _, test := range [][2]string{{"panics", "crashed"}, {"hangs", "did not finish"}, {"works", "fine"}} {
		if answer := <-d.send("t", test[0], "/tool "+test[0]+" {}"); !strings.Contains(answer.Text, test[1]) {
			t.Errorf("%s: %+v", test[0], answer)
		}
	}
}

func TestAPanicInAnAdapterEndsOneTurnAtMost(t *testing.T) {
	d := newDesk(t, noTools)
	if answer := <-d.send("t", "1", "Read this", chat.Attachment{Name: "a.txt"}); !strings.Contains(answer.Text, "a.txt") {
		t.Errorf("got %+v", answer)
	}
	var once sync.Once
	d.finish = func(chat.Answer) { once.Do(func() { panic("a fault in delivery") }) }
	if answer := <-d.send("t", "2", "/help"); !strings.Contains(answer.Text, "/weather") {
		t.Errorf("got %+v", answer)
	}
}

func TestALocalToolCommitsWithItsRecordOrNotAtAll(t *testing.T) {
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		note := func(name string, outcome error) *tools.Tool {
			return tool(tools.Spec{Name: name, Effect: tools.Local}, func(ctx context.Context, call tools.Call) error {
				_, err := call.Store.AddNote(ctx, room, store.Note{Text: name})
				return errors.Join(err, outcome)
			})
		}
		return []*tools.Tool{note("kept", nil), note("failed", errors.New("halfway")), note("unrecorded", nil)}
	})
	_, err := d.db.Pool().Exec(t.Context(), `ALTER TABLE tool_calls ADD CHECK (tool <> 'unrecorded' OR status <> 'ok')`)
	d.check(err)
	for _, name := range []string{"kept", "failed", "unrecorded"} {
		if answer := <-d.send("t", name, "/tool "+name+" {}"); answer.Failed == (name == "kept") {
			t.Errorf("%s: %+v", name, answer)
		}
	}
	if notes, err := d.db.Notes(t.Context(), room); err != nil || len(notes) != 1 || notes[0].Text != "kept" {
		t.Errorf("the notes are %+v (%v)", notes, err)
	}
}

func TestADecisionThatBeatsTheParkingIsNotLost(t *testing.T) {
	d := newDesk(t, func(*store.Store) []*tools.Tool {
		return []*tools.Tool{tool(tools.Spec{Name: "write", Effect: tools.Write}, func(context.Context, tools.Call) error { return nil })}
	})
	d.finish = func(answer chat.Answer) {
		if answer.Approval == 0 {
			return
		}
		approve := chat.Action{Verb: chat.Approve, Target: answer.Approval, By: chat.Person{ID: "ana", Name: "Ana"}}
		if note, err := d.engine.Act(t.Context(), approve); note == "" || err != nil {
			t.Errorf("a press from another room got %q and %v", note, err)
		}
		approve.Thread.Room = room
		if note, err := d.engine.Act(t.Context(), approve); note != "" || err != nil {
			t.Errorf("the asker's press got %q and %v", note, err)
		}
	}
	answers := d.send("t", "1", "/tool write {}")
	<-answers
	if answer := <-answers; !strings.HasPrefix(answer.Text, "fine") {
		t.Errorf("got %+v", answer)
	}
}

// Each message is sent as the answer before it is shown, and so races with the end of that turn.
func TestAMessageAtTheEndOfATurnIsNotStranded(t *testing.T) {
	d := newDesk(t, noTools)
	var threads sync.WaitGroup
	for thread := range 8 {
		threads.Go(func() {
			for i := range 40 {
				if answer := <-d.send(fmt.Sprint(thread), fmt.Sprint(thread, "-", i), "/help"); answer.Failed {
					t.Errorf("got %+v", answer)
				}
			}
		})
	}
	threads.Wait()
	var rescued int
	d.check(d.db.Pool().QueryRow(t.Context(), `SELECT count(*) FROM turns WHERE crashes > 0`).Scan(&rescued))
	if rescued > 0 {
		t.Errorf("%d turns needed the reaper", rescued)
	}
}
