package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/errandbot/errand/internal/store"
)

type schedulesView struct {
	Name      string
	Schedules []scheduleView
	pager
}

// scheduleView is a schedule as the visitor may see it.
type scheduleView struct {
	store.Schedule
	Private, Hidden bool
}

// showSchedules goes by each channel as it is now too, since a schedule has it as it was.
func (c *Console) showSchedules(ctx context.Context, schedules []store.Schedule, showDirect bool) ([]scheduleView, error) {
	channels := make([]store.Spender, len(schedules))
	for i, schedule := range schedules {
		channels[i] = store.Spender{Per: store.ByChannel, Platform: string(schedule.Platform), Key: schedule.Channel}
	}
	now, err := c.store.NamesOf(ctx, channels)
	if err != nil {
		return nil, err
	}
	views := make([]scheduleView, len(schedules))
	for i, schedule := range schedules {
		private := schedule.Place.Confidential() || now[i].Direct
		if views[i] = (scheduleView{schedule, private, private && !showDirect}); views[i].Hidden {
			views[i].Prompt = ""
		}
	}
	return views, nil
}

// Next is its next run on its maker's clock, which is the one that its rule goes by.
func (s scheduleView) Next() string {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		zone = time.UTC
	}
	return s.NextRun.In(zone).Format("Mon 2 Jan 2006, 15:04 ") + zone.String()
}

func (c *Console) schedules(v *visit) error {
	before, err := v.before()
	if err != nil {
		return err
	}
	page := schedulesView{Name: v.name()}
	schedules, err := c.store.FindSchedules(v.Context(), page.Name, before, pageSize+1)
	if err != nil {
		return err
	}
	schedules, page.pager = paginate(v, schedules, func(schedule store.Schedule) int64 { return schedule.ID })
	if page.Schedules, err = c.showSchedules(v.Context(), schedules, v.session.ShowsDirect); err != nil {
		return err
	}
	var private []int64
	for _, schedule := range page.Schedules {
		if schedule.Private {
			private = append(private, schedule.ID)
		}
	}
	if err := c.recordList(v, "schedules", private, false); err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "schedules", "Schedules", page)
}

func (c *Console) changeSchedule(v *visit) error {
	id, err := v.id()
	if err != nil {
		return err
	}
	ctx, was, do := v.Context(), store.ScheduleState(v.field("was")), v.field("do")
	var outcome, after string
	var write func(*store.Store, store.Schedule) error
	switch {
	case do == "pause" && was == store.Active:
		outcome = "paused"
		write = func(tx *store.Store, _ store.Schedule) error { return tx.Do(ctx, store.PauseSchedule(id)) }
	case do == "resume" && was == store.Paused:
		outcome, after = "resumed", string(store.Active)
		write = func(tx *store.Store, s store.Schedule) error {
			return tx.ResumeSchedule(ctx, s.ThreadID, s.Maker.ID, id)
		}
	case do == "cancel":
		outcome = "cancelled"
		write = func(tx *store.Store, _ store.Schedule) error { return tx.Do(ctx, store.TakeSchedule(id)) }
	default:
		return refusal{http.StatusBadRequest, "An active schedule can be paused, a paused one resumed, and either cancelled."}
	}
	err = c.apply(v, func(tx *store.Store) (change, error) {
		s, err := tx.LockSchedule(ctx, id, was)
		if err != nil {
			return change{}, err
		}
		subject := fmt.Sprintf("schedule %d of %s %s in %s (%s, next %s)", id, s.Platform, s.Maker.ID, s.Channel, cmp.Or(s.Cron, "once"), s.NextRun.UTC().Format(time.RFC3339))
		return change{action: "schedule " + outcome, subject: subject, before: string(was), after: cmp.Or(after, outcome)}, write(tx, s)
	})
	return c.done(v, err, fmt.Sprintf("Schedule %d is %s.", id, outcome))
}
