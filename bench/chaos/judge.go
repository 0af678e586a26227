package main

import (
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

	// steps are the presses and the guarded writes, in order.
	steps       []step
	accountUses []accountUse
	links       []link
	traffic     []traffic
	// rejectedEvents counts the requests of Slack's that got a 4xx.
	rejectedEvents int
}

// traffic counts the calls to a platform, and those of them that its rate limits refused.
type traffic struct {
	platform       chat.Platform
	calls, limited int
}

// thread is a conversation as people see it at the end.
type thread struct {
	// asked is in the order of sending.
	asked   []question
	replies []fakechat.Message
	// unordered has the questions that the bot took without reading what came before, since Slack's
	// rate limit refused that read. The manual says that those can overtake others.
	unordered []int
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

// judge does all the counting.
func judge(o outcome) verdict {
	v := verdict{failures: map[string]int{}, whole: map[int]string{}, done: map[feat]int{}}
	questions := map[int]question{}
	for _, t := range o.threads {
		v.judgeThread(t)
		v.judgeFiles(t)
		for _, q := range t.asked {
			questions[q.number] = q
		}
	}
	for _, s := range o.showings {
		v.judgeShowing(s)
	}
	v.judgeTools(o.requests, o.audit)
	v.judgeApprovals(questions, o.steps, o.audit)
	v.judgeAccounts(questions, o.accountUses, o.links)
	for _, t := range o.traffic {
		// Each replica has to meet a limit to learn of it. One that ignored Retry-After would be refused most of the time.
		if t.limited > t.calls/10 {
			v.blame(hammered, nobody, "the limits of %s refused %d of %d calls, which is over a tenth", t.platform, t.limited, t.calls)
		}
	}
	for range o.rejectedEvents {
		v.blame(rejected, nobody, "a request that Slack had signed got a 4xx")
	}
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
	// draft says that one of its messages still streams, or shows progress or a button to stop or decide.
	draft bool
}

func repliesIn(messages []fakechat.Message) []reply {
	var replies []reply
	for _, m := range messages {
		if len(m.Files) > 0 && m.Text == "" && len(m.Buttons) == 0 {
			continue // on Slack, files are a message of their own
		}
		if len(replies) == 0 || replies[len(replies)-1].ended {
			replies = append(replies, reply{})
		}
		r := &replies[len(replies)-1]
		r.text += m.Text + "\n"
		r.messages++
		r.ended = slices.Contains(m.Buttons, chat.ThumbsUp)
		r.draft = r.draft || m.Streaming || len(m.Progress) > 0 || slices.Contains(m.Buttons, chat.Stop) || slices.Contains(m.Buttons, chat.Deny)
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

	// Latest is the last question that has its reply, and latestOrdered the last of those that may overtake none.
	replied, latest, latestOrdered := make([]bool, len(t.asked)), 0, 0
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
			v.whole[q.number] = r.text
			v.done[answered]++
		case len(words) > q.words:
			v.blame(doubled, q.number, "the answer has %d words, not %d", len(words), q.words)
		default:
			v.blame(half, q.number, "the answer has %d words, which are not its %d", len(words), q.words)
		}
		if i < latestOrdered {
			v.blame(misordered, q.number, "answered after %s", tag(t.asked[latestOrdered].number))
		} else if i < latest {
			v.overtaken++
		}
		if !slices.Contains(t.unordered, q.number) {
			latestOrdered = max(latestOrdered, i)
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
		if (use.tool == writeTool || use.tool == guardedTool) && made[use] > 1 {
			v.blame(repeated, use.question, "%s was requested again", use.tool)
		}
	}
}
