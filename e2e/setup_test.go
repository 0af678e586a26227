package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/errandbot/errand/testkit/fakemodel"
	"github.com/errandbot/errand/testkit/rig"
)

// keyboard is a person at the program's terminal.
type keyboard struct {
	w      *world
	tty    *os.File
	screen string
	// seen is how much of the screen has been waited for.
	seen int
	// leave waits for the program to end, and returns its exit code.
	leave func() int
}

func (w *world) atTerminal(args ...string) *keyboard {
	cmd := rig.Command(w.ctx, w.dir, w.env, w.binary, args...)
	cmd.SysProcAttr = nil // pty gives it a session of its own
	tty, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 40, Cols: 200})
	w.check(err)
	w.Cleanup(func() { tty.Close() })
	k := &keyboard{w: w, tty: tty}
	k.leave = func() int {
		rest, _ := io.ReadAll(tty) // on Linux a terminal ends with an error
		k.screen += string(rest)
		_ = cmd.Wait() // the exit code says the same
		return cmd.ProcessState.ExitCode()
	}
	return k
}

func (k *keyboard) await(text string) {
	k.w.Helper()
	for buffer := make([]byte, 4096); !strings.Contains(k.screen[k.seen:], text); {
		n, err := k.tty.Read(buffer)
		if k.screen += string(buffer[:n]); err != nil {
			k.w.Fatalf("%q never came:\n%s", text, k.screen)
		}
	}
	k.seen += strings.Index(k.screen[k.seen:], text) + len(text)
}

func (k *keyboard) answer(prompt, line string) {
	k.w.Helper()
	k.await(prompt)
	_, err := k.tty.WriteString(line + "\r")
	k.w.check(err)
}

// unset takes a variable out of the environment, and returns its value.
func (w *world) unset(name string) (value string) {
	w.env = slices.DeleteFunc(w.env, func(variable string) bool {
		rest, found := strings.CutPrefix(variable, name+"=")
		if found {
			value = rest
		}
		return found
	})
	return value
}

func TestSetupAsksChecksAndSaves(t *testing.T) {
	onBoth(t, func(w *world) {
		const goodKey, badKey = "sk-the-right-key-0123", "sk-a-revoked-key-0123"
		model, url := w.unset("BOT_MODEL"), w.unset("OPENAI_BASE_URL")
		bot, app, discord := w.unset("SLACK_BOT_TOKEN"), w.unset("SLACK_APP_TOKEN"), w.unset("DISCORD_BOT_TOKEN")
		w.writeFile(".env", "# Mine\nOPENAI_API_KEY=\nBOT_RATE_LIMIT=7\n")
		k := w.atTerminal("setup")
		enterModel := func(key string) {
			k.answer("Type 1 to 6: ", "5")
			k.answer("URL: ", url)
			k.answer("Model: ", model)
			k.answer("(not shown): ", key)
		}

		w.model.SetScript(func(fakemodel.Request) fakemodel.Response { return fakemodel.Response{Status: http.StatusUnauthorized} })
		enterModel(badKey)
		k.await("FAIL  model " + fakemodel.Model + ": authentication")
		w.model.SetScript(func(fakemodel.Request) fakemodel.Response {
			return fakemodel.Response{Calls: []fakemodel.Call{{Name: "get_weather", Arguments: `{"location": "Oslo"}`}}}
		})
		k.answer("Type 1 to 3: ", "2")
		enterModel(goodKey)
		k.await("Saved in .env")

		if discord == "" {
			for _, tokens := range [][2]string{{bot, app}, {app, "xoxb-revoked"}, {app, bot}} {
				k.answer("Type 1 to 3: ", "1")
				k.answer("(not shown): ", tokens[0])
				k.answer("(not shown): ", tokens[1])
				if tokens[1] == "xoxb-revoked" {
					k.await("FAIL  Slack bot token")
					k.answer("Type 1 to 3: ", "2")
				}
			}
			w.wantIn(k.screen, "are swapped")
		} else {
			k.answer("Type 1 to 3: ", "2")
			k.answer("(not shown): ", discord)
		}
		if code := k.leave(); code != 0 {
			w.Fatalf("exit code %d:\n%s", code, k.screen)
		}
		w.wantNotIn(k.screen, goodKey, badKey, bot+discord)

		path := filepath.Join(w.dir, ".env")
		saved, err := os.ReadFile(path)
		w.check(err)
		w.wantIn(string(saved), "# Mine\nOPENAI_API_KEY="+goodKey+"\nBOT_RATE_LIMIT=7\n")
		if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
			w.Errorf(".env has mode %v", info.Mode())
		}
		again := w.atTerminal("setup")
		again.await("The model is already set")
		again.await("A platform is already set")
		again.leave()

		w.model.SetScript(obliging)
		w.serve()
		w.wantIn(w.ask(w.ana, w.channel, "Hello").Text, "Re: Hello")
	})
}

func TestCtrlCLeavesSetupWithNothingWritten(t *testing.T) {
	w := newWorld(t)
	w.unset("BOT_MODEL")
	k := w.atTerminal("setup")
	k.answer("Type 1 to 6: ", "1")
	k.answer("(not shown): ", "sk-half\x03")
	code := k.leave()
	if _, err := os.Stat(filepath.Join(w.dir, ".env")); code != 130 || err == nil {
		t.Errorf("exit code %d, and .env: %v", code, err)
	}
}

func TestHelpAndSetupWorkWithHalfTheSettings(t *testing.T) {
	w := newWorld(t)
	w.writeFile(".env", "SLACK_APP_TOKEN=xapp-1\n")
	w.wantIn(w.run("setup", "slack"), "SLACK_BOT_TOKEN=xoxb-")
	w.wantIn(w.run("setup", "discord"), "APP_ID")
	w.wantIn(w.run("help"), "Usage: bot", "doctor")
	w.wantIn(w.run("help", "ask"), "Usage: bot ask")
	w.wantIn(w.run("--version"), "errand ")
	if piped := w.try("1\n", "setup"); piped.code != 2 || !strings.Contains(piped.stderr, `expected one of "slack", "discord"`) {
		t.Errorf("%+v", piped)
	}
}

func TestATerminalGetsMarkdownRenderedAndAPipeAsWritten(t *testing.T) {
	w := newWorld(t)
	k := w.atTerminal("chat")
	k.answer("> ", "It is **cold**")
	k.await("Re: It is \x1b[1mcold\x1b[22m")
	k.answer("> ", "Exit")
	if code := k.leave(); code != 0 || len(w.model.Requests()) != 1 {
		t.Errorf("exit code %d after %d requests", code, len(w.model.Requests()))
	}
	w.wantIn(w.run("ask", "It is **cold**"), "Re: It is **cold**\n")
}
