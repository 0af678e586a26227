package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
)

// core answers each message with play, from another goroutine.
type core struct {
	chat.Inbox
	*Adapter
	t        *testing.T
	play     func(*core, chat.Message)
	actions  chan chat.Action
	note     string
	out, err strings.Builder
}

func newCore(t *testing.T, options Options, play func(*core, chat.Message)) *core {
	c := &core{t: t, play: play, actions: make(chan chat.Action, 9)}
	options.Out, options.Err, options.User, options.Thread = &c.out, &c.err, chat.Person{ID: "ana"}, "work"
	c.Adapter = New(options)
	return c
}

func (c *core) Receive(_ context.Context, message chat.Message) error {
	go c.play(c, message)
	return nil
}

func (c *core) Act(_ context.Context, action chat.Action) (string, error) {
	c.actions <- action
	return c.note, nil
}

func (c *core) reply(message chat.Message) chat.Reply {
	return c.Reply(c.t.Context(), chat.Delivery{Key: string(message.ID), Turn: 5, Question: message})
}

func (c *core) finish(message chat.Message, answer chat.Answer) {
	reply, ctx := c.reply(message), c.t.Context()
	if err := errors.Join(reply.Draft(ctx, chat.Draft{Text: "a draft"}), reply.Finish(ctx, answer)); err != nil {
		c.t.Error(err)
	}
}

func (c *core) expect(out string) chat.Answer {
	c.t.Helper()
	answer, err := c.Ask(c.t.Context(), c, "hi", nil)
	if err != nil || c.out.String() != out {
		c.t.Errorf("printed %q, %v; want %q", c.out.String(), err, out)
	}
	return answer
}

func TestPipedOutputIsOnlyTheAnswer(t *testing.T) {
	c := newCore(t, Options{}, func(c *core, m chat.Message) {
		if m.Thread != (chat.ThreadID{Room: chat.Room{Platform: chat.Terminal, Channel: "ana"}, Root: "work"}) || !m.Channel.Direct || m.Audience != chat.ToBot {
			t.Errorf("got %+v", m)
		}
		for range 2 {
			c.finish(chat.Message{}, chat.Answer{Text: "A reminder."})
		}
		c.finish(m, chat.Answer{Text: "a\x1b[2Jb\x1b]52;c;AAAA\a\r\u009b\u202e\x08\tc\n\x1b"})
	})
	c.expect("ab\tc\n")
	if c.err.String() != "A reminder.\n" {
		t.Errorf("a scheduled prompt was printed as %q", c.err.String())
	}
}

func TestJSONAndFiles(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(path("a.png"), []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := newCore(t, Options{JSON: true, FileDir: dir}, func(c *core, m chat.Message) {
		c.finish(m, chat.Answer{Text: "<no>", Failed: true, Files: []chat.File{{Name: "a.png", Data: []byte("new")}, {Name: "../.env", Data: []byte("x")}}})
	})
	if !c.expect(`{"answer":"<no>","thread":"work","failed":true,"files":["` + path("a-2.png") + `","` + path("env") + `"]}` + "\n").Failed {
		t.Error("the failure was not returned")
	}
	for name, want := range map[string]string{"a.png": "mine", "a-2.png": "new", "env": "x"} {
		if got, err := os.ReadFile(path(name)); string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}

func TestApprovalsWithoutATerminal(t *testing.T) {
	for approve, want := range map[bool]string{false: "deny deny", true: "deny approve"} {
		newCore(t, Options{Approve: approve, In: strings.NewReader("y\ny\n")}, func(c *core, m chat.Message) {
			c.finish(chat.Message{ID: "left by an earlier run"}, chat.Answer{Text: "May I?", Approval: 6})
			c.finish(m, chat.Answer{Text: "May I?", Approval: 7})
			old, own := <-c.actions, <-c.actions
			if own.Target != 7 || own.Thread != m.Thread || own.By.ID != "ana" {
				t.Errorf("got %+v", own)
			}
			c.finish(m, chat.Answer{Text: string(old.Verb + " " + own.Verb)})
		}).expect(want + "\n")
	}
}

func TestAnApprovalThatIsRefusedIsWithdrawn(t *testing.T) {
	c := newCore(t, Options{Approve: true}, func(c *core, m chat.Message) {
		c.finish(m, chat.Answer{Text: "May I?", Approval: 7})
		first, second := <-c.actions, <-c.actions
		c.finish(m, chat.Answer{Text: string(first.Verb + " " + second.Verb)})
	})
	c.note = "Only approvers can decide."
	c.expect("approve deny\n")
	if !strings.Contains(c.err.String(), c.note) {
		t.Errorf("the reason is missing from %q", c.err.String())
	}
}

func TestCtrlCStopsTheTurnAndASecondLeaves(t *testing.T) {
	interrupt := func() {
		self, err := os.FindProcess(os.Getpid())
		if err = errors.Join(err, self.Signal(os.Interrupt)); err != nil {
			t.Error(err)
		}
	}
	newCore(t, Options{}, func(c *core, m chat.Message) {
		c.reply(m)
		interrupt()
		if got := <-c.actions; got.Verb != chat.Stop || got.Target != 5 {
			t.Errorf("got %+v", got)
		}
		c.finish(m, chat.Answer{Text: "Stopped."})
	}).expect("Stopped.\n")

	stuck := newCore(t, Options{}, func(c *core, _ chat.Message) {
		interrupt()
		<-c.actions
		interrupt()
	})
	if _, err := stuck.Ask(t.Context(), stuck, "hi", nil); !errors.Is(err, ErrInterrupted) {
		t.Errorf("got %v", err)
	}
}

func TestPipedChatAsksLineByLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my notes.txt")
	if err := os.WriteFile(path, []byte(" with notes"), 0o600); err != nil {
		t.Fatal(err)
	}
	echo := func(c *core, m chat.Message) {
		for _, attachment := range m.Attachments {
			if file, err := c.Download(t.Context(), m, attachment); err == nil {
				data, _ := io.ReadAll(file)
				m.Text += string(data)
				file.Close()
			}
		}
		c.finish(m, chat.Answer{Text: m.Text})
	}
	c := newCore(t, Options{In: strings.NewReader("one\r\n\n/file '" + path + "'\ntwo\n/weather Oslo\n/quit\nnever\n")}, echo)
	if err := c.Chat(t.Context(), c); err != nil || c.out.String() != "one\ntwo with notes\n/weather Oslo\n" {
		t.Errorf("got %q, %v", c.out.String(), err)
	}
	c = newCore(t, Options{In: strings.NewReader("/file " + path + ".gone\nsum it\n")}, echo)
	if err := c.Chat(t.Context(), c); !errors.Is(err, os.ErrNotExist) || c.out.Len() > 0 {
		t.Errorf("without its file, got %q, %v", c.out.String(), err)
	}
}

func TestTheScreenRedrawsOnlyWhatChanged(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out, size: func() (int, int) { return 10, 4 }}
	task := func(state chat.TaskState) []chat.Task { return []chat.Task{{Title: "Look\n\x1b[1mup", State: state}} }
	const wipe = "\r\x1b[J"
	for _, step := range []struct {
		draft chat.Draft
		want  string
	}{
		{chat.Draft{}, faint + "…" + normal},
		{chat.Draft{Tasks: task(chat.TaskRunning)}, wipe + faint + "… Look up" + normal},
		{chat.Draft{Text: "one", Tasks: task(chat.TaskDone)}, wipe + "one"},
		{chat.Draft{Text: "one\n語語語語語語"}, "\n語語語語語語"},
		{chat.Draft{Text: "one\ntwo"}, "\r\x1b[1A\x1b[Jtwo"},
		{chat.Draft{Text: "one\ntwo\n3\n4\n5"}, "\n3\n4\n5"},
		{chat.Draft{Text: "scrolled away"}, "\n\nscrolled away"},
	} {
		out.Reset()
		if s.draft(step.draft); out.String() != step.want {
			t.Errorf("%+v wrote %q, want %q", step.draft, out.String(), step.want)
		}
	}
}

func TestAPasteIsOneLine(t *testing.T) {
	typed, err := io.ReadAll(bufio.NewReader(&keys{in: bufio.NewReader(strings.NewReader("see \x1b[200~a\r\n\tb\n\x1b[201~\x1b[D\rnext\r"))}))
	if want := []string{"see \x1b[200~a␤␉b␤\x1b[201~\x1b[D", "next", ""}; err != nil || !slices.Equal(strings.Split(string(typed), "\r"), want) {
		t.Errorf("got %q, %v", typed, err)
	}
}
