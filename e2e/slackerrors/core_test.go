package slackerrors

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/metrics"
	"github.com/errandbot/errand/internal/node"
	"github.com/errandbot/errand/internal/policy"
	"github.com/errandbot/errand/internal/turn"
	"github.com/errandbot/errand/models"
	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/pgtest"
	"github.com/errandbot/errand/tools"
	"github.com/errandbot/errand/tools/channel"
)

const (
	// atOnce is how many cases run side by side.
	atOnce      = 48
	firstWord   = "Certainly"
	wholeAnswer = firstWord + ", and here is the rest."
	fileTool    = "make_file"
)

// core is the real engine on a real database. An engine has one service for
// each platform, so the core is that too, and passes each call to its workspace's adapter.
type core struct {
	chat.Service // nil, for the methods that only schedules and approvals use
	engine       *turn.Engine
	state        chat.State
	cases        atomic.Int32
	// workspaces holds each *workspace by its team's ID, and turns by its turn's.
	workspaces, turns sync.Map
}

func startCore(t *testing.T) *core {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	c, db := new(core), pgtest.Store(t)
	logger := slog.New(slog.NewJSONHandler(lineWriter(c.log), nil))
	self, err := node.Join(t.Context(), db, logger)
	check(err)
	t.Cleanup(self.Leave)
	c.state = noThreads{self}
	log, err := audit.Open(t.Context(), db, "a key that is long enough", logger)
	check(err)

	server := fakemodel.New(c.respond)
	server.SetRecording(false)
	t.Cleanup(server.Close)
	model, err := models.New(fakemodel.Model, models.Options{OpenAI: models.Endpoint{BaseURL: server.URL() + "/v1"}, StreamFirstResponse: true}, logger)
	check(err)
	makeFile := tools.New(tools.Spec{Name: fileTool, Description: "Make a file.", Effect: tools.Read},
		func(context.Context, tools.Call, struct{}) (tools.Result, error) {
			return tools.Result{Text: "Made.", Files: []chat.File{{Name: "rows.csv", MediaType: "text/csv", Data: []byte("a,b")}}}, nil
		})
	registry, err := tools.NewRegistry([]*tools.Tool{makeFile, channel.New([]chat.Service{c})})
	check(err)

	c.engine, err = turn.Start(t.Context(), turn.Options{
		Store: db, Node: self, Audit: log, Services: []chat.Service{c}, Tools: registry, Policy: &policy.Policy{},
		Limits: agent.Limits{Rounds: 3, Repeats: 3, Tokens: 100_000, Time: patience}, HistoryTokens: 10_000,
		Model:        func(policy.Channel) *models.Model { return model },
		Chores:       []turn.Chore{{Name: "none", Every: time.Hour, Run: func(context.Context) error { return nil }}}, // River will not start without a queue
		ApprovalWait: time.Minute, MaxTurns: 4 * atOnce, Location: time.UTC, Metrics: metrics.New(), Logger: logger,
	})
	check(err)
	t.Cleanup(func() { c.engine.Stop(t.Context()) }) // which has ended, so a turn that a failed case left is not waited for
	return c
}

// noThreads spares each adapter's catching up a list of the other cases' threads.
type noThreads struct{ chat.State }

func (noThreads) Threads(context.Context, chat.Platform, time.Time, int) ([]chat.ThreadID, error) {
	return nil, nil
}

var teamID = regexp.MustCompile(`T0CASE\d+`)

// respond is the model.
func (c *core) respond(request fakemodel.Request) fakemodel.Response {
	w := c.workspace(teamID.FindString(request.LastHuman()))
	if w.scenario.tool != "" && len(request.Results()) == 0 {
		return fakemodel.Response{Calls: []fakemodel.Call{{Name: w.scenario.tool, Arguments: "{}"}}}
	}
	<-w.begin.opened
	return fakemodel.Response{Text: wholeAnswer, Hold: w.end.opened, HoldAt: 2}
}

// lineWriter is for a slog handler, which writes each record at once.
type lineWriter func(string)

func (take lineWriter) Write(line []byte) (int, error) {
	take(string(line))
	return len(line), nil
}

// log passes a line of the core's log to the case whose turn it is about.
func (c *core) log(line string) {
	var record struct {
		Level slog.Level
		Msg   string
		Turn  int64
	}
	_ = json.Unmarshal([]byte(line), &record) // what it lacks is about no turn
	found, _ := c.turns.Load(record.Turn)
	switch w, ok := found.(*workspace); {
	case !ok:
	case record.Level >= slog.LevelWarn:
		w.report(line)
	case record.Msg == "turn ended":
		w.set(&w.ended)
	}
}

func (c *core) workspace(team string) *workspace {
	w, _ := c.workspaces.Load(team)
	return w.(*workspace)
}

func (c *core) adapter(thread chat.ThreadID) chat.Service {
	return c.workspace(thread.Workspace).adapter
}

func (*core) Platform() chat.Platform                  { return chat.Slack }
func (*core) Traits() chat.Traits                      { return chat.Traits{Hosted: true} }
func (*core) Identity(context.Context) (string, error) { return "all", nil }

func (c *core) Reply(ctx context.Context, delivery chat.Delivery) chat.Reply {
	w := c.workspace(delivery.Question.Thread.Workspace)
	if delivery.Turn != 0 {
		c.turns.Store(delivery.Turn, w)
	}
	return w.adapter.Reply(ctx, delivery)
}

func (c *core) Download(ctx context.Context, m chat.Message, attachment chat.Attachment) (io.ReadCloser, error) {
	return c.adapter(m.Thread).Download(ctx, m, attachment)
}

func (c *core) Whisper(ctx context.Context, to chat.Message, text string) error {
	return c.adapter(to.Thread).Whisper(ctx, to, text)
}

func (c *core) Earlier(ctx context.Context, m chat.Message, limit int) ([]chat.Message, error) {
	return c.adapter(m.Thread).Earlier(ctx, m, limit)
}

func (c *core) Recent(ctx context.Context, m chat.Message, root chat.MessageID, period chat.Period, limit int) ([]chat.Message, error) {
	return c.adapter(m.Thread).Recent(ctx, m, root, period, limit)
}

func (c *core) Changes(ctx context.Context, room chat.Room, roots, ids []chat.MessageID, urgent bool) ([]chat.Message, []chat.MessageID, error) {
	return c.adapter(chat.ThreadID{Room: room}).Changes(ctx, room, roots, ids, urgent)
}
