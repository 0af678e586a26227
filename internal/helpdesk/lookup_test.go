package helpdesk

import (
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
