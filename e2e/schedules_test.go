package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/errandbot/errand/testkit/fakechat"
	"github.com/errandbot/errand/testkit/fakediscord"
	"github.com/errandbot/errand/testkit/fakeslack"
)

const callDaily = "Daily\n" + `call schedule {"prompt": "Report", "cron": "0 8 * * *"}`

// wantPaused checks that the only schedule is kept, that its maker knows, and that it is on record.
func (w *world) wantPaused() {
	w.Helper()
	w.wantIn(w.waitFor(w.DM(w.ana), saying("paused schedule 1")).Text, "Report", "general")
	w.untilSQL(`(SELECT state FROM schedules) = 'paused' AND EXISTS (SELECT FROM events WHERE action = 'schedule paused')`)
}

func TestARefusedLookUpPausesASchedule(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.ask(w.ana, w.channel, callDaily)
		if slack, ok := w.Platform.(*fakeslack.Server); ok {
			slack.WithoutScopes("channels:read")
		}
		w.Faults().Set(func(call fakechat.Call) fakechat.Fault {
			if strings.HasPrefix(call.Method, "GET /guilds/{guild}/members") {
				return fakechat.Fault{Status: http.StatusForbidden}
			}
			return fakechat.Fault{}
		})
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.wantPaused()

		if slack, ok := w.Platform.(*fakeslack.Server); ok {
			slack.WithoutScopes()
		}
		w.Faults().Clear()
		w.wantIn(w.ask(w.bo, w.channel, "Go on\n"+`call schedule {"action": "resume", "id": 1}`).Text, "only its maker")
		thread := w.ask(w.ana, w.channel, "Go on\n"+`call schedule {"action": "resume", "id": 1}`).Place
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.wantIn(w.answer(thread, 2).Text, "Re: Report")
	})
}

func TestAScheduleIsPausedWhenItsMakersGroupsCannotBeRead(t *testing.T) {
	w, slack := onSlack(t)
	w.configure("users: [%s]", w.member(w.AddGroup("staff", w.ana)))
	w.serve()
	w.ask(w.ana, w.channel, callDaily)
	slack.WithoutScopes("usergroups:read")
	w.sql(`UPDATE schedules SET next_run_at = now()`)
	w.wantPaused()
}

func TestAScheduleWithNowhereToPostIsPaused(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		question := w.mention(w.ana, w.channel, callDaily)
		w.answer(question.Thread(), 1)
		switch platform := w.Platform.(type) {
		case *fakeslack.Server:
			platform.Archive(w.channel)
		case *fakediscord.Server:
			platform.DeleteThread(question.Thread())
			platform.Delete(question)
			w.untilSQL(`NOT EXISTS (TABLE messages)`)
		}
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.wantPaused()
		w.say(w.ana, w.DM(w.ana), "Which?\n"+`call schedule {"action": "list"}`)
		w.waitFor(w.DM(w.ana), saying("Schedule 1, by Ana, is paused"))
		w.say(w.ana, w.DM(w.ana), "Drop it\n"+`call schedule {"action": "cancel", "id": 1}`)
		w.untilSQL(`NOT EXISTS (TABLE schedules)`)
	})
}

func TestAScheduleEndsWhenItsMakerHasLeft(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		thread := w.ask(w.ana, w.channel, callDaily).Place
		switch platform := w.Platform.(type) {
		case *fakeslack.Server:
			platform.Leave(w.channel, w.ana)
		case *fakediscord.Server:
			platform.Kick(w.ana)
		}
		w.sql(`UPDATE schedules SET next_run_at = now()`)
		w.untilSQL(`NOT EXISTS (TABLE schedules) AND EXISTS (SELECT FROM events WHERE action = 'schedule dropped')`)
		w.wantReplies(thread, "Re: Daily")
	})
}

func TestAnotherWorkspacesScheduleIsLeftAlone(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.ask(w.bo, w.channel, "Theirs\n"+`call schedule {"prompt": "Theirs", "in": "1h"}`)
		thread := w.ask(w.ana, w.channel, "Ours\n"+`call schedule {"prompt": "Stretch", "in": "1h"}`).Place
		w.sql(`UPDATE schedules SET next_run_at = now(), workspace = CASE prompt WHEN 'Theirs' THEN '999' ELSE workspace END`)
		w.wantIn(w.answer(thread, 2).Text, "Re: Stretch")
		w.settle()
		if left := w.sql(`SELECT string_agg(prompt || ' ' || state, ', ') || ', turns ' || (SELECT count(*) FROM turns) FROM schedules`); left != "Theirs active, turns 3" {
			w.Errorf("what is left: %s", left)
		}
	})
}

func TestErasureReachesAListOfSchedules(t *testing.T) {
	onBoth(t, func(w *world) {
		w.serve()
		w.ask(w.bo, w.channel, "Mine\n"+`call schedule {"prompt": "zebra", "in": "1h"}`)
		w.wantIn(w.ask(w.ana, w.channel, "List\n"+`call schedule {"action": "list"}`).Text, "zebra")
		w.settle()
		w.run("forget", "--user", string(w.bo))
		w.wantGone("zebra")
	})
}
