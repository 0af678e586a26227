package adapters_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/adapters/discord"
	"github.com/errandbot/errand/adapters/slack"
	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakeslack"
)

// patience only bounds a test that is failing.
const patience = time.Minute

type service struct {
	name string
	fake func() fakechat.Platform
	open func(env map[string]string, state chat.State) chat.Service
	// limit is the most characters in one message.
	limit int
}

var services = []service{
	{"slack", func() fakechat.Platform { return fakeslack.New() }, func(env map[string]string, state chat.State) chat.Service {
		return slack.New(slack.Options{BotToken: env["SLACK_BOT_TOKEN"], AppToken: env["SLACK_APP_TOKEN"], APIURL: env["SLACK_API_URL"]}, state, slog.New(slog.DiscardHandler))
	}, 12_000},
	{"discord", func() fakechat.Platform { return fakediscord.New() }, func(env map[string]string, state chat.State) chat.Service {
		return discord.New(discord.Options{BotToken: env["DISCORD_BOT_TOKEN"], APIURL: env["DISCORD_API_URL"]}, state, slog.New(slog.DiscardHandler))
	}, 2000},
}

// world is one platform with two people, a channel and a connected adapter.
type world struct {
	*testing.T
	service
	ctx      context.Context
	platform fakechat.Platform
	core     *core
	adapter  chat.Service
	stop     func()

	ana, bo chat.UserID
	group   string
	general fakechat.Place
	turns   int64
}

// onEach runs a test on every platform, and fails it for any malformed request.
func onEach(t *testing.T, test func(w *world)) {
	t.Parallel()
	for _, service := range services {
		t.Run(service.name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			w := &world{T: t, service: service, ctx: ctx, platform: service.fake(), core: &core{state: map[string]string{}}}
			defer w.platform.Close()
			w.ana = w.platform.AddUser(fakechat.User{Name: "Ana"})
			w.bo = w.platform.AddUser(fakechat.User{Name: "Bo"})
			w.group = w.platform.AddGroup("ops", w.ana)
			w.general = w.platform.AddChannel("general")
			w.start()
			defer func() { w.stop() }()
			test(w)
			if refusals := w.platform.Board().Refusals(); len(refusals) > 0 {
				t.Errorf("the platform refused: %q", refusals)
			}
		})
	}
}

// replica is an adapter that is not running.
func (w *world) replica() chat.Service {
	env := map[string]string{}
	for _, setting := range w.platform.Env() {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	return w.open(env, w.core)
}

func (w *world) start() {
	adapter := w.replica()
	ctx, cancel := context.WithCancel(w.ctx)
	ended := make(chan error, 1)
	go func() { ended <- adapter.Run(ctx, w.core) }()
	w.adapter, w.stop = adapter, sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			w.Errorf("Run: %v", err)
		}
	})
	w.until("the adapter is ready", func() bool { return adapter.Ready() == nil && w.platform.Connections() > 0 })
}

// until polls, since Ready has no signal to wait on.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for tick := time.Tick(2 * time.Millisecond); !done(); {
		select {
		case <-tick:
		case <-w.ctx.Done():
			w.Fatalf("timed out before %s; the inbox has %+v", what, w.core.seen())
		}
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) post(place fakechat.Place, text string) fakechat.Message {
	return w.platform.Say(fakechat.Post{Place: place, User: w.ana, Text: text})
}

func (w *world) mention(place fakechat.Place, text string) fakechat.Message {
	return w.platform.Say(fakechat.Post{Place: place, User: w.ana, Text: text, Mention: true})
}

// received waits until the inbox has a message.
func (w *world) received(said fakechat.Message) chat.Message {
	w.Helper()
	return w.receivedWith(said.Text, func(m chat.Message) bool { return m.ID == said.ID })
}

func (w *world) receivedWith(what string, matches func(chat.Message) bool) chat.Message {
	w.Helper()
	w.until("receiving "+what, func() bool { return slices.ContainsFunc(w.core.seen().messages, matches) })
	messages := w.core.seen().messages
	return messages[slices.IndexFunc(messages, matches)]
}

func (w *world) deliveryFor(question chat.Message) chat.Delivery {
	w.turns++
	kind := chat.Asked
	if question.ID == "" {
		kind = chat.Scheduled
	}
	return chat.Delivery{Kind: kind, Confirm: stillOurs, Key: fmt.Sprint("key-", w.turns), Turn: w.turns, Question: question}
}

// ask mentions the bot, and returns the delivery for its answer and where that belongs.
func (w *world) ask() (chat.Delivery, fakechat.Place) {
	w.Helper()
	said := w.mention(w.general, "question")
	return w.deliveryFor(w.received(said)), said.Thread()
}

// thread is one that the bot has answered in.
func (w *world) thread() (root chat.Message, place fakechat.Place) {
	w.Helper()
	delivery, place := w.ask()
	w.finish(w.adapter.Reply(w.ctx, delivery), chat.Answer{Text: "answer"})
	return delivery.Question, place
}

// finish tries again after an error, as the core does.
func (w *world) finish(reply chat.Reply, answer chat.Answer) {
	w.Helper()
	err := reply.Finish(w.ctx, answer)
	for attempt := 0; err != nil && attempt < 3; attempt++ {
		err = reply.Finish(w.ctx, answer)
	}
	w.must(err)
}

// show repeats a draft, which is best effort, until some message satisfies shown.
func (w *world) show(reply chat.Reply, place fakechat.Place, draft chat.Draft, shown func(fakechat.Message) bool) {
	w.Helper()
	w.until("a draft shows", func() bool {
		w.must(reply.Draft(w.ctx, draft))
		return slices.ContainsFunc(w.replies(place), shown)
	})
}

func saying(text string) func(fakechat.Message) bool {
	return func(m fakechat.Message) bool { return strings.Contains(m.Text, text) }
}

func (w *world) replies(place fakechat.Place) []fakechat.Message {
	return w.platform.Board().Replies(place)
}

// expectAnswer checks that a place shows these words once and in order, in
// finished messages that disturbed nobody.
func (w *world) expectAnswer(place fakechat.Place, text string) []fakechat.Message {
	w.Helper()
	replies := w.replies(place)
	var shown []string
	for _, m := range replies {
		shown = append(shown, strings.Fields(m.Text)...)
		if m.Streaming || m.Unfurled || len(m.Pinged) > 0 || slices.Contains(m.Buttons, chat.Stop) {
			w.Errorf("message %s: streaming %v, unfurled %v, pinged %v, buttons %v", m.ID, m.Streaming, m.Unfurled, m.Pinged, m.Buttons)
		}
	}
	if want := strings.Fields(text); !slices.Equal(shown, want) {
		w.Fatalf("%d messages show %d words, want %d: %.200q", len(replies), len(shown), len(want), strings.Join(shown, " "))
	}
	return replies
}

// words is text that takes some number of messages, with no word twice.
func (w *world) words(messages int) string {
	var text strings.Builder
	for i := 0; text.Len() < messages*w.limit-w.limit*2/3; i++ {
		fmt.Fprintf(&text, "word%d ", i)
	}
	return text.String()
}

// failPost spoils the nth post of text from now on, and reports whether it has.
func (w *world) failPost(n int32, fault fakechat.Fault) (fired func() bool) {
	var posts atomic.Int32
	w.platform.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if call.Op == fakechat.OpPost && call.Text != "" && posts.Add(1) == n {
			return fault
		}
		return fakechat.Fault{}
	})
	return func() bool { return posts.Load() >= n }
}

func equal[T comparable](w *world, what string, got, want T) {
	w.Helper()
	if got != want {
		w.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func same[T comparable](w *world, what string, got []T, want ...T) {
	w.Helper()
	if !slices.Equal(got, want) {
		w.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func each[T, U any](all []T, field func(T) U) []U {
	var fields []U
	for _, one := range all {
		fields = append(fields, field(one))
	}
	return fields
}

func texts(messages []chat.Message) []string {
	return each(messages, func(m chat.Message) string { return m.Text })
}

func ids(messages []fakechat.Message) []chat.MessageID {
	return each(messages, func(m fakechat.Message) chat.MessageID { return m.ID })
}

// core is a chat.Inbox that records, and a chat.State in memory.
type core struct {
	mu sync.Mutex
	record
	state map[string]string
	// failures is how many calls of Receive are yet to fail.
	failures atomic.Int32
}

type record struct {
	// messages holds each ID once, as the real inbox does; deliveries holds them all.
	messages, deliveries, edits []chat.Message
	deletions                   []chat.Message
	actions                     []chat.Action
}

const note = "Noted."

func (c *core) seen() record {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.record
}

func (c *core) locked(change func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	return nil
}

func (c *core) Receive(_ context.Context, message chat.Message) error {
	if c.failures.Add(-1) >= 0 {
		return errors.New("the database is away")
	}
	return c.locked(func() {
		c.deliveries = append(c.deliveries, message)
		if !slices.ContainsFunc(c.messages, func(m chat.Message) bool { return m.ID == message.ID && m.Thread == message.Thread }) {
			c.messages = append(c.messages, message)
		}
	})
}

func (c *core) Edit(_ context.Context, message chat.Message) error {
	return c.locked(func() { c.edits = append(c.edits, message) })
}

func (c *core) Delete(_ context.Context, thread chat.ThreadID, id chat.MessageID) error {
	return c.locked(func() { c.deletions = append(c.deletions, chat.Message{ID: id, Thread: thread}) })
}

func (c *core) Act(_ context.Context, action chat.Action) (string, error) {
	return note, c.locked(func() { c.actions = append(c.actions, action) })
}

func (c *core) Get(_ context.Context, key string) (value string, err error) {
	err = c.locked(func() { value = c.state[key] })
	return value, err
}

func (c *core) Set(_ context.Context, key, value string) error {
	return c.locked(func() { c.state[key] = value })
}

func (c *core) Lead(ctx context.Context, _ string, lead func(context.Context) error) error {
	return lead(ctx)
}

func (c *core) Threads(context.Context, chat.Platform, time.Time, int) ([]chat.ThreadID, error) {
	var threads []chat.ThreadID
	for _, message := range slices.Backward(c.seen().messages) {
		if message.Audience == chat.ToBot && !slices.Contains(threads, message.Thread) {
			threads = append(threads, message.Thread)
		}
	}
	return threads, nil
}

func stillOurs() error { return nil }

func (*core) Interest(context.Context, chat.Message) (chat.Interest, error) {
	return chat.Decisive, nil
}

func (*core) Missed(context.Context, chat.Room) error { return nil }

func (*core) DeleteFile(context.Context, chat.ThreadID, string) error { return nil }

func (*core) Watches(chat.Room) bool { return false }
