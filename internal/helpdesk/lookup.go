package helpdesk

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/errandbot/errand/agent"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
)

// Tool is the only one that is used for a question that nobody put to the bot.
const Tool = "search_docs"

// Within Lately, so many of one person's questions in a channel may reach the model, and so many in all.
const (
	Lately                = 10 * time.Minute
	perPerson, perChannel = 3, 20
)

// Throttle returns which limit keeps a question from being looked up, or "".
func Throttle(load store.HelpLoad, dailyLimit int) string {
	switch {
	case load.Today >= dailyLimit:
		return fmt.Sprintf("the channel's daily limit of %d questions is reached", dailyLimit)
	case load.LatelyByAsker >= perPerson:
		return fmt.Sprintf("its author has asked %d questions in %.0f minutes", perPerson, Lately.Minutes())
	case load.Lately >= perChannel:
		return fmt.Sprintf("the channel has had %d questions in %.0f minutes", perChannel, Lately.Minutes())
	}
	return ""
}

// The words that stand in an answer's place: the first from the model, the second from Plan.
const noAnswer, nothingNear = "NO_ANSWER", "NOTHING_NEAR"

// Directions follow the question in the prompt.
const Directions = "That message was posted in a help channel, and not addressed to you. If it asks something that the passages below answer, " +
	"answer from them alone, and name the document. Otherwise, or if you are unsure, write only " + noAnswer + ", and nothing will be posted. " +
	"Never reply that the documents do not say."

// Plan searches the documents for a question, and leaves the rest to the model only if found says that the call with this key found something.
// A search that fails is tried again. The usual cause is an outage of the database, which the next call's record waits out.
func Plan(question string, found func(key string) bool) func(done []agent.Round) (agent.Round, bool) {
	const mostBytes, tries = 1000, 3
	return func(done []agent.Round) (agent.Round, bool) {
		if len(done) > 0 {
			switch search := done[len(done)-1].Calls[0]; {
			case !search.Failed:
				return agent.Round{Text: nothingNear}, !found(search.Key)
			case len(done) == tries:
				return agent.Round{Text: "the search failed: " + search.Result}, true
			}
		}
		arguments, _ := json.Marshal(struct { // a string always encodes
			Query string `json:"query"`
		}{textutil.Shorten(question, mostBytes)})
		key := fmt.Sprint("search", len(done)+1)
		return agent.Round{Calls: []agent.Call{{ID: "call_" + key, Key: key, Name: Tool, Arguments: string(arguments)}}}, true
	}
}

// apology matches a first sentence that says, in English, that the documents have no answer. It often names one, and so seems to cite it.
var apology = regexp.MustCompile(`(?i)^(?:[^.!?\n]|\.\S)*\b(?:` +
	`(?:does|documents? do|docs do|passages do)(?: not|n['’]t) (?:\w+ly )?(?:say|mention|specify|state|explain|answer)|` +
	`no (?:information|mention) (?:about|on|of|in)|I (?:could not|couldn['’]t|cannot|can['’]t|did not|didn['’]t) find)\b`)

// Gap returns why a run that followed Plan is no answer from the documents, or "" if it is one.
func Gap(rounds []agent.Round, cites bool) string {
	switch text := rounds[len(rounds)-1].Text; {
	case text == nothingNear:
		return "search found nothing near"
	case strings.Contains(strings.ToUpper(strings.ReplaceAll(text, `\`, "")), noAnswer), apology.MatchString(text):
		return "the model found no answer in the passages"
	case !cites:
		return "the model's answer cited no document"
	}
	return ""
}
