package discord

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/clock"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
)

// world is a fake Discord with two people and a channel, and a core in memory.
type world struct {
	*testing.T
	ctx     context.Context
	fake    *fakediscord.Server
	core    *core
	options Options
	logs    logBuffer

	ana, bo chat.UserID
	general fakechat.Place
	turns   int64
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second) // bounds only a failing test
	fake := fakediscord.New()
	fake.EnforceLimits(0) // the tests of limits turn them on
	t.Cleanup(func() {
		cancel()
		fake.Close()
		if refusals := fake.Board().Refusals(); len(refusals) > 0 {
			t.Errorf("Discord refused: %q", refusals)
		}
	})
	return &world{
		T: t, ctx: ctx, fake: fake,
		core:    &core{state: map[string]string{}, lease: make(chan struct{}, 1)},
		options: Options{BotToken: fakediscord.Token, APIURL: fake.APIURL()},
		ana:     fake.AddUser(fakechat.User{Name: "Ana"}),
		bo:      fake.AddUser(fakechat.User{Name: "Bo"}),
		general: fake.AddChannel("general"),
	}
}

// replica is an adapter that is not running, and so has nothing from the gateway.
func (w *world) replica() *Adapter {
	a := New(w.options, w.core, slog.New(slog.NewTextHandler(&w.logs, nil)))
	a.identifyGap = 0
	return a
}

type running struct {
	*Adapter
	cancel context.CancelFunc
	// result waits for Run to return.
	result func() error
}

func (r running) stop() {
	r.cancel()
	_ = r.result()
}

func (w *world) launch(a *Adapter) running {
	ctx, cancel := context.WithCancel(w.ctx)
	ended := make(chan error, 1)
	go func() { ended <- a.Run(ctx, w.core) }()
	r := running{a, cancel, sync.OnceValue(func() error { return <-ended })}
	w.Cleanup(r.stop)
	return r
}

func (w *world) start() running {
	w.Helper()
	r := w.launch(w.replica())
	w.until("ready", func() bool { return r.Ready() == nil && len(w.fake.Commands()) > 1 })
	return r
}

// until polls, since Ready has no signal to wait on.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	for !done() {
		if clock.Sleep(w.ctx, 2*time.Millisecond) != nil {
			w.Fatalf("timed out before %s; received %q; logs:\n%s", what, texts(w.core.seen().messages), w.logs.String())
		}
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) say(place fakechat.Place, text string) fakechat.Message {
	return w.fake.Say(fakechat.Post{Place: place, User: w.ana, Text: text})
}

func (w *world) mention(place fakechat.Place, text string) fakechat.Message {
	return w.fake.Say(fakechat.Post{Place: place, User: w.ana, Text: text, Mention: true})
}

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

func (w *world) delivery(question chat.Message) chat.Delivery {
	w.turns++
	kind := chat.Asked
	if question.ID == "" {
		kind = chat.Scheduled
	}
	return chat.Delivery{Kind: kind, Confirm: stillOurs, Key: "twenty-characters" + strconv.FormatInt(100+w.turns, 10), Turn: w.turns, Question: question}
}

// ask mentions the bot, and returns the answer's delivery and thread.
func (w *world) ask(place fakechat.Place) (chat.Delivery, fakechat.Place) {
	w.Helper()
	said := w.mention(place, "question")
	return w.delivery(w.received(said)), said.Thread()
}

func (w *world) finish(d chat.Delivery, answer chat.Answer) {
	w.Helper()
	w.must(w.replica().Reply(w.ctx, d).Finish(w.ctx, answer))
}

func (w *world) replies(place fakechat.Place) []fakechat.Message {
	return w.fake.Board().Replies(place)
}

// shown is the text of the bot's messages at a place.
func (w *world) shown(place fakechat.Place) []string {
	var all []string
	for _, m := range w.replies(place) {
		all = append(all, m.Text)
	}
	return all
}

// record lists the API calls from now on, and lets fault spoil them.
func (w *world) record(fault func(fakechat.Call) fakechat.Fault) (calls func() []string) {
	var mu sync.Mutex
	var methods []string
	w.fake.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		mu.Lock()
		defer mu.Unlock()
		methods = append(methods, call.Method)
		if fault == nil {
			return fakechat.Fault{}
		}
		return fault(call)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(methods)
	}
}

// spoil fails the nth call of a kind from now on.
func (w *world) spoil(op fakechat.Op, n int, fault fakechat.Fault) (calls func() []string) {
	return w.record(func(call fakechat.Call) fakechat.Fault {
		if call.Op == op {
			if n--; n == 0 {
				return fault
			}
		}
		return fakechat.Fault{}
	})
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
		w.Errorf("%s: got %.60v, want %.60v", what, got, want)
	}
}

func texts(messages []chat.Message) []string {
	var all []string
	for _, m := range messages {
		all = append(all, m.Text)
	}
	return all
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// core is a chat.Inbox that records every delivery, and a chat.State.
type core struct {
	lease chan struct{}

	mu sync.Mutex
	inbox
	state map[string]string
	// gate sees each message first, and may block, fail or panic.
	gate func(context.Context, chat.Message) error
}

type inbox struct {
	messages, edits []chat.Message
	actions         []chat.Action
}

func (c *core) locked(change func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	return nil
}

func (c *core) seen() (seen inbox) {
	_ = c.locked(func() { seen = c.inbox })
	return seen
}

func (c *core) setGate(gate func(context.Context, chat.Message) error) {
	_ = c.locked(func() { c.gate = gate })
}

func (c *core) Receive(ctx context.Context, m chat.Message) error {
	var gate func(context.Context, chat.Message) error
	_ = c.locked(func() { gate = c.gate })
	if gate != nil {
		if err := gate(ctx, m); err != nil {
			return err
		}
	}
	return c.locked(func() { c.messages = append(c.messages, m) })
}

func (c *core) Edit(_ context.Context, m chat.Message) error {
	return c.locked(func() { c.edits = append(c.edits, m) })
}

func (c *core) Delete(context.Context, chat.ThreadID, chat.MessageID) error { return nil }

func (c *core) Act(_ context.Context, action chat.Action) (string, error) {
	return "", c.locked(func() { c.actions = append(c.actions, action) })
}

func (c *core) Get(_ context.Context, key string) (value string, err error) {
	err = c.locked(func() { value = c.state[key] })
	return value, err
}

func (c *core) Set(_ context.Context, key, value string) error {
	return c.locked(func() { c.state[key] = value })
}

func (c *core) Lead(ctx context.Context, _ string, lead func(context.Context) error) error {
	select {
	case c.lease <- struct{}{}:
		defer func() { <-c.lease }()
		return lead(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *core) Threads(context.Context, chat.Platform, time.Time, int) ([]chat.ThreadID, error) {
	var threads []chat.ThreadID
	for _, m := range slices.Backward(c.seen().messages) {
		if !slices.Contains(threads, m.Thread) {
			threads = append(threads, m.Thread)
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
