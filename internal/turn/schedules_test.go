package turn_test

import (
	"testing"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/store"
)

func (d *desk) schedule(in chat.Room, cron, zone string, due time.Time) {
	d.Helper()
	_, err := d.db.AddSchedule(d.Context(), store.Schedule{
		ThreadID: chat.ThreadID{Room: in, Root: "t"}, Maker: chat.Person{ID: "ana", Name: "Ana"}, Prompt: "tea", Plain: true, Cron: cron, TimeZone: zone, NextRun: due,
	})
	d.check(err)
}

func TestReplicasFireEachDueScheduleOnce(t *testing.T) {
	d := newDesk(t, noTools)
	d.start(noTools)
	d.start(noTools)
	lastWeek, elsewhere := time.Now().AddDate(0, 0, -7), chat.Room{Platform: room.Platform, Channel: "bo"}
	d.schedule(room, "0 8 * * *", "Mars/Sol", lastWeek) // one that cannot start holds up no other
	d.schedule(room, "", "UTC", time.Now().Add(time.Hour))
	d.schedule(elsewhere, "", "UTC", lastWeek)
	for range 10 {
		d.schedule(room, "", "UTC", lastWeek)
		d.schedule(room, "0 8 * * *", "UTC", lastWeek) // its missed runs become one
	}
	d.await(`(SELECT count(*) FROM turns WHERE state = 'done' AND kind = 'reminder') >= 20`)
	for what, condition := range map[string]string{
		"each fired once":                 `(SELECT count(*) = 20 AND count(DISTINCT schedule_id) = 20 FROM turns)`,
		"those that ran once are gone":    `(SELECT array_agg(id ORDER BY id) = '{2,3}' FROM schedules WHERE cron = '')`,
		"those that repeat have moved on": `(SELECT count(*) = 10 FROM schedules WHERE cron <> '' AND next_run_at BETWEEN now() AND now() + interval '1 day')`,
	} {
		if !d.holds(condition) {
			t.Errorf("it is not so that %s", what)
		}
	}
}
