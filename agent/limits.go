package agent

import (
	"fmt"
	"time"
)

// maxCallsPerRound bounds the requests that one response can set off.
const maxCallsPerRound = 20

// Limits end the use of tools, after which the model answers from what it has.
type Limits struct {
	// Rounds is the number of responses that may call tools.
	Rounds int
	// Repeats is how many rounds may make the same call.
	Repeats int
	// Tokens counts the input and output of all of a turn's requests.
	Tokens int
	// Time is for the whole turn. Tools stop after four fifths of it, which leaves time to answer.
	Time time.Duration
}

// limitReached completes the sentence "I stopped using tools because …", or
// returns "" while there is room for another round.
func (r *run) limitReached() string {
	for _, call := range r.Rounds[len(r.Rounds)-1].Calls {
		if r.timesMade(call) < r.Limits.Repeats {
			continue
		}
		if call.Failed {
			return fmt.Sprintf("the same call to %s failed %d times", call.Name, r.Limits.Repeats)
		}
		return fmt.Sprintf("the same call to %s was made %d times", call.Name, r.Limits.Repeats)
	}
	tokens := 0
	for _, round := range r.Rounds {
		tokens += round.Tokens
	}
	switch {
	case r.Plan != nil:
		return ""
	case len(r.Rounds) >= r.Limits.Rounds:
		return fmt.Sprintf("I reached the limit of %d rounds", r.Limits.Rounds)
	case tokens >= r.Limits.Tokens:
		return fmt.Sprintf("I reached the limit of %d tokens for one answer", r.Limits.Tokens)
	case time.Since(r.Start) >= r.Limits.Time/5*4:
		return fmt.Sprintf("I was near the time limit of %v", r.Limits.Time)
	}
	return ""
}

func (r *run) timesMade(call Call) int {
	times := 0
	for _, round := range r.Rounds {
		for _, earlier := range round.Calls {
			if earlier.Name == call.Name && earlier.Arguments == call.Arguments {
				times++
				break
			}
		}
	}
	return times
}

// refusal says why the call at this position of a response must not run.
func refusal(last bool, position int) string {
	switch {
	case last:
		return "No more tools may be used in this turn."
	case position >= maxCallsPerRound:
		return fmt.Sprintf("One response may make %d calls at most.", maxCallsPerRound)
	}
	return ""
}
