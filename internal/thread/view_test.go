package thread

import (
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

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

func TestWhoSeesWhat(t *testing.T) {
	bo := viewer{
		id: "bo", collections: []int32{1},
		denied:     func(tool string) bool { return tool == "denied" },
		supervised: func(tool string) bool { return tool == "supervised" },
	}
	for name, test := range map[string]struct {
		provenance    chat.Provenance
		own, anothers bool
	}{
		"what the room saw":        {chat.Provenance{Outside: true}, true, true},
		"open tools and documents": {chat.Provenance{Tools: []string{"open"}, Collections: []int32{1}}, true, true},
		"a denied tool":            {chat.Provenance{Tools: []string{"open", "denied"}}, false, false},
		"a tool with approvers":    {chat.Provenance{Tools: []string{"supervised"}}, true, false},
		"a closed collection":      {chat.Provenance{Collections: []int32{1, 2}}, false, false},
		"something personal":       {chat.Provenance{Personal: true}, true, false},
		"made from that":           {chat.Provenance{Tools: []string{"open"}}.DerivedFrom(chat.Provenance{Personal: true}), true, false},
	} {
		for by, want := range map[chat.UserID]bool{"bo": test.own, "ana": test.anothers} {
			if test.provenance.By = by; bo.sees(test.provenance) != want {
				t.Errorf("%s, by %s: seen is %v", name, by, !want)
			}
		}
	}
}
