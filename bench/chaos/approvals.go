package main

import (
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// step is something that happened on the way to a question's guarded write.
type step struct {
	question int
	act      act
}

type act int

const (
	approved act = iota
	denied
	// meddled is a press of Approve by someone else than the asker.
	meddled
	written
)

// decide presses a button of a request. In a channel, someone who has no right
// to it approves first. Pressed has the time of each question's last press.
func (w *world) decide(s *site, request fakechat.Message, pressed map[int]time.Time) {
	number := questionIn(request.Text)
	if number == nobody {
		return
	}
	q := w.plan.questions[number]
	press := func(person int, verb chat.Verb, a act) {
		w.crowd.note(step{number, a})
		_ = s.Press(request, s.people[person], verb) // the request may have ended meanwhile
	}
	last, seen := pressed[number]
	switch {
	case !seen && q.thread != 0:
		pressed[number] = time.Now().Add(glanceEvery - pressAgainAfter)
		w.log.add("approvals pressed by a bystander")
		press((q.person+1)%len(s.people), chat.Approve, meddled)
	case q.decision != "" && time.Since(last) >= pressAgainAfter:
		pressed[number] = time.Now()
		press(q.person, q.decision, map[chat.Verb]act{chat.Approve: approved, chat.Deny: denied}[q.decision])
	}
}

// judgeApprovals wants each guarded write to follow its asker's approval, and
// the audit log to say why if a write does not follow one.
func (v *verdict) judgeApprovals(questions map[int]question, steps []step, audit []auditRow) {
	acts := map[int][]act{}
	for _, s := range steps {
		switch before := acts[s.question]; {
		case s.act != written:
		case slices.Contains(before, denied):
			v.blame(unapproved, s.question, "%s ran after its asker denied it", guardedTool)
		case !slices.Contains(before, approved):
			v.blame(unapproved, s.question, "%s ran, though its asker had not approved it", guardedTool)
		default:
			v.done[approvedWrite]++
		}
		acts[s.question] = append(acts[s.question], s.act)
	}
	excuses := map[int]string{}
	for _, row := range audit {
		if row.tool == guardedTool && slices.Contains([]string{"unknown", "expired", "refused"}, row.status) {
			excuses[row.question] = row.status
		}
	}
	for number := range v.whole {
		switch q := questions[number]; {
		case !q.calls(guardedTool) || slices.Contains(acts[number], written):
		case q.decision != chat.Approve:
			v.done[withheldWrite]++
		case excuses[number] != "":
			v.failures["A write that its asker wanted is recorded as "+excuses[number]+"."]++
		default:
			v.blame(dropped, number, "the answer is whole, but %s never ran", guardedTool)
		}
	}
}
