package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
)

// outcome is the record of a run.
type outcome struct {
	threads  []thread
	showings []showing
	// requests are those that the tools' services received.
	requests []toolUse
	audit    []auditRow
	// auditError is what `bot audit verify` said, if it failed.
	auditError string
}

// thread is a conversation as people see it at the end.
type thread struct {
	// asked is in the order of sending.
	asked   []question
	replies []fakechat.Message
}

// toolUse is a tool's work for one question.
type toolUse struct {
	tool     string
	question int
}

type auditRow struct {
	toolUse
	status string
}

// counter is a thing that must never happen.
type counter string

const (
	lost       counter = "lost answers"
	doubled    counter = "doubled answers"
	misordered counter = "misordered answers"
	half       counter = "half answers or open streams"
	unaudited  counter = "tool requests without an audit row"
	repeated   counter = "repeated writes"
	unfinished counter = "audit rows left unfinished"
	unverified counter = "failures of bot audit verify"
)

var counters = []counter{lost, doubled, misordered, half, unaudited, repeated, unfinished, unverified}

// nobody stands for the question of what cannot be traced to one.
const nobody = -1

type offence struct {
	counter  counter
	question int
	detail   string
}

type verdict struct {
	offences []offence
	// unasked counts the help answers, triggered answers and reminders.
	answered, unasked int
	// failures counts the visible failures by their text.
	failures map[string]int
}

func (v *verdict) blame(c counter, question int, format string, args ...any) {
	v.offences = append(v.offences, offence{c, question, fmt.Sprintf(format, args...)})
}

func (v *verdict) of(c counter) []offence {
	return slices.DeleteFunc(slices.Clone(v.offences), func(o offence) bool { return o.counter != c })
}

// judge does all the counting.
func judge(o outcome) verdict {
	v := verdict{failures: map[string]int{}}
	for _, t := range o.threads {
		v.judgeThread(t)
	}
	for _, s := range o.showings {
		v.judgeShowing(s)
	}
	v.judgeTools(o.requests, o.audit)
	if o.auditError != "" {
		v.blame(unverified, nobody, "%s", o.auditError)
	}
	return v
}

var (
	anyTag     = regexp.MustCompile(`(?i)q(\d+)x`)
	answerWord = regexp.MustCompile(`\bq\d+x\d+\b`)
)

// questionIn returns the number of the first question that text names, or nobody.
func questionIn(text string) int {
	match := anyTag.FindStringSubmatch(text)
	if match == nil {
		return nobody
	}
	number, _ := strconv.Atoi(match[1])
	return number
}

// reply is a run of the bot's messages up to one with thumbs, which only the
// end of an answer or of a visible failure has.
type reply struct {
	text     string
	messages int
	ended    bool
	// draft says that one of its messages still streams, or shows progress or a Stop button.
	draft bool
}

func repliesIn(messages []fakechat.Message) []reply {
	var replies []reply
	for _, m := range messages {
		if len(replies) == 0 || replies[len(replies)-1].ended {
			replies = append(replies, reply{})
		}
		r := &replies[len(replies)-1]
		r.text += m.Text + "\n"
		r.messages++
		r.ended = slices.Contains(m.Buttons, chat.ThumbsUp)
		r.draft = r.draft || m.Streaming || len(m.Progress) > 0 || slices.Contains(m.Buttons, chat.Stop)
	}
	return replies
}

// judgeThread matches replies to questions. A visible failure names no
// question, so it stands for the first that has no answer.
func (v *verdict) judgeThread(t thread) {
	replies := repliesIn(t.replies)
	indexOf := func(r reply) int {
		number := questionIn(answerWord.FindString(r.text))
		return slices.IndexFunc(t.asked, func(q question) bool { return q.number == number })
	}
	taken := make([]bool, len(t.asked))
	for _, r := range replies {
		if i := indexOf(r); i >= 0 && r.ended {
			taken[i] = true
		}
	}

	replied, latest := make([]bool, len(t.asked)), 0
	for _, r := range replies {
		i, words := indexOf(r), answerWord.FindAllString(r.text, -1)
		if len(words) == 0 {
			i = slices.Index(taken, false)
		}
		q := t.asked[max(i, 0)]
		switch {
		case !r.ended:
			v.blame(half, q.number, "a reply never ended")
			continue
		case i < 0 || replied[i]:
			v.blame(doubled, q.number, "a reply too many")
			continue
		case r.draft:
			v.blame(half, q.number, "a draft is left in the reply")
		case len(words) == 0 && r.messages > 1:
			v.blame(half, q.number, "a failure has other messages before it")
		case len(words) == 0:
			v.failures[strings.TrimSpace(r.text)]++
		case slices.Equal(words, q.answer()):
			v.answered++
		case len(words) > q.words:
			v.blame(doubled, q.number, "the answer has %d words, not %d", len(words), q.words)
		default:
			v.blame(half, q.number, "the answer has %d words, which are not its %d", len(words), q.words)
		}
		if i < latest {
			v.blame(misordered, q.number, "answered after %s", tag(t.asked[latest].number))
		}
		taken[i], replied[i], latest = true, true, max(latest, i)
	}
	for i, q := range t.asked {
		if !replied[i] {
			v.blame(lost, q.number, "no answer and no visible failure")
		}
	}
}

// judgeTools wants a row of its own for each request, even one for the same read again.
func (v *verdict) judgeTools(requests []toolUse, audit []auditRow) {
	rows := map[toolUse]int{}
	for _, row := range audit {
		switch row.status {
		case "waiting", "approved", "running":
			v.blame(unfinished, row.question, "%s is still %s", row.tool, row.status)
		case "invalid", "refused", "denied", "withdrawn", "expired":
			continue // the row says that the tool never ran
		}
		rows[row.toolUse]++
	}
	made := map[toolUse]int{}
	for _, use := range requests {
		if made[use]++; made[use] > rows[use] {
			v.blame(unaudited, use.question, "request %d of %s has no row", made[use], use.tool)
		}
		if use.tool == writeTool && made[use] > 1 {
			v.blame(repeated, use.question, "%s was requested again", use.tool)
		}
	}
}
