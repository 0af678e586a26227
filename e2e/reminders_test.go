package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakemodel"
)

func modelDown(fakemodel.Request) fakemodel.Response {
	return fakemodel.Response{Status: http.StatusUnauthorized}
}

func (w *world) wantPinged(message fakechat.Message, want ...string) {
	w.Helper()
	if got := slices.Compact(slices.Sorted(slices.Values(message.Pinged))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Errorf("%q notified %q, want %q", message.Text, got, want)
	}
}

func TestAReminderNeedsNoApprovalAndNoModel(t *testing.T) {
	onBoth(t, func(w *world) {
		w.configure("admins: [%s]", w.member(w.bo))
		w.serve()
		w.say(w.AddUser(fakechat.User{Name: "Builds", Bot: true}), w.channel, "The build has passed")
		made := w.ask(w.ana, w.channel, "Lunch\n"+`call schedule {"text": "Lunch, then README.md @everyone", "in": "1h"}`)
		w.wantIn(made.Text, "Schedule 1 runs once", "in this thread")
		task := w.mention(w.ana, made.Place, "Task\n"+`call schedule {"prompt": "Look something up", "in": "1h"}`)
		w.waitFor(task.Thread(), saying("May I run schedule?"))
		w.mention(w.ana, made.Place, "stop")
		w.settle()

		const list = "List\n" + `call schedule {"action": "list"}`
		w.wantIn(w.ask(w.ana, w.DM(w.ana), list).Text, "in a thread of", "general", "Lunch")
		admins := w.ask(w.bo, w.DM(w.bo), "/schedules").Text
		w.wantIn(admins, "Schedule 1, by Ana")
		w.wantNotIn(admins, "Lunch")

		w.model.SetScript(modelDown)
		asked := len(w.model.Requests())
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		reminder := w.waitFor(made.Place, saying("Reminder:"))
		w.wantIn(reminder.Text, "Lunch, then README")
		w.wantPinged(reminder, string(w.ana))
		w.untilSQL(`NOT EXISTS (TABLE schedules)`)
		if len(w.model.Requests()) != asked {
			w.Error("the reminder cost a request to the model")
		}
	})
}

func TestAScheduleAtTheTopIsTriedAgainAndStartsAThread(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.model.SetScript(func(request fakemodel.Request) fakemodel.Response {
			response := obliging(request)
			response.Text, _, _ = strings.Cut(response.Text, "\n") // so only code can confirm it
			return response
		})
		made := w.ask(w.ana, w.channel, "Daily\n"+`call schedule {"prompt": "Report on zebras", "cron": "0 8 * * *", "top": true}`)
		w.wantIn(made.Text, "at the top of", "general")
		const due = `UPDATE schedules SET next_run_at = now()`
		failOnce := func(failures string) {
			w.sql(due)
			w.untilSQL(`(SELECT failures = ` + failures + ` AND next_run_at < now() + interval '1 minute' FROM schedules)`)
		}

		w.model.SetScript(modelDown)
		failOnce("1")
		w.model.SetScript(obliging)
		w.sql(due)
		report := w.answer(w.channel, 1)
		w.wantReplies(w.channel, "Re: Report on zebras")
		w.ask(w.bo, report.Thread(), "Why?")
		w.wantIn(w.lastPrompt(), "] Report on zebras", "Re: Report on zebras")

		w.model.SetScript(modelDown)
		failOnce("1")
		failOnce("2")
		w.sql(due)
		failure := w.answer(w.channel, 2)
		w.wantIn(failure.Text, "This was due now", "Report on zebras")
		w.wantPinged(failure, string(w.ana))
		w.untilSQL(`(SELECT failures = 0 AND (next_run_at AT TIME ZONE time_zone)::time = '08:00' FROM schedules)`)
	})
}

func TestAReminderDoesNotWaitForAnApprovalInItsThread(t *testing.T) {
	onBoth(t, func(w *world) {
		w.EnforceLimits(0)
		w.configure("tools: {calculate: {default: ask}}")
		w.serve()
		made := w.ask(w.ana, w.channel, "Later\n"+`call schedule {"text": "Take the pills", "in": "1h"}`)
		w.mention(w.bo, made.Place, "Sum\n"+`call calculate {"expression": "1+1"}`)
		request := w.waitFor(made.Place, withButton(chat.Approve))
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.wantPinged(w.waitFor(made.Place, saying("Reminder:")), string(w.ana))
		w.untilSQL(`NOT EXISTS (TABLE schedules)`)

		w.check(w.Press(request, w.bo, chat.Approve))
		w.settle()
		w.ask(w.ana, made.Place, "Again in an hour")
		w.wantIn(w.lastPrompt(), "**Reminder:** Take the pills")
	})
}
