package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/internal/localpg"
	"github.com/errandbot/errand/testkit/fakeweather"
)

func TestAsk(t *testing.T) {
	w := newWorld(t)
	if got := w.run("ask", "Plain", "words"); got != "Re: Plain words\n" {
		t.Errorf("piped output is %q", got)
	}
	w.run("ask", "Separate")
	w.wantNotIn(w.lastPrompt(), "Plain")

	var reply struct{ Answer, Thread string }
	w.check(json.Unmarshal([]byte(w.run("ask", "--json", "--file", w.writeFile("n.txt", "from the file"), "Read")), &reply))
	w.wantIn(reply.Answer, "Re: Read")
	w.wantIn(w.try("From a pipe", "ask", "--thread", reply.Thread, "-").stdout, "Re: From a pipe")
	w.wantIn(w.lastPrompt(), "from the file")
}

func TestToolCommands(t *testing.T) {
	w := newWorld(t)
	w.wantIn(w.run("tool", "list"), "get_weather", "web_search", "fetch_url", "calculate", "run_code", "make_chart", "search_docs", "remember", "schedule")
	w.wantIn(w.run("tool", "run", "get_weather", `{"location": "Oslo"}`), fakeweather.Temperature("Oslo"))
	w.run("tool", "run", "make_chart", `{"type": "pie", "title": "Split", "labels": ["a", "b"], "series": [{"name": "s", "values": [1, 2]}]}`)
	if charts, _ := filepath.Glob(filepath.Join(w.dir, "*.png")); len(charts) != 1 {
		t.Errorf("saved %q", charts)
	}
	for _, args := range [][]string{{"calculate", `{"expression": "1/0"}`}, {"calculate", `{`}, {"nonesuch"}} {
		if result := w.try("", append([]string{"tool", "run"}, args...)...); result.code != 1 {
			t.Errorf("%q: %+v", args, result)
		}
	}
	w.wantAudit("get_weather ok", "make_chart ok", "calculate error", "calculate invalid", "nonesuch invalid")
}

func TestAskBesideServeKeepsItsOwnTurns(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		rest := w.holdAnswers(0)
		asked := make(chan ran)
		go func() { asked <- w.try("", "ask", "Terminal") }()
		receive(w, rest.reached)
		thread := w.mention(w.ana, w.channel, "Chat").Thread()
		rest.release()
		w.wantIn(receive(w, asked).stdout, "Re: Terminal")
		w.answer(thread, 1)
		w.wantReplies(thread, "Re: Chat")
	})
}

func TestAFreshMachineNeedsNoSettings(t *testing.T) {
	w := newWorld(t)
	// Postgres does not run as root, so its user must be able to reach the folder.
	dir, err := os.MkdirTemp("", "errand-fresh")
	w.check(err)
	w.check(os.Chmod(dir, 0o755))
	data := filepath.Join(dir, "data")
	t.Cleanup(func() {
		w.check(localpg.WaitStopped(w.ctx, data))
		w.check(os.RemoveAll(dir))
	})
	w.env = slices.Concat([]string{"BOT_DATA_DIR=" + data}, w.weather.Env(), w.search.Env())

	session := w.try("/weather Oslo\nWhy is the sky blue?\n")
	w.wantIn(session.stdout+session.stderr, fakeweather.Temperature("Oslo"), "No language model is connected", "bot setup")
	w.wantAudit("get_weather ok")
	if left, _ := os.ReadDir(w.dir); len(left) > 0 {
		t.Errorf("the working folder now holds %v", left)
	}
}

func TestAWrongSettingIsNamed(t *testing.T) {
	w := newWorld(t)
	w.env = append(w.env, "BOT_RATE_LIMIT=lots", "BOT_MODEL=acme/one")
	result := w.try("", "ask", "Hello")
	w.wantIn(result.stderr, "BOT_RATE_LIMIT", "BOT_MODEL")
	if result.code != 1 || !strings.HasPrefix(w.run("version"), "errand ") {
		t.Errorf("%+v", result)
	}
}
