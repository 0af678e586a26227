package turn

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

func TestWroteURL(t *testing.T) {
	for _, test := range []struct {
		text, url string
		want      bool
	}{
		{"see https://example.com/a?b=1.", "https://example.com/a?b=1", true},
		{"see example.com, please", "https://example.com/", true},
		{"[the docs](https://example.com/docs)", "https://example.com/docs", true},
		{"(https://en.wikipedia.org/wiki/Go_(game))", "https://en.wikipedia.org/wiki/Go_(game)", true},
		{`{"url":"https://example.com/x"}`, "https://example.com/x", true},
		{"https://example.com/a", "https://example.com/a?secret=1", false},
		{"https://example.com/abc", "https://example.com/ab", false},
		{"https://example.com.au", "https://example.com", false},
		{"https://example.com/?next=other.example", "https://other.example", false},
		{"https://example.com", "https://secret@example.com", false},
		{"https://example.com", "https://", false},
	} {
		if got := wroteURL(test.text, test.url); got != test.want {
			t.Errorf("wroteURL(%q, %q) = %v", test.text, test.url, got)
		}
	}
}

func TestParseCommand(t *testing.T) {
	for _, test := range []struct {
		text, slash string
		want        command
		argument    string
	}{
		{"/weather  Paris, TX ", "", weatherCommand, "Paris, TX"},
		{"/Calc\n1 + 1", "", calcCommand, "1 + 1"},
		{"/errand search tides", "", searchCommand, "tides"},
		{"Reset", "", resetCommand, ""},
		{"reset the router how?", "", "", ""},
		{"/etc/hosts is what?", "", "", ""},
		{"/tool calculate {}", "", "", ""},
		{"/nonsense", "token", helpCommand, ""},
		{"/", "token", helpCommand, ""},
	} {
		message := chat.Message{Text: test.text, Slash: test.slash, Thread: chat.ThreadID{Room: chat.Room{Platform: chat.Slack}}}
		if got, argument := parseCommand(message); got != test.want || argument != test.argument {
			t.Errorf("%q is %q with %q", test.text, got, argument)
		}
	}
}

func TestLegibleArgumentsMeanTheSameAndHideNothing(t *testing.T) {
	hidden := []rune("\u202e\u200b\u00a0\U000e0041\ufe0f")
	alphabet := append([]rune("aé \"\\\n`😀"), hidden...)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		runes := make([]rune, random.IntN(20))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		shown := legible(oneArgument("title", string(runes)))
		var decoded struct{ Title string }
		if err := json.Unmarshal([]byte(shown), &decoded); err != nil || decoded.Title != string(runes) || strings.ContainsAny(shown, string(hidden)) {
			t.Fatalf("%q is shown as %q (%v)", string(runes), shown, err)
		}
	}
}

func TestFilesShareThePromptAndCutsAreNamed(t *testing.T) {
	big := strings.Repeat("x", maxFileBytes)
	files := shareBudget([]store.Attachment{{Seq: 1, Excerpt: big}, {Seq: 2, Excerpt: big}, {Seq: 2, Excerpt: "small"}, {Seq: 2, Excerpt: big}})
	older, first, small, second := files[0], files[1], files[2], files[3]
	if small.Text != "small" || small.Problem != "" || len(older.Text) != glimpseBytes || first.Problem == "" || second.Problem == "" {
		t.Errorf("the older file has %d bytes; problems are %q, %q and %q", len(older.Text), first.Problem, small.Problem, second.Problem)
	}
	if total := len(first.Text) + len(small.Text) + len(second.Text); total != maxFileBytes || len(second.Text)-len(first.Text) > 1 {
		t.Errorf("the large files got %d and %d bytes", len(first.Text), len(second.Text))
	}
}

func TestANoticeIsNotSwallowedByAnOpenCodeBlock(t *testing.T) {
	if got, want := paragraphs("```go\nx := 1", "", "Stopped."), "```go\nx := 1\n```\n\nStopped."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
