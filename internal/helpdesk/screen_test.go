package helpdesk

import (
	"encoding/json"
	"os"
	"testing"
)

func TestVerdicts(t *testing.T) {
	for text, want := range map[string]Verdict{
		"":                                    Chatter,
		"Hey there, how are you? :wave:":      Greeting,
		"thanks a lot ❤️":                     Thanks,
		"Heads up: exports will fail tonight": Announcement,
		"https://example.com/watch?v=1":       Chatter,
		"The garden looks lovely":             NoQuestion,
		"hi, the export doesn’t finish":       LookUp,
		"Thanks! And where is the log?":       LookUp,
		"my reminder is not sent":             LookUp,
		"how to set a reminder":               LookUp,
		"Vienti ei toimi enää":                LookUp,
		"你好，导出失败":                             LookUp,
	} {
		if got := Screen(text, false); got != want {
			t.Errorf("%q: want %s, got %s", text, want, got)
		}
	}
}

func TestAForumPostNeedsNoQuestion(t *testing.T) {
	if got := Screen("Moving the workspace", true); got != LookUp {
		t.Error(got)
	}
	if got := Screen("Hello everyone", true); got != Greeting {
		t.Error(got)
	}
}

func TestLabelledMessages(t *testing.T) {
	for _, half := range []string{"tuning", "held-out"} {
		t.Run(half, func(t *testing.T) {
			var messages []struct{ Text, Label string }
			data, err := os.ReadFile("testdata/" + half + ".json")
			if err != nil || json.Unmarshal(data, &messages) != nil {
				t.Fatal("unreadable messages: ", err)
			}
			total, lookedUp := map[string]int{}, map[string]int{}
			for _, m := range messages {
				verdict := Screen(m.Text, false)
				total[m.Label]++
				if verdict == LookUp {
					lookedUp[m.Label]++
				}
				if half == "tuning" && (verdict == LookUp) == (m.Label == "silence") {
					t.Logf("%s, but %s: %q", m.Label, verdict, m.Text)
				}
			}
			t.Logf("looked up %v of %v", lookedUp, total)
			if lookedUp["answerable"]*10 < total["answerable"]*9 || lookedUp["silence"]*4 > total["silence"] {
				t.Error("want nine in ten answerable messages looked up, and at most a quarter of those that deserve silence")
			}
		})
	}
}
