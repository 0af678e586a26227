package slack

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakeslack"
)

var errDatabaseAway = errors.New("the database is away")

// core stands for the database: an inbox and the state, which fail together.
type core struct {
	away atomic.Bool
	// before, if set, sees each message first and may fail it.
	before atomic.Pointer[func(chat.Message) error]

	mu       sync.Mutex
	calls    int
	received []chat.Message
	edits    []chat.Message
	deleted  []chat.MessageID
	actions  []chat.Action
	note     string
	settings map[string]string
	saves    int
	threads  []chat.ThreadID
}

func (c *core) with(do func()) error {
	if c.away.Load() {
		return errDatabaseAway
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
	return nil
}

func (c *core) intercept(before func(chat.Message) error) { c.before.Store(&before) }

func (c *core) Receive(_ context.Context, m chat.Message) error {
	if before := c.before.Load(); before != nil {
		if err := (*before)(m); err != nil {
			return err
		}
	}
	return c.with(func() {
		c.calls++
		if !slices.ContainsFunc(c.received, func(other chat.Message) bool { return other.ID == m.ID }) {
			c.received = append(c.received, m)
		}
	})
}

func (c *core) Interest(_ context.Context, m chat.Message) (interest chat.Interest, err error) {
	err = c.with(func() {
		joined := slices.Contains(c.threads, m.Thread) || slices.ContainsFunc(c.received, func(other chat.Message) bool { return other.Thread == m.Thread })
		if joined || m.Audience == chat.ToBot {
			interest = chat.Decisive
		}
	})
	return interest, err
}

func (c *core) Missed(context.Context, chat.Room) error { return c.with(func() {}) }

func (c *core) Edit(_ context.Context, m chat.Message) error {
	return c.with(func() { c.edits = append(c.edits, m) })
}

func (c *core) Delete(_ context.Context, _ chat.ThreadID, id chat.MessageID) error {
	return c.with(func() { c.deleted = append(c.deleted, id) })
}

func (c *core) Act(_ context.Context, action chat.Action) (note string, err error) {
	err = c.with(func() { c.actions, note = append(c.actions, action), c.note })
	return note, err
}

func (c *core) Get(_ context.Context, key string) (value string, err error) {
	err = c.with(func() { value = c.settings[key] })
	return value, err
}

func (c *core) Set(_ context.Context, key, value string) error {
	return c.with(func() { c.settings[key] = value; c.saves++ })
}

func (c *core) Lead(ctx context.Context, _ string, lead func(context.Context) error) error {
	return lead(ctx)
}

func (c *core) Threads(context.Context, chat.Platform, time.Time, int) (threads []chat.ThreadID, err error) {
	err = c.with(func() { threads = slices.Clone(c.threads) })
	return threads, err
}

// locked reads a part of the core.
func locked[T any](c *core, field *T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return *field
}

func (c *core) texts() []string {
	var texts []string
	for _, m := range locked(c, &c.received) {
		texts = append(texts, m.Text)
	}
	return texts
}

// world is a workspace with Ana and one channel.
type world struct {
	*testing.T
	slack   *fakeslack.Server
	core    *core
	options Options
	timing  timing
	ana     chat.UserID
	general fakechat.Place
	turns   atomic.Int64
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	server := fakeslack.New()
	t.Cleanup(func() {
		server.Close()
		if refusals := server.Board().Refusals(); len(refusals) > 0 {
			t.Errorf("malformed requests: %v", refusals)
		}
	})
	// Without retries, what arrives late was fetched by the adapter.
	server.SetRetries(time.Minute)
	server.EnforceLimits(0) // the tests of limits turn them on
	return &world{
		T: t, slack: server, core: &core{settings: map[string]string{}}, timing: defaultTiming,
		options: Options{BotToken: fakeslack.BotToken, AppToken: fakeslack.AppToken, APIURL: server.APIURL()},
		ana:     server.AddUser(fakechat.User{Name: "Ana", TimeZone: "Europe/Oslo"}),
		general: server.AddChannel("general"),
	}
}

func (w *world) adapter() *Adapter {
	a := New(w.options, w.core, slog.New(slog.DiscardHandler))
	a.timing = w.timing
	return a
}

// warningsOf returns a way to read those that an adapter has logged.
func (w *world) warningsOf(a *Adapter) func() string {
	path := filepath.Join(w.TempDir(), "log")
	file, err := os.Create(path)
	w.must(err)
	w.Cleanup(func() { w.must(file.Close()) })
	a.log = slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return func() string {
		logged, err := os.ReadFile(path)
		w.must(err)
		return string(logged)
	}
}

// run starts an adapter, and returns once it is ready.
func (w *world) run(a *Adapter) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- a.Run(ctx, w.core) }()
	stop = sync.OnceFunc(func() {
		cancel()
		w.must(<-ended)
		if w.options.AppToken != "" {
			w.until("Slack sees the connection end", func() bool { return w.slack.Connections() == 0 })
		}
	})
	w.Cleanup(stop)
	w.until("the adapter is ready", func() bool { return a.Ready() == nil })
	return stop
}

func (w *world) start() *Adapter {
	a := w.adapter()
	w.run(a)
	return a
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) until(what string, done func() bool) {
	w.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("timed out before %s; received %q", what, w.core.texts())
		}
	}
}

// settle waits until every event so far is acknowledged.
func (w *world) settle() {
	w.Helper()
	w.until("all is acknowledged", func() bool { return w.slack.Unacked() == 0 })
}

// received waits for the message with a text.
func (w *world) received(text string) chat.Message {
	w.Helper()
	w.until("receiving "+text, func() bool { return slices.Contains(w.core.texts(), text) })
	return locked(w.core, &w.core.received)[slices.Index(w.core.texts(), text)]
}

// twoSaves waits until the cursor has been advanced and stored from now on.
func (w *world) twoSaves() {
	w.Helper()
	saves := locked(w.core, &w.core.saves)
	w.until("the cursor is stored", func() bool { return locked(w.core, &w.core.saves) >= saves+2 })
}

func (w *world) say(place fakechat.Place, text string) fakechat.Message {
	return w.slack.Say(fakechat.Post{Place: place, User: w.ana, Text: text})
}

func (w *world) mention(place fakechat.Place, text string) fakechat.Message {
	return w.slack.Say(fakechat.Post{Place: place, User: w.ana, Text: text, Mention: true})
}

func threadAt(place fakechat.Place) chat.ThreadID {
	return identity{team: fakeslack.TeamID}.thread(place.Channel, string(place.Thread))
}

// ask posts a question, and returns the delivery for its answer and where that belongs.
func (w *world) ask(place fakechat.Place) (chat.Delivery, fakechat.Place) {
	asked := w.mention(place, "a question")
	if place.Channel[0] != 'D' {
		place = asked.Thread()
	}
	turn := w.turns.Add(1)
	return chat.Delivery{Confirm: stillOurs,
		Key: "key-" + strconv.FormatInt(turn, 10), Turn: turn,
		Question: chat.Message{ID: asked.ID, Thread: threadAt(place), Author: chat.Person{ID: w.ana}, Time: time.Now()},
	}, place
}

// only returns the bot's one message at a place.
func (w *world) only(place fakechat.Place) fakechat.Message {
	w.Helper()
	replies := w.slack.Board().Replies(place)
	if len(replies) != 1 {
		w.Fatalf("want one reply, got %+v", replies)
	}
	return replies[0]
}

// answered checks that a place holds exactly one finished, harmless answer.
func (w *world) answered(place fakechat.Place, text string) fakechat.Message {
	w.Helper()
	m := w.only(place)
	if m.Text != text || m.Streaming || m.Unfurled || len(m.Pinged)+len(m.Progress) > 0 || !slices.Equal(m.Buttons, []chat.Verb{chat.ThumbsUp, chat.ThumbsDown}) {
		w.Fatalf("want the finished answer %q, got %+v", text, m)
	}
	return m
}

// failNth spoils the nth call of a method from now on.
func (w *world) failNth(method string, n int32, fault fakechat.Fault) {
	var calls atomic.Int32
	w.slack.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if call.Method == method && calls.Add(1) == n {
			return fault
		}
		return fakechat.Fault{}
	})
}

func (w *world) failAll(fault fakechat.Fault, methods ...string) {
	w.slack.Faults().Set(func(call fakechat.Call) fakechat.Fault {
		if slices.Contains(methods, call.Method) {
			return fault
		}
		return fakechat.Fault{}
	})
}

var (
	broken       = fakechat.Fault{Status: 503}
	lostResponse = fakechat.Fault{Status: 503, Late: true}
	limitedLong  = fakechat.Fault{Status: 429, RetryAfter: time.Hour}
)

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func same[T comparable](t testing.TB, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func stillOurs() error { return nil }

func (*core) DeleteFile(context.Context, chat.ThreadID, string) error { return nil }

func (*core) Watches(chat.Room) bool { return false }
