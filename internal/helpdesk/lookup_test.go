package helpdesk

import (
	"fmt"
	"testing"

	"github.com/errandbot/errand/agent"
)

func TestNamingADocumentThatDoesNotSayIsNoAnswer(t *testing.T) {
	for text, isGap := range map[string]bool{
		"Sorry, leave.md does not say anything about that.":                true,
		"leave.md doesn’t explicitly mention selling days.":                true,
		"The documents do not specify that, but see leave.md.":             true,
		"I couldn't find that in leave.md.":                                true,
		"There is no information about it in leave.md.":                    true,
		"You get 27 days. leave.md does not say whether they can be sold.": false,
		"The plan does not cover dental care, says benefits.md.":           false,
		"Do not mention passwords in chat, says security.md.":              false,
		"If you can't find the button, reload the page (faq.md).":          false,
	} {
		if gap := Gap([]agent.Round{{Text: text}}, true); (gap != "") != isGap {
			t.Errorf("%q: the gap is %q", text, gap)
		}
	}
}

func TestASearchThatFailsIsTriedAgain(t *testing.T) {
	for failures, want := range []string{"the model", "the model", "the model", "the search failed: no database"} {
		plan, got := Plan("How many days?", func(key string) bool { return key == fmt.Sprint("search", failures+1) }), "the model"
		var done []agent.Round
		for round, planned := plan(done); planned; round, planned = plan(done) {
			if len(round.Calls) == 0 {
				got = round.Text
				break
			}
			round.Calls[0].Outcome = agent.Outcome{Failed: len(done) < failures, Result: "no database"}
			done = append(done, round)
		}
		if got != want {
			t.Errorf("after %d failures, the last word is with %q", failures, got)
		}
	}
}
