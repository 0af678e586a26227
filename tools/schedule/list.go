package schedule

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/textutil"
	"github.com/errandbot/errand/tools"
)

// With this much of each prompt, this many schedules fit in a result.
const listedPromptBytes, maxListed = 200, 60

// list shows a room's schedules. In a DM it adds the asker's own from every room and, for an admin, everyone's, without their words.
func list(ctx context.Context, call tools.Call, admin bool) (result tools.Result, err error) {
	reach := store.Reach{Room: call.Thread.Room}
	if call.Channel.Direct {
		reach.Maker, reach.All = call.Author.ID, admin
	}
	all, err := call.Store.SchedulesIn(ctx, reach)
	if len(all) == 0 {
		return tools.Result{Text: "Nothing is scheduled here."}, err
	}
	// The asker's own come first, so that a long list never hides what they can cancel.
	var own, others []string
	for _, schedule := range all {
		line := fmt.Sprintf("- Schedule %d, by %s, %s, %s", schedule.ID, schedule.Maker.Name, when(schedule), where(schedule, call.Thread))
		words := ": " + textutil.Shorten(strings.Join(strings.Fields(schedule.Prompt), " "), listedPromptBytes)
		if schedule.Maker.ID == call.Author.ID {
			own = append(own, line+words)
			result.Provenance.Outside = result.Provenance.Outside || schedule.Outside
			continue
		}
		if schedule.Room == call.Thread.Room {
			line += words
		}
		others = append(others, line)
		// As a quote, the line goes when its maker is erased.
		result.Provenance.Quotes = append(result.Provenance.Quotes, chat.Quote{Message: chat.MessageID(fmt.Sprint("schedule:", schedule.ID)), Author: schedule.Maker.ID})
		result.Provenance.Outside = result.Provenance.Outside || schedule.Outside || schedule.Maker.Guest
	}
	lines := slices.Concat(own, others)
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("- and %d more by other people", len(lines)-maxListed))
	}
	result.Text = strings.Join(lines, "\n")
	return result, nil
}

func when(schedule store.Schedule) string {
	if schedule.State == store.Paused {
		return "is paused"
	}
	zone, err := time.LoadLocation(schedule.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	return "runs " + describe(schedule.Cron, schedule.NextRun.In(zone))
}
