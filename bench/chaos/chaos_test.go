package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

func TestAShortRunIsClean(t *testing.T) {
	// Go caches a result until a file that the test looked at changes, and cannot see what the build reads.
	if err := filepath.WalkDir("../..", func(_ string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return filepath.SkipDir
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	const messages = 400
	v, err := run(t.Context(), newPlan(1, messages), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	if v.answered < messages*3/4 || v.unasked < messages/messagesPerCue*3/4 {
		t.Errorf("only %d messages and %d cues got a real answer", v.answered, v.unasked)
	}
}

func TestEveryPlanHasEveryFaultAndFollowsItsSeed(t *testing.T) {
	for seed := range uint64(20) {
		p := newPlan(seed, 50)
		for _, kind := range faultKinds {
			if !slices.ContainsFunc(p.faults, func(f fault) bool { return f.name == kind.name }) {
				t.Errorf("seed %d has no %s", seed, kind.name)
			}
		}
		again, other := newPlan(seed, 50), newPlan(seed+1, 50)
		if len(p.questions) != 50 || !reflect.DeepEqual(p.questions, again.questions) || reflect.DeepEqual(p.questions, other.questions) {
			t.Errorf("seed %d does not decide its 50 questions", seed)
		}
		if !slices.EqualFunc(p.faults, again.faults, func(a, b fault) bool { return a.name == b.name && a.at == b.at && a.occupies() == b.occupies() }) {
			t.Errorf("seed %d does not decide its faults", seed)
		}
	}
}

func ending(text string) fakechat.Message {
	return fakechat.Message{Text: text, Buttons: []chat.Verb{chat.ThumbsUp, chat.ThumbsDown}}
}

// cleanOutcome has an answer after a read that ran twice, a visible failure
// after a write, and an answer in two messages.
func cleanOutcome() outcome {
	read, write := toolUse{searchTool, 1}, toolUse{writeTool, 2}
	return outcome{
		threads: []thread{{
			asked:   []question{{number: 1, words: 2}, {number: 2, words: 2}, {number: 3, words: 3}},
			replies: []fakechat.Message{ending("q1x0 q1x1\n\nSources: q1x"), ending("The model is down."), {Text: "q3x0 q3x1"}, ending("q3x2")},
		}},
		requests: []toolUse{read, read, write},
		audit:    []auditRow{{read, "interrupted"}, {read, "ok"}, {write, "unknown"}},
	}
}

func TestACleanOutcomeCountsNothing(t *testing.T) {
	want := verdict{answered: 2, failures: map[string]int{"The model is down.": 1}}
	if got := judge(cleanOutcome()); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestEachCounterCanFail(t *testing.T) {
	type replies = []fakechat.Message
	show := func(change func(r replies) replies) func(*outcome) {
		return func(o *outcome) { o.threads[0].replies = change(o.threads[0].replies) }
	}
	untried := slices.Clone(counters)
	for _, c := range []struct {
		name  string
		spoil func(*outcome)
		want  counter
	}{
		{"no last answer", show(func(r replies) replies { return r[:2] }), lost},
		{"no failure", show(func(r replies) replies { return slices.Delete(r, 1, 2) }), lost},
		{"an answer twice", show(func(r replies) replies { return append(r, r[0]) }), doubled},
		{"an answer and a failure", show(func(r replies) replies { return append(r, r[1]) }), doubled},
		{"a part twice", show(func(r replies) replies { return slices.Insert(r, 2, r[2]) }), doubled},
		{"another thread's answer", show(func(r replies) replies { return append(r, ending("q9x0")) }), doubled},
		{"answers swapped", show(func(r replies) replies { return replies{r[1], r[2], r[3], r[0]} }), misordered},
		{"a failure out of turn", show(func(r replies) replies { return replies{r[0], r[2], r[3], r[1]} }), misordered},
		{"a part missing", show(func(r replies) replies { return slices.Delete(r, 2, 3) }), half},
		{"words swapped", show(func(r replies) replies { r[0].Text = "q1x1 q1x0"; return r }), half},
		{"a draft left behind", show(func(r replies) replies { return append(r, fakechat.Message{Text: "q3x0"}) }), half},
		{"an open stream", show(func(r replies) replies { r[0].Streaming = true; return r }), half},
		{"a Stop button", show(func(r replies) replies { r[2].Buttons = []chat.Verb{chat.Stop}; return r }), half},
		{"no reminder", func(o *outcome) { o.showings = []showing{{}} }, lost},
		{"a webhook answered twice", func(o *outcome) { o.showings = []showing{{posts: 2}} }, doubled},
		{"a post that is recorded as silence", func(o *outcome) { o.showings = []showing{{posts: 1, excuse: "held"}} }, doubled},
		{"a read with another's row", func(o *outcome) { o.audit = o.audit[1:] }, unaudited},
		{"a write that was refused", func(o *outcome) { o.audit[2].status = "refused" }, unaudited},
		{"a write twice", func(o *outcome) {
			o.requests, o.audit = append(o.requests, o.requests[2]), append(o.audit, o.audit[2])
		}, repeated},
		{"a row still running", func(o *outcome) { o.audit[0].status = "running" }, unfinished},
		{"a broken chain", func(o *outcome) { o.auditError = "row 2 was changed" }, unverified},
	} {
		o := cleanOutcome()
		c.spoil(&o)
		if got := judge(o).offences; len(got) != 1 || got[0].counter != c.want {
			t.Errorf("%s: got %+v, want one of the %s", c.name, got, c.want)
		}
		untried = slices.DeleteFunc(untried, func(other counter) bool { return other == c.want })
	}
	if len(untried) > 0 {
		t.Errorf("nothing shows that these can fail: %q", untried)
	}
}
