package main

import (
	"maps"
	"slices"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

func ending(text string) fakechat.Message {
	return fakechat.Message{Text: text, Buttons: []chat.Verb{chat.ThumbsUp, chat.ThumbsDown}}
}

// cleanOutcome has two threads. The first has an answer after a read that ran twice, a visible failure
// after a write, and an answer in two messages. The second has files, an approval, a denial and an account.
func cleanOutcome() outcome {
	read, write, guarded, personal := toolUse{searchTool, 1}, toolUse{writeTool, 2}, toolUse{guardedTool, 5}, toolUse{accountTool, 6}
	withFiles := question{number: 4, words: 1, attaches: true, tools: []string{fileTool}}
	return outcome{
		threads: []thread{{
			asked:   []question{{number: 1, words: 2}, {number: 2, words: 2}, {number: 3, words: 3}},
			replies: []fakechat.Message{ending("q1x0 q1x1\n\nSources: q1x"), ending("The model is down."), {Text: "q3x0 q3x1"}, ending("q3x2")},
		}, {
			asked: []question{
				withFiles,
				{number: 5, words: 1, tools: []string{guardedTool}, decision: chat.Approve},
				{number: 6, words: 1, tools: []string{guardedTool, accountTool}, decision: chat.Deny, platform: chat.Slack, person: 3},
			},
			replies: []fakechat.Message{ending(withFiles.receipt() + " q4x0"), {Files: []chat.File{withFiles.madeFile()}}, ending("q5x0"), ending("q6x0")},
		}},
		requests:    []toolUse{read, read, write, guarded, personal},
		audit:       []auditRow{{read, "interrupted"}, {read, "ok"}, {write, "unknown"}, {guarded, "ok"}, {personal, "ok"}},
		steps:       []step{{5, meddled}, {5, approved}, {5, written}, {6, meddled}, {6, denied}},
		accountUses: []accountUse{{6, "slack-3"}},
		links:       []link{{private: true}},
		traffic:     []traffic{{chat.Slack, 100, 10}},
	}
}

func TestACleanOutcomeCountsNothing(t *testing.T) {
	v := judge(cleanOutcome())
	want := map[feat]int{answered: 5, attachmentRead: 1, filePosted: 1, approvedWrite: 1, withheldWrite: 1, ownAccount: 1, privateLink: 1}
	if len(v.offences) > 0 || !maps.Equal(v.done, want) || !maps.Equal(v.failures, map[string]int{"The model is down.": 1}) {
		t.Errorf("got %+v", v)
	}
}

func TestOnlyAnUnorderedQuestionMayOvertake(t *testing.T) {
	for unordered, want := range map[int]int{1: 1, 2: 0} {
		v := judge(outcome{threads: []thread{{
			asked:   []question{{number: 1, words: 1}, {number: 2, words: 1}},
			replies: []fakechat.Message{ending("q2x0"), ending("q1x0")}, unordered: []int{unordered},
		}}})
		if len(v.of(misordered)) != want || v.overtaken != 1-want {
			t.Errorf("with question %d unordered: got %+v", unordered, v)
		}
	}
}

func TestEachCounterCanFail(t *testing.T) {
	type replies = []fakechat.Message
	showIn := func(thread int, change func(r replies) replies) func(*outcome) {
		return func(o *outcome) { o.threads[thread].replies = change(o.threads[thread].replies) }
	}
	show := func(change func(r replies) replies) func(*outcome) { return showIn(0, change) }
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
		{"an attachment unseen", showIn(1, func(r replies) replies { r[0].Text = "q4x0"; return r }), unread},
		{"no file", showIn(1, func(r replies) replies { return slices.Delete(r, 1, 2) }), lostFile},
		{"half a file", showIn(1, func(r replies) replies { r[1].Files[0].Data = r[1].Files[0].Data[:5]; return r }), lostFile},
		{"a file twice", showIn(1, func(r replies) replies { return append(r, r[1]) }), extraFile},
		{"another thread's file", show(func(r replies) replies { r[0].Files = []chat.File{{Name: "q4x.txt"}}; return r }), extraFile},
		{"a request left open", showIn(1, func(r replies) replies { r[2].Buttons = append(r[2].Buttons, chat.Deny); return r }), half},
		{"a write on a bystander's word", func(o *outcome) { o.steps = slices.Delete(o.steps, 1, 2) }, unapproved},
		{"a write before its approval", func(o *outcome) { o.steps[1], o.steps[2] = o.steps[2], o.steps[1] }, unapproved},
		{"a write after a denial", func(o *outcome) { o.steps = append(o.steps, step{6, written}) }, unapproved},
		{"an approved write twice", func(o *outcome) {
			o.requests, o.audit = append(o.requests, o.requests[3]), append(o.audit, o.audit[3])
		}, repeated},
		{"an approval with no write", func(o *outcome) { o.steps = slices.Delete(o.steps, 2, 3) }, dropped},
		{"a colleague's account", func(o *outcome) { o.accountUses[0].account = "slack-4" }, borrowed},
		{"a link in a channel", func(o *outcome) { o.links[0].private = false }, exposed},
		{"a signature refused", func(o *outcome) { o.rejectedEvents++ }, rejected},
		{"no heed of a 429", func(o *outcome) { o.traffic[0].limited++ }, hammered},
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
