package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/errandbot/errand/chat"
)

const (
	replicas = 3

	usualFaultEvery = 2500 * time.Millisecond
	// However few the messages, they take this long, in which every kind of fault comes once.
	leastLength = 7 * time.Second
)

// The tools that questions call for.
const (
	weatherTool = "get_weather"
	searchTool  = "web_search"
	fileTool    = "write_file"
	// writeTool runs unasked, and guardedTool only once its asker approves.
	writeTool, guardedTool = "open_ticket", "close_ticket"
	// accountTool reads through its asker's own account.
	accountTool = "notes_whoami"
)

// conditions are the choices that hold for a whole run.
type conditions struct {
	// events: Slack sends HTTP requests, and not down sockets.
	events bool
	// limits: the platforms enforce their real rate limits.
	limits bool
}

// conditionsOf gives any four seeds in a row every combination.
func conditionsOf(seed uint64) conditions {
	return conditions{events: (seed-1)&1 != 0, limits: (seed-1)&2 != 0}
}

func (c conditions) String() string {
	return map[bool]string{false: "Socket Mode", true: "Events API"}[c.events] + ", " +
		map[bool]string{false: "rate limits lifted", true: "real rate limits"}[c.limits]
}

// fullLoad is the number of messages of a full run. Under real limits it is
// as many as make them bite: Slack allows 20 streams and 50 edits a minute.
func (c conditions) fullLoad() int {
	if c.limits {
		return 240
	}
	return 10_000
}

// fullLength is the time in which they are sent.
const fullLength = 150 * time.Second

// plan is all that a seed decides.
type plan struct {
	conditions
	seed   uint64
	length time.Duration
	// Each platform has this many.
	people, channels int

	questions []question // by time, which is also by number
	faults    []fault    // by time
	cues      []cue      // by number
}

// isBrief says that there is no time for the usual pace of faults, or for Slack's own pace of retries.
func (p plan) isBrief() bool { return p.length < time.Duration(len(faultKinds)+1)*usualFaultEvery }

// approvalWait is how long a request stays open, and so how long one that is ignored holds up its thread.
func (p plan) approvalWait() time.Duration { return min(p.length, 30*time.Second) }

// question is one message, and how the model will answer it.
type question struct {
	number   int
	at       time.Duration
	platform chat.Platform
	person   int
	channel  int
	// thread is shared by a mention and its follow-ups. It is zero in a DM.
	thread  int
	mention bool
	// redeliver, if not zero, is how much later its event is sent again.
	redeliver time.Duration

	// attaches says that it carries a file.
	attaches bool
	// decision is the button that its asker presses if asked to approve, or none.
	decision chat.Verb

	tools []string
	words int
	slow  bool
}

// tag names a question in its text, its tools' arguments and every word of its answer.
func tag(number int) string { return fmt.Sprintf("q%dx", number) }

func newPlan(seed uint64, c conditions, messages int) plan {
	random := rand.New(rand.NewPCG(seed, 0))
	p := plan{
		conditions: c, seed: seed, length: max(fullLength*time.Duration(messages)/time.Duration(c.fullLoad()), leastLength),
		people: min(6+messages/100, 40),
	}
	p.channels = p.people / 2
	p.questions, p.faults, p.cues = p.drawQuestions(random, messages), p.drawFaults(random), p.drawCues(random, messages/messagesPerCue)
	return p
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawQuestions makes bursts of messages, by people who never wait for an answer.
func (p plan) drawQuestions(random *rand.Rand, count int) []question {
	var questions []question
	for burst := 1; len(questions) < count; burst++ {
		q := question{
			at: between(random, 0, p.length), platform: pick(random, chat.Slack, chat.Discord),
			person: random.IntN(p.people), channel: random.IntN(p.channels),
		}
		if random.IntN(5) > 0 {
			q.thread, q.mention = burst, true
		}
		// Where several people talk, the bot answers only mentions.
		shared := q.thread != 0 && random.IntN(4) == 0
		for range min(1+random.IntN(5), count-len(questions)) {
			q.drawAnswer(random)
			if q.redeliver = 0; random.IntN(10) == 0 {
				q.redeliver = between(random, time.Millisecond, min(5*time.Second, p.length/4))
			}
			if q.decision == "" && q.at+p.approvalWait() > p.length { // the run would only wait for its end
				q.decision = chat.Deny
			}
			questions = append(questions, q)
			q.at += between(random, time.Millisecond, pick(random, 10*time.Millisecond, time.Second, min(3*time.Second, p.length/5)))
			if q.mention = shared || q.thread != 0 && random.IntN(2) == 0; shared {
				q.person = random.IntN(p.people)
			}
		}
	}
	slices.SortStableFunc(questions, func(a, b question) int { return cmp.Compare(a.at, b.at) })
	for i := range questions {
		questions[i].number = i
	}
	return questions
}

func (q *question) drawAnswer(random *rand.Rand) {
	q.tools = pick(random, nil, nil, nil, nil, []string{weatherTool}, []string{searchTool}, []string{weatherTool, searchTool},
		[]string{writeTool}, []string{searchTool, writeTool}, []string{fileTool}, []string{accountTool}, pick(random, []string{guardedTool}, []string{fileTool, guardedTool}))
	q.attaches, q.decision = random.IntN(10) == 0, chat.Approve
	if q.calls(guardedTool) && random.IntN(3) == 0 {
		// Few are ignored, and none in a DM, where that would hold up all of a person's later questions.
		if q.decision = chat.Deny; q.thread != 0 && random.IntN(4) == 0 {
			q.decision = ""
		}
	}
	q.words, q.slow = 5+random.IntN(30), random.IntN(6) == 0
	if random.IntN(25) == 0 { // too long for one message
		q.words = map[chat.Platform]int{chat.Slack: 1600, chat.Discord: 600}[q.platform]
	}
}

func (q question) calls(tool string) bool { return slices.Contains(q.tools, tool) }

// drawFaults deals the kinds like cards, so that each comes once before any comes twice.
func (p plan) drawFaults(random *rand.Rand) []fault {
	every := min(usualFaultEvery, p.length/time.Duration(len(faultKinds)+1))
	var faults []fault
	var deck []int
	for at := every; at+every <= p.length; at += every {
		if len(deck) == 0 {
			deck = random.Perm(len(faultKinds))
		}
		kind := faultKinds[deck[0]]
		deck = deck[1:]
		f := fault{faultKind: kind, at: at - between(random, 0, every), replica: random.IntN(replicas), lasts: between(random, kind.longest/2, kind.longest)}
		if p.isBrief() {
			f.lasts = kind.longest / 2
		}
		faults = append(faults, f)
	}
	return faults
}
