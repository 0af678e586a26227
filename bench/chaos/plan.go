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
	// Each platform has this many.
	people, channels = 40, 20

	messagesPerSecond = 50
	faultEvery        = 2500 * time.Millisecond
)

// The tools that questions call for.
const (
	weatherTool = "get_weather"
	searchTool  = "web_search"
	writeTool   = "open_ticket"
)

// plan is all that a seed decides.
type plan struct {
	seed      uint64
	length    time.Duration
	questions []question // by time, which is also by number
	faults    []fault    // by time
	cues      []cue      // by number
}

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

	tools []string
	words int
	slow  bool
}

// tag names a question in its text, its tools' arguments and every word of its answer.
func tag(number int) string { return fmt.Sprintf("q%dx", number) }

func newPlan(seed uint64, messages int) plan {
	random := rand.New(rand.NewPCG(seed, 0))
	// However few the messages, there is time for every kind of fault.
	length := max(time.Duration(messages)*time.Second/messagesPerSecond, time.Duration(len(faultKinds)+1)*faultEvery)
	return plan{
		seed: seed, length: length, questions: drawQuestions(random, messages, length), faults: drawFaults(random, length),
		cues: drawCues(random, messages/messagesPerCue, length),
	}
}

func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return least + time.Duration(random.Int64N(int64(most-least)))
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// drawQuestions makes bursts of messages by one person, who never waits for an answer.
func drawQuestions(random *rand.Rand, count int, length time.Duration) []question {
	var questions []question
	for burst := 1; len(questions) < count; burst++ {
		q := question{
			at: between(random, 0, length), platform: pick(random, chat.Slack, chat.Discord),
			person: random.IntN(people), channel: random.IntN(channels),
		}
		if random.IntN(5) > 0 {
			q.thread, q.mention = burst, true
		}
		for range min(1+random.IntN(5), count-len(questions)) {
			q.drawAnswer(random)
			if q.redeliver = 0; random.IntN(10) == 0 {
				q.redeliver = between(random, time.Millisecond, 5*time.Second)
			}
			questions = append(questions, q)
			q.at += between(random, time.Millisecond, pick(random, 10*time.Millisecond, time.Second, 3*time.Second))
			q.mention = q.thread != 0 && random.IntN(2) == 0
		}
	}
	slices.SortStableFunc(questions, func(a, b question) int { return cmp.Compare(a.at, b.at) })
	for i := range questions {
		questions[i].number = i
	}
	return questions
}

func (q *question) drawAnswer(random *rand.Rand) {
	q.tools = pick(random, nil, nil, nil, []string{weatherTool}, []string{searchTool}, []string{weatherTool, searchTool},
		[]string{writeTool}, []string{searchTool, writeTool})
	q.words, q.slow = 5+random.IntN(30), random.IntN(6) == 0
	if random.IntN(25) == 0 { // too long for one message
		q.words = map[chat.Platform]int{chat.Slack: 1600, chat.Discord: 600}[q.platform]
	}
}

// drawFaults deals the kinds like cards, so that each comes once before any comes twice.
func drawFaults(random *rand.Rand, length time.Duration) []fault {
	var faults []fault
	var deck []int
	for at := faultEvery; at < length; at += faultEvery {
		if len(deck) == 0 {
			deck = random.Perm(len(faultKinds))
		}
		kind := faultKinds[deck[0]]
		deck = deck[1:]
		faults = append(faults, fault{
			faultKind: kind, at: at - between(random, 0, faultEvery), replica: random.IntN(replicas),
			lasts: between(random, kind.longest/2, kind.longest),
		})
	}
	return faults
}
