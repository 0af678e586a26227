package turn

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/errandbot/errand/chat"
	"github.com/errandbot/errand/internal/audit"
	"github.com/errandbot/errand/internal/recur"
	"github.com/errandbot/errand/internal/reply"
	"github.com/errandbot/errand/internal/store"
	"github.com/errandbot/errand/internal/turn/journal"
)

// A reminder that is more than this overdue says so.
const late = 5 * time.Minute

// retryDelays are short, because until the last try its maker has not even heard what was due.
var retryDelays = []time.Duration{10 * time.Second, 30 * time.Second}

// schedules turns due schedules into turns, and settles what becomes of them afterwards.
type schedules struct {
	store *store.Store
	audit *audit.Log
	inbox *inbox
}

// fireDue starts the due schedules of the rooms that an adapter serves. One that fails does not hold up the rest.
func (s schedules) fireDue(ctx context.Context, p platform, now time.Time) error {
	due, err := s.store.DueSchedules(ctx, p.Platform(), now)
	for _, schedule := range due {
		ours, failed := p.Serves(ctx, schedule.Room)
		if failed != nil {
			return failed
		}
		if ours {
			if failed := s.fire(ctx, p, schedule, now); failed != nil && !errors.Is(failed, store.ErrNotFound) {
				err = fmt.Errorf("schedule %d: %w", schedule.ID, failed)
			}
		}
	}
	return err
}

// fire commits a run together with the schedule's next time, so that of several replicas only one does.
func (s schedules) fire(ctx context.Context, p platform, schedule store.Schedule, now time.Time) error {
	// The next run counts from now, so that the runs missed during downtime become one.
	var next time.Time
	if schedule.Cron != "" {
		zone, err := time.LoadLocation(schedule.TimeZone)
		if err != nil {
			return err
		}
		rule, err := recur.Parse(schedule.Cron, zone)
		if err != nil {
			return err
		}
		next = rule.Next(now)
	}
	m, kind := chat.Message{
		ID:     chat.MessageID(fmt.Sprintf("schedule:%d:%d", schedule.ID, schedule.NextRun.UnixMicro())),
		Thread: schedule.ThreadID, Channel: schedule.Place, Author: schedule.Maker, Audience: chat.ToBot, Text: schedule.Prompt, Time: now,
	}, chat.Scheduled
	if schedule.Plain {
		if kind = chat.Reminder; now.Sub(schedule.NextRun) > late {
			m.Text += "\n\n(This is late: it was due on " + s.inbox.scribe.Stamp(schedule.NextRun, schedule.Maker) + ".)"
		}
	}
	if schedule.Top {
		m.Thread.Root = ""
	}
	q, err := s.inbox.question(ctx, p, m, kind)
	if err != nil {
		return err
	}
	if q.Schedule = schedule.ID; schedule.Outside {
		q.Entry.Voice = store.Outside
	} else if q.Entry.Voice == store.Outside {
		q.Entry.Voice = store.Member // its maker is looked up before it runs
	}
	if schedule.Top {
		q.Home.Root = m.ID // until its answer has been posted, and becomes the root
	} else if schedule.Plain && q.Traits.Hosted {
		if busy, err := s.store.HoldsUpReminders(ctx, q.Home); err != nil {
			return err
		} else if busy {
			q.Home.Root = m.ID // it reads no memory, so it need not keep its thread's order
		}
	}
	err = s.store.InTx(ctx, func(tx *store.Store) error {
		if err := tx.AdvanceSchedule(ctx, schedule, next); err != nil {
			return err
		}
		return tx.Do(ctx, store.Ask(q)...)
	})
	if err != nil {
		return err
	}
	return s.inbox.wake(ctx, q.Home)
}

// remember adds a reminder that did not queue in its thread to that thread's memory, so that people can refer to it.
func (s schedules) remember(ctx context.Context, a *attempt, end reply.Ending, sent []chat.MessageID) {
	if a.turn.Root != a.question.ID || len(sent) == 0 {
		return
	}
	// It is its owner's, so that erasing them reaches it.
	entry := store.Entry{
		ID: sent[0], User: a.question.Author.ID, Speaker: "Errand", Voice: store.Self, Text: end.Text, Stamp: s.inbox.scribe.Stamp(time.Now(), a.question.Author),
	}
	post := chat.Message{Thread: a.question.Thread, Author: chat.Person{Bot: true}, Time: time.Now()}
	if _, err := s.store.Overhear(ctx, post, entry, false); err != nil && ctx.Err() == nil {
		a.logger.Warn("could not add a reminder to its thread's memory", "error", err)
	}
}

// afterFailure has a failed run tried again, unseen, if that can help and cannot repeat anything. Otherwise it says what was due.
func (s schedules) afterFailure(a *attempt, end reply.Ending) reply.Ending {
	if end.Outcome == store.Failed && !end.Acted && !a.turn.Resumed {
		failures, err := journal.Read(a.journal, func(ctx context.Context) (int, error) { return s.store.ScheduleFailures(ctx, a.turn.Schedule) })
		if err == nil && failures < len(retryDelays) {
			a.last = append(a.last, store.RetrySchedule(a.turn.Schedule, failures+1, retryDelays[failures]))
			return reply.Ending{Outcome: store.Failed, Hidden: true}
		}
	}
	return reply.ScheduleFailed(a.question, end)
}

// afterRun returns what becomes of a turn's schedule, given why the turn could show nothing, if so. Only a
// maker who is known to have lost access loses it. If the bot cannot see or post there, it is paused and they are told.
func (s schedules) afterRun(ctx context.Context, a *attempt, end reply.Ending, cause error) []store.Statement {
	id := a.turn.Schedule
	event := store.Event{Actor: "Errand", Turn: a.turn.ID}
	var write store.Statement
	switch {
	case !a.turn.Kind.Due() || end.Hidden:
		return nil
	case cause == nil, errors.Is(cause, reply.ErrStopped):
		return []store.Statement{store.EndRun(id)}
	case errors.Is(cause, reply.NotAdmitted):
		write = store.DropSchedule(id)
		event.Action, event.Detail = "schedule dropped", fmt.Sprintf("schedule %d: its maker has left, or may no longer use the bot", id)
	default:
		write = store.PauseSchedule(id)
		event.Action, event.Detail = "schedule paused", fmt.Sprintf("schedule %d: the bot cannot confirm its maker's rights, or see or post where it was made", id)
		if a.question.Traits.Hosted {
			err := reply.Retry(ctx, a.logger, func(ctx context.Context) error {
				return a.platform.service.Tell(ctx, a.question.Author.ID, reply.SchedulePaused(id, a.question))
			})
			if err != nil {
				event.Detail += ", nor tell its maker"
			}
		}
	}
	a.logger.Warn(event.Action, "schedule", id, "cause", cause)
	if err := s.audit.Record(ctx, event); err != nil {
		a.logger.Error("could not record a change to a schedule", "error", err)
	}
	return []store.Statement{write}
}
