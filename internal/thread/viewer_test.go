package thread

import (
	"testing"

	"github.com/errandbot/errand/chat"
)

func TestSees(t *testing.T) {
	ana := viewer{
		id: "ana", collections: []int32{1},
		denied: func(tool string) bool { return tool == "pay" }, supervised: func(tool string) bool { return tool == "deploy" },
	}
	for name, test := range map[string]struct {
		provenance chat.Provenance
		want       bool
	}{
		"what has no restriction":                {chat.Provenance{}, true},
		"another's result from an open tool":     {chat.Provenance{By: "bo", Tools: []string{"search"}, Collections: []int32{1}}, true},
		"one that a denied tool went into":       {chat.Provenance{By: "bo", Tools: []string{"search", "pay"}}, false},
		"her own, from a tool now denied":        {chat.Provenance{By: "ana", Tools: []string{"pay"}}, false},
		"another's, for which she needs a leave": {chat.Provenance{By: "bo", Tools: []string{"deploy"}}, false},
		"her own, for which she got it":          {chat.Provenance{By: "ana", Tools: []string{"deploy"}, Personal: true}, true},
		"another's personal result":              {chat.Provenance{By: "bo", Personal: true}, false},
		"a personal result of nobody's":          {chat.Provenance{Personal: true}, false},
		"a collection that is closed to her":     {chat.Provenance{By: "ana", Collections: []int32{1, 2}}, false},
	} {
		if got := ana.sees(test.provenance); got != test.want {
			t.Errorf("%s: sees = %v", name, got)
		}
	}
}
