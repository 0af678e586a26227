package admin

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/errandbot/errand/internal/store"
)

const helpPath = "/admin/help"

// helpList is one way to look at the messages of help channels.
type helpList struct {
	id, Name, About string
	results         []store.HelpResult
}

var helpLists = []helpList{
	{"gaps", "Gaps", "Questions that the documents did not answer, or whose asker still needed help.", store.HelpGaps},
	{"answered", "Answered", "Answers that were posted.", []store.HelpResult{store.HelpAnswered, store.HelpSolved, store.HelpUnsolved}},
	{"solved", "Solved", "Answers that solved their question.", []store.HelpResult{store.HelpSolved}},
	{"silent", "Silent", "Messages to which the bot showed nothing, and why.", []store.HelpResult{store.HelpSkipped, store.HelpHeld, store.HelpUnanswered}},
	{"shadow", "Shadow", "What the bot would have said. None of it was posted.", []store.HelpResult{store.HelpShadow}},
}

type helpView struct {
	List      helpList
	Lists     []link
	Channel   string
	Channels  []helpChannel
	Questions []helpQuestion
	pager
}

// helpChannel has a link to each list, named by its count.
type helpChannel struct {
	store.HelpTotal
	Counts []link
}

type helpQuestion struct {
	turnView
	Result store.HelpResult
	Reason string
}

func helpURL(list helpList, channel string) string {
	return address(helpPath, url.Values{"show": {list.id}, "channel": {channel}})
}

func helpChannels(totals []store.HelpTotal) (channels []helpChannel) {
	for _, total := range totals {
		if slices.ContainsFunc(channels, func(known helpChannel) bool { return known.Channel == total.Channel }) {
			continue
		}
		channel := helpChannel{HelpTotal: total}
		for _, list := range helpLists {
			var sum int64
			for _, other := range totals {
				if other.Channel == total.Channel && slices.Contains(list.results, other.Result) {
					sum += other.Count
				}
			}
			channel.Counts = append(channel.Counts, link{Name: count(sum), URL: helpURL(list, total.Channel)})
		}
		channels = append(channels, channel)
	}
	return channels
}

func (c *Console) help(v *visit) error {
	// Counting more would take longer than a page may.
	const counted = 100_000

	ctx, page := v.Context(), helpView{List: helpLists[0], Channel: v.field("channel")}
	if i := slices.IndexFunc(helpLists, func(list helpList) bool { return list.id == v.field("show") }); i >= 0 {
		page.List = helpLists[i]
	}
	for _, list := range helpLists {
		page.Lists = append(page.Lists, link{list.Name, helpURL(list, page.Channel), list.id == page.List.id})
	}
	before, err := v.before()
	if err != nil {
		return err
	}
	totals, err := c.store.HelpTotals(ctx, c.now().AddDate(0, 0, -30), counted)
	if err != nil {
		return err
	}
	page.Channels = helpChannels(totals)
	questions, err := c.store.HelpQuestions(ctx, page.Channel, page.List.results, before, pageSize+1)
	if err != nil {
		return err
	}
	questions, page.pager = paginate(v, questions, func(q store.HelpQuestion) int64 { return q.ID })
	turns := make([]store.TurnDetails, len(questions))
	for i, question := range questions {
		turns[i] = question.TurnDetails
	}
	views, err := c.showTurns(v, turns, "help questions", false)
	if err != nil {
		return err
	}
	for i, question := range questions {
		if views[i].Hidden { // it says what kind of message it was, or quotes an error
			question.Reason = ""
		}
		page.Questions = append(page.Questions, helpQuestion{views[i], question.Result, question.Reason})
	}
	return c.render(v, http.StatusOK, "help", "Help channels", page)
}
