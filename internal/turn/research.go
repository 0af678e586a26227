package turn

import (
	"fmt"

	"github.com/errandbot/errand/agent"
)

const researchPages = 4

const briefDirections = `Write a brief on that topic for someone who must decide, from the results below only. Use these headings:
**Bottom line** (two sentences), **Findings** (each with a link to its source), **Options and trade-offs**, **Open questions**.
Say where sources disagree, and which pages could not be read.`

// research is a fixed pipeline: search, read the best pages together, write a brief.
func research(topic string) script {
	return script{directions: briefDirections, plan: func(done []agent.Round) (agent.Round, bool) {
		if len(done) == 0 {
			return agent.Round{Calls: []agent.Call{plannedCall("search", "web_search", oneArgument("query", topic))}}, true
		}
		if len(done) > 1 {
			return agent.Round{}, false
		}
		search := done[0].Calls[0]
		if len(search.Links) == 0 {
			return agent.Round{Text: "I have nothing to write a brief from. " + search.Result}, true
		}
		var reading agent.Round
		for i, link := range search.Links[:min(len(search.Links), researchPages)] {
			reading.Calls = append(reading.Calls, plannedCall(fmt.Sprintf("page%d", i), "fetch_url", oneArgument("url", link)))
		}
		return reading, true
	}}
}
