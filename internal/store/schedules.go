package store

import (
	"context"
	"time"

	"github.com/errandbot/errand/chat"
)

// ScheduleState says whether a schedule will fire.
type ScheduleState string

// A schedule that runs once is Started until its turn ends, since that turn may pause it.
const (
	Active  ScheduleState = "active"
	Started ScheduleState = "started"
	Paused  ScheduleState = "paused"
)

// Schedule is a prompt to run or a reminder to deliver later, where it was made and in its maker's name.
type Schedule struct {
	ID int64
	chat.ThreadID
	Place  chat.Channel
	Maker  chat.Person
	Prompt string
	// Cron is empty for a schedule that runs once.
	Cron, TimeZone string
	NextRun        time.Time
	State          ScheduleState
	// The table schedules explains these.
	Plain, Outside, Top bool
}

// AddSchedule returns the new schedule's ID.
func (s *Store) AddSchedule(ctx context.Context, schedule Schedule) (int64, error) {
	return one[int64](ctx, s, "add a schedule", `
		INSERT INTO schedules (platform, workspace, channel, root, place, channel_name, direct, maker, user_id, user_name, prompt, cron, time_zone, next_run_at,
		                       plain, outside, top)
		VALUES (@platform, @workspace, @channel, @root, @place, @channel_name, @direct, @maker, @user, @user_name, @prompt, @cron, @zone, @next, @plain, @outside, @top)
		RETURNING id`, inThread(schedule.ThreadID, args{
		"place": schedule.Place, "channel_name": schedule.Place.Name, "direct": schedule.Place.Direct,
		"maker": schedule.Maker, "user": schedule.Maker.ID, "user_name": schedule.Maker.Name,
		"prompt": schedule.Prompt, "cron": schedule.Cron, "zone": schedule.TimeZone, "next": schedule.NextRun,
		"plain": schedule.Plain, "outside": schedule.Outside, "top": schedule.Top,
	}))
}

// CountSchedules counts a person's schedules.
func (s *Store) CountSchedules(ctx context.Context, platform chat.Platform, maker chat.UserID) (int, error) {
	return one[int](ctx, s, "count schedules", `
		SELECT count(*) FROM schedules WHERE platform = @platform AND user_id = @user AND state <> 'started'`, args{"platform": platform, "user": maker})
}

// Schedules returns the schedules of every room, the next to run first.
func (s *Store) Schedules(ctx context.Context, limit int) ([]Schedule, error) {
	return all[Schedule](ctx, s, "list all schedules", `
		SELECT * FROM schedule_details WHERE state <> 'started' ORDER BY next_run_at, id LIMIT @limit`, args{"limit": limit})
}

// Reach is the schedules of a platform that someone deals with: those of a room, those that one
// person made anywhere, if Maker is set, and all others in the room's workspace, if All is.
type Reach struct {
	chat.Room
	Maker chat.UserID
	All   bool
}

// SchedulesIn returns those within a reach, the next to run first. A DM may belong to no workspace, and then reaches all.
func (s *Store) SchedulesIn(ctx context.Context, reach Reach) ([]Schedule, error) {
	return all[Schedule](ctx, s, "list schedules within reach", `
		SELECT * FROM schedule_details WHERE platform = @platform AND @workspace IN (workspace, '') AND state <> 'started'
		   AND (channel = @channel OR maker->>'id' = @maker OR @all)
		ORDER BY next_run_at, id`, inRoom(reach.Room, args{"maker": reach.Maker, "all": reach.All}))
}

// DueSchedules returns a platform's active schedules whose time has come.
func (s *Store) DueSchedules(ctx context.Context, platform chat.Platform, now time.Time) ([]Schedule, error) {
	return all[Schedule](ctx, s, "list due schedules", `
		SELECT * FROM schedule_details WHERE next_run_at <= @now AND platform = @platform AND state = 'active' ORDER BY next_run_at, id`,
		args{"platform": platform, "now": now})
}

// AdvanceSchedule moves a due schedule to its next run or, given none, marks it as
// started. It returns ErrNotFound if the schedule has changed since it was read.
func (s *Store) AdvanceSchedule(ctx context.Context, due Schedule, next time.Time) error {
	_, err := one[int64](ctx, s, "advance a schedule", `
		UPDATE schedules SET next_run_at = coalesce(@next, next_run_at), state = CASE WHEN @next::timestamptz IS NULL THEN 'started' ELSE state END
		WHERE id = @id AND next_run_at = @due AND state = 'active' RETURNING id`, args{"id": due.ID, "due": due.NextRun, "next": orNull(next)})
	return err
}

// PauseSchedule keeps a schedule from firing.
func PauseSchedule(id int64) Statement {
	return statement("pause a schedule", `UPDATE schedules SET state = 'paused' WHERE id = @id`, args{"id": id})
}

// ResumeSchedule moves a paused schedule to a thread of its room, and lets it fire.
// It returns ErrNotFound unless this person made it.
func (s *Store) ResumeSchedule(ctx context.Context, thread chat.ThreadID, maker chat.UserID, id int64) error {
	_, err := one[int64](ctx, s, "resume a schedule", `
		UPDATE schedules SET state = 'active', root = @root, next_run_at = greatest(next_run_at, now())
		WHERE id = @id AND (platform, workspace, channel, user_id, state) = (@platform, @workspace, @channel, @user, 'paused') RETURNING id`,
		inThread(thread, args{"id": id, "user": maker}))
	return err
}

// CancelSchedule returns ErrNotFound unless the schedule is in the room's workspace, and was made by this person or, given none, by anyone.
func (s *Store) CancelSchedule(ctx context.Context, room chat.Room, maker chat.UserID, id int64) error {
	_, err := one[int64](ctx, s, "cancel a schedule", `
		DELETE FROM schedules WHERE id = @id AND platform = @platform AND @workspace IN (workspace, '') AND @user IN (user_id, '') RETURNING id`,
		args{"platform": room.Platform, "workspace": room.Workspace, "id": id, "user": maker})
	return err
}

// ScheduleFailures returns how often a schedule's present run has failed, or ErrNotFound if it is paused or gone.
func (s *Store) ScheduleFailures(ctx context.Context, id int64) (int, error) {
	return one[int](ctx, s, "count a schedule's failures", `SELECT failures FROM schedules WHERE id = @id AND state <> 'paused'`, args{"id": id})
}

// RetrySchedule makes a schedule due again after a delay, unless it is paused.
func RetrySchedule(id int64, failures int, delay time.Duration) Statement {
	return statement("try a schedule again", `
		UPDATE schedules SET state = 'active', failures = @failures, next_run_at = now() + @delay WHERE id = @id AND state <> 'paused'`,
		args{"id": id, "failures": failures, "delay": delay})
}

// EndRun deletes a schedule that ran once, and clears the failures of one that repeats.
func EndRun(id int64) Statement {
	return statement("end a schedule's run", `
		WITH once AS (DELETE FROM schedules WHERE id = @id AND state = 'started')
		UPDATE schedules SET failures = 0 WHERE id = @id AND state <> 'started' AND failures > 0`, args{"id": id})
}

// DropSchedule removes a schedule, unless it is paused.
func DropSchedule(id int64) Statement {
	return statement("drop a schedule", `DELETE FROM schedules WHERE id = @id AND state <> 'paused'`, args{"id": id})
}

// RestartSchedule keeps a schedule that runs once, if this turn was its run and was abandoned. It is
// due again if the turn died with the one node that could deliver it, and otherwise paused.
func RestartSchedule(turn int64) Statement {
	return statement("restart a schedule", `
		UPDATE schedules s SET state = CASE WHEN u.node IS NULL THEN 'paused' ELSE 'active' END, next_run_at = now() FROM turns u
		WHERE u.id = @turn AND s.id = u.schedule_id AND s.state = 'started'`, args{"turn": turn})
}

// HoldsUpReminders reports whether a thread has an unfinished turn that may take long, as any but a reminder may.
func (s *Store) HoldsUpReminders(ctx context.Context, thread chat.ThreadID) (bool, error) {
	return one[bool](ctx, s, "look for turns ahead of a reminder", `
		SELECT EXISTS (SELECT FROM threads t JOIN turns u ON u.thread_id = t.id
		               WHERE (t.platform, t.workspace, t.channel, t.root) = (@platform, @workspace, @channel, @root) AND u.state <> 'done' AND u.kind <> 'reminder')`,
		inThread(thread, args{}))
}
